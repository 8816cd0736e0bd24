package guard

// The functions in this file decide whether a command may rename a folder.

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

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
	// leavesDependency means that the file lies in a dependency folder, where a command may have planted
	// it, and would no longer.
	leavesDependency bool
}

func (f comparedFile) isGuarded() bool { return forbids(f.fromRole, f.isLink) }

func (f comparedFile) gainsRole() bool {
	if f.leavesDependency && f.toRole == classify.ProtectedFile {
		return true
	}
	return forbids(f.toRole, f.isLink) && f.toRole != f.fromRole
}

// compareRoles calls visit for each file beneath the folder from, as if that became the folder to.
func (g *Gate) compareRoles(from, to *folder, inRepository bool, visit func(comparedFile) error) error {
	entries, err := g.entriesOf(from.path)
	if err != nil {
		return err
	}
	shape := shapeOf(entries)
	from, to = g.withShape(from, shape), g.withShape(to, shape)
	// A git folder stays one at its path, even if a command has taken its shape away.
	from.git = cmp.Or(from.git, g.repos.gitFolders[from.path])
	isUsersWorkTree := shape.IsWorkTree() && g.isUsersWorkTree(from.path)
	inRepository = inRepository || from.git != nil || isUsersWorkTree
	if from.git != nil || to.git != nil {
		// This tells the caller of a git folder even if that has no files.
		if err := visit(comparedFile{from: from.path, to: to.path, inRepository: true}); err != nil {
			return err
		}
	}
	return g.compareEntries(from, to, entries, inRepository, visit)
}

func (g *Gate) compareEntries(
	from, to *folder, entries []files.Entry, inRepository bool, visit func(comparedFile) error,
) (err error) {
	for _, e := range entries {
		if e.Type.IsDir() {
			err = g.compareRoles(g.subfolder(from, e.Name), g.subfolder(to, e.Name), inRepository, visit)
		} else {
			err = visit(comparedFile{
				from: path.Join(from.path, e.Name), fromRole: g.fileRole(from, e.Name),
				to: path.Join(to.path, e.Name), toRole: g.fileRole(to, e.Name),
				isLink: isLink(e.Type), inRepository: inRepository,
				leavesDependency: from.dependency != nil && to.dependency == nil,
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
	if g.marksDependency(d, shape) {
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

// A move is what renaming a folder would do to the guarded files in it.
type move struct {
	// isGuarded says that the folder holds protected files or a repository.
	isGuarded bool
	// unsure holds the protected files whose new paths have another role by their names. A config in the
	// folder may yet give them the old one.
	unsure []comparedFile
	// named is what the configs named before the move.
	named []namedPath
}

// moveFolder decides a rename or an exchange that moves a folder.
func (g *Gate) moveFolder(cmd *gatedCommand, c *change.Change) change.Verdict {
	if g.files.rootOf(c.From) == nil && g.files.rootOf(c.Path) == nil && !g.isFixed(c.From) && !g.isFixed(c.Path) {
		return passes
	}
	m, err := g.checkMove(cmd, c.From, c.Path, c.Source)
	if err == nil && c.Kind == change.Exchange {
		var back move
		back, err = g.checkMove(cmd, c.Path, c.From, c.Old)
		if m.isGuarded || back.isGuarded {
			err = unix.EINVAL // This says that the file system cannot swap folders.
		}
	}
	if errors.Is(err, errMustCopy) {
		cmd.copying.from, cmd.copying.to = c.From, c.Path
	}
	if err != nil {
		return answer(err)
	}
	if !m.isGuarded && !cmd.hasDraftIn(c.From) {
		return passes
	}
	m.named = g.namedBySettings()
	return change.Verdict{Confirm: func() (err error) {
		g.withGuard(func() { err = g.confirmMove(cmd, c, m) })
		return err
	}}
}

// checkMove returns an error unless what is at from may move.
func (g *Gate) checkMove(cmd *gatedCommand, from, to string, moved change.File) (m move, _ error) {
	if !moved.Mode.IsDir() {
		m.isGuarded = g.restricts(from, asFile, isLink(moved.Mode)) || g.restricts(to, asFile, isLink(moved.Mode))
		return m, nil
	}
	source, target := g.folderByName(from), g.folderByName(to)
	madeByCommand := g.files.rootOf(from) == nil || g.madeFolder(cmd, from)
	switch {
	case g.isFixed(from):
		return m, unix.EBUSY
	case source.role == classify.NoRole && target.role != classify.NoRole && !madeByCommand:
		return m, unix.EPERM // A copy would be held, and the user's folder would then be deleted.
	case source.role != classify.NoRole, target.role != classify.NoRole:
		return m, errMustCopy
	}
	err := g.compareRoles(source, target, false, func(f comparedFile) error {
		m.isGuarded = m.isGuarded || f.isGuarded() || f.inRepository
		switch {
		case f.gainsRole():
			return errMustCopy
		case !f.isGuarded():
			return nil
		case !f.inRepository && !g.isOwn(f.from), g.files.rootOf(to) == nil:
			return errMustCopy
		case !g.pointsAlike(f, from):
			return unix.EBUSY
		case f.toRole != f.fromRole && !g.isOwn(f.from):
			m.unsure = append(m.unsure, f)
		}
		return nil
	})
	if os.IsPermission(err) {
		err = errMustCopy // What cannot be listed may hold anything.
	}
	return m, err
}

// pointsAlike reports whether a link or a pointer of git's stays harmless when the folder top moves.
func (g *Gate) pointsAlike(f comparedFile, top string) bool {
	v, err := g.files.currentVersion(f.from)
	if err != nil {
		return false
	}
	staysInside := func(target string) bool {
		return filepath.IsAbs(target) || within(gitfs.Resolve(path.Dir(f.from), target), top)
	}
	staysGuarded := func(target string) bool {
		return filepath.IsAbs(target) || g.inspector.staysGuarded(path.Dir(f.to), target)
	}
	switch text := []byte(v.data); {
	case v.isLink():
		// What a link leads to is protected with it, and must not be a file that a command has written.
		return staysInside(v.data)
	case f.fromRole == classify.Commondir:
		return staysInside(gitfs.Pointer(text))
	case f.fromRole == classify.Gitfile:
		target, isPointer := gitfs.Gitfile(text)
		return !isPointer || staysGuarded(target)
	case f.fromRole == classify.GitConfig:
		leadsOut := func(e gitconfig.Entry) bool { return e.Key() == "core.worktree" && !staysGuarded(e.Value) }
		config, err := gitconfig.Parse(text) // After an error, git cannot read it either.
		return err != nil || !slices.ContainsFunc(config.Entries, leadsOut)
	}
	return true
}

// confirmMove is called once a folder with guarded files has moved. It moves the folder back if a file
// has lost its protection, or a git config now names hooks that were ordinary files.
func (g *Gate) confirmMove(cmd *gatedCommand, c *change.Change, m move) error {
	g.rescan(c.From, c.Path)
	hasLostRole := func(f comparedFile) bool { return g.roleAt(f.to, asFile) != f.fromRole }
	if slices.ContainsFunc(m.unsure, hasLostRole) || g.activatesFiles(m.named, c.From, c.Path) {
		// If this fails, the folder was taken away by the user.
		_ = g.files.inParent(c.Path, func(to *os.File, newName string) error {
			return g.files.inParent(c.From, func(from *os.File, oldName string) error {
				return files.Rename(to, newName, from, oldName)
			})
		})
		g.rescan(c.From, c.Path)
		return unix.EBUSY
	}
	g.keepFromLinks(c.From)
	for _, name := range sortedKeys(cmd.drafts) {
		if within(name, c.From) {
			d := cmd.drafts[name]
			delete(cmd.drafts, name)
			delete(cmd.drafted, name)
			name = movedPath(name, c.From, c.Path)
			g.drop(cmd, name)
			cmd.drafts[name] = d
			cmd.drafted[name] = false
			d.index = movedPath(d.index, c.From, c.Path)
			g.noteUnsaved(cmd)
		}
	}
	cmd.noteMovedDrafts(c.From, c.Path)
	return nil
}

// noteMovedDrafts keeps [draft.movedTo] true when the drafts at or beneath a path have moved.
func (cmd *gatedCommand) noteMovedDrafts(from, to string) {
	for _, d := range cmd.drafts {
		d.movedTo = movedPath(d.movedTo, from, to)
	}
}

// followCopy is called before a file goes that may have a draft. A command that copies a folder in place
// of a rename reads only the real files, so the draft is given to the copy. It reports whether it was.
func (g *Gate) followCopy(cmd *gatedCommand, name string) bool {
	d, to := cmd.drafts[name], movedPath(name, cmd.copying.from, cmd.copying.to)
	if d == nil || d.wanted == noFile || to == name || !g.files.writable(to) || !g.files.exists(path.Dir(to)) {
		return false
	}
	if g.roleAt(to, asFile) != classify.ProtectedFile || g.isSecret(to) || g.submit(cmd, to, d.wanted) != nil {
		return false
	}
	cmd.noteMovedDrafts(name, to)
	return true
}

// movedPath returns where a path is after a folder has moved.
func movedPath(name, from, to string) string {
	if from == "" || !within(name, from) {
		return name
	}
	return path.Join(to, relative(name, from))
}

// activatesFiles reports whether a config now names files that no config named before, allowing for a
// folder that has moved.
func (g *Gate) activatesFiles(before []namedPath, from, to string) bool {
	known := map[string]bool{}
	for _, n := range before {
		known[movedPath(n.path, from, to)] = true
	}
	for _, n := range g.namedBySettings() {
		if !known[n.path] && g.files.writable(n.path) && g.files.exists(n.path) {
			return true
		}
	}
	return false
}
