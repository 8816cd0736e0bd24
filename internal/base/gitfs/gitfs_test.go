package gitfs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/base/gitconfig"
)

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	cmd := exec.Command("git", append([]string{"-c", "user.name=T", "-c", "user.email=t@example.com"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(args, err)
	}
	return string(out)
}

func write(t testing.TB, name, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

var trackedFiles = []string{"a", "dir/" + strings.Repeat("long", 35), "dir/sub/é.pem", "dir.txt", "z"}

func newRepository(t testing.TB, format string) (string, *Repository) {
	t.Helper()
	dir := filepath.ToSlash(t.TempDir())
	git(t, dir, "init", "--object-format="+format)
	for _, name := range trackedFiles {
		write(t, dir+"/"+name, name+"\n")
	}
	git(t, dir, "add", "-A")
	git(t, dir, "commit", "-m", "one")
	return dir, Open(os.Open, dir+"/.git")
}

func TestIndexAndObjects(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir, repo := newRepository(t, format)
		for _, step := range []string{
			"status", "update-index --skip-worktree a", "update-index --index-version 4", "update-index --split-index",
			"repack -ad", "-c pack.indexVersion=1 repack -adf --window=0",
		} {
			git(t, dir, strings.Fields(step)...)
			index, err := repo.index(BudgetSize)
			if err != nil {
				t.Fatal(format, step, err)
			}
			for _, name := range trackedFiles {
				if !slices.Equal(index.ID(name), repo.BlobIDs([]byte(name + "\n"))[0]) || !repo.HasBlob([]byte(name+"\r\n")) {
					t.Errorf("%s after %s: %s is not found", format, step, name)
				}
			}
			if index.ID("dir") != nil || !index.HasFolder("dir") || index.HasFolder("di") || repo.HasBlob([]byte("other")) {
				t.Errorf("%s after %s: wrong answer about a folder, or about what is not there", format, step)
			}
		}
	}
}

// TestMarkAndRecheck has git read each kind of index after it was rewritten.
func TestMarkAndRecheck(t *testing.T) {
	for setting, format := range map[string]string{
		"index.version=2": "sha1", "index.version=4": "sha256",
		"index.threads=2": "sha1", "core.splitIndex=true": "sha1",
	} {
		dir, repo := newRepository(t, format)
		key, value, _ := strings.Cut(setting, "=")
		git(t, dir, "config", key, value)
		git(t, dir, "config", "splitIndex.maxPercentChange", "100")
		if err := os.Remove(dir + "/.git/index"); err != nil {
			t.Fatal(err)
		}
		git(t, dir, "reset")
		for _, branch := range []string{"theirs", "ours"} {
			git(t, dir, "checkout", "-b", branch)
			write(t, dir+"/dir.txt", branch)
			git(t, dir, "commit", "-am", branch)
			git(t, dir, "checkout", "--detach", "HEAD~")
		}
		git(t, dir, "checkout", "ours")
		git(t, dir, "read-tree", "-m", "HEAD~", "ours", "theirs")
		before := git(t, dir, "ls-files", "-sv")

		index, _ := repo.index(BudgetSize)
		marks := map[string]Mark{"dir.txt": {PassOver: true, Conflict: repo.FindBlob([]byte("a\n"))}}
		write(t, dir+"/.git/index", string(repo.Mark(index, marks)))
		git(t, dir, "fsck")
		const want = "s dir.txt\nM dir.txt~held\nM dir.txt~held\nM dir.txt~held\na\n"
		if got := git(t, dir, "ls-files", "-v", "dir.*") + git(t, dir, "show", ":dir.txt"); got != want {
			t.Errorf("%s: with the mark, git has %q", setting, got)
		}

		index, _ = repo.index(BudgetSize)
		write(t, dir+"/.git/index", string(repo.Recheck(index, []string{"dir.txt"})))
		if got := git(t, dir, "ls-files", "-sv"); got != before {
			t.Errorf("%s: git has\n%s\nand had\n%s", setting, got, before)
		}
	}
}

func TestSplitIndexIsAsGitReadsIt(t *testing.T) {
	dir, repo := newRepository(t, "sha1")
	for i := range 400 {
		write(t, fmt.Sprintf("%s/many/%03d", dir, i), "old")
	}
	git(t, dir, "add", "-A")
	git(t, dir, "config", "splitIndex.maxPercentChange", "100")
	git(t, dir, "update-index", "--split-index")
	git(t, dir, "rm", "-q", "--cached", "many/0*", "many/1*", "many/333")
	for _, name := range []string{"a", "many/250", "many/new", "z"} {
		write(t, dir+"/"+name, "new")
		git(t, dir, "add", name)
	}
	before := git(t, dir, "ls-files", "-s")
	index, err := repo.index(BudgetSize)
	if err != nil || index.sharedRaw == nil {
		t.Fatal("the index is not split:", err)
	}
	write(t, dir+"/.git/index", string(repo.Mark(index, map[string]Mark{"many/399": {PassOver: true}})))
	got := git(t, dir, "ls-files", "-s")
	if got != before || git(t, dir, "ls-files", "-v", "many/399") != "s many/399\n" {
		t.Errorf("git has\n%s\nand had\n%s", got, before)
	}
}

func TestDamagedIndex(t *testing.T) {
	dir, repo := newRepository(t, "sha1")
	random, refused := newRandom(), 0
	for _, version := range []string{"2", "4"} {
		git(t, dir, "update-index", "--index-version", version)
		whole, _ := repo.open.ReadFile(dir+"/.git/index", BudgetSize)
		for range 10000 {
			raw := slices.Clone(whole[:1+random.IntN(len(whole))])
			raw[random.IntN(len(raw))] = byte(random.UintN(256))
			if _, err := parseIndex(raw, 20, BudgetSize); err != nil {
				refused++
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestReadFileLimits(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/f", "12345")
	if _, err := Opener(os.Open).ReadFile(dir+"/f", 4); !errors.Is(err, ErrTooLarge) {
		t.Error(err)
	}
	if _, err := Opener(os.Open).ReadFile(dir, 4); !errors.Is(err, ErrNotRegular) {
		t.Error(err)
	}
}

func TestHarmless(t *testing.T) {
	for setting, want := range map[string]bool{
		"user.name=x": true, "remote.o.url=git@example.com:a/b": true, "remote.o.url=https://[::1]/a": true, "remote.o.url=../a": true,
		"alias.st=status -s": true, "submodule.s.update=rebase": true, "commit.gpgsign=false": true,
		"notes.rewriteref=x": true, "notes.rewrite.amend=false": true, "blame.date=iso": true, "diff.go.xfuncname=^f": true,
		"rebase.instructionformat=%nexec x": false, "format.suffix=/../x": false, "format.outputdirectory=/": false,
		"pull.twohead=x": false, "blame.ignorerevsfile=x": false, "diff.go.command=x": false, "gc.pruneexpire=now": false,
		"core.fsmonitor=x": false, "core.hookspath=x": false, "core.sshcommand=x": false, "core.worktree=/": false, "include.path=x": false,
		"remote.o.url=ext::sh": false, "remote.o.url=x://y": false, "remote.o.url=ssh://-oProxyCommand=x": false, "remote.o.uploadpack=x": false,
		"branch.b.remote=ext::sh": false, "submodule.s.update=!x": false, "filter.f.clean=x": false, "diff.d.textconv=x": false,
		"alias.a=!x": false, "alias.a=-c core.pager=x log": false, "alias.a=rebase -x x": false, `alias.a=log --o""utput=x`: false,
	} {
		key, value, _ := strings.Cut(setting, "=")
		dot := strings.LastIndexByte(key, '.')
		if Harmless(gitconfig.Entry{Section: key[:dot], Name: key[dot+1:], Value: value}) != want {
			t.Errorf("%s: want %v", setting, want)
		}
	}
}

func TestRebaseFiles(t *testing.T) {
	for text, want := range map[string]bool{"ort\n": false, "../x\n": true, "[x]a=/run": true} {
		if ForeignStrategy([]byte(text)) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
	for text, want := range map[string]bool{"[options]\nstrategy=x": true, "[options]\nedit=true": false, "[": true} {
		if ForeignOptions([]byte(text)) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestStagedPassesOverARefresh(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir, _ := newRepository(t, format)
		read := func() (raw string, staged [32]byte) {
			content, _ := os.ReadFile(dir + "/.git/index")
			return string(content), Staged(content, format == "sha256")
		}
		raw, staged := read()
		if err := os.Chtimes(dir+"/a", time.Time{}, time.Unix(1, 0)); err != nil {
			t.Fatal(err)
		}
		git(t, dir, "status")
		if refreshed, same := read(); refreshed == raw || same != staged {
			t.Errorf("%s: the refresh has changed the file: %t, and the digest: %t", format, refreshed != raw, same != staged)
		}
		write(t, dir+"/z", "other")
		for _, change := range []string{"add z", "update-index --chmod=+x a", "mv a b", "rm -q --cached dir.txt"} {
			git(t, dir, strings.Fields(change)...)
			_, changed := read()
			if changed == staged {
				t.Errorf("%s: %s leaves the digest as it was", format, change)
			}
			staged = changed
		}
	}
}
