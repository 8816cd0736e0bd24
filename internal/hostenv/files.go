package hostenv

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/termjail/termjail/internal/base/files"
)

// maxSmallFile bounds, in bytes, what is read of a profile, a settings file or one of git's pointers.
const maxSmallFile = 1 << 20

// readSmall returns at most maxSmallFile bytes of a regular file. It does not block on a FIFO that a
// command has left in the file's place.
func readSmall(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.Join(err, errors.New("not a regular file"))
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSmallFile))
	return string(data), err
}

// updateFile gives a file beneath dir this content, and creates the folders on the way. It replaces
// the file atomically, since other jails of the same workspace may be reading it, and does not write
// through a link that leads out of dir.
func updateFile(dir, name, content string) error {
	isCurrent := func() bool {
		old, err := readSmall(filepath.Join(dir, name))
		return err == nil && old == content
	}
	if isCurrent() {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	err = files.WriteAtomic(name, []byte(content), files.WriteOptions{Root: root})
	if err != nil && isCurrent() { // another jail's start has written the same
		return nil
	}
	return err
}

// globIn returns the absolute paths that glob matches beneath dir. Wildcards in dir are plain text.
func globIn(dir, glob string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), glob) // this package's globs are well formed
	for i, match := range matches {
		matches[i] = filepath.Join(dir, match)
	}
	return matches
}
