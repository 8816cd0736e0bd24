package files

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteAtomicWaitsForAReader(t *testing.T) {
	dir := t.TempDir()
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	path := filepath.Join(dir, "file")
	for name, opts := range map[string]WriteOptions{path: {}, "file": {Root: root}} {
		reader, err := os.Create(path) // Go opens a file so that nobody can replace it
		if err != nil {
			t.Fatal(err)
		}
		attempts := 0
		opts.Check = func() error {
			if attempts++; attempts == 3 {
				return reader.Close()
			}
			return nil
		}
		if err := WriteAtomic(name, []byte("new"), opts); err != nil || attempts < 3 {
			t.Errorf("%s, after %d attempts: %v", name, attempts, err)
		}
		if content, err := os.ReadFile(path); string(content) != "new" {
			t.Errorf("%s holds %q: %v", name, content, err)
		}
	}
}
