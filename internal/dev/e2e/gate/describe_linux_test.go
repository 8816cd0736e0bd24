package gate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func describeErrno(errno unix.Errno) string {
	if errno == 0 {
		return "ok"
	}
	return unix.ErrnoName(errno)
}

func describeError(err error) string {
	if errno, ok := errors.AsType[unix.Errno](err); ok || err == nil {
		return describeErrno(errno)
	}
	return err.Error()
}

// describeFile tells all about a file that two runs must agree on, apart from its content. The access time
// is left out, since undo reads files at any moment. No link is followed, and an empty path means dir itself.
func describeFile(dir int, path string) string {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, path, &stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH); err != nil {
		return describeError(err)
	}
	text := fmt.Sprintf("mode=%#o owner=%d:%d", stat.Mode, stat.Uid, stat.Gid)
	text += " modified=" + describeTime(stat.Mtim)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		text += fmt.Sprintf(" links=%d size=%d", stat.Nlink, stat.Size)
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		n, _ := unix.Readlinkat(dir, path, target)
		text += fmt.Sprintf(" links=%d target=%q", stat.Nlink, withoutInode(string(target[:max(n, 0)])))
	case unix.S_IFIFO, unix.S_IFSOCK:
		text += fmt.Sprintf(" links=%d", stat.Nlink)
	}
	return text
}

// describeTarget describes the file that a link leads to. It is empty for anything but a link.
func describeTarget(dir int, path string) string {
	if _, err := unix.Readlinkat(dir, path, make([]byte, 1)); err != nil {
		return ""
	}
	fd, err := unix.Openat(dir, path, unix.O_PATH, 0)
	if err != nil {
		return " -> " + describeError(err)
	}
	defer unix.Close(fd)
	return " -> " + describeFile(fd, "")
}

// describeTime shows only a time that a call has set, since the present differs between runs.
func describeTime(t unix.Timespec) string {
	const latestSet = 1000
	if t.Sec > latestSet {
		return "now"
	}
	return fmt.Sprintf("%d.%09d", t.Sec, t.Nsec)
}

// withoutInode removes the number from the name that /proc gives a file made with O_TMPFILE.
func withoutInode(target string) string {
	before, _, _ := strings.Cut(target, "/#")
	return before
}

func describeDescriptor(fd int) string {
	status, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if (namedFile{dir: fd}).isFIFO() || status&unix.O_TMPFILE == unix.O_TMPFILE {
		status &^= unix.O_NOFOLLOW // the gate drops this flag there, where it no longer has any effect
	}
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	path, _ := os.Readlink(fdPath(fd))
	return fmt.Sprintf("flags=%#o cloexec=%d path=%q %s", status, flags, withoutInode(path), describeFile(fd, ""))
}

func describeSocket(fd int) string {
	address, err := unix.Getsockname(fd)
	if named, ok := address.(*unix.SockaddrUnix); ok {
		return fmt.Sprintf("name=%q", named.Name)
	}
	return describeError(err)
}

// describeTree has a line for the file with this name in dir, and for each file below it. To read them,
// it changes their modes. The lines show each name after a prefix.
func describeTree(dir int, name, prefix string) string {
	line := fmt.Sprintf("%q %s", prefix+name, describeFile(dir, name))
	var stat unix.Stat_t
	_ = unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW) // the line has the error
	kind := stat.Mode & unix.S_IFMT
	if kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return line + "\n"
	}
	if stat.Mode&0o400 == 0 || kind == unix.S_IFDIR {
		_ = unix.Fchmodat(dir, name, 0o700, 0) // if this fails, so does the open
	}
	fd, err := unix.Openat(dir, name, unix.O_RDONLY, 0)
	if err != nil {
		return line + " " + describeError(err) + "\n"
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	buffer := make([]byte, 1024)
	for _, attribute := range []string{"user.a", "user.b"} {
		if n, err := unix.Fgetxattr(fd, attribute, buffer); err == nil {
			line += fmt.Sprintf(" %s=%q", attribute, buffer[:n])
		}
	}
	if kind == unix.S_IFREG {
		n, _ := file.Read(buffer)
		return line + fmt.Sprintf(" content=%q\n", buffer[:n])
	}
	names, err := file.Readdirnames(0)
	lines := []string{line + " " + describeError(err) + "\n"}
	for _, entry := range slices.Sorted(slices.Values(names)) {
		lines = append(lines, describeTree(fd, entry, prefix+name+"/"))
	}
	return strings.Join(lines, "")
}
