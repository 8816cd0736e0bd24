//go:build unix

package layout

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/paths"
)

// makeFolders makes folders, and links written as "path -> target", in a new folder.
func makeFolders(t *testing.T, entries ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if path, target, isLink := strings.Cut(entry, " -> "); isLink {
			err = os.Symlink(target, filepath.Join(top, path))
		} else {
			err = os.MkdirAll(filepath.Join(top, entry), 0o700)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func TestLayoutSettlesOverlaps(t *testing.T) {
	top := makeFolders(t, "ws/bin", "ws/build", "ws/docs", "ws-other",
		"home/tools/login", "home/notes", "state/home", "alias -> ws")
	in := func(names ...string) []string {
		for i := range names {
			names[i] = filepath.Join(top, names[i])
		}
		return names
	}
	for _, readOnly := range []bool{false, true} {
		l, err := Resolve(Paths{
			Workspace: in("alias"), ReadOnly: readOnly, Write: in("ws/build"), Read: in("home", "ws/docs"),
			System: in("home/tools", "ws/bin", "absent"), Deny: in("state", "home/tools/login"),
			Private: in("state/home"),
		})
		if err != nil {
			t.Fatal(err)
		}
		workspace := Write
		if readOnly {
			workspace = Read
		}
		for path, want := range map[string]Access{
			"ws/a": workspace, "ws/bin/a": workspace, "ws/docs/a": workspace, "ws/build/a": Write,
			"ws-other/a": None, "absent": None, ".": None,
			"home/notes": Read, "home/tools/a": System, "home/tools/login/a": Denied,
			"state/guard": Denied, "state/home/a": Private,
		} {
			if got := l.Find(filepath.Join(top, path)).Access; got != want {
				t.Errorf("read-only %v: %s has access %d, want %d", readOnly, path, got, want)
			}
		}
		if len(l.Links) != 1 || l.Links[0] != (paths.Link{Path: in("alias")[0], Target: "ws"}) {
			t.Errorf("links = %v, want the one to the workspace", l.Links)
		}
	}
}

func TestLayoutDistrustsLinksThatACommandCouldMake(t *testing.T) {
	top := makeFolders(t, "ws/real", "private", "ws/out -> ../private", "ws/in -> real")
	path := func(name string) []string { return []string{filepath.Join(top, name)} }
	policy := Paths{Workspace: path("ws"), Deny: path("state"), System: path("ws/out"), Read: path("ws/in")}
	l, err := Resolve(policy)
	if err != nil {
		t.Fatal(err)
	}
	if got := l.Find(path("private")[0]).Access; got != None {
		t.Errorf("a toolchain linked from the workspace got access %d", got)
	}
	policy.Write = path("ws/out")
	if _, err := Resolve(policy); err == nil || !strings.Contains(err.Error(), path("private")[0]) {
		t.Errorf("error = %v, want one that names the real path", err)
	}
}

func TestFollowingLinksAgreesWithTheKernel(t *testing.T) {
	if testing.Short() {
		t.Skip("resolves thousands of random paths")
	}
	top := makeFolders(t, "a/b/c", "d", "a/up -> ..", "a/b/side -> ../../d",
		"d/deep -> ../a/b/c", "loop -> loop", "d/broken -> nowhere")
	// No path of four names leads from there to the files of other programs.
	deep := filepath.Join(makeFolders(t, "1/2/3"), "1/2/3/top")
	if err := os.Rename(top, deep); err != nil {
		t.Fatal(err)
	}
	top = deep
	if err := os.Symlink(filepath.Join(top, "a/b"), filepath.Join(top, "abs")); err != nil {
		t.Fatal(err)
	}
	names := []string{"a", "b", "c", "d", "up", "side", "deep", "loop", "broken", "abs", ".", ".."}
	random := rand.New(rand.NewPCG(1, 2))
	resolved := 0
	for range 5000 {
		path := top
		for range 1 + random.IntN(4) {
			path += "/" + names[random.IntN(len(names))]
		}
		got, _, err := paths.Follow(path)
		want, wantErr := os.Stat(path)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("paths.Follow(%q) gives %v, the kernel %v", path, err, wantErr)
		}
		if err != nil {
			continue
		}
		resolved++
		if info, err := os.Lstat(got); err != nil || !os.SameFile(info, want) {
			t.Fatalf("paths.Follow(%q) = %q, which is another file", path, got)
		}
	}
	if resolved < 100 {
		t.Fatalf("only %d paths existed", resolved)
	}
}
