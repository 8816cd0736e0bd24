package guard

// The functions in this file decide a command's changes to folders. A folder's name and shape say which
// files in it are protected, so changing either must not bring in a protected file, or take one away.

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/jail/internal/change"
)

// makeFolder lets a command make any folder, since an empty one makes nothing run.
func (g *Gate) makeFolder(cmd *gatedCommand, c *change.Change) change.Verdict {
	if c.Old.Exists {
		if c.Old.Mode.IsDir() && g.holdsOnlyRemovedFiles(cmd, c.Path) && cmd.hasDraftIn(c.Path) {
			return answer(nil) // For the command, this folder was gone.
		}
		return passes
	}
	g.drop(cmd, c.Path)
	if !classify.IsDotGit(path.Base(c.Path)) {
		return passes
	}
	return change.Verdict{Confirm: func() error {
		g.withGuard(func() {
			if info, err := g.files.lstat(c.Path); err == nil {
				g.own[info.ID] = ""
			}
		})
		return nil
	}}
}

// changeFolder decides a change to what is a folder, by a call that is not only for folders.
func (g *Gate) changeFolder(cmd *gatedCommand, c *change.Change) change.Verdict {
	isUsers := g.restricts(c.Path, asFolder, false) && !g.madeFolder(cmd, c.Path) && !g.isOwn(path.Dir(c.Path))
	switch {
	case c.Kind == change.Chmod && isUsers && c.Mode != c.Old.Mode.Perm():
		return answer(unix.EPERM)
	case c.Kind == change.SetAttribute && isUsers:
		return answer(nil)
	case c.Kind == change.Rename:
		return answer(unix.EISDIR)
	}
	return passes // Any other call fails on a folder.
}

func (cmd *gatedCommand) hasDraftIn(dir string) bool {
	for name := range cmd.drafts {
		if within(name, dir) {
			return true
		}
	}
	return false
}

// walk calls visit for everything beneath a folder, and for a folder after all that it holds.
func (g *Gate) walk(dir string, visit func(name string, e files.Entry) error) error {
	entries, err := g.entriesOf(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name)
		if e.Type.IsDir() {
			if err := g.walk(name, visit); err != nil {
				return err
			}
		}
		if err := visit(name, e); err != nil {
			return err
		}
	}
	return nil
}

// entriesOf lists a folder, which need not be beneath a root.
func (g *Gate) entriesOf(name string) ([]files.Entry, error) {
	dir, err := g.files.open(name, files.Listing)
	if g.files.rootOf(name) == nil {
		outside, openErr := files.Root(name)
		if openErr != nil {
			return nil, openErr
		}
		defer closeQuietly(outside)
		dir, err = files.Open(outside, "", files.Listing)
	}
	if err != nil {
		return nil, err
	}
	defer closeQuietly(dir)
	return files.List(dir, g.buffer)
}

// holdsOnlyRemovedFiles reports whether a command has removed every file beneath a folder.
func (g *Gate) holdsOnlyRemovedFiles(cmd *gatedCommand, dir string) bool {
	return g.walk(dir, func(name string, e files.Entry) error {
		d := cmd.drafts[name]
		isRemoved := d != nil && d.wanted == noFile && d.file == nil
		if e.Type.IsDir() {
			isRemoved = cmd.hasDraftIn(name)
		}
		if !isRemoved {
			return fs.ErrExist
		}
		return nil
	}) == nil
}

// removeFolder lets a command remove a folder that still has the protected files whose removal is held.
// The files really go only with a whole repository.
func (g *Gate) removeFolder(cmd *gatedCommand, c *change.Change) change.Verdict {
	if !c.Old.Mode.IsDir() || g.files.rootOf(c.Path) == nil {
		return passes
	}
	for name, d := range cmd.drafts {
		if path.Dir(name) == c.Path && d.wanted == noFile {
			_ = g.publish(cmd, name) // This may be a marker that exempts no file any more.
		}
	}
	if !g.holdsOnlyRemovedFiles(cmd, c.Path) {
		return passes // The folder is not empty.
	}
	if path.Base(c.Path) == ".git" && g.isUsersWorkTree(path.Dir(c.Path)) {
		cmd.removedWorkTrees[path.Dir(c.Path)] = true
	}
	isRepository := g.repos.gitFolders[c.Path] != nil || cmd.removedWorkTrees[c.Path] || g.isUsersWorkTree(c.Path)
	isRepository = isRepository && !g.isFixed(c.Path)
	if isRepository {
		if err := g.removeRealFiles(cmd, c.Path); err != nil {
			return answer(err)
		}
	}
	g.leaveNewDrafts(cmd, c.Path, isRepository)
	for name, d := range cmd.drafts {
		if within(name, c.Path) && d.wanted == noFile {
			return answer(nil) // The folder stays for the file whose removal is held.
		}
	}
	return passes
}

// leaveNewDrafts deals with the new files in a folder that is being removed, which the command can neither
// see nor copy. They follow a folder that is being moved, and go with a repository or a scratch folder.
// Otherwise they stay held.
func (g *Gate) leaveNewDrafts(cmd *gatedCommand, dir string, isRepository bool) {
	isMoving := movedPath(dir, cmd.copying.from, cmd.copying.to) != dir
	isScratch := !isMoving && !g.restricts(dir, asFolder, false) && g.madeFolder(cmd, dir)
	for _, name := range sortedKeys(cmd.drafts) {
		if !within(name, dir) || cmd.drafts[name].base != noFile {
			continue
		}
		if g.followCopy(cmd, name) || isScratch || isRepository {
			g.drop(cmd, name)
		}
	}
}

// isUsersWorkTree reports whether a folder is the top of a work tree that no command has made one.
func (g *Gate) isUsersWorkTree(top string) bool {
	madeByCommand := g.ledger.has(workTreeEntry, top) || g.isOwn(top+"/.git")
	return g.files.exists(top+"/.git") && g.isPlainFolder(top) && !madeByCommand
}

// removeRealFiles empties a folder in which a command has removed every file.
func (g *Gate) removeRealFiles(cmd *gatedCommand, dir string) error {
	g.keepFromLinks(dir)
	return g.walk(dir, func(name string, e files.Entry) error {
		if e.Type.IsDir() {
			return g.record(cmd, change.RemoveFolder, name, func() error { return g.files.rmdir(name) })
		}
		// The user may have saved the file since.
		actual, err := g.realVersion(cmd, name)
		if err != nil || cmd.drafts[name] == nil || actual != cmd.drafts[name].base {
			return unix.ENOTEMPTY
		}
		defer g.drop(cmd, name)
		return g.put(cmd, name, noFile)
	})
}

// keepFromLinks keeps commands from putting a link where a repository was, to files that are not protected.
func (g *Gate) keepFromLinks(dir string) { g.protectTarget(dir, classify.NeverLink) }

// isFixed reports whether a folder must stay where it is: it is the repository of a root, or holds a
// path that the jail's policy names.
func (g *Gate) isFixed(dir string) bool {
	if root := g.files.rootOf(dir); root != nil && path.Dir(dir) == root.Path && classify.IsDotGit(path.Base(dir)) {
		return !g.isOwn(dir)
	}
	holds := func(name string) bool { return within(name, dir) }
	holdsFile := func(name string) bool { return holds(name) && g.files.exists(name) }
	return slices.ContainsFunc(g.cfg.Pinned, holds) || slices.ContainsFunc(g.cfg.ProtectedPaths, holdsFile)
}

// mayPruneWorkTree is the quick test of whether a change removes a file from the git folder of a linked
// work tree, other than one of git's locks.
func mayPruneWorkTree(c *change.Change) bool {
	return c.Kind == change.Remove && strings.Contains(c.Path, "/worktrees/") && path.Ext(c.Path) != gitLockSuffix
}

// servesOutsideWorkTree reports whether a file is in the git folder of a work tree that lies outside the
// roots. Git in the jail may not see that work tree, and would then prune its index and its HEAD.
func (g *Gate) servesOutsideWorkTree(name string) bool {
	d := g.parentAt(name)
	for d != nil && d.git == nil {
		d = d.parent
	}
	if d == nil || path.Base(path.Dir(d.path)) != "worktrees" || g.isOwn(d.path) {
		return false
	}
	text, err := g.files.read(d.path+"/gitdir", gitfs.MaxPath)
	return err == nil && g.files.rootOf(gitfs.Resolve(d.path, gitfs.Pointer(text))) == nil
}
