package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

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
	pass     pass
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
	authors   *authorship
	branches  *userBranches
	inspector *inspector

	// These act.
	mounts   *mountMasks
	platform *platformMasks
	assumed  *assumedFlags
	gitEnv   *gitEnv // It is nil without Config.Shared.

	// waiting holds the paths that are to be checked later; see waiting.go.
	waiting map[string]bool
	// staged holds what git has for each path that has a mask as a protected one.
	staged map[string]stagedState
	// emptied holds the folders that files were moved out of, which may now be empty.
	emptied map[string]bool
	// protectedInodes gives the path at which a protected file was last seen, by its device and inode.
	// Only a gated guard fills it.
	protectedInodes map[files.ID]string
}

// newEnforcer returns an enforcer that masks nothing before [enforcer.prepareMasks].
func newEnforcer(cfg Config, s *session, l *ledger) *enforcer {
	shared := &enforcement{
		aside:     &asideFolder{state: s.state, statePath: cfg.StatePath, now: cfg.now},
		toProtect: map[string]bool{},
	}
	e := &enforcer{
		enforcement: shared, waiting: map[string]bool{}, staged: map[string]stagedState{}, emptied: map[string]bool{},
		protectedInodes: map[files.ID]string{},
	}
	e.scanner = newScanner(cfg, l, e)
	e.findsSecrets = cfg.canMask()
	e.baseline = &baseline{session: s, gaps: e.gaps, records: map[string]record{}, dependent: map[string]bool{}}

	e.mounts = &mountMasks{enforcement: shared, masks: map[string]*mountMask{}, pins: map[string]*pin{}}
	e.platform = &platformMasks{enforcement: shared, masks: map[string]platformMask{}, vacant: map[string]bool{}}
	e.assumed = &assumedFlags{enforcement: shared, pending: map[string]bool{}}
	e.authors = newAuthorship(shared, e.mounts, e.platform)
	e.branches = &userBranches{enforcement: shared, deletedByUser: map[string]bool{}}
	e.inspector = &inspector{enforcement: shared, authors: e.authors, branches: e.branches}
	return e
}

// prepareMasks sets up what masking needs, as far as the configuration allows any.
func (e *enforcer) prepareMasks() (err error) {
	if e.cfg.Shared == "" {
		return nil
	}
	if e.gitEnv, err = openGitEnv(e.scanner); err != nil {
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
	if e.gitEnv != nil {
		e.gitEnv.close()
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
	e.untilQuiet(events, e.handle)
}

// handle deals with one batch of events: it checks the paths, and then applies the masks.
func (e *enforcer) handle(events []event) {
	for _, ev := range events {
		e.queueEvent(ev)
	}
	for name := range e.baseline.dependent {
		e.queue[name] = true
	}
	if e.pass.final && e.takeIndexChange() {
		e.followIndexes()
	}
	for len(e.queue) > 0 {
		for _, name := range e.scanQueue() {
			if !e.pass.final {
				e.repos.noteIndexOf(name)
			}
			e.check(name, e)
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

// applyMasks masks what the checks have queued.
func (e *enforcer) applyMasks() {
	switch {
	case e.mounts.available():
		// Secret files come second, so that one in a protected folder is masked on top of that
		// folder's mount.
		e.protectQueued(e.mounts.protect)
		e.hideQueued()
		e.gitEnv.update()
		e.mounts.updatePins()
	case e.platform.available():
		// Secret files come first, since a file has only one such mask, and hiding is the stricter.
		e.hideQueued()
		e.protectQueued(e.platform.protect)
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

func (e *enforcer) checkFile(d *folder, name string, info files.Info) error {
	e.checkSecretFile(d, name, info)
	return e.checkProtectedFile(d, name, info)
}

// The methods below, and [enforcer.awaitRemoval], make an enforcer a [scanOwner].

func (e *enforcer) commandsRunning() bool              { return e.pass.commandsRunning }
func (e *enforcer) changedByUser(name string) bool     { return e.authors.byUser(name) }
func (e *enforcer) isCommandsWorkTree(top string) bool { return e.authors.madeWorkTree(top) }
func (e *enforcer) noteUsersTarget(name string)        { e.authors.trustFor(name, 0) }
func (e *enforcer) noteNewFolder(d *folder)            { e.authors.followMove(d) }

// runStep repeats a step with the folders on the way opened, if it is refused. A command can
// close a folder to the guard with chmod, or lock it with chflags, and would otherwise keep a
// planted file there.
func (e *enforcer) runStep(name string, step func() error) (err error) {
	if e.pass.final {
		err = retryWhileBusy(step)
	} else {
		err = step()
	}
	if errors.Is(err, fs.ErrPermission) && e.files.writable(name) {
		restore := e.files.openUp(name)
		defer restore()
		err = step()
	}
	return err
}
