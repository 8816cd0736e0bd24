// Package sockdiag lists the TCP sockets that listen in the caller's network namespace.
//
// It asks by sock_diag(7). Reading /proc/net/tcp would take milliseconds, since the kernel then walks its
// table of all connections on the machine.
package sockdiag

import (
	"encoding/binary"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Listener is a listening TCP socket.
type Listener struct {
	Address netip.AddrPort
	// Cookie is a number that the kernel gives to no other socket.
	Cookie uint64
}

// socketID is struct inet_diag_sockid. Its ports are in network byte order.
type socketID struct {
	LocalPort, RemotePort [2]byte
	Local, Remote         [16]byte
	Interface             uint32
	Cookie                uint64
}

// request is a netlink header and struct inet_diag_req_v2.
type request struct {
	Header                 unix.NlMsghdr
	Family, Protocol, _, _ uint8
	States                 uint32
	ID                     socketID
}

// response is the start of struct inet_diag_msg.
type response struct {
	Family, _, _, _ uint8
	ID              socketID
}

// Listeners returns those of IPv4 and IPv6.
func Listeners() (found []Listener, _ error) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	defer unix.Close(socket)
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		if err := ask(socket, family); err != nil {
			return nil, err
		}
		if found, err = appendAnswer(found, socket); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func ask(socket int, family uint8) error {
	r := request{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
	r.Header = unix.NlMsghdr{
		Len:   uint32(binary.Size(r)),
		Type:  unix.SOCK_DIAG_BY_FAMILY,
		Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP,
	}
	message, err := binary.Append(nil, binary.NativeEndian, r)
	if err != nil {
		return err
	}
	_, err = unix.Write(socket, message)
	return os.NewSyscallError("write", err)
}

// appendAnswer reads the messages of one answer. A family that the kernel cannot list adds nothing.
func appendAnswer(found []Listener, socket int) ([]Listener, error) {
	const bufferSize = 8192 // as netlink(7) advises
	buffer := make([]byte, bufferSize)
	for {
		n, err := unix.Read(socket, buffer)
		if err != nil {
			return nil, os.NewSyscallError("read", err)
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			if m.Header.Type == unix.NLMSG_DONE || m.Header.Type == unix.NLMSG_ERROR {
				return found, nil
			}
			var r response
			if _, err := binary.Decode(m.Data, binary.NativeEndian, &r); err != nil {
				return nil, err
			}
			found = append(found, r.listener())
		}
	}
}

func (r response) listener() Listener {
	ip := netip.AddrFrom16(r.ID.Local).Unmap()
	if r.Family == unix.AF_INET {
		ip = netip.AddrFrom4([4]byte(r.ID.Local[:]))
	}
	return Listener{Address: netip.AddrPortFrom(ip, binary.BigEndian.Uint16(r.ID.LocalPort[:])), Cookie: r.ID.Cookie}
}
