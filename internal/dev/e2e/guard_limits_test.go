package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// expectStopped runs a child program that exceeds a limit for a bounded time. Its whole process tree must
// be stopped with a note that names flag, and the next command must work.
func expectStopped(t *testing.T, s *harness.Server, flag, program string, args ...string) {
	t.Helper()
	tree := harness.NewProcessTree(t)
	r := s.Run(harness.Child(program, append(args, tree.Tag)...))
	if r.Status != "limit_exceeded" || !r.Noted(flag) {
		t.Errorf("%s %s: want limit_exceeded and a note that names %s: %v", program, args, flag, r)
	}
	tree.WaitGone()
	s.MustRun("echo next")
}

func TestGuardMemory(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		// Windows counts what each program has set aside, used or not.
		limit, part, whole := "96M", "32", "128"
		if w.Mode.OS != "linux" {
			limit, part, whole = "384M", "128", "512"
		}
		s := w.Serve("--max-memory", limit)
		s.MustRun(harness.Child("hog", part, "0"))
		expectStopped(t, s, "--max-memory", "hog", whole, "30")
		expectStopped(t, s, "--max-memory", "fork", "4", "hog", part, "30")
		if got := w.MustOutside(harness.Child("hog", whole, "0")); !strings.Contains(got, "full") {
			t.Errorf("the control printed %q", got)
		}
	})
}

// The kernel may end a program for its memory while the command around it succeeds.
func TestGuardMemorySparesOtherJobs(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full), func(t *testing.T, w *harness.World) {
		s := w.Serve("--max-memory", "96M")
		job := s.Call("run_command", jobArgs{Command: "sleep 600", Background: true}).Job
		if r := s.Run(harness.Child("hog", "128", "30") + "; true"); strings.Contains(r.Stdout, "full") && r.OK() {
			t.Fatal("the cap was not enforced:", r)
		}
		s.MustRun("sleep 1") // the caps are checked ten times in a second
		if r := s.Call("stop_job", jobArgs{Job: job}); r.Status != "stopped" {
			t.Error("the job has not lived on:", r)
		}
	})
}

func TestGuardProcesses(t *testing.T) {
	t.Parallel()
	const limit, tooMany = "40", 48
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		s := w.Serve("--max-processes", limit)
		s.MustRun(harness.Child("fork", "1", "hog", "0", "0"))
		expectStopped(t, s, "--max-processes", "fork", strconv.Itoa(tooMany), "hog", "0", "30")

		control := harness.NewProcessTree(t)
		w.Background(w.Command(harness.ChildPath(), "fork", strconv.Itoa(tooMany), "sleep", control.Tag))
		control.WaitAlive(tooMany + 1)
	})
}

// The bomb is bounded: it would end by itself at 1,023 processes.
func TestGuardForkBomb(t *testing.T) {
	needUnix(t)
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		s := w.Serve("--max-processes", "60")
		bomb := `f() { if [ $1 -gt 0 ]; then f $(($1 - 1)) & f $(($1 - 1)) & fi; exec sleep %d; }; f %d`
		s.MustRun(fmt.Sprintf(bomb, 0, 2))
		if r := s.Run(fmt.Sprintf(bomb, 30, 9)); r.Status != "limit_exceeded" || !r.Noted("--max-processes") {
			t.Errorf("want limit_exceeded and a note that names --max-processes: %v", r)
		}
		s.MustRun("echo next")
		w.MustOutside(fmt.Sprintf(bomb, 1, 6))
	})
}
