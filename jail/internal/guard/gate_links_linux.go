package guard

// pnpm and uv install a package as hard links to the files of their store, which the user's other projects share.
// The functions in this file give such a file its own copy before a command changes it.

import (
	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
)

// editsSharedPackage reports whether a change would edit, in place, an installed file that has other names.
func (g *Gate) editsSharedPackage(c *change.Change) bool {
	if c.Old.Links <= 1 || !c.Old.Mode.IsRegular() {
		return false
	}
	writes := c.Kind == change.Open && c.Flags&unix.O_EXCL == 0
	changesMode := c.Kind == change.Chmod && c.Mode.Perm() != c.Old.Mode.Perm()
	if !writes && !changesMode && c.Kind != change.Truncate {
		return false
	}
	d := g.parentAt(c.Path)
	return d != nil && g.isInstalled(d)
}

// changeCopy replaces the file of a change by a copy, and makes the change to that.
func (g *Gate) changeCopy(c *change.Change) change.Verdict {
	v, err := g.files.currentVersion(c.Path)
	if err == nil && v.unread {
		err = unix.EACCES
	}
	// The broker opens a file by its name, but has a handle on the old one for other calls.
	isOpen := c.Kind == change.Open
	if err == nil && !isOpen {
		v, err = edited(v, c)
	}
	if err == nil {
		err = g.files.replace(c.Path, v)
	}
	if err == nil && isOpen {
		return passes
	}
	return answer(err)
}
