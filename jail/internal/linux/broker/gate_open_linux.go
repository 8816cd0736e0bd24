package broker

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// writingFlags are those of open(2) with which it can change a file. O_TMPFILE needs one of the first two.
const writingFlags = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC

// knownFlags are all that open(2) heeds. It ignores others, where openat2(2) refuses them.
const knownFlags = writingFlags | unix.O_EXCL | unix.O_NOCTTY | unix.O_APPEND | unix.O_NONBLOCK | unix.O_SYNC |
	unix.O_ASYNC | unix.O_DIRECT | unix.O_NOFOLLOW | unix.O_NOATIME | unix.O_CLOEXEC | unix.O_PATH | unix.O_TMPFILE

// openRoutes are the calls that open a file for writing. Opening for reading does not pass the gate,
// apart from openat2, whose flags a filter cannot see, and [readingRoutes].
var openRoutes = []route{
	gateRoute(seccomp.Open, plainPath, (*broker).open, seccomp.HasAny(1, writingFlags)),
	gateRoute(unix.SYS_OPENAT, pathInDir, (*broker).open, seccomp.HasAny(2, writingFlags)),
	gateRoute(seccomp.Creat, plainPath, (*broker).creat),
	gateRoute(unix.SYS_OPENAT2, pathInDir, (*broker).openat2),
}

// errAnswered stands for [handlerAnswers] where an error is returned.
var errAnswered error = unix.Errno(handlerAnswers)

// An opening is the request of an open call, apart from its path.
type opening struct {
	flags int
	mode  uint32
	// resolve has the RESOLVE_ flags of openat2(2).
	resolve uint64
}

func (o opening) has(flags int) bool { return o.flags&flags == flags }

func (o opening) creates() bool { return o.has(unix.O_CREAT) || o.has(unix.O_TMPFILE) }

// canChange is false for a request that changes nothing, or fails, whatever its path leads to.
func (o opening) canChange(name string) bool {
	switch {
	case o.has(unix.O_PATH), o.flags&writingFlags == 0:
		return false
	case o.has(unix.O_TMPFILE): // This includes the bit of O_DIRECTORY.
		return !o.has(unix.O_CREAT) && o.flags&unix.O_ACCMODE != unix.O_RDONLY
	}
	return o.flags&unix.O_TMPFILE == 0 && !strings.HasSuffix(name, "/")
}

// open handles (path, flags, mode).
func (b *broker) open(c *call, read pathReader) error {
	arg, next := read(c, 0)
	return b.openFor(c, arg, opening{flags: c.intArg(next) & knownFlags, mode: uint32(c.Args[next+1] & modeBits)})
}

// creat handles (path, mode).
func (b *broker) creat(c *call, read pathReader) error {
	arg, next := read(c, 0)
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC
	return b.openFor(c, arg, opening{flags: flags, mode: uint32(c.Args[next] & modeBits)})
}

// openat2 handles (dir, path, how, size). It leaves invalid requests for the kernel to refuse.
func (b *broker) openat2(c *call, read pathReader) error {
	arg, next := read(c, 0)
	size := c.Args[next+1]
	if size < unix.SizeofOpenHow || size > uint64(os.Getpagesize()) {
		return errContinue
	}
	// A longer struct is that of a later kernel, and is valid here if its new fields are zero.
	raw, err := c.readMemory(c.Args[next], int(size))
	if err != nil || len(bytes.TrimRight(raw, "\x00")) > unix.SizeofOpenHow {
		return errContinue
	}
	var how unix.OpenHow
	if _, err := binary.Decode(raw, binary.NativeEndian, &how); err != nil {
		return err
	}
	o := opening{flags: int(how.Flags), mode: uint32(how.Mode), resolve: how.Resolve}
	// The kernel checks a request before it reads the path, so with an empty one this opens nothing.
	if _, err := unix.Openat2(unix.AT_FDCWD, "", &how); !errors.Is(err, unix.ENOENT) || o.flags&writingFlags == 0 {
		return errContinue
	}
	return b.openFor(c, arg, o)
}

// openFor opens a file for a command, if it is in a writable folder.
func (b *broker) openFor(c *call, arg pathArgument, o opening) error {
	name, err := c.readPath(arg.address)
	if err != nil {
		return err
	}
	if err := b.openSubstitute(c, name, o); err != nil {
		return err
	}
	if !o.canChange(name) {
		return errContinue
	}
	p, err := c.locateForOpening(arg.dir, c.redirect(name), o)
	if err != nil {
		return err
	}
	defer p.close()
	if !b.jail.Writable(p.path) {
		return b.openTerminal(c, p, o)
	}
	what := &change.Change{Kind: change.Open, Flags: o.flags}
	if o.has(unix.O_TMPFILE) {
		c.adoptUmask()
		return c.openUnnamed(p, o)
	}
	// None of these can be opened for writing, and the kernel says so before it asks Landlock.
	isUnfollowedLink := isLink(p.file) && !o.has(unix.O_CREAT|unix.O_EXCL)
	if p.hasSlash || p.file.Mode.IsDir() || isUnfollowedLink {
		return errContinue
	}
	// Even a file that exists is new to a command whose removal of it is held.
	if o.creates() {
		what.Mode = fs.FileMode(o.mode &^ c.adoptUmask()).Perm()
	}
	if p.file.Mode&fs.ModeNamedPipe != 0 {
		return b.openPipe(c, p, o)
	}

	verdict := b.judge(c, p, what)
	if verdict.Substitute != nil {
		defer verdict.Substitute.Close()
		return c.answerWithDescriptor(int(verdict.Substitute.Fd()), o.flags&unix.O_CLOEXEC)
	} else if verdict.Answered {
		return verdict.Err
	}
	fd := -1
	err = b.carryOut(what, verdict, func() (err error) {
		fd, err = p.open(o)
		return err
	})
	if err != nil {
		return err
	}
	err = c.handOver(fd, o, b.placement.pinCaller())
	if errors.Is(err, unix.EMFILE) && !p.file.Exists {
		b.takeBack(c, p)
	}
	return err
}

// takeBack removes a new file for which the command has no descriptor free. The kernel would not have made
// it, and a program that tries again with O_EXCL would find it in the way.
func (b *broker) takeBack(c *call, p place) {
	p.file, _ = p.handle.stat(p.name)
	remove := func() error { return unix.Unlinkat(int(p.handle), p.name, 0) }
	_ = b.pass(c, p, &change.Change{Kind: change.Remove}, remove) // If this fails, an empty file stays.
}

// locateForOpening finds the place of the file that an open call means.
func (c *call) locateForOpening(dir int, name string, o opening) (place, error) {
	links := followLink
	if o.has(unix.O_NOFOLLOW) || o.has(unix.O_CREAT|unix.O_EXCL) {
		links = linkItself
	}
	if o.resolve == 0 {
		return c.locate(dir, name, links)
	}
	start := noHandle
	if !path.IsAbs(name) || o.resolve&unix.RESOLVE_IN_ROOT != 0 {
		var err error
		if start, err = c.openDescriptor(dir); err != nil {
			return place{}, err
		}
		defer start.close()
	}
	return (&walk{call: c}).within(start, name, links, o.resolve)
}

// within resolves a path under the RESOLVE_ flags of openat2(2), which it leaves to the kernel. That must
// not follow the links in /proc, which would lead to the broker's files.
func (w *walk) within(start handle, name string, links linkMode, resolve uint64) (place, error) {
	how := unix.OpenHow{Flags: handleFlags, Resolve: resolve | unix.RESOLVE_NO_MAGICLINKS}
	wholeHow := how
	if links == linkItself {
		wholeHow.Flags |= unix.O_NOFOLLOW
	}
	parent, last := path.Split(name)
	fd, err := unix.Openat2(int(start), name, &wholeHow)
	namesFolder := last == "" || isDots(last)
	switch {
	case err == nil && namesFolder:
		return placeOf(handle(fd))
	case err == nil:
		handle(fd).close()
	case !errors.Is(err, unix.ENOENT) || last == "":
		return place{}, err
	}
	if fd, err = unix.Openat2(int(start), parent+".", &how); err != nil {
		return place{}, err
	}
	p, err := w.from(handle(fd), last, linkItself)
	if err != nil || !isLink(p.file) || links == linkItself {
		return p, err
	}
	defer p.close()
	target, err := readlink(p.handle, p.name)
	w.links++
	if err != nil || w.links > maxLinks {
		return place{}, unix.ELOOP
	}
	if !path.IsAbs(target) {
		target = parent + target
	}
	return w.within(start, target, links, resolve)
}

// open opens the file at a place, and follows no link.
func (p place) open(o opening) (int, error) {
	flags := o.flags | unix.O_CLOEXEC | unix.O_NOCTTY
	if !p.isEntry() {
		return unix.Open(p.handle.procPath(), flags&^unix.O_NOFOLLOW, o.mode)
	}
	// O_NOFOLLOW would do too, but the command could see it among the descriptor's flags.
	how := unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if o.creates() {
		how.Mode = uint64(o.mode)
	}
	return unix.Openat2(int(p.handle), p.name, &how)
}

// openUnnamed makes a file without a name in a folder. That changes nothing until it is linked.
func (c *call) openUnnamed(folder place, o opening) error {
	if !c.isWaiting() {
		return unix.ESRCH
	}
	fd, err := folder.open(o)
	if err != nil {
		return err
	}
	return c.handOver(fd, o, nothingPinned)
}

// handOver ends a call with an open file as its result, and closes the broker's own descriptor. That
// comes first: while it is open, the file could not be executed (ETXTBSY), and would keep a lock of flock(2).
// unpin is from [placement.pinCaller].
func (c *call) handOver(fd int, o opening, unpin func()) error {
	number, err := c.addDescriptor(fd, o.flags&unix.O_CLOEXEC)
	unpin()
	_ = unix.Close(fd)
	if err != nil {
		return err
	}
	c.respond(response{ID: c.ID, Value: int64(number)})
	return errAnswered
}

// errRestart is the kernel's ERESTARTSYS. As the result of a call whose thread has a signal pending, it
// makes the call start again or fail with EINTR, as the signal's handler asks; see signal(7).
const errRestart = unix.Errno(512)

// openPipe opens a FIFO, which waits until there is a reader. The broker asks again and again instead
// of waiting in the kernel, because it must stop when the command is killed or gets a signal.
func (b *broker) openPipe(c *call, p place, o opening) error {
	if !c.isWaiting() {
		return unix.ESRCH
	}
	if o.has(unix.O_CREAT | unix.O_EXCL) {
		return unix.EEXIST
	}
	if o.flags&unix.O_ACCMODE == unix.O_RDONLY {
		return errContinue
	}
	pipe, err := p.whole()
	if err != nil {
		return err
	}
	nonBlocking := opening{flags: o.flags&^unix.O_CREAT | unix.O_NONBLOCK}
	return b.answerLater(c, pipe.close, func() answer {
		const longestPause = 10 * time.Millisecond
		var earlierSignals uint64
		for pause := 100 * time.Microsecond; c.isWaiting(); pause = min(2*pause, longestPause) {
			fd, err := pipe.open(nonBlocking)
			if err == nil {
				_ = unix.SetNonblock(fd, o.has(unix.O_NONBLOCK)) // This cannot fail on an open pipe.
				return errnoOf(c.handOver(fd, o, nothingPinned))
			}
			if !errors.Is(err, unix.ENXIO) || o.has(unix.O_NONBLOCK) {
				return errnoOf(err)
			}
			// A signal for another thread of the process would have been taken by now.
			signals := c.pendingSignals()
			if signals&earlierSignals != 0 && pause == longestPause {
				return errRestart
			}
			earlierSignals = signals
			time.Sleep(pause)
		}
		return unix.ESRCH
	})
}
