//go:build unix

package files

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// maxNameLength bounds the length of a name with all its parts, and so how deep folders may nest.
const maxNameLength = 32 << 10

// blockSize is the unit of st_blocks, from stat(3type).
const blockSize = 512

// purposeFlags has the flags of open(2) for each purpose. O_NONBLOCK and O_NOCTTY make it harmless to
// open what turns out to be a FIFO or a terminal.
var purposeFlags = [...]int{
	Folder:     searchOnly | unix.O_DIRECTORY,
	Listing:    unix.O_RDONLY | unix.O_DIRECTORY,
	Reading:    unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY,
	Writing:    unix.O_WRONLY | unix.O_NONBLOCK | unix.O_NOCTTY,
	Appending:  unix.O_WRONLY | unix.O_APPEND | unix.O_NONBLOCK | unix.O_NOCTTY,
	Creating:   unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL,
	Publishing: unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL,
}

// Root opens a folder by its real path, for the purpose [Folder]. It fails if the path goes through a
// link.
func Root(dir string) (*os.File, error) { return open(unix.AT_FDCWD, dir, purposeFlags[Folder], 0) }

// Open opens a file beneath dir. The name may have several parts, or be empty for dir itself.
func Open(dir *os.File, name string, purpose Purpose) (*os.File, error) {
	name = path.Clean(name)
	if leadsOut(name) {
		return nil, unix.EINVAL
	}
	var mode uint32
	switch purpose {
	case Creating:
		mode = 0o600
	case Publishing:
		mode = 0o666
	}
	return open(fd(dir), name, purposeFlags[purpose], mode)
}

// open opens a file without following links. If the name is too long for one system call, it opens the
// folders on the way in several steps.
func open(dir int, name string, flags int, mode uint32) (*os.File, error) {
	if len(name) > maxNameLength {
		return nil, unix.ENAMETOOLONG
	}
	if len(name) >= unix.PathMax {
		if slash := strings.LastIndexByte(name[:unix.PathMax], '/'); slash > 0 {
			ancestor, err := open(dir, name[:slash], purposeFlags[Folder], 0)
			if err != nil {
				return nil, err
			}
			defer ancestor.Close()
			return open(fd(ancestor), name[slash+1:], flags, mode)
		}
	}
	for {
		n, err := openNoLinks(dir, path.Clean(name), flags|unix.O_CLOEXEC, mode)
		if err == nil {
			return os.NewFile(uintptr(n), path.Base(name)), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

// Readlink returns the target of a link that is an entry of dir.
func Readlink(dir *os.File, name string) (string, error) {
	buffer := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(fd(dir), name, buffer)
	return string(buffer[:max(n, 0)]), err
}

// Symlink makes a link in dir.
func Symlink(target string, dir *os.File, name string) error {
	return unix.Symlinkat(target, fd(dir), name)
}

// Mkdir makes a folder in dir.
func Mkdir(dir *os.File, name string, perm fs.FileMode) error {
	return unix.Mkdirat(fd(dir), name, uint32(perm))
}

// Remove removes an entry of dir that is not a folder.
func Remove(dir *os.File, name string) error { return unix.Unlinkat(fd(dir), name, 0) }

// Rmdir removes an empty folder from dir.
func Rmdir(dir *os.File, name string) error { return unix.Unlinkat(fd(dir), name, unix.AT_REMOVEDIR) }

// Replace renames an entry, and replaces any file that has the new name.
func Replace(from *os.File, name string, to *os.File, newName string) error {
	return unix.Renameat(fd(from), name, fd(to), newName)
}

// Rename renames an entry, unless the new name is taken.
func Rename(from *os.File, name string, to *os.File, newName string) error {
	err := renameExclusive(fd(from), name, fd(to), newName)
	if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOTSUP) {
		return err
	}
	// This file system cannot check the new name and rename in one step (rename(2), EINVAL).
	if _, err := Stat(to, newName); err == nil {
		return unix.EEXIST
	}
	return Replace(from, name, to, newName)
}

// Swap exchanges two entries of dir in one step. Where the file system cannot, the error is
// [errors.ErrUnsupported].
func Swap(dir *os.File, a, b string) error {
	err := renameSwap(fd(dir), a, b)
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return err
}

// IsBusy reports whether an error says that another program has a file open, and does not share it. That
// happens only on Windows.
func IsBusy(error) bool { return false }

// UnixMode converts the st_mode of stat(2).
func UnixMode(mode uint32) fs.FileMode {
	m := fs.FileMode(mode & 0o777)
	if mode&unix.S_ISVTX != 0 {
		m |= fs.ModeSticky
	}
	if mode&unix.S_ISGID != 0 {
		m |= fs.ModeSetgid
	}
	if mode&unix.S_ISUID != 0 {
		m |= fs.ModeSetuid
	}
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return m
	case unix.S_IFDIR:
		return m | fs.ModeDir
	case unix.S_IFLNK:
		return m | fs.ModeSymlink
	case unix.S_IFIFO:
		return m | fs.ModeNamedPipe
	case unix.S_IFSOCK:
		return m | fs.ModeSocket
	}
	return m | fs.ModeDevice
}

func fd(f *os.File) int { return int(f.Fd()) }
