package hostenv

// What a command has put in a writable folder is still there once the grant has gone. So the state folder keeps the
// time for which each folder was granted, and the links and files from that time are not trusted.

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// grantPeriodsName is the file, in the state folder, that holds the [grantPeriods].
const grantPeriodsName = "writable-v1.json"

// grantPeriods gives, for the real path of a folder, the time in which commands could write there.
type grantPeriods map[string]grantPeriod

type grantPeriod struct {
	From time.Time `json:"from"`
	// Until is zero while commands may still have the grant.
	Until time.Time `json:"until,omitzero"`
}

// grantedInThisProcess holds the folders that any policy of this process has made writable. A job keeps a grant that
// the user takes back, so its period ends only at the next start.
var grantedInThisProcess sync.Map

// updateGrantPeriods records the folders that a policy makes writable beside the first workspace. It returns all
// periods.
func updateGrantPeriods(p *jail.Policy) (grantPeriods, error) {
	periods := grantPeriods{}
	stored, _ := readSmall(filepath.Join(p.StateDir, grantPeriodsName))
	_ = json.Unmarshal([]byte(stored), &periods) // There is no file before the first grant.
	now := time.Now()
	for _, folder := range paths.RealAll(slices.Concat(p.Workspace[min(1, len(p.Workspace)):], p.Write)) {
		grantedInThisProcess.Store(folder, true)
		period, isKnown := periods[folder]
		if !isKnown {
			period.From = now
		}
		periods[folder] = grantPeriod{From: period.From}
	}
	if len(periods) == 0 {
		return nil, nil
	}
	for folder, period := range periods {
		if _, mayLast := grantedInThisProcess.Load(folder); !mayLast && period.Until.IsZero() {
			periods[folder] = grantPeriod{From: period.From, Until: now}
		}
	}
	content, err := json.Marshal(periods)
	if err == nil {
		err = updateFile(p.StateDir, grantPeriodsName, string(content))
	}
	return periods, err
}

// mayHaveChosen reports whether the file at an absolute path, or a link on the way there, was changed while
// commands could write its folder.
func (periods grantPeriods) mayHaveChosen(path string) bool {
	if len(periods) == 0 {
		return false
	}
	target, links, _ := paths.Follow(path)
	return periods.includeChangeOf(target) ||
		slices.ContainsFunc(links, func(link paths.Link) bool { return periods.includeChangeOf(link.Path) })
}

func (periods grantPeriods) includeChangeOf(path string) bool {
	for folder, period := range periods {
		if !paths.Within(path, folder) {
			continue
		}
		info, err := describe(path)
		hasEnded := !period.Until.IsZero() && info.Changed.After(period.Until)
		if err == nil && !info.IsDir() && !info.Changed.Before(period.From) && !hasEnded {
			return true
		}
	}
	return false
}

// describe is like os.Lstat, but also gives the change time, which no program can set.
func describe(path string) (files.Info, error) {
	dir, err := files.Root(filepath.Dir(path))
	if err != nil {
		return files.Info{}, err
	}
	defer dir.Close()
	return files.Stat(dir, filepath.Base(path))
}
