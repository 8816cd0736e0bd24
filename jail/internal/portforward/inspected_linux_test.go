package portforward

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// A greeter is a gateway that greets each connection to its one inspected port.
type greeter struct{}

func (greeter) ServeProxy(context.Context, net.Conn) {}
func (greeter) Ports() []uint16                      { return []uint16{1} }
func (greeter) InspectedPorts() []uint16             { return []uint16{1} }
func (greeter) ServePort(_ context.Context, conn net.Conn, _ uint16) {
	_, _ = io.WriteString(conn, "hello")
}

func TestGuardInspectedPortRefusesAnotherUser(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || os.Geteuid() != 0 {
		t.Skip("needs bash, and root to become another user")
	}
	f, err := Start(Config{Gateway: greeter{}})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	const nobody = 65534
	for address, port := range f.redirects {
		for user, want := range map[uint32]string{0: "hello", nobody: ""} {
			client := exec.Command("bash", "-c", fmt.Sprintf("cat </dev/tcp/%s/%d", address.Addr(), port))
			client.Dir, client.Env = "/", []string{"PATH=/usr/bin:/bin"}
			client.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
			if got, err := client.Output(); err != nil || string(got) != want {
				t.Errorf("user %d at %v has got %q (%v), want %q", user, address, got, err, want)
			}
		}
	}
	if len(f.redirects) == 0 {
		t.Error("there is no listener")
	}
}
