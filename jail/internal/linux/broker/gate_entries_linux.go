package broker

import (
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// entryRoutes are the calls that make, rename and remove the entries of folders.
var entryRoutes = []route{
	gateRoute(seccomp.Mkdir, plainPath, (*broker).mkdir),
	gateRoute(unix.SYS_MKDIRAT, pathInDir, (*broker).mkdir),
	gateRoute(seccomp.Mknod, plainPath, (*broker).mknod),
	gateRoute(unix.SYS_MKNODAT, pathInDir, (*broker).mknod),
	gateRoute(seccomp.Symlink, plainPath, (*broker).symlink),
	gateRoute(unix.SYS_SYMLINKAT, pathInDir, (*broker).symlink),

	gateRoute(seccomp.Unlink, plainPath, withFlags(0, (*broker).unlink)),
	gateRoute(seccomp.Rmdir, plainPath, withFlags(unix.AT_REMOVEDIR, (*broker).unlink)),
	gateRoute(unix.SYS_UNLINKAT, pathInDir, withFlagsFrom(2, (*broker).unlink)),
	gateRoute(seccomp.Rename, plainPath, withFlags(0, (*broker).rename)),
	gateRoute(unix.SYS_RENAMEAT, pathInDir, withFlags(0, (*broker).rename)),
	gateRoute(unix.SYS_RENAMEAT2, pathInDir, withFlagsFrom(4, (*broker).rename)),
	gateRoute(seccomp.Link, plainPath, withFlags(0, (*broker).link)),
	gateRoute(unix.SYS_LINKAT, pathInDir, withFlagsFrom(4, (*broker).link)),
}

// A gateHandler handles both the old form of a call and its *at form.
type gateHandler func(b *broker, c *call, read pathReader) error

// A flagsHandler is a [gateHandler] for calls of which only some forms take flags.
type flagsHandler func(b *broker, c *call, read pathReader, flags int) error

func gateRoute(number seccomp.Call, read pathReader, h gateHandler, only ...seccomp.Test) route {
	return route{call: number, only: only, handle: func(b *broker, c *call) answer { return errnoOf(h(b, c, read)) }}
}

func withFlags(flags int, h flagsHandler) gateHandler {
	return func(b *broker, c *call, read pathReader) error { return h(b, c, read, flags) }
}

func withFlagsFrom(arg int, h flagsHandler) gateHandler {
	return func(b *broker, c *call, read pathReader) error { return h(b, c, read, c.intArg(arg)) }
}

// makeEntry takes the making of an entry through the gate. apply makes the system call.
func (b *broker) makeEntry(c *call, arg pathArgument, what *change.Change, apply func(place) error) error {
	p, err := b.locateEntry(c, arg)
	if err != nil {
		return err
	}
	defer p.close()
	switch {
	case p.hasSlash && what.Kind != change.MakeFolder:
		return errContinue // Only a folder's name can end in a slash.
	case p.file.Exists:
		// The call fails, unless the gate is holding back the removal of what is there.
	case what.Kind == change.MakeFolder, what.Kind == change.MakeNode:
		what.Mode &^= fs.FileMode(c.adoptUmask())
	}
	return b.pass(c, p, what, func() error { return apply(p) })
}

// mkdir handles (path, mode).
func (b *broker) mkdir(c *call, read pathReader) error {
	arg, next := read(c, 0)
	mode := uint32(c.Args[next] & modeBits)
	what := &change.Change{Kind: change.MakeFolder, Mode: fs.FileMode(mode).Perm()}
	return b.makeEntry(c, arg, what, func(p place) error { return unix.Mkdirat(int(p.handle), p.name, mode) })
}

// mknod handles (path, mode, device). Landlock refuses to make a device.
func (b *broker) mknod(c *call, read pathReader) error {
	arg, next := read(c, 0)
	mode := uint32(uint16(c.Args[next]))
	switch mode & unix.S_IFMT {
	case 0, unix.S_IFREG, unix.S_IFIFO, unix.S_IFSOCK:
		what := &change.Change{Kind: change.MakeNode, Mode: fs.FileMode(mode).Perm()}
		return b.makeEntry(c, arg, what, func(p place) error { return unix.Mknodat(int(p.handle), p.name, mode, 0) })
	}
	return errContinue
}

// symlink handles (target, path).
func (b *broker) symlink(c *call, read pathReader) error {
	target, err := c.readPath(c.Args[0])
	if err != nil {
		return err
	}
	arg, _ := read(c, 1)
	what := &change.Change{Kind: change.MakeSymlink, Target: target}
	return b.makeEntry(c, arg, what, func(p place) error { return unix.Symlinkat(target, int(p.handle), p.name) })
}

// unlink handles (path).
func (b *broker) unlink(c *call, read pathReader, flags int) error {
	if flags&^unix.AT_REMOVEDIR != 0 {
		return unix.EINVAL
	}
	arg, _ := read(c, 0)
	p, err := b.locateEntry(c, arg)
	if err != nil && flags == 0 && b.unlinkSharedFile(c, arg) {
		return nil
	}
	if err != nil {
		return err
	}
	defer p.close()
	what := &change.Change{Kind: change.Remove}
	apply := func() error { return unix.Unlinkat(int(p.handle), p.spelled(), flags) }
	if flags != 0 {
		what.Kind = change.RemoveFolder
	} else if p.hasSlash {
		return apply() // This fails, with the error that fits what is there.
	}
	return b.pass(c, p, what, apply)
}

// rename handles (from, to).
func (b *broker) rename(c *call, read pathReader, flags int) error {
	if flags != 0 && flags != unix.RENAME_NOREPLACE && flags != unix.RENAME_EXCHANGE {
		return errContinue // The flags are invalid, or ask for a device to be made.
	}
	fromArg, next := read(c, 0)
	toArg, _ := read(c, next)
	from, err := b.locateEntry(c, fromArg)
	if err != nil {
		return err
	}
	defer from.close()
	to, err := b.locateEntry(c, toArg)
	if err != nil {
		return err
	}
	defer to.close()
	what := &change.Change{Kind: change.Rename, From: from.path, Source: from.file, Flags: flags}
	if flags == unix.RENAME_EXCHANGE {
		what.Kind = change.Exchange
	}
	return b.pass(c, to, what, func() error {
		return unix.Renameat2(int(from.handle), from.spelled(), int(to.handle), to.spelled(), uint(flags))
	})
}

// link handles (from, to).
func (b *broker) link(c *call, read pathReader, flags int) error {
	if flags&^(unix.AT_SYMLINK_FOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	fromArg, next := read(c, 0)
	toArg, _ := read(c, next)
	if isShared, err := b.linkSharedFile(c, fromArg, toArg); isShared {
		return err
	}
	openFlags := flags & unix.AT_EMPTY_PATH
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		openFlags |= unix.AT_SYMLINK_NOFOLLOW
	}
	from, err := c.openAt(fromArg.dir, fromArg.address, openFlags)
	if err != nil {
		return err
	}
	defer from.close()
	what := &change.Change{Kind: change.Link, From: from.path, Source: from.file}
	return b.makeEntry(c, toArg, what, func(to place) error {
		if to.file.Exists {
			return unix.EEXIST
		}
		// A file that commands cannot write must not get a name under which they could. Landlock gives
		// the same error, and programs then make a copy.
		if !b.jail.Writable(from.path) {
			if folder, _ := to.handle.stat(""); folder.Links == 0 {
				return unix.ENOENT // The folder has been removed, which the kernel says first.
			}
			return unix.EXDEV
		}
		return unix.Linkat(unix.AT_FDCWD, from.handle.procPath(), int(to.handle), to.name, unix.AT_SYMLINK_FOLLOW)
	})
}
