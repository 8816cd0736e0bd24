package guard

// The functions in this file keep git working beside stand-ins, and keep stand-ins out of its history.

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
)

// concernsStandIn reports whether git is checking a file out over a stand-in, or is storing a stand-in.
func (g *Gate) concernsStandIn(c *change.Change) bool {
	switch c.Kind {
	case change.Link, change.Rename:
		return g.standInStoredAt(c.Path) != ""
	case change.Remove:
		return g.hasStandIn[c.Path] && g.repos.isGitAtWork(c.Path)
	case change.Open:
		return g.hasStandIn[c.Path] && c.Flags&unix.O_EXCL != 0 && g.repos.isGitAtWork(c.Path)
	}
	return false
}

// standInStoredAt returns the secret file whose stand-in git would store as the object at a path, or "".
func (g *Gate) standInStoredAt(object string) string {
	// An object's folder has the first two digits of its name, which has 40 digits or 64.
	const sha1Rest, sha256Rest = 40 - 2, 64 - 2
	if length := len(path.Base(object)); length != sha1Rest && length != sha256Rest {
		return ""
	}
	return g.standInBlobs[path.Base(path.Dir(object))+path.Base(object)]
}

// changeStandIn decides a change for which [Gate.concernsStandIn] is true. Git checks a file out by removing it
// and making it anew. Both go to the stand-in, and the user's file stays as it is.
func (g *Gate) changeStandIn(cmd *gatedCommand, c *change.Change) change.Verdict {
	switch c.Kind {
	case change.Remove:
		g.noteCheckoutOver(c.Path)
		return answer(nil)
	case change.Open:
		substitute, err := g.mounts.mounter.emptyStandIn(c.Path)
		return change.Verdict{Answered: true, Substitute: substitute, Err: err}
	}
	g.cfg.Notify(Event{Kind: StandInRefused, Path: g.standInStoredAt(c.Path), Command: cmd.id})
	return answer(unix.EPERM)
}

// noteCheckoutOver is called before git replaces the stand-in of a file.
func (e *enforcer) noteCheckoutOver(name string) {
	if e.editedSecrets[name] != nil {
		return
	}
	staged := e.repos.stagedID(name)
	e.editedSecrets[name] = &editedSecret{base: staged}
	if e.isMarkedForEdit(name) {
		base := e.ledger.detail(editEntry, e.editKey(name, staged))
		e.editedSecrets[name] = &editedSecret{base: base, markedFor: staged}
	}
}
