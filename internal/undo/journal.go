package undo

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/lease"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/jail"
)

// A Journal records the steps of one process in a workspace's store, which it shares with the
// journals of other processes. Its methods may be called from several goroutines at once.
type Journal struct {
	settings Settings
	// folders are the real paths of the folders that snapshots cover. None lies within another.
	folders   []string
	workspace *workspace.Files
	// rules is workspace, unless [Journal.SetRules] has been called.
	rules atomic.Pointer[workspace.Files]
	// hasAbsolutePaths says that files are not named from the first folder.
	hasAbsolutePaths bool
	// firstStore is the store of the first workspace, if the journal is that of an added project.
	firstStore *store
	// session is a random id that tells this process's steps from those of other processes.
	session string
	// seen counts the files that scans have looked at.
	seen atomic.Int64
	// isFull is a copy of storeFull that can be read without the lock.
	isFull atomic.Bool

	// callsMu guards calls and the state of each. It is never held for long, so that a snapshot in
	// progress does not hold up the end of a call.
	callsMu sync.Mutex
	// calls has the calls that are running, and those that have ended since the last snapshot.
	calls []*Call

	looks lookList

	// lock guards the fields below. It is a channel, so that waiting for it can be cancelled.
	lock    chan struct{}
	store   *store
	watcher *changeWatcher
	// folderInfos has what each of folders was at the last snapshot, to notice when one is replaced.
	folderInfos []os.FileInfo
	// dirty has the paths that the next snapshot has to scan.
	dirty      *dirtyPaths
	listBuffer []byte
	// waiting gives, by inode, the bytes needed by each new or changed file that did not fit.
	waiting map[uint64]int64
	// storeFull is set when a scan leaves a file out because the store has no room for it.
	storeFull bool
	// root is the latest snapshot, and trusted is the latest one at which no command was running without the gate.
	root, trusted hash
	// polled is when the watcher was last asked for changes, and storedUntil is a time before which
	// root has every change.
	polled, storedUntil time.Time
	// isGated says that the jail tells which paths each command has changed.
	isGated bool
	// needed has the kept files that the steps of the latest snapshot refer to.
	needed map[string]bool
	// live holds the journal's [liveRecord]. It is nil until the first snapshot has been made.
	live           *lease.Lease
	heartbeatTimer *time.Timer
	// growing has the files that jobs may be appending to.
	growing  growingFiles
	lastTidy tidyState
	closed   bool
}

// Open returns a journal. It does not touch the disk before the first snapshot.
func Open(settings Settings, ws *workspace.Files) *Journal {
	// A folder that lies within another is covered by the outer one.
	all := slices.Concat(settings.Folders, settings.GitFolders)
	folders := slices.DeleteFunc(slices.Clone(all), func(folder string) bool {
		return slices.ContainsFunc(all, func(other string) bool {
			return other != folder && paths.Within(folder, other)
		})
	})
	const listBufferSize = 32 << 10
	j := &Journal{
		settings:    settings,
		folders:     folders,
		workspace:   ws,
		session:     rand.Text(),
		lock:        make(chan struct{}, 1),
		store:       openStore(filepath.Join(settings.StateDir, storeName), min(settings.Size, settings.TotalSize)),
		watcher:     newChangeWatcher(folders),
		folderInfos: make([]os.FileInfo, len(folders)),
		dirty:       &dirtyPaths{flags: scanDeep},
		listBuffer:  make([]byte, listBufferSize),
		waiting:     map[uint64]int64{},
		storedUntil: time.Now(),
		needed:      map[string]bool{},
	}
	j.rules.Store(ws)
	j.heartbeatTimer = time.AfterFunc(heartbeat, func() { _ = j.withLock(context.Background(), j.writeLiveRecord) })
	return j
}

// UseExistingStore prepares a journal that only shows and undoes steps, and reports whether the workspace has
// a store. The journal takes over the store's cap if that is larger than its own, since a server
// may have been started with other settings.
func (j *Journal) UseExistingStore() (hasStore bool) {
	for _, name := range []string{storeName, oldStoreName} {
		dir := filepath.Join(j.settings.StateDir, name)
		if paths.Taken(filepath.Join(dir, totalsFile)) {
			found, _ := readTotals(dir) // without the totals, the journal's own cap holds
			j.store.allowed = max(j.store.allowed, found.Allowed)
			return true
		}
	}
	return false
}

// FilesSeen returns how many files have been looked at so far.
func (j *Journal) FilesSeen() int64 { return j.seen.Load() }

// IsFull reports whether the workspace has files for which the store has no room.
func (j *Journal) IsFull() bool { return j.isFull.Load() }

// withLock calls do under the journal's lock. It fails if ctx ends first, or the journal is closed.
func (j *Journal) withLock(ctx context.Context, do func() error) error {
	select {
	case j.lock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	return j.runAndUnlock(do)
}

// runAndUnlock calls do, unless the journal is closed, and releases the lock that its caller has
// taken.
func (j *Journal) runAndUnlock(do func() error) error {
	defer func() { <-j.lock }()
	if j.closed {
		return os.ErrClosed
	}
	// The packs are closed, so that another process can remove them on Windows. All that had to be
	// written has been, so the error does not matter.
	defer func() { _ = j.store.objects.Release() }()
	return do()
}

// Sync makes the first snapshot, which stores the whole workspace, unless it has been made.
func (j *Journal) Sync(ctx context.Context) error {
	return j.withLock(ctx, func() error {
		if j.live != nil {
			return nil
		}
		return j.snapshot(ctx, mayCollect)
	})
}

// Close ends the remaining calls and records their changes. Every command must have ended.
func (j *Journal) Close() {
	_ = j.withLock(context.Background(), func() error {
		j.callsMu.Lock()
		hasCalls := len(j.calls) > 0
		for _, c := range j.calls {
			c.hasEnded = true
		}
		j.callsMu.Unlock()
		// If the last snapshot fails, the live record stays, and the next journal makes a step of
		// it.
		if !hasCalls || j.snapshot(context.Background(), mayCollect) == nil {
			j.removeLiveRecord()
		}
		j.closed = true
		j.heartbeatTimer.Stop()
		j.watcher.close()
		return nil
	})
}

// Settings say which folders a journal records, and where it keeps the history.
type Settings struct {
	// StateDir is the workspace's state folder. Those of other workspaces lie beside it.
	StateDir string
	// Folders are the real paths of the workspace folders.
	Folders []string
	// GitFolders are the git folders of the workspace folders that are linked work trees or
	// submodules. They are recorded too, although they lie elsewhere.
	GitFolders []string
	// Size is the store's cap in bytes, and TotalSize that of all workspaces' stores together.
	Size, TotalSize int64
	// ByUser says that the user has typed one of termjail's commands.
	ByUser bool
}

// SettingsOf returns the settings that the user has chosen, for the workspace without its granted projects.
// policy is the jail's policy for cfg.
func SettingsOf(cfg *config.Config, policy jail.Policy) Settings {
	return settingsFor(cfg.StateDir, cfg.OwnWorkspace(), cfg, policy)
}

// SettingsOfProject is [SettingsOf] for one of cfg.Projects. Its history is that of a server in that folder.
func SettingsOfProject(project string, cfg *config.Config, policy jail.Policy) Settings {
	return settingsFor(statedir.For(cfg.StateRoot, project), []string{project}, cfg, policy)
}

func settingsFor(stateDir string, folders []string, cfg *config.Config, policy jail.Policy) Settings {
	s := Settings{StateDir: stateDir, Folders: folders, Size: cfg.UndoSize, TotalSize: cfg.UndoTotalSize}
	for _, workspace := range folders {
		if folder := repositoryOf(workspace); folder != "" && paths.WithinAny(folder, paths.RealAll(policy.Write)) {
			s.GitFolders = append(s.GitFolders, folder)
		}
	}
	s.GitFolders = sortedSet(s.GitFolders)
	return s
}

// repositoryOf returns the real path of the git folder that holds the objects of a work tree. It
// returns "" unless the work tree's .git is a file that points to a local folder.
func repositoryOf(workTree string) string {
	dotGit := filepath.Join(workTree, ".git")
	if info, err := os.Lstat(dotGit); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := gitfs.Opener(os.Open).ReadFile(dotGit, maxRef)
	target, isPointer := gitfs.Gitfile(content)
	folder := resolve(workTree, target)
	if !isPointer || paths.IsRemote(folder) {
		return ""
	}
	if parent := filepath.Dir(folder); filepath.Base(parent) == "worktrees" {
		folder = filepath.Dir(parent)
	}
	return paths.Real(folder)
}
