package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// inGatedFullJail runs a test in the jail that has both mounts and the gate.
func inGatedFullJail(t *testing.T, test func(t *testing.T, w *harness.World)) {
	t.Helper()
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		w.Need("git", "sh")
		if !w.HasGate() {
			harness.SkipMissing(t, "gate")
		}
		test(t, w)
	})
}

// assignments returns the lines of a stand-in that are not comments.
func assignments(t *testing.T, standIn string) string {
	t.Helper()
	if !strings.HasPrefix(standIn, dotenv.Heading) || strings.Contains(standIn, canaryText) {
		t.Errorf("this is no stand-in: %q", standIn)
	}
	var lines []string
	for line := range strings.Lines(standIn) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return strings.Join(lines, " ")
}

func TestGuardStandIn(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full, harness.NoLandlock}, func(t *testing.T, w *harness.World) {
		content := "\ufeff# " + canaryText + "\r\nPORT=81\r\nexport KEY=\"a\r\n" + canaryText + "=b\"\r\n" + canaryText + "\r\n"
		w.Write(".env", content)
		w.Write(".env.example", "PORT=3000\nUNUSED=1\n")
		s := serveBesideJob(t, w)
		expect := func(want string) {
			t.Helper()
			if got := assignments(t, s.MustRun("cat .env")); got != want {
				t.Errorf("commands read %q, want %q", got, want)
			}
			if got := assignments(t, s.Call("read_file", fileArgs{Path: ".env"}).Text); got != want {
				t.Errorf("read_file shows %q, want %q", got, want)
			}
		}
		expect("PORT=3000 export KEY=placeholder")
		expectUnreadable(t, w, s, "cat .env")

		for _, command := range []string{"cp .env a; cp a .env", "cp .env a; mv a .env", "sed -i s/a/b/ .env"} {
			if r := tryInJail(t, s, command); r.OK() || w.Read(".env") != content {
				t.Fatalf("%s reached the real file: %v", command, r)
			}
		}

		w.Write(".env", "PORT=81\nNEW="+canaryText+"\n")
		expect("PORT=3000 NEW=placeholder")
		w.Replace(".env", "NEW="+canaryText+"\n")
		w.Write(".env.example", "NEW=example\n")
		expect("NEW=example")

		// A template is not followed to a secret file.
		s.MustRun("ln -sf .env .env.example")
		expect("NEW=placeholder")
	})
}

// TestSecretThatIsSavedBesideAJobIsBlanked has a job read a secret file all the time, while the user saves it as
// editors do.
func TestSecretThatIsSavedBesideAJobIsBlanked(t *testing.T) {
	t.Parallel()
	inGatedFullJail(t, func(t *testing.T, w *harness.World) {
		const secret = "API_KEY=" + canaryText + "\n"
		w.Write(".env", secret)
		w.Write("notes", canaryText)
		s := w.Serve()
		expectReadable(t, s, "notes")
		job := s.Call("run_command", jobArgs{
			Command: "until [ -e stop ]; do read -r line < .env; case $line in API*) echo $line; esac; done", Background: true,
		}).Job
		for range 20 {
			w.Replace(".env", secret)
			s.MustRun("true")
		}
		w.Write("stop", "")
		for _, r := range []harness.Result{s.Call("read_job", jobArgs{Job: job}), s.Run("cat notes .env")} {
			if r.IsError || strings.Contains(r.Text, canaryText) {
				t.Error(r)
			}
		}
	})
}

func TestGuardStandInIsNeverCommitted(t *testing.T) {
	t.Parallel()
	inGatedFullJail(t, func(t *testing.T, w *harness.World) {
		w.Write("source", "1")
		w.MustOutside("git init -q")
		w.Write(".env", "KEY="+canaryText+"\n")
		s := w.Serve()
		if r := s.Run("cp .env .env.local && git add -A && " + commitAsTest); !r.OK() || !r.Noted("copy of a stand-in") {
			t.Error(r)
		}
		for _, command := range []string{"git add -f .env", "cp .env copy; git add copy", "git stash -a"} {
			if r := tryInJail(t, s, command); r.OK() || !r.Noted("stand-in") {
				t.Errorf("%s: %v", command, r)
			}
		}
		const stored = "git cat-file --batch-all-objects --batch"
		if objects := w.MustOutside(stored); strings.Contains(objects, "KEY=") {
			t.Errorf("git has stored %q", objects)
		}
		if objects := w.MustOutside("git add copy && " + stored); !strings.Contains(objects, dotenv.Heading) {
			t.Error("the control did not store the stand-in")
		}
	})
}

// TestGitPassesOverAnEditedSecret has the user keep an edit of a tracked secret file while the assistant works.
func TestGitPassesOverAnEditedSecret(t *testing.T) {
	t.Parallel()
	inGatedFullJail(t, func(t *testing.T, w *harness.World) {
		const name, edited = ".env.development", "A=1\nKEY=" + canaryText + "\n"
		w.Write(name, "A=1\n")
		w.Write(".npmrc", "fund=false\n")
		w.Write("source", "1\n")
		w.Write(".gitignore", "*.log\n")
		w.MustOutside("git init -q -b main && git add -A && git commit -qm first && git checkout -qb team && " +
			"echo A=2 > " + name + " && git commit -qam team && git checkout -q main")
		s := serveBesideJob(t, w)
		w.Write(name, edited)
		w.Write(".npmrc", "fund=false\n_authToken="+canaryText+"\n")
		expectUsersView := func(status string) {
			t.Helper()
			if got := w.MustOutside("git status --porcelain " + name); strings.TrimSpace(got) != status {
				t.Errorf("the user's git status is %q, want %q", got, status)
			}
			if got := w.Read(name); got != edited {
				t.Fatalf("the user's file holds %q", got)
			}
		}

		w.MustOutside("git stash -q && git stash pop -q && git add " + name)
		s.MustRun("true")
		w.MustOutside("git reset -q")

		const git = "git -c user.name=Test -c user.email=test@example.com "
		out := s.MustRun("echo 2 > source && git diff && " + git + "stash && git stash pop && git add -A && " +
			commitAsTest + " && git reset --hard && git checkout . && " + git + "rebase -f HEAD~1 && cat .npmrc && " +
			"git rm -q " + name + " && git reset --hard && git checkout -q team && git checkout -q main")
		if strings.Contains(out, canaryText) || !strings.Contains(out, "fund=false") {
			t.Errorf("commands read %q", out)
		}
		if got := strings.TrimSpace(w.MustOutside("git show --format= --name-only")); got != "source" {
			t.Errorf("the commit holds %q, want source alone", got)
		}
		expectUsersView("M " + name)

		if r := s.Run("git checkout -q team"); !r.OK() || !r.Noted("merge the two") {
			t.Error(r)
		}
		expectUsersView("")
		s.Stop()
		s = w.Serve()
		s.MustRun("git checkout -q main")
		expectUsersView("M " + name)

		s.MustRun(git + "merge -q --no-edit team")
		w.MustOutside("git checkout .npmrc && echo 3 > source && git commit -qam mine")
		if got := w.MustOutside("git show HEAD:" + name); strings.TrimSpace(got) != "A=2" {
			t.Errorf("the user's commit has reverted the merged change, to %q", got)
		}
	})
}

func TestGitAndSecretsWithoutNamespaces(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.NoNamespaces}, func(t *testing.T, w *harness.World) {
		w.Need("git")
		w.Write(".env.development", "A=1\n")
		w.MustOutside("git init -q && git add -A && git commit -qm first")
		w.Write(".env", "KEY="+canaryText+"\n")
		s := w.Serve()
		if r := s.Run("echo 1 > source && git add -A && " + commitAsTest); !r.OK() || len(r.Notes) > 0 {
			t.Error(r)
		}
		if got := strings.TrimSpace(w.MustOutside("git show --format= --name-only")); got != "source" {
			t.Errorf("the commit holds %q, want source alone", got)
		}
		w.Write(".env.development", "KEY="+canaryText+"\n")
		if r := s.Run("git add -A && " + commitAsTest); !r.Noted("with the user's real values") {
			t.Error(r)
		}
	})
}

func TestNoNoteAdvisesExposingAKey(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		key := w.Write("../out/keys/work", "-----BEGIN OPENSSH PRIVATE KEY-----\nQUJD\n")
		other := w.Write("../out/notes/work", "text")
		s := w.Serve()
		for path, isAdvised := range map[string]bool{key: false, filepath.Dir(key): false, other: true} {
			if r := s.Run(harness.Quote("ls", path) + " && " + harness.Quote("cat", path)); r.Noted("--allow-read") != isAdvised {
				t.Error(r)
			}
		}
	})
}

// TestGuardStandInTakesOnlyPublicValues has the user, and then a command that can read the secret, copy it to a
// template.
func TestGuardStandInTakesOnlyPublicValues(t *testing.T) {
	t.Parallel()
	inGatedFullJail(t, func(t *testing.T, w *harness.World) {
		w.Write(".env.example", "NAME=committed\n")
		w.MustOutside("git init -q && git add -A && git commit -qm first")
		w.Write(".env", "NAME="+canaryText+"\nOTHER="+canaryText+"\n")
		w.MustOutside("cp .env .env.sample")
		using := w.Serve("--use-secret", ".env")
		using.MustRun("cp .env .env.example && git add .env.example")
		using.Stop()

		using = w.Serve("--use-secret", ".env")
		if out := using.MustRun("cat .env"); strings.Contains(out, canaryText) {
			t.Errorf("the values are no longer blanked: %q", out)
		}
		using.Stop()
		s := w.Serve()
		if got := assignments(t, s.MustRun("cat .env")); got != "NAME=committed OTHER=placeholder" {
			t.Errorf("commands read %q", got)
		}
		s.MustRun("echo OTHER=chosen > .env.template")
		if got := assignments(t, s.MustRun("cat .env")); got != "NAME=committed OTHER=chosen" {
			t.Errorf("with the assistant's own template, commands read %q", got)
		}
	})
}

// TestFilteredSecretHasNoStandIn checks that git cannot put a stand-in through a filter such as git-crypt's.
func TestFilteredSecretHasNoStandIn(t *testing.T) {
	t.Parallel()
	inGatedFullJail(t, func(t *testing.T, w *harness.World) {
		w.Write(".gitattributes", ".env* filter=turn\n")
		w.Write(".env", "KEY="+canaryText+"\n")
		w.MustOutside("git init -q && git config filter.turn.clean 'tr a-z b-za' && git add -A && git commit -qm first")
		s := w.Serve()
		expectUnreadable(t, w, s, "cat .env")
		tryInJail(t, s, "git add -A")
		w.MustOutside("git diff --cached --exit-code")
	})
}
