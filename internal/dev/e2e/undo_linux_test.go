package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// serveWithAFullStore returns a server that has written the file a, after which its store's disk has filled up.
func serveWithAFullStore(t *testing.T) (w *harness.World, s *harness.Server, filler string) {
	t.Helper()
	w = harness.New(t)
	s, disk := w.ServeOnSmallDisk(w.State, 256, "--tools", "files", "undo")
	expectCalls(t, s, expectedCall{"write_file", `{"path":"a","content":"a"}`, "Created[^[]*"})
	filler = filepath.Join(disk, "filler")
	_ = os.WriteFile(filler, make([]byte, 8<<20), 0o600)
	return w, s, filler
}

// With a full store, any attempt to store the workspace shows as another error.
func TestFilesPastALimitAreRefusedBeforeASnapshot(t *testing.T) {
	t.Parallel()
	w, s, _ := serveWithAFullStore(t)
	w.Write("large", strings.Repeat("x", 10<<20+1))
	w.Write(".mcp.json", strings.Repeat("x", 10<<20+1))
	edit := func(path string) string { return `{"path":"` + path + `","old_text":"a","new_text":"b"}` }
	expectCalls(t, s,
		expectedCall{"edit_file", edit("large"), "Error: large was not.*10 MB.*"},
		expectedCall{"edit_file", edit("a"), "Error: nothing was done.*no space.*"},
		expectedCall{"edit_file", edit(".mcp.json"), "Blocked: .*"})
}

// TestUndoOnAFullDisk checks that a write is refused once when the store is full, and that undo works again
// when there is room.
func TestUndoOnAFullDisk(t *testing.T) {
	t.Parallel()
	w, s, filler := serveWithAFullStore(t)
	w.Write("b", "the user's")
	const overwrite = `{"path":"b","content":"new","overwrite":true}`
	expectCalls(t, s, expectedCall{"write_file", overwrite, "Error: nothing was done.*no space.*"})
	expectContent(t, w, "b", "the user's")
	expectCalls(t, s, expectedCall{"write_file", overwrite, "Overwrote.*may not be undoable.*"})
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	expectCalls(t, s, expectedCall{"write_file", `{"path":"c","content":"c"}`, "Created[^[]*"},
		expectedCall{"undo", `{}`, "Undid.*"})
	expectEntries(t, w.Workspace, "a", "b")
}

// TestUndoWhenEventsAreLost checks that undo finds changes for which no file notification came.
func TestUndoWhenEventsAreLost(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("dir/file", "old")
	w.MustOutside("ln dir/file other")
	s, before := w.Serve(), describeFolder(w.Workspace)
	// That is more than inotify's queue holds.
	flood := "for i in $(seq " + strings.TrimSpace(w.Read("/proc/sys/fs/inotify/max_queued_events")) +
		"); do : >x; : >y; done; rm x y; "
	for _, command := range []string{"echo new >other", flood + "echo new >dir/file"} {
		if r := s.Run(command); !strings.Contains(r.Text, "modified: dir/file") {
			t.Error(r)
		}
		mustUndo(t, s, undoArgs{})
		expectWorkspace(t, w, before)
	}
	// The user removes the store, and then replaces the workspace.
	w.MustOutside("rm -r " + w.State + "/state/*/undo-v2; cd ..; mv ws old; cp -a old ws")
	s.MustRun("rm -r dir")
	mustUndo(t, s, undoArgs{})
	expectWorkspace(t, w, before)
}

// TestHistoryOnATerminal checks that history uses colour only on a terminal, and escapes control
// characters.
func TestHistoryOnATerminal(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("python3")
	w.Serve().MustRun(`printf 'a\033[2Jb\n' >file`)
	got := w.MustOutside(`TERM=xterm python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' ` + w.Binary + " history 1")
	if !strings.Contains(got, "\x1b[32m+a\\x1b[2Jb\x1b[0m") || strings.Contains(w.CLI("history", "1").Stdout, "\x1b") {
		t.Errorf("%q", got)
	}
}

// testdata/undo-1 is a store of format 1, which every later release must open. Its one step
// has replaced old with new in the file of /var/tmp/termjail-undo-1.
func TestUndoOfEachVersion(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Workspace = "/var/tmp/termjail-undo-1"
	if err := os.Mkdir(w.Workspace, 0o755); err != nil {
		t.Skip("the store is for a folder that cannot be made: ", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(w.Workspace) })
	if err := os.Chmod(w.Write("file", "new\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	w.CLI("allow")
	err := os.CopyFS(must(filepath.Glob(w.State + "/state/*"))[0]+"/undo-v1", os.DirFS("testdata/undo-1"))
	if err != nil {
		t.Fatal(err)
	}
	if got := w.CLI("undo", "1"); w.Read("file") != "old\n" {
		t.Error(got)
	}
}
