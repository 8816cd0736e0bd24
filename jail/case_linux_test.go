package jail

import (
	"os"
	"path/filepath"
	"testing"
)

func TestNoCommandCanMakeAFolderSeemToIgnoreCase(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "name"), nil, 0o600))
	must(t, os.Link(filepath.Join(dir, "name"), filepath.Join(dir, "NAME")))
	if ignoresCase(dir) {
		t.Error("a second name in the other case was taken for a file system that ignores case")
	}
}
