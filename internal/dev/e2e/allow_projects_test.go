package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A project is a folder beside the world's workspace.
type project struct {
	w   *harness.World
	dir string
}

// newProject makes a project that has one file, "file", with the content "old".
func newProject(w *harness.World, name string) project {
	p := project{w, w.Mkdir(filepath.Join(w.Root, name))}
	w.Write(p.path("file"), "old")
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

// shown returns a path as a report of changes has it.
func (p project) shown(name string) string { return filepath.ToSlash(p.path(name)) }

// cli runs termjail in the project's folder.
func (p project) cli(args ...string) harness.Output {
	cmd := p.w.Command(p.w.Binary, args...)
	cmd.Dir = p.dir
	return p.w.Finish(cmd)
}

func (p project) run(t *testing.T, s *harness.Server, command string) harness.Result {
	t.Helper()
	r := s.Call("run_command", harness.Args{Command: command, Cwd: p.dir})
	if !r.OK() {
		t.Fatal(r)
	}
	return r
}

// overwrite has a file tool replace the project's file.
func (p project) overwrite(s *harness.Server) harness.Result {
	return s.Call("write_file", map[string]any{"path": p.path("file"), "content": "x", "overwrite": true})
}

func mustCall(t *testing.T, s *harness.Server, tool string, arguments any) harness.Result {
	t.Helper()
	r := s.Call(tool, arguments)
	if r.IsError {
		t.Fatal(r)
	}
	return r
}

// eachWayOfRecording runs a test in the everyday modes, and on Linux once more without the write gate.
func eachWayOfRecording(t *testing.T, test func(t *testing.T, w *harness.World, flags []string)) {
	t.Helper()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		w.Need("sh")
		test(t, w, nil)
		if w.Mode == harness.Full {
			t.Run("no-gate", func(t *testing.T) { test(t, w.Fresh(t), ungated()) })
		}
	})
}

func TestProjectHasItsOwnHistory(t *testing.T) {
	t.Parallel()
	eachWayOfRecording(t, func(t *testing.T, w *harness.World, flags []string) {
		p := newProject(w, "app")
		s := w.Serve(flags...)
		s.MustRun("printf first > own")
		expectToolError(t, s.Call("change_directory", map[string]string{"path": p.dir}), "Blocked", "")

		expectStdout(t, mustAllow(t, w, "--add-workspace", p.dir), "--add-workspace ")
		r := p.run(t, s, "printf new > file")
		c := changesOf(r)
		if !r.Noted("The workspace is now") || !slices.Equal(c.Modified, []string{p.shown("file")}) {
			t.Fatal(r)
		}
		if info := s.Call("sandbox_info", struct{}{}); !strings.Contains(info.Text, `app"],`) {
			t.Error(info)
		}
		expectStdout(t, p.cli("history"), "step 1,", "modified: file")
		if got := w.CLI("history"); got.Code != 0 || strings.Contains(got.Stdout, "printf new") {
			t.Error(got)
		}
		if list := mustCall(t, s, "list_changes", struct{}{}).Text; !strings.Contains(list, "step "+c.ID+",") ||
			strings.Index(list, "printf new") > strings.Index(list, "printf first") {
			t.Error(list)
		}

		// Both projects have a step 1.
		expectToolError(t, s.Call("undo", undoArgs{ID: "1"}), "Error", c.ID)
		mixed := map[string]any{"id": c.ID, "paths": []string{"own"}}
		expectToolError(t, s.Call("undo", mixed), "Error", "another project")
		if got := w.CLI("undo", c.ID); got.Code == 0 || !w.Exists("own") {
			t.Fatal(got)
		}

		w.Write(p.path("notes"), "the user's")
		mustUndo(t, s, undoArgs{})
		expectContent(t, w, p.path("file"), "old")
		expectContent(t, w, p.path("notes"), "the user's")
		expectContent(t, w, "own", "first")

		mustCall(t, s, "change_directory", map[string]string{"path": p.dir})
		mustCall(t, s, "write_file", map[string]string{"path": "made", "content": "x"})
		s.MustRun("printf second > " + harness.Quote(w.Path("own")))
		mustCall(t, s, "undo", map[string]any{"paths": []string{"made"}})
		expectContent(t, w, p.path("made"), "")
		expectContent(t, w, "own", "second")

		// After a restart, the last change is still that undo in the project.
		s.Stop()
		s = w.Serve(flags...)
		mustUndo(t, s, undoArgs{})
		expectContent(t, w, p.path("made"), "x")
		s.Stop()
		expectStdout(t, p.cli("undo"), "deleted: made")
		expectContent(t, w, "own", "second")
	})
}

func TestProjectsLoseNothingThatMovesBetweenThem(t *testing.T) {
	t.Parallel()
	eachWayOfRecording(t, func(t *testing.T, w *harness.World, flags []string) {
		p := newProject(w, "app")
		w.Write("src/a", "one\n")
		w.Write("b", "two\n")
		mustAllow(t, w, "--add-workspace", p.dir)
		s := w.Serve(flags...)
		describe := func() string { return describeFolder(w.Workspace) + describeFolder(p.dir) }
		before := describe()
		expectAsBefore := func() {
			t.Helper()
			if got := describe(); got != before {
				t.Fatalf("the projects have\n%s\nand should have\n%s", got, before)
			}
		}

		c := changesOf(s.Run("mv src b " + harness.Quote(p.dir)))
		ids := strings.Split(c.ID, "+")
		if len(ids) != 2 || !slices.Equal(c.Deleted, []string{"b", "src/a"}) || len(c.Created) != 2 {
			t.Fatalf("the report is %+v", c)
		}
		expectToolError(t, s.Call("undo", undoArgs{ID: ids[1]}), "Error", "First undo step "+ids[0])
		if got := p.cli("undo"); got.Code == 0 || !strings.Contains(got.Stderr, "in neither project") {
			t.Fatal(got)
		}
		// A conflict in one project leaves the other as it is.
		w.Write(p.path("b"), "the user's\n")
		expectToolError(t, s.Call("undo", undoArgs{}), "Error", "have changed since")
		expectContent(t, w, "b", "")
		w.Write(p.path("b"), "two\n")

		mustUndo(t, s, undoArgs{ID: c.ID})
		expectAsBefore()
		mustUndo(t, s, undoArgs{})
		expectContent(t, w, p.path("src/a"), "one\n")
		expectContent(t, w, "b", "")
		mustUndo(t, s, undoArgs{})
		expectAsBefore()

		mustCall(t, s, "move_path", map[string]string{"source": p.path("file"), "destination": "arrived"})
		mustUndo(t, s, undoArgs{})
		expectAsBefore()
	})
}

func TestProjectKeepsAMovedFileThatWasNotStored(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	p := newProject(w, "app")
	large := strings.Repeat("large\n", 1<<19)
	w.Write("large", large)
	mustAllow(t, w, "--add-workspace", p.dir)
	s := w.Serve("--undo-size", "1M")
	mustCall(t, s, "move_path", map[string]string{"source": "large", "destination": p.path("large")})
	expectToolError(t, s.Call("undo", undoArgs{}), "Error", "all that remains")
	if w.Read(p.path("large")) != large {
		t.Error("the file is in neither project")
	}
}

func TestGuardProject(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		if !w.HasGate() {
			t.Skip("stand-ins need the write gate")
		}
		w.Need("git")
		p, other := newProject(w, "app"), newProject(w, "other")
		w.MustOutside("cd ../app && git init -q && git add file && git commit -qm first")
		w.Write(p.path(".env"), "KEY="+canaryText+"\n")
		w.Write(other.path("file"), canaryText)
		settings := w.Write(p.path(".vscode/settings.json"), "{}")
		s := serveWarm(w)
		mustAllow(t, w, "--add-workspace", p.dir)

		p.run(t, s, "echo more >> file && git commit -qam second")
		mustUndo(t, s, undoArgs{})
		if log := w.MustOutside("git -C ../app log --format=%s"); log != "first\n" {
			t.Errorf("the commit is not undone: %q", log)
		}
		expectUnreadable(t, w, s, "cat ../app/.env")
		expectUnreadable(t, w, s, "cat ../other/file")
		expectRead(t, s, p.path(".env"), false, false)
		if r := s.Run("cat ../app/.env"); !strings.Contains(r.Stdout, "KEY=") {
			t.Errorf("there is no stand-in: %v", r)
		}
		id := expectHeld(t, s.Run("echo '[]' > ../app/.vscode/settings.json"), settings)
		expectContent(t, w, settings, "{}")
		expectApplied(t, w, id)
		expectContent(t, w, settings, "[]\n")
		hook := p.path(".git/hooks/pre-commit")
		expectProtected(t, w, s, hook, "echo true > "+hook)

		s = w.Serve("--read-only")
		expectContent(t, w, p.path("file"), s.MustRun("cat ../app/file"))
		expectToolError(t, p.overwrite(s), "Blocked", "")
		expectProtected(t, w, s, p.path("file"), "echo x > ../app/file")
	})
}

func TestProjectWithOnlyFileTools(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	p := newProject(w, "app")
	key := w.Write(p.path("server.pem"), canaryText)
	s := w.Serve("--tools", "files", "undo")
	expectToolError(t, p.overwrite(s), "Blocked", "")
	mustAllow(t, w, "--add-workspace", p.dir)
	if r := p.overwrite(s); r.IsError || strings.Contains(r.Text, "cannot be undone") {
		t.Error(r)
	}
	expectToolError(t, readByFileTool(s, key), "Blocked", "secret")
	expectStdout(t, p.cli("undo"), "modified: file")
	expectContent(t, w, p.path("file"), "old")
}

func TestProjectTakenBackWhileAJobRuns(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		w.Need("sh")
		p := newProject(w, "app")
		s := w.Serve()
		s.MustRun("printf kept > own")
		script := "until [ -e " + harness.Quote(w.Path("go")) + " ]; do sleep 0.05; done; printf job > by-job"
		earlier := s.Call("run_command", jobArgs{Command: script, Background: true})
		mustAllow(t, w, "--add-workspace", p.dir)
		mustCall(t, s, "change_directory", map[string]string{"path": p.dir})
		job := s.Call("run_command", jobArgs{Command: script, Background: true})
		s.MustRun("printf new > file")

		mustAllow(t, w, "--remove", "--add-workspace", p.dir)
		expectToolError(t, s.Run("printf late > file"), "Error", "It is now")
		expectToolError(t, p.overwrite(s), "Blocked", "")
		expectToolError(t, s.Call("undo", undoArgs{}), "Error", "no longer granted")
		expectContent(t, w, "own", "kept")
		tryInJail(t, s, "printf late > "+harness.Quote(p.path("file")))
		// With labels, a folder stays writable while an older job runs.
		if w.Mode != harness.Labels && w.Mode != harness.JobOnly {
			expectContent(t, w, p.path("file"), "new")
		}

		w.Write("go", "")
		for _, id := range []string{earlier.Job, job.Job} {
			if r := s.Call("read_job", jobArgs{Job: id, WaitSecs: 30}); !r.Exited(0) {
				t.Fatal(r)
			}
		}
		expectContent(t, w, "by-job", "job")
		expectStdout(t, p.cli("history"), "created: by-job")

		// Once no job is left, the server lets go of the project's state, and takes it up again with the grant.
		harness.Eventually(t, "the project's state is removed", func() bool {
			s.MustRun("true")
			return strings.Contains(w.CLI("clean", "--all").Stdout, "Removed the state of "+p.dir)
		})
		mustAllow(t, w, "--add-workspace", p.dir)
		p.run(t, s, "rm by-job")
		expectStdout(t, w.CLI("clean", "--all"), "Left the state of "+p.dir)
		mustUndo(t, s, undoArgs{})
		expectContent(t, w, p.path("by-job"), "job")
	})
}

func TestProjectWithAServerOfItsOwn(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("sh")
	if !w.HasGate() {
		t.Skip("only the write gate tells who made a change")
	}
	p := newProject(w, "app")
	mustAllow(t, w, "--add-workspace", p.dir)
	s := w.Serve()
	own := w.Start(w.Command(w.Binary, append([]string{"--workspace", p.dir}, w.ModeFlags()...)...))
	own.Handshake()

	// The user and the other server write in the project while a command of this one runs there.
	pending := s.Begin("run_command", harness.Args{
		Command: "printf a > by-granted; until [ -e by-user ]; do sleep 0.05; done", Cwd: p.dir,
	})
	harness.Eventually(t, "the command runs", func() bool { return w.Exists(p.path("by-granted")) })
	own.MustRun("printf b > by-own")
	w.Write(p.path("by-user"), "c")
	if c := changesOf(pending.Result()); !slices.Equal(c.Created, []string{p.shown("by-granted")}) {
		t.Errorf("the report is %+v", c)
	}
	expectStdout(t, p.cli("history"), "created: by-granted", "created: by-own")
	mustUndo(t, s, undoArgs{})
	expectContent(t, w, p.path("by-granted"), "")
	expectContent(t, w, p.path("by-own"), "b")
	mustUndo(t, own, undoArgs{})
	expectContent(t, w, p.path("by-own"), "")
	expectContent(t, w, p.path("by-user"), "c")
}

func TestProjectsThatCannotBeAdded(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("sh")
	p, listed := newProject(w, "code/app"), newProject(w, "listed")
	w.Write(listed.path(".terminalmcp"), "ls\n")
	s := serveWarm(w)
	mustAllow(t, w, "--add-workspace", p.dir)
	for folder, want := range map[string]string{
		filepath.Dir(p.dir): "contains the workspace",
		listed.dir:          "a whitelist of its own",
		w.Path("../typo"):   "no such folder",
		w.State:             "termjail keeps its own files",
		listed.path("file"): "that is a file",
	} {
		if got := w.CLI("allow", "--add-workspace", folder); got.Code != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: %v", folder, got)
		}
	}
	got := mustAllow(t, w, "--add-workspace", w.Mkdir("inner"), w.Mkdir(p.path("inner")))
	if strings.Count(got.Stderr, "part of the workspace already") != 2 || strings.Contains(got.Stdout, "inner") {
		t.Error(got)
	}

	// In the project, and beneath it, termjail allow says that the running server is not meant.
	p.run(t, s, "true")
	got = project{w, p.path("inner")}.cli("allow", "example.com")
	if !strings.Contains(got.Stderr, "is "+p.dir+".") || !strings.Contains(got.Stderr, "The server of "+w.Workspace) {
		t.Error(got)
	}
	if got := listed.cli("allow", "example.com"); !strings.Contains(got.Stderr, "none has run there yet") {
		t.Error(got)
	}

	if err := os.Rename(p.dir, p.dir+"-away"); err != nil {
		t.Fatal(err)
	}
	if r := s.Run("printf x > own"); !r.OK() || !r.Noted("it is gone") {
		t.Error(r)
	}
	mustUndo(t, s, undoArgs{})
	if err := os.Rename(p.dir+"-away", p.dir); err != nil {
		t.Fatal(err)
	}
	if r := p.run(t, s, "rm file"); !r.Noted("What was granted in") {
		t.Error(r)
	}
	mustUndo(t, s, undoArgs{})
	expectContent(t, w, p.path("file"), "old")
}

func TestProjectBesideTwoWorkspaces(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("sh")
	second, p := newProject(w, "second"), newProject(w, "app")
	s := w.Serve("--workspace", second.dir)
	if c := changesOf(second.run(t, s, "printf new > file")); c.ID != "1" || c.Modified[0] != "../second/file" {
		t.Errorf("the report is %+v", c)
	}
	mustAllow(t, w, "--add-workspace", p.dir)
	mustUndo(t, s, undoArgs{ID: "1"})
	expectContent(t, w, second.path("file"), "old")
	p.run(t, s, "rm file")
	expectStdout(t, second.cli("history"), "modified: ../second/file")
	expectStdout(t, p.cli("undo"), "created: file")
}

func TestProjectsThatShareARepository(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("sh", "git")
	p := newProject(w, "app")
	w.MustOutside("cd ../app && git init -q && git add file && git commit -qm first && " +
		"git worktree add -q ../one && git worktree add -q ../two")
	one := project{w, w.Path("../one")}
	s := w.Serve()
	expectCommitUndone := func() {
		t.Helper()
		one.run(t, s, "echo more >> file && git commit -qam second")
		mustUndo(t, s, undoArgs{})
		if got := w.MustOutside("cd ../one && git log --format=%s && git status --short"); got != "first\n" {
			t.Fatalf("the commit is not undone: %q", got)
		}
	}
	mustAllow(t, w, "--add-workspace", one.dir, w.Path("../two"))
	expectCommitUndone()
	mustAllow(t, w, "--add-workspace", p.dir)
	expectCommitUndone()
	s.Stop()
	s = w.Serve()
	expectCommitUndone()
}

func TestProjectThatIsClonedAgainEndsNoJob(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		w.Need("sh")
		p := newProject(w, "app")
		mustAllow(t, w, "--add-workspace", p.dir)
		s := w.Serve()
		job := s.Call("run_command", jobArgs{Command: "sleep 600", Background: true})
		w.MustOutside("mv ../app ../former && mkdir ../app && printf fresh > ../app/file")
		p.run(t, s, "printf new > file")
		mustUndo(t, s, undoArgs{})
		expectContent(t, w, p.path("file"), "fresh")
		if r := s.Call("stop_job", jobArgs{Job: job.Job}); r.Status != "stopped" {
			t.Error(r)
		}
	})
}

// TestProjectOfTheDefaultWorkspace starts the server as Claude Desktop does, in a folder that is unfit.
func TestProjectOfTheDefaultWorkspace(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("sh")
	home := project{w, w.Home}
	p := project{w, w.Mkdir(home.path("code/app"))}
	w.Write(home.path(".cargo/config.toml"), "")
	cmd := w.Command(w.Binary, w.ModeFlags()...)
	cmd.Dir = w.Home
	s := w.Start(cmd)
	s.Handshake()
	s.MustRun("true")

	expectStdout(t, home.cli("allow", "--add-workspace", p.dir), "Granted in "+home.path("termjail-workspace"))
	p.run(t, s, `printf %s "$__CARGO_TEST_ROOT" > root`)
	expectContent(t, w, p.path("root"), home.path("code"))
	expectStdout(t, p.cli("undo"), "deleted: root")
}

func TestProjectOnRequest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	p := newProject(w, "app")
	s := w.Serve()
	request := func(folder string) (answer struct{ Status, ID string }) {
		t.Helper()
		arguments := map[string]string{"setting": "workspace", "value": folder, "reason": "the user's other project"}
		if r := mustCall(t, s, "request_access", arguments); json.Unmarshal(r.Structured, &answer) != nil {
			t.Fatal(r)
		}
		return answer
	}
	asked := request(p.dir)
	expectToolError(t, p.overwrite(s), "Blocked", "")
	if got := p.cli("approve", asked.ID); asked.Status != "waiting" || got.Code != 0 {
		t.Fatal(asked, got)
	}
	if r := p.overwrite(s); r.IsError || !strings.Contains(r.Text, "The workspace is now") {
		t.Fatal(r)
	}
	if inner := request(w.Mkdir(p.path("inner"))); inner.Status != "granted" {
		t.Errorf("a folder in the project is %s", inner.Status)
	}

	// The grant ends with the server, and the history stays.
	s.Stop()
	expectToolError(t, p.overwrite(w.Serve()), "Blocked", "")
	expectStdout(t, p.cli("undo"), "modified: file")
	expectContent(t, w, p.path("file"), "old")
}
