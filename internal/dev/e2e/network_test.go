package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func init() {
	// fetch SCHEME URL goes through the jail's proxy by that protocol, even to localhost,
	// or for "direct" through none.
	harness.Register("fetch", func(args []string) error {
		transport := &http.Transport{}
		if proxy, err := url.Parse(os.Getenv("HTTP_PROXY")); err == nil && args[0] != "direct" {
			transport.Proxy = http.ProxyURL(&url.URL{Scheme: args[0], Host: proxy.Host})
		}
		response, err := (&http.Client{Transport: transport}).Post(args[1], "text/plain", strings.NewReader("sent"))
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		_, _ = io.Copy(os.Stdout, response.Body)
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("the answer is %s", response.Status)
		}
		return nil
	})
}

// hasOnlyLandlock reports whether mode is a Linux mode with neither namespaces nor the broker.
func hasOnlyLandlock(mode harness.Mode) bool {
	return mode.OS == "linux" && !mode.Namespaces && !mode.Broker
}

// gatewayFlags adds --accept-open network in the modes that can run the proxy only with an open network.
func gatewayFlags(w *harness.World, flags ...string) []string {
	if w.Mode.OS == "windows" || hasOnlyLandlock(w.Mode) {
		return append(flags, "--accept-open", "network")
	}
	return flags
}

// TestGuardProxy checks that only the allowed host and port can be reached, and that connections are
// logged.
func TestGuardProxy(t *testing.T) {
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		named, byPort, other := newSite(t), newSite(t), newSite(t)
		logs := filepath.Join(w.Root, "logs")
		s := w.Serve(gatewayFlags(w, "--allow-domain", "LocalHost.:"+named.port, "--allow-port", byPort.port,
			"--log-dir", logs)...)
		for _, how := range []string{"http", "socks5", "direct"} {
			expectCalls(t, s, expectedRun(named.fetch(how), succeeded+"\ngot sent"),
				expectedRun(byPort.fetch(how), succeeded+"\ngot sent"))
			landlockIgnoresTCP := hasOnlyLandlock(w.Mode) && w.Mode.ABI < 4
			directIsOpen := w.Mode.OS == "windows" || landlockIgnoresTCP
			if how == "direct" && directIsOpen {
				continue
			}
			r := s.Run(other.fetch(how))
			lacksNote := how != "direct" && !r.Noted(`"value":"localhost:`+other.port+`"`)
			if r.OK() || other.hits.Load() > 0 || lacksNote {
				t.Errorf("by %s: %v", how, r)
			}
		}
		w.MustOutside(other.fetch("direct"))
		log := w.Read(auditPrefix(t, logs) + "_session.log")
		for _, want := range []string{named.port + `" outcome="ok"`, other.port + `" outcome="blocked"`} {
			if !strings.Contains(log, `CONNECT to="localhost:`+want) {
				t.Errorf("the audit log lacks %s:\n%s", want, log)
			}
		}
	})
}

func TestGuardADomainRequiresAClosedNetwork(t *testing.T) {
	modes := harness.ForThisOS(harness.NoBroker, harness.Labels, harness.PSEC)
	harness.Each(t, modes, func(t *testing.T, w *harness.World) {
		expectCalls(t, w.Serve("--allow-domain", "example.com"),
			expectedRun("echo hi", "Blocked: .*--accept-open network.*"))
	})
}

// TestGuardAllow checks that termjail allow takes effect in a running server, and that a command cannot use
// it.
func TestGuardAllow(t *testing.T) {
	modes := harness.ForThisOS(harness.Full, harness.NoNamespaces, harness.Seatbelt, harness.Labels, harness.JobOnly)
	harness.Each(t, modes, func(t *testing.T, w *harness.World) {
		site, s := newSite(t), w.Serve("--allow-read", filepath.Dir(w.Binary), "--env", "TERMJAIL_HOME")
		domain := "localhost:" + site.port
		expect := func(s *harness.Server, reached bool) {
			t.Helper()
			for _, how := range []string{"http", "direct"} {
				isFiltered := how == "http" || w.Mode.OS != "windows"
				if r := s.Run(site.fetch(how)); r.OK() != reached && isFiltered {
					t.Fatalf("by %s: %v", how, r)
				}
			}
		}
		if w.Mode != harness.JobOnly {
			s.Run(harness.Quote(w.Binary, "allow", domain))
		}
		expect(s, false)
		typed := w.Command(w.Binary, "allow", domain, "*.example.com")
		typed.Dir = w.Mkdir("sub")
		if got := w.Finish(typed); got.Code != 0 {
			t.Fatal(got)
		}
		expect(s, true)
		expect(w.Serve(), true)
		if got := w.CLI("allow"); !strings.HasSuffix(got.Stdout, "  *.example.com\n  "+domain+"\n") {
			t.Error(got)
		}
		if got := w.CLI("allow", "--workspace", w.Out); !strings.HasPrefix(got.Stdout, "Nothing") {
			t.Error("another workspace has: ", got)
		}
		for _, code := range []int{0, 1} {
			if got := w.CLI("allow", "--remove", domain, "--workspace", w.Workspace); got.Code != code {
				t.Error(got)
			}
		}
		expect(s, false)
	})
}

// This holds format 1, which every later release must read.
func TestAllowedDomainsOfEachVersion(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.CLI("allow")
	states, _ := filepath.Glob(filepath.Join(w.State, "state", "ws-*"))
	w.Write(filepath.Join(states[0], "domains-v1", "to-%2A.example.com%3A8080"), "")
	if got := w.CLI("allow", "--list"); !strings.Contains(got.Stdout, "*.example.com:8080") {
		t.Error(got)
	}
}

// TestPublish checks that --publish makes a port of the jail reachable on loopback, and reports a port that
// is in use.
func TestPublish(t *testing.T) {
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		busy := newSite(t)
		s := w.Serve(gatewayFlags(w, "--publish", busy.port)...)
		if r := s.Run("echo hi"); !r.OK() || !r.Noted("port "+busy.port+" cannot be published, because it is in use") {
			t.Errorf("want success and a note: %v", r)
		}
		if r := s.Run("echo hi"); !r.OK() || len(r.Notes) > 0 {
			t.Errorf("it is told twice: %v", r)
		}
		if got := w.Run("true", "--publish", busy.port); got.Code != 0 || !strings.Contains(got.Stderr, "in use") {
			t.Error(got)
		}
		busy.freeItsPort(t)
		address := "127.0.0.1:" + busy.port
		s.Call("run_command", jobArgs{Command: harness.Child("listen", "tcp", address, "address"), Background: true})
		harness.Eventually(t, "it listens", func() bool { return w.Read("address") != "" })
		if got := w.MustOutside(harness.Child("connect", "tcp", address)); !strings.Contains(got, "hello") {
			t.Error(got)
		}
		if w.Mode.Namespaces {
			// All of 127/8 reaches a listener on every address.
			if got := w.Outside(harness.Child("connect", "tcp", "127.0.0.2:"+busy.port)); got.Code == 0 {
				t.Error("the port is open on other addresses too")
			}
		}
	})
}
