//go:build unix

package explain

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/jail"
)

func TestOnlyAJailWithoutNamespacesIsBlamedForThem(t *testing.T) {
	run := Run{Stderr: "ipcmk: create semaphore failed: Function not implemented", Exit: jail.Exit{Code: 1}}
	s := newFixture(t)
	s.NamespacesFix = func() string { return "For the full jail, run:\n  sudo termjail setup" }
	if notes := s.Explain(run); len(notes) != 1 || !strings.HasSuffix(notes[0], "run: sudo termjail setup") {
		t.Errorf("without namespaces: %q", notes)
	}
	s.NamespacesFix = func() string { return "" }
	if notes := s.Explain(run); len(notes) > 0 {
		t.Errorf("in the full jail: %q", notes)
	}
}
