package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// A pass is one go at dealing with the changes so far.
type pass struct {
	now time.Time
	// final means that a command is about to start or has ended, so that nothing may be postponed.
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
	delays   *delays
	baseline *baseline
	aside    *asideFolder
	// toProtect holds the paths that are to get a mask at the end of this batch of events.
	toProtect map[string]classify.Role
	// copiesStale means that git's environment or the private copies need to be brought up to date.
	copiesStale bool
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
	private  *privateCopies
	gitEnv   *gitEnv // It is nil where nothing can be masked.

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
		toProtect: map[string]classify.Role{},
	}
	e := &enforcer{enforcement: shared, emptied: map[string]bool{}, protectedInodes: map[files.ID]string{}}
	e.scanner = newScanner(cfg, l, e)
	e.findsSecrets = cfg.canMask()
	e.delays = &delays{pass: &e.pass, due: map[string]time.Time{}, waitingSince: map[string]time.Time{}}
	e.baseline = &baseline{session: s, gaps: e.gaps, records: map[string]record{}, dependent: map[string]bool{}}

	e.mounts = &mountMasks{enforcement: shared, masks: map[string]*mountMask{}, pins: map[string]*pin{}}
	e.platform = &platformMasks{enforcement: shared, masks: map[string]platformMask{}}
	e.assumed = &assumedFlags{enforcement: shared, pending: map[string]bool{}}
	e.authors = newAuthorship(shared, e.mounts)
	e.branches = &userBranches{enforcement: shared, deletedByUser: map[string]bool{}}
	e.inspector = &inspector{enforcement: shared, mounts: e.mounts}
	e.private = &privateCopies{
		enforcement: shared, mounts: e.mounts, inspector: e.inspector, copiedConfigs: map[string]*copiedConfig{},
	}
	e.mounts.private = e.private
	return e
}

// prepareMasks sets up what masking needs, as far as the configuration allows any.
func (e *enforcer) prepareMasks() (err error) {
	if !e.cfg.canMask() {
		return nil
	}
	if err := e.openGitEnv(); err != nil {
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

func (e *enforcer) openGitEnv() (err error) {
	if e.gitEnv, err = openGitEnv(e.scanner); err != nil {
		return err
	}
	e.private.shared = e.gitEnv.shared
	return e.gitEnv.prepare()
}

// close frees what the enforcer holds. It leaves the masks in place.
func (e *enforcer) close() {
	e.private.removeConfigFolders()
	e.watcher.close()
	for _, m := range e.mounts.masks {
		m.close()
	}
	if e.gitEnv != nil {
		e.gitEnv.shared.closeSingleRoot()
	}
}

// hasWork reports whether a pass would have anything to do, even without new events.
func (e *enforcer) hasWork(final bool) bool {
	if len(e.queue) > 0 || len(e.delays.due) > 0 || e.polling {
		return true
	}
	if !final {
		return false
	}
	if e.copiesStale && e.gitEnv != nil {
		return true
	}
	return len(e.failures) > 0 || e.changed.index || len(e.emptied) > 0 || len(e.assumed.pending) > 0
}

// runPass deals with some events, and with what was left for e.pass by earlier passes.
func (e *enforcer) runPass(events []event) {
	if e.polling && e.delays.isPollDue() {
		e.queueRoots()
	}
	for _, name := range e.delays.takeDue() {
		e.queue[name] = true
	}
	if !e.pass.final {
		e.handle(events)
		return
	}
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
		e.copiesStale = true
		e.followIndexes()
	}
	for len(e.queue) > 0 {
		for _, name := range e.scanQueue() {
			e.check(name, e)
			e.authors.noteOutcome(name)
		}
		e.followSettings()
	}

	e.authors.expireTrust()
	e.assumed.write()
	if e.pass.final {
		e.removeEmptiedFolders()
	}
	e.applyMasks()
	e.failUnreadConfigs()
	e.repos.forgetCheckouts()
}

// queueEvent queues the path of an event, if it can matter.
func (e *enforcer) queueEvent(ev event) {
	if !ev.overflow && e.private.owns(ev.path) {
		e.copiesStale = true
		return
	}
	if name, matters := e.noteEvent(ev); matters && !e.postponeEvent(ev, name) {
		e.queue[name] = true
	}
}

// applyMasks masks what the checks have queued.
func (e *enforcer) applyMasks() {
	switch {
	case e.mounts.available():
		// Secret files come second, so that one in a protected folder is masked on top of that
		// folder's mount.
		e.protectQueued(e.mounts.protect)
		e.hideQueued()
		e.syncCopies()
		e.mounts.updatePins()
	case e.platform.available():
		// Secret files come first, since a file has only one such mask, and hiding is the stricter.
		e.hideQueued()
		e.protectQueued(e.platform.protect)
		e.syncCopies()
	}
}

// syncCopies brings git's environment and the private copies up to date, if they may not be.
func (e *enforcer) syncCopies() {
	if !e.copiesStale && !e.changed.everything && !e.changed.hiddenPaths {
		return
	}
	e.copiesStale = false
	e.changed.everything = false
	_ = e.gitEnv.write() // A command that spoils these files spoils only its own git.
	e.private.sync()
}

// saveBaseline stores what the next guard needs, should this one die.
func (e *enforcer) saveBaseline() {
	if !e.baseline.unsaved {
		return
	}
	if !e.mounts.available() {
		e.authors.noteParentFolders()
	}
	e.baseline.save(sortedKeys(e.mounts.masks))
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
