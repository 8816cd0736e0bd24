package e2e

import (
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// These tests have the user run git while a command, which passes the write gate, is running.

func gatedProject(t *testing.T, w *harness.World) clonedProject {
	t.Helper()
	cloneUpstream(w)
	return clonedProject{undoClient{w: w, server: w.Serve()}, t}
}

func TestUndoKeepsACommitThatTheUserMadeDuringTheCommand(t *testing.T) {
	t.Parallel()
	const (
		edit    = "echo command >a"
		commits = edit + " && git commit -qm 'the work of the command' a"
		user    = "echo user >b && git commit -qm 'the work of the user' b"
	)
	cases := map[string]struct {
		first, rest string
		// isBuiltOn says that the user's commit follows the command's, which then has to stay.
		isBuiltOn bool
	}{
		"no git":                {first: edit, rest: "true"},
		"status before":         {first: edit + " && touch -c b && git status", rest: "true"},
		"status after":          {first: edit, rest: "touch b && git status"},
		"a commit after":        {first: "true", rest: commits},
		"a commit before":       {first: commits, rest: "true", isBuiltOn: true},
		"a new branch before":   {first: edit + " && git checkout -qb topic", rest: "true", isBuiltOn: true},
		"a removed repository":  {first: edit, rest: "rm -rf .git"},
		"commits on both sides": {first: "git commit -q --allow-empty -m early", rest: commits},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			eachGatedMode(t, func(t *testing.T, w *harness.World) {
				p := gatedProject(t, w)
				command := beginPaused(t, w, p.server, "one", test.first, test.rest)
				if test.rest == commits {
					letFilesSettle() // the description of the step comes from the reflog, which both append to
				}
				w.MustOutside(user)
				users := p.refsAndIndex()
				r := command.finish(t)
				expectNoPhrases(t, gitSentences(r), "the work of the user")
				said := p.expectUndone(t, selection{})
				if test.isBuiltOn {
					expectPhrases(t, said, "are not set back")
				}
				p.expectSame(p.refsAndIndex(), users)
				expectContent(t, w, "a", "original a\n")
				expectContent(t, w, "b", "user\n")
			})
		})
	}
}

func TestUndoOfACommitAfterAnEditorRefreshedTheIndex(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		p := gatedProject(t, w)
		before := p.describe()
		command := beginPaused(t, w, p.server, "one", commandCommit, "true")
		w.MustOutside("touch b && git status")
		command.finish(t)
		p.expectUndone(t, selection{})
		p.expectSame(p.describe(), before)
	})
}

func TestUndoKeepsANewRepositoryThatTheUserUsedDuringTheCommand(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		p := gatedProject(t, w)
		command := beginPaused(t, w, p.server, "one", "git clone -q . copy", "true")
		w.MustOutside("git -C copy branch mine")
		command.finish(t)
		expectPhrases(t, p.expectUndone(t, selection{}), "copy/.git")
		p.git("--git-dir copy/.git fsck --full")
		p.git("--git-dir copy/.git rev-parse --verify mine")
	})
}
