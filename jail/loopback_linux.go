package jail

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/wire"
)

// A jailLoopback lets the caller listen and connect in the jail's network namespace.
//
// A socket stays in the network namespace in which it was made. So the caller asks a resident
// process for one, and binds or connects it itself.
type jailLoopback struct{ group *residentGroup }

func (l jailLoopback) Listen(at netip.AddrPort) (net.Listener, error) {
	file, err := l.openSocket(at, bindAndListen)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileListener(file)
}

func (l jailLoopback) Dial(to netip.AddrPort) (net.Conn, error) {
	file, err := l.openSocket(to, connectSocket)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileConn(file)
}

// openSocket returns a socket in the jail, once prepare has bound or connected it to the address.
func (l jailLoopback) openSocket(address netip.AddrPort, prepare func(int, unix.Sockaddr) error) (*os.File, error) {
	family, sockaddr := toSockaddr(address)
	resident := l.group.newest()
	if resident == nil {
		return nil, errJailDied
	}
	answer, err := resident.call(&wire.Request{Op: wire.OpSocket, AddressFamily: family})
	if err != nil {
		return nil, err
	}
	socket := answer.descriptors[0]
	if err := prepare(socket, sockaddr); err != nil {
		_ = unix.Close(socket)
		return nil, err
	}
	return os.NewFile(uintptr(socket), "socket"), nil
}

func toSockaddr(address netip.AddrPort) (family int, sockaddr unix.Sockaddr) {
	if address.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

func bindAndListen(fd int, at unix.Sockaddr) error {
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	// Where BBR is the default, it paces packets even on loopback, which slows a download.
	_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
	if err := unix.Bind(fd, at); err != nil {
		return err
	}
	return unix.Listen(fd, unix.SOMAXCONN)
}

func connectSocket(fd int, to unix.Sockaddr) error {
	// On loopback, connecting waits only for a server whose queue is full.
	const timeout = 10 * time.Second
	limit := unix.NsecToTimeval(timeout.Nanoseconds())
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &limit)
	err := unix.Connect(fd, to)
	for errors.Is(err, unix.EINTR) {
		err = unix.Connect(fd, to)
	}
	if errors.Is(err, unix.EISCONN) {
		return nil // the call that was interrupted has got through
	}
	return err
}
