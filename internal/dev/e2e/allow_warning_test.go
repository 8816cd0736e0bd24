package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestAllowWarnsOfWhatNoQuestionGrants(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	for name, isRisky := range map[string]bool{".ssh": true, "Documents": false} {
		got := mustAllow(t, w, "--allow-read", w.Mkdir(filepath.Join(w.Home, name)))
		if strings.Contains(got.Stderr, "warning") != isRisky || !strings.Contains(got.Stdout, name) {
			t.Errorf("%s: %v", name, got)
		}
	}
}
