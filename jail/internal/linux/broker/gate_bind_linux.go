package broker

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
)

// bindRoutes has the one other call that makes a file: binding a Unix socket to a path.
var bindRoutes = []route{
	{call: unix.SYS_BIND, handle: func(b *broker, c *call) answer { return errnoOf(b.bind(c)) }},
}

// bind handles bind(socket, address, size).
func (b *broker) bind(c *call) error {
	size := c.intArg(2)
	if size <= unixNameOffset || size > unix.SizeofSockaddrUnix {
		return errContinue
	}
	raw, err := c.readMemory(c.Args[1], size)
	if err == nil && address(raw).ip().IsValid() && b.isClosedSocket(c) {
		return b.bindClosedSocket(c, raw)
	}
	if err == nil && address(raw).ip().Port() != 0 {
		b.jail.Binds(address(raw).ip().Port())
	}
	if err != nil || address(raw).family() != unix.AF_UNIX {
		return errContinue
	}
	name, isAbstract := address(raw).unixName()
	if isAbstract {
		return errContinue
	}
	if redirected := c.redirect(name); redirected != name {
		name, raw = redirected, unixAddress(redirected)
	}
	socket, err := c.dup(c.intArg(0))
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	if family, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN); family != unix.AF_UNIX {
		return errContinue
	}
	p, err := c.locate(unix.AT_FDCWD, name, entryItself)
	if err != nil {
		return err
	}
	defer p.close()
	if !b.isWritableEntry(p) || p.hasSlash {
		return errContinue
	}
	if p.file.Exists {
		return unix.EADDRINUSE
	}
	c.adoptUmask()
	return b.pass(c, p, &change.Change{Kind: change.MakeNode}, func() error {
		defer func() { _ = unix.Chdir("/") }() // The thread must not keep a folder in use.
		// A socket's address is the path that it was bound by, so the command's own is used if possible.
		if parent, _ := path.Split(name); c.leadsToFolder(parent+".", p.handle) {
			return bind(socket, raw)
		}
		if err := unix.Fchdir(int(p.handle)); err != nil {
			return err
		}
		return bind(socket, unixAddress(p.name))
	})
}

// leadsToFolder enters the calling thread's working folder, and reports whether a path leads from there
// to a folder. It does not follow the links in /proc, which are all that a command could change meanwhile.
func (c *call) leadsToFolder(name string, folder handle) bool {
	if unix.Chdir(c.descriptorPath(unix.AT_FDCWD)) != nil {
		return false
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: handleFlags, Resolve: unix.RESOLVE_NO_MAGICLINKS})
	if err != nil {
		return false
	}
	defer handle(fd).close()
	return handle(fd).realPath() == folder.realPath()
}
