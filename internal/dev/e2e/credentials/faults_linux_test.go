package credentials

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// With a full disk, the user needs commands that free some of it.
func TestCommandsRunWhenCertificatesCannotBeWritten(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	site := startGitSite(t, w)
	s, disk := w.ServeOnSmallDisk(w.State, "--git-remote", appAddress, "--undo-size", "0")
	s.Call("sandbox_info", struct{}{}) // which waits for the jail
	filler := filepath.Join(disk, "filler")
	if os.WriteFile(filler, make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	if r := s.Run("rm file"); !r.OK() || w.Exists("file") || !r.Noted("no space left") {
		t.Error(r)
	}
	if expectRefused(t, s, "git fetch", "cannot use the user's credentials", "no space left"); site.hasGotCanary() {
		t.Error("the site has got the login")
	}
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	mustRun(t, s, "git fetch")
}
