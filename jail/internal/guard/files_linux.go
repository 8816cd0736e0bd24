package guard

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/gitfs"
)

const (
	// maxPath bounds how deep folders may nest.
	maxPath = 32 << 10
	// maxLinks is the kernel's own limit on links in one path.
	maxLinks = 40
)

var (
	errForeign = errors.New("another user's folder")
	errChanged = errors.New("changed in the meantime")
)

// files is the one door to the real files beneath some roots. It takes absolute
// paths, and follows no link in any part of them.
type files struct {
	roots []Root // innermost first
	skip  []string
}

func newFiles(roots []Root, skip []string) *files {
	roots = slices.Clone(roots)
	slices.SortStableFunc(roots, func(a, b Root) int { return len(b.Path) - len(a.Path) })
	return &files{roots: roots, skip: skip}
}

// within reports whether name is dir or lies in it.
func within(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return found && (rest == "" || rest[0] == '/' || dir == "/")
}

// relative returns name, which lies within dir, as seen from there.
func relative(name, dir string) string { return strings.TrimPrefix(name[len(dir):], "/") }

// rootOf returns the root that owns a path, or nil.
func (f *files) rootOf(name string) *Root {
	for i := range f.roots {
		if root := &f.roots[i]; within(name, root.Path) {
			if slices.ContainsFunc(f.skip, func(s string) bool { return within(name, s) && len(s) > len(root.Path) }) {
				return nil
			}
			return root
		}
	}
	return nil
}

func (f *files) writable(name string) bool {
	root := f.rootOf(name)
	return root != nil && root.Writable
}

func (f *files) open(name string, flags int) (*os.File, error) {
	root := f.rootOf(name)
	if root == nil {
		return nil, unix.ENOENT
	}
	return openBeneath(fd(root.Back), relative(name, root.Path), flags)
}

// handle opens a file, or a link itself, without access to its content.
func (f *files) handle(name string) (*os.File, error) { return f.open(name, unix.O_PATH) }

// reader opens for reading, and waits for neither a FIFO nor a lease.
func (f *files) reader(name string) (*os.File, error) {
	return f.open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
}

func (f *files) read(name string, limit int64) ([]byte, error) {
	return gitfs.Opener(f.reader).ReadFile(name, limit)
}

// openBeneath also reaches what lies deeper than one system call can name.
func openBeneath(dir int, name string, flags int) (*os.File, error) {
	if len(name) > maxPath {
		return nil, unix.ENAMETOOLONG
	}
	if len(name) >= unix.PathMax {
		if cut := strings.LastIndexByte(name[:unix.PathMax], '/'); cut > 0 {
			part, err := openBeneath(dir, name[:cut], unix.O_PATH|unix.O_DIRECTORY)
			if err != nil {
				return nil, err
			}
			defer closeQuietly(part)
			return openBeneath(fd(part), name[cut+1:], flags)
		}
	}
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS} //nolint:gosec // flags are positive
	if flags&unix.O_CREAT != 0 {
		how.Mode = 0o600
	}
	for {
		n, err := unix.Openat2(dir, path.Clean(name), &how)
		if err == nil {
			return os.NewFile(uintptr(n), path.Base(name)), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

// inParent calls do with a handle on the folder that holds name.
func (f *files) inParent(name string, do func(dir int, base string) error) error {
	dir, err := f.open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer closeQuietly(dir)
	return do(fd(dir), path.Base(name))
}

// fileInfo is what the guard needs of statx.
type fileInfo struct {
	id      identity
	mode    uint32
	links   uint32
	owner   uint32
	changed time.Time
}

func (i fileInfo) isDir() bool     { return i.mode&unix.S_IFMT == unix.S_IFDIR }
func (i fileInfo) isLink() bool    { return i.mode&unix.S_IFMT == unix.S_IFLNK }
func (i fileInfo) isRegular() bool { return i.mode&unix.S_IFMT == unix.S_IFREG }

func statAt(dir int, name string) (fileInfo, error) {
	var s unix.Statx_t
	err := unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &s)
	id := identity{device: unix.Mkdev(s.Dev_major, s.Dev_minor), inode: s.Ino}
	if s.Mask&unix.STATX_BTIME != 0 {
		id.born = time.Unix(s.Btime.Sec, int64(s.Btime.Nsec)).UnixNano()
	}
	return fileInfo{id: id, mode: uint32(s.Mode), links: s.Nlink, owner: s.Uid, changed: time.Unix(s.Ctime.Sec, int64(s.Ctime.Nsec))}, err
}

func (f *files) lstat(name string) (fileInfo, error) {
	h, err := f.handle(name)
	if err != nil {
		return fileInfo{}, err
	}
	defer closeQuietly(h)
	return statAt(fd(h), "")
}

func (f *files) readlink(name string) (target string, err error) {
	err = f.inParent(name, func(dir int, base string) error {
		target, err = readlinkAt(dir, base)
		return err
	})
	return target, err
}

func readlinkAt(dir int, name string) (string, error) {
	buffer := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(dir, name, buffer)
	return string(buffer[:max(n, 0)]), err
}

// resolve follows the links in name that lie beneath the roots, and lists them.
// What does not exist is taken as it is written.
func (f *files) resolve(name string) (resolved string, links []string) {
	resolved = "/"
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(resolved, part)
		target, err := f.readlink(next)
		if err != nil || len(links) == maxLinks {
			resolved = next
			continue
		}
		if links, rest = append(links, next), target+"/"+rest; path.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, links
}

// An entry is a name in a folder.
type entry struct {
	name  string
	inode uint64
	isDir bool
}

// list reads an open folder without a stat for each file.
func list(dir *os.File, buffer []byte) ([]entry, error) {
	const lengthAt, typeAt, nameAt = 16, 18, 19 // in a linux_dirent64
	var entries []entry
	for {
		n, err := unix.Getdents(fd(dir), buffer)
		if n <= 0 {
			return entries, err
		}
		text := string(buffer[:n])
		for at := 0; at < n; at += int(binary.NativeEndian.Uint16(buffer[at+lengthAt:])) {
			name, _, _ := strings.Cut(text[at+nameAt:], "\x00")
			if name == "." || name == ".." {
				continue
			}
			e := entry{name: name, inode: binary.NativeEndian.Uint64(buffer[at:]), isDir: buffer[at+typeAt] == unix.DT_DIR}
			if buffer[at+typeAt] == unix.DT_UNKNOWN {
				info, _ := statAt(fd(dir), name)
				e.isDir = info.isDir()
			}
			entries = append(entries, e)
		}
	}
}

// replace puts a version at name in one step. If expect is not nil and the file
// there is no longer that one, it fails with errChanged.
func (f *files) replace(name string, v version, expect *fileInfo) error {
	return f.inParent(name, func(dir int, base string) error {
		temporary := ".termjail-" + rand.Text()
		err := create(dir, temporary, v)
		if err == nil && expect != nil {
			if now, _ := statAt(dir, base); now.id != expect.id {
				err = errChanged
			}
		}
		if err == nil {
			err = unix.Renameat(dir, temporary, dir, base)
		}
		if err != nil {
			_ = unix.Unlinkat(dir, temporary, 0)
		}
		return err
	})
}

// create makes a new file or link.
func create(dir int, name string, v version) error {
	if v.isLink() {
		return unix.Symlinkat(v.data, dir, name)
	}
	file, err := openBeneath(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.WriteString(v.data)
	return errors.Join(err, unix.Fchmod(fd(file), v.mode&0o777), file.Close())
}

func (f *files) remove(name string, flags int) error {
	return f.inParent(name, func(dir int, base string) error { return unix.Unlinkat(dir, base, flags) })
}

// mkdirAll makes a folder and its parents, after evict has removed whatever
// else has one of their names.
func (f *files) mkdirAll(name string, evict func(name string) error) error {
	info, err := f.lstat(name)
	switch {
	case err == nil && info.isDir():
		return nil
	case err == nil:
		err = evict(name)
	case isGone(err) && f.rootOf(path.Dir(name)) != nil:
		err = f.mkdirAll(path.Dir(name), evict)
	}
	if err != nil {
		return err
	}
	return f.inParent(name, func(dir int, base string) error { return unix.Mkdirat(dir, base, 0o777) })
}

// unlock gives the owner full access to the folders down to name, until relock.
func (f *files) unlock(name string) (relock func()) {
	root := f.rootOf(name)
	relockAbove := func() {}
	if name != root.Path {
		relockAbove = f.unlock(path.Dir(name))
	}
	h, err := f.handle(name)
	if err != nil {
		return relockAbove
	}
	info, err := statAt(fd(h), "")
	if err != nil || !info.isDir() || info.mode&0o700 == 0o700 || unix.Chmod(procPath(h), info.mode&0o7777|0o700) != nil {
		closeQuietly(h)
		return relockAbove
	}
	return func() {
		// A mode that somebody has set meanwhile is newer than the one taken away.
		if now, err := statAt(fd(h), ""); err != nil || now.mode == info.mode|0o700 {
			_ = unix.Chmod(procPath(h), info.mode&0o7777) // it has just worked
		}
		closeQuietly(h)
		relockAbove()
	}
}

// barred reports whether another user's folder closes the way to name, to the
// guard and so to commands.
func (f *files) barred(name string) bool {
	for dir := path.Dir(path.Clean(name)); dir != "/"; dir = path.Dir(dir) {
		h, err := f.handle(dir)
		if err != nil {
			continue
		}
		info, err := statAt(fd(h), "")
		_, searchErr := statAt(fd(h), ".")
		closeQuietly(h)
		return err == nil && int(info.owner) != os.Geteuid() && errors.Is(searchErr, fs.ErrPermission)
	}
	return false
}

// isGone reports that a path leads nowhere, or only through a link.
func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func fd(f *os.File) int { return int(f.Fd()) }

// procPath names an open file for the calls that take no descriptor.
func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(fd(f)) }

// closeQuietly closes a file that was not written to, or nil.
func closeQuietly(f *os.File) { _ = f.Close() }
