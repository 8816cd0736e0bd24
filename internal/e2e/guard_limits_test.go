package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/e2e/harness"
)

// expectStopped runs a command that holds too much for a bounded time. It must
// be stopped whole, with a note, and leave the jail fit for the next.
func expectStopped(t *testing.T, s *harness.Server, flag, program string, args ...string) {
	t.Helper()
	tree := harness.NewTree(t)
	r := s.Run(harness.Child(program, append(args, tree.Mark)...))
	if r.Status != "limit_exceeded" || !r.Noted(flag) {
		t.Errorf("%s %s: want limit_exceeded and a note that names %s: %v", program, args, flag, r)
	}
	tree.WaitGone()
	s.MustRun("echo next")
}

func TestGuardMemory(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		s := w.Serve("--max-memory", "96M")
		s.MustRun(harness.Child("hog", "32", "0"))
		expectStopped(t, s, "--max-memory", "hog", "128", "30")
		expectStopped(t, s, "--max-memory", "fork", "4", "hog", "32", "30")
		if got := w.MustOutside(harness.Child("hog", "128", "0")); !strings.Contains(got, "full") {
			t.Errorf("the control printed %q", got)
		}
	})
}

func TestGuardMemoryInFiles(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		s := w.Serve("--max-memory", "64M")
		fill := func(mib int) string {
			return harness.Child("emit", strconv.Itoa(mib<<10), strings.Repeat("x", 1<<10)) + " > /dev/shm/fill"
		}
		s.MustRun(fill(8))
		if r := s.Run(fill(128) + " && sleep 30"); r.OK() || r.IsError {
			t.Errorf("twice the cap stayed in /dev/shm: %v", r)
		}
		s.MustRun("rm -f /dev/shm/fill")
	})
}

func TestGuardProcesses(t *testing.T) {
	t.Parallel()
	const limit, tooMany = "40", 48
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		s := w.Serve("--max-processes", limit)
		s.MustRun(harness.Child("fork", "1", "hog", "0", "0"))
		expectStopped(t, s, "--max-processes", "fork", strconv.Itoa(tooMany), "hog", "0", "30")

		control := harness.NewTree(t)
		w.Background(w.Command(harness.ChildPath(), "fork", strconv.Itoa(tooMany), "sleep", control.Mark))
		control.WaitAlive(tooMany + 1)
	})
}
