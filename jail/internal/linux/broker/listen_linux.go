package broker

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const loopbackDevice = "lo"

// listen handles listen(socket, backlog), and records the socket as one of the jail's.
func (b *broker) listen(c *call) answer {
	socket, err := c.dup(c.intArg(0))
	if err != nil {
		return errnoOf(err)
	}
	defer unix.Close(socket)
	if !c.isWaiting() {
		return unix.ESRCH
	}
	local, err := localAddress(socket)
	if err != nil {
		return errnoOf(err)
	}
	switch isUnix := local.family() == unix.AF_UNIX; {
	case isUnix && b.duties.Unix, isUnix && b.duties.Substitutes:
		b.recordSocketFile(c, socket, local)
	case !isUnix && b.duties.IP:
		if err := bindToLoopback(socket); err != nil {
			return errnoOf(err)
		}
	}
	var stat unix.Stat_t
	if err := unix.Fstat(socket, &stat); err != nil {
		return errnoOf(err)
	}
	b.listeners.add(SocketID{Inode: stat.Ino})
	return errnoOf(unix.Listen(socket, c.intArg(1)))
}

// bindToLoopback lets only loopback reach a socket, whatever its address (socket(7), SO_BINDTODEVICE).
// Once a socket is bound to a device, it takes a capability to bind it again, even to the same one.
func bindToLoopback(socket int) error {
	if device, _ := unix.GetsockoptString(socket, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device == loopbackDevice {
		return nil
	}
	return unix.BindToDevice(socket, loopbackDevice)
}

// recordSocketFile records the file that a socket is bound to. It must be called before the socket listens.
//
// The socket knows only a path, and the command may since have put a socket file of a program outside
// the jail there. Such a socket would already be listening, so only a file that still refuses
// connections is recorded.
func (b *broker) recordSocketFile(c *call, socket int, local address) {
	path, isAbstract := local.unixName()
	if isAbstract || path == "" {
		return
	}
	if listening, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); listening != 0 {
		return
	}
	socketType, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	if err != nil {
		return
	}
	file, err := c.open(unix.AT_FDCWD, path, linkItself)
	if err != nil {
		return
	}
	defer file.close()
	id, isSocket := socketFileID(file.handle)
	if isSocket && b.jail.Writable(file.path) && refusesConnection(file.handle, socketType) {
		b.listeners.add(id)
	}
}

// A SocketID identifies a socket or a socket file. For a socket, only the inode is set.
type SocketID struct {
	Inode        uint64
	Major, Minor uint32
	// Born is needed because file systems use an inode number again.
	Born unix.StatxTimestamp
}

func socketFileID(file handle) (id SocketID, isSocket bool) {
	var stat unix.Statx_t
	err := unix.Statx(int(file), "", unix.AT_EMPTY_PATH, unix.STATX_TYPE|unix.STATX_INO|unix.STATX_BTIME, &stat)
	id = SocketID{Inode: stat.Ino, Major: stat.Dev_major, Minor: stat.Dev_minor, Born: stat.Btime}
	return id, err == nil && stat.Mode&unix.S_IFMT == unix.S_IFSOCK
}

// Listeners remembers the jail's listening sockets and their files. Nothing tells the broker when one
// closes, so it keeps the maxListeners that were added or looked up most recently.
type Listeners struct {
	// Elsewhere, if set, reports whether a socket is among the listeners of another broker of the same jail.
	Elsewhere func(SocketID) bool

	mu     sync.Mutex
	recent []SocketID // the oldest first
}

const maxListeners = 8192

// allow reports whether commands may connect to a socket.
func (l *Listeners) allow(id SocketID) bool {
	if l.Has(id) {
		return true
	}
	return l.Elsewhere != nil && l.Elsewhere(id)
}

func (l *Listeners) add(id SocketID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.recent) == maxListeners {
		l.recent = slices.Delete(l.recent, 0, 1)
	}
	l.recent = append(l.recent, id)
}

// Has reports whether id is remembered, and if so makes it the most recent.
func (l *Listeners) Has(id SocketID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.recent, id)
	if i < 0 {
		return false
	}
	l.recent = append(slices.Delete(l.recent, i, i+1), id)
	return true
}
