package undo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/jail"
)

// maxDepth keeps deeply nested folders from using up the file descriptors.
const maxDepth = 200

// A scan makes a new root from an old one, by reading the dirty paths from the disk.
type scan struct {
	*Journal
	ctx    context.Context
	survey *jail.Survey
	// hardLimit is the size of the store at which the scan fails.
	hardLimit int64
	// postpones, if set, picks the files that are left for a later scan.
	postpones postponer

	// oldRoot and passDirty are the arguments of the current [scan.pass].
	oldRoot   hash
	passDirty *dirtyPaths
	// folder is the index of the workspace folder that is being scanned.
	folder int
	// formerFolders has the old root's folders by their stamps. It is filled when first needed.
	formerFolders map[stamp]entry

	// holes counts the bytes that have been read from holes in files.
	holes int64

	// err is the first failure to store something.
	err error
	// hasPostponed says that a file was left for a later scan, so the dirty paths must be kept.
	hasPostponed bool
	// sawHardLink says that a file with several names has changed. No event comes for its other
	// names.
	sawHardLink bool
}

// An openFolder is a folder that is being scanned.
type openFolder struct {
	dir *os.File
	// rel is its path within the workspace folder, with slashes.
	rel string
	// isSecret, isDependency and isDeep are inherited by all that lies within. isDeep says that
	// every entry is scanned, whether it is dirty or not.
	isSecret, isDependency, isDeep bool
	// hides reports whether an entry is denied, or is secret by its name.
	hides func(name string, isDir bool) bool
}

// fail records the scan's first error. It ignores nil.
func (s *scan) fail(err error) { s.err = cmp.Or(s.err, err) }

// path returns the real path for rel within the workspace folder that is being scanned.
func (s *scan) path(rel string) string {
	return filepath.Join(s.folders[s.folder], filepath.FromSlash(rel))
}

// children returns the entries of an old folder, and false if its tree is lost.
func (s *scan) children(e entry) (tree, bool) {
	t, err := readTree(s.store.objects.Read, e)
	return t, err == nil
}

// putTree stores a tree and returns its hash. After a failure the scan stores nothing more.
func (s *scan) putTree(t tree) hash {
	if len(t) == 0 || s.err != nil {
		return hash{}
	}
	h, err := s.store.objects.Put(t.encode())
	s.fail(err)
	if s.store.objects.Used() > s.hardLimit {
		s.fail(errDiskFull)
	}
	return h
}

// pass scans the dirty paths once, and returns the root that follows old.
func (s *scan) pass(old hash, dirty *dirtyPaths) hash {
	s.oldRoot = old
	s.passDirty = dirty
	s.formerFolders = nil
	before, _ := s.children(rootEntry(old))
	var now tree
	for i, folder := range s.folders {
		e := before.find(folder)
		if isDeep := dirty.has(scanDeep) || !e.exists(); isDeep || dirty.child(folder) != nil {
			s.folder = i
			e = s.scanWorkspace(folder, e, dirty.child(folder), isDeep)
		}
		now = now.with(folder, e)
	}
	s.fail(s.ctx.Err())
	return s.putTree(now)
}

// scanWorkspace returns the entry of a workspace folder. A folder that is gone counts as empty.
func (s *scan) scanWorkspace(folder string, old entry, dirty *dirtyPaths, isDeep bool) entry {
	e := entry{name: folder, mode: fs.ModeDir}
	parent, err := files.Root(folder)
	if err != nil {
		if !files.IsGone(err) {
			e.flags = flagUnreadable
		}
		return e
	}
	defer parent.Close()
	info, _ := files.Stat(parent, "")
	e.mode = info.Mode | fs.ModeDir
	e.stamp = stampOf(info)
	return s.scanFolder(openFolder{dir: parent, isDeep: isDeep}, "", old, e, dirty)
}

// open opens a folder for listing. It returns nil if the folder is gone or cannot be read, and in
// the second case sets [flagUnreadable] in e.
func (s *scan) open(parent openFolder, name string, e *entry) *os.File {
	dir, err := files.Open(parent.dir, name, files.Listing)
	switch {
	case files.IsGone(err):
		return nil
	case err == nil && strings.Count(parent.rel, "/") < maxDepth && !cannotEnter(dir, *e):
		return dir
	case err == nil:
		_ = dir.Close()
	case !errors.Is(err, fs.ErrPermission) && !files.IsBusy(err):
		s.fail(err)
	}
	e.flags = flagUnreadable
	return nil
}

// cannotEnter reports whether a folder that could be opened for listing denies access to its entries.
func cannotEnter(dir *os.File, e entry) bool {
	const ownerSearch = 0o100
	if e.mode&ownerSearch != 0 {
		return false
	}
	_, err := files.Stat(dir, ".")
	return errors.Is(err, fs.ErrPermission)
}

// scanFolder completes the entry e of the folder that is called name in parent. old is its entry in
// the old root.
func (s *scan) scanFolder(parent openFolder, name string, old, e entry, dirty *dirtyPaths) entry {
	here := parent
	here.rel = path.Join(parent.rel, name)
	here.dir = s.open(parent, name, &e)
	if here.dir == nil {
		return e
	}
	defer here.dir.Close()
	if e.stamp != old.stamp {
		// Another folder has taken this name. If it was renamed, its old entries are still known.
		here.isDeep = true
		old = cmp.Or(s.formerFolder(e.stamp), old)
	}
	entries, isRead := s.children(old)
	var names []string
	if dirty != nil {
		names = slices.Sorted(maps.Keys(dirty.children))
	}
	isRespelled := func(name string) bool { return isRespelled(here.dir, entries, name) }
	isOutdated := !isRead || e.mode != old.mode || old.has(flagUnreadable)
	if dirty.has(scanDeep) || isOutdated || slices.ContainsFunc(names, isRespelled) {
		here.isDeep = true
	}
	all := sortedSet(append(namesIn(entries), names...))
	// One new or removed entry can make this a dependency folder, or an ordinary one again.
	mayChangeKind := !parent.isDependency && mayBeDependency(name, all)
	if here.isDeep || mayChangeKind {
		listed := s.list(here)
		all = sortedSet(append(all, listed...))
		here.isDependency = parent.isDependency || s.isDependency(parent, here, name, listed)
	}
	if here.isDependency {
		e.flags = flagDependency
	}
	here.isDeep = here.isDeep || here.isDependency != old.has(flagDependency)
	here.hides = s.survey.Hider(s.path(here.rel))

	now := make(tree, 0, len(all))
	for _, name := range all {
		inner := entries.find(name)
		isDirty := here.isDeep || dirty.child(name) != nil
		if isDirty && s.err == nil {
			inner = s.scanEntry(here, name, inner, dirty.child(name))
		}
		if inner.exists() {
			now = append(now, inner)
		}
	}
	s.fail(s.ctx.Err())
	e.hash = old.hash
	if !isRead || !old.isDir() || !slices.Equal(now, entries) {
		e.hash = s.putTree(now)
	}
	return e
}

// list returns the names in a folder, and has the watcher follow it.
func (s *scan) list(here openFolder) []string {
	s.watcher.addFolder(watchedFolder{s.folder, here.rel}, here.dir)
	listed, err := files.List(here.dir, s.listBuffer)
	if !files.IsGone(err) {
		s.fail(err)
	}
	names := make([]string, len(listed))
	for i, l := range listed {
		names[i] = l.Name
	}
	return names
}

// isDependency reports whether a tool has made a folder, and git tracks nothing in it.
func (s *scan) isDependency(parent, here openFolder, name string, entries []string) bool {
	return mayBeDependency(name, entries) && isMadeByTool(parent.dir, here.dir, name, entries) &&
		s.survey.IsDependency(s.path(here.rel), entries)
}

// formerFolder returns the old entry of a folder that has been renamed, so that its files
// need not be read again.
func (s *scan) formerFolder(wanted stamp) entry {
	var gather func(folder entry, dirty *dirtyPaths, all bool)
	gather = func(folder entry, dirty *dirtyPaths, all bool) {
		children, _ := s.children(folder)
		for _, e := range children {
			inner := dirty.child(e.name)
			isDirty := all || inner != nil
			if e.isDir() && isDirty {
				s.formerFolders[e.stamp] = e
				gather(e, inner, all)
			}
		}
	}
	if s.formerFolders == nil {
		s.formerFolders = map[stamp]entry{}
		gather(rootEntry(s.oldRoot), s.passDirty, s.passDirty.has(scanDeep))
	}
	return s.formerFolders[wanted]
}

// isRespelled reports whether a dirty name differs in spelling, such as letter case, from the file
// on the disk or from one of the old entries. Its whole folder must then be listed again.
func isRespelled(dir *os.File, entries tree, name string) bool {
	if runtime.GOOS == "linux" {
		return false
	}
	if files.Spelling(dir, name) != name {
		return true
	}
	_, isKnown := entries.search(name)
	return !isKnown && slices.ContainsFunc(entries, func(e entry) bool { return strings.EqualFold(e.name, name) })
}

// scanEntry returns the entry that lies at a name now. It is absent for a denied path, for
// termjail's own scratch folder, and for anything but a file, a folder or a link.
func (s *scan) scanEntry(here openFolder, name string, old entry, dirty *dirtyPaths) entry {
	if here.rel == "" && statedir.IsScratch(s.settings.StateDir, name) {
		return entry{}
	}
	info, err := files.Stat(here.dir, name)
	if s.postpones != nil && s.postpones(s.path(path.Join(here.rel, name)), old, info) {
		s.hasPostponed = true
		return old
	}
	switch {
	case files.IsBusy(err):
		return old
	case err != nil, !info.IsDir() && !info.IsRegular() && !info.IsLink(), isRenamedInCase(here.dir, old, info):
		return entry{}
	}
	e := entry{name: name, mode: info.Mode, stamp: stampOf(info)}
	if !here.isSecret && here.hides(name, info.IsDir()) {
		here.isSecret = true
		if s.survey.Denied(s.path(path.Join(here.rel, name))) {
			return entry{}
		}
	}
	if !info.IsDir() {
		return s.scanFile(here, old, e, info, dirty)
	}
	return s.scanFolder(here, name, old, e, dirty)
}

// isRenamedInCase reports whether an old name now finds a file whose own name is spelled
// differently.
func isRenamedInCase(dir *os.File, old entry, info files.Info) bool {
	if runtime.GOOS == "linux" || !old.exists() || old.stamp == stampOf(info) {
		return false
	}
	return files.Spelling(dir, old.name) != old.name
}
