package guard

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/gitfs"
)

const (
	// maxCopy bounds the size of a protected file that can be put back.
	maxCopy = 64 << 20
	// maxAside bounds a file that has to be copied to be moved aside.
	maxAside = 1 << 30
)

// A version is a file's mode and content, or a link's target. The zero version
// stands for no file.
type version struct {
	mode uint32
	data string
	// unread means that data only tells this version from others.
	unread bool
}

func regular(data string) version { return version{mode: unix.S_IFREG | 0o644, data: data} }

func (v version) isLink() bool   { return v.mode&unix.S_IFMT == unix.S_IFLNK }
func (v version) isText() bool   { return !v.isLink() && !v.unread && len(v.data) <= gitfs.MaxText }
func (v version) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(v.data))) }

func (f *files) version(name string, info fileInfo) (version, error) {
	if info.isLink() {
		target, err := f.readlink(name)
		return version{mode: info.mode, data: target}, err
	}
	if info.isRegular() {
		data, err := f.read(name, maxCopy)
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, gitfs.ErrTooLarge) {
			return version{mode: info.mode, data: string(data)}, err
		}
	}
	return version{mode: info.mode, data: fmt.Sprint(info.id, info.changed.UnixNano()), unread: true}, nil
}

// inAside calls fill with a new folder in the state folder, and returns the name
// that the host has for base in it.
func (g *Guard) inAside(base string, fill func(dir int) error) (string, error) {
	name := path.Join("aside", time.Now().Format("20060102-150405-")+rand.Text()[:6])
	if err := g.session.state.MkdirAll(name, 0o700); err != nil {
		return "", err
	}
	dir, err := g.session.state.Open(name)
	if err != nil {
		return "", err
	}
	defer closeQuietly(dir)
	if err := fill(fd(dir)); err != nil {
		_ = g.session.state.Remove(name) // unless something got there
		return "", err
	}
	return path.Join(g.cfg.StatePath, name, base), nil
}

// saveAside keeps a version of name in the state folder, and returns where.
func (g *Guard) saveAside(name string, v version) (string, error) {
	base := path.Base(name)
	return g.inAside(base, func(dir int) error { return create(dir, base, v) })
}

// moveAside moves a file or folder to the state folder, and returns where to.
func (g *Guard) moveAside(name string) (aside string, err error) {
	err = g.files.inParent(name, func(from int, base string) error {
		aside, err = g.inAside(base, func(to int) error { return move(from, to, base) })
		return err
	})
	return aside, err
}

// move moves an entry between two folders, which may be on different mounts.
func move(from, to int, name string) error {
	if err := unix.Renameat(from, name, to, name); !errors.Is(err, unix.EXDEV) {
		return err
	}
	h, err := openBeneath(from, name, unix.O_PATH)
	if err != nil {
		return err
	}
	defer closeQuietly(h)
	info, err := statAt(fd(h), "")
	flags := 0
	switch {
	case err != nil:
	case info.isDir():
		flags, err = unix.AT_REMOVEDIR, moveEntries(h, to, name)
	case info.isRegular():
		err = copyFile(h, info, to, name)
	default: // a link, or a FIFO, which has no content to keep
		v := regular("")
		if target, err := readlinkAt(fd(h), ""); err == nil {
			v = version{mode: info.mode, data: target}
		}
		err = create(to, name, v)
	}
	if err != nil {
		return err
	}
	return unix.Unlinkat(from, name, flags)
}

func moveEntries(dir *os.File, to int, name string) error {
	entries, err := os.ReadDir(procPath(dir))
	if err = errors.Join(err, unix.Mkdirat(to, name, 0o700)); err != nil {
		return err
	}
	into, err := openBeneath(to, name, unix.O_PATH)
	if err != nil {
		return err
	}
	defer closeQuietly(into)
	for _, e := range entries {
		err = errors.Join(err, move(fd(dir), fd(into), e.Name()))
	}
	return err
}

func copyFile(h *os.File, info fileInfo, to int, name string) error {
	if info.mode&0o400 == 0 {
		_ = unix.Chmod(procPath(h), info.mode&0o777|0o400) // the open tells if it mattered
	}
	source, err := os.OpenFile(procPath(h), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer closeQuietly(source)
	if now, err := source.Stat(); err != nil || now.Size() > maxAside {
		return errors.Join(err, gitfs.ErrTooLarge)
	}
	target, err := openBeneath(to, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, maxAside))
	if err = errors.Join(err, unix.Fchmod(fd(target), info.mode&0o777|0o400), target.Close()); err != nil {
		_ = unix.Unlinkat(to, name, 0) // the original is still whole
	}
	return err
}
