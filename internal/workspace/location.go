package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// A location is a real path that has passed the rules, with the granted folder that it lies in.
type location struct {
	path, root string
	// private is set if root is one of the jail's private folders instead.
	private *jail.PrivateFolder
}

// rel returns the path from the granted folder, with slashes, as package files takes it.
func (loc location) rel() string {
	return strings.Trim(filepath.ToSlash(loc.path[len(loc.root):]), "/")
}

// at returns the location of another path in the same granted folder. It does not check the rules.
func (loc location) at(path string) location {
	loc.path = path
	return loc
}

// child returns the location of an entry of the folder. It does not check the rules.
func (loc location) child(name string) location {
	return loc.at(filepath.Join(loc.path, name))
}

// isReserved reports whether the location is or lies in .git or the trash. With [fromTrash], the
// items in the trash are not reserved, though the trash's own .gitignore is.
func (loc location) isReserved(want intent) bool {
	rel := loc.rel()
	above, inside, isInTrash := strings.Cut("/"+rel, "/"+trashName+"/")
	if want.has(fromTrash) && isInTrash && !strings.EqualFold(inside, ".gitignore") {
		rel = above + "/" + inside
	}
	isRootGit := strings.EqualFold(filepath.Base(loc.root), ".git")
	return isRootGit || slices.ContainsFunc(strings.Split(rel, "/"), isReservedName)
}

// isReservedName reports whether a name is .git or the trash, in any letter case.
func isReservedName(name string) bool {
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, trashName)
}

// open opens the location from its granted folder, and follows no link.
func (loc location) open(purpose files.Purpose) (*os.File, error) {
	top := loc
	root, err := top.openRoot()
	if errors.Is(err, syscall.ENOTDIR) && loc.path == loc.root && loc.private == nil { // a single file was granted
		top.root = filepath.Dir(loc.root)
		root, err = files.Root(top.root)
	}
	if err != nil {
		return nil, err
	}
	defer root.Close()
	f, err := files.Open(root, top.rel(), purpose)
	if err == nil && !paths.IsNamed(f, loc.path) {
		return nil, errors.Join(syscall.ELOOP, f.Close())
	}
	return f, err
}

// openParent opens the folder that holds the location, and returns it with the location's name.
func (loc location) openParent() (dir *os.File, name string, err error) {
	above := loc.at(filepath.Dir(loc.path))
	if loc.path == loc.root {
		above.root = above.path
	}
	dir, err = above.open(files.Folder)
	return dir, filepath.Base(loc.path), err
}
