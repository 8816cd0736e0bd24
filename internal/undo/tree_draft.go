package undo

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// A draft is a root that is being edited in memory. Only the folders that an edit reaches are read.
type draft struct {
	trees *treeReader
	top   *draftNode
}

// A draftNode is one entry of a [draft].
type draftNode struct {
	entry
	// children is nil until the folder has been read. From then on, the entry's hash is out of date.
	children map[string]*draftNode
}

func (trees *treeReader) newDraft(root hash) draft {
	return draft{trees, &draftNode{entry: rootEntry(root)}}
}

// childrenOf returns the entries of a folder, which the caller may change.
func (d draft) childrenOf(n *draftNode) map[string]*draftNode {
	if n.children == nil {
		entries := d.trees.children(n.entry)
		n.children = make(map[string]*draftNode, len(entries))
		for _, e := range entries {
			n.children[e.name] = &draftNode{entry: e}
		}
	}
	return n.children
}

// parent returns the folder that holds a real path, and the name within it. If makes is set, it makes
// the folders on the way. The folder is nil if there is none, as for a path outside the workspace.
func (d draft) parent(path string, makes bool) (folder *draftNode, name string) {
	for workspace := range d.childrenOf(d.top) {
		if !paths.Within(path, workspace) {
			continue
		}
		folder, name = d.top, workspace
		for next := range strings.FieldsFuncSeq(path[len(workspace):], isSeparator) {
			inner := d.childrenOf(folder)[name]
			if inner == nil || !inner.isDir() {
				if !makes {
					return nil, ""
				}
				inner = &draftNode{entry: entry{name: name, mode: fs.ModeDir | 0o755}}
				folder.children[name] = inner
			}
			folder, name = inner, next
		}
		break
	}
	return folder, name
}

// find returns the node at a path, or nil.
func (d draft) find(path string) *draftNode {
	folder, name := d.parent(path, false)
	if folder == nil {
		return nil
	}
	return d.childrenOf(folder)[name]
}

// place puts a node at a path in the workspace, in place of whatever lies there.
func (d draft) place(path string, n *draftNode) {
	if folder, name := d.parent(path, true); folder != nil {
		n.name = name
		d.childrenOf(folder)[name] = n
	}
}

// put is like [draft.place] for an entry, which may be absent.
func (d draft) put(path string, e entry) {
	if e.exists() {
		d.place(path, &draftNode{entry: e})
	} else {
		d.remove(path)
	}
}

// remove takes away what lies at a path, unless that is a workspace folder.
func (d draft) remove(path string) {
	if folder, name := d.parent(path, false); folder != nil && folder != d.top {
		delete(d.childrenOf(folder), name)
	}
}

// isFilledFolder reports whether n, which may be nil, is a folder with something in it.
func (d draft) isFilledFolder(n *draftNode) bool {
	return n != nil && n.isDir() && len(d.childrenOf(n)) > 0
}

// mayBeFolder reports whether n, which may be nil, is the folder with this inode, or one that was only
// made on the way to another entry.
func (n *draftNode) mayBeFolder(inode uint64) bool {
	return n != nil && n.isDir() && slices.Contains([]uint64{0, inode}, n.inode)
}

// finish returns the edited root, whose new trees exist only in memory.
func (d draft) finish() hash { return d.entryOf(d.top).hash }

func (d draft) entryOf(n *draftNode) entry {
	if n.children == nil || !n.isDir() {
		return n.entry
	}
	children := make(tree, 0, len(n.children))
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		children = append(children, d.entryOf(n.children[name]))
	}
	return d.trees.withChildren(n.entry, children)
}

// transplant returns the root base with the change from one root to another made in it. Where the two
// do not differ, base stays as it is.
func (trees *treeReader) transplant(base, from, to hash) hash {
	return trees.transplantEntry(rootEntry(base), rootEntry(from), rootEntry(to)).hash
}

func (trees *treeReader) transplantEntry(base, from, to entry) entry {
	switch {
	case identical(from, to):
		return base
	case base == from, to.isFile():
		return to
	case !from.isDir() && !to.isDir():
		return to
	case !to.exists() && !base.isDir():
		return base
	}
	present, old, wanted := trees.children(base), trees.children(from), trees.children(to)
	var children tree
	for _, name := range namesIn(present, old, wanted) {
		if e := trees.transplantEntry(present.find(name), old.find(name), wanted.find(name)); e.exists() {
			children = append(children, e)
		}
	}
	isSameFolder := base.isDir() && from.mode == to.mode && from.stamp == to.stamp && from.flags == to.flags
	switch {
	case !to.exists() && len(children) == 0:
		return entry{}
	case !to.exists(), isSameFolder:
		return trees.withChildren(base, children)
	default:
		return trees.withChildren(to, children)
	}
}

// putAdded stores the trees of a folder that exist only in the memory of trees.
func (s *store) putAdded(trees *treeReader, folder entry) error {
	encoded, isAdded := trees.added[folder.hash]
	if !isAdded || !folder.isDir() || s.objects.Has(folder.hash) {
		return nil
	}
	for _, e := range trees.children(folder) {
		if err := s.putAdded(trees, e); err != nil {
			return err
		}
	}
	_, err := s.objects.Put(encoded)
	return err
}
