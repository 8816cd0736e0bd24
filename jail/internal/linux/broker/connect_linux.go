package broker

import (
	"golang.org/x/sys/unix"
)

// socketRoutes serve both the IP and the Unix duty. The broker learns of the jail's own sockets when
// they listen, and allows connections only to those.
var socketRoutes = []route{
	{call: unix.SYS_CONNECT, handle: (*broker).connect},
	{call: unix.SYS_LISTEN, handle: (*broker).listen},
}

// A destination is an address that the broker has allowed.
type destination struct {
	address address
	// file is the socket file that the address leads to through /proc, or nil.
	file *handle
}

func (d destination) close() {
	if d.file != nil {
		d.file.close()
	}
}

// connect handles connect(socket, address, size). It goes by the family of the address and need not
// ask for the socket's, because the kernel refuses an address of another family than the socket's.
func (b *broker) connect(c *call) answer {
	size := c.intArg(2)
	if size < 0 || size > maxAddressSize {
		return unix.EINVAL
	}
	raw, err := c.readMemory(c.Args[1], size)
	if err != nil {
		return errnoOf(err)
	}
	to := destination{address: raw}
	redirected := c.redirectedSocket(to.address)
	switch isUnix := to.address.family() == unix.AF_UNIX; {
	case redirected != "":
		to, err = b.checkSocketFile(c, redirected)
	case isUnix && !b.duties.Unix:
		// Landlock checks this call, and refuses it if the command swaps in an IP address.
		return continueCall
	case isUnix:
		to, err = b.checkUnix(c, to.address)
	case to.address.isIP() && b.isClosedSocket(c):
		return unix.ENETUNREACH
	case b.duties.IP && to.address.isIP():
		err = b.checkIP(c, to.address)
	}
	if err != nil {
		return errnoOf(err)
	}
	return b.connectFor(c, to)
}

// connectFor connects the command's socket, and closes the destination afterwards. It does so on
// another thread, because the socket may block whatever its flags say now.
func (b *broker) connectFor(c *call, to destination) answer {
	socket, err := c.dup(c.intArg(0))
	if err != nil {
		to.close()
		return errnoOf(err)
	}
	closeBoth := func() {
		to.close()
		_ = unix.Close(socket)
	}
	if !c.isWaiting() {
		closeBoth()
		return unix.ESRCH
	}
	// The command may close its socket as soon as it has the answer, and no duplicate must keep it open.
	return b.answerLater(c, closeBoth, func() answer { return errnoOf(connect(socket, to.address)) })
}

// checkIP allows an address that the jail has opened, or a local one where only the jail listens. It changes the
// port if the jail has another in its place.
func (b *broker) checkIP(c *call, raw address) error {
	to := raw.ip()
	if !to.IsValid() {
		return unix.EINVAL
	}
	if port, isOpen := b.jail.Opens(to); isOpen {
		raw.setPort(port)
		return nil
	}
	if !to.Addr().IsLoopback() && !to.Addr().IsUnspecified() {
		b.jail.Refused(c.thread(), RefusedIP, to.String())
		return unix.ENETUNREACH
	}
	inodes, err := tcpListeners(to.Port())
	if err != nil {
		return err
	}
	return b.checkListeners(c, inodes, RefusedIP, to.String())
}

// checkListeners takes the inodes of all the sockets that could get a connection, and allows it only if
// each of them is the jail's.
func (b *broker) checkListeners(c *call, inodes []uint64, what Refusal, subject string) error {
	if len(inodes) == 0 {
		return unix.ECONNREFUSED
	}
	for _, inode := range inodes {
		if !b.listeners.allow(SocketID{Inode: inode}) {
			b.jail.Refused(c.thread(), what, subject)
			return unix.ECONNREFUSED
		}
	}
	return nil
}

// checkUnix allows a Unix socket on which the jail listens.
func (b *broker) checkUnix(c *call, to address) (destination, error) {
	name, isAbstract := to.unixName()
	if !isAbstract {
		return b.checkSocketFile(c, name)
	}
	inodes, err := abstractListeners(name)
	if err != nil {
		return destination{}, err
	}
	return destination{address: to}, b.checkListeners(c, inodes, RefusedUnix, "@"+name)
}

// checkSocketFile returns a destination that leads to the very file that it has checked.
func (b *broker) checkSocketFile(c *call, path string) (destination, error) {
	if path == "" {
		return destination{}, unix.EINVAL
	}
	found, err := c.open(unix.AT_FDCWD, path, followLink)
	if err != nil {
		return destination{}, err
	}
	file := found.handle
	id, isSocket := socketFileID(file)
	if isSocket && b.listeners.allow(id) {
		return destination{address: unixAddress(file.procPath()), file: &file}, nil
	}
	defer file.close()
	if !isSocket || isStale(file) {
		// This is the kernel's answer too (unix(7)). Programs rely on it to tell that they may remove a
		// socket file which an earlier run left behind.
		return destination{}, unix.ECONNREFUSED
	}
	b.jail.Refused(c.thread(), RefusedUnix, found.path)
	return destination{}, unix.EACCES
}

// isStale reports whether no socket is bound to a socket file any more. It asks with a datagram socket,
// which reaches no listener and sends nothing.
func isStale(file handle) bool { return refusesConnection(file, unix.SOCK_DGRAM) }

// refusesConnection reports whether connecting a socket of the given type to a socket file fails with
// ECONNREFUSED.
func refusesConnection(file handle, socketType int) bool {
	socket, err := unix.Socket(unix.AF_UNIX, socketType|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(socket)
	return errnoOf(connect(socket, unixAddress(file.procPath()))) == unix.ECONNREFUSED
}
