package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/undo"
)

// worldWithProject returns a world whose workspace has been granted the project "app".
func worldWithProject(t *testing.T) (*harness.World, project) {
	t.Helper()
	w := harness.New(t)
	w.Need("sh")
	p := newProject(w, "app")
	mustAllow(t, w, "--add-workspace", p.dir)
	return w, p
}

func TestJointUndoTakesOneCallBesideAWrite(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	if !w.HasGate() {
		t.Skip("without the write gate, overlapping calls share their steps")
	}
	s := w.Serve()
	for i := range 6 {
		name, written := fmt.Sprint("both", i), p.path(fmt.Sprint("written", i))
		s.MustRun("echo x > " + name + "; echo x > ../app/" + name)
		undoing := s.Begin("undo", undoArgs{})
		time.Sleep(time.Duration(i) * 3 * time.Millisecond)
		mustCall(t, s, "write_file", map[string]string{"path": written, "content": "x"})
		r := undoing.Result()
		// Either call may be the last one, and exactly that one must be gone.
		left := fmt.Sprint(w.Exists(name), w.Exists(p.path(name)), w.Exists(written))
		if r.IsError || !slices.Contains([]string{"false false true", "true true false"}, left) {
			t.Fatalf("the command's two files and the written one exist: %s, after %v", left, r)
		}
	}
}

func TestUndoKeepsAFileThatChangedProjects(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	for _, name := range []string{"edited", "selected", "renamed", "forced"} {
		w.Write(name, name+"\n")
	}
	s := w.Serve()
	run := func(command string) []string { return strings.Split(changesOf(s.Run(command)).ID, "+") }

	ids := run("mv edited ../app/new && echo more >> ../app/new")
	expectToolError(t, s.Call("undo", undoArgs{ID: ids[1]}), "Error", "First undo step "+ids[0])
	expectContent(t, w, p.path("new"), "edited\nmore\n")
	mustUndo(t, s, undoArgs{ID: ids[0]})
	mustUndo(t, s, undoArgs{ID: ids[1]})
	expectContent(t, w, "edited", "edited\n")

	run("mv selected ../app/; echo x > other")
	some := []string{"other", p.path("selected")}
	expectToolError(t, s.Call("undo", map[string]any{"paths": some}), "Error", "in neither project")
	expectContent(t, w, "other", "x\n")
	mustCall(t, s, "undo", map[string]any{"paths": append(some, "selected")})
	expectContent(t, w, "selected", "selected\n")

	// The removal must come back, and not just any step of its project.
	unrelated := run("echo x > unrelated")[0]
	ids = run("mv forced ../app/")
	expectToolError(t, s.Call("undo", undoArgs{ID: unrelated + "+" + ids[1]}), "Error", "in neither project")
	mustUndo(t, s, undoArgs{ID: ids[1], Force: true})

	ids = run("mv renamed within; echo x > ../app/made")
	mustUndo(t, s, undoArgs{ID: ids[1]})
	expectEntries(t, p.dir, "file")
}

func TestUndoAfterARestartWithoutTheLastProject(t *testing.T) {
	t.Parallel()
	for _, earlierIn := range []string{".", "../app"} {
		w := harness.New(t)
		w.Need("sh")
		app, site := newProject(w, "app"), newProject(w, "site")
		if earlierIn != "." {
			mustAllow(t, w, "--add-workspace", app.dir)
		}
		mustAllow(t, w, "--add-workspace", site.dir)
		s := w.Serve()
		s.MustRun("printf x > " + earlierIn + "/earlier")
		last := changesOf(site.run(t, s, "printf new > file")).ID
		s.Stop()
		mustAllow(t, w, "--remove", "--add-workspace", site.dir)

		s = w.Serve()
		expectToolError(t, s.Call("undo", undoArgs{}), "Error", "the latest is step "+last)
		expectContent(t, w, earlierIn+"/earlier", "x")
		s.MustRun("printf x > later")
		mustUndo(t, s, undoArgs{})
		expectContent(t, w, "later", "")
	}
}

func TestGuardHistoryShowsNoFolderOfAnotherServer(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	private := newProject(w, "private")
	w.Write(private.path("diary"), canaryText+"\n")
	both := []string{"--workspace", p.dir, "--workspace", private.dir}
	wider := w.Start(w.Command(w.Binary, append(both, w.ModeFlags()...)...))
	wider.Handshake()
	wider.MustRun("printf new > file; for f in ../private/d*; do echo more >> $f; done")
	if r := mustCall(t, wider, "list_changes", undoArgs{ID: "1"}); !strings.Contains(r.Text, canaryText) {
		t.Fatal("the control shows no diff: ", r)
	}
	wider.Stop()

	s := serveWithPage(t, w)
	s.project = undo.PathKey(p.dir)
	inApp := []string{p.dir}
	id := strings.TrimSuffix(changesOf(p.run(t, s.Server, "printf x > own")).ID, "2") + "1"
	diff := mustCall(t, s.Server, "list_changes", undoArgs{ID: id})
	if !strings.Contains(diff.Text, "+new") || !strings.Contains(diff.Text, "are left out") {
		t.Error(diff)
	}
	key := undo.PathKey(private.path("diary"))
	for _, r := range []harness.Result{
		diff,
		mustCall(t, s.Server, "list_changes", struct{}{}),
		mustCall(t, s.Server, "list_changes", pageArgs{"since": id}),
		s.read("overview", nil),
		s.read("files", pageArgs{"id": "1"}),
		s.read("files", pageArgs{"since": "1"}),
		s.read("diff", pageArgs{"id": "1", "key": key}),
		s.read("diff", pageArgs{"since": "1", "key": key}),
		s.Call("undo", undoArgs{ID: id, Force: true}),
		s.undo("1"),
		mustCall(t, s.Server, "undo", pageArgs{"id": id, "paths": inApp}),
	} {
		if strings.Contains(r.Text, canaryText) || strings.Contains(r.Text, "diary") {
			t.Error(r)
		}
	}
	expectContent(t, w, private.path("diary"), canaryText+"\nmore\n")
	expectContent(t, w, p.path("file"), "old")
	expectStdout(t, p.cli("history", "1", "--workspace", p.dir), canaryText)
}

func TestUndoRefusesAnIDWithAnEmptyPart(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	s := w.Serve()
	s.MustRun("printf x > own")
	id := changesOf(p.run(t, s, "printf new > file")).ID
	for _, broken := range []string{id + "+", "+" + id, id + "+ ", "+"} {
		expectToolError(t, s.Call("undo", undoArgs{ID: broken}), "Error", "an empty part")
		expectToolError(t, s.Call("undo", pageArgs{"since": broken}), "Error", "an empty part")
	}
	expectContent(t, w, "own", "x")
	expectContent(t, w, p.path("file"), "new")
}

func TestUndoSeesAMoveWhoseOldPathIsTaken(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	w.Need("ln")
	for _, name := range []string{"lib/x", "stub", "reused"} {
		w.Write(name, "only in "+name)
	}
	s := w.Serve()
	for _, c := range []struct{ move, then, moved string }{
		{"mv lib ../app/ && ln -s ../app/lib lib", "true", "lib/x"},
		{"mv stub ../app/ && echo moved > stub", "true", "stub"},
		{"mv reused ../app/", "echo fresh > reused", "reused"},
	} {
		ids := strings.Split(changesOf(s.Run(c.move)).ID, "+")
		s.MustRun(c.then)
		expectToolError(t, s.Call("undo", undoArgs{ID: ids[1]}), "Error", "in neither project")
		expectContent(t, w, p.path(c.moved), "only in "+c.moved)
	}
}

func TestUndoOfRemovalsInTwoProjects(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	w.Write("old", "a build")
	w.Write(p.path("node_modules/m/index.js"), "a package")
	w.Write(p.path("package.json"), "{}")
	s := w.Serve()

	first := changesOf(s.Run("echo draft > logo; echo x > ../app/notes")).ID
	s.MustRun("mv logo ../app/")
	if r := mustCall(t, s, "undo", pageArgs{"since": first}); strings.Contains(r.Text, "stay") {
		t.Error(r)
	}
	expectEntries(t, p.dir, "file", "node_modules", "package.json")

	s.MustRun("echo x > made; rm -r ../app/node_modules")
	mustUndo(t, s, undoArgs{})
	expectContent(t, w, "made", "")

	both := changesOf(s.Run("rm old ../app/file; echo a > new; echo b > ../app/new")).ID
	expectToolError(t, s.Call("undo", undoArgs{ID: strings.Split(both, "+")[0]}), "Error", "at once, as "+both)
	mustUndo(t, s, undoArgs{ID: both})
	expectContent(t, w, "old", "a build")
	expectEntries(t, p.dir, "file", "package.json")
}

func TestUndoOfAPartNamesThePartThatStays(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	s := w.Serve()
	ids := strings.Split(changesOf(s.Run("echo x > own; echo x > ../app/file")).ID, "+")
	s.Stop()
	expectStdout(t, p.cli("undo"), "That part stays: step "+ids[0])
	if got := w.CLI("undo"); got.Code != 0 || strings.Contains(got.Stdout, "stays") {
		t.Error(got)
	}
	expectContent(t, w, "own", "")
}

func TestUndoLooksWhetherAMovedFileIsBack(t *testing.T) {
	t.Parallel()
	w, p := worldWithProject(t)
	s := w.Serve()
	ids := strings.Split(changesOf(s.Run("mv ../app/file .")).ID, "+")
	mustUndo(t, s, undoArgs{ID: ids[1]})
	w.MustOutside("rm " + harness.Quote(p.path("file")))
	expectToolError(t, s.Call("undo", undoArgs{ID: ids[0]}), "Error", "Put that file back")
	expectContent(t, w, "file", "old")

	w.Write(p.path("file"), "old")
	ids = strings.Split(changesOf(s.Run("mv ../app/file moved")).ID, "+")
	w.Write(p.path("file"), "old")
	mustUndo(t, s, undoArgs{ID: ids[0]})
	expectContent(t, w, "moved", "")
}
