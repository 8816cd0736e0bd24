package e2e

import (
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// These tests have a repository with one work tree in the workspace, and another outside.

// newLinkedProject makes the workspace a linked work tree of ../out/upstream, on the branch topic.
func newLinkedProject(t *testing.T, flags ...string) clonedProject {
	t.Helper()
	w := harness.New(t)
	cloneUpstream(w)
	w.MustOutside("rm -rf .git a b && git -C ../out/upstream worktree add -q -b topic " + harness.Quote(w.Workspace))
	s := w.Serve(flags...)
	s.MustRun("true")
	return clonedProject{undoClient{w: w, server: s}, t}
}

func TestUndoInALinkedWorkTree(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		"commit":          commandCommit,
		"switch":          "git checkout -qb fix/api.key",
		"deleted branch":  "git branch -qD other",
		"moved branch":    "git update-ref refs/heads/main $(git commit-tree -m other HEAD^{tree})",
		"deleted objects": "rm -rf ../out/upstream/.git/objects/??",
	}
	for name, command := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newLinkedProject(t)
			p.git("branch other")
			before := p.describe()
			if r := p.server.Run(command); !r.OK() || gitSentences(r) == "" || len(changesOf(r).NotUndoable) > 0 {
				t.Errorf("changes.git should describe it: %v", r)
			}
			// The user's command finds the same history.
			undoClient{w: p.w}.expectUndone(t, selection{})
			p.expectSame(p.describe(), before)
		})
	}
}

// onSide commits on a new branch, and returns from it.
const onSide = "git checkout -qb side && " + userCommits + " && git tag -am tagged v1 && git checkout -q -"

// duringACall runs the user's script while a command of the assistant's is running.
func (p clonedProject) duringACall(command, user string) {
	p.t.Helper()
	call := p.server.Begin("run_command",
		harness.Args{Command: command + " && touch begun && " + untilFile("end") + " && rm begun end"})
	harness.Eventually(p.t, "the command has begun", func() bool { return p.w.Exists("begun") })
	p.w.MustOutside(user)
	p.w.Write("end", "")
	call.Result()
}

func TestUndoLeavesTheUsersWorkInAnotherWorkTree(t *testing.T) {
	t.Parallel()
	works := map[string]string{
		"commit":        userCommits,
		"stash":         userHasStash,
		"side branch":   onSide,
		"merge":         onSide + " && git merge -q --no-commit --no-ff side",
		"fetch":         "git fetch -q . HEAD:refs/heads/fetched",
		"sparse":        "git sparse-checkout set nothing",
		"new work tree": "git worktree add -q ../new",
		"moved":         "git worktree move ../other ../moved",
	}
	projects := map[string]func(*testing.T) clonedProject{
		"upstream": func(t *testing.T) clonedProject {
			t.Helper()
			return newLinkedProject(t, ungated()...)
		},
		"linked": func(t *testing.T) clonedProject {
			t.Helper()
			return newClonedProject(t, "git worktree add -q ../out/linked", ungated()...)
		},
	}
	for other, project := range projects {
		for name, work := range works {
			t.Run(other+"/"+name, func(t *testing.T) {
				t.Parallel()
				p := project(t)
				p.git("worktree add -q ../out/other")
				p.git("branch old")
				p.duringACall("echo command >a && git branch -qD old", "cd ../out/"+other+" && "+work)
				state := func() string {
					return p.git("-C ../out/"+other+" status") + p.refsAndIndex() + p.git("worktree list --porcelain")
				}
				before := state()
				expectPhrases(t, p.expectUndone(t, selection{Force: true}), "in another work tree")
				expectContent(t, p.w, "a", "original a\n")
				p.git("branch -D old") // it has come back
				p.expectSame(state(), before)
			})
		}
	}
}

// Making a work tree and making a stash both end with a reset. Within one second, git logs the two
// resets with the same line, and that line is the only sign of where the stash was made.
func TestUndoNoticesAReflogLineThatIsRepeated(t *testing.T) {
	t.Parallel()
	const stopClock = "export GIT_COMMITTER_DATE='1700000000 +0000' && "
	p := newClonedProject(t, stopClock+"git worktree add -q ../out/linked", ungated()...)
	p.duringACall("echo command >a", stopClock+"cd ../out/linked && "+userHasStash)
	stash := p.git("rev-parse refs/stash")
	expectPhrases(t, p.expectUndone(t, selection{Force: true}), "in another work tree")
	p.expectSame(p.git("rev-parse refs/stash"), stash)
}

func TestBareUndoStopsAtGitWorkThatMayBeTheUsers(t *testing.T) {
	t.Parallel()
	p := newLinkedProject(t, ungated()...)
	runAsStep(t, p.server, "echo command >a")
	p.duringACall("git commit -qam command", "cd ../out/upstream && "+userCommits)
	p.expectRefused(t, selection{}, "in another work tree")
}

func TestUndoBesideAMergeInAnotherWorkTree(t *testing.T) {
	t.Parallel()
	p := newLinkedProject(t)
	before := p.git("log")
	runAsStep(t, p.server, commandCommit)
	p.w.MustOutside("cd ../out/upstream && " + onSide +
		" && git merge -q --no-commit --no-ff side && touch .git/index.lock")
	p.expectUndone(t, selection{})
	p.expectSame(p.git("log"), before)
}
