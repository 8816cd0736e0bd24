package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkLargeWorkspace has 100,000 files in 5,000 folders. Compare start
// with walk, a plain listing of the same tree.
func BenchmarkLargeWorkspace(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	o := options{Dir: b.TempDir()}
	must(os.Mkdir(o.Dir+"/state", 0o700))
	for i := range 5000 {
		dir := fmt.Sprintf("%s/ws/package%d/part%d", o.Dir, i/50, i%50)
		must(os.MkdirAll(dir, 0o700))
		for j := range 20 {
			must(os.WriteFile(fmt.Sprintf("%s/source%d.go", dir, j), nil, 0o600))
		}
	}
	cfg, err := o.config()
	must(err)
	b.Run("walk", func(b *testing.B) {
		for b.Loop() {
			must(filepath.WalkDir(o.Dir+"/ws", func(_ string, _ fs.DirEntry, err error) error { return err }))
		}
	})
	b.Run("start", func(b *testing.B) {
		for b.Loop() {
			g, err := Start(cfg)
			must(err)
			must(g.Close())
		}
	})
	b.Run("command", func(b *testing.B) {
		g, err := Start(cfg)
		must(err)
		for b.Loop() {
			must(errors.Join(g.Begin(), g.End()))
		}
		must(g.Close())
	})
}
