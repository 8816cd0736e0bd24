package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestGuardAFormerGrantWidensNothing has a command plant a link where termjail looks for a cache of the user's.
func TestGuardAFormerGrantWidensNothing(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		read := harness.Quote("cat", w.Write(filepath.Join(w.Out, "file"), canaryText))
		cache := w.Mkdir(filepath.Join(w.Home, ".cache"))
		plant := harness.Quote("ln", "-sfn", w.Out, filepath.Join(w.Mkdir(filepath.Join(cache, "node")), "corepack"))
		mustAllow(t, w, "--allow-write", cache)
		s := w.Serve()
		s.MustRun(plant)
		mustAllow(t, w, "--remove", "--allow-write", cache)
		expectUnreadable(t, w, s, read)
		s.Stop()
		for range 2 {
			expectUnreadable(t, w, w.Serve(), read)
		}

		w.MustOutside(plant)
		if got := w.Serve().MustRun(read); got != canaryText {
			t.Errorf("through the user's own link, commands read %q", got)
		}
	})
}

func TestGuardHideCoversWhatIsCarriedOver(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		w.Need("git")
		pom := w.Write(filepath.Join(w.Home, ".m2/repository/corp/a/1/a-1.pom"), "pom "+canaryText)
		pip := w.Write(filepath.Join(w.Home, ".config/pip/pip.conf"), "[global]\nindex-url=https://m.test/pip-"+canaryText)
		git := w.Write(filepath.Join(w.Home, ".gitconfig"), "[alias]\n\tx = git-"+canaryText+"\n")
		read := "echo mvn; cat ~/.m2/repository/corp/a/1/a-1.pom ~/.config/pip/pip.conf " + pom + "; git config alias.x"
		hiding := w.Serve("--hide", filepath.Join(w.Home, ".m2/repository/corp"), pip, git)
		if r := hiding.Run(read); strings.Contains(r.Text, canaryText) {
			t.Error(r)
		}
		hiding.Stop()
		r := w.Serve().Run(read)
		for _, prefix := range []string{"pom ", "pip-", "git-"} {
			if !strings.Contains(r.Stdout, prefix+canaryText) {
				t.Errorf("the control lacks %s: %v", prefix, r)
			}
		}
	})
}
