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
	// maxDrains bounds how often one pass asks for more events while commands keep changing files.
	maxDrains = 4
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
	owner   scanOwner
	watcher watcher
	gaps    *gapList
	buffer  []byte

	// queue holds the paths that are to be scanned, if they are folders, and checked.
	queue map[string]bool
	// round counts the times that the queue was emptied. In one round, a folder is read only once.
	round int
	// toHide holds what has been found secret since [scanner.takeToHide].
	toHide map[string]bool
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

// changes tell a scanner's owner which of its own results are out of date. The owner resets them.
type changes struct {
	gitFolders  bool // A git folder has come or gone.
	hiddenPaths bool // The hidden files, or the work trees around them, have changed.
	index       bool // A git index, or a HEAD, may have been written.
}

// A scanOwner is whom a scanner works for. It answers what depends on the jail's commands.
type scanOwner interface {
	// commandsRunning reports whether the changes of this pass may be a command's.
	commandsRunning() bool
	// changedByUser reports whether the last change to a path can be taken for the user's.
	changedByUser(name string) bool
	// isCommandsWorkTree reports whether a command made the work tree at top.
	isCommandsWorkTree(top string) bool
	// noteUsersTarget says that the user has just named a path, so that its content is the user's.
	noteUsersTarget(name string)
	// noteNewFolder is called for a folder that was not known under this path.
	noteNewFolder(d *folder)
	// awaitRemoval reports whether a folder that may be on its way out is to be scanned later.
	awaitRemoval(dir string) bool
	// runStep runs a step that concerns a path, and may repeat it if it fails.
	runStep(name string, step func() error) error
}

// A checker deals with the paths that a scanner has found.
type checker interface {
	checkFile(d *folder, name string, info files.Info) error
	checkFolder(name string) error
	checkMissing(name string) error
}

// newScanner returns a scanner that has not read any folder yet. cfg is normalized, and its roots
// are open.
func newScanner(cfg Config, l *ledger, owner scanOwner) *scanner {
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
			findsSecrets:         true,
			folders:              map[string]*folder{},
			hidden:               map[string]bool{},
			secretTargets:        map[string]string{},
			secretTargetNames:    map[string]bool{},
			protectedTargets:     map[string]classify.Role{},
			protectedTargetNames: map[string]bool{},
		},
		owner:           owner,
		gaps:            gaps,
		buffer:          make([]byte, largeListBuffer),
		queue:           map[string]bool{},
		toHide:          map[string]bool{},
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
	for name := range s.hidden {
		if s.folders[name] == nil {
			s.queue[name] = true
		}
	}
	return true
}

// untilQuiet calls handle with the given events, and then with those that have come meanwhile.
func (s *scanner) untilQuiet(events []event, handle func([]event)) {
	handle(events)
	for range maxDrains - 1 {
		if events = s.watcher.drain(allEvents); len(events) == 0 {
			return
		}
		handle(events)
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

// check passes a path to the method of c that fits what is there, and keeps any failure.
func (s *scanner) check(name string, c checker) {
	s.try(name, func() error {
		info, err := s.files.lstat(name)
		if files.IsGone(err) {
			s.forgetSecret(name)
			delete(s.unreadConfigs, name)
			return c.checkMissing(name)
		}
		d := s.folders[path.Dir(name)]
		switch {
		case d == nil:
			return nil // If the folder could not be read, that is the failure.
		case err != nil:
			return err
		case info.IsDir():
			delete(s.unreadConfigs, name)
			return c.checkFolder(name)
		}
		if err := c.checkFile(d, name, info); err != nil {
			return err
		}
		if s.unreadConfigs[name] {
			s.readSettings(name) // The budget may have room by now.
		}
		return nil
	})
}

// try runs a step that guards a path, and keeps its failure until the step succeeds.
func (s *scanner) try(name string, step func() error) {
	err := s.owner.runStep(name, step)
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

// retryWhileBusy runs a step, and repeats it for a while if another program has the file open.
func retryWhileBusy(step func() error) error {
	err := step()
	for pause := time.Millisecond; files.IsBusy(err) && pause < busyTimeout; pause *= 2 {
		time.Sleep(pause)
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
