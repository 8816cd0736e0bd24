package guard

import "maps"

// Acting on a file in the middle of a program's work would break that work. So a path can wait: it
// is checked again at its next event, when git has finished with an index, and at the latest when
// a command starts or ends. The functions in decide.go say which paths do.

// checkLater makes a path wait, unless the pass is a final one.
func (s *scanner) checkLater(name string) {
	if s.pass.final {
		s.queue[name] = true
	} else {
		s.waiting[name] = true
	}
}

// queueWaiting has the waiting paths checked now.
func (e *enforcer) queueWaiting() {
	for name := range e.waiting {
		e.queue[name] = true
	}
	clear(e.waiting)
}

// queueEvent queues the path of an event if it can matter, or makes it wait until its file is closed.
func (e *enforcer) queueEvent(ev event) {
	if ev.name == gitIndexName || ev.name == gitIndexName+gitLockSuffix {
		e.queueWaiting()
	}
	if ev.name == gitIndexName {
		maps.Copy(e.queue, e.showsStaged)
	}
	name, matters := e.noteEvent(ev)
	switch {
	case !matters:
	case ev.writing && e.mayAwaitClose(name):
		e.checkLater(name)
	default:
		e.queue[name] = true
	}
}

// mayAwaitClose reports whether a path that is being written can wait until it is closed. A secret
// file cannot, and a new link of either kind is never closed.
func (e *enforcer) mayAwaitClose(name string) bool {
	if e.pass.final || !e.pass.commandsRunning || e.looksSecret(name) {
		return false
	}
	info, err := e.files.lstat(name)
	return err == nil && info.IsRegular() && info.Links == 1
}
