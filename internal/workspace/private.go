package workspace

// The file tools also reach the jail's private folders, as commands see them. A link there is followed
// only by resolving it and checking its target, like any other.

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

var errOverlay = errors.New("is or holds a package cache, which only commands can see; use a command for it")

// A view resolves paths as commands would. Its folders are private ones, the innermost first.
type view struct {
	op      operation
	folders []jail.PrivateFolder
}

// follow is [paths.Follow] for a path as commands see it. It also returns the view that it has used.
func (op operation) follow(path string) (v view, resolved string, links []paths.Link, err error) {
	v.op = op
	resolved, links, err = paths.Follow(path)
	// Asking for the private folders can mean waiting for the jail, so the usual case does without.
	_, access := op.Grant(resolved)
	isUsual := access == jail.AccessWrite && len(links) == 0
	if isUsual || op.Private == nil {
		return v, resolved, links, err
	}
	v.folders = op.Private()
	resolved, links, err = paths.FollowWith(path, v.linkTarget)
	return v, resolved, links, err
}

// linkTarget is [paths.LinkTarget] for a path without links above it.
func (v view) linkTarget(path string) (string, error) {
	loc, isPrivate := v.locate(path)
	if !isPrivate || loc.private.IsOnHost {
		return paths.LinkTarget(path)
	}
	if path == loc.root {
		return "", nil
	}
	dir, name, err := loc.openParent()
	if err != nil {
		return "", err
	}
	defer dir.Close()
	if info, err := files.Stat(dir, name); err != nil || !info.IsLink() {
		return "", err
	}
	return files.Readlink(dir, name)
}

// locate returns the location of a resolved path, if that lies in a private folder.
func (v view) locate(path string) (loc location, isPrivate bool) {
	i := slices.IndexFunc(v.folders, func(f jail.PrivateFolder) bool { return paths.Within(path, f.Path) })
	if i < 0 {
		return location{}, false
	}
	folder := &v.folders[i]
	loc = location{path: path, root: folder.Path, private: folder}
	if granted, _ := v.op.Grant(path); granted != "" && paths.Within(granted, folder.Path) {
		return location{}, false
	}
	if folder.IsOnHost {
		return loc, true
	}
	return loc, !paths.WithinAny(path, folder.Mounts) && !loc.meansHostsEntry()
}

// meansHostsEntry reports whether a location in the jail's own /tmp lies in an entry that only the
// host's /tmp has. Whoever names it means the user's file.
func (loc location) meansHostsEntry() bool {
	name, _, _ := strings.Cut(loc.rel(), "/")
	if name == "" || !paths.Taken(filepath.Join(loc.root, name)) {
		return false
	}
	top, err := loc.private.Open()
	if err != nil {
		return true
	}
	defer top.Close()
	_, err = files.Stat(top, name)
	return errors.Is(err, fs.ErrNotExist)
}

// checkPrivate is [operation.checkAccess] for a location in a private folder.
func (op operation) checkPrivate(loc location, want intent) error {
	changesEntry := want.has(toChange) && want.has(noFollow)
	liesWithin := func(mount string) bool { return paths.Within(mount, loc.path) }
	holdsMount := slices.ContainsFunc(loc.private.Mounts, liesWithin)
	switch {
	case loc.isReserved(want):
		return &RefusalError{Reason: Reserved, Path: loc.path, Write: want.has(toChange)}
	case changesEntry && loc.path == loc.root:
		return pathError(loc.path, errors.New("belongs to the jail, and cannot be moved or replaced"))
	case paths.WithinAny(loc.path, loc.private.Mounts), changesEntry && holdsMount:
		return pathError(loc.path, errOverlay)
	case op.holding != nil && want.has(toChange):
		// A held change is applied outside the jail, where this path is another file or none.
		return refuseChange(Outside, loc.path)
	}
	return nil
}

// accessAt is [operation.accessTo] for a location, which may be private.
func (op operation) accessAt(loc location, isDir bool) jail.Access {
	if loc.private != nil {
		return jail.AccessWrite
	}
	return op.accessTo(loc.path, isDir)
}

// looksSecret reports whether the secret patterns select a location.
func (op operation) looksSecret(loc location, isDir bool) bool {
	return loc.private == nil && op.Looks(loc.path, isDir) == jail.AccessSecret
}

// hiderIn is [jail.Ruling.Hider] for a folder, which may be private.
func (op operation) hiderIn(loc location) func(name string, isDir bool) bool {
	if loc.private != nil {
		return func(string, bool) bool { return false }
	}
	return op.Hider(loc.path)
}

// openRoot opens the folder from which the location is reached.
func (loc location) openRoot() (*os.File, error) {
	if loc.private != nil {
		return loc.private.Open()
	}
	return files.Root(loc.root)
}

// Target returns where an absolute path leads as commands see it. isPrivate says that both the path and
// its target lie in private folders, so that no change there touches a file of the user's.
func (ws *Files) Target(path string) (target string, isPrivate bool) {
	op, err := ws.begin()
	if err != nil {
		return path, false
	}
	itself, err := op.locate(path, noFollow|fromTrash)
	if err != nil || itself.private == nil {
		return path, false
	}
	v, target, _, _ := op.follow(itself.path)
	_, isPrivate = v.locate(target)
	return target, isPrivate
}
