package files

import (
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// searchOnly is the access mode for a folder that is opened only to reach its entries.
const searchOnly = unix.O_PATH

// openNoLinks is like openat(2), but fails if any part of name is a symbolic link.
func openNoLinks(dir int, name string, flags int, mode uint32) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW), Mode: uint64(mode), Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(dir, name, &how)
}

// Handle opens a file, or a link itself, with O_PATH, which gives no access to its content. If dir is
// nil, name is an absolute path.
func Handle(dir *os.File, name string) (*os.File, error) {
	if dir == nil {
		return open(unix.AT_FDCWD, name, unix.O_PATH, 0)
	}
	return open(fd(dir), name, unix.O_PATH, 0)
}

// Stat describes an entry of dir, and follows no link. With an empty name it describes dir itself, which
// may then be any open file.
func Stat(dir *os.File, name string) (Info, error) {
	var s unix.Statx_t
	const flags, wanted = unix.AT_EMPTY_PATH | unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS | unix.STATX_BTIME
	if err := unix.Statx(fd(dir), name, flags, wanted, &s); err != nil {
		return Info{}, err
	}
	toTime := func(t unix.StatxTimestamp) time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }
	id := ID{Device: unix.Mkdev(s.Dev_major, s.Dev_minor), Inode: s.Ino}
	if s.Mask&unix.STATX_BTIME != 0 {
		id.Born = toTime(s.Btime).UnixNano()
	}
	return Info{
		ID:        id,
		Mode:      UnixMode(uint32(s.Mode)),
		Size:      int64(s.Size),
		Allocated: int64(s.Blocks) * blockSize,
		Links:     s.Nlink,
		Owner:     s.Uid,
		Group:     s.Gid,
		Changed:   toTime(s.Ctime),
		Modified:  toTime(s.Mtime),
	}, nil
}

// Spelling returns an entry's name as the file system has stored it. On Linux that is taken to be name.
func Spelling(_ *os.File, name string) string { return name }

func renameExclusive(from int, name string, to int, newName string) error {
	return unix.Renameat2(from, name, to, newName, unix.RENAME_NOREPLACE)
}

func renameSwap(dir int, a, b string) error {
	return unix.Renameat2(dir, a, dir, b, unix.RENAME_EXCHANGE)
}

// Chmod sets the permissions of an entry of dir, or with an empty name those of dir itself. It follows
// no link.
func Chmod(dir *os.File, name string, mode fs.FileMode) error {
	file := dir
	if name != "" {
		entry, err := Handle(dir, name)
		if err != nil {
			return err
		}
		defer entry.Close()
		file = entry
	}
	info, err := Stat(file, "")
	if err != nil {
		return err
	}
	if info.IsLink() {
		return unix.ELOOP
	}
	// fchmod refuses an O_PATH descriptor (open(2)), but the descriptor's link in /proc leads to the same file.
	return os.Chmod("/proc/self/fd/"+strconv.Itoa(fd(file)), mode)
}
