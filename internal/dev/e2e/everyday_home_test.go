//go:build linux

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestGrantsAreAtTheirPlaceInHome checks that what is granted in the user's home is found through ~, with
// the access that was granted and for as long as it is granted.
func TestGrantsAreAtTheirPlaceInHome(t *testing.T) {
	eachEverydayMode(t, func(t *testing.T, w *harness.World) {
		browsers := filepath.Dir(w.Write(w.Home+"/.cache/ms-playwright/chromium", "browser"))
		notes := w.Mkdir(w.Home + "/notes")
		w.Write(w.Home+"/.cache/other/file", canaryText)
		w.Write(w.Home+"/.nvm/nvm.sh", "echo nvm")
		w.Write(w.Home+"/.m2/settings.xml", "own settings")
		w.Mkdir(w.Home + "/.m2/repository")

		s := w.Serve()
		expectSuccess(t, s, "mkdir -p ~/.cache/ms-playwright; echo kept > ~/.cache/ms-playwright/half; . ~/.nvm/nvm.sh", "nvm")
		s.Stop()

		s = w.Serve("--allow-read", browsers, w.Home+"/.m2", "--allow-write", notes)
		expectSuccess(t, s, "cat ~/.cache/ms-playwright/chromium ~/.cache/ms-playwright.replaced/half", "browserkept")
		expectSuccess(t, s, "echo new > ~/notes/a; mkdir -p ~/.cache/own ~/.m2/repository/own; cat ~/.m2/settings.xml",
			"own settings")
		tryInJail(t, s, "echo changed > ~/.cache/ms-playwright/chromium")
		if w.Read(browsers+"/chromium") != "browser" || w.Read(notes+"/a") != "new\n" {
			t.Error("the links do not have the access of their grants")
		}
		expectUnreadable(t, w, s, "cat ~/.cache/ms-playwright/../other/file")
		expectSuccess(t, s, "rm -r ~/.cache", "")
		expectSuccess(t, s, "cat ~/.cache/ms-playwright/chromium", "browser")
		s.Stop()

		expectSuccess(t, w.Serve(), "mkdir ~/.cache/ms-playwright ~/notes", "")
	})
}

// TestGuardLinksInThePrivateHome checks that a link which a command leaves in its home folder does not
// make the server write, move or remove anything where it leads.
func TestGuardLinksInThePrivateHome(t *testing.T) {
	eachEverydayMode(t, func(t *testing.T, w *harness.World) {
		browsers := filepath.Dir(w.Write(w.Home+"/.cache/ms-playwright/chromium", "browser"))
		w.Write(w.Home+"/.m2/repository/org/a.pom", "pom")
		w.Write(w.Home+"/.pip/pip.conf", "[global]\nindex-url = https://one.example\n")
		for _, name := range []string{"ms-playwright/file", "pip/pip.conf", "pip.conf", "repository/file"} {
			w.Write(filepath.Join(w.Out, name), canaryText)
		}
		before := folderState(t, w.Out)
		plant := "cd; for name in .cache .config .pip .m2; do rm -rf $name; ln -sT " + w.Out + " $name; done; true"
		s := w.Serve("--allow-read", browsers)
		tryInJail(t, s, plant)
		expectSuccess(t, s, ": mvn; cat ~/.cache/ms-playwright/chromium", "browser")
		tryInJail(t, s, plant)
		s.Stop()

		// The next start has a link and a file to take away, and a file to add.
		w.MustOutside("rm ~/.pip/pip.conf")
		w.Write(w.Home+"/.config/pip/pip.conf", "[global]\nindex-url = https://two.example\n")
		expectSuccess(t, w.Serve(), ": mvn", "")
		if folderState(t, w.Out) != before {
			t.Error("the server has followed a command's link")
		}
		w.MustOutside("rm " + w.State + "/state/*/home/.pip/pip.conf")
		if w.Exists(w.Out + "/pip.conf") {
			t.Error("the control did not follow the link")
		}
	})
}

// TestGuardCachesAtTheirOwnPath checks that a cache stays unchanged when the user has also granted the folder
// around it, or one in it, and that commands can add to it and write over what Maven has installed.
func TestGuardCachesAtTheirOwnPath(t *testing.T) {
	eachEverydayMode(t, func(t *testing.T, w *harness.World) {
		for _, granted := range []string{".", ".m2/repository/lib"} {
			w := w.Fresh(t)
			large := strings.Repeat("x", 10_000)
			for _, name := range []string{"lib/1/lib.jar", "app/1/app.jar", "app/maven-metadata-local.xml"} {
				w.Write(w.Home+"/.m2/repository/"+name, large)
			}
			w.Env = append(w.Env, "TERMJAIL_ALLOW_READ="+filepath.Join(w.Home, granted))
			expectCacheUnchanged(t, w, ".m2/repository", func(s *harness.Server) {
				expectSuccess(t, s, ": mvn; cd ~/.m2/repository; echo new | tee app/1/app.jar > lib/2; wc -c < lib/1/lib.jar", "10000")
				tryInJail(t, s, "echo changed | tee ~/.m2/repository/lib/1/lib.jar "+w.Home+"/.m2/repository/lib/1/lib.jar; true")
			})
		}
	})
}

// TestEverydayPreCommit checks that git commit runs, offline, the hooks that the user has installed, and that
// commands get neither the patches nor the passwords in pre-commit's folder.
func TestEverydayPreCommit(t *testing.T) {
	eachModeWithPrograms(t, []string{"pre-commit", "git"}, func(t *testing.T, w *harness.World) {
		w.Write("../out/hooks/.pre-commit-hooks.yaml", "- {id: todo, name: no todo, entry: check, language: script}\n")
		w.WriteProgram("../out/hooks/check", "#!/bin/sh\n! grep TODO \"$@\"\n")
		commit := strings.TrimSpace(w.MustOutside("cd ../out/hooks; git init -q; git add .; git commit -qm a; git rev-parse @"))
		const withPassword = "https://me:" + canaryText + "@code.example/hooks"
		w.MustOutside("git config --global " + harness.Quote("url."+w.Out+"/hooks.insteadOf", withPassword))
		for _, repo := range []string{withPassword, w.Out + "/hooks"} {
			w.Write(".pre-commit-config.yaml", "repos: [{repo: '"+repo+"', rev: '"+commit+"', hooks: [{id: todo}]}]\n")
			w.MustOutside("git init -q; pre-commit install --install-hooks")
		}
		w.MustOutside("git config --global --remove-section " + harness.Quote("url."+w.Out+"/hooks"))
		w.MustOutside("git add .; git commit -qm first; rm -rf ../out/hooks")
		cache := w.Home + "/.cache/pre-commit"
		w.Write(cache+"/patch1-1", canaryText)

		expectCacheUnchanged(t, w, ".cache/pre-commit", func(s *harness.Server) {
			expectSuccess(t, s, "echo done > a; git add a; echo unstaged >> a; git commit -m second 2>&1", "Passed")
			if r := s.Run("echo TODO > a; git commit -am third"); r.OK() || !strings.Contains(r.Stderr, "Failed") {
				t.Error(r)
			}
			for _, file := range []string{"patch1-1", "db.db", "repo*/.git/config"} {
				expectUnreadable(t, w, s, "cat "+cache+"/"+file+" ~/.cache/pre-commit/"+file+" | tr -cd '[:print:]'")
			}
		})
	})
}
