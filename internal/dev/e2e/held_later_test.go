package e2e

// These tests answer a held change after other work has gone on.

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestHeldConfigIsAppliedByKey(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		w.Need("git")
		w.MustOutside("git init -q")
		s := serveWarm(w, flags...)
		hold := func(setting string) string { return expectHeld(t, s.Run("git config "+setting), ".git/config") }
		hooks, pager := hold("core.hooksPath .husky/_"), hold("core.pager less")
		editor, samePager := hold("core.editor theirs"), hold("core.pager less")
		s.MustRun("git config pull.rebase true")
		w.MustOutside("git remote add origin ../x && git config core.editor mine && echo '# mine' >> .git/config")

		before := w.MustOutside("cat .git/config")
		got := w.CLI("approve", hooks)
		const added = "\thookspath = .husky/_\n"
		if got.Code != 0 || !strings.Contains(got.Stdout, "\n+"+added) || strings.Count(got.Stdout, "\n+") != 1 ||
			strings.Contains(got.Stdout, "\n-") {
			t.Fatal(got)
		}
		if after := w.MustOutside("cat .git/config"); strings.Replace(after, added, "", 1) != before {
			t.Errorf("more was applied than was shown: %q became %q", before, after)
		}
		expectApplied(t, w, pager, "+\tpager = less\n")
		if list := w.CLI("approve").Stdout; strings.Contains(list, samePager) {
			t.Error("the same change still waits:", list)
		}
		if got := w.CLI("approve", editor); got.Code != 1 || !strings.Contains(got.Stderr, "has changed since") {
			t.Error("a key that the user has set since is not refused:", got)
		}
		settings := s.MustRun("for key in core.hooksPath core.pager core.editor pull.rebase remote.origin.url; " +
			"do git config --get-all $key; done")
		if settings != ".husky/_\nless\nmine\ntrue\n../x\n" {
			t.Errorf("the settings are %q", settings)
		}
	})
}

// pullTwoProtectedFiles pulls, in the jail, a commit that changes two tracked files from "one" to "two".
// It returns the id under which that is held.
func pullTwoProtectedFiles(t *testing.T, w *harness.World) (*harness.Server, string) {
	t.Helper()
	w.Need("git")
	w.MustOutside(`git init -q ../out/team && cd ../out/team && mkdir .vscode &&
		echo one | tee .mcp.json > .vscode/settings.json && git add . && git commit -qm first &&
		git clone -q . ../../ws && echo two | tee .mcp.json > .vscode/settings.json && git commit -qam second`)
	s := serveWarm(w, "--allow-read", w.Out)
	return s, expectHeld(t, s.Run("git pull -q"), ".mcp.json", ".vscode/settings.json")
}

func TestHeldPullsAreApprovedInEitherOrder(t *testing.T) {
	t.Parallel()
	const mcp, settings = ".mcp.json", ".vscode/settings.json"
	harness.Each(t, harness.CommonModes(), func(t *testing.T, world *harness.World) {
		if !world.HasGate() {
			return // Git refuses the second pull.
		}
		for _, c := range []struct {
			name, last string
			order      []int
		}{
			{"oldest first", "three", []int{0, 1}},
			{"newest first", "three", []int{1, 0}},
			{"second pull reverts", "one", []int{0}},
		} {
			t.Run(c.name, func(t *testing.T) {
				w := world.Fresh(t)
				s, first := pullTwoProtectedFiles(t, w)
				ids := []string{first}
				w.MustOutside("cd ../out/team && echo " + c.last + " > .mcp.json && git commit -qam third")
				r := s.Run("git pull -q")
				if !r.OK() {
					t.Fatal(r)
				}
				if len(c.order) > 1 {
					ids = append(ids, expectHeld(t, r, mcp))
				}
				shown := []string{"leave " + w.Path(mcp), "-one\n+three\n"}
				for _, i := range c.order {
					expectApplied(t, w, ids[i], shown[i])
				}
				s.MustRun("true")
				expectContent(t, w, mcp, c.last+"\n")
				expectContent(t, w, settings, "two\n")
				got := w.MustOutside("git status --porcelain; git ls-files -v")
				if got != "H "+mcp+"\nH "+settings+"\n" {
					t.Errorf("git gives %q", got)
				}
				expectNothingHeld(t, w)
			})
		}
	})
}

func TestHeldPullIsNotOutdatedByALaterEdit(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		if !w.HasGate() {
			return // Only the write gate keeps a mark for an edit.
		}
		s, pull := pullTwoProtectedFiles(t, w)
		edit := expectHeld(t, s.Run("echo edit > .mcp.json; echo c > c; git add c"), ".mcp.json")
		expectApplied(t, w, pull, "change "+w.Path(".mcp.json"))
		expectStdout(t, w.CLI("approve", edit, "--decline"), "Declined")
		if got := w.MustOutside("git status --porcelain; git ls-files -v .mcp.json"); got != "A  c\nH .mcp.json\n" {
			t.Errorf("git gives %q", got)
		}
	})
}

func TestHeldPullSaysThatGitPassesOverEdits(t *testing.T) {
	t.Parallel()
	eachWayOfHolding(t, func(t *testing.T, w *harness.World, flags []string) {
		if isGated := flags == nil && w.HasGate(); !isGated && w.Mode.Namespaces {
			return // Git cannot replace a file that a mount protects.
		}
		w.Need("git")
		w.MustOutside(`git init -q ../out/team && cd ../out/team && echo one > .mcp.json && git add . &&
			git commit -qm first && git clone -q . ../../ws && echo two > .mcp.json && git commit -qam second`)
		s := serveWarm(w, append(flags, "--allow-read", w.Out)...)
		r := s.Run("echo edit > .mcp.json")
		if list := w.CLI("approve"); r.Noted("passes over") || strings.Contains(list.Stdout, "passes over") {
			t.Error("a file without a mark is said to have one:", r, list)
		}
		if r := s.Run("git pull -q"); !r.Noted("git passes over the user's own edits to .mcp.json.") {
			t.Error(r)
		}
		expectStdout(t, w.CLI("approve"), "git passes over your own edits to "+w.Path(".mcp.json"))
	})
}
