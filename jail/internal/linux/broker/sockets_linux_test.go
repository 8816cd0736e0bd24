package broker

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// socketPrograms take a network of package net, a space and an address.
var socketPrograms = map[string]program{
	"dial": func(arg string) error {
		network, address, _ := strings.Cut(arg, " ")
		_, err := net.Dial(network, address)
		return err
	},
	"dial itself": func(arg string) error {
		network, address, _ := strings.Cut(arg, " ")
		listener, err := net.Listen(network, address)
		if err != nil {
			return err
		}
		if _, err := net.Dial(network, listener.Addr().String()); err != nil {
			return err
		}
		_, err = listener.Accept()
		return err
	},
	// This program fails with ENODEV unless listening binds the socket to the loopback device.
	"listen twice": func(string) error {
		socket, err := boundTCPSocket()
		if err != nil {
			return err
		}
		for range 2 {
			if err := unix.Listen(socket, 1); err != nil {
				return err
			}
		}
		if device, _ := unix.GetsockoptString(socket, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); device != "lo" {
			return unix.ENODEV
		}
		return nil
	},
	// This program puts another's socket file in the place of its own before it listens, and dials that.
	"swap and dial": func(other string) error {
		own := other + ".own"
		socket, err := boundUnixSocket(own)
		if err != nil {
			return err
		}
		if err := os.Remove(own); err != nil {
			return err
		}
		if err := os.Link(other, own); err != nil {
			return err
		}
		defer func() { _ = os.Remove(own) }()
		if err := unix.Listen(socket, 1); err != nil {
			return err
		}
		_, err = net.Dial("unix", own)
		return err
	},
	"short address": func(string) error { return connectWithSize(unix.SizeofSockaddrInet4 - 1) },
	"long address":  func(string) error { return connectWithSize(maxAddressSize + 1) },
}

func boundTCPSocket() (int, error) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	return socket, unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
}

func boundUnixSocket(path string) (int, error) {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	return socket, unix.Bind(socket, &unix.SockaddrUnix{Name: path})
}

// connectWithSize connects a socket to its own address, cut or padded to a wrong size.
func connectWithSize(size int) error {
	socket, err := boundTCPSocket()
	if err != nil {
		return err
	}
	own, err := localAddress(socket)
	if err != nil {
		return err
	}
	resized := make(address, size)
	copy(resized, own)
	return connect(socket, resized)
}

// listenOutside listens in the test's own process, which is outside the jail, and returns the address.
func listenOutside(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil && network == "tcp6" {
		t.Skipf("this machine lacks IPv6: %v", err)
	}
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestConnectionsReachOnlyTheJailsListeners(t *testing.T) {
	jail := &fakeJail{writable: tempDir(t)}
	brokered, control := withBroker(t, Duties{IP: true, Unix: true}, jail), withoutBroker(t)
	loopback := func(address string) func() string { return func() string { return address } }
	file := func() string { return filepath.Join(jail.writable, rand.Text()) }
	abstract := func() string { return "@broker test " + rand.Text() }
	for name, test := range map[string]struct {
		network    string
		newAddress func() string
		want       unix.Errno
		refusal    Refusal
	}{
		"IPv4":     {network: "tcp4", newAddress: loopback("127.0.0.1:0"), want: unix.ECONNREFUSED, refusal: RefusedIP},
		"IPv6":     {network: "tcp6", newAddress: loopback("[::1]:0"), want: unix.ECONNREFUSED, refusal: RefusedIP},
		"file":     {network: "unix", newAddress: file, want: unix.EACCES, refusal: RefusedUnix},
		"packets":  {network: "unixpacket", newAddress: file, want: unix.EACCES, refusal: RefusedUnix},
		"abstract": {network: "unix", newAddress: abstract, want: unix.ECONNREFUSED, refusal: RefusedUnix},
	} {
		t.Run(name, func(t *testing.T) {
			outside := listenOutside(t, test.network, test.newAddress())
			control.expect(t, "dial", test.network+" "+outside, success)
			brokered.expect(t, "dial", test.network+" "+outside, test.want)
			brokered.expect(t, "dial itself", test.network+" "+test.newAddress(), success)
			jail.expectRefusals(t, refusal{test.refusal, outside})
		})
	}
}

func TestAnOpenedAddressCanBeReached(t *testing.T) {
	outside := listenOutside(t, "tcp4", "127.0.0.1:0")
	jail := &fakeJail{opened: netip.MustParseAddrPort(outside)}
	withBroker(t, Duties{IP: true}, jail).expect(t, "dial", "tcp4 "+outside, success)
	jail.expectRefusals(t)
}

func TestEachSocketDutyLeavesTheOtherFamilyAlone(t *testing.T) {
	jail := &fakeJail{}
	file := listenOutside(t, "unix", filepath.Join(tempDir(t), "socket"))
	withBroker(t, Duties{IP: true}, jail).expect(t, "dial", "unix "+file, success)
	port := listenOutside(t, "tcp4", "127.0.0.1:0")
	withBroker(t, Duties{Unix: true}, jail).expect(t, "dial", "tcp4 "+port, success)
	jail.expectRefusals(t)
}

func TestListenersAreBoundToLoopback(t *testing.T) {
	withBroker(t, Duties{IP: true}, &fakeJail{}).expect(t, "listen twice", "", success)
	withoutBroker(t).expect(t, "listen twice", "", unix.ENODEV)
}

func TestASwappedSocketFileDoesNotBecomeTheJails(t *testing.T) {
	jail := &fakeJail{writable: tempDir(t)}
	brokered := withBroker(t, Duties{Unix: true}, jail)
	outside := listenOutside(t, "unix", filepath.Join(jail.writable, "socket"))
	withoutBroker(t).expect(t, "swap and dial", outside, success)
	brokered.expect(t, "swap and dial", outside, unix.EACCES)
	jail.expectRefusals(t, refusal{RefusedUnix, outside + ".own"})
}

func TestConnectFailsAsTheKernelsOwn(t *testing.T) {
	jail := &fakeJail{writable: tempDir(t)}
	brokered, control := withBroker(t, Duties{IP: true, Unix: true}, jail), withoutBroker(t)

	// A socket that is bound and does not listen keeps its port from every other program.
	silent, err := boundTCPSocket()
	must(t, err)
	defer unix.Close(silent)
	silentAddress, err := localAddress(silent)
	must(t, err)

	stale := filepath.Join(jail.writable, "stale")
	socket, err := boundUnixSocket(stale)
	must(t, err)
	must(t, unix.Close(socket))

	for _, test := range []struct {
		program, arg string
		want         unix.Errno
	}{
		{program: "dial", arg: fmt.Sprint("tcp4 ", silentAddress.ip()), want: unix.ECONNREFUSED},
		{program: "dial", arg: "unix " + stale, want: unix.ECONNREFUSED},
		{program: "dial", arg: "unix " + newFile(t, jail.writable), want: unix.ECONNREFUSED},
		{program: "dial", arg: "unix " + stale + "-absent", want: unix.ENOENT},
		{program: "short address", want: unix.EINVAL},
		{program: "long address", want: unix.EINVAL},
	} {
		control.expect(t, test.program, test.arg, test.want)
		brokered.expect(t, test.program, test.arg, test.want)
	}
	jail.expectRefusals(t)
}

func TestTheLeastRecentListenerIsForgotten(t *testing.T) {
	var l Listeners
	for inode := range uint64(maxListeners) {
		l.add(SocketID{Inode: inode})
	}
	l.Has(SocketID{Inode: 0})
	l.add(SocketID{Inode: maxListeners})
	for inode, want := range map[uint64]bool{0: true, 1: false, 2: true, maxListeners: true} {
		if got := l.Has(SocketID{Inode: inode}); got != want {
			t.Errorf("has inode %d: got %t, want %t", inode, got, want)
		}
	}
}
