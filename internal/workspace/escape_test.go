package workspace

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/termjail/termjail/internal/dev/seeded"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

const canary = "canary-51c9"

// makeFixture makes a workspace with links that lead out of it and to a secret file, and files
// beside it.
func makeFixture(t rapid.TB, root string) {
	for name, content := range map[string]string{
		"ws/a/file": "own", "ws/file": "own", "ws/a/.env": canary, "ws/.vscode/file": "settings",
		"out/file": canary, "out/a/file": canary, "ws-other/file": canary, "file": canary,
	} {
		name = filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(name), 0o755) != nil || os.WriteFile(name, []byte(content), 0o644) != nil {
			t.Fatalf("%s cannot be made", name)
		}
	}
	for name, target := range map[string]string{
		"up": "..", "a/up": "..", "a/far": "../../out", "far": filepath.Join(root, "out"), "secret": "a/.env",
		"loop": "loop", "nowhere": "../out/new", "editor": ".vscode",
	} {
		_ = os.Symlink(target, filepath.Join(root, "ws", name)) // not every Windows user can
	}
}

// offLimitsState describes all the files that the workspace must not change.
func offLimitsState(root string) string {
	var state strings.Builder
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		rel, _ := filepath.Rel(root, path)
		rel = filepath.ToSlash(rel)
		content, _ := os.ReadFile(path)
		isSecret := string(content) == canary && entry.Type().IsRegular()
		if !strings.HasPrefix(rel, "ws/") || strings.Contains(rel, ".vscode") || isSecret {
			fmt.Fprintf(&state, "%s %q\n", rel, content)
		}
		return nil
	})
	return state.String()
}

func TestNoPathEscapes(t *testing.T) {
	if testing.Short() {
		t.Skip("makes thousands of random changes on the disk")
	}
	base := paths.Real(t.TempDir())
	if runtime.GOOS == "windows" {
		_ = flag.Set("rapid.checks", "10") // each takes seconds under Wine
	}
	var passed int
	rapid.Check(t, func(r *rapid.T) {
		top, _ := os.MkdirTemp(base, "")
		root := filepath.Join(top, "root")
		makeFixture(r, root)
		ws, err := Open(jail.Policy{
			Workspace: []string{filepath.Join(root, "ws")}, StateDir: filepath.Join(top, "state"),
			Secret: jail.Patterns{Match: []string{".env"}}, Protected: jail.Patterns{Match: []string{".vscode"}},
		})
		if err != nil {
			r.Fatal(err)
		}
		defer ws.Close()
		before := offLimitsState(root)
		names := rapid.SliceOfN(rapid.SampledFrom([]string{
			"a", "file", "file", "new", "..", ".", "", "up", "far", "secret", "loop", "nowhere", "editor",
			"out", "ws", "ws-other", ".env", ".ENV", ".vscode", ".trash", `..\out`, "file\x00",
		}), 1, 4)
		path := func() string { return filepath.Join(root, "ws") + "/" + strings.Join(names.Draw(r, "path"), "/") }
		read := func(f io.Reader, _ int64) (bool, error) {
			content, err := io.ReadAll(f)
			return strings.Contains(string(content), canary), err
		}
		expectNoLeak := func(e Entry, leaked bool, _ error) bool {
			if leaked {
				r.Errorf("the canary was read as %s", e.Name)
			}
			return true
		}
		search := func(path string) error {
			_, err := Walk[bool]{
				Descend: func(string) bool { return true }, Pick: func(string, bool) bool { return true },
				Read: read, Emit: expectNoLeak,
			}.Run(t.Context(), ws, filepath.Clean(path))
			return err
		}
		for range 30 {
			switch name := filepath.Clean(path()); rapid.IntRange(0, 5).Draw(r, "operation") {
			case 0:
				err = search(name)
			case 1:
				err = ws.Write(t.Context(), name, rapid.Bool().Draw(r, "append"), func(old OldFile) ([]byte, error) {
					leaked, err := read(old.Content, 0)
					expectNoLeak(Entry{Name: old.Path}, leaked, err)
					return []byte("new"), err
				})
			case 2:
				_, _, err = ws.CreateFolder(t.Context(), name)
			case 3:
				_, err = ws.Delete(t.Context(), name)
			case 4:
				_, err = ws.Move(t.Context(), name, filepath.Clean(path()), true)
			case 5:
				_, err = ws.Copy(t.Context(), name, filepath.Clean(path()), true)
			}
			if err == nil {
				passed++
			}
		}
		if err := search(filepath.Join(root, "ws")); err != nil || offLimitsState(root) != before {
			r.Fatalf("%v; guarded files were\n%s\nand are\n%s", err, before, offLimitsState(root))
		}
	})
	if passed < 10 {
		t.Errorf("only %d operations were let through", passed)
	}
}
