//go:build unix

package held

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A tree has the files and links of a workspace, by their relative paths.
type tree map[string]*Version

func (f fixture) put(name string, v *Version) {
	f.t.Helper()
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	f.must(os.RemoveAll(f.path(name)))
	if v.IsLink() {
		f.must(os.Symlink(string(v.Data), f.path(name)))
	} else if v != nil {
		f.must(os.WriteFile(f.path(name), v.Data, 0o600))
		f.must(os.Chmod(f.path(name), v.Mode))
	}
}

func (f fixture) holds(want tree) bool {
	got := tree{}
	f.must(fs.WalkDir(os.DirFS(f.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got[name], err = readPath(f.path(name))
		}
		return err
	}))
	want = maps.Clone(want)
	maps.DeleteFunc(want, func(_ string, v *Version) bool { return v == nil })
	return maps.EqualFunc(got, want, (*Version).Equal)
}

func link(target string) *Version { return &Version{Mode: fs.ModeSymlink, Data: []byte(target)} }

func TestApplyChangesAllFilesOrNone(t *testing.T) {
	f := newFixture(t)
	versions := rapid.SampledFrom([]*Version{
		nil, text(""), text("a\n"), text("b\x00"), {Mode: 0o755, Data: []byte("a\n")}, link("a\n"), link("."),
	})
	names := []string{"a", "b/c", "b/d/e", "f/g"}
	rapid.Check(t, func(t *rapid.T) {
		f.must(os.RemoveAll(f.dir))
		f.must(os.Mkdir(f.dir, 0o777))
		before, after := tree{}, tree{}
		var files []File
		isStale := false
		for _, name := range names {
			file := File{Path: f.path(name), Base: versions.Draw(t, "base"), Wanted: versions.Draw(t, "wanted")}
			files = append(files, file)
			before[name], after[name] = file.Base, file.Wanted
			if rapid.IntRange(0, 5).Draw(t, "edited") == 5 {
				before[name] = versions.Draw(t, "edit")
			}
			if before[name] != file.Base && before[name] != file.Wanted {
				isStale = true
			}
			if before[name] != nil {
				f.put(name, before[name])
			}
		}
		c := f.save(files...)
		err := Apply(f.state, c)
		f.must(Remove(f.state, c.ID))
		switch {
		case isStale != errors.Is(err, ErrChanged):
			t.Fatal("Apply gives", err)
		case isStale && !f.holds(before):
			t.Fatal("a refused change has changed files")
		case !isStale && !f.holds(after):
			t.Fatal("the files are not as wanted:", err)
		}
	})
}

func TestApplyPutsBackAfterAFailure(t *testing.T) {
	f := newFixture(t)
	before := tree{"changed": text("old"), "removed": text("old")}
	for name, v := range before {
		f.put(name, v)
	}
	err := Apply(f.state, f.save(
		File{Path: f.path("changed"), Base: text("old"), Wanted: text("new")},
		File{Path: f.path("removed"), Base: text("old")},
		File{Path: f.path("new/deep/file"), Wanted: text("new")},
		File{Path: f.path("last"), Wanted: link("no link can have a \x00")},
	))
	if err == nil || errors.Is(err, ErrPartlyApplied) || !f.holds(before) {
		t.Error("the files are not as before, after", err)
	}
	if _, err := os.Stat(f.path("new")); err == nil {
		t.Error("the new folder stays")
	}
}

func TestApplyFollowsNoLink(t *testing.T) {
	f := newFixture(t)
	f.must(os.Mkdir(f.path("elsewhere"), 0o777))
	f.put("dir", link("elsewhere"))
	for _, name := range []string{"dir/file", "dir/missing/file"} {
		err := Apply(f.state, f.save(File{Path: f.path(name), Wanted: text("new")}))
		if !errors.Is(err, errBlocked) || !f.holds(tree{"dir": link("elsewhere")}) {
			t.Errorf("%s: %v", name, err)
		}
	}
	// The link can give way to a folder, if the change says so.
	f.must(Apply(f.state, f.save(
		File{Path: f.path("dir/file"), Wanted: text("new")}, File{Path: f.path("dir"), Base: link("elsewhere")})))
	if !f.holds(tree{"dir/file": text("new")}) {
		t.Error("the link was not replaced")
	}
}

func TestApplyOnAnotherVolume(t *testing.T) {
	f := newFixture(t)
	var err error
	if f.dir, err = os.MkdirTemp("/dev/shm", "held-test-"); err != nil {
		t.Skip("needs /dev/shm as a second volume:", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(f.dir) })
	f.must(Apply(f.state, f.save(File{Path: f.path("a"), Wanted: text("new")})))
	if !f.holds(tree{"a": text("new")}) {
		t.Error("the file is not as wanted, or a draft stays")
	}
}

func TestAnApprovalCoversOneVersionForAMoment(t *testing.T) {
	f := newFixture(t)
	f.must(Apply(f.state, f.save(File{Path: f.path("a"), Wanted: text("new")})))
	f.setAge(recordName(f.path("a")), time.Hour)
	then := time.Now().Add(-time.Hour)
	for name, c := range map[string]struct {
		path    string
		version *Version
		changed time.Time
		want    bool
	}{
		"the write itself": {"a", text("new"), then, true},
		"a later write":    {"a", text("new"), time.Now(), false},
		"other content":    {"a", text("other"), then, false},
		"another mode":     {"a", &Version{Mode: 0o755, Data: []byte("new")}, then, false},
		"a link":           {"a", link("new"), then, false},
		"a removal":        {"a", nil, then, false},
		"another path":     {"b", text("new"), then, false},
	} {
		current := func() (*Version, error) { return c.version, nil }
		if got := IsApproved(f.state, f.path(c.path), c.changed, current); got != c.want {
			t.Errorf("%s counts as approved: %t", name, got)
		}
	}
}

func (f fixture) git(args ...string) string {
	f.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
	cmd.Dir = f.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %s: %v: %s", args, err, output)
	}
	return string(output)
}

// newMarkedRepository returns a repository in which git passes over a change to d/a and to other.
func newMarkedRepository(t *testing.T, hash, indexVersion string) (fixture, File) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	f := newFixture(t)
	f.git("init", "--object-format="+hash)
	f.put("d/a", &Version{Mode: 0o755, Data: []byte("theirs")})
	f.put("other", text("theirs"))
	f.git("add", ".")
	f.git("commit", "-m", "first")
	f.git("update-index", "--index-version", indexVersion, "--assume-unchanged", "d/a", "other")
	f.put("d/a", text("mine"))
	f.put("other", text("mine"))
	return f, File{Path: f.path("d/a"), Wanted: text("theirs"), Index: f.path(".git/index"), Tracked: "d/a"}
}

func TestUnmarkMakesGitLookAgain(t *testing.T) {
	for hash, indexVersion := range map[string]string{"sha1": "2", "sha256": "4"} {
		t.Run(hash, func(t *testing.T) {
			f, file := newMarkedRepository(t, hash, indexVersion)
			_, err := Unmark(f.state, f.save(file))
			f.must(err)
			if got := f.git("ls-files", "--debug", "d/a"); !strings.Contains(got, "mtime: 0:0") {
				t.Error("the entry keeps its stat data:", got)
			}
			if got := f.git("status", "--porcelain"); got != " M d/a\n" {
				t.Errorf("git status gives %q", got)
			}
			f.git("fsck")
		})
	}
}

func TestUnmarkLeavesTheMarkOfALaterChange(t *testing.T) {
	f, file := newMarkedRepository(t, "sha1", "2")
	earlier := f.save(file)
	f.setAge(path.Join(folder, earlier.ID), time.Hour)
	earlier, err := Load(f.state, earlier.ID)
	f.must(err)
	f.save(file)
	unmarked, err := Unmark(f.state, earlier)
	f.must(err)
	if got := f.git("status", "--porcelain"); got != "" || len(unmarked) > 0 {
		t.Errorf("git status gives %q", got)
	}
}

func TestUnmarkRespectsTheLockOfGit(t *testing.T) {
	t.Parallel()
	f, file := newMarkedRepository(t, "sha1", "2")
	f.put(".git/index.lock", text("git's"))
	_, err := Unmark(f.state, f.save(file))
	if lock, _ := os.ReadFile(f.path(".git/index.lock")); err == nil || string(lock) != "git's" {
		t.Errorf("the lock holds %q, after %v", lock, err)
	}
}

func text(content string) *Version { return &Version{Mode: 0o644, Data: []byte(content)} }
