package caches

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/termjail/termjail/internal/base/files"
)

// A copier copies files from one of the user's caches to the jail's, for one command. The names that
// its methods take have slashes, and start from the top of the cache.
type copier struct {
	ctx context.Context
	// source is the user's cache.
	source *os.Root
	// home is the private home, and place is the path from there to the jail's cache.
	home  *os.Root
	place string
	// command is about to run. folders are its working folder and the workspace.
	command string
	folders []string
	// env is the environment of commands.
	env []string
	// seen holds the packages and files that have been dealt with.
	seen map[string]bool
}

// read returns the content of a file in the user's cache, or nothing.
func (c *copier) read(name string) []byte { return readAndClose(c.source.Open(name)) }

// copyFile copies a file unless the jail has one that is as new, and reports whether the user has it.
func (c *copier) copyFile(name string) bool {
	original, err := c.source.Stat(name)
	if err != nil || !original.Mode().IsRegular() || c.ctx.Err() != nil {
		return false
	}
	target := path.Join(c.place, name)
	if c.home.MkdirAll(path.Dir(target), 0o700) == nil {
		_ = copyIfNewer(c.source, name, c.home, target) // the package manager reports what is missing
	}
	return true
}

// copyIfNewer copies a regular file, unless the target exists and is as new. A link counts as older.
func copyIfNewer(source *os.Root, name string, home *os.Root, target string) error {
	info, err := source.Stat(name)
	if err != nil {
		return err
	}
	existing, err := home.Lstat(target)
	if err == nil && existing.Mode().Type() != fs.ModeSymlink && !existing.ModTime().Before(info.ModTime()) {
		return nil
	}
	original, err := source.Open(name)
	if err != nil {
		return err
	}
	defer original.Close()
	return files.FillAtomic(target, files.WriteOptions{Root: home}, func(draft *os.File) error {
		_, err := io.Copy(draft, original)
		if err == nil && info.Mode()&0o100 != 0 {
			err = draft.Chmod(0o700)
		}
		return err
	})
}
