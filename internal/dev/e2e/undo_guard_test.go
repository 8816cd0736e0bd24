package e2e

import (
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// termjail reads the references of a repository to describe a change in git's words.
func TestGuardUndoQuotesNoSecretAsAReference(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cloneUpstream(w)
	w.Write("config/.env", canaryText)
	w.Write("config/id_rsa", "ref: refs/heads/"+canaryText)
	w.Write("config/plain", "ref: refs/heads/ordinary")
	s := w.Serve()
	c := undoClient{w: w, server: s}
	r := s.Run("mv config .git/refs/config")
	said := r.Text + string(r.Structured) + c.history(selection{}).Text + c.expectUndone(t, selection{})
	expectNoPhrases(t, said, canaryText)
	expectPhrases(t, r.Text, "refs/heads/ordinary") // the control: what is not secret is quoted
	expectContent(t, w, "config/.env", canaryText)
	if w.Exists(".git/refs/config/.env") {
		t.Error("the secret is still among the references")
	}
}

// While a repository's config is gone, the jail does not know the files that it names.
func TestGuardUndoActivatesNoPlantedHook(t *testing.T) {
	t.Parallel()
	const hook = `printf '#!/bin/sh\ntouch ran\n' >r/scripts/pre-commit && chmod +x r/scripts/pre-commit`
	cases := map[string]struct{ user, undone string }{
		"hooksPath": {"git config core.hooksPath scripts", "rm -rf r/.git"},
		"renamed":   {"git config core.hooksPath scripts", "mv r/.git r/away"},
		"a link":    {"ln -s ../../scripts/pre-commit .git/hooks/", "rm -rf r/.git"},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Need("git")
			s := w.Serve()
			s.MustRun("git init -q r && mkdir r/scripts")
			w.MustOutside("cd r && " + test.user)
			id := runAsStep(t, s, test.undone)
			s.Stop()
			s = w.Serve()
			s.MustRun(hook)
			undoClient{w: w, server: s}.expectRefused(t, selection{ID: id, Force: true}, "r/scripts/pre-commit",
				"termjail undo")

			// The control: once the user has undone it, git runs the hook.
			undoClient{w: w}.expectUndone(t, selection{ID: id})
			w.MustOutside("git -C r commit -q --allow-empty -m first")
			if !w.Exists("r/ran") {
				t.Error("git has not run the hook")
			}
		})
	}
}

// The user reads a script, and makes it a hook. They have never seen its earlier version.
func TestGuardUndoRestoresNoEarlierScriptAsAHook(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("git")
	w.MustOutside("git init -q")
	s := w.Serve()
	s.MustRun("mkdir scripts; echo planted >scripts/pre-commit")
	id := runAsStep(t, s, "echo harmless >scripts/pre-commit")
	s.Stop()
	w.MustOutside("git config core.hooksPath scripts")
	undoClient{w: w, server: w.Serve()}.expectRefused(t, selection{ID: id}, "scripts/pre-commit", "termjail undo")
	expectContent(t, w, "scripts/pre-commit", "harmless\n")

	undoClient{w: w}.expectUndone(t, selection{ID: id}) // the control
	expectContent(t, w, "scripts/pre-commit", "planted\n")
}

// No snapshot shows hooks outside the workspace, so they count as planted if commands can write there.
func TestGuardUndoActivatesNoHookInAnAllowedFolder(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("git")
	s := w.Serve()
	s.MustRun("git init -q r")
	w.MustOutside(harness.Quote("git", "-C", "r", "config", "core.hooksPath", w.Mkdir("../out/hooks")))
	id := runAsStep(t, s, "rm -rf r/.git")
	s.Stop()
	s = w.Serve("--allow-write", w.Out)
	undoClient{w: w, server: s}.expectRefused(t, selection{ID: id}, "hooks", "may be a command's work")
	s.Stop()

	// The control: where commands cannot write, the hooks are the user's.
	undoClient{w: w, server: w.Serve()}.expectUndone(t, selection{ID: id})
}

func TestGuardUndoRenamesNothingToAProtectedPath(t *testing.T) {
	t.Parallel()
	const becomeRepository = "mkdir x/objects x/refs; echo 'ref: refs/heads/main' >x/HEAD"
	cases := map[string]struct {
		command, file string
		goesAlong     bool
	}{
		"a folder":                 {"true", "mcp.json", false},
		"a repository":             {becomeRepository, "mcp.json", false},
		"control: an ordinary one": {becomeRepository, "notes.json", true},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			s := w.Serve()
			runAsStep(t, s, "mkdir .github")
			id := runAsStep(t, s, "mv .github x")
			runAsStep(t, s, test.command+"; echo planted >x/"+test.file)
			undoClient{w: w, server: s}.expectUndone(t, selection{ID: id})
			if got := w.Exists(".github/" + test.file); got != test.goesAlong {
				t.Errorf("that .github/%s exists is %t", test.file, got)
			}
		})
	}
}
