package e2e

// Without namespaces and with the network off, a command's UDP socket is one that the broker has closed to all
// traffic. The routes here join those of TestGuardNetwork.

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// datagramSenders send by calls that do not pass the broker.
var datagramSenders = map[string]func(fd int, to unix.Sockaddr, message []byte) error{
	"sendmsg": func(fd int, to unix.Sockaddr, message []byte) error { return unix.Sendmsg(fd, message, nil, to, 0) },
	"in-parts": func(fd int, to unix.Sockaddr, message []byte) error {
		return errors.Join(unix.Sendmsg(fd, message, nil, to, unix.MSG_MORE), unix.Sendmsg(fd, nil, nil, to, 0))
	},
	"after-a-reset": func(fd int, to unix.Sockaddr, message []byte) error {
		disconnect(fd)
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)
		return unix.Sendmsg(fd, message, nil, to, 0)
	},
}

func init() {
	for name, send := range datagramSenders {
		ipRoutes = append(ipRoutes, route{"udp " + name, "udp", "127.0.0.1:0", "send-udp-" + name, ""})
		harness.Register("send-udp-"+name, func(args []string) error {
			fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
			if err != nil {
				return err
			}
			return send(fd, inet4(args[1]), []byte(args[2]))
		})
	}
	harness.Register("receive-udp", receiveDatagram)
	harness.Register("share-udp-port", func(args []string) error {
		_, err := bindSharedPort(args[0])
		return err
	})
	harness.Register("join-group", func([]string) error {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		onLoopback := unix.IPMreq{Multiaddr: [4]byte{239, 255, 77, 1}, Interface: [4]byte{127, 0, 0, 1}}
		return unix.SetsockoptIPMreq(fd, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, &onLoopback)
	})
}

// disconnect connects a socket to the family AF_UNSPEC, which resets it; see connect(2).
func disconnect(fd int) {
	var nowhere unix.RawSockaddr
	_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&nowhere)), unsafe.Sizeof(nowhere))
}

// bindSharedPort binds a UDP port that other sockets may bind too.
func bindSharedPort(address string) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	disconnect(fd)
	return fd, errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, inet4(address)))
}

// receiveDatagram writes its port to the file "port", waits for the file "sent", and prints what has come.
func receiveDatagram([]string) error {
	fd, err := bindSharedPort("127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0)
	if err := os.WriteFile("port", []byte(loopbackAddressOf(fd).String()), 0o644); err != nil {
		return err
	}
	for unix.Access("sent", unix.F_OK) != nil {
		time.Sleep(10 * time.Millisecond)
	}
	const waitMillis = 300
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, waitMillis)
	buffer := make([]byte, 64)
	n, _, _ := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT)
	fmt.Printf("%s", buffer[:max(n, 0)])
	return nil
}

func loopbackAddressOf(fd int) netip.AddrPort {
	local, _ := unix.Getsockname(fd)
	ipv4, _ := local.(*unix.SockaddrInet4)
	return netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), uint16(ipv4.Port))
}

// TestGuardDatagrams checks that a command's UDP socket gets no datagram, takes no port of the user's, and
// joins no group.
func TestGuardDatagrams(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.NoNamespaces, harness.NoNamespaces.AtABI(4)}, checkDatagrams)
}

func checkDatagrams(t *testing.T, w *harness.World) {
	if !w.HasGate() {
		harness.SkipMissing(t, "gate")
	}
	s := w.Serve()
	call := s.Begin("run_command", harness.Args{Command: harness.Child("receive-udp")})
	sendCanary(t, w)
	if r := call.Result(); !r.OK() || r.Stdout != "" {
		t.Errorf("receiving in the jail: %v", r)
	}
	control := w.Fresh(t)
	control.Background(control.Command(harness.ShellPath(), "-c", harness.Child("receive-udp")+" > got"))
	sendCanary(t, control)
	harness.Eventually(t, "the control has the canary", func() bool { return control.Read("got") == canaryText })

	users, err := bindSharedPort("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(users)
	sharePort := harness.Child("share-udp-port", loopbackAddressOf(users).String())
	for _, command := range []string{sharePort, harness.Child("join-group")} {
		if r := tryInJail(t, s, command); r.OK() {
			t.Errorf("%s worked in the jail", command)
		}
		w.MustOutside(command)
	}
}

// sendCanary sends a datagram to the child program receive-udp.
func sendCanary(t *testing.T, w *harness.World) {
	t.Helper()
	harness.Eventually(t, "the port is known", func() bool { return w.Read("port") != "" })
	if err := sendBy(&net.Dialer{}, []string{"udp", w.Read("port"), canaryText}); err != nil {
		t.Fatal(err)
	}
	w.Write("sent", "")
}
