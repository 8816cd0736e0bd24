package undo

import (
	"path/filepath"
	"time"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// This file has what a [replay] does with the rename of a folder.

// takeBackMove takes back the rename of a folder. What the user has changed in it goes along.
func (r *replay) takeBackMove(w jail.Write) {
	isReflected := r.trees.lookup(r.root, w.Path).inode != w.OldInode
	if w.IsContinued && isReflected {
		return
	}
	moved := r.before.find(w.Now)
	isThere := moved.mayBeFolder(w.OldInode)
	hasLeft := r.hasLeft(w.Now)
	switch {
	case !paths.WithinAny(w.Path, r.scan.folders) && hasLeft:
		r.before.remove(w.Now)
		return
	case !paths.WithinAny(w.Path, r.scan.folders):
		if isThere {
			r.removeUnlessLater(w.Now, w.Until)
		}
		return
	case hasLeft && isThere:
		moved = r.leftFolder(w, moved)
	case hasLeft:
		moved = r.leftFolder(w, nil)
	case !isThere:
		return // the user has moved it on
	}
	r.before.remove(w.Now)
	if occupant := r.before.find(w.Path); occupant != nil && !r.hasLeft(w.Path) {
		r.leaveOut(w.Path, occupant)
	}
	moved.inode = w.OldInode
	r.before.place(w.Path, moved)
}

// hasLeft reports whether a path lies outside the workspace, or in a folder that is going to leave it.
func (r *replay) hasLeft(path string) bool {
	if !paths.WithinAny(path, r.scan.folders) {
		return true
	}
	for ; len(r.left) > 0 && paths.WithinAny(path, r.scan.folders); path = filepath.Dir(path) {
		if r.left[r.before.find(path)] {
			return true
		}
	}
	return false
}

// leftFolder returns a moved folder that has since left the workspace, and so is not in the new snapshot.
// known is what the later writes have shown of it, and may be nil.
func (r *replay) leftFolder(w jail.Write, known *draftNode) *draftNode {
	if r.left[known] {
		return known
	}
	folder := &draftNode{entry: entry{name: filepath.Base(w.Path), mode: w.OldMode}}
	if w.Existed {
		folder.entry = r.of(w)
	}
	if known != nil {
		r.overlay(folder, known)
	}
	r.left[folder] = true
	return folder
}

// overlay adds to a folder the entries of another, at every depth.
func (r *replay) overlay(folder, other *draftNode) {
	children := r.before.childrenOf(folder)
	for name, n := range r.before.childrenOf(other) {
		if old := children[name]; old != nil && old.isDir() && n.mayBeFolder(old.inode) && !r.left[n] {
			r.overlay(old, n)
		} else {
			children[name] = n
		}
	}
}

// removeUnlessLater takes away a folder that has come from outside, except for the files that have
// been changed since.
func (r *replay) removeUnlessLater(path string, arrived time.Time) {
	n := r.before.find(path)
	if n.isDir() {
		for name := range r.before.childrenOf(n) {
			r.removeUnlessLater(join(path, name), arrived)
		}
	}
	isLater := isAfter(n.changed, arrived) && time.Unix(0, n.changed).After(r.linked[n.inode])
	if !r.before.isFilledFolder(n) && !isLater {
		r.before.remove(path)
	}
}

// leaveOut takes out of the step's end what the user has put at a path that the command had vacated.
func (r *replay) leaveOut(path string, users *draftNode) {
	if users.isDir() {
		for name, inner := range r.before.childrenOf(users) {
			r.leaveOut(join(path, name), inner)
		}
	}
	if !r.after.isFilledFolder(r.after.find(path)) {
		r.after.remove(path)
	}
}
