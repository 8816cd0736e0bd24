package undo

import (
	"path/filepath"
	"slices"
	"strings"
)

// holdsObjects reports whether the entry of a git folder with this name is or holds files of
// objects.
func holdsObjects(name string) bool {
	return name == "objects" || name == "lfs" || name == "annex" || strings.HasPrefix(name, "sharedindex.")
}

// isObjectFile reports whether a path within a git folder is a file that git needs for its objects.
// Git can make the other files in its object folders again.
func isObjectFile(path string) bool {
	parts := strings.FieldsFunc(path, isSeparator)
	switch {
	case len(parts) == 1:
		return strings.HasPrefix(path, "sharedindex.")
	case parts[0] == "lfs" || parts[0] == "annex":
		return parts[1] == "objects"
	case parts[0] != "objects" || len(parts) != 3:
		return false
	case parts[1] == "pack":
		isNeeded := slices.Contains([]string{".pack", ".idx", ".promisor", ".mtimes"}, filepath.Ext(path))
		return isNeeded && !strings.HasPrefix(parts[2], ".tmp")
	}
	return parts[1]+"/"+parts[2] == "info/alternates" || isObjectID(parts[1]+parts[2])
}

// eachObjectFolder visits the entries of before that hold objects, each with its counterpart in
// now.
func eachObjectFolder(before, now tree, visit func(change)) {
	for _, e := range before {
		if holdsObjects(e.name) {
			visit(change{path: e.name, before: e, after: now.find(e.name)})
		}
	}
}

// hasLostObjects reports whether [isLostObject] is true for any file of a git folder.
func (trees *treeReader) hasLostObjects(before, after tree) (lacks bool) {
	eachObjectFolder(before, after, func(folder change) {
		trees.compareAt(folder, func(c change) bool {
			lacks = lacks || isLostObject(c)
			return !lacks && c.before.isDir()
		})
	})
	return lacks
}

// isLostObject reports whether a file of objects has been removed, or has been given another
// content.
func isLostObject(c change) bool {
	if !c.before.isFile() || !isObjectFile(c.path) {
		return false
	}
	// git updates the time of a file in place of writing it again, so a new stamp alone is no
	// change.
	mayBeSame := c.before.wasNotStored() || c.after.wasNotStored() || c.before.hash == c.after.hash
	return !c.after.isFile() || !mayBeSame || c.before.size != c.after.size
}

// restoreObjects adds to a git folder's entries the files of objects that it had before the
// step and lacks now. If one of them is not stored, it adds none, and returns false.
func (r *reverter) restoreObjects(t folderTrees, want tree) (_ tree, isWhole bool) {
	isWhole = true
	var restore func(c change) entry
	restore = func(c change) entry {
		if isLostObject(c) {
			isWhole = isWhole && r.canRestore(c.before) && !r.wasSecret(c.before)
			return c.before
		}
		if !c.before.isDir() || identical(c.before, c.after) {
			return c.after
		}
		var children tree
		r.eachChild(c, func(inner change) {
			if e := restore(inner); e.exists() {
				children = append(children, e)
			}
		})
		if !c.after.isDir() {
			c.after = entry{name: c.before.name, mode: c.before.mode}
		}
		return r.withChildren(c.after, children)
	}
	restored := want
	eachObjectFolder(t.before, want, func(c change) { restored = restored.with(c.path, restore(c)) })
	if !isWhole {
		return want, false
	}
	return restored, true
}
