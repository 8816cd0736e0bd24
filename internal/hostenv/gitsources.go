package hostenv

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// gitSourcesName is the file, in the state folder, that holds the [GitCopy].
const gitSourcesName = "git-sources-v1.json"

// A GitCopy says what the copy of the user's git settings was made from.
type GitCopy struct {
	// Stamps has the [fileStamp] of each config file, and of each place where one was looked for.
	Stamps map[string]string `json:"stamps"`
	// Granted lists what commands must be able to read because the settings name it.
	Granted []string `json:"granted"`
	// Rewrites are those that hold in the first workspace, with those that git in the jail does not get.
	Rewrites GitRewrites `json:"rewrites,omitempty"`
}

func (c GitCopy) save(p *jail.Policy) error {
	content, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return updateFile(p.StateDir, gitSourcesName, string(content))
}

// LatestGitCopy describes the copy that [Policy] last made for the state folder of p. If the record is missing
// or damaged, the result is empty and outdated.
func LatestGitCopy(p *jail.Policy) (c GitCopy) {
	stored, _ := readSmall(filepath.Join(p.StateDir, gitSourcesName))
	if json.Unmarshal([]byte(stored), &c) != nil {
		return GitCopy{}
	}
	return c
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

// IsOutdated reports whether the user's git config has changed since it was copied.
func (c GitCopy) IsOutdated() bool {
	for file, stamp := range c.Stamps {
		if fileStamp(file) != stamp {
			return true
		}
	}
	return c.Stamps == nil
}
