package session

import (
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/config"
)

// grantedFiles identifies what lay at each granted path at one time. It lacks the paths at which nothing lay, and
// the first workspace, which the jail watches itself.
type grantedFiles map[string]files.ID

func describeGranted(cfg *config.Config) grantedFiles {
	ids := grantedFiles{}
	for _, path := range slices.Concat(cfg.Workspace[1:], cfg.AllowRead, cfg.AllowWrite) {
		dir, err := files.Root(filepath.Dir(path))
		if err != nil {
			continue
		}
		if info, err := files.Stat(dir, filepath.Base(path)); err == nil {
			ids[path] = info.ID
		}
		dir.Close()
	}
	return ids
}

// lacksAnyOf reports whether a later description has a file or a folder that g does not have at that path.
func (g grantedFiles) lacksAnyOf(later grantedFiles) bool {
	for path, id := range later {
		if id != g[path] {
			return true
		}
	}
	return false
}

// isReplacedIn reports whether a later description has another file or folder at one of the paths of g.
func (g grantedFiles) isReplacedIn(later grantedFiles) bool {
	for path, id := range later {
		if before, isKnown := g[path]; isKnown && id != before {
			return true
		}
	}
	return false
}
