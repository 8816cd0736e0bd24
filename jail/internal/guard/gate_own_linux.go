package guard

// The functions in this file tell the guard which files with secret names are the commands' own.

import (
	"path"
	"time"

	"github.com/termjail/termjail/jail/internal/change"
)

// maxOwnWrites bounds the descriptors that an [ownWrites] holds. Any further file is hidden.
const maxOwnWrites = 256

// concernsSecretName is the quick test of whether a change can make a file the command's own, or takes away
// a secret file.
func (g *Gate) concernsSecretName(c *change.Change) bool {
	isSelected := func(name string) bool {
		d := g.parentAt(name)
		return d != nil && g.selectsSecret(d, path.Base(name), c.Kind == change.MakeFolder) && !g.isInstalled(d)
	}
	switch c.Kind {
	case change.Open, change.Truncate, change.Link, change.MakeFolder, change.Remove:
		return isSelected(c.Path)
	case change.Rename:
		if c.Source.Mode.IsDir() {
			return false
		}
		return isSelected(c.Path) || isSelected(c.From)
	}
	return false
}

// claim makes the result of a change the command's own, unless the change starts from a secret of the user's.
// The guard leaves the path alone until [Gate.endClaim].
func (g *Gate) claim(c *change.Change, verdict change.Verdict) change.Verdict {
	atPath, atSource := g.noteUsersSecret(c.Path), g.noteUsersSecret(c.From)
	isUsersFolder := c.Kind == change.MakeFolder && c.Old.Exists
	if atPath || atSource || isUsersFolder || c.Kind == change.Remove {
		return verdict
	}
	g.ownWrites.starting = c.Path
	g.isClaiming = true
	confirm := verdict.Confirm
	verdict.Confirm = func() error {
		g.guard.mu.Lock()
		g.beginOwnWrite(c.Path)
		g.guard.mu.Unlock()
		if confirm != nil {
			return confirm()
		}
		return nil
	}
	return verdict
}

// noteUsersSecret reports whether a secret file is at a path. If so, it enters that in the ledger. Where files
// are not masked, a command could otherwise make it its own by removing it and writing it back, as `git stash` does.
func (g *Gate) noteUsersSecret(name string) bool {
	d := g.parentAt(name)
	if d == nil {
		return false
	}
	info, err := g.files.lstat(name)
	if err != nil || info.IsDir() || !g.holdsSecret(d, name, info) {
		return false
	}
	origin := g.secretOrigin(d, name, info)
	g.gaps.noteWrite(g.ledger.add(ledgerEntry{kind: hiddenEntry, id: info.ID, path: name, detail: origin}))
	return true
}

// endClaim is called once the change has been made, or has failed.
func (g *Gate) endClaim() {
	g.isClaiming = false
	g.withGuard(func() {
		name := g.ownWrites.starting
		g.ownWrites.starting = ""
		g.rescan(name)
	})
}

// beginOwnWrite is called once a command has made or opened what is at a path.
func (e *enforcer) beginOwnWrite(name string) {
	info, err := e.files.lstat(name)
	if err == nil && info.IsDir() {
		e.gaps.noteWrite(e.own.add(madeAnew, folderDigest, name, inodeKey(info.ID)))
	}
	if err != nil || !info.IsRegular() || len(e.ownWrites.open) >= maxOwnWrites {
		return
	}
	if f, err := e.files.reader(name); err == nil {
		closeQuietly(e.ownWrites.open[info.ID].file)
		e.ownWrites.open[info.ID] = ownWrite{path: name, file: f, opened: time.Now()}
	}
}
