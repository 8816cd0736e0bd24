package hostenv

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/paths"
)

// copiesFolder, in the state folder, has the hash of what was last copied to each place.
const copiesFolder = "copies-v1"

// copyToHome gives commands a file of their own at a place in the private home. What they do to it lasts
// until content changes, and empty content takes the file away again.
//
// It reports no errors. A command may have put something in the way, which must not keep the jail from
// starting, and nothing is written through a link that leads out of the private home.
func (b *builder) copyToHome(place, content string) {
	p := b.policy
	name := filepath.FromSlash(place)
	record := filepath.Join(copiesFolder, name)
	lastHash, _ := readSmall(filepath.Join(p.StateDir, record))
	if content == "" {
		if lastHash != "" {
			removeFromHome(p.Home(), name)
			_ = updateFile(p.StateDir, record, "")
		}
		return
	}
	sum := sha256.Sum256([]byte(content))
	hash := hex.EncodeToString(sum[:])
	if hash == lastHash && paths.Taken(filepath.Join(p.Home(), name)) {
		return
	}
	if updateFile(p.Home(), name, content) == nil {
		_ = updateFile(p.StateDir, record, hash)
	}
}

func removeFromHome(privateHome, name string) {
	if home, err := os.OpenRoot(privateHome); err == nil {
		_ = home.Remove(name)
		_ = home.Close()
	}
}
