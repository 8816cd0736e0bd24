//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestUndoInAWorkspaceOverTheCap(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	for i := range 10 {
		w.Write(fmt.Sprint("f", i), strings.Repeat(fmt.Sprint(i), 400_000))
	}
	s, before := w.Serve("--undo-size", "2M"), describeFolder(w.Workspace)
	s.MustRun("rm f0 f1")
	s.MustRun("ls")
	mustUndo(t, s, undoArgs{})
	expectWorkspace(t, w, before)
}

func TestUndoAfterTheStoreIsHarmed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("a", "content of a")
	w.Write("b", "content of b")
	time.Sleep(50 * time.Millisecond) // a file that is this new would be read again anyway
	s, before := w.Serve(), describeFolder(w.Workspace)
	s.MustRun("true")
	store := must(filepath.Glob(w.State + "/state/*/undo-v2"))[0]
	if err := os.RemoveAll(store); err != nil {
		t.Fatal(err)
	}
	s.MustRun("rm a")
	mustUndo(t, s, undoArgs{})
	expectWorkspace(t, w, before)

	// A power cut leaves a pack short, and a bad disk changes its bytes.
	harm := func(change func(pack string) string) {
		for _, pack := range must(filepath.Glob(store + "/packs/*.pack")) {
			w.Write(pack, change(w.Read(pack)))
		}
	}
	s.Stop()
	harm(func(pack string) string {
		kept, _, _ := strings.Cut(pack, "content of b")
		return kept
	})
	s = w.Serve()
	s.MustRun("rm a b")
	mustUndo(t, s, undoArgs{})
	expectWorkspace(t, w, before)

	s.MustRun("rm a b")
	harm(func(pack string) string { return strings.ReplaceAll(pack, "content of b", "content of ?") })
	expectCalls(t, s, expectedCall{"undo", `{}`,
		`Error: a part could not be undone: b \(its stored copy is damaged\).*`})
	expectEntries(t, w.Workspace, "a")
}

func TestUndoOfFoldersThatCannotBeRead(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"000", "644"} {
		w := harness.NewUnprivileged(t)
		w.Write("data/in/file", "mine")
		before := describeFolder(w.Workspace)
		w.MustOutside("chmod " + mode + " data")
		s := w.Serve()
		r := s.Run("chmod 755 data; touch new")
		if fmt.Sprint(changesOf(r).Created, changesOf(r).NotUndoable) != "[new] [data]" {
			t.Error(r)
		}
		mustUndo(t, s, undoArgs{})
		expectWorkspace(t, w, before)

		s.MustRun("echo changed >data/in/file; chmod " + mode + " data")
		mustUndo(t, s, undoArgs{})
		expectWorkspace(t, w, before)
	}
}

func TestUndoAWriteThroughANewLink(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("a", "mine")
	s, before := w.Serve(), describeFolder(w.Workspace)
	s.MustRun("ln a b; echo more >>b")
	mustUndo(t, s, undoArgs{})
	expectWorkspace(t, w, before)
}

func TestUndoWantsAnIDForAJobsStep(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve(ungated()...)
	s.MustRun("touch earlier")
	s.Call("run_command", jobArgs{Command: untilFile("never"), Background: true})
	w.Write("by-user", "")
	expectCalls(t, s, expectedCall{"undo", `{}`, "Error: nothing was undone.*give an id"})
	s.MustRun("touch by-command")
	w.Write("also-by-user", "")
	mustUndo(t, s, undoArgs{})
	expectEntries(t, w.Workspace, "also-by-user", "by-user", "earlier")
}
