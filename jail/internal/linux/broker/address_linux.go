package broker

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An address is the bytes of a struct sockaddr. The broker keeps it raw, so that the kernel gets
// exactly the bytes that were checked.
type address []byte

// The layouts of struct sockaddr_in, sockaddr_in6 and sockaddr_un, from ip(7), ipv6(7) and unix(7).
const (
	familySize     = 2
	portOffset     = 2
	ipv4Offset     = 4
	ipv6Offset     = 8
	unixNameOffset = 2
	// minIPv6Size leaves out sin6_scope_id, since the kernel takes the older struct without it too.
	minIPv6Size = 24
	// maxAddressSize is the size of struct sockaddr_storage.
	maxAddressSize = 128
)

func (a address) family() int {
	if len(a) < familySize {
		return unix.AF_UNSPEC
	}
	return int(binary.NativeEndian.Uint16(a))
}

func (a address) isIP() bool { return a.family() == unix.AF_INET || a.family() == unix.AF_INET6 }

// ip returns the IP address and port, or the zero value if a does not hold them whole.
func (a address) ip() netip.AddrPort {
	var ip netip.Addr
	switch {
	case a.family() == unix.AF_INET && len(a) >= unix.SizeofSockaddrInet4:
		ip = netip.AddrFrom4([4]byte(a[ipv4Offset:]))
	case a.family() == unix.AF_INET6 && len(a) >= minIPv6Size:
		ip = netip.AddrFrom16([16]byte(a[ipv6Offset:])).Unmap()
	default:
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a[portOffset:]))
}

// setPort is for an address whose ip is valid.
func (a address) setPort(port uint16) { binary.BigEndian.PutUint16(a[portOffset:], port) }

// unixName returns a Unix socket's path, or its abstract name without the leading zero byte.
func (a address) unixName() (name string, isAbstract bool) {
	raw := a[unixNameOffset:]
	if len(raw) > 0 && raw[0] == 0 {
		return string(raw[1:]), true
	}
	path, _, _ := bytes.Cut(raw, []byte{0})
	return string(path), false
}

func unixAddress(path string) address {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path...)
}

// connect is connect(2) for a raw address.
func connect(socket int, to address) error { return callWithAddress(unix.SYS_CONNECT, socket, to) }

// bind is bind(2) for a raw address.
func bind(socket int, to address) error { return callWithAddress(unix.SYS_BIND, socket, to) }

func callWithAddress(number uintptr, socket int, a address) error {
	start := unsafe.Pointer(unsafe.SliceData(a))
	if _, _, errno := unix.Syscall(number, uintptr(socket), uintptr(start), uintptr(len(a))); errno != 0 {
		return errno
	}
	return nil
}

// localAddress is getsockname(2) for a raw address.
func localAddress(socket int) (address, error) {
	buf := make(address, unix.SizeofSockaddrAny)
	size := uint32(unix.SizeofSockaddrAny)
	_, _, errno := unix.Syscall(unix.SYS_GETSOCKNAME,
		uintptr(socket), uintptr(unsafe.Pointer(&buf[0])), uintptr(unsafe.Pointer(&size)))
	if errno != 0 {
		return nil, errno
	}
	return buf[:min(size, unix.SizeofSockaddrAny)], nil
}
