package e2e

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestGitFollowsTheUsersSettings(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		const commit = "git commit -q --allow-empty -m x; git log -1 --format=%an"
		w.MustOutside("git init -q; git config --global user.name Old; git config --global include.path '~/more'")
		s := w.Serve()
		expectSuccess(t, s, commit, "Old")
		w.MustOutside("git config --global user.name New")
		expectSuccess(t, s, commit, "New")

		// The included file did not exist at the start.
		w.Write(w.Home+"/more", "[alias]\nhi = !echo hello\n[github]\ntoken = "+canaryText+"\n")
		expectSuccess(t, s, "git hi", "hello")
		expectUnreadable(t, w, s, "git config -l")

		w.MustOutside("git config --global commit.gpgsign true")
		expectOneNote(t, s.Run(commit), "are unsigned")

		w.WriteProgram(w.Home+"/hooks/commit-msg", "#!/bin/sh\necho hooked >>\"$1\"\n")
		w.MustOutside("git config --global core.hooksPath '~/hooks'")
		expectOneNote(t, s.Run("true"), "hooks, which git in the jail cannot read yet")
		if r := s.Run(commit + "%B"); strings.Contains(r.Stdout, "hooked") || r.Noted("cannot read yet") {
			t.Error(r)
		}
		expectHooked := func(s *harness.Server) {
			if r := s.Run(commit + "%B"); !strings.Contains(r.Stdout, "hooked") || r.Noted("cannot read yet") {
				t.Error(r)
			}
		}
		restarted := w.Serve()
		expectHooked(restarted)
		restarted.Stop()
		mustAllow(t, w, "--allow-read", w.Home+"/hooks")
		expectHooked(s)
	})
}

// TestGitFollowsNoIncludeOfACommands checks that a command which can write the user's config cannot have
// another file copied for it.
func TestGitFollowsNoIncludeOfACommands(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		private := w.Write(w.Home+"/private", "[alias]\nhi = "+canaryText+"\n")
		shared := w.Write("shared.txt", "")
		w.MustOutside("git config --global include.path " + harness.Quote(shared))
		s := w.Serve()
		s.MustRun("printf '[user]\\nname = Followed\\n[include]\\npath = %s\\n' " +
			harness.Quote(private) + " >shared.txt")
		expectSuccess(t, s, "git config user.name", "Followed")
		expectUnreadable(t, w, s, "git config -l")
	})
}
