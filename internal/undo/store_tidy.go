package undo

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/lease"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/internal/undo/objects"
)

// This file keeps the stores of all workspaces together within bounds.

const (
	// goneLifetime is how long the steps of a workspace that is gone are kept.
	goneLifetime = 7 * 24 * time.Hour
	// tidyInterval is how often a journal checks the other stores, if its own does not grow.
	tidyInterval = time.Hour
	// foldersFile lists the workspace folders of the last journal that used a store.
	foldersFile = "folders"
	// noticedFile is made in a store of the first format when this release first sees it. The older
	// release had no expiry, so the store's lifetime is counted from then.
	noticedFile = "noticed"
)

// A tidyState says when a journal last checked the other stores, and how large its own was then.
type tidyState struct {
	when time.Time
	used int64
}

func (t tidyState) isDue() bool { return time.Since(t.when) > tidyInterval }

// tidyIfDue removes the stores that have expired, and as many others as the total cap requires. If
// the stores in use are too large together, it lowers the journal's own cap.
func (j *Journal) tidyIfDue() {
	// Between the hourly checks, there is one whenever the store grows by this part of the total cap.
	const growthDivisor = 100
	total, used := j.settings.TotalSize, j.store.objects.Used()
	if !j.lastTidy.isDue() && used-j.lastTidy.used < total/growthDivisor {
		return
	}
	if j.lastTidy.when.IsZero() {
		folders, _ := json.Marshal(j.settings.Folders)              // strings cannot fail to encode
		_ = os.WriteFile(j.store.path(foldersFile), folders, 0o600) // without it, the store only expires later
	}
	j.lastTidy = tidyState{time.Now(), used}
	others, _ := tidy(filepath.Dir(j.settings.StateDir), j.settings.StateDir, total-used)
	// Idle stores are removed at the next check if need be, so they do not count.
	inUse := slices.DeleteFunc(others, func(other storeInfo) bool { return !other.isInUse })
	var othersUsed int64
	for _, other := range inUse {
		othersUsed += other.used
	}
	j.store.allowed = min(j.settings.Size, max(total-othersUsed, total/int64(len(inUse)+1)))
}

// Tidy removes the stores that have expired, and returns how many bytes that has freed.
func Tidy(stateRoot string) (freed int64) {
	_, freed = tidy(stateRoot, "", objects.NoLimit)
	return freed
}

// tidy removes the expired stores, and then the least recently used until the rest take at most
// room bytes. It spares stores that are in use, and ignores those in the state folder own.
func tidy(stateRoot, own string, room int64) (kept []storeInfo, freed int64) {
	var all []storeInfo
	var used, expired int64
	for _, stateDir := range statedir.List(stateRoot) {
		_ = os.RemoveAll(filepath.Join(stateDir, removedName)) // a killed process may have left it
		expired += trimKept(filepath.Join(stateDir, storeName), objects.NoLimit, nil)
		for _, name := range []string{storeName, oldStoreName} {
			if info, err := inspectStore(filepath.Join(stateDir, name)); err == nil && stateDir != own {
				all = append(all, info)
				used += info.used
			}
		}
	}
	slices.SortFunc(all, func(a, b storeInfo) int { return a.lastUsed.Compare(b.lastUsed) })
	isOverTotal := func(info storeInfo) bool { return used-freed > room && !info.keepsExcess() }
	for _, isDue := range []func(storeInfo) bool{storeInfo.hasExpired, isOverTotal} {
		all = slices.DeleteFunc(all, func(info storeInfo) bool {
			if info.isInUse || !isDue(info) || removeStore(info.dir) != nil {
				return false
			}
			freed += info.used
			return true
		})
	}
	return all, freed + expired
}

// A storeInfo describes a store that this process has not opened.
type storeInfo struct {
	dir      string
	used     int64
	excess   int64
	lastUsed time.Time
	isInUse  bool
}

func inspectStore(dir string) (storeInfo, error) {
	file, err := os.Stat(filepath.Join(dir, totalsFile))
	if err != nil {
		return storeInfo{}, err
	}
	found, _ := readTotals(dir) // a journal may be writing the totals
	return storeInfo{
		dir: dir, used: found.Used, excess: found.Excess, lastUsed: file.ModTime(), isInUse: isInUse(dir),
	}, nil
}

// keepsExcess reports whether a store may have the only copy of what a recent undo has removed.
func (info storeInfo) keepsExcess() bool {
	return info.excess > 0 && time.Since(info.lastUsed) < overCapLifetime
}

// hasExpired reports whether a store has been idle for too long. That is sooner if its workspace is
// gone.
func (info storeInfo) hasExpired() bool {
	idle := time.Since(info.lastUsed)
	if filepath.Base(info.dir) == oldStoreName {
		noticed, err := os.Stat(filepath.Join(info.dir, noticedFile))
		if err != nil {
			_ = os.WriteFile(filepath.Join(info.dir, noticedFile), nil, 0o600) // the next check tries again
			return false
		}
		idle = min(idle, time.Since(noticed.ModTime()))
	}
	folders := Workspaces(filepath.Dir(info.dir))
	mayExist := func(folder string) bool { return !statedir.IsGone(folder) }
	if len(folders) == 0 || slices.ContainsFunc(folders, mayExist) {
		return idle > stepLifetime
	}
	// The workspace is gone. Without a step, the store can bring nothing of it back.
	hasSteps := len((&store{dir: info.dir}).stepIDs()) > 0 || len(liveRecords(info.dir)) > 0
	return !hasSteps || idle > goneLifetime
}

// removedName is the name that a store has while it is being removed.
const removedName = "undo-removed"

// removeStore removes a store unless it is in use. It renames the store first, so that no journal
// finds half of it.
func removeStore(dir string) error {
	// A journal that is making its first snapshot has the lock, and no live record yet.
	held, err := lease.Take(filepath.Join(dir, totalsFile))
	if err != nil {
		return err
	}
	isUsed := isInUse(dir)
	_ = held.Close() // Windows renames no folder with an open file
	if isUsed {
		return errors.New("it is in use")
	}
	removed := filepath.Join(filepath.Dir(dir), removedName)
	if err := os.Rename(dir, removed); err != nil {
		return err
	}
	return os.RemoveAll(removed)
}

// Workspaces returns the workspace folders that the history in a state folder is about, if that is
// known.
func Workspaces(stateDir string) (folders []string) {
	if old := filepath.Join(stateDir, oldStoreName); paths.Taken(old) {
		return oldWorkspaces(old)
	}
	content, _ := os.ReadFile(filepath.Join(stateDir, storeName, foldersFile))
	_ = json.Unmarshal(content, &folders) // a damaged list names none
	return folders
}
