package guard

// The functions in this file decide whether a command may rename a folder.

import (
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/jail/internal/change"
)

// A comparedFile is a file with the role that it has, and the one that it would have after a change.
type comparedFile struct {
	from, to         string
	fromRole, toRole classify.Role
	isLink           bool
	// inRepository means that the file lies in a repository which the change concerns as a whole.
	inRepository bool
}

func (f comparedFile) isGuarded() bool { return forbids(f.fromRole, f.isLink) }

func (f comparedFile) gainsRole() bool { return forbids(f.toRole, f.isLink) && f.toRole != f.fromRole }

// compareRoles calls visit for each file beneath the folder from, as if that became the folder to.
func (g *Gate) compareRoles(from, to *folder, visit func(comparedFile) error) error {
	return g.compareBeneath(from, to, false, visit)
}

func (g *Gate) compareBeneath(from, to *folder, inRepository bool, visit func(comparedFile) error) error {
	entries, err := g.entriesOf(from.path)
	if err != nil {
		return err
	}
	var shape classify.Shape
	for _, e := range entries {
		shape |= classify.ShapeOf(e.Name)
	}
	from, to = g.withShape(from, shape), g.withShape(to, shape)
	isUsersWorkTree := shape.IsWorkTree() && g.isUsersWorkTree(from.path)
	inRepository = inRepository || from.git != nil || isUsersWorkTree
	return g.compareEntries(from, to, entries, inRepository, visit)
}

func (g *Gate) compareEntries(
	from, to *folder, entries []files.Entry, inRepository bool, visit func(comparedFile) error,
) (err error) {
	for _, e := range entries {
		if e.Type.IsDir() {
			err = g.compareBeneath(g.subfolder(from, e.Name), g.subfolder(to, e.Name), inRepository, visit)
		} else {
			err = visit(comparedFile{
				from: path.Join(from.path, e.Name), fromRole: g.fileRole(from, e.Name),
				to: path.Join(to.path, e.Name), toRole: g.fileRole(to, e.Name),
				isLink: isLink(e.Type), inRepository: inRepository,
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// withShape returns a copy of d as the scanner would make it, had d these entries.
func (g *Gate) withShape(d *folder, shape classify.Shape) *folder {
	shaped := *d
	if shape.IsDependencyFolder() && d.parent != nil && !g.leadsToProtected(d.parent, path.Base(d.path)) {
		shaped.dependency = &shaped
	}
	isGit := shape.IsGitFolder() || classify.IsDotGit(path.Base(d.path))
	if isGit && d.role == classify.NoRole && d.root.Writable {
		shaped.git = &gitFolder{}
	}
	return &shaped
}

// folderByName returns what a folder's place alone makes of it. Outside the roots, nothing has a role.
func (g *Gate) folderByName(name string) *folder {
	if parent := g.parentAt(name); parent != nil {
		return g.subfolder(parent, path.Base(name))
	}
	return &folder{path: name, root: &Root{Path: name}}
}

// moveFolder decides a rename or an exchange that moves a folder.
func (g *Gate) moveFolder(cmd *gatedCommand, c *change.Change) change.Verdict {
	if g.files.rootOf(c.From) == nil && g.files.rootOf(c.Path) == nil && !g.isFixed(c.From) && !g.isFixed(c.Path) {
		return passes
	}
	movesGuarded, err := g.checkMove(c.From, c.Path, c.Source)
	if err == nil && c.Kind == change.Exchange {
		var returnsGuarded bool
		if returnsGuarded, err = g.checkMove(c.Path, c.From, c.Old); movesGuarded || returnsGuarded {
			err = unix.EINVAL // This says that the file system cannot swap folders.
		}
	}
	if err != nil {
		return answer(err)
	}
	if !movesGuarded && !cmd.hasDraftIn(c.From) {
		return passes
	}
	named := g.namedBySettings()
	return change.Verdict{Confirm: func() (err error) {
		g.withGuard(func() { err = g.confirmMove(cmd, c, named) })
		return err
	}}
}

// checkMove returns an error unless what is at from may move. It also reports whether that holds
// protected files or a git folder.
func (g *Gate) checkMove(from, to string, moved change.File) (movesGuarded bool, _ error) {
	if !moved.Mode.IsDir() {
		return g.restricts(from, asFile, isLink(moved.Mode)) || g.restricts(to, asFile, isLink(moved.Mode)), nil
	}
	source, target := g.folderByName(from), g.folderByName(to)
	switch {
	case g.isFixed(from):
		return false, unix.EBUSY
	case source.role != classify.NoRole, target.role != classify.NoRole:
		return false, errOtherWay
	}
	err := g.compareRoles(source, target, func(f comparedFile) error {
		movesGuarded = movesGuarded || f.isGuarded() || f.inRepository
		switch {
		case f.gainsRole():
			return errOtherWay
		case !f.isGuarded():
			return nil
		case !f.inRepository && !g.isOwn(f.from), g.files.rootOf(to) == nil:
			return errOtherWay
		case !g.pointsAlike(f, from):
			return unix.EBUSY
		}
		return nil
	})
	if os.IsPermission(err) {
		err = errOtherWay // What cannot be listed may hold anything.
	}
	return movesGuarded, err
}

// pointsAlike reports whether a link or a pointer of git's stays harmless when the folder top moves.
func (g *Gate) pointsAlike(f comparedFile, top string) bool {
	v, err := g.files.currentVersion(f.from)
	if err != nil {
		return false
	}
	var targets []string
	switch {
	case v.isLink():
		// What a link leads to is protected with it, and must not be a file that a command has written.
		return filepath.IsAbs(v.data) || within(gitfs.Resolve(path.Dir(f.from), v.data), top)
	case f.fromRole == classify.Commondir:
		target := gitfs.Pointer([]byte(v.data))
		return filepath.IsAbs(target) || within(gitfs.Resolve(path.Dir(f.from), target), top)
	case f.fromRole == classify.Gitfile:
		if target, isPointer := gitfs.Gitfile([]byte(v.data)); isPointer {
			targets = append(targets, target)
		}
	case f.fromRole == classify.GitConfig:
		config, err := gitconfig.Parse([]byte(v.data))
		if err != nil {
			return true // Git cannot read it either.
		}
		for _, e := range config.Entries {
			if e.Key() == "core.worktree" {
				targets = append(targets, e.Value)
			}
		}
	}
	for _, target := range targets {
		if !filepath.IsAbs(target) && !g.staysGuarded(path.Dir(f.to), target) {
			return false
		}
	}
	return true
}

// confirmMove is called once a folder with guarded files has moved. It moves the folder back if a git
// config now names hooks that were ordinary files.
func (g *Gate) confirmMove(cmd *gatedCommand, c *change.Change, named map[namedPath]bool) error {
	g.rescan(c.From, c.Path)
	if g.activatesFiles(named, c.From, c.Path) {
		// If this fails, the folder was taken away by the user.
		_ = g.files.inParent(c.Path, func(to *os.File, newName string) error {
			return g.files.inParent(c.From, func(from *os.File, oldName string) error {
				return files.Rename(to, newName, from, oldName)
			})
		})
		g.rescan(c.From, c.Path)
		return unix.EBUSY
	}
	for _, name := range sortedKeys(cmd.drafts) {
		if within(name, c.From) {
			d := cmd.drafts[name]
			delete(cmd.drafts, name)
			cmd.drafts[movedPath(name, c.From, c.Path)] = d
			d.index = movedPath(d.index, c.From, c.Path)
			g.noteUnsaved(cmd)
		}
	}
	return nil
}

// movedPath returns where a path is after a folder has moved.
func movedPath(name, from, to string) string {
	if from == "" || !within(name, from) {
		return name
	}
	return path.Join(to, relative(name, from))
}

// A namedPath is a folder of hooks or an included config, with the work tree or git folder that uses it.
type namedPath struct{ top, path string }

// namedBySettings returns all that the repositories' configs name.
func (g *Gate) namedBySettings() map[namedPath]bool {
	named := map[namedPath]bool{}
	var follow func(top, config string)
	follow = func(top, config string) {
		for _, e := range g.settings[config] {
			n := namedPath{top: top, path: gitfs.Named(e, config, top, g.cfg.UserHome)}
			if n.path == "" || named[n] {
				continue
			}
			named[n] = true
			if gitfs.NamesConfig(e) {
				included, _ := g.files.resolve(n.path)
				follow(top, included)
			}
		}
	}
	for top := range g.repos.workTrees {
		if repo := g.repos.open(top); repo != nil {
			follow(top, repo.Common+"/config")
			follow(top, repo.Dir+"/config.worktree")
		}
	}
	for name := range g.repos.gitFolders {
		if path.Base(name) != ".git" {
			follow(name, name+"/config")
		}
	}
	return named
}

// activatesFiles reports whether a config now names files that no config named before, allowing for a
// folder that has moved.
func (g *Gate) activatesFiles(before map[namedPath]bool, from, to string) bool {
	known := map[string]bool{}
	for n := range before {
		known[movedPath(n.path, from, to)] = true
	}
	for n := range g.namedBySettings() {
		if !known[n.path] && g.files.writable(n.path) && g.files.exists(n.path) {
			return true
		}
	}
	return false
}
