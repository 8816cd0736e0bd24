package e2e

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func init() {
	// listen-briefly ADDRESS FILE listens again and again, as a test suite does. It creates FILE at the start.
	harness.Register("listen-briefly", func(args []string) error {
		if err := os.WriteFile(args[1], nil, 0o644); err != nil {
			return err
		}
		for {
			listener, err := net.Listen("tcp", args[0])
			if err != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond)
			_ = listener.Close()
		}
	})
}

const cannotReach = "the user's browser cannot reach it"

// expectAdviceToPublish checks that the text and the structured result each have one note, with the call
// for port and then the flag.
func expectAdviceToPublish(t *testing.T, r harness.Result, port string) {
	t.Helper()
	for _, text := range []string{r.Text, strings.Join(r.Notes, "\n")} {
		_, afterCall, _ := strings.Cut(text, `request_access with {"setting":"publish","value":"`+port+`"}`)
		if strings.Count(text, cannotReach) != 1 || !strings.Contains(afterCall, "--publish "+port) {
			t.Errorf("want one note about port %s: %v\n%s", port, r, r.Structured)
		}
	}
}

func expectNoListenerNote(t *testing.T, r harness.Result) {
	t.Helper()
	if r.IsError || strings.Contains(r.Text, cannotReach) {
		t.Errorf("want no note about a listener: %v", r)
	}
}

func isGreetedFromOutside(w *harness.World, port string) bool {
	return strings.Contains(w.Outside(harness.Child("connect", "tcp", "127.0.0.1:"+port)).Stdout, "hello")
}

func TestAListeningJobGetsANoteWhoseAdviceWorks(t *testing.T) {
	t.Parallel()
	for name, address := range map[string]struct{ network, host string }{
		"IPv4": {"tcp4", "127.0.0.1"}, "IPv6": {"tcp6", "::1"}, "all IPv4": {"tcp4", ""}, "all": {"tcp", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat("/proc/net/if_inet6"); err != nil && address.network == "tcp6" {
				harness.SkipMissing(t, "ipv6")
			}
			harness.Each(t, harness.ForThisOS(harness.Full), func(t *testing.T, w *harness.World) {
				needGateForFreePort(t, w)
				s, port := w.Serve(), freePort(t)
				listen := harness.Child("listen", address.network, net.JoinHostPort(address.host, port), "address")
				job := s.Call("run_command", jobArgs{Background: true, Command: "read go; " + listen +
					" & until [ -e address ]; do sleep 0.02; done; echo ready; wait"})
				expectNoListenerNote(t, job)
				first := s.Call("write_job", map[string]any{"job": job.Job, "input": "\n", "wait_secs": 60})
				expectAdviceToPublish(t, first, port)
				expectNoListenerNote(t, s.Call("read_job", jobArgs{Job: job.Job}))
				expectNoListenerNote(t, s.Run("true"))
				if isGreetedFromOutside(w, port) {
					t.Fatal("the note is not true")
				}
				mustAllow(t, w, "--publish", port)
				harness.Eventually(t, "the user reaches the job with no further call", func() bool {
					return isGreetedFromOutside(w, port)
				})
			})
		})
	}
}

// needGateForFreePort skips a test that expects a note for a port of the range from which the kernel chooses.
func needGateForFreePort(t *testing.T, w *harness.World) {
	t.Helper()
	if !w.HasGate() {
		t.Skip("only the write gate shows that a command has asked for such a port")
	}
}

func TestAnyCallTellsOfAListenerAroundAGrantForFiles(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full), func(t *testing.T, w *harness.World) {
		needGateForFreePort(t, w)
		s := w.Serve()
		// startWaiting starts a job, and returns what makes it listen with no call.
		startWaiting := func(port string) (listen func()) {
			s.Call("run_command", jobArgs{Background: true, Command: "until [ -e go" + port + " ]; do sleep 0.05; done; " +
				harness.Child("listen", "tcp", "127.0.0.1:"+port, port)})
			return func() {
				w.Write("go"+port, "")
				harness.Eventually(t, "the job listens", func() bool { return w.Exists(port) })
			}
		}
		before, after := freePort(t), freePort(t)
		listenBefore := startWaiting(before)
		mustAllow(t, w, "--allow-read", w.Out)
		listenAfter := startWaiting(after)

		listenBefore()
		expectAdviceToPublish(t, s.Call("change_directory", pathArgs{Path: "."}), before)
		listenAfter()
		expectAdviceToPublish(t, s.Run("echo hi"), after)
		mustAllow(t, w, "--publish", before, after)
		harness.Eventually(t, "the user reaches both", func() bool {
			return isGreetedFromOutside(w, before) && isGreetedFromOutside(w, after)
		})
	})
}

func TestListenersThatGetNoNote(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full), func(t *testing.T, w *harness.World) {
		published, granted, users := freePort(t), freePort(t), newSite(t)
		mustAllow(t, w, "--publish", granted)
		s := w.Serve("--publish", published, "--allow-port", users.port)
		expectNoListenerNote(t, s.Run(harness.Child("listen", "tcp", "127.0.0.1:18001", "finished")+
			" & until [ -e finished ]; do sleep 0.02; done; kill $!; wait"))
		listeners := []string{
			harness.Child("listen", "tcp", "127.0.0.1:"+published, "published"),
			harness.Child("listen", "tcp", "127.0.0.1:"+granted, "granted"),
			harness.Child("listen", "tcp", "127.0.0.1:0", "ephemeral"),
			harness.Child("listen", "tcp", "127.0.0.2:18002", "elsewhere"),
			harness.Child("listen", "unix", "job.sock", "unix"),
			harness.Child("listen-briefly", "127.0.0.1:18003", "brief"),
		}
		job := s.Call("run_command", jobArgs{Command: strings.Join(listeners, " & "), Background: true})
		for _, file := range []string{"published", "granted", "ephemeral", "elsewhere", "unix", "brief"} {
			harness.Eventually(t, file+" listens", func() bool { return w.Exists(file) })
		}
		expectNoListenerNote(t, job)
		expectNoListenerNote(t, s.Call("read_job", jobArgs{Job: job.Job, WaitSecs: 1.2}))
	})
}

func TestAListenerOnAPortOfTheUsers(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full), func(t *testing.T, w *harness.World) {
		needGateForFreePort(t, w)
		s, users, allowed := w.Serve(), newSite(t), freePort(t)
		job := s.Call("run_command", jobArgs{Background: true, Command: "until [ -e go ]; do sleep 0.05; done; " +
			harness.Child("listen", "tcp", ":"+users.port, "used") + " & " +
			harness.Child("listen", "tcp", ":"+allowed, "allowed")}).Job
		w.Write("go", "")
		harness.Eventually(t, "the job listens", func() bool { return w.Exists("used") && w.Exists("allowed") })
		mustAllow(t, w, "--allow-port", allowed)
		r := s.Call("read_job", jobArgs{Job: job})
		if !r.Noted("another program has that port") || !r.Noted("set aside") || r.Noted("--publish") {
			t.Errorf("want both obstacles, and no advice to publish: %v", r)
		}
		expectNoListenerNote(t, s.Call("read_job", jobArgs{Job: job}))
		users.freeItsPort(t)
		expectAdviceToPublish(t, s.Call("read_job", jobArgs{Job: job}), users.port)
	})
}

func TestAListenerGetsANoteWithoutTheGate(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full), func(t *testing.T, w *harness.World) {
		s := w.Serve("--without", "gate")
		job := s.Call("run_command", jobArgs{Background: true, Command: "until [ -e go ]; do sleep 0.05; done; " +
			harness.Child("listen", "tcp", ":18004", "fixed") + " & " + harness.Child("listen", "tcp", ":0", "any")}).Job
		w.Write("go", "")
		harness.Eventually(t, "the job listens", func() bool { return w.Exists("fixed") && w.Exists("any") })
		// The port may be in use outside, so either note will do.
		if r := s.Call("read_job", jobArgs{Job: job}); strings.Count(r.Text, cannotReach) != 1 || !r.Noted("18004") {
			t.Errorf("want one note, about the fixed port: %v", r)
		}
	})
}

func TestAListenerThatTheUserReachesGetsNoNote(t *testing.T) {
	t.Parallel()
	check := func(flags ...string) func(*testing.T, *harness.World) {
		return func(t *testing.T, w *harness.World) {
			s, port := w.Serve(flags...), freePort(t)
			job := s.Call("run_command", jobArgs{Command: harness.Child("listen", "tcp", ":"+port, port), Background: true})
			harness.Eventually(t, "the job listens", func() bool { return w.Exists(port) })
			expectNoListenerNote(t, job)
			expectNoListenerNote(t, s.Call("read_job", jobArgs{Job: job.Job}))
			if !isGreetedFromOutside(w, port) {
				t.Error("the user does not reach the job")
			}
		}
	}
	t.Run("network on", func(t *testing.T) { harness.Each(t, harness.ForThisOS(harness.Full), check("--network", "on")) })
	t.Run("network off", func(t *testing.T) { harness.Each(t, harness.ForThisOS(harness.NoNamespaces.AtABI(4)), check()) })
}
