package guard

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
)

// A maskedWorkspace is guarded as on Windows and macOS. Its masks are only
// noted, so the test can play a command that gets past them.
type maskedWorkspace struct {
	*testing.T
	*Guard
	dir    string
	config Config

	mu     sync.Mutex
	masks  map[string]Status
	events []Event
	refuse error
}

// newMaskedWorkspace makes a workspace with these files. It starts no guard yet.
func newMaskedWorkspace(t *testing.T, files map[string]string) *maskedWorkspace {
	c := &maskedWorkspace{T: t, dir: filepath.Join(paths.Real(t.TempDir()), "a b é"), masks: map[string]Status{}}
	for _, name := range []string{"../state", "../shared", ""} {
		c.must(os.MkdirAll(c.path(name), 0o700))
	}
	for name, content := range files {
		c.write(name, content)
	}
	c.config = Config{
		Roots:     []Root{{Path: c.path(""), Writable: true}},
		StatePath: c.path("../state"),
		Shared:    c.path("../shared"),
		Mask:      c.noteMask,
		Notify:    func(e Event) { c.events = append(c.events, e) },
	}
	c.config.Secret, _ = classify.Compile([]string{".env*", ".ssh"}, nil)
	c.config.Protected, _ = classify.Compile([]string{".vscode", ".mcp.json"}, nil)
	return c
}

func (c *maskedWorkspace) start() {
	var err error
	c.Guard, err = Start(c.config)
	c.must(err)
}

// eachWatcher runs a test under a guard, once with the system's own watcher and once with polling.
func eachWatcher(t *testing.T, files map[string]string, test func(c *maskedWorkspace)) {
	for name, poll := range map[string]bool{"usual": false, "polled": true} {
		t.Run(name, func(t *testing.T) {
			c := newMaskedWorkspace(t, files)
			c.config.poll = poll
			c.start()
			test(c)
			c.must(c.Close())
		})
	}
}

func (c *maskedWorkspace) noteMask(path string, as Status) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, _ := filepath.Rel(c.path(""), path)
	c.masks[filepath.ToSlash(name)] = as
	if as == Ordinary {
		delete(c.masks, filepath.ToSlash(name))
	}
	return c.refuse
}

func (c *maskedWorkspace) path(name string) string { return filepath.Join(c.dir, "ws", name) }

func (c *maskedWorkspace) must(errs ...error) {
	c.Helper()
	if err := errors.Join(errs...); err != nil {
		c.Fatal(err)
	}
}

func (c *maskedWorkspace) write(name, content string) {
	c.Helper()
	c.must(os.MkdirAll(filepath.Dir(c.path(name)), 0o700), os.WriteFile(c.path(name), []byte(content), 0o644))
}

func (c *maskedWorkspace) command(do func()) {
	c.Helper()
	c.must(c.Begin())
	do()
	c.must(c.End())
}

func (c *maskedWorkspace) holds(name, want string) {
	c.Helper()
	if got, _ := os.ReadFile(c.path(name)); string(got) != want {
		c.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (c *maskedWorkspace) masksAre(want map[string]Status) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !maps.Equal(c.masks, want) {
		c.Errorf("masked %v, want %v", c.masks, want)
	}
}

const plainConfig = "[core]\n\tbare = false\n"

var maskedProject = map[string]string{
	".env": "s", "a/.ssh/id": "s", "node_modules/p/.env": "x", ".vscode/tasks.json": "user", "a/.mcp.json": "user", "main.go": "",
	".git/HEAD": "", ".git/objects/x": "", ".git/refs/x": "", ".git/config": plainConfig, ".git/hooks/pre-push": "user",
}

func TestMasksFollowTheFiles(t *testing.T) {
	eachWatcher(t, maskedProject, func(c *maskedWorkspace) {
		want := map[string]Status{".env": Secret, "a/.ssh": Secret, "a/.ssh/id": Secret, ".vscode": Protected, "a/.mcp.json": Protected, ".git/hooks": Protected}
		c.masksAre(want)
		if c.Status(c.path(".env")) != Secret || c.Status(c.path(".vscode/new")) != Protected || c.Status(c.path("main.go")) != Ordinary {
			c.Error("a status is wrong")
		}
		if ignored, _ := os.ReadFile(c.path("../shared/gitignore")); !strings.Contains(string(ignored), "/.env\n") || len(c.Env()) != 2 {
			c.Errorf("git would ignore %q, by %q", ignored, c.Env())
		}

		// An editor saves, and a new file takes no mask over from the old.
		c.write("new", "t")
		c.write("b/.ENV.local", "t")
		delete(c.masks, ".env")
		c.must(os.Rename(c.path("new"), c.path(".env")), os.Remove(c.path("a/.mcp.json")))
		c.command(func() {})
		want["b/.ENV.local"] = Secret
		delete(want, "a/.mcp.json")
		c.masksAre(want)
		if len(c.events) > 0 {
			c.Errorf("the user's changes raised %v", c.events)
		}
	})
}

func TestWhatGetsPastAMaskIsUndone(t *testing.T) {
	eachWatcher(t, maskedProject, func(c *maskedWorkspace) {
		c.command(func() {
			c.must(os.Remove(c.path(".vscode/tasks.json")), os.Rename(c.path("a"), c.path("node_modules/a")))
			_ = os.Remove(c.path(".vscode")) // fails if the guard has already put the file back
			c.write(".git/hooks/pre-push", "planted")
			c.write(".git/config", plainConfig+"\tpager = planted\n[user]\n\tname = T\n")
			c.write("b/.VSCode/tasks.json", "planted")
		})
		c.holds(".vscode/tasks.json", "user")
		c.holds("a/.mcp.json", "user")
		c.holds(".git/hooks/pre-push", "user")
		c.holds(".git/config", plainConfig+"[user]\n\tname = T\n")
		c.holds("b/.VSCode/tasks.json", "")
		if c.Status(c.path("node_modules/a/.ssh/id")) != Secret {
			c.Error("a secret was freed by moving its folder")
		}
		for _, e := range c.events {
			if aside, _ := os.ReadFile(e.Detail); e.Kind == MovedAside && e.Path == c.path("b/.VSCode/tasks.json") && string(aside) == "planted" {
				return
			}
		}
		c.Errorf("the planted file was not kept and reported: %v", c.events)
	})
}

func TestNoCommandStartsWithoutItsMasks(t *testing.T) {
	eachWatcher(t, nil, func(c *maskedWorkspace) {
		c.refuse = errors.New("no label")
		c.write(".env", "s")
		if err := c.Begin(); !errors.Is(err, c.refuse) || !strings.Contains(err.Error(), ".env") {
			c.Errorf("Begin: %v", err)
		}
		c.must(os.Remove(c.path(".env")))
		c.command(func() {})
	})
}

// The test plays the user, since no command could get past these masks.
func TestChangesBehindMasksThatBindPathsAreTheUsers(t *testing.T) {
	c := newMaskedWorkspace(t, maskedProject)
	c.config.MasksBindPaths = true
	c.config.poll = true
	c.write("twin", "user")
	c.must(os.Link(c.path("twin"), c.path(".vscode/linked")))
	c.start()
	c.command(func() {
		c.write(".vscode/tasks.json", "saved")
		c.write(".vscode/new.json", "saved")
		c.must(os.Remove(c.path("a/.mcp.json")), os.Remove(c.path(".git/hooks/pre-push")), c.Sync())
		c.write("a/.mcp.json", "saved")
		// A command could have made these two changes.
		c.write("twin", "planted")
		c.write(".mcp.json", "planted")
	})
	for name, want := range map[string]string{
		".vscode/tasks.json": "saved", ".vscode/new.json": "saved", "a/.mcp.json": "saved", ".git/hooks/pre-push": "",
		".vscode/linked": "user", ".mcp.json": "",
	} {
		c.holds(name, want)
	}

	c.command(func() { c.must(os.Remove(c.path("a/.mcp.json"))) })
	c.command(func() { c.write("a/.mcp.json", "planted") })
	c.holds("a/.mcp.json", "")
	c.must(c.Close())
}

func TestAMaskSaysNothingOfAFolderThatReplacesItsParent(t *testing.T) {
	c := newMaskedWorkspace(t, maskedProject)
	c.config.MasksBindPaths = true
	c.start()
	c.command(func() {
		c.must(os.Rename(c.path("a"), c.path("../away")), c.Sync()) // Only the user can do this.
		c.holds("a/.mcp.json", "")
		c.write("../away/.mcp.json", "planted")
		c.must(os.Rename(c.path("../away"), c.path("a")))
	})
	c.holds("a/.mcp.json", "")
	c.must(c.Close())
}
