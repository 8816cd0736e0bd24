package hostenv

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// gitSourcesName is the file, in the state folder, that holds the [gitSources].
const gitSourcesName = "git-sources-v1.json"

// gitSources says what the copy of the user's git settings was made from.
type gitSources struct {
	// Stamps has the [fileStamp] of each config file, and of each place where one was looked for.
	Stamps map[string]string `json:"stamps"`
	// Granted lists what commands must be able to read because the settings name it.
	Granted []string `json:"granted"`
	// Rewrites are those that hold in the first workspace.
	Rewrites GitRewrites `json:"rewrites,omitempty"`
}

func (s gitSources) save(p *jail.Policy) error {
	content, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return updateFile(p.StateDir, gitSourcesName, string(content))
}

func loadGitSources(p *jail.Policy) (s gitSources, err error) {
	stored, _ := readSmall(filepath.Join(p.StateDir, gitSourcesName))
	err = json.Unmarshal([]byte(stored), &s)
	return s, err
}

// fileStamp returns a text that changes with the file at path. It is empty if there is none.
func fileStamp(path string) string {
	if paths.IsRemote(path) {
		return ""
	}
	info, err := describe(paths.Real(path))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ID, info.Size, info.Changed.UnixNano())
}

// GitCopyIsOutdated reports whether the user's git config has changed since [Policy] last copied it for
// the state folder of p.
func GitCopyIsOutdated(p *jail.Policy) bool {
	sources, err := loadGitSources(p)
	for file, stamp := range sources.Stamps {
		if fileStamp(file) != stamp {
			return true
		}
	}
	return err != nil
}

// GitCopyNeeds returns the files and folders that the latest copy of the user's git config needs granted.
func GitCopyNeeds(p *jail.Policy) []string {
	sources, _ := loadGitSources(p) // GitCopyIsOutdated reports a damaged record.
	return sources.Granted
}
