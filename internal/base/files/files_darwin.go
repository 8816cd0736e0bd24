package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
)

// searchOnly is the access mode for a folder that is opened only to reach its entries.
const searchOnly = unix.O_RDONLY

// openNoLinks is like openat(2), but fails if any part of name is a symbolic link.
func openNoLinks(dir int, name string, flags int, mode uint32) (int, error) {
	return unix.Openat(dir, name, flags|unix.O_NOFOLLOW_ANY, mode)
}

// Stat describes an entry of dir, and follows no link. With an empty name it describes dir itself, which
// may then be any open file.
func Stat(dir *os.File, name string) (Info, error) {
	s, err := rawStat(dir, name)
	if err != nil {
		return Info{}, err
	}
	return Info{
		ID:        ID{Device: uint64(s.Dev), Inode: s.Ino},
		Mode:      UnixMode(uint32(s.Mode)),
		Size:      s.Size,
		Allocated: s.Blocks * blockSize,
		Links:     uint32(s.Nlink),
		Owner:     s.Uid,
		Group:     s.Gid,
		Changed:   time.Unix(s.Ctim.Unix()),
		Modified:  time.Unix(s.Mtim.Unix()),
		Locks:     Locks(s.Flags & allLocks),
	}, nil
}

// rawStat is like [Stat], but returns what the system does.
func rawStat(dir *os.File, name string) (s unix.Stat_t, err error) {
	if name == "" {
		err = unix.Fstat(fd(dir), &s)
	} else {
		err = unix.Fstatat(fd(dir), name, &s, unix.AT_SYMLINK_NOFOLLOW)
	}
	return s, err
}

// Spelling returns an entry's name as the file system has stored it, which may differ from a name that
// leads to it in letter case or Unicode form. For an entry that does not exist, it returns name.
func Spelling(dir *os.File, name string) string {
	info, err := Stat(dir, name)
	if err != nil {
		return name
	}
	// macOS may report a file that has several hard links under any of their names.
	isSingleFile := info.IsRegular() && info.Links == 1
	if info.IsDir() || isSingleFile {
		if final, err := finalPath(dir, name); err == nil {
			return filepath.Base(final)
		}
	}
	listing, err := Open(dir, "", Listing)
	if err != nil {
		return name
	}
	defer listing.Close()
	entries, _ := List(listing, make([]byte, listBufferSize))
	for _, e := range entries {
		if e.Inode == info.ID.Inode && strings.EqualFold(e.Name, name) {
			return e.Name
		}
	}
	return name
}

// finalPath returns the real path of an entry of dir.
func finalPath(dir *os.File, name string) (string, error) {
	f, err := open(fd(dir), name, unix.O_EVTONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return paths.Final(f)
}

func renameExclusive(from int, name string, to int, newName string) error {
	return unix.RenameatxNp(from, name, to, newName, unix.RENAME_EXCL)
}

func renameSwap(dir int, a, b string) error {
	return unix.RenameatxNp(dir, a, dir, b, unix.RENAME_SWAP)
}

// Chmod sets the permissions of an entry of dir, or with an empty name those of dir itself. It follows
// no link.
func Chmod(dir *os.File, name string, mode fs.FileMode) error {
	if name == "" {
		return dir.Chmod(mode)
	}
	return unix.Fchmodat(fd(dir), name, uint32(mode.Perm()), unix.AT_SYMLINK_NOFOLLOW)
}
