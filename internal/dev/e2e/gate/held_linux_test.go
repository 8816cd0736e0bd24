package gate

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A project is a workspace with a running server.
type project struct {
	*harness.World
	t      *testing.T
	server *harness.Server
}

// newProject makes a repository whose .mcp.json holds "one", and runs the user's setup in it. Once the
// server runs, it adds the branch "mate", which is thus not the user's own. There the file holds "theirs".
func newProject(t *testing.T, world *harness.World, setup string) project {
	t.Helper()
	p := project{World: world.Fresh(t), t: t}
	p.Need("git", "sh")
	p.MustOutside(`set -e; git init -q -b main; echo one | tee a .mcp.json; git add -A; git commit -qm one
		git clone -q . ../out/mate; (cd ../out/mate; echo theirs > .mcp.json; git commit -qam theirs)
		` + setup)
	p.server = p.Serve()
	p.run("true")
	p.MustOutside("git fetch -q ../out/mate main:mate")
	return p
}

// run runs a command that must succeed, and have exactly these paths held. It returns the id.
func (p project) run(command string, paths ...string) string {
	p.t.Helper()
	r := p.server.Run("set -e; " + command)
	var result struct {
		Held struct {
			ID    string   `json:"id"`
			Paths []string `json:"paths"`
		} `json:"held"`
	}
	err := json.Unmarshal(r.Structured, &result)
	slices.Sort(result.Held.Paths)
	if err != nil || !r.OK() || !slices.Equal(result.Held.Paths, paths) {
		p.t.Fatalf("%s\nheld %q, want %q: %v", command, result.Held.Paths, paths, r)
	}
	return result.Held.ID
}

// expect checks what a script of the user's prints, apart from how the words are spaced.
func (p project) expect(script, want string) {
	p.t.Helper()
	if got := strings.Join(strings.Fields(p.MustOutside("set -e; "+script)), " "); got != want {
		p.t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

// answer runs termjail approve, and returns what that prints.
func (p project) answer(args ...string) string {
	p.t.Helper()
	out := p.CLI(append([]string{"approve"}, args...)...)
	if out.Code != 0 {
		p.t.Fatalf("approve: %v", out)
	}
	return out.Stdout
}

const commitOurs = "echo ours > .mcp.json; git commit -qam ours"

// TestHeldConflictIsAsInPlainGit has the user go on from a conflict that arose in the jail. The control is
// a conflict that arose outside.
func TestHeldConflictIsAsInPlainGit(t *testing.T) {
	t.Parallel()
	const sides = "; git show HEAD:.mcp.json | grep -v '^[<=>]' | sort; git ls-tree --name-only HEAD"
	const both, ours = "ours theirs .mcp.json a", "ours .mcp.json a"
	cases := []struct{ name, setup, start, next, want string }{
		{"commit all", "", "merge", "git commit -qam merged", both},
		{"commit", "", "merge", "if git commit -qm merged >/dev/null 2>&1; then exit 1; fi", ours},
		{"abort", "", "merge", "git merge --abort; git status --porcelain", ours},
		{"rebase", "", "rebase", "git add -A; GIT_EDITOR=: git rebase --continue >/dev/null 2>&1", both},
		{"abort a rebase", "", "rebase", "git rebase --abort; git status --porcelain", ours},
		{"cherry-pick", "git update-index --index-version 4", "cherry-pick", "git commit -qam picked", both},
		{"a patch", "git config alias.patch '!git diff ...$1 | git apply --3way #'", "patch", "git commit -qam p", both},
		{"a split index", "git config core.splitIndex true", "merge", "git commit -qam merged", both},
	}
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				start := "if git " + c.start + " mate; then exit 1; fi"
				p := newProject(t, world, commitOurs+"; "+c.setup)
				p.run(start, ".mcp.json")
				p.expect("cat .mcp.json", "ours")
				p.expect(c.next+sides, c.want)

				control := newProject(t, world, commitOurs+"; "+c.setup)
				control.MustOutside(start)
				control.expect(c.next+sides, c.want)
			})
		}
	})
}

func TestHeldConflictIsBackAfterTheAnswer(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		const merge = "if git merge mate; then exit 1; fi; git status"
		const state = "git status --porcelain; git show :2:.mcp.json :3:.mcp.json; grep -v '^[<=>]' .mcp.json"
		p := newProject(t, world, commitOurs)
		p.run(merge, ".mcp.json")
		p.run("git merge --abort")
		p.expect("git ls-files -v", "H .mcp.json H a")

		p.answer(p.run(merge, ".mcp.json"))
		p.expect(state, "UU .mcp.json ours theirs ours theirs")

		p = newProject(t, world, commitOurs)
		advice := strings.Split(strings.TrimSpace(p.answer(p.run(merge, ".mcp.json"), "--decline")), "\n")
		p.expect(state, "UU .mcp.json ours theirs ours")
		p.expect(advice[len(advice)-1]+"; "+state, "UU .mcp.json ours theirs ours theirs")
	})
}

// TestHeldCheckoutLosesNoEdit has the user edit a file whose new version is held, and then use git.
func TestHeldCheckoutLosesNoEdit(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		p := newProject(t, world, "git branch other")
		id := p.run("git merge -q mate", ".mcp.json")
		p.Write(".mcp.json", "my edit\n")
		for _, command := range []string{
			"git stash; git stash pop", "git checkout .", "git reset --hard", "git commit -am mine",
			"git checkout other || :", "git rebase --autostash --onto other HEAD || :",
		} {
			p.MustOutside("set -e; echo more >> a; " + command)
			p.expect("cat .mcp.json; git show main:.mcp.json", "my edit theirs")
		}
		p.answer(id, "--decline")
		p.expect("git status --porcelain .mcp.json", "M .mcp.json")
	})
}

// TestHeldMarkLastsAsLongAsItsChange has commands write a marked file's old content, as a formatter does.
func TestHeldMarkLastsAsLongAsItsChange(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		const flags = "git ls-files -v .mcp.json"
		const rewrite = `c=$(cat .mcp.json); echo "$c" > .mcp.json; echo b > b; git add b`
		p := newProject(t, world, "")
		id := p.run("git merge -q mate", ".mcp.json")
		p.run(rewrite)
		p.answer(id)
		p.expect(flags+"; cat .mcp.json", "H .mcp.json theirs")
		if out := p.CLI("undo"); out.Code != 0 {
			t.Fatal(out)
		}
		p.expect(flags+"; git status --porcelain", "H .mcp.json")

		p = newProject(t, world, "")
		p.run("git merge -q mate; git show HEAD~:.mcp.json > .mcp.json")
		p.expect("git status --porcelain", "M .mcp.json")

		p = newProject(t, world, "chmod +x .mcp.json; "+commitOurs)
		p.run("if git merge mate; then exit 1; fi", ".mcp.json")
		p.run(rewrite)
		p.run("if git commit -am merged; then exit 1; fi", ".mcp.json")
		p.expect("git commit -qam merged; git ls-tree HEAD .mcp.json | cut -c-6", "100755")
	})
}

func TestHeldCheckoutLeavesNoMarkBehind(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		const flags = "git ls-files -v .mcp.json"
		p := newProject(t, world, "")
		p.run("git checkout -q mate; git checkout -q main")
		p.expect(flags, "H .mcp.json")
		p.run("git checkout -q mate", ".mcp.json")
		p.run("git checkout -q main")
		p.expect(flags, "H .mcp.json")

		p.run("git checkout -q mate", ".mcp.json")
		p.MustOutside("git checkout -q main")
		p.run("echo b > b")
		p.expect(flags, "H .mcp.json")

		// The change does not expire, since nothing else would tell the user of the mark.
		id := p.run("git checkout -q mate", ".mcp.json")
		stored := strings.TrimSpace(p.MustOutside("find " + harness.Quote(p.State) + " -name " + id))
		if err := os.Chtimes(stored, time.Time{}, time.Now().Add(-2*held.Lifetime)); err != nil {
			t.Fatal(err)
		}
		if list := p.answer(); !strings.Contains(list, id) {
			t.Fatalf("the change is not listed: %s", list)
		}
		p.answer(id)
		p.expect(flags, "H .mcp.json")

		// A flag that the user has set stays.
		p.MustOutside("git update-index --skip-worktree .mcp.json")
		p.run("echo x > .mcp.json; echo b > b; git add b", ".mcp.json")
		p.expect(flags, "S .mcp.json")
	})
}

func TestHeldNewFileOutlivesItsFolder(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		p := newProject(t, world, "mkdir -p pkg/.vscode plain; echo mine | tee pkg/.vscode/tasks.json plain/a")
		const scaffold = "mkdir -p new/.vscode; echo x | tee new/a new/.mcp.json new/.vscode/tasks.json; "
		p.run(scaffold + "rm -r new; test ! -e new")

		p.answer(p.run(scaffold+"mv new app", "app/.mcp.json", "app/.vscode/tasks.json"))
		p.expect("cat app/.mcp.json app/.vscode/tasks.json; test ! -e new", "x x")

		// This mv has to copy, since the folder holds a protected file of the user's.
		p.answer(p.run("echo x | tee pkg/.mcp.json pkg/.vscode/new.json pkg/.vscode/tasks.json; mv pkg lib",
			"lib/.mcp.json", "lib/.vscode/new.json", "lib/.vscode/tasks.json", "pkg/.vscode/tasks.json"))
		p.expect("cat lib/.mcp.json lib/.vscode/*; find pkg -type f", "x x x")

		// The gate cannot know where this copy went, so the file stays held where it was written.
		p.run("echo x > plain/.mcp.json; cp -r plain copy; rm -r plain", "plain/.mcp.json")

		// A file of the user's stays until its new path is approved.
		p.run("mkdir first; mv a first/.mcp.json; mv first second", "a", "second/.mcp.json")
		p.expect("cat a", "one")
	})
}

// Installers such as husky remove a file before they write it.
func TestHeldFileThatIsRemovedAndWrittenAgain(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		p := newProject(t, world, "chmod 644 .mcp.json")
		p.run("umask 022; rm .mcp.json; echo one > .mcp.json")
		p.answer(p.run("umask 027; rm .mcp.json; echo two > .mcp.json", ".mcp.json"))
		p.expect("stat -c %a .mcp.json; cat .mcp.json", "640 two")
	})
}

// TestUndoOfASwitchBesideAJob has a job run all the while, as a dev server does.
func TestUndoOfASwitchBesideAJob(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, world *harness.World) {
		p := newProject(t, world, "git switch -qc other; "+commitOurs+"; git switch -q main")
		p.server.Call("run_command", json.RawMessage(`{"command":"sleep 600","background":true}`))
		p.MustOutside("git switch -q other")
		p.run("git switch -q main")
		if r := p.server.Call("undo", struct{}{}); !strings.Contains(r.Text, "Undid") {
			t.Fatal(r)
		}
		p.expect("git branch --show-current; cat .mcp.json; git status --porcelain", "other ours")
	})
}
