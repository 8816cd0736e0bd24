package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A site is a server on the host's loopback, which gives back what it is sent.
type site struct {
	*httptest.Server
	port string
	hits atomic.Int32
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{}
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintf(w, "got %s", body)
	})
	s.Server = &httptest.Server{Listener: listenOnUnusedPort(t), Config: &http.Server{Handler: echo}}
	s.Start()
	t.Cleanup(s.Close)
	_, s.port, _ = net.SplitHostPort(s.Listener.Addr().String())
	return s
}

func (s *site) fetch(how string) string {
	return harness.Child("fetch", how, "http://localhost:"+s.port)
}

// freeItsPort closes the site, and waits until its port is free. A program that another test is starting
// holds a copy of the socket for a moment.
func (s *site) freeItsPort(t *testing.T) {
	t.Helper()
	s.Close()
	harness.Eventually(t, "the port is free", func() bool {
		conn, err := net.Dial("tcp", s.Listener.Addr().String())
		if err == nil {
			conn.Close()
		}
		return err != nil
	})
}

// portsTried counts the ports that listenOnUnusedPort has tried.
var portsTried atomic.Int32

// listenOnUnusedPort listens on a port that no other test has had. It lies below those that the system hands
// out by itself, so no other test's socket takes it once it is free again.
func listenOnUnusedPort(t *testing.T) net.Listener {
	t.Helper()
	const first, count = 20000, 12000
	var err error
	for range count {
		var listener net.Listener
		port := first + int(portsTried.Add(1))%count
		if listener, err = net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return listener
		}
	}
	t.Fatal(err)
	return nil
}
