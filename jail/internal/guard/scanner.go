package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/privacy"
)

const (
	// busyTimeout bounds the wait for a file that another program keeps to itself, as on Windows.
	busyTimeout = time.Second
	// These are the sizes of the buffers for listing folders: one that is kept, and one that is not.
	largeListBuffer, smallListBuffer = 64 << 10, 8 << 10
)

// errForeign is for a folder that cannot be read, and that no command can have made so.
var errForeign = errors.New("another user's folder")

// A scanner keeps a [classifier] up to date with the files beneath the roots, and finds the paths
// that need to be checked. It changes no file there.
type scanner struct {
	classifier
	pass pass
	// authors tells which new folders and settings are the user's.
	authors *authorship
	watcher watcher
	gaps    *gapList
	buffer  []byte

	// queue holds the paths that are to be scanned, if they are folders, and checked.
	queue map[string]bool
	// waiting holds the paths that are to be checked later; see waiting.go.
	waiting map[string]bool
	// round counts the times that the queue was emptied. In one round, a folder is read only once.
	round int
	// failures holds the paths that could not be guarded. A failure to read a folder has the key
	// PATH/, and one to pin it has PATH/., so that neither replaces that of the folder's own check.
	failures map[string]error
	// polling means that something could not be watched, so that changes must be found by scanning.
	polling bool
	changed changes

	// settings holds, for each of the user's git configs, the entries that name other files.
	// What a command wrote is never followed.
	settings      map[string][]gitconfig.Entry
	settingsStale bool
	// unreadConfigs holds the user's git configs that were too large to read.
	unreadConfigs map[string]bool
	// lockedByCommand is used on Windows only; see [scanner.isForeign].
	lockedByCommand map[string]bool
}

// changes tell the enforcer which of its own results are out of date. It resets them.
type changes struct {
	gitFolders  bool // A git folder has come or gone.
	hiddenPaths bool // The hidden files, or the work trees around them, have changed.
	index       bool // A git index, or a HEAD, may have been written.
}

// newScanner returns a scanner that has not read any folder yet. cfg is normalized, and its roots
// are open.
func newScanner(cfg Config, l *ledger) *scanner {
	roots := newRootFiles(cfg.Roots, cfg.Skip)
	gaps := &gapList{statePath: cfg.StatePath, texts: map[string]bool{}}
	s := &scanner{
		classifier: classifier{
			cfg:   cfg,
			files: roots,
			repos: &repositories{
				files:      roots,
				gaps:       gaps,
				budget:     gitfs.NewBudget(gitfs.BudgetSize),
				workTrees:  map[string]bool{},
				gitFolders: map[string]*gitFolder{},
				checkouts:  map[string]*checkout{},
			},
			ledger:               l,
			findsSecrets:         cfg.canMask(),
			folders:              map[string]*folder{},
			hidden:               map[string]bool{},
			unmasked:             map[string]time.Time{},
			secretTargets:        map[string]string{},
			secretTargetNames:    map[string]bool{},
			protectedTargets:     map[string]classify.Role{},
			protectedTargetNames: map[string]bool{},
		},
		waiting:         map[string]bool{},
		gaps:            gaps,
		buffer:          make([]byte, largeListBuffer),
		queue:           map[string]bool{},
		failures:        map[string]error{},
		settings:        map[string][]gitconfig.Entry{},
		unreadConfigs:   map[string]bool{},
		lockedByCommand: map[string]bool{},
	}
	if cfg.poll {
		s.watcher = newPoller(roots)
	} else {
		s.watcher = newWatcher(roots)
	}
	for _, name := range cfg.ProtectedPaths {
		s.protectTarget(name, classify.ProtectedFile)
	}
	return s
}

// queueRoots has everything scanned again.
func (s *scanner) queueRoots() {
	for _, root := range s.files.roots {
		s.queue[root.Path] = true
	}
	s.changed.index = true
}

// queueFailures has what failed tried again. The failures that still stand come up anew.
func (s *scanner) queueFailures() {
	for name := range s.failures {
		s.queue[path.Clean(name)] = true
	}
	clear(s.failures)
}

// takeIndexChange reports whether a git index may have been written since the last call. If so,
// it queues the hidden files, which may be committed by now.
func (s *scanner) takeIndexChange() bool {
	if !s.changed.index {
		return false
	}
	s.changed.index = false
	s.queueHiddenFiles()
	return true
}

func (s *scanner) queueHiddenFiles() {
	for name := range s.hidden {
		if s.folders[name] == nil {
			s.queue[name] = true
		}
	}
	for name := range s.unmasked {
		s.queue[name] = true
	}
}

// noteEvent returns the path that an event is about, if the caller needs to queue it.
func (s *scanner) noteEvent(e event) (name string, matters bool) {
	if e.overflow {
		s.queueRoots()
		return "", false
	}
	if e.name == "" {
		return e.path, true
	}
	d := s.folders[e.path]
	if d == nil {
		return "", false
	}
	s.noteShapeChange(d, e.name)
	if e.name == gitIndexName || e.name == "HEAD" {
		s.changed.index = true
	}
	if !e.isDir && !s.needsCheck(d, e.name, e.inode) {
		return "", false
	}
	return path.Join(e.path, e.name), true
}

// try runs a step that guards a path, and keeps its failure until the step succeeds.
func (s *scanner) try(name string, step func() error) {
	err := s.runStep(name, step)
	if s.isFailure(name, err) {
		s.failures[name] = cannotGuard(gitfs.Native(name), err)
	} else {
		delete(s.failures, name)
	}
}

// cannotGuard words the failure of a step, and the way out.
func cannotGuard(nativePath string, cause error) error {
	if closed := privacy.Check(nativePath); closed != nil {
		return fmt.Errorf("%.300q cannot be read: %w", nativePath, closed)
	}
	return fmt.Errorf("%.300q cannot be guarded (%w): move it out of the jail's folders", nativePath, cause)
}

// isFailure reports whether the error of a step leaves a path unguarded. What is gone raises an
// event of its own, and what another user has closed is closed to commands too.
func (s *scanner) isFailure(name string, err error) bool {
	if err == nil || files.IsGone(err) || errors.Is(err, errForeign) {
		return false
	}
	return !errors.Is(err, fs.ErrPermission) || !s.files.isClosedByAnotherUser(name)
}

// firstFailure returns the failure of the path that sorts first, or nil.
func (s *scanner) firstFailure() error {
	if len(s.failures) == 0 {
		return nil
	}
	return s.failures[sortedKeys(s.failures)[0]]
}

// runStep runs a step that concerns a path. In a final pass, it repeats the step for a while if another
// program has the file open. If the step is refused, it repeats it with the folders on the way opened:
// a command can close one with chmod, or lock it with chflags, to keep a planted file there.
func (s *scanner) runStep(name string, step func() error) error {
	err := step()
	for pause := time.Millisecond; s.pass.final && files.IsBusy(err) && pause < busyTimeout; pause *= 2 {
		time.Sleep(pause)
		err = step()
	}
	if errors.Is(err, fs.ErrPermission) && s.files.writable(name) && !s.cfg.observes {
		restore := s.files.openUp(name)
		defer restore()
		err = step()
	}
	return err
}

// watchFolder has the entries of an open folder watched. Its events come with key as their path.
func (s *scanner) watchFolder(key string, dir *os.File) error {
	return s.pollIfOutOfWatches(s.watcher.addFolder(key, dir))
}

// watchFile has writes to a file seen, whichever of its hard links they use.
func (s *scanner) watchFile(name string) {
	_ = s.pollIfOutOfWatches(s.watcher.addFile(name)) // A file that cannot be read is watched through its folder.
}

// pollIfOutOfWatches takes the error from adding a watch, and returns it if it concerns the file.
func (s *scanner) pollIfOutOfWatches(err error) error {
	if err == nil || errors.Is(err, fs.ErrPermission) || files.IsGone(err) {
		return err
	}
	s.polling = true
	s.gaps.add("inotify has run out (raise fs.inotify.max_user_watches and max_user_instances), " +
		"so changes are found by scanning, around each command and every second")
	return nil
}
