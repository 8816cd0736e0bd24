package broker

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/jail/internal/change"
)

// A handle is an O_PATH descriptor. The broker checks a handle and then acts on that same handle, so
// a command gains nothing by changing what a path leads to in between.
type handle int

const handleFlags = unix.O_PATH | unix.O_CLOEXEC

// noHandle stands for the root, where a path is absolute.
const noHandle handle = unix.AT_FDCWD

// procPath returns a path that leads to this very file, even if the file is a symbolic link.
func (h handle) procPath() string { return "/proc/self/fd/" + strconv.Itoa(int(h)) }

// ownDescriptors is a handle on the folder of [handle.procPath].
var ownDescriptors = sync.OnceValue(func() handle {
	fd, _ := unix.Open("/proc/self/fd", handleFlags, 0) // After a failure, no path is known.
	return handle(fd)
})

// realPath returns where the file is now, or "" if that cannot be found out.
func (h handle) realPath() string { return h.pathWithin(maxLevelsPastLimit) }

// maxLevelsPastLimit is how many folders a path may have beyond PATH_MAX. Each takes time at every call.
const maxLevelsPastLimit = 100

func (h handle) pathWithin(levels int) string {
	found, err := readlink(ownDescriptors(), strconv.Itoa(int(h)))
	if errors.Is(err, unix.ENAMETOOLONG) && levels > 0 {
		return h.longFolderPath(levels)
	}
	return found
}

// pathInJail is like realPath, but returns "" if the path leads to another file in the jail. That is so
// for a descriptor on the host's /tmp that a command was given.
// self describes the handle's file.
func (h handle) pathInJail(self change.File) string {
	found := h.realPath()
	if !path.IsAbs(found) || self.Links == 0 {
		return found
	}
	named, err := noHandle.stat(found)
	isSame := named.Device == self.Device && named.Inode == self.Inode
	if err != nil || isSame {
		return found // An error means that the path is too long, or leads through a closed folder.
	}
	// A file may have lost the name that it was opened by, and still have another.
	folder, _ := noHandle.stat(path.Dir(found))
	if strings.HasSuffix(found, deletedSuffix) && folder.Device == self.Device {
		return found
	}
	return ""
}

// longFolderPath is realPath for a folder whose path is too long for the kernel to give. It looks for
// the folder in its parent, as getcwd(3) does.
func (h handle) longFolderPath(levels int) string {
	fd, err := unix.Openat(int(h), "..", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	parent := os.NewFile(uintptr(fd), "..")
	defer parent.Close()
	self, err := h.stat("")
	above := handle(fd).pathWithin(levels - 1)
	if err != nil || above == "" {
		return ""
	}
	names, _ := parent.Readdirnames(0)
	for _, name := range names {
		if entry, _ := handle(fd).stat(name); entry.Inode == self.Inode && entry.Device == self.Device {
			return path.Join(above, name)
		}
	}
	return ""
}

func (h handle) close() {
	if h != noHandle {
		_ = unix.Close(int(h))
	}
}

// openEntry returns a handle on an entry of a folder. It follows no link.
func (h handle) openEntry(name string) (handle, error) {
	fd, err := unix.Openat(int(h), name, handleFlags|unix.O_NOFOLLOW, 0)
	return handle(fd), err
}

// openFolder returns a handle on a folder. It fails with ELOOP if there is any link on the way.
func (h handle) openFolder(name string) (handle, error) {
	how := unix.OpenHow{Flags: handleFlags | unix.O_DIRECTORY, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(int(h), name, &how)
	return handle(fd), err
}

// stat describes an entry of a folder, or with an empty name the file itself. It follows no link.
// A missing entry is no error.
func (h handle) stat(name string) (change.File, error) {
	var s unix.Stat_t
	err := unix.Fstatat(int(h), name, &s, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
	if errors.Is(err, unix.ENOENT) {
		return change.File{}, nil
	} else if err != nil {
		return change.File{}, err
	}
	return change.File{
		Exists:  true,
		Mode:    files.UnixMode(s.Mode),
		Device:  s.Dev,
		Inode:   s.Ino,
		Links:   uint64(s.Nlink), //nolint:unconvert,nolintlint // Nlink has 32 bits on arm64.
		Size:    s.Size,
		Changed: s.Ctim.Nano(),
	}, nil
}

func (h handle) isInProc() bool {
	var s unix.Statfs_t
	return unix.Fstatfs(int(h), &s) == nil && s.Type == unix.PROC_SUPER_MAGIC
}

func readlink(dir handle, name string) (string, error) {
	var buf [unix.PathMax]byte
	n, err := unix.Readlinkat(int(dir), name, buf[:])
	if err != nil {
		return "", err
	}
	return string(buf[:n]), nil
}

// descriptorPath returns the link in /proc for a descriptor of the calling thread, or for AT_FDCWD
// that for its working folder.
func (c *call) descriptorPath(fd int) string {
	if fd == unix.AT_FDCWD {
		return c.procPath("cwd")
	}
	return c.procPath("fd/" + strconv.Itoa(fd))
}

// openDescriptor returns a handle on the file that [call.descriptorPath] leads to.
func (c *call) openDescriptor(fd int) (handle, error) {
	opened, err := unix.Open(c.descriptorPath(fd), handleFlags, 0)
	if errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return handle(opened), err
}
