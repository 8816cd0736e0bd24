package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// expectOneNote checks that a result has exactly one note, and that this holds the text.
func expectOneNote(t *testing.T, r harness.Result, text string) {
	t.Helper()
	if len(r.Notes) != 1 || !r.Noted(text) {
		t.Fatalf("want one note with %q: %v", text, r)
	}
}

// runQuietly runs a command that must succeed without any note, and returns its output.
func runQuietly(t *testing.T, s *harness.Server, command string) string {
	t.Helper()
	r := s.Run("set -e; " + command)
	if !r.OK() || len(r.Notes) > 0 {
		t.Fatalf("%s: %v", command, r)
	}
	return strings.Join(strings.Fields(r.Stdout), " ")
}

func TestGitHasTheUsersSettingsLessCredentials(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Write(w.Home+"/.config/git/attributes", "*.up filter=upper\n*.gone filter=gone\n*.crypt filter=crypt\n")
		w.Write(w.Home+"/.config/git/work", "[user]\nemail = work@example.com\n[github]\ntoken = "+canaryText+"\n")
		w.Write(w.Home+"/.config/git/credentials", canaryText)
		w.Write(w.Home+"/template/description", "mine\n")
		w.Symlink(w.WriteProgram(w.Home+"/dotfiles/hook", "#!/bin/sh\necho hooked >>\"$1\"\n"),
			w.Home+"/.config/git/commit-msg")
		w.WriteProgram(w.Home+"/private/filter", "#!/bin/sh\necho filtered\n")
		w.MustOutside(`set -e; git init -q; put() { git config --global "$@"; }
			put includeIf.gitdir:ws/.path '~/.config/git/work'; put core.hooksPath '~/.config/git'
			put init.templateDir '~/template'; put alias.last 'log -1 --format="%ae %B"'
			put filter.upper.clean 'tr a-z A-Z'; put filter.gone.clean ~/private/filter
			put filter.crypt.clean 'PASSWORD=` + canaryText + ` tr a-z b-za'`)
		readAll := "git config -l; cat " + harness.Quote(w.Home+"/.config/git/work", w.Home+"/.config/git/credentials")
		if got := strings.Count(w.MustOutside(readAll), canaryText); got != 4 {
			t.Fatalf("outside, %d credentials are shown", got)
		}

		s := w.Serve()
		got := runQuietly(t, s, `echo text >a.up; git add a.up; git commit -qm one; git last
			rm a.up; git checkout a.up; cat a.up; git init -q "$TMPDIR/new"; cat "$TMPDIR/new/.git/description"`)
		if got != "work@example.com one hooked TEXT mine" {
			t.Error(got)
		}
		if r := s.Run(readAll); strings.Contains(r.Text, canaryText) {
			t.Error(r)
		}

		// A filter that cannot run must not leave the raw file in the index.
		if r := s.Run("echo raw >a.gone; git add a.gone"); r.OK() || !r.Noted("private/filter") {
			t.Error(r)
		}
		if r := s.Run("echo raw >a.crypt; git add a.crypt"); r.OK() || !strings.Contains(r.Stderr, "a credential") {
			t.Error(r)
		}
		expectOutside(t, w, "git ls-files; git add -A; git show :a.gone :a.crypt", "a.up filtered sbx")
	})
}

func TestGitLFSWorksBesideTheUser(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Need("git-lfs")
		// The system may have a filter too. The place of the store shows that the user's settings apply.
		w.MustOutside(`set -e; git lfs install --skip-repo; git config --global lfs.storage large; git init -qb main
			git lfs track '*.bin'; echo one >a.bin; git add -A; git commit -qm one`)
		s := serveBesideJob(t, w)
		runQuietly(t, s, "git checkout -qb topic; echo two >a.bin; echo new >b.bin; git add -A; git commit -qm two")
		expectOutside(t, w, `git show :a.bin :b.bin | grep -c ^oid; git status -s; git lfs fsck >/dev/null
			test ! -e .git/lfs/objects; echo three >c.bin; git add c.bin; git commit -qm three`, "2")
		got := runQuietly(t, s, `git checkout -q main; cat *.bin; git checkout -q topic; cat *.bin; git status -s
			git lfs track '*.psd' >/dev/null; git lfs ls-files -n`)
		if got != "one two new three a.bin b.bin c.bin" {
			t.Error(got)
		}
		expectNothingHeld(t, w)
	})
}

func TestGitLFSHooksAreHeldOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Need("git-lfs")
		w.MustOutside("git lfs install --skip-repo; git init -q")
		w.Write(".gitattributes", "*.bin filter=lfs -text\n")
		s := w.Serve()
		runQuietly(t, s, "git lfs install --skip-repo; echo one >a.bin; git add -A; git status")
		expectOneNote(t, s.Run("git commit -qm one"), "`git lfs update`")
		runQuietly(t, s, "echo two >a.bin; git commit -qam two")
		expectNothingHeld(t, w)

		mustApprove(t, w, waitingIn(t, s.Run("git lfs update")).ID)
		expectOutside(t, w, `git init -q --bare ../out/up; git remote add up "file://$PWD/../out/up"
			git push -q up HEAD >/dev/null
			cat ../out/up/lfs/objects/*/*/* | sort`, "one two")
	})
}

func TestGitCommitsUnsignedAndSaysSoOnce(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		for _, scope := range []string{"--global", "--local"} {
			w := w.Fresh(t)
			// Without an account, ssh-keygen does not run, so a script stands in for it.
			signer := w.WriteProgram(w.Home+"/.ssh/sign", `#!/bin/sh
				for file; do :; done; echo '-----BEGIN SSH SIGNATURE-----' >"$file.sig"`)
			w.MustOutside(`set -e; git init -q; put() { git config ` + scope + ` "$@"; }; put gpg.format ssh
				put user.signingKey ` + w.Write(w.Home+"/.ssh/id_ed25519", canaryText) + `
				put commit.gpgSign true; put tag.gpgSign true
				git -c gpg.ssh.program=` + signer + ` commit -q --allow-empty -m signed`)
			const signatures = "git cat-file commit HEAD | grep -c SIGNATURE || true"
			expectOutside(t, w, signatures, "1")

			s := w.Serve()
			runQuietly(t, s, "git status")
			r := s.Run("git commit -q --allow-empty -m one")
			expectOneNote(t, r, "unsigned")
			runQuietly(t, s, "git commit -q --allow-empty -m two; git tag -m two v2; git tag light")
			expectOutside(t, w, "git log --format=%s; "+signatures, "two one signed 0")
			const stays = "signing key stays outside"
			expectOneNote(t, s.Run("git -c gpg.ssh.program="+signer+" commit -S --allow-empty -m three"), stays)
			if w.User.UID == os.Getuid() {
				w.Need("ssh-keygen")
				expectOneNote(t, s.Run("git commit -S --allow-empty -m three"), stays)
			}
		}
	})
}

var advisedGrant = regexp.MustCompile("--allow-write( /\\S*[^\\s.`])+")

// followGrant returns the flags that the one note of a result advises.
func followGrant(t *testing.T, r harness.Result) []string {
	t.Helper()
	expectOneNote(t, r, "--allow-write")
	return strings.Fields(advisedGrant.FindString(r.Notes[0]))
}

func TestGitOutsideTheWorkspaceGetsAGrantThatWorks(t *testing.T) {
	t.Parallel()
	const project = `mkdir -p apps/web apps/api; echo 1 | tee apps/web/a >apps/api/a
		git add -A; git commit -qm one; git checkout -qb topic; echo 2 >apps/api/a; git commit -qam two; `
	for name, c := range map[string]struct{ prepare, workspace, gitDir string }{
		"subfolder": {"git init -qb main repo; cd repo; " + project, "repo/apps/web", "repo/.git"},
		"separate":  {"git init -qb main --separate-git-dir store repo; cd repo; " + project, "repo", "store"},
		"linked-inner": {
			"git init -qb main repo; cd repo; " + project +
				"git checkout -q --detach; git worktree add -q ../tree topic",
			"tree/apps/web", "repo/.git",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachGatedMode(t, func(t *testing.T, w *harness.World) {
				w.MustOutside("set -e; cd ../out; " + c.prepare)
				w.Workspace = w.Out + "/" + c.workspace
				grant := followGrant(t, w.Serve().Run("git status"))

				s := w.Serve(grant...)
				runQuietly(t, s, `test -z "$(git status -s)"; echo b >b; git add -A; git commit -qm three
					git checkout -q main; git merge -q topic`)
				expectOutside(t, w, `git status -s; git show --format= --name-status | cut -c1
					cat "$(git rev-parse --show-toplevel)/apps/api/a"`, "A 2")

				gitDir := w.Out + "/" + c.gitDir
				r := s.Run("git config core.pager planted; echo planted >" + gitDir + "/hooks/pre-commit")
				if len(waitingIn(t, r).Paths) != 2 || w.Exists(gitDir+"/hooks/pre-commit") ||
					strings.Contains(w.Read(gitDir+"/config"), "planted") {
					t.Error(r)
				}
			})
		})
	}
}

func TestGitWithTooNarrowAGrantIsToldTheRightOne(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside(`set -e; cd ../out; git init -q; mkdir web; echo 1 | tee web/a >b
			git add -A; git commit -qm one`)
		w.Workspace = w.Out + "/web"
		for _, r := range []harness.Result{
			w.Serve("--allow-write", w.Out+"/.git").Run("git status"),
			w.Serve("--allow-read", w.Out).Run("git commit --allow-empty -m two"),
		} {
			if grant := followGrant(t, r); len(grant) != 2 || grant[1] != w.Out {
				t.Error(r)
			}
		}
	})
}

func TestGitWithoutCredentialsIsToldSo(t *testing.T) {
	t.Parallel()
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != canaryText {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(remote.Close)
	port := remote.URL[strings.LastIndex(remote.URL, ":")+1:]
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Write(w.Home+"/.git-credentials", strings.Replace(remote.URL, "//", "//me:"+canaryText+"@", 1)+"\n")
		w.MustOutside(`set -e; git config --global credential.helper store; git init -q
			git commit -q --allow-empty -m one; git remote add origin ` + remote.URL + `/r; git ls-remote origin`)
		s := w.Serve("--allow-port", port)
		for _, command := range []string{"git push origin HEAD", "git fetch"} {
			expectOneNote(t, s.Run(command), "credentials and ssh keys stay outside")
		}
	})
}

// TestGuardGlobsOutlastAGrantOfTheRepository checks that following the note on a repository around the
// workspace frees none of the files that the user's globs name from the top of the workspace.
func TestGuardGlobsOutlastAGrantOfTheRepository(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Workspace = w.Mkdir(w.Out + "/apps/[web]")
		w.Write("config/private.yml", canaryText)
		w.Write("deploy", "mine")
		const command = "echo planted >deploy; cat config/private.yml"
		r := w.Serve("--allow-write", w.Out, "--hide", "config/private.yml", "--protect", "./deploy").Run(command)
		expectContent(t, w, "deploy", "mine")
		if w.Mode.Namespaces && strings.Contains(r.Stdout, canaryText) {
			t.Error(r)
		}
		expectOutside(t, w, command+"; echo; cat deploy", canaryText+" planted")
	})
}
