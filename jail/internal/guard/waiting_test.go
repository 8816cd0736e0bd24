package guard

import (
	"os"
	"testing"
)

// startPolled starts a guard whose background passes see each change at once, on every system.
func startPolled(t *testing.T) *maskedWorkspace {
	c := newMaskedWorkspace(t, maskedProject)
	c.config.poll = true
	c.start()
	t.Cleanup(func() { c.must(c.Close()) })
	return c
}

func TestAFileWaitsUntilGitsLockGoes(t *testing.T) {
	c := startPolled(t)
	c.command(func() {
		c.write(".git/index.lock", "")
		c.write(".mcp.json", "planted")
		c.catchUpInBackground()
		c.holds(".mcp.json", "planted")
		c.must(os.Remove(c.path(".git/index.lock")))
		c.catchUpInBackground()
		c.holds(".mcp.json", "")
	})
}

func TestGitsLockKeepsNothingBeyondTheCommand(t *testing.T) {
	c := startPolled(t)
	c.command(func() {
		c.write(".git/index.lock", "")
		c.write(".mcp.json", "planted")
		c.write(".env.new", "s")
		c.catchUpInBackground()
	})
	c.holds(".mcp.json", "")
	if c.masks[".env.new"] != Secret {
		t.Error("the secret file has no mask")
	}
}

// A pass can read a file in the middle of a checkout, and look for git's lock only after git has ended.
func TestGitThatEndsDuringAPassCountsAsAtWork(t *testing.T) {
	c := startPolled(t)
	c.Guard.mu.Lock()
	defer c.Guard.mu.Unlock()
	repos, name := c.enforcer.repos, c.cfg.Roots[0].Path+"/.mcp.json"
	repos.noteIndexOf(name)
	if repos.isGitAtWork(name) {
		t.Error("git is at work before it has started")
	}
	c.write(".git/index", "")
	if !repos.isGitAtWork(name) {
		t.Error("the new index went unnoticed")
	}
}
