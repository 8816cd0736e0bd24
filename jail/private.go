package jail

import (
	"os"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
)

// A PrivateFolder is a folder that a jail supplies to its commands. They can put anything there, links
// included, and no file there counts as secret or protected.
type PrivateFolder struct {
	// Path is the folder as commands name it, without links.
	Path string
	// IsOnHost says that Path leads to the same folder outside the jail.
	IsOnHost bool
	// Mounts lists the paths within it at which commands see something else. Moving one of those, or a
	// folder above it, would change what they see.
	Mounts []string
	// Open returns a handle from which to open the folder's entries. It shows no mount of the jail's.
	Open func() (*os.File, error)
}

func hostFolder(path string) PrivateFolder {
	path = paths.Real(path)
	return PrivateFolder{Path: path, IsOnHost: true, Open: func() (*os.File, error) { return files.Root(path) }}
}

// PrivateFolders returns the commands' home folder and their temporary folder.
func (j *Jail) PrivateFolders() (home, temp PrivateFolder, err error) {
	j.generations.mu.Lock()
	policy, b := j.policy, j.backend
	j.generations.mu.Unlock()
	home = hostFolder(policy.Home())
	for _, cache := range policy.Caches {
		if j.Overlays(cache) {
			home.Mounts = append(home.Mounts, filepath.Join(home.Path, cache.Place))
		}
	}
	temp, err = b.tempFolder()
	return home, temp, err
}
