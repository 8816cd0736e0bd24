package guard

import "github.com/termjail/termjail/internal/base/files"

func (e *enforcer) checkSecretFile(d *folder, name string, info files.Info) {
	if !e.findsSecrets {
		return
	}
	origin, facts := e.examineSecret(d, name, info)
	switch decideSecret(facts, e.pass.final) {
	case wait:
		e.checkLater(name)
	case hide:
		isNew := e.noteSecretFile(name, origin, info)
		if isNew && e.pass.commandsRunning {
			e.cfg.Notify(Event{Kind: Hidden, Path: name})
		}
	case hideTarget:
		e.followSecretLink(d, name, origin)
		e.forgetSecret(name)
	case reveal:
		d.noteReadableEntry()
		if e.mayBeMasked(name, info) {
			_ = e.unmaskSecret(name) // At worst the file stays hidden.
		}
		e.forgetSecret(name)
	}
}

func (e *enforcer) checkSecretFolder(d *folder) {
	if e.replacesSecretFile(d) {
		e.platform.forget(d.path) // A mount has gone with the file, but a rule for the path has not.
		e.forgetSecret(d.path)
	}
	// A folder that has been hidden is not revealed before the next start.
	switch decideSecret(e.folderSecretFacts(d), e.pass.final) {
	case wait:
		e.checkLater(d.path)
	case hide:
		e.queueToHide(d.path)
	}
}

// hideQueued masks the files and folders that have been found secret.
func (e *enforcer) hideQueued() {
	for _, name := range e.takeToHide() {
		e.try(name, func() error { return e.maskSecret(name) })
	}
}

func (e *enforcer) maskSecret(name string) error {
	if e.mounts.available() {
		return e.mounts.mounter.hide(name)
	}
	return e.platform.mask(name, Secret)
}

func (e *enforcer) unmaskSecret(name string) error {
	if e.mounts.available() {
		return e.mounts.mounter.reveal(name)
	}
	return e.platform.unmask(name)
}
