package guard

import (
	"fmt"
	"maps"
	"path"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// maxDrains bounds how often one pass asks for more events while commands keep changing files.
const maxDrains = 4

// A pass is one go at dealing with the changes so far.
type pass struct {
	now time.Time
	// final means that a command is about to start or has ended, so that nothing may wait.
	final bool
	// commandsRunning means that commands have been running, so that a change may be theirs.
	commandsRunning bool
}

// These name the argument for [pass.final].
const (
	finalPass      = true
	backgroundPass = false
)

// enforcement is the state that all parts of an [enforcer] share.
type enforcement struct {
	*scanner
	baseline *baseline
	aside    *asideFolder
	// toProtect holds the paths that are to get a mask at the end of this batch of events.
	toProtect map[string]bool
}

// An enforcer gathers the facts about each path that its scanner finds, and carries out what the
// functions in decide.go make of them. It serves one goroutine at a time.
type enforcer struct {
	*enforcement

	// These supply facts.
	branches  *userBranches
	inspector *inspector

	// These act.
	mounts   *mountMasks
	platform *platformMasks
	assumed  *assumedFlags
	gitEnv   *gitEnv // It is nil without Config.Shared.

	// toHide holds what has been found secret in this batch of events.
	toHide map[string]bool
	secretState
	// staged holds what git has for each path that has a mask as a protected one.
	staged map[string]stagedState
	// emptied holds the folders that files were moved out of, which may now be empty.
	emptied map[string]bool
	// protectedInodes gives the path at which a protected file was last seen, by its device and inode.
	// Only a gated guard fills it.
	protectedInodes map[files.ID]string
}

// newEnforcer returns an enforcer that masks nothing before [enforcer.prepareMasks]. That of an
// observer has no session.
func newEnforcer(cfg Config, s *session, l *ledger) *enforcer {
	shared := &enforcement{
		scanner:   newScanner(cfg, l),
		aside:     &asideFolder{state: l.state, statePath: cfg.StatePath, now: cfg.now},
		toProtect: map[string]bool{},
	}
	e := &enforcer{
		enforcement: shared, staged: map[string]stagedState{}, emptied: map[string]bool{},
		toHide: map[string]bool{}, protectedInodes: map[files.ID]string{},
		secretState: newSecretState(l),
	}
	e.baseline = &baseline{session: s, gaps: e.gaps, records: map[string]record{}}

	e.mounts = &mountMasks{enforcement: shared, masks: map[string]*mountMask{}, pins: map[string]*pin{}}
	e.platform = &platformMasks{enforcement: shared, masks: map[string]platformMask{}, vacant: map[string]bool{}}
	e.assumed = &assumedFlags{enforcement: shared, pending: map[string]gitfs.Mark{}, ended: map[string]bool{}}
	e.authors = newAuthorship(shared, e.mounts, e.platform)
	e.branches = &userBranches{enforcement: shared, deletedByUser: map[string]bool{}}
	e.inspector = &inspector{enforcement: shared, branches: e.branches}
	return e
}

// prepareMasks sets up what masking needs, as far as the configuration allows any.
func (e *enforcer) prepareMasks() (err error) {
	if e.cfg.Shared == "" {
		return nil
	}
	if e.gitEnv, err = openGitEnv(e.scanner, e.exceptions); err != nil {
		return fmt.Errorf("preparing %s for git: %w", gitfs.Native(e.cfg.Shared), err)
	}
	if !e.cfg.Mounts {
		return nil
	}
	if e.mounts.mounter, err = newMounter(e.cfg.Scratch, e.files); err != nil {
		return fmt.Errorf("making the masks for secret files: %w", err)
	}
	e.mounts.pinsStale = true
	return e.mounts.maskSingleFiles()
}

// close frees what the enforcer holds. It leaves the masks in place.
func (e *enforcer) close() {
	e.watcher.close()
	for _, m := range e.mounts.masks {
		closeQuietly(m.mount)
	}
	for _, w := range e.ownWrites.open {
		closeQuietly(w.file)
	}
	if e.gitEnv != nil {
		e.gitEnv.close()
	}
}

// followOwnFiles takes in what commands, the file tools and other guards have made since the last pass.
func (e *enforcer) followOwnFiles() {
	e.endOwnWrites()
	if e.own.reload() {
		e.queueHiddenFiles()
	}
}

// hasWork reports whether a pass would have anything to do, even without new events.
func (e *enforcer) hasWork(final bool) bool {
	if len(e.queue) > 0 {
		return true
	}
	if !final {
		return false
	}
	if e.polling || len(e.waiting) > 0 {
		return true
	}
	return len(e.failures) > 0 || e.changed.index || len(e.emptied) > 0 || len(e.assumed.pending) > 0
}

// runPass deals with some events, and with what was left for e.pass by earlier passes.
func (e *enforcer) runPass(events []event) {
	if !e.pass.final {
		e.handle(events)
		return
	}
	if e.polling {
		e.queueRoots()
	}
	e.queueWaiting()
	e.queueFailures()
	for range maxDrains - 1 {
		e.handle(events)
		if events = e.watcher.drain(allEvents); len(events) == 0 {
			return
		}
	}
	e.handle(events)
}

// handle deals with one batch of events: it checks the paths, and then applies the masks.
func (e *enforcer) handle(events []event) {
	for _, ev := range events {
		e.queueEvent(ev)
	}
	if e.pass.final && e.takeIndexChange() {
		e.followIndexes()
		e.queueExcepted()
	}
	for len(e.queue) > 0 {
		for _, name := range e.scanQueue() {
			if !e.pass.final {
				e.repos.noteIndexOf(name)
			}
			e.check(name)
			e.authors.noteOutcome(name)
		}
		e.followSettings()
	}

	e.authors.expireTrust()
	if e.pass.final {
		e.assumed.write()
		e.removeEmptiedFolders()
	}
	e.applyMasks()
	e.failUnreadConfigs()
	e.repos.forgetCheckouts()
}

// check deals with whatever is at a path, and keeps any failure.
func (e *enforcer) check(name string) {
	e.try(name, func() error {
		e.queueStandIns(name)
		info, err := e.files.lstat(name)
		if files.IsGone(err) {
			e.forgetSecret(name)
			e.noteException(name, noException)
			delete(e.unreadConfigs, name)
			return e.checkMissing(name)
		}
		d := e.folders[path.Dir(name)]
		switch {
		case d == nil:
			return nil // If the folder could not be read, that is the failure.
		case err != nil:
			return err
		case info.IsDir():
			delete(e.unreadConfigs, name)
			return e.checkFolder(name)
		}
		e.checkSecretFile(d, name, info)
		if err := e.checkProtectedFile(d, name, info); err != nil {
			return err
		}
		if e.unreadConfigs[name] {
			e.readSettings(name) // The budget may have room by now.
		}
		return nil
	})
}

// applyMasks masks what the checks have queued.
func (e *enforcer) applyMasks() {
	switch {
	case e.mounts.available():
		// Secret files come second, so that one in a protected folder is masked on top of that
		// folder's mount.
		e.protectQueued(e.mounts.protect)
		e.hideQueued(e.mountOver)
		e.gitEnv.update()
		e.mounts.updatePins()
	case e.platform.available():
		// Secret files come first, since a file has only one such mask, and hiding is the stricter.
		e.hideQueued(e.platform.hide)
		e.protectQueued(e.platform.protect)
		e.gitEnv.update()
	default:
		e.gitEnv.update()
	}
}

// saveBaseline stores what the next guard needs, should this one die.
func (e *enforcer) saveBaseline() {
	if !e.baseline.unsaved {
		return
	}
	if !e.mounts.available() {
		e.authors.noteParentFolders()
	}
	records := maps.Clone(e.baseline.records)
	maps.DeleteFunc(records, func(name string, _ record) bool { return e.authors.isPrevented(name) })
	e.baseline.save(records, append(sortedKeys(e.mounts.masks), e.platform.firmPaths()...))
}

// statusOf tells how a path is guarded. For one that does not exist, isDir says what it is to be.
func (e *enforcer) statusOf(name string, isDir bool) Status {
	defer e.repos.forgetCheckouts()
	root := e.files.rootOf(name)
	if root == nil {
		return e.platform.masks[name].as
	}
	switch status := e.status(root, name, isDir); {
	case status != Ordinary:
		return status
	case e.mounts.masks[name] != nil, name != root.Path && e.mounts.protects(name):
		return Protected
	case e.mounts.pins[name] != nil:
		return Pinned
	}
	return Ordinary
}
