package guard

// The functions in this file say what a path is to the gate, which may be ahead of the scanner.

import (
	"path"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/jail/internal/change"
)

// roleAt returns the role that a file or a folder has at a path, or would have.
func (g *Gate) roleAt(name string, isDir bool) classify.Role {
	if d := g.parentAt(name); d != nil {
		role, _ := g.roleOf(d, path.Base(name), isDir)
		return role
	}
	// A root can be a single file.
	if root := g.files.rootOf(name); root != nil && !isDir && g.singleFileStatus(*root) == Protected {
		return classify.ProtectedFile
	}
	return classify.NoRole
}

// isExempt reports whether a path is ordinary only because it lies in a dependency folder. The guard must
// then have caught up, since the folder may have ceased to be one.
func (g *Gate) isExempt(c *change.Change) bool {
	d := g.parentAt(c.Path)
	if d == nil || d.dependency == nil {
		return false
	}
	leadsOn := bringsLink(c) && g.cfg.Protected.Beneath(d.rel, path.Base(c.Path)) != nil
	return leadsOn || g.cfg.Protected.Match(relative(c.Path, d.root.Path), c.Kind == change.MakeFolder)
}

// madeFolder reports whether a command has made the folder that is at a path now.
func (g *Gate) madeFolder(cmd *gatedCommand, name string) bool {
	info, err := g.files.lstat(name)
	isOlder := info.ID.Born != 0 && info.ID.Born < cmd.began.UnixNano()
	return err == nil && cmd.madeFolders[name] && !isOlder
}

// restricts reports whether the role of a path forbids anything about what is there, or is to be.
func (g *Gate) restricts(name string, isDir, isLink bool) bool {
	return forbids(g.roleAt(name, isDir), isLink)
}

func (g *Gate) restrictsSource(c *change.Change) bool {
	if c.From == "" {
		// A link of the user's on the way to protected files is protected itself.
		return isLink(c.Old.Mode) && g.restricts(c.Path, asFile, true)
	}
	return g.restricts(c.From, asFile, isLink(c.Source.Mode)) || g.restricts(c.Path, asFile, isLink(c.Old.Mode))
}

// isAlias reports whether a file is a protected one under another name, which is a hard link.
func (g *Gate) isAlias(name string, f change.File) bool {
	if !f.Exists || f.Links == 0 {
		return false
	}
	other, known := g.protectedInodes[files.ID{Device: f.Device, Inode: f.Inode}]
	if !known || other == name {
		return false
	}
	info, err := g.files.lstat(other)
	return err == nil && isSameFile(info, f)
}

func isSameFile(info files.Info, f change.File) bool {
	return info.ID.Inode == f.Inode && info.ID.Device == f.Device
}
