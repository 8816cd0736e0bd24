package broker

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// modeRoutes and ownerAndTimeRoutes are the calls that change a file without opening it for writing.
// Landlock does not check them (landlock(7)), apart from truncate since ABI 3. So none may continue.
//
// modeRoutes can change what a file does. That includes extended attributes, since one holds the
// access control list, and with it the mode.
var modeRoutes = []route{
	metadataRoute(seccomp.Chmod, byPath, readMode),
	metadataRoute(unix.SYS_FCHMOD, byDescriptor, readMode),
	metadataRoute(unix.SYS_FCHMODAT, byDirAndPath, readMode),
	metadataRoute(unix.SYS_FCHMODAT2, withFlagsIn(3), readMode),

	metadataRoute(unix.SYS_SETXATTR, byPath, readSetAttribute),
	metadataRoute(unix.SYS_LSETXATTR, byLink, readSetAttribute),
	metadataRoute(unix.SYS_FSETXATTR, byDescriptor, readSetAttribute),
	metadataRoute(unix.SYS_REMOVEXATTR, byPath, readRemoveAttribute),
	metadataRoute(unix.SYS_LREMOVEXATTR, byLink, readRemoveAttribute),
	metadataRoute(unix.SYS_FREMOVEXATTR, byDescriptor, readRemoveAttribute),

	metadataRoute(unix.SYS_TRUNCATE, byPath, readLength),
}

var ownerAndTimeRoutes = []route{
	metadataRoute(seccomp.Chown, byPath, readOwner),
	metadataRoute(seccomp.Lchown, byLink, readOwner),
	metadataRoute(unix.SYS_FCHOWN, byDescriptor, readOwner),
	metadataRoute(unix.SYS_FCHOWNAT, withFlagsIn(4), readOwner),

	metadataRoute(seccomp.Utime, byPath, readTimes(time.Second)),
	metadataRoute(seccomp.Utimes, byPath, readTimes(time.Microsecond)),
	metadataRoute(seccomp.Futimesat, byDirAndPath.orDescriptor(), readTimes(time.Microsecond)),
	metadataRoute(unix.SYS_UTIMENSAT, withFlagsIn(3).orDescriptor(), readTimes(time.Nanosecond)),
}

// An edit is what a call has asked for.
type edit struct {
	// change describes the edit to the gate, apart from its file.
	change change.Change
	// apply makes the edit to the file at a path.
	apply func(path string) error
	// applyOpen, if set, makes it to an open file, which is quicker.
	applyOpen func(fd int) error
}

func attributeEdit(apply func(path string) error) edit {
	return edit{change: change.Change{Kind: change.SetAttribute}, apply: apply}
}

// An editReader copies the arguments that say what a call changes. They start at index arg.
type editReader func(c *call, arg int) (edit, error)

func metadataRoute(number seccomp.Call, locate locator, read editReader) route {
	return route{call: number, handle: func(b *broker, c *call) answer {
		return errnoOf(b.changeMetadata(c, locate, read))
	}}
}

// changeMetadata makes a call's edit, if commands may change the file.
func (b *broker) changeMetadata(c *call, locate locator, read editReader) error {
	e, err := read(c, locate.args)
	if err != nil {
		return err
	}
	p, err := locate.open(c)
	if err != nil {
		// The kernel checks some arguments before it looks for the file. An empty path leads to none.
		if early := e.apply(""); !errors.Is(early, unix.ENOENT) {
			return early
		}
		if b.gate != nil && b.jail.Writable(p.path) {
			return b.pass(c, p, &e.change, func() error { return err }) // The gate may be holding a new file there.
		}
		return err
	}
	defer p.close()
	apply := func() error {
		if p.isOpen && e.applyOpen != nil {
			return e.applyOpen(int(p.handle))
		}
		return e.apply(p.handle.procPath())
	}
	switch {
	case b.gate != nil && b.jail.Writable(p.path):
		return b.pass(c, p, &e.change, apply)
	case !c.isWaiting():
		return unix.ESRCH
	case b.duties.Metadata && !b.jail.Writable(p.path) && !isAnonymous(p):
		b.jail.Refused(c.thread(), RefusedMetadata, p.path)
		return unix.EPERM
	case b.gate != nil && p.path == "":
		return unix.EPERM // The gate cannot tell whether the file is protected.
	}
	return apply() // Without the duty Metadata, read-only mounts refuse what must not change.
}

// isAnonymous reports whether a file is in no folder, because it is a pipe, a socket or a memfd.
func isAnonymous(p place) bool {
	if strings.HasPrefix(p.path, "pipe:") || strings.HasPrefix(p.path, "socket:") {
		return true
	}
	// An ordinary file could have such a name too, but it would have a link.
	return strings.HasPrefix(p.path, "/memfd:") && p.file.Links == 0
}

// readMode reads the argument (mode).
func readMode(c *call, arg int) (edit, error) {
	mode := uint32(c.Args[arg] & modeBits)
	return edit{
		change:    change.Change{Kind: change.Chmod, Mode: fs.FileMode(mode).Perm()},
		apply:     func(path string) error { return unix.Chmod(path, mode) },
		applyOpen: func(fd int) error { return unix.Fchmod(fd, mode) },
	}, nil
}

// readOwner reads the arguments (user, group).
func readOwner(c *call, arg int) (edit, error) {
	user, group := c.intArg(arg), c.intArg(arg+1)
	e := attributeEdit(func(path string) error { return unix.Chown(path, user, group) })
	e.applyOpen = func(fd int) error { return unix.Fchown(fd, user, group) }
	return e, nil
}

// readLength reads the argument (length).
func readLength(c *call, arg int) (edit, error) {
	length := int64(c.Args[arg])
	return edit{
		change: change.Change{Kind: change.Truncate, Length: length},
		apply:  func(path string) error { return unix.Truncate(path, length) },
	}, nil
}

// readTimes returns a reader for the argument (times), which is null for the present time.
func readTimes(precision time.Duration) editReader {
	return func(c *call, arg int) (edit, error) {
		times, err := c.readTimePair(c.Args[arg], precision)
		return attributeEdit(func(path string) error { return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, 0) }), err
	}
}

// readTimePair copies the access time and the modification time. Each is a word of seconds. Unless
// the precision is a second, a word with the fraction follows it (utime(2), utimensat(2)).
func (c *call) readTimePair(address uint64, precision time.Duration) ([]unix.Timespec, error) {
	const wordSize = 8
	if address == 0 {
		return []unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}, nil
	}
	wordCount := 4
	if precision == time.Second {
		wordCount = 2
	}
	raw, err := c.readMemory(address, wordCount*wordSize)
	if err != nil {
		return nil, err
	}
	word := func(i int) int64 { return int64(binary.NativeEndian.Uint64(raw[i*wordSize:])) }
	if precision == time.Second {
		return []unix.Timespec{{Sec: word(0)}, {Sec: word(1)}}, nil
	}
	unit := precision.Nanoseconds()
	return []unix.Timespec{{Sec: word(0), Nsec: word(1) * unit}, {Sec: word(2), Nsec: word(3) * unit}}, nil
}

// readSetAttribute reads the arguments (name, value, size, flags).
func readSetAttribute(c *call, arg int) (edit, error) {
	const maxValueSize = 64 << 10 // the kernel's limit, from xattr(7)
	flags := c.intArg(arg + 3)
	if flags&^(unix.XATTR_CREATE|unix.XATTR_REPLACE) != 0 {
		return edit{}, unix.EINVAL
	}
	name, err := c.readAttributeName(c.Args[arg])
	if err != nil {
		return edit{}, err
	}
	size := c.Args[arg+2]
	if size > maxValueSize {
		return edit{}, unix.E2BIG
	}
	value, err := c.readMemory(c.Args[arg+1], int(size))
	return attributeEdit(func(path string) error { return unix.Setxattr(path, name, value, flags) }), err
}

// readRemoveAttribute reads the argument (name).
func readRemoveAttribute(c *call, arg int) (edit, error) {
	name, err := c.readAttributeName(c.Args[arg])
	return attributeEdit(func(path string) error { return unix.Removexattr(path, name) }), err
}

func (c *call) readAttributeName(address uint64) (string, error) {
	const maxLength = 255 // the kernel's limit, from xattr(7)
	name, err := c.readString(address)
	if err != nil && !errors.Is(err, unix.ENAMETOOLONG) {
		return "", err
	}
	if name == "" || len(name) > maxLength {
		return "", unix.ERANGE
	}
	return name, nil
}
