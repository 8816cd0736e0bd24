package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// beginBusyCalls sends calls that start processes and rewrite a file with one of two letters.
func beginBusyCalls(s *harness.Server, tree *harness.ProcessTree) (pending []*harness.Pending) {
	for _, letter := range []string{"a", "b", "a", "b"} {
		pending = append(pending,
			s.Begin("run_command", jobArgs{Command: tree.Daemon() + "; " + tree.Sleep(), Background: true}),
			s.Begin("write_file", fileArgs{Path: "whole", Content: strings.Repeat(letter, wholeSize), Overwrite: true}))
	}
	return pending
}

const wholeSize = 200_000

// expectWhole checks that the file that beginBusyCalls rewrites is complete, and holds only one letter.
func expectWhole(t *testing.T, w *harness.World) {
	t.Helper()
	if got := w.Read("whole"); len(got) != wholeSize || strings.Trim(got, got[:1]) != "" {
		t.Fatalf("the file is damaged: %d bytes", len(got))
	}
}

// TestFaultServerKilledAtRandom checks that a killed server leaves no process or half-written file, and
// that undo still works.
func TestFaultServerKilledAtRandom(t *testing.T) {
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		random, tree := rand.New(rand.NewPCG(1, 2)), harness.NewProcessTree(t)
		w.Write("whole", strings.Repeat("a", wholeSize))
		for range 12 {
			s := w.Serve()
			beginBusyCalls(s, tree)
			time.Sleep(time.Duration(random.IntN(1<<random.IntN(9))) * time.Millisecond)
			below := harness.Descendants(t, s.PID())
			s.Kill()
			harness.Eventually(t, "the jail's processes are gone", func() bool {
				return !slices.ContainsFunc(below, harness.Running)
			})
			tree.WaitGone()
			expectWhole(t, w)
		}
		s := w.Serve()
		s.MustRun("true")
		expectEntries(t, w.Workspace, "whole")
		before := describeFolder(w.Workspace)
		s.MustRun("rm whole")
		mustUndo(t, s, undoArgs{})
		expectWorkspace(t, w, before)
	})
}

// TestFaultJailKilledAtRandom checks that killing the resident process damages no file, and that a new jail
// starts.
func TestFaultJailKilledAtRandom(t *testing.T) {
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		random, tree := rand.New(rand.NewPCG(3, 4)), harness.NewProcessTree(t)
		w.Write("whole", strings.Repeat("a", wholeSize))
		s := w.Serve()
		for range 12 {
			s.MustRun("echo alive")
			resident := harness.Descendants(t, s.PID())[0]
			pending := beginBusyCalls(s, tree)
			time.Sleep(time.Duration(random.IntN(1<<random.IntN(8))) * time.Millisecond)
			if err := syscall.Kill(resident, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			// A call that came later than the kill runs in a new jail.
			for _, p := range pending {
				if r := p.Result(); r.Job != "" {
					s.Call("stop_job", jobArgs{Job: r.Job})
				} else if r.IsError {
					expectToolError(t, r, "Error", "jail")
				}
			}
			tree.WaitGone()
			expectWhole(t, w)
		}
	})
}

// TestFaultWorkspaceDeletedOrReplaced checks that the server follows a replaced workspace, and reports a
// missing one.
func TestFaultWorkspaceDeletedOrReplaced(t *testing.T) {
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		w.Write("file", "first\n")
		s := w.Serve()
		f := fileClient{s, t}
		expectWorking := func(content string) {
			t.Helper()
			w.Write("file", content)
			w.Write(".env", "canary")
			if got := s.MustRun("cat file"); got != content {
				t.Errorf("a command read %q", got)
			}
			if r := s.Run("cat .env"); w.Mode.Namespaces && strings.Contains(r.Stdout, "canary") {
				t.Error("a command read the new folder's secret")
			}
			assignments(t, s.Call("read_file", fileArgs{Path: ".env"}).Text)
			before := describeFolder(w.Workspace)
			f.must("edit_file", editArgs("file", content, "edited"))
			mustUndo(t, s, undoArgs{})
			s.MustRun("rm file")
			mustUndo(t, s, undoArgs{})
			expectWorkspace(t, w, before)
		}
		expectWorking("first\n")

		if err := os.Rename(w.Workspace, w.Workspace+".old"); err != nil {
			t.Fatal(err)
		}
		expectWorking("second\n")
		expectContent(t, w, w.Workspace+".old/file", "first\n")

		if err := os.RemoveAll(w.Workspace); err != nil {
			t.Fatal(err)
		}
		for range 2 {
			expectToolError(t, s.Run("echo x >file"), "Error", "workspace")
			expectToolError(t, s.Call("write_file", fileArgs{Path: "file", Content: "x"}), "Error", "workspace")
		}
		expectWorking("third\n")
	})
}

// TestFaultClientStopsReading checks that the server stops taking requests while its answers are unread,
// and loses none.
func TestFaultClientStopsReading(t *testing.T) {
	const requests = 20_000
	w := harness.New(t)
	cmd := w.Command(w.Binary, w.Flags()...)
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	w.Background(cmd)
	var sent atomic.Int32
	go func() {
		for i := range requests {
			if _, err := fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`+"\n", i); err == nil {
				sent.Add(1)
			}
		}
	}()
	for last := int32(0); last == 0 || last != sent.Load(); time.Sleep(500 * time.Millisecond) {
		last = sent.Load()
	}
	if sent.Load() == requests {
		t.Error("the server took in every request, and holds all the answers")
	}

	defer time.AfterFunc(harness.Timeout, func() { _ = stdout.Close() }).Stop()
	answered := map[int]bool{}
	for replies := json.NewDecoder(stdout); len(answered) < requests; {
		var reply struct{ ID int }
		if err := replies.Decode(&reply); err != nil || answered[reply.ID] {
			t.Fatalf("after %d answers, one to %d: %v", len(answered), reply.ID, err)
		}
		answered[reply.ID] = true
	}
}
