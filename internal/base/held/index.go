package held

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// lockTimeout bounds the wait for git to finish writing an index.
const lockTimeout = 2 * time.Second

// Unmark makes git look at the marked files of a change again, and returns those files. It leaves
// the mark of an entry for which a later change waits, since the index has that later version.
func Unmark(state *os.Root, c Change) (unmarked []File, err error) {
	later := laterMarks(state, c)
	byIndex := map[string][]string{}
	for _, f := range c.Files {
		if f.Index != "" && !later[mark{f.Index, f.Tracked}] {
			byIndex[f.Index] = append(byIndex[f.Index], f.Tracked)
			unmarked = append(unmarked, f)
		}
	}
	for index, tracked := range byIndex {
		if err := unmarkEntries(index, tracked); err != nil {
			return nil, fmt.Errorf("%s: %w", index, err)
		}
	}
	return unmarked, nil
}

// A mark names an entry of an index.
type mark struct{ index, tracked string }

func laterMarks(state *os.Root, c Change) map[mark]bool {
	marks := map[mark]bool{}
	for _, info := range slices.Backward(stored(state)) {
		if !info.ModTime().After(c.Time) {
			break
		}
		_, _ = read(state, info.Name(), func(h header, _ io.Reader) ([]File, error) {
			for _, f := range h.Files {
				marks[mark{string(f.Index), string(f.Tracked)}] = true
			}
			return nil, nil
		})
	}
	return marks
}

// unmarkEntries rewrites an index as git does: into index.lock, which then takes its place. An index
// that is gone needs nothing.
func unmarkEntries(index string, tracked []string) error {
	dir, err := files.Root(filepath.Dir(index))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	name := filepath.Base(index)
	lockName := name + ".lock"
	lock, err := takeLock(dir, lockName)
	if err != nil {
		return err
	}
	content, err := unmarkedIndex(index, tracked)
	if err == nil {
		_, err = lock.Write(content)
	}
	err = errors.Join(err, lock.Sync(), lock.Close())
	if err == nil && content != nil {
		if err = files.Replace(dir, lockName, dir, name); err == nil {
			return nil
		}
	}
	return errors.Join(err, files.Remove(dir, lockName))
}

func takeLock(dir *os.File, name string) (*os.File, error) {
	const pause = 20 * time.Millisecond
	for deadline := time.Now().Add(lockTimeout); time.Now().Before(deadline); time.Sleep(pause) {
		if lock, err := files.Open(dir, name, files.Publishing); !errors.Is(err, fs.ErrExist) {
			return lock, err
		}
	}
	return nil, errors.New("git has locked it; wait for git to end, or remove " + name + " if none runs")
}

// unmarkedIndex returns the new content of an index, or nil if it is gone or has none of the entries.
func unmarkedIndex(index string, tracked []string) ([]byte, error) {
	repo := gitfs.Open(openForReading, gitfs.Slashed(filepath.Dir(index)))
	entries, err := gitfs.NewBudget(gitfs.BudgetSize).Index(repo)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return repo.Recheck(entries, tracked), nil
}

// openForReading is a [gitfs.Opener] that follows no link.
func openForReading(slashed string) (*os.File, error) {
	path := gitfs.Native(slashed)
	dir, err := files.Root(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return files.Open(dir, filepath.Base(path), files.Reading)
}
