package undo

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// linkEntry gives an entry of dir a second name, in place of any file that has it.
func linkEntry(dir *os.File, name, newPath string) error {
	link := func() error { return unix.Linkat(int(dir.Fd()), name, unix.AT_FDCWD, newPath, 0) }
	err := link()
	if errors.Is(err, unix.EEXIST) && os.Remove(newPath) == nil {
		return link()
	}
	return err
}
