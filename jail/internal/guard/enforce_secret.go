package guard

import (
	"path"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
)

// secretState is what an [enforcer] keeps about files with secret names, beyond which of them are hidden.
type secretState struct {
	// exceptions holds the files and folders that are not hidden although they have secret names.
	exceptions map[string]exception
	own        *ownList
	ownWrites  ownWrites
	// busySince is about when the commands that are running began.
	busySince time.Time

	// hasStandIn holds the hidden files that have a stand-in.
	hasStandIn map[string]bool
	// showsStaged holds those of them for which that is git's staged version.
	showsStaged   map[string]bool
	editedSecrets map[string]*editedSecret
	// standInBlobs maps the names that git would give to the stand-ins of untracked files to their secret files.
	standInBlobs map[string]string
}

func newSecretState(l *ledger) secretState {
	return secretState{
		exceptions:    map[string]exception{},
		own:           newOwnList(l.state),
		ownWrites:     ownWrites{open: map[files.ID]ownWrite{}},
		hasStandIn:    map[string]bool{},
		showsStaged:   map[string]bool{},
		editedSecrets: map[string]*editedSecret{},
		standInBlobs:  map[string]string{},
	}
}

func (e *enforcer) checkSecretFile(d *folder, name string, info files.Info) {
	if !e.findsSecrets {
		e.checkUnmaskedFile(d, name, info)
		return
	}
	origin := e.secretOrigin(d, name, info)
	if origin != "" && info.IsRegular() {
		e.watchFile(name) // A write can end its exception, or change its stand-in.
	}
	facts := secretFacts{
		selected:       origin != "",
		isLink:         info.IsLink(),
		hidden:         e.hidden[name],
		isBeingWritten: func() bool { return e.files.isBeingWritten(name) },
		isGitAtWork:    func() bool { return e.repos.isGitAtWork(name) },
	}
	excepted := noException
	if facts.selected {
		excepted = e.exceptionFor(d, name, origin, info)
		facts.excepted = excepted != noException
		// The user's `git stash pop` writes the file anew, and stages its secret for a moment.
		wasHidden := e.cfg.Gated && e.ledger.hiddenByGuard[name] && e.exceptions[name] == noException
		if wasHidden && excepted != noException && e.ownException(name, info) == noException {
			facts.hidden = true
		}
		e.followCheckout(name)
	}
	switch decideSecret(facts, e.pass.final) {
	case wait:
		e.noteException(name, noException)
		e.checkLater(name)
	case hideForNow:
		e.checkLater(name)
		e.queueToHide(name)
	case hide:
		e.noteSecretFile(name, origin, info)
	case hideTarget:
		e.followSecretLink(d, name, origin)
		e.noteException(name, noException)
		e.forgetSecret(name)
	case reveal:
		d.noteReadableEntry()
		// An earlier guard may have masked the file, under this name or another.
		if e.hidden[name] || e.ledger.hasInode(info.ID.Inode) {
			_ = e.unmaskSecret(name) // At worst the file stays hidden.
		}
		e.forgetSecret(name)
		e.noteException(name, excepted)
	}
}

// checkUnmaskedFile is for a jail that can hide nothing. Git is still to ignore the secret files that it does not
// track. It cannot be kept from staging an edit to one that it tracks, so that is reported.
func (e *enforcer) checkUnmaskedFile(d *folder, name string, info files.Info) {
	modified, wasSecret := e.unmasked[name]
	if e.holdsSecret(d, name, info) {
		e.unmasked[name] = info.Modified
		e.changed.hiddenPaths = e.changed.hiddenPaths || !wasSecret
		return
	}
	e.forgetSecret(name)
	if wasSecret && e.pass.commandsRunning && info.Modified.Equal(modified) && e.repos.isCommitted(name) {
		e.cfg.Notify(Event{Kind: SecretStaged, Path: name})
	}
}

// hideReplaced masks the hidden files that events show to have been replaced, as editors do when they save. The
// kernel has then removed the mount. This comes before all other work, since a dev server gets the same event.
func (e *enforcer) hideReplaced(events []event, commandsRunning bool) {
	if !e.mounts.available() || len(e.hidden) == 0 {
		return
	}
	for _, ev := range events {
		if !e.ledger.hiddenNames[ev.name] {
			continue
		}
		name := path.Join(ev.path, ev.name)
		if e.hidden[name] && e.mounts.mounter.hideAgain(name) && commandsRunning {
			e.cfg.Notify(Event{Kind: Exposed, Path: name})
		}
	}
}

// queueExcepted has the files with exceptions checked again, since git may no longer have them staged.
func (e *enforcer) queueExcepted() {
	for name := range e.exceptions {
		if e.folders[name] == nil {
			e.queue[name] = true
		}
	}
}

// noteException records why a file or folder with a secret name is not hidden.
func (e *enforcer) noteException(name string, why exception) {
	if why == e.exceptions[name] {
		return
	}
	e.changed.hiddenPaths = true
	if why == noException {
		delete(e.exceptions, name)
		return
	}
	e.exceptions[name] = why
	e.markGuarded(name)
}

// noteSecretFile enters a file in the ledger and has it hidden.
func (e *enforcer) noteSecretFile(name, origin string, info files.Info) {
	isNew := len(e.ledger.secretOrigins(name, info)) == 0
	if isNew && info.Links > 1 {
		e.queueRoots() // Its other names can be anywhere.
	}
	if isNew && e.pass.commandsRunning {
		e.cfg.Notify(Event{Kind: Hidden, Path: name})
		e.cfg.Notify(Event{Kind: Exposed, Path: name})
	}
	e.gaps.noteWrite(e.ledger.add(ledgerEntry{kind: hiddenEntry, id: info.ID, path: name, detail: origin}))
	e.queueToHide(name)
}

// checkSecretFolder hides a secret folder whole, so that nothing can be added to it.
func (e *enforcer) checkSecretFolder(d *folder) {
	if replacesFile := e.hidden[d.path] && d.secret != classify.Matched; replacesFile {
		e.platform.forget(d.path) // A mount has gone with the file, but a rule for the path has not.
		e.forgetSecret(d.path)
	}
	if !e.findsSecrets || d.secret != classify.Matched || e.isInstalled(d) || e.hidden[d.path] {
		e.noteException(d.path, noException)
		if e.hidden[d.path] {
			e.queueToHide(d.path) // A folder that has been hidden is not revealed before the next start.
		}
		return
	}
	// The files in a folder with an exception are hidden one by one.
	excepted := noException
	if info, err := e.files.lstat(d.path); err == nil {
		excepted = e.ownException(d.path, info)
	}
	e.noteException(d.path, excepted)
	if excepted != noException {
		d.noteReadableEntry()
	}
	facts := secretFacts{
		selected:    true,
		excepted:    e.repos.tracksFolder(d.path),
		isGitAtWork: func() bool { return e.repos.isGitAtWork(d.path) },
	}
	switch decideSecret(facts, e.pass.final) {
	case wait:
		e.checkLater(d.path)
	case hide:
		e.queueToHide(d.path)
	}
}

// hideQueued masks the files and folders that have been found secret. Files come before their folders,
// whose masks would put them out of reach. A folder that holds an exception is left out.
func (e *enforcer) hideQueued(hide func(name string) error) {
	for _, name := range slices.Backward(sortedKeys(e.toHide)) {
		if d := e.folders[name]; d != nil && d.partlySecret {
			continue
		}
		if !e.hidden[name] {
			e.hidden[name] = true
			e.changed.hiddenPaths = true
		}
		e.try(name, func() error { return hide(name) })
	}
	clear(e.toHide)
}

func (e *enforcer) unmaskSecret(name string) error {
	if e.mounts.available() {
		return e.mounts.mounter.reveal(name)
	}
	return e.platform.unmask(name)
}

// followSecretLink makes the target of a secret-named link secret, unless the target is a folder
// around the link. A link that a command may have made proves nothing about its target.
func (e *enforcer) followSecretLink(d *folder, link, origin string) {
	target, _ := e.files.resolve(link)
	if _, known := e.secretTargets[target]; known || e.pass.commandsRunning || within(link, target) {
		return
	}
	info, _ := e.files.lstat(target)
	if e.matchesSecret(d, path.Base(link), info.IsDir()) {
		e.secretTargets[target] = origin
		e.secretTargetNames[path.Base(target)] = true
		e.queue[target] = true
	}
}

func (e *enforcer) queueToHide(name string) {
	e.toHide[name] = true
	if d := e.folders[path.Dir(name)]; d != nil && !e.cfg.observes && e.isUsable(name) {
		d.noteReadableEntry()
	}
	if e.folders[name] == nil {
		e.noteException(name, noException)
	}
	e.markGuarded(name)
}

func (e *enforcer) forgetSecret(name string) {
	e.forgetStandIn(name)
	if _, isUnmasked := e.unmasked[name]; isUnmasked || e.hidden[name] {
		delete(e.hidden, name)
		delete(e.unmasked, name)
		e.changed.hiddenPaths = true
	}
}
