package held

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/files"
)

const (
	// folder is where the changes are, within the guard's state folder.
	folder = "held-v1"

	// Lifetime is how long a change waits.
	Lifetime = 30 * 24 * time.Hour
	// MaxSize bounds the stored size of one change, with both versions of each file.
	MaxSize = 64 << 20
	// maxTotalSize and maxChanges bound what one workspace holds. The oldest changes make room.
	maxTotalSize = 4 * MaxSize
	maxChanges   = 500

	// An id is short enough for the user to type.
	idLength   = 8
	idAlphabet = "abcdefghijklmnopqrstuvwxyz234567"
)

// ErrTooLarge means that a change is larger than [MaxSize].
var ErrTooLarge = fmt.Errorf("the change is too large to hold, at over %d MiB", MaxSize>>20)

// Save holds a change, and returns its new id. state is the guard's state folder.
func Save(state *os.Root, files []File) (id string, err error) { return save(state, files, false) }

// SaveInDoubt is like [Save], for a change that was taken back and may have been the user's own.
func SaveInDoubt(state *os.Root, files []File) (id string, err error) {
	return save(state, files, true)
}

func save(state *os.Root, changed []File, inDoubt bool) (string, error) {
	parts, err := encode(changed, inDoubt)
	if err != nil {
		return "", err
	}
	var size int64
	for _, part := range parts {
		size += int64(len(part))
	}
	if size > MaxSize {
		return "", ErrTooLarge
	}
	if err := state.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	id := strings.ToLower(rand.Text()[:idLength])
	err = files.FillAtomic(path.Join(folder, id), files.WriteOptions{Root: state}, func(draft *os.File) error {
		w := bufio.NewWriter(draft)
		for _, part := range parts {
			_, _ = w.Write(part) // Flush reports the error.
		}
		return w.Flush()
	})
	if err != nil {
		return "", err
	}
	makeRoom(state, id, size)
	return id, nil
}

// makeRoom removes the oldest changes until the rest are within the bounds. It spares the new one.
func makeRoom(state *os.Root, newID string, newSize int64) {
	count, total := 1, newSize
	for _, info := range slices.Backward(stored(state)) {
		if info.Name() == newID {
			continue
		}
		count++
		total += info.Size()
		if count > maxChanges || total > maxTotalSize {
			_ = Remove(state, info.Name()) // The next change tries again.
		}
	}
}

// Remove drops a change. It is no error if the change is gone already.
func Remove(state *os.Root, id string) error {
	if !isID(id) {
		return nil
	}
	if err := state.Remove(path.Join(folder, id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// List returns the changes that wait, oldest first. It leaves out those that it cannot read.
func List(state *os.Root) []Summary {
	var summaries []Summary
	for _, info := range stored(state) {
		if s, err := Describe(state, info.Name()); err == nil {
			summaries = append(summaries, s)
		}
	}
	return summaries
}

// Describe is like [Load], but does not read the content.
func Describe(state *os.Root, id string) (Summary, error) {
	c, err := read(state, id, func(header, io.Reader) ([]File, error) { return nil, nil })
	return c.Summary, err
}

// Load returns a change. If none waits under the id, the error is [fs.ErrNotExist].
func Load(state *os.Root, id string) (Change, error) { return read(state, id, readFiles) }

func read(state *os.Root, id string, readContent func(header, io.Reader) ([]File, error)) (Change, error) {
	if !isID(id) {
		return Change{}, fs.ErrNotExist
	}
	name := path.Join(folder, id)
	info, err := state.Lstat(name)
	switch {
	case err != nil:
		return Change{}, err
	case hasExpired(state, info):
		return Change{}, fs.ErrNotExist
	case !info.Mode().IsRegular():
		return Change{}, ErrDamaged
	}
	file, err := state.Open(name)
	if err != nil {
		return Change{}, err
	}
	defer func() { _ = file.Close() }()

	r := bufio.NewReader(io.LimitReader(file, MaxSize))
	h, err := readHeader(r)
	if err != nil {
		return Change{}, err
	}
	c := Change{Summary: Summary{ID: id, Time: info.ModTime(), InDoubt: h.InDoubt}}
	c.marks = h.marks()
	c.IsStash = !slices.ContainsFunc(h.Files, func(f fileHeader) bool { return !f.IsStashed })
	for _, f := range h.Files {
		c.Paths = append(c.Paths, string(f.Path))
	}
	c.Files, err = readContent(h, r)
	return c, err
}

// stored describes the file of each change, oldest first. It removes whatever has expired.
func stored(state *os.Root) []fs.FileInfo {
	entries, _ := fs.ReadDir(state.FS(), folder) // There is no folder before the first change.
	var infos []fs.FileInfo
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := state.Lstat(name)
		switch {
		case err != nil:
		case hasExpired(state, info):
			_ = state.Remove(name) // It does no harm if it stays.
		case isID(entry.Name()):
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int {
		return cmp.Or(a.ModTime().Compare(b.ModTime()), strings.Compare(a.Name(), b.Name()))
	})
	return infos
}

func isOld(info fs.FileInfo) bool { return time.Since(info.ModTime()) > Lifetime }

// hasExpired is false while git passes over a file of the change, since only an answer ends that.
func hasExpired(state *os.Root, info fs.FileInfo) bool {
	if !isOld(info) {
		return false
	}
	return !info.Mode().IsRegular() || !hidesFiles(state, info.Name())
}

func isID(s string) bool { return len(s) == idLength && strings.Trim(s, idAlphabet) == "" }
