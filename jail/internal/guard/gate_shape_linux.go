package guard

// The functions in this file decide the changes that would make a folder a git folder, or end its being a
// dependency folder. Either makes files protected that were not.

import (
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/jail/internal/change"
)

// removedMarker returns the path of an entry that marks a dependency folder, if a change takes one away.
func removedMarker(c *change.Change) string {
	name := c.From
	if c.Kind == change.Remove || c.Kind == change.RemoveFolder {
		name = c.Path
	}
	if c.Kind == change.Link || c.Kind == change.Exchange || !classify.IsDependencyMarker(path.Base(name)) {
		return ""
	}
	return name
}

// exemptsFiles reports whether an entry marks a dependency folder, without which files there would be
// protected.
func (g *Gate) exemptsFiles(marker string) bool {
	dir := path.Dir(marker)
	if !classify.IsDependencyMarker(path.Base(marker)) || g.parentAt(dir) == nil || !g.files.exists(marker) {
		return false
	}
	unmarked := g.folderByName(dir)
	entries, err := g.entriesOf(dir)
	marked := g.withShape(unmarked, classify.ShapeOf(path.Base(marker)))
	if err == nil {
		err = g.compareEntries(marked, unmarked, entries, false, func(f comparedFile) error {
			if f.gainsRole() {
				return fs.ErrExist
			}
			return nil
		})
	}
	return err != nil
}

// completesGitFolder reports whether a change would give a folder the shape of a git folder.
func (g *Gate) completesGitFolder(c *change.Change) bool {
	shape := classify.ShapeOf(path.Base(c.Path))
	if shape == 0 || c.Old.Exists || !makesEntry(c) {
		return false
	}
	d := g.parentAt(c.Path)
	if d == nil || d.git != nil || d.role != classify.NoRole {
		return false
	}
	entries, err := g.entriesOf(d.path)
	return err != nil || (shape | shapeOf(entries)).IsGitFolder()
}

func makesEntry(c *change.Change) bool {
	switch c.Kind {
	case change.Open:
		return c.Flags&unix.O_CREAT != 0
	case change.MakeFolder, change.MakeSymlink, change.MakeNode, change.Link, change.Rename:
		return true
	default:
		return false
	}
}

// makeGitFolder has a folder guarded as a git folder, before it gets the entry that makes it one.
// The files that become protected are treated as if the command had just written them. If one is not
// harmless and may be the user's, the folder must not become a git folder.
func (g *Gate) makeGitFolder(cmd *gatedCommand, dir, newName string) error {
	g.rescan(dir)
	before := g.folders[dir]
	if before == nil {
		return unix.EACCES
	}
	entries, err := g.entriesOf(dir)
	if err != nil {
		return err
	}
	// The folder may have been closed to the quick test.
	if before.git != nil || !(shapeOf(entries) | classify.ShapeOf(newName)).IsGitFolder() {
		return nil
	}
	after := *before
	after.git = &gitFolder{}
	gained := map[string]version{}
	err = g.compareRoles(before, &after, false, func(f comparedFile) error {
		if f.isGuarded() && !f.inRepository && !g.isOwn(f.from) {
			return unix.EPERM // The file could be removed with the git folder.
		}
		if !f.gainsRole() {
			return nil
		}
		v, err := g.files.currentVersion(f.from)
		if err != nil || v.unread || g.isSecret(f.from) {
			return unix.EPERM
		}
		if !g.madeFolder(cmd, dir) && !g.isHarmless(f.from, f.toRole, v) {
			return unix.EPERM
		}
		gained[f.from] = v
		return nil
	})
	if err != nil {
		return err
	}
	// The files go before the folder is read again, or the scanner would take them for the user's.
	for name := range gained {
		if err := g.put(cmd, name, noFile); err != nil {
			return err
		}
	}
	info, _ := g.files.lstat(dir)
	before.git = &gitFolder{id: info.ID}
	g.own[info.ID] = ""
	g.rescan(dir)
	for name, v := range gained {
		err = errors.Join(err, g.submit(cmd, name, v))
	}
	return err
}
