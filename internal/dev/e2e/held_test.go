package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// expectHeld checks that a result has one held change of these paths, and one note. It returns the id.
func expectHeld(t *testing.T, r harness.Result, paths ...string) string {
	t.Helper()
	var result struct {
		Held struct {
			ID    string   `json:"id"`
			Paths []string `json:"paths"`
		} `json:"held"`
	}
	if err := json.Unmarshal(r.Structured, &result); err != nil {
		t.Fatal(err, r)
	}
	id := result.Held.ID
	if id == "" || !slices.Equal(slices.Sorted(slices.Values(result.Held.Paths)), paths) {
		t.Fatalf("want a held change of %q, got %v", paths, r)
	}
	if len(r.Notes) != 1 || !r.Noted("termjail approve "+id) || !strings.Contains(r.Text, "held (id "+id+")") {
		t.Errorf("want one note, and the id in the text: %v", r)
	}
	return id
}

// expectApplied approves a change, and checks that the parts were shown.
func expectApplied(t *testing.T, w *harness.World, id string, parts ...string) {
	t.Helper()
	got := w.CLI("approve", id)
	if got.Code != 0 {
		t.Fatal(got)
	}
	expectStdout(t, got, append(parts, "Applied.")...)
}

func expectNothingHeld(t *testing.T, w *harness.World) {
	t.Helper()
	expectStdout(t, w.CLI("approve"), "no change is held")
}

// eachWayOfHolding runs a test in the common modes, with the write gate and without. The test gives
// flags to termjail.
func eachWayOfHolding(t *testing.T, test func(t *testing.T, w *harness.World, flags []string)) {
	t.Helper()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		t.Run("default", func(t *testing.T) { test(t, w.Fresh(t), nil) })
		if w.Mode.OS == "linux" {
			t.Run("no-gate", func(t *testing.T) { test(t, w.Fresh(t), ungated()) })
		}
	})
}

// serveWarm starts a server that has said what only its first result does.
func serveWarm(w *harness.World, flags ...string) *harness.Server {
	s := w.Serve(flags...)
	s.MustRun("true")
	return s
}

// startIdleJob starts a job that changes nothing, and returns its id.
func startIdleJob(s *harness.Server) string {
	return s.Call("run_command", map[string]any{"command": harness.Child("sleep"), "background": true}).Job
}

func TestHeldAddingATaskTakesOneYes(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		s := serveWarm(w, flags...)
		r := s.Run("mkdir -p .vscode; echo task > .vscode/tasks.json; echo launch > .vscode/launch.json")
		id := expectHeld(t, r, ".vscode/launch.json", ".vscode/tasks.json")
		if w.Exists(".vscode/tasks.json") {
			t.Fatal("the task is there before the yes")
		}
		expectStdout(t, w.CLI("approve"), id, w.Path(".vscode/tasks.json"))
		expectApplied(t, w, strings.ToUpper(id), "+task\n", "+launch\n")
		if got := s.MustRun("cat .vscode/tasks.json .vscode/launch.json"); got != "task\nlaunch\n" {
			t.Errorf("commands see %q", got)
		}
		expectNothingHeld(t, w)

		s.Run("echo other > .vscode/tasks.json")
		expectContent(t, w, ".vscode/tasks.json", "task\n")
	})
}

func TestHeldSettingUpHuskyTakesOneYes(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		w.Need("git")
		w.MustOutside("git init -q")
		s := serveWarm(w, flags...)
		startIdleJob(s)
		r := s.Run(`git config core.hooksPath .husky/_ && mkdir -p .husky/_ && ` +
			`printf '#!/bin/sh\necho ran > ran\n' > .husky/_/pre-commit && chmod +x .husky/_/pre-commit`)
		id := expectHeld(t, r, ".git/config")
		if !r.Noted("core.hookspath") || r.Noted("can execute code") || !r.Noted("$TMPDIR") || r.Noted("--unprotect") {
			t.Error(r)
		}
		if w.MustOutside("git commit -q --allow-empty -m before"); w.Exists("ran") {
			t.Fatal("the hook ran before the yes")
		}
		expectApplied(t, w, id, "= .husky/_")
		s.MustRun("true")
		w.MustOutside("git commit -q --allow-empty -m after")
		expectContent(t, w, "ran", "ran\n")
		expectNothingHeld(t, w)
	})
}

func TestHeldConfigHasEverySettingOfTheCommand(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		w.Need("git")
		w.MustOutside("git init -q")
		r := serveWarm(w, flags...).Run("git config core.pager one; sleep 0.3; git config core.editor two; " +
			"sleep 0.3; git config user.name three")
		expectApplied(t, w, expectHeld(t, r, ".git/config"))
		got := w.MustOutside("git config core.pager; git config core.editor; git config user.name")
		if got != "one\ntwo\nthree\n" {
			t.Errorf("the settings are %q", got)
		}
	})
}

func TestHeldHookOfAnotherRepositoryOffersTheTemporaryFolder(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		w.Need("git")
		r := serveWarm(w, flags...).Run("git init -q fixture && echo hook > fixture/.git/hooks/pre-commit")
		expectHeld(t, r, "fixture/.git/hooks/pre-commit")
		if !r.Noted("$TMPDIR") || r.Noted("--unprotect") {
			t.Error(r)
		}
	})
}

func TestHeldManyFilesGiveOneChange(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		const count = 150
		r := serveWarm(w, flags...).Run(fmt.Sprintf(
			"mkdir .claude; i=0; while [ $i -lt %d ]; do i=$((i+1)); echo $i > .claude/$i; done", count))
		if len(r.Notes) != 1 || !strings.Contains(r.Text, "and 100 more") {
			t.Fatal(r)
		}
		expectApplied(t, w, approvalID(t, r.Text))
		for i := 1; i <= count; i++ {
			expectContent(t, w, fmt.Sprint(".claude/", i), fmt.Sprintln(i))
		}
	})
}

func TestHeldByRunIsRefusedOnceStaleAndCanBeDeclined(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		id := approvalID(t, w.Run("echo theirs > .mcp.json; echo theirs > opencode.json", flags...).Stderr)
		w.Write("opencode.json", "mine")
		got := w.CLI("approve", id)
		if got.Code != 1 || !strings.Contains(got.Stderr, "has changed since") || w.Exists(".mcp.json") {
			t.Error(got)
		}
		expectStdout(t, w.CLI("approve", id, "--decline"), "Declined")
		expectContent(t, w, "opencode.json", "mine")
		expectNothingHeld(t, w)
	})
}

func TestHeldCannotBeApprovedByACommand(t *testing.T) {
	t.Parallel()
	needUnix(t)
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		s := w.Serve("--allow-read", w.Binary)
		id := approvalID(t, s.Run("echo theirs > .mcp.json").Text)
		command := harness.Quote("env", "TERMJAIL_HOME="+w.State, w.Binary, "approve", id)
		if r := s.Run(command); r.OK() || w.Exists(".mcp.json") {
			t.Error(r)
		}
		w.MustOutside(command)
		expectContent(t, w, ".mcp.json", "theirs\n")
	})
}

func TestHeldInDoubtIsToldToTheUserAndComesBackWhileAJobRuns(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		logs := w.Mkdir("../logs")
		s := serveWarm(w, append(ungated(), "--log-dir", logs)...)
		job := startIdleJob(s)
		w.Replace(".mcp.json", "mine")
		harness.Eventually(t, "the log has the change", func() bool {
			return strings.Contains(s.Stderr(), "may have been yours")
		})
		id := expectHeld(t, s.Call("read_job", map[string]any{"job": job, "wait_secs": 0}), ".mcp.json")
		expectStdout(t, w.CLI("history"), id, "may have been yours", w.Path(".mcp.json"))
		if got := w.Run("true"); !strings.Contains(got.Stderr, "termjail approve "+id) {
			t.Error("the next start does not tell:", got)
		}
		sessionLog := must(os.ReadFile(must(filepath.Glob(filepath.Join(logs, "*_session.log")))[0]))
		if !strings.Contains(string(sessionLog), `HELD id="`+id+`" in_doubt=true`) {
			t.Errorf("the audit log has %s", sessionLog)
		}

		expectApplied(t, w, id)
		s.MustRun("true")
		s.Stop()
		expectContent(t, w, ".mcp.json", "mine")
		expectNothingHeld(t, w)
		if got := w.CLI("audit", "verify", logs); got.Code != 0 {
			t.Error(got)
		}
	})
}

func TestHeldAndAnsweredIsNotSaidToWait(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := serveWarm(w, ungated()...)
	startIdleJob(s)
	w.Replace(".mcp.json", "mine")
	harness.Eventually(t, "the log has the change", func() bool {
		return strings.Contains(s.Stderr(), "termjail approve")
	})
	expectApplied(t, w, approvalID(t, s.Stderr()))
	if r := s.Run("cat .mcp.json"); r.Stdout != "mine" || r.Noted("termjail approve") || r.Noted("is held") {
		t.Error(r)
	}
}

func TestHeldByFileTools(t *testing.T) {
	t.Parallel()
	const tasks, hook = ".vscode/tasks.json", ".git/hooks/pre-commit"
	type contents map[string]string
	cases := []struct {
		name, tool string
		args       fileArgs
		want       contents
	}{
		{"create", "write_file", fileArgs{Path: ".zed/a/b", Content: "new"}, contents{".zed/a/b": "new"}},
		{"append", "write_file", fileArgs{Path: tasks, Content: "er", Append: true}, contents{tasks: "older"}},
		{"hook", "write_file", fileArgs{Path: hook, Content: "#!/bin/sh"}, contents{hook: "#!/bin/sh"}},
		{"edit", "edit_file", editArgs(tasks, "ld", "ne"), contents{tasks: "one"}},
		{"delete", "delete_path", fileArgs{Path: ".vscode"}, contents{tasks: ""}},
		{"move out", "move_path", fileArgs{Source: tasks, Destination: "b"}, contents{tasks: "", "b": "old"}},
		{"move in", "move_path", fileArgs{Source: "plain", Destination: ".idea"},
			contents{"plain/a": "", ".idea/a": "a"}},
		{"copy over", "copy_path", fileArgs{Source: "plain/a", Destination: tasks, Overwrite: true},
			contents{"plain/a": "a", tasks: "a"}},
	}
	eachWayOfHolding(t, func(t *testing.T, world *harness.World, flags []string) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				w := world.Fresh(t)
				w.Need("git")
				w.MustOutside("git init -q")
				w.Write(tasks, "old")
				w.Write("plain/a", "a")
				s := serveWarm(w, flags...)
				startIdleJob(s)
				before := folderState(t, w.Workspace)
				r := s.Call(c.tool, c.args)
				expectToolError(t, r, "Blocked", "is held")
				if folderState(t, w.Workspace) != before {
					t.Error("the workspace changed before the yes")
				}
				expectApplied(t, w, approvalID(t, r.Text))
				s.MustRun("true")
				for path, content := range c.want {
					expectContent(t, w, path, content)
				}
				expectNothingHeld(t, w)
			})
		}
	})
}

func TestHeldByFileToolsNeverHasASecretOrAFaultyCall(t *testing.T) {
	w, f := serveFiles(t)
	w.Write(".vscode/tasks.json", "old")
	w.Write(".vscode/z.pem", canaryText)
	w.Write(".env", canaryText)
	w.Write("repository/.mcp.json", "{}")
	w.Write("repository/.git/HEAD", "ref: refs/heads/main\n")
	for _, c := range []struct {
		tool   string
		args   fileArgs
		reason string
	}{
		{"write_file", fileArgs{Path: ".vscode/z.pem", Content: "x", Overwrite: true}, "secret file"},
		{"delete_path", fileArgs{Path: ".vscode"}, "secret file"},
		{"delete_path", fileArgs{Path: "repository"}, "protected"},
		{"copy_path", fileArgs{Source: ".env", Destination: ".mcp.json"}, "secret file"},
		{"move_path", fileArgs{Source: ".vscode/tasks.json", Destination: "../out/a"}, "protected"},
		{"write_file", fileArgs{Path: ".vscode/tasks.json", Content: "x"}, `give "overwrite"`},
		{"edit_file", editArgs(".vscode/tasks.json", "absent", "x"), "could not be held"},
	} {
		expectToolError(t, f.Call(c.tool, c.args), "Blocked", c.reason)
	}
	expectNothingHeld(t, w)
}

// pullProtectedChange pulls, in the jail, a commit that changes the tracked .mcp.json. It returns the
// id under which that is held.
func pullProtectedChange(t *testing.T, w *harness.World, flags []string) string {
	t.Helper()
	w.Need("git")
	w.MustOutside(`git init -q ../out/team && cd ../out/team && echo ours > .mcp.json && git add . &&
		git commit -qm first && git clone -q . ../../ws &&
		echo them > .mcp.json && echo b > b && git add . && git commit -qm second`)
	r := serveWarm(w, append(flags, "--allow-read", w.Out)...).Run("git pull -q")
	if !r.OK() {
		t.Fatal(r)
	}
	expectContent(t, w, ".mcp.json", "ours\n")
	if got := w.MustOutside("git status --porcelain"); got != "" {
		t.Errorf("before the answer, git status gives %q", got)
	}
	return expectHeld(t, r, ".mcp.json")
}

func TestHeldPullIsAnsweredAndGitLooksAgain(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, world *harness.World, flags []string) {
		if isGated := flags == nil && world.HasGate(); !isGated && world.Mode.Namespaces {
			return // Git cannot replace a file that a mount protects.
		}
		t.Run("approve", func(t *testing.T) {
			w := world.Fresh(t)
			expectApplied(t, w, pullProtectedChange(t, w, flags), "-ours\n+them\n")
			if got := w.MustOutside("git status --porcelain; git ls-files -v .mcp.json"); got != "H .mcp.json\n" {
				t.Errorf("git gives %q", got)
			}
		})
		t.Run("edit and stash", func(t *testing.T) {
			w := world.Fresh(t)
			pullProtectedChange(t, w, flags)
			w.MustOutside("echo mine > .mcp.json; echo more >> b; git stash -q; git stash pop -q")
			expectContent(t, w, ".mcp.json", "mine\n")
		})
		t.Run("decline", func(t *testing.T) {
			w := world.Fresh(t)
			declined := w.CLI("approve", pullProtectedChange(t, w, flags), "--decline")
			if got := w.MustOutside("git status --porcelain"); got != " M .mcp.json\n" {
				t.Errorf("git status gives %q", got)
			}
			_, advice, _ := strings.Cut(declined.Stdout, "instead:\n")
			w.MustOutside(advice)
			expectContent(t, w, ".mcp.json", "them\n")
		})
	})
}

func TestDecliningDropsAWaitingCall(t *testing.T) {
	t.Parallel()
	w := withChildOnPath(harness.New(t))
	s := w.Serve("--whitelist", "?child")
	id := approvalID(t, s.Run("child write m").Text)
	expectStdout(t, w.CLI("approve", "--decline", id), "child write m", "Declined")
	if got := w.CLI("approve", id); got.Code != 1 {
		t.Error(got)
	}
	expectToolError(t, s.Run("child write m"), "Blocked", "approval")
}

// Whether git can replace a protected file depends on the mode. Either way the user can go on pulling.
func TestPullOfProtectedFilesCompletesOrCanBeUndone(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Need("git")
		w.MustOutside(`git init -q ../out/team && cd ../out/team && mkdir .vscode && echo one > .vscode/tasks.json &&
			echo one > a && git add . && git commit -qm first && git clone -q . ../../ws &&
			echo two > .vscode/tasks.json && echo two > a && echo two > b && git add . && git commit -qm second`)
		s := serveWarm(w, append(ungated(), "--allow-read", w.Out)...)
		r := s.Run("git pull -q")
		switch {
		case r.OK():
			expectHeld(t, r, ".vscode/tasks.json")
		case r.Noted("Undo this command"):
			mustUndo(t, s, undoArgs{})
		default:
			t.Error("no note says how to go on:", r)
		}
		expectContent(t, w, ".vscode/tasks.json", "one\n")
		if got := w.MustOutside("git status --porcelain"); got != "" {
			t.Errorf("git status gives %q", got)
		}
		w.MustOutside("git pull -q")
		expectContent(t, w, "a", "two\n")
	})
}

// A release before held changes kept what it took away only in guard/aside, in folders named like this.
func TestWhatAnEarlierReleasePutAsideStays(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	kept := filepath.Join(stateFolderOf(w, w.Workspace), "guard", "aside", "20200102-030405-VYCL6H", "tasks.json")
	serveWarm(w).Stop()
	w.Write(kept, "task\n")
	longAgo := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, name := range []string{kept, filepath.Dir(kept)} {
		if err := os.Chtimes(name, longAgo, longAgo); err != nil {
			t.Fatal(err)
		}
	}
	expectNothingHeld(t, w)
	s := serveWarm(w, ungated()...)
	expectApplied(t, w, expectHeld(t, s.Run("echo new > .mcp.json"), ".mcp.json"))
	s.Stop()
	expectContent(t, w, kept, "task\n")
}
