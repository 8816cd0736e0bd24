package guard

// A protected file is kept unchanged in one of two ways. Where it can have one, a mount makes it
// read-only. Otherwise it has a record in the [baseline], with which it is compared whenever it
// changes. A platform's mask may not keep a file from being replaced, so such a file has both.

import (
	"errors"
	"path"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// A protectedFile is a file with a role, as it was just found.
type protectedFile struct {
	dir  *folder
	path string
	role classify.Role
	info files.Info
	// version is set only if the decision needed the content.
	version version
}

func (e *enforcer) checkProtectedFile(d *folder, name string, info files.Info) error {
	f := &protectedFile{dir: d, path: name, role: e.fileRole(d, path.Base(name)), info: info}
	rec := e.baseline.records[name]
	if rec.byUser {
		f.role = rec.role // No command can take the role from a file of the user's.
	}
	// Samples do not keep the folder of hooks from being masked whole.
	isSample := d.role == classify.HooksFolder && strings.HasSuffix(name, ".sample")
	if f.role == classify.NoRole && !isSample {
		d.noteUnprotectedEntry()
	}
	isOrdinary := !rec.byUser && !forbids(f.role, info.IsLink())
	if isOrdinary || e.isApprovalDraft(name) {
		e.forget(name)
		return nil
	}
	e.markGuarded(name)
	if e.cfg.Gated && e.authors.byUser(name) {
		e.adopt(f)
		e.protectedInodes[files.ID{Device: info.ID.Device, Inode: info.ID.Inode}] = name
		return nil
	}
	if !e.authors.byUser(name) && e.isApproved(f) {
		return e.carryOut(acceptUsers, f)
	}

	facts, err := e.protectedFacts(f)
	if err != nil {
		return err
	}
	if facts.unchanged {
		e.platform.queueRecorded(name, rec) // The file may be a new one with the same content.
	}
	decided := decideProtected(facts, e.pass.final)
	if decided == filter {
		if parsed, err := e.filter(f); parsed {
			return err
		}
		decided = decideHarmful(facts, e.pass.final)
	}
	return e.carryOut(decided, f)
}

// protectedFacts gathers the facts about f, and reads its version if they depend on that.
func (e *enforcer) protectedFacts(f *protectedFile) (facts protectedFacts, err error) {
	rec, recorded := e.baseline.records[f.path]
	facts = protectedFacts{
		role:              f.role,
		byUser:            e.authors.byUser(f.path),
		hardLinked:        f.info.Links != 1,
		recorded:          recorded,
		revertible:        rec.byUser,
		required:          rec.required,
		isFromUsersBranch: func() bool { return e.branches.isFollowedFromRecord(f.path, f.version) },
		isHarmless:        func() bool { return e.inspector.isHarmless(f) },
		isStaged:          func() bool { return e.repos.stages(f.path, f.version.data) },
		isGitAtWork:       func() bool { return e.repos.isGitAtWork(f.path) },
	}
	if recorded && f.role == classify.GitConfig {
		facts.revertible = true
	}
	// A mount does nothing for a file's other names, and git has to be able to write its config.
	facts.mountable = e.mounts.available() && f.isPermanent() && !facts.hardLinked && f.role != classify.GitConfig
	if !facts.needsContent() {
		return facts, nil
	}

	if f.info.IsRegular() {
		e.watchFile(f.path)
	}
	if f.version, err = e.files.version(f.path, f.info); err != nil {
		return facts, err
	}
	facts.unchanged = recorded && rec.describes(f.version)
	return facts, nil
}

// isPermanent reports whether commands have no good reason to remove the file.
func (f *protectedFile) isPermanent() bool { return !f.dir.removable && !f.role.IsTransient() }

// carryOut does what was decided about a protected file.
func (e *enforcer) carryOut(decided action, f *protectedFile) error {
	// A file that is taken away while it is being written would be kept cut short.
	takesAway := decided == revert || decided == moveAside
	if takesAway && !e.pass.final && f.info.IsRegular() && e.files.isBeingWritten(f.path) {
		decided = wait
	}
	switch decided {
	case wait:
		e.checkLater(f.path)
	case protectByMount:
		e.adopt(f)
		e.forget(f.path)
		e.toProtect[f.path] = true
	case acceptUsers:
		e.adopt(f)
		if f.version.unread {
			e.gaps.add("the protected file " + gitfs.Native(f.path) +
				" is too large or unreadable, so a change to it is moved aside but not undone")
		}
		rec := record{role: f.role, byUser: true, required: f.isPermanent(), hardLinked: f.info.Links != 1}
		e.accept(f.path, f.version, rec)
	case acceptFromBranch:
		e.adopt(f)
		e.accept(f.path, f.version, record{role: f.role, byUser: true, required: true})
		e.cfg.Notify(Event{Kind: Switched, Path: f.path})
	case acceptHarmless:
		e.accept(f.path, f.version, record{role: f.role})
	case revert:
		if e.repos.stages(f.path, f.version.data) {
			e.assumed.setLater(f.path)
		}
		return e.revert(f.path)
	case moveAside:
		return e.moveAside(f)
	}
	return nil
}

func (e *enforcer) checkFolder(name string) error {
	if rec, wasFile := e.baseline.records[name]; wasFile {
		if rec.required && !e.authors.byUser(name) {
			e.queue[name] = true // The scanner still takes the path for a folder.
			return e.revert(name)
		}
		e.forget(name)
	}
	d := e.folders[name]
	if d == nil {
		return nil
	}
	e.checkSecretFolder(d)
	if d.role != classify.NoRole && e.authors.byUser(name) {
		e.keepProtected(d.parent, name)
		if e.cfg.canMask() && !d.removable && !e.cfg.Gated {
			e.toProtect[name] = true
		}
	}
	return nil
}

func (e *enforcer) checkMissing(name string) error {
	e.dropMasks(name)
	facts := missingFacts{
		required: e.baseline.records[name].required,
		isByUser: func() bool {
			return e.authors.byUser(name) || e.authors.wentWithRepository(name) || e.isApprovedRemoval(name)
		},
		isGoneInUsersBranch: func() bool { return e.branches.isFollowedFromRecord(name, noFile) },
	}
	switch decideMissing(facts, e.pass.final) {
	case wait:
		e.checkLater(name)
		return nil
	case revert:
		return e.revert(name)
	case acceptRemovalByBranch:
		e.cfg.Notify(Event{Kind: Switched, Path: name})
	}
	e.forget(name)
	e.unmarkGuarded(name)
	return nil
}

// dropMasks removes the masks of a path that is gone, and notes what its going says of the user.
func (e *enforcer) dropMasks(name string) {
	e.platform.forget(name)
	m := e.mounts.masks[name]
	wasUsers := m != nil || e.baseline.records[name].byUser
	if wasUsers && !e.pass.commandsRunning {
		e.branches.noteDeletion(name)
	}
	if m != nil && e.mounts.available() {
		if e.pass.commandsRunning {
			e.authors.trustFor(name, saveGrace) // Only the user can have removed it.
		}
		e.mounts.unprotect(name)
	}
}

// adopt takes in the user's version of a protected file.
func (e *enforcer) adopt(f *protectedFile) {
	if !e.cfg.observes {
		e.branches.noteUsersVersion(f.path)
		e.assumed.clearLater(f.path)
	} else if f.info.IsRegular() && f.role.IsConfig() {
		e.watchFile(f.path) // Not every system has an event in the folder for a write.
	}
	e.noteUsersFile(f.dir, f.path, f.role, f.info)
}

// accept makes v the version that name is compared with. rec says what kind of version it is.
func (e *enforcer) accept(name string, v version, rec record) {
	e.baseline.accept(name, v, rec)
	e.platform.queueRecorded(name, rec)
}

// forget drops the record of a file, if it has one.
func (e *enforcer) forget(name string) {
	hadRecord := e.baseline.remove(name)
	if hadRecord && e.folders[name] == nil {
		e.watcher.remove(name)
	}
}

// moveAside takes away a protected file that a command has planted.
func (e *enforcer) moveAside(f *protectedFile) error {
	keptAt, err := e.aside.move(e.files, f.path)
	if err != nil {
		return err
	}
	e.forget(f.path)
	e.emptied[f.dir.path] = true
	e.assumed.setLater(f.path)
	e.cfg.Notify(Event{Kind: MovedAside, Path: f.path, Detail: keptAt})
	return nil
}

// revert puts the recorded version back, and moves whatever is in its way aside.
func (e *enforcer) revert(name string) error {
	rec := e.baseline.records[name]
	keptAt, err := e.aside.move(e.files, name)
	if err != nil && !files.IsGone(err) {
		return err
	}
	data, err := e.baseline.contentOf(rec)
	if err == nil {
		err = e.files.mkdirAll(path.Dir(name), func(obstacle string) (err error) {
			keptAt, err = e.aside.move(e.files, obstacle)
			return err
		})
	}
	if err == nil {
		err = e.files.replace(name, version{mode: rec.mode, data: data})
	}
	switch {
	case errors.Is(err, errNoCopy), errors.Is(err, errors.ErrUnsupported):
		e.forget(name)
		e.cfg.Notify(Event{Kind: MovedAside, Path: name, Detail: keptAt})
	case err != nil:
		return err
	default:
		e.markGuarded(name)
		e.platform.queueRecorded(name, rec)
		e.cfg.Notify(Event{Kind: Reverted, Path: name, Detail: keptAt})
	}
	return nil
}

// removeEmptiedFolders removes the protected folders that held nothing but planted files.
func (e *enforcer) removeEmptiedFolders() {
	for name := range e.emptied {
		for d := e.folders[name]; d != nil && d.role == classify.ProtectedFile; d = d.parent {
			if e.files.rmdir(d.path) != nil {
				break
			}
		}
	}
	clear(e.emptied)
}

// protectQueued masks the paths in toProtect. In place of each, it masks the highest folder around
// it that is protected throughout, which also keeps new files out.
func (e *enforcer) protectQueued(protect func(name string) error) {
	isWhollyProtected := func(d *folder) bool { return d != nil && d.role != classify.NoRole && !d.partlyProtected }
	tops := map[string]bool{}
	for name := range e.toProtect {
		if d := e.folders[name]; d != nil && d.partlyProtected {
			continue
		}
		for d := e.folders[path.Dir(name)]; isWhollyProtected(d); d = d.parent {
			name = d.path
		}
		tops[name] = true
	}
	clear(e.toProtect)
	for _, name := range sortedKeys(tops) {
		e.try(name, func() error { return protect(name) })
		if _, known := e.staged[name]; !known {
			e.staged[name] = e.stagedStateOf(name)
		}
	}
}

// outgrownMasks lists the folders that are masked whole, and have since come to hold something that is
// not protected, as .claude does with its first work tree.
func (e *enforcer) outgrownMasks() (names []string) {
	for name := range e.staged {
		if d := e.folders[name]; d != nil && d.partlyProtected && e.hasProtectingMask(name) {
			names = append(names, name)
		}
	}
	return names
}

func (e *enforcer) hasProtectingMask(name string) bool {
	return e.mounts.masks[name] != nil || e.platform.masks[name].as == Protected
}

// unprotect removes a mask for which [enforcer.hasProtectingMask] holds.
func (e *enforcer) unprotect(name string) {
	if e.mounts.available() {
		e.mounts.unprotect(name)
	} else {
		_ = e.platform.unmask(name) // At worst the folder stays read-only.
	}
}
