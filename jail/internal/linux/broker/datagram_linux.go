package broker

// The duty Datagrams gives commands UDP sockets that can neither send nor receive. Programs need one to ask about
// network interfaces (netdevice(7)), as Java does, and some bind one that they can do without, as Gradle does.
//
// The kernel keeps such a socket closed, whatever calls a command makes on it. The handlers for those calls
// only choose the answer. The filter must refuse to join multicast groups, which sends packets.

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// socketTypeBits leaves SOCK_NONBLOCK and SOCK_CLOEXEC out of a socket's type.
const socketTypeBits = 0xf

var datagramRoutes = []route{
	datagramRoute(unix.AF_INET), datagramRoute(unix.AF_INET6),
	sendRoute(unix.SizeofSockaddrInet4), sendRoute(unix.SizeofSockaddrInet6),
	{
		call:   unix.SYS_SETSOCKOPT,
		only:   []seccomp.Test{seccomp.Is(1, unix.IPPROTO_IPV6), seccomp.Is(2, unix.IPV6_V6ONLY)},
		handle: (*broker).setIPv6Only,
	},
}

func datagramRoute(family uint32) route {
	only := []seccomp.Test{seccomp.Is(0, family), seccomp.Masked(1, socketTypeBits, unix.SOCK_DGRAM)}
	return route{call: unix.SYS_SOCKET, only: only, handle: (*broker).makeDatagramSocket}
}

func sendRoute(addressSize uint32) route {
	only := []seccomp.Test{seccomp.Is(5, addressSize)}
	return route{call: unix.SYS_SENDTO, only: only, handle: (*broker).sendTo}
}

// makeDatagramSocket handles socket(family, type, protocol).
func (b *broker) makeDatagramSocket(c *call) answer {
	family, kind, protocol := c.intArg(0), c.intArg(1), c.intArg(2)
	if protocol != 0 && protocol != unix.IPPROTO_UDP {
		return unix.EACCES
	}
	socket, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, unix.IPPROTO_UDP)
	if err != nil {
		return errnoOf(err)
	}
	if err := closeToTraffic(socket, family); err != nil {
		_ = unix.Close(socket)
		return unix.EACCES
	}
	return errnoOf(c.handOver(socket, opening{flags: kind & unix.SOCK_CLOEXEC}, nothingPinned))
}

// closeToTraffic keeps a new UDP socket from ever sending or receiving.
func closeToTraffic(socket, family int) error {
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}}
	err := errors.Join(
		unix.SetsockoptSockFprog(socket, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll),
		unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1),
		bindToLoopback(socket),
	)
	if err == nil && family == unix.AF_INET6 {
		err = unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // for the trial below
	}
	if err != nil {
		return err
	}
	port, err := bindForGood(socket, family)
	if err != nil {
		return err
	}
	// For a socket that is not connected, Linux answers ENOTCONN and shuts it down all the same. No manual
	// promises that, so the socket is tried, on its own port.
	_ = unix.Shutdown(socket, unix.SHUT_WR)
	self := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}
	if err := unix.Sendto(socket, nil, unix.MSG_NOSIGNAL, self); !errors.Is(err, unix.EPIPE) {
		return errors.New("the socket can still send")
	}
	return nil
}

// bindForGood binds a socket to a free port, so that it cannot take the port of one of the user's programs.
// The port must be named, because a socket gives up one that the kernel chose when it is disconnected.
func bindForGood(socket, family int) (port int, err error) {
	const tries = 8
	for range tries {
		if port, err = freePort(family); err != nil {
			return 0, err
		}
		if err = unix.Bind(socket, anyAddress(family, port)); !errors.Is(err, unix.EADDRINUSE) {
			break
		}
	}
	return port, err
}

func freePort(family int) (int, error) {
	socket, err := unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(socket)
	if err := unix.Bind(socket, anyAddress(family, 0)); err != nil {
		return 0, err
	}
	local, err := localAddress(socket)
	return int(local.ip().Port()), err
}

func anyAddress(family, port int) unix.Sockaddr {
	if family == unix.AF_INET {
		return &unix.SockaddrInet4{Port: port}
	}
	return &unix.SockaddrInet6{Port: port}
}

// isClosedSocket reports whether the first argument of a call is a socket from [broker.makeDatagramSocket].
func (b *broker) isClosedSocket(c *call) bool {
	if !b.duties.Datagrams {
		return false
	}
	socket, err := c.dup(c.intArg(0))
	if err != nil {
		return false
	}
	defer unix.Close(socket)
	protocol, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	isLocked, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_LOCK_FILTER)
	return protocol == unix.IPPROTO_UDP && isLocked != 0
}

// bindClosedSocket answers bind(2). The socket has its port, which serves a program that takes any.
func (b *broker) bindClosedSocket(c *call, to address) error {
	if to.ip().Port() == 0 {
		return nil
	}
	b.jail.Refused(c.thread(), RefusedDatagram, to.ip().String())
	return unix.EACCES
}

// sendTo handles sendto(socket, data, size, flags, address, addressSize). Programs expect EPERM where a firewall
// stops a datagram, and not the kernel's EPIPE.
func (b *broker) sendTo(c *call) answer {
	if !b.isClosedSocket(c) {
		return continueCall
	}
	// A query for a name is not reported, since the program will say that it found no network.
	const dnsPort = 53
	to, err := c.readMemory(c.Args[4], c.intArg(5))
	if err == nil && address(to).ip().Port() != dnsPort {
		b.jail.Refused(c.thread(), RefusedDatagram, address(to).ip().String())
	}
	return unix.EPERM
}

// setIPv6Only handles setsockopt(2) for IPV6_V6ONLY, which the kernel refuses once a socket is bound.
func (b *broker) setIPv6Only(c *call) answer {
	if b.isClosedSocket(c) {
		return 0
	}
	return continueCall
}
