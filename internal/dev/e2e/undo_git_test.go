package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A clonedProject is a workspace that is a clone of a local remote, with a server.
type clonedProject struct {
	undoClient
	t *testing.T
}

// cloneUpstream makes the remote, with the files a and b, and clones it into the workspace.
// It returns the remote's folder.
func cloneUpstream(w *harness.World) string {
	w.Need("git")
	upstream := w.Mkdir(filepath.Join(w.Out, "upstream"))
	w.Write(filepath.Join(upstream, "a"), "original a\n")
	w.Write(filepath.Join(upstream, "b"), "original b\n")
	w.MustOutside("cd " + harness.Quote(upstream) + " && git init -q -b main && git config user.name Upstream" +
		" && git add . && git commit -qm first")
	w.MustOutside("git clone -q --no-hardlinks " + harness.Quote(upstream) + " .")
	return upstream
}

// newClonedProject runs the user's script setup before the server starts. The remote is one commit ahead.
func newClonedProject(t *testing.T, setup string, flags ...string) clonedProject {
	t.Helper()
	w := harness.New(t)
	upstream := cloneUpstream(w)
	w.MustOutside("cd " + harness.Quote(upstream) + " && echo news >news && git add . && git commit -qm news")
	w.MustOutside(setup)
	s := w.Serve(append(flags, "--allow-read", upstream)...)
	s.MustRun("true")
	return clonedProject{undoClient{w: w, server: s}, t}
}

// git runs git as the user, and returns what it printed. It does not refresh the index.
func (p clonedProject) git(arguments string) string {
	p.t.Helper()
	return strings.TrimSpace(p.w.MustOutside("git --no-optional-locks " + arguments))
}

// refsAndIndex describes the repository as git sees it, wherever the refs are stored.
func (p clonedProject) refsAndIndex() string {
	p.t.Helper()
	return strings.Join([]string{
		p.git("rev-parse HEAD --symbolic-full-name HEAD"),
		p.git("for-each-ref"),
		p.git("stash list --format=%H"),
		p.git("ls-files --stage"),
	}, "\n")
}

// describe adds the changes in the work tree to refsAndIndex.
func (p clonedProject) describe() string {
	p.t.Helper()
	return p.refsAndIndex() + "\n" + p.git("status --porcelain") + "\n" + p.git("diff")
}

// expectSame also checks that the repository is whole.
func (p clonedProject) expectSame(got, want string) {
	p.t.Helper()
	p.git("fsck --full")
	if got != want {
		p.t.Fatalf("the repository has\n%s\nand should have\n%s", got, want)
	}
}

// gitSentences returns the lines in which a result describes changes to a repository.
func gitSentences(r harness.Result) string {
	var result struct{ Changes struct{ Git []string } }
	_ = json.Unmarshal(r.Structured, &result)
	return strings.Join(result.Changes.Git, "\n")
}

const (
	userCommits   = "echo user >b && git commit -qam 'the work of the user'"
	userHasTopic  = "git checkout -qb topic && " + userCommits + " && git checkout -q main"
	userHasStash  = "echo stashed >b && git stash -q"
	commandCommit = "echo command >a && git commit -qam 'the work of the command'"
	pruneAll      = "git reflog expire --expire=now --all && git gc -q --prune=now"
)

func TestUndoOfGitCommands(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ setup, command, word string }{
		"commit":           {"true", commandCommit, "commit"},
		"amend":            {userCommits, "git commit -q --amend -m reworded", "commit"},
		"named like a key": {"git checkout -qb fix/api.key", commandCommit, "commit"},
		"packed branch":    {"git pack-refs --all", commandCommit, "commit"},
		"new branch":       {"true", "git checkout -qb topic", "branch"},
		"deleted branch":   {userHasTopic, "git branch -qD topic", "branch"},
		"pruned branch":    {userHasTopic, "git branch -qD topic && " + pruneAll, "branch"},
		"reset":            {userCommits + " && echo unsaved >a", "git reset -q --hard HEAD~", "branch"},
		"merge":            {userHasTopic, "git merge -q --no-ff --no-edit topic", ""},
		"fetch":            {"true", "git fetch -q", "fetch"},
		"pull":             {"true", "git pull -q --ff-only", "branch"},
		"add":              {"echo unsaved >a", "git add a", ""},
		"first stash":      {"echo unsaved >a", "git stash -q", ""},
		"second stash":     {userHasStash + " && echo unsaved >a", "git stash -q", ""},
		"dropped stash":    {userHasStash + " && echo more >a && git stash -q", "git stash drop -q", ""},
		"cleared stash":    {userHasStash, "git stash clear", ""},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newClonedProject(t, test.setup)
			before := p.describe()
			r := p.server.Run(test.command)
			if !r.OK() || gitSentences(r) == "" {
				t.Errorf("changes.git should describe it: %v", r)
			}
			expectPhrases(t, gitSentences(r), test.word)
			expectPhrases(t, r.Text, "git: ")
			after, reflog := p.describe(), p.w.Read(".git/logs/HEAD")
			objects := strings.Fields(p.git("cat-file --batch-all-objects --batch-check='%(objectname)'"))

			said := p.expectUndone(t, selection{})
			p.expectSame(p.describe(), before)
			expectPhrases(t, p.git("cat-file --batch-all-objects --batch-check"), objects...)
			expectPhrases(t, p.w.Read(".git/logs/HEAD"), reflog)
			expectNoPhrases(t, r.Text+said+p.history(selection{}).Text, "modified: .git")

			p.expectUndone(t, selection{})
			p.expectSame(p.describe(), after)
		})
	}
}

func TestUndoOfExpiredReflogs(t *testing.T) {
	t.Parallel()
	p := newClonedProject(t, userCommits+" && git reset -q --hard HEAD~")
	before := p.git("reflog --all")
	runAsStep(t, p.server, "echo command >a")
	expectPhrases(t, gitSentences(p.server.Run("git reflog expire --expire=now --all")), "reflog")
	p.w.MustOutside("git gc -q --prune=now")
	p.expectUndone(t, selection{})
	p.expectSame(p.git("reflog --all"), before)
	expectContent(t, p.w, "a", "command\n")
}

func TestBareUndoStopsAtAChangeOfDepth(t *testing.T) {
	t.Parallel()
	p := newClonedProject(t, "git pull -q --ff-only")
	runAsStep(t, p.server, "echo command >a")
	r := p.server.Run("git fetch -q --depth 1")
	expectPhrases(t, gitSentences(r), "depth")
	expectPhrases(t, strings.Join(changesOf(r).NotUndoable, " "), ".git/shallow")
	p.expectRefused(t, selection{}, "The last change cannot be undone")
}

func TestUndoOfAFetchThatTheUserMerged(t *testing.T) {
	t.Parallel()
	cases := map[string]string{"loose": "git fetch -q", "pack": "git -c fetch.unpackLimit=1 fetch -q"}
	for name, fetch := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newClonedProject(t, "true")
			tracked := p.git("rev-parse origin/main")
			runAsStep(t, p.server, fetch)
			p.w.MustOutside("git merge -q origin/main && " + userCommits)
			log := p.git("log --patch")
			p.expectUndone(t, selection{})
			p.expectSame(p.git("log --patch"), log)
			p.expectSame(p.git("rev-parse origin/main"), tracked)
			expectContent(t, p.w, "news", "news\n")
		})
	}
}

func TestUndoUnderACommitOfTheUser(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		"on the branch":      userCommits,
		"in packed refs":     userCommits + " && git gc -q",
		"as an amendment":    "echo user >b && git commit -qa --amend -m 'the work of the user'",
		"on a second commit": "git commit -q --allow-empty -m earlier && " + userCommits,
	}
	for name, script := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newClonedProject(t, "true")
			runAsStep(t, p.server, commandCommit)
			p.w.MustOutside(script)
			commit, refs, reflog := p.git("rev-parse --short=7 HEAD"), p.refsAndIndex(), p.git("reflog")

			p.expectRefused(t, selection{}, commit, "the work of the user")
			undoClient{w: p.w}.expectRefused(t, selection{}, commit, "the work of the user")
			expectNoPhrases(t, p.expectUndone(t, selection{Force: true}), "modified: .git")
			p.expectSame(p.refsAndIndex(), refs)
			p.expectSame(p.git("reflog"), reflog)
			expectContent(t, p.w, "a", "original a\n")
			expectContent(t, p.w, "b", "user\n")
		})
	}
}

// In each case the user's later work depends on the step. The undo may refuse, or go ahead.
// The repository has to stay whole, and the user's commit has to stay on a ref.
func TestUndoKeepsTheUsersCommitsReachable(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ setup, command, user string }{
		"staged by the command":  {"true", "echo command >a && git add a", userCommits},
		"on a new branch":        {"true", "git checkout -qb topic", userCommits},
		"named like a key":       {"true", "git checkout -qb fix/api.key", userCommits},
		"on a branch from it":    {"true", commandCommit, "git checkout -qb topic && " + userCommits},
		"with a detached head":   {"true", "git checkout -q --detach", userCommits},
		"after a gc":             {"true", "git gc -q", userCommits + " && git pack-refs --all"},
		"a branch checked out":   {userCommits, "git branch topic", "git checkout -q topic"},
		"merged, branch deleted": {userHasTopic, "git merge -q topic", "git branch -qd topic"},
		"deleted and pruned": {
			"git checkout -qb old && git commit -q --allow-empty -m old && git checkout -q main && " + userCommits,
			"git branch -qD old", pruneAll,
		},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newClonedProject(t, test.setup)
			id := runAsStep(t, p.server, test.command)
			p.w.MustOutside(test.user)
			for _, force := range []bool{false, true} {
				t.Log(p.undo(selection{ID: id, Force: force}))
				p.git("fsck --full")
				p.git("rev-parse --verify HEAD")
				expectPhrases(t, p.git("log --all --format=%s"), "the work of the user")
			}
		})
	}
}

// Neither command of the user moves a ref or changes what is staged.
func TestUndoOfACommitAfterHousekeeping(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"git status", "git gc -q"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			p := newClonedProject(t, "true")
			before := p.describe()
			runAsStep(t, p.server, commandCommit)
			p.makeIndexStale()
			p.w.MustOutside(command)
			p.expectUndone(t, selection{})
			p.expectSame(p.describe(), before)
		})
	}
}

// makeIndexStale changes the time of a tracked file, so that the next git status rewrites the index.
func (p clonedProject) makeIndexStale() {
	p.t.Helper()
	if err := os.Chtimes(p.w.Path("b"), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		p.t.Fatal(err)
	}
}

func TestGitStatusIsNoStep(t *testing.T) {
	t.Parallel()
	p := newClonedProject(t, "true")
	runAsStep(t, p.server, "echo command >a")
	p.makeIndexStale()
	index := p.w.Read(".git/index")
	if r := p.server.Run("git status"); !r.OK() || strings.Contains(string(r.Structured), `"changes"`) {
		t.Error(r)
	}
	if p.w.Read(".git/index") == index {
		t.Error("control: git status did not rewrite the index")
	}
	expectNoPhrases(t, p.history(selection{}).Text, "git status")
	p.expectUndone(t, selection{})
	expectContent(t, p.w, "a", "original a\n")
}

// addLargePack gives the repository 3 MiB of history, in a pack, and one loose commit.
func (p clonedProject) addLargePack() {
	p.t.Helper()
	p.w.Write("large", incompressible(1, 3<<20))
	p.w.MustOutside("git add large && git commit -qm large && git rm -q large && git commit -qm small && git gc -q")
	p.w.MustOutside(userCommits)
}

func TestUndoWithALargePack(t *testing.T) {
	t.Parallel()
	const repack = "git gc -q && echo command >a"
	cases := map[string]struct{ size, command string }{
		"gc":              {"20M", repack},
		"gc over the cap": {"2M", repack},
		"removal":         {"20M", "rm -rf .git; test ! -e .git/objects"},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newClonedProject(t, "true", "--undo-size", test.size)
			p.addLargePack()
			before := p.describe()
			runAsStep(t, p.server, test.command)
			p.expectUndone(t, selection{})
			p.expectSame(p.describe(), before)
		})
	}
}

func TestRemovalOfAPackOverTheCapIsReported(t *testing.T) {
	t.Parallel()
	p := newClonedProject(t, "true", append(ungated(), "--undo-size", "2M")...)
	p.addLargePack()
	r := p.server.Run("rm -rf .git")
	expectPhrases(t, strings.Join(changesOf(r).NotUndoable, " "), ".git")
}

func TestUndoOfANewRepositoryThatTheUserCommittedTo(t *testing.T) {
	t.Parallel()
	p := newClonedProject(t, "true")
	id := runAsStep(t, p.server, "git init -q new && cd new && echo x >b && git add b && git commit -qm first")
	p.w.MustOutside("cd new && git commit -q --allow-empty -m 'the work of the user'")
	commit := p.git("-C new rev-parse --short=7 HEAD")
	p.expectRefused(t, selection{ID: id}, commit, "the work of the user")
	p.expectUndone(t, selection{ID: id, Force: true})
	p.git("--git-dir new/.git fsck --full")
	expectPhrases(t, p.git("--git-dir new/.git log --oneline"), commit)
}

func TestUndoOfANewWorkTree(t *testing.T) {
	t.Parallel()
	p := newClonedProject(t, "true")
	const add = "git worktree add -q --detach linked"
	runAsStep(t, p.server, add)
	p.expectUndone(t, selection{})
	if p.w.Exists("linked") || p.w.Exists(".git/worktrees/linked") {
		t.Fatal("a work tree that nobody has used is still there")
	}

	id := runAsStep(t, p.server, add)
	p.w.MustOutside("cd linked && " + userCommits)
	p.expectRefused(t, selection{ID: id}, "the work of the user")
	p.expectUndone(t, selection{ID: id, Force: true})
	p.w.MustOutside("git worktree prune")
	expectPhrases(t, p.git("log --all --format=%s"), "the work of the user")
}
