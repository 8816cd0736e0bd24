package guard

import (
	"errors"
	"io/fs"
	"path"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
)

// gitIndexName is the name of the index in a git folder.
const gitIndexName = "index"

// scanQueue empties the queue, and returns the paths that are to be checked. It reads all the
// folders first, because what a file is can depend on any folder around it.
func (s *scanner) scanQueue() []string {
	s.round++
	toCheck := map[string]bool{}
	for len(s.queue) > 0 {
		batch := sortedKeys(s.queue)
		clear(s.queue)
		for _, name := range batch {
			s.scanPath(name, toCheck)
		}
	}
	s.repos.forgetCheckouts()
	return sortedKeys(toCheck)
}

// scanPath adds a path to toCheck, and scans it if it is a folder.
func (s *scanner) scanPath(name string, toCheck map[string]bool) {
	root := s.files.rootOf(name)
	if root == nil || toCheck[name] {
		return
	}
	if !root.Writable && !s.findsSecrets {
		return // Nothing in a read-only root needs protecting.
	}
	if d := s.folders[name]; d != nil && d.round == s.round {
		return
	}
	if name == root.Path {
		s.scanFolder(&folder{path: name, root: root}, toCheck)
		return
	}
	toCheck[name] = true
	if parent := s.folders[path.Dir(name)]; parent != nil {
		s.scanFolder(s.subfolder(parent, path.Base(name)), toCheck)
	}
}

// scanFolder reads d and all folders beneath it, and replaces what was known of their paths.
func (s *scanner) scanFolder(d *folder, toCheck map[string]bool) {
	var entries []files.Entry
	listed := false
	s.try(d.path+"/", func() (err error) {
		entries, err = s.list(d)
		listed = err == nil
		return err
	})
	old := s.folders[d.path]
	if !listed {
		s.dropFolder(old, toCheck)
		return
	}
	if old == nil {
		s.authors.followMove(d)
	}
	s.addFolder(d, toCheck)
	s.noteShape(d, old, entries)

	for _, e := range entries {
		if e.Type.IsDir() {
			// A folder that is skipped, or that is a root of its own, is not entered from here.
			if sub := s.subfolder(d, e.Name); s.files.rootOf(sub.path) == d.root {
				s.scanFolder(sub, toCheck)
			}
		} else if s.needsCheck(d, e.Name, e.Inode) {
			toCheck[path.Join(d.path, e.Name)] = true
		}
	}

	if old == nil {
		return
	}
	d.guarded = old.guarded
	for name := range old.guarded {
		toCheck[path.Join(d.path, name)] = true
	}
	for name, sub := range old.children {
		if d.children[name] == nil {
			s.dropFolder(sub, toCheck)
		}
	}
}

// list watches a folder and then reads it, so that no change falls between the two.
func (s *scanner) list(d *folder) ([]files.Entry, error) {
	if s.files.spelled(d.path) != d.path {
		return nil, fs.ErrNotExist
	}
	dir, err := s.files.open(d.path, files.Listing)
	if errors.Is(err, fs.ErrPermission) {
		if !d.root.Writable || s.isForeign(d.path) {
			return nil, errForeign
		}
	}
	if err != nil {
		return nil, err
	}
	defer closeQuietly(dir)
	if err := s.watchFolder(d.path, dir); err != nil {
		return nil, err
	}
	return files.List(dir, s.buffer)
}

// addFolder enters d in the folder tree.
func (s *scanner) addFolder(d *folder, toCheck map[string]bool) {
	d.round = s.round
	s.folders[d.path] = d
	if d.parent == nil {
		return
	}
	if d.parent.children == nil {
		d.parent.children = map[string]*folder{}
	}
	d.parent.children[path.Base(d.path)] = d
	if d.role == classify.NoRole {
		d.parent.noteUnprotectedEntry()
	} else {
		toCheck[d.path] = true
	}
	if d.secret == classify.Matched {
		toCheck[d.path] = true
	} else {
		d.parent.noteReadableEntry()
	}
}

// dropFolder forgets a folder that is gone, if it was known, and has its guarded files checked.
func (s *scanner) dropFolder(d *folder, toCheck map[string]bool) {
	if d == nil {
		return
	}
	for _, sub := range d.children {
		s.dropFolder(sub, toCheck)
	}
	for name := range d.guarded {
		toCheck[path.Join(d.path, name)] = true
	}
	if parent := s.folders[path.Dir(d.path)]; parent != nil {
		delete(parent.children, path.Base(d.path))
	}
	if s.folders[d.path] == d {
		delete(s.folders, d.path)
		s.watcher.remove(d.path)
	}
	if d.git != nil {
		s.changed.gitFolders = true
	}
	delete(s.repos.gitFolders, d.path)
	delete(s.repos.workTrees, d.path)
}

// markGuarded has a path checked again whenever its folder moves or is scanned.
func (s *scanner) markGuarded(name string) {
	d := s.folders[path.Dir(name)]
	if d == nil {
		return
	}
	if d.guarded == nil {
		d.guarded = map[string]bool{}
	}
	d.guarded[path.Base(name)] = true
}

func (s *scanner) unmarkGuarded(name string) {
	if d := s.folders[path.Dir(name)]; d != nil {
		delete(d.guarded, path.Base(name))
	}
}

// noteShape tells from its entries whether d is a dependency folder, a work tree or a git folder.
// old is what was known of its path before, or nil.
func (s *scanner) noteShape(d, old *folder, entries []files.Entry) {
	shape := shapeOf(entries)
	if s.marksDependency(d, shape) {
		d.dependency = d
	}
	if shape.IsWorkTree() {
		s.addWorkTree(d.path)
	}
	if d.root.Writable && d.role == classify.NoRole {
		s.noteGitFolder(d, old, shape)
	}
}

func shapeOf(entries []files.Entry) (shape classify.Shape) {
	for _, e := range entries {
		shape |= classify.ShapeOf(e.Name)
	}
	return shape
}

// marksDependency reports whether its shape makes d a dependency folder. A marker in .github does not,
// since that would make ordinary files of the hooks there.
func (c *classifier) marksDependency(d *folder, shape classify.Shape) bool {
	return shape.IsDependencyFolder() && d.parent != nil && !c.leadsToProtected(d.parent, path.Base(d.path))
}

// noteGitFolder decides whether d is a git folder. One that was stays so whatever its shape, so
// that a command gains nothing by taking HEAD away for a while.
func (s *scanner) noteGitFolder(d, old *folder, shape classify.Shape) {
	hasShape := shape.IsGitFolder() || classify.IsDotGit(path.Base(d.path))
	wasGit := old != nil && old.git != nil
	if !hasShape && !wasGit {
		return
	}
	info, _ := s.files.lstat(d.path)
	switch {
	case wasGit && old.git.id == info.ID:
		d.git = old.git
	case hasShape:
		d.git = &gitFolder{id: info.ID, removable: d.removable || !s.authors.byUser(d.path) || s.isInstalled(d)}
		s.settingsStale = true
		if !d.git.removable {
			s.changed.gitFolders = true
		}
	default:
		delete(s.repos.gitFolders, d.path)
		return
	}
	s.repos.gitFolders[d.path] = d.git
	d.removable = d.git.removable
}

func (s *scanner) addWorkTree(top string) {
	s.repos.workTrees[top] = true
	s.settingsStale = true
	if len(s.hidden) > 0 {
		s.changed.hiddenPaths = true
	}
}

// noteShapeChange has d scanned again if a change to its entry name may have changed what d is.
func (s *scanner) noteShapeChange(d *folder, name string) {
	switch shape := classify.ShapeOf(name); {
	case shape.IsWorkTree():
		s.addWorkTree(d.path)
	case shape.IsDependencyFolder() && d.dependency == d:
		// A marker may go first when the whole folder is removed. What is left must not turn
		// secret or protected meanwhile, or the removal would fail.
		if !s.files.exists(d.path + "/" + name) {
			s.checkLater(d.path)
		}
	case shape.IsDependencyFolder():
		s.queue[d.path] = true
	case shape != 0 && d.git == nil && s.gitShapeOf(d).IsGitFolder():
		s.queue[d.path] = true
	}
}
