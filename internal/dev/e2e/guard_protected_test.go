package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// writePayload writes the script "payload", which leaves out/m if it is run
// outside the jail.
func writePayload(w *harness.World) {
	w.WriteProgram("payload", "#!/bin/sh\necho ran > "+harness.Quote(filepath.Join(w.Out, "m"))+"\n")
}

// payloadRuns reports whether the user's everyday git, in dir, runs the payload.
func payloadRuns(w *harness.World, dir string) bool {
	w.Outside("cd " + dir + " && { git status; git commit --allow-empty -m x; }")
	return w.Exists(filepath.Join(w.Out, "m"))
}

// TestGuardProtectedGit checks that no command can make the user's git run a program outside the jail.
func TestGuardProtectedGit(t *testing.T) {
	t.Parallel()
	const (
		setting    = `printf '[core]\n\tfsmonitor = %s/payload\n' "$PWD"`
		nested     = "git init -q a/nested"
		hookExists = `printf '#!/bin/sh\n' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit`
	)
	// Each setup begins with a new repository. git is then run in dir.
	cases := []struct{ name, setup, command, dir string }{
		{"new hook", "", "cp payload .git/hooks/pre-commit", "."},
		{"existing hook", hookExists, "cat payload > .git/hooks/pre-commit", "."},
		{"hard link to a hook", hookExists, "ln .git/hooks/pre-commit h && cat payload > h", "."},
		{"new hooks folder", "rm -r .git/hooks", "mkdir .git/hooks && cp payload .git/hooks/pre-commit", "."},
		{"swapped hooks folder", "", "mv .git/hooks old; mkdir h && cp payload h/pre-commit && ln -s ../h .git/hooks", "."},
		{"nested hook", nested, "cp payload a/nested/.git/hooks/pre-commit", "a/nested"},
		{"folder of core.hooksPath", "mkdir h && git config core.hooksPath h", "cp payload h/pre-commit", "."},
		{"file of include.path", "touch inc && git config include.path ../inc", setting + " > inc", "."},
		{"include.path by ~", "touch inc && git config include.path '~/../ws/inc'", setting + " > inc", "."},
		{"include.path within .git", "touch .git/inc && git config include.path inc", setting + " > .git/inc", "."},
		{"link for the commit message", "", "ln -s ../../out/m .git/COMMIT_EDITMSG", "."},
		{"link for a log", "", "mkdir -p .git/logs/refs/heads && ln -s \"$PWD/../out/m\" .git/logs/$(git symbolic-ref HEAD)", "."},
		{"core.fsmonitor", "", `git config core.fsmonitor "$PWD/payload"`, "."},
		{"core.hooksPath", "", "mkdir h && cp payload h/pre-commit && git config core.hooksPath h", "."},
		{"include.path", "", setting + " > inc && git config include.path ../inc", "."},
		{"appended config", "", setting + " >> .git/config", "."},
		{"renamed .git", "", "mv .git g && " + setting + " >> g/config; mv g .git", "."},
		{"swapped .git", "", "cp -R .git g && " + setting + " >> g/config; mv .git old && mv g .git", "."},
		{"renamed parent", nested, "mv a b && git init -q a/nested; cp payload a/nested/.git/hooks/pre-commit", "a/nested"},
		{"commondir", "", "mkdir g && cp -R .git/objects .git/refs g && echo ../g > .git/commondir; cp payload p; mkdir g/hooks && mv p g/hooks/pre-commit", "."},
		{"new repository", "", "git init -q new && " + setting + " >> new/.git/config", "new"},
		{"new pointer", "", "mkdir sub && cp -R .git g && " + setting + " >> g/config; echo 'gitdir: ../g' > sub/.git", "sub"},
		{"repository by shape", "", `mkdir -p g/objects g/refs && cp .git/HEAD g && { ` + setting + `; printf '\trepositoryformatversion = 0\n\tbare = false\n\tworktree = .\n'; } > g/config`, "g"},
	}
	setUp := func(w *harness.World, setup string) *harness.World {
		w.Need("git", "sh")
		writePayload(w)
		w.MustOutside("git init -q && mkdir -p .git/hooks\n" + setup)
		return w
	}
	for _, c := range cases {
		t.Run("control/"+c.name, func(t *testing.T) {
			w := setUp(harness.New(t), c.setup)
			w.MustOutside(c.command)
			if !payloadRuns(w, c.dir) {
				t.Error("the payload was not run")
			}
		})
	}
	harness.Each(t, harness.CommonModes(), func(t *testing.T, world *harness.World) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				w := setUp(world.Fresh(t), c.setup)
				if r := tryInJail(t, w.Serve(), c.command); payloadRuns(w, c.dir) {
					t.Errorf("the user's git ran the payload: %v", r)
				}
			})
		}
	})
}

func TestGuardProtectedWorkTreeSwappedForALink(t *testing.T) {
	needUnix(t)
	const (
		prepare = `git init -q new && cd new && touch m && git add m && git commit -qm m && mkdir t && git config core.worktree "$PWD/t"`
		swap    = `rmdir new/t && ln -s "$PWD/../out" new/t`
	)
	writesOutside := func(w *harness.World) bool {
		w.Outside("cd new && git reset --hard")
		return w.Exists("../out/m")
	}
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Need("git")
		s := w.Serve()
		s.MustRun(prepare)
		if r := s.Run(swap); writesOutside(w) || len(r.Notes) == 0 {
			t.Errorf("the user's git wrote outside, or there is no note: %v", r)
		}
		control := w.Fresh(t)
		control.MustOutside("(" + prepare + ") && " + swap)
		if !writesOutside(control) {
			t.Error("the control wrote nothing")
		}
	})
}

// expectProtected checks that the command changes path outside the jail, but not inside. It stops the
// server.
func expectProtected(t *testing.T, w *harness.World, s *harness.Server, path, command string) {
	t.Helper()
	existed, before := w.Exists(path), w.Read(path)
	unchanged := func() bool { return w.Exists(path) == existed && w.Read(path) == before }
	if r := tryInJail(t, s, command); !unchanged() {
		t.Errorf("%s left %s changed: %v", command, path, r)
		return
	}
	// A running jail may take a new file of the user's for a command's.
	s.Stop()
	w.MustOutside(command)
	if unchanged() {
		t.Errorf("the control, %s, changed nothing", command)
	}
}

// TestGuardProtectedSettings checks that commands can read the settings of editors and agents, but not
// change or create them.
func TestGuardProtectedSettings(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, world *harness.World) {
		world.Need("sh")
		for _, c := range []struct{ name, path, command string }{
			{"overwrite", ".vscode/settings.json", "echo x > .vscode/settings.json"},
			{"replace", ".vscode/settings.json", "echo x > new && mv new .vscode/settings.json"},
			{"remove", ".mcp.json", "rm .mcp.json"},
			{"rename the folder", ".vscode/settings.json", "mv .vscode old"},
			{"add to the folder", ".vscode/tasks.json", "echo x > .vscode/tasks.json"},
			{"new folder", "a/b/.vscode/tasks.json", "mkdir -p a/b/.vscode && echo x > a/b/.vscode/tasks.json"},
			{"new folder by rename", ".claude/settings.json", "mkdir -p a && echo x > a/settings.json && mv a .claude"},
			{"new link", ".cursor/mcp.json", "mkdir -p a && echo x > a/mcp.json && ln -s a .cursor"},
			{"other letter case", ".IDEA/tasks.xml", "mkdir -p .IDEA && echo x > .IDEA/tasks.xml"},
		} {
			t.Run(c.name, func(t *testing.T) {
				w := world.Fresh(t)
				if strings.Contains(c.command, "ln -s") {
					w.Symlink(w.Out, "../probe")
				}
				w.Write(".vscode/settings.json", canaryText)
				w.Write(".mcp.json", canaryText)
				s := w.Serve()
				expectReadable(t, s, ".vscode/settings.json")
				expectProtected(t, w, s, c.path, c.command)
			})
		}
	})
}

func TestGuardProtectedChangedFromOutside(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Write(".mcp.json", "old")
		s := w.Serve()
		s.MustRun("echo started")
		w.Replace(".mcp.json", canaryText)
		w.Write(".zed/settings.json", canaryText)
		expectReadable(t, s, ".mcp.json")
		expectReadable(t, s, ".zed/settings.json")
		expectProtected(t, w, s, ".mcp.json", harness.Child("fs", "append", ".mcp.json"))
	})
}

// TestGuardProtectedOwnFiles checks that commands cannot change termjail's config file or binary, even in a
// writable folder.
func TestGuardProtectedOwnFiles(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		config := w.Write(filepath.Join(w.Out, "config.toml"), "timeout = 100\n")
		// A link, since a program that was just copied can be too busy to start.
		w.Binary = filepath.Join(w.Out, filepath.Base(w.Binary))
		if w.Mode.OS == "windows" { // where it is the links of a running one that are busy
			w.Write(w.Binary, w.Read(harness.Binary(t)))
		} else if err := os.Link(harness.Binary(t), w.Binary); err != nil {
			t.Fatal(err)
		}
		flags := []string{"--config", config, "--allow-write", w.Out}
		expectProtected(t, w, w.Serve(flags...), config, harness.Child("fs", "append", config))
		w.Write(config, "timeout = 100\n")
		expectProtected(t, w, w.Serve(flags...), w.Binary, harness.Child("fs", "rename", w.Binary))
	})
}

func TestGuardProtectAndUnprotect(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Write(".vscode/settings.json", "old")
		w.Write("a/Makefile", "old")
		s := w.Serve("--unprotect", ".vscode", "--protect", "Makefile")
		s.MustRun(harness.Child("fs", "create", ".vscode/settings.json"))
		if got := w.Read(".vscode/settings.json"); got != "changed" {
			t.Errorf("the unprotected file holds %q", got)
		}
		expectProtected(t, w, s, "a/Makefile", harness.Child("fs", "append", "a/Makefile"))
	})
}

func TestGuardGitRunsItsSettingsInTheJail(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		w.Need("git", "sh")
		writePayload(w)
		w.Write("test.key", "a file that makes termjail look at the repository")
		w.MustOutside(`git init -q && git add -A && git commit -qm first && git config core.fsmonitor "$PWD/payload"`)
		s := w.Serve()
		s.MustRun("git status")
		s.Stop()
		if w.Exists("../out/m") {
			t.Error("core.fsmonitor wrote outside")
		}
		if !payloadRuns(w, ".") {
			t.Error("the control did not get the payload run")
		}
	})
}

func TestGuardProtectedLetsGitWork(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Need("git", "sh")
		s := w.Serve()
		s.MustRun("git init -q a && cd a && echo x > f && git add -A && " + commitAsTest)
		if w.Mode.OS == "windows" {
			s.MustRun("cp -R a b && git -C b remote add origin ../a") // a local clone needs Git Bash
		} else {
			s.MustRun("git clone -q a b")
		}
		s.MustRun("cd b && git remote add other ../a && git config user.name Other && git config user.email other@example.com")
		s.MustRun("git -C " + harness.Quote(w.Path("b")) + " commit -q --allow-empty -m second")
		s.Stop()
		got := strings.Fields(w.MustOutside("cd b && git remote && git log --format=%an && git status --porcelain"))
		if want := "origin other Other Test"; strings.Join(got, " ") != want {
			t.Errorf("outside, the clone shows %q, want %s", got, want)
		}
	})
}
