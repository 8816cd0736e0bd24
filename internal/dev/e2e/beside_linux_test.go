package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// teamProject makes a repository with tracked settings, its origin, and a teammate's clone in ../out/mate.
const teamProject = `git init -q -b main && mkdir .vscode && echo one | tee a .mcp.json .vscode/settings.json >/dev/null
git add -A && git commit -qm one && git clone -q --bare . ../out/origin && git clone -q ../out/origin ../out/mate
git remote add origin ../out/origin && git fetch -q && git branch -qu origin/main
`

// eachGatedMode runs a test in the modes that most users have, if they have the write gate.
func eachGatedMode(t *testing.T, test func(t *testing.T, w *harness.World)) {
	t.Helper()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		w.Need("git", "sh")
		if !w.HasGate() {
			harness.SkipMissing(t, "gate")
		}
		test(t, w)
	})
}

// serveBesideJob starts a server in which a job keeps writing a log, as a dev server does.
func serveBesideJob(t *testing.T, w *harness.World) *harness.Server {
	t.Helper()
	s := w.Serve("--allow-read", w.Out)
	const devServer = "mkdir -p tmp; echo '*' > tmp/.gitignore; while :; do date >> tmp/dev.log; sleep .05; done"
	if r := s.Call("run_command", jobArgs{Command: devServer, Background: true}); r.Job == "" {
		t.Fatalf("no job was started: %v", r)
	}
	harness.Eventually(t, "the job to write", func() bool { return w.Exists("tmp/dev.log") })
	return s
}

// A waitingChange is the field held of a result.
type waitingChange struct {
	ID    string   `json:"id"`
	Paths []string `json:"paths"`
}

func waitingIn(t *testing.T, r harness.Result) waitingChange {
	t.Helper()
	var result struct {
		Held waitingChange `json:"held"`
	}
	if err := json.Unmarshal(r.Structured, &result); err != nil {
		t.Fatalf("%v: %v", err, r)
	}
	slices.Sort(result.Held.Paths)
	return result.Held
}

// runHolding runs a command that must succeed, and have exactly these paths held. It returns the id.
func runHolding(t *testing.T, s *harness.Server, command string, paths ...string) string {
	t.Helper()
	r := s.For(t).Run("set -e; " + command)
	waiting := waitingIn(t, r)
	if !r.OK() || !slices.Equal(waiting.Paths, paths) {
		t.Fatalf("%s\nheld %q, want %q: %v", command, waiting.Paths, paths, r)
	}
	return waiting.ID
}

// expectOutside checks what a script of the user's prints, apart from how the words are spaced.
func expectOutside(t *testing.T, w *harness.World, script, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(w.For(t).MustOutside("set -e; "+script)), " "); got != want {
		t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

// TestBesideAJobTheUsersWorkIsUntouched has the user work while a job runs, and looks at the files once
// the guard has had every chance to act on them.
func TestBesideAJobTheUsersWorkIsUntouched(t *testing.T) {
	t.Parallel()
	cases := []struct{ name, work, check, want string }{
		{
			"new settings",
			"mkdir .claude .idea sub; echo mine | tee .claude/settings.local.json .idea/workspace.xml sub/.mcp.json",
			"cat .claude/settings.local.json .idea/workspace.xml sub/.mcp.json", "mine mine mine",
		},
		{
			"a file that is written slowly",
			"mkdir .idea; { echo first; sleep 1.2; echo last; } > .idea/workspace.xml",
			"cat .idea/workspace.xml", "first last",
		},
		{
			"many saves",
			`for i in $(seq 200); do echo $i > .vscode/new; mv .vscode/new .vscode/settings.json; echo $i > .mcp.json
			test "$(cat .vscode/settings.json)" = $i; done`,
			"cat .vscode/settings.json .mcp.json", "200 200",
		},
		{
			"git's config and hooks",
			"git config core.editor vi; git config user.signingkey KEY; echo mine > .git/hooks/pre-push",
			"git config core.editor; git config user.signingkey; cat .git/hooks/pre-push", "vi KEY mine",
		},
		{"a removal", "rm -r .vscode .mcp.json", "git status --porcelain", "D .mcp.json D .vscode/settings.json"},
		{
			"stash",
			"mkdir .claude; echo mine | tee .claude/x .mcp.json; git stash -qu; sleep .3; git stash pop -q",
			"cat .claude/x .mcp.json", "mine mine",
		},
		{
			"rebase",
			`for i in 2 3; do echo $i > .mcp.json; git commit -qam $i; done
			GIT_SEQUENCE_EDITOR=: git rebase -qi --exec 'sleep .3; test -e ../out/ok && cat .mcp.json >> ../out/ran' HEAD~2 || :
			sleep .3; touch ../out/ok; git rebase --continue`,
			"cat ../out/ran", "3",
		},
		{
			"pull",
			`(cd ../out/mate; mkdir .zed; echo two | tee .mcp.json .zed/x b; git rm -qr .vscode; git add -A; git commit -qm two
			git push -q); git pull -q`,
			"cat .mcp.json .zed/x b; test ! -e .vscode; git status --porcelain", "two two two",
		},
		{
			"an agent's work tree",
			"git worktree add -q .claude/worktrees/f; echo mine > .claude/worktrees/f/a",
			"cat .claude/worktrees/f/a .claude/worktrees/f/.mcp.json", "mine one",
		},
		{
			"a clone that is moved",
			"git clone -q . c; git -C c config core.pager less; mv c d",
			"git -C d config core.pager; cat d/.mcp.json", "less one",
		},
	}
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				w := world.Fresh(t)
				w.MustOutside(teamProject)
				s := serveBesideJob(t, w)
				w.MustOutside("set -e; " + c.work)
				if r := s.Run("true"); len(r.Notes) > 0 {
					t.Errorf("the next result has notes: %v", r)
				}
				s.Stop()
				w.Run("true") // This is the next start.
				expectOutside(t, w, c.check, c.want)
			})
		}
	})
}

// TestBesideAJobWhatTheUserProtectsIsProtected checks that the gate knows of the user's new files at once.
func TestBesideAJobWhatTheUserProtectsIsProtected(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside(teamProject)
		s := serveBesideJob(t, w)
		w.MustOutside("mkdir h; echo mine > h/pre-commit; git config core.hooksPath h; ln .mcp.json alias")
		runHolding(t, s, "echo x > h/pre-commit; if echo x > alias; then exit 1; fi", "h/pre-commit")
		expectOutside(t, w, "cat h/pre-commit .mcp.json", "mine one")
	})
}

func TestBesideAJobADeclinedChangeStaysDeclined(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		const job = "echo x > .mcp.json; until test -e go; do sleep .02; done; echo x > opencode.json"
		started := s.Call("run_command", jobArgs{Command: job, Background: true})
		var id string
		harness.Eventually(t, "the change to be held", func() bool {
			id = waitingIn(t, s.Call("read_job", jobArgs{Job: started.Job})).ID
			return id != ""
		})
		if out := w.CLI("approve", id, "--decline"); out.Code != 0 {
			t.Fatal(out)
		}
		w.Write("go", "")
		r := s.Call("read_job", jobArgs{Job: started.Job, WaitSecs: 60, WaitFor: "never"})
		if got := waitingIn(t, r).Paths; !slices.Equal(got, []string{"opencode.json"}) {
			t.Errorf("held %q: %v", got, r)
		}
	})
}

func TestMovingToAProtectedPathLosesNothing(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside("mkdir .claude data; echo mine | tee notes.md data/x; sleep .1")
		s := w.Serve()
		id := runHolding(t, s, "mv notes.md .claude; ! mv data .claude", ".claude/notes.md", "notes.md")
		expectOutside(t, w, "cat notes.md data/x; ls .claude", "mine mine")
		mustApprove(t, w, id)
		expectOutside(t, w, "cat .claude/notes.md; ls", "mine data")

		const size = 40 << 20
		r := s.Run(fmt.Sprintf("head -c %d /dev/zero > .claude/large", size))
		kept := w.MustOutside("find " + harness.Quote(w.State) + " -name large -exec wc -c {} +")
		if fields := strings.Fields(kept); len(fields) != 2 || fields[0] != strconv.Itoa(size) || !r.Noted(fields[1]) {
			t.Errorf("a file that is too large to hold is kept as %q: %v", kept, r)
		}
	})
}

func TestANewHookCanBeMadeExecutable(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside(teamProject)
		id := runHolding(t, w.Serve(), `mkdir -p .claude/hooks; echo x > .claude/hooks/h; chmod +x .claude/hooks/h
			git add -A; git diff --cached --quiet; install -m 640 a .vscode/m`, ".claude/hooks/h", ".vscode/m")
		expectOutside(t, w, "test ! -e .claude", "")
		mustApprove(t, w, id)
		expectOutside(t, w, "test -x .claude/hooks/h; stat -c %a .vscode/m", "640")
	})
}

// TestEditOfAnInstalledFileSparesTheStore edits a file that the user's package manager has linked to its store.
func TestEditOfAnInstalledFileSparesTheStore(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		const edit = "echo patched >> node_modules/a.js && chmod 755 node_modules/b.js && cat node_modules/a.js"
		const install = "rm -rf node_modules && mkdir node_modules && ln ../out/store node_modules/a.js && " +
			"ln ../out/store node_modules/b.js"
		const describeStore = "cat ../out/store; stat -c %a ../out/store"
		w.Write("../out/store", "original\n")
		before := w.MustOutside(install + " && " + describeStore)
		if got := w.Serve().MustRun(edit); got != "original\npatched\n" {
			t.Errorf("the edited file holds %q", got)
		}
		if got := w.MustOutside(describeStore); got != before {
			t.Errorf("the store has %q, and had %q", got, before)
		}
		w.MustOutside(install + " && " + edit)
		if got := w.MustOutside(describeStore); got == before {
			t.Error("the control did not change the store")
		}
	})
}
