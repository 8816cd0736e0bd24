package undo

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// This file finds out whether a repository has been used since a step.

// hasMovedOn reports whether anything that a rewind would set back has been used since.
func (r *reverter) hasMovedOn(t folderTrees, w rewind) bool {
	hasMoved := func(ref string) bool { return w.now.refs[ref] != w.after.refs[ref] }
	if slices.ContainsFunc(w.refs, hasMoved) || slices.ContainsFunc(r.checkedOutSince(w), w.sets) || hasNameClash(w) {
		return true
	}
	isBranch := func(ref string) bool { return ref == headRef || strings.HasPrefix(ref, branchPrefix) }
	if slices.ContainsFunc(w.refs, isBranch) && r.hasBegunOperation(w) {
		return true
	}
	if w.setsStash && !shallowEqual(r.below(w.after.folder, stashLog), r.below(w.now.folder, stashLog)) {
		return true
	}
	if !w.setsIndex && !w.sets(headRef) {
		return false
	}
	// An index and a HEAD fit only the commit that they were made for.
	if w.hasNewValue(headRef) || w.branches().hasNewValue(w.now.branch()) {
		return true
	}
	if w.sets(headRef) && !r.canReturnTo(w.before.branch(), w.branches()) {
		return true
	}
	if !r.deepEqual(t.after.find("reftable"), t.now.find("reftable")) {
		return true
	}
	return w.setsIndex && !r.sameStaged(t.after.find("index"), t.now.find("index"))
}

// hasNewValue reports whether a reference is neither where the step found it nor where it left it.
func (w rewind) hasNewValue(ref string) bool {
	return w.now.refs[ref] != w.before.refs[ref] && w.now.refs[ref] != w.after.refs[ref]
}

// canReturnTo reports whether a work tree can have a branch checked out again. The branch has to
// end up where it was before the step, and no work tree may have switched to it since. An empty
// branch stands for a detached HEAD, which is always possible.
func (r *reverter) canReturnTo(branch string, w rewind) bool {
	if branch == "" {
		return true
	}
	endsUpAsBefore := w.now.refs[branch] == w.before.refs[branch] || w.sets(branch)
	return endsUpAsBefore && !slices.Contains(r.checkedOutSince(w), branch)
}

// checkedOutSince returns the branches that work trees have switched to after the step.
func (r *reverter) checkedOutSince(w rewind) (branches []string) {
	r.eachWorkTree(w, func(one workTree) {
		if one.now.branch() != one.after.branch() {
			branches = append(branches, one.now.branch())
		}
	})
	return branches
}

// hasBegunOperation reports whether a merge, a rebase or the like has begun or advanced in a work
// tree since the step. Such an operation relies on the branches staying where they are. In a work
// tree outside the workspace, only the branch that is checked out there matters.
func (r *reverter) hasBegunOperation(w rewind) (hasBegun bool) {
	r.eachWorkTree(w, func(one workTree) {
		isDetached := one.now.branch() == ""
		if one.isOutside && !isDetached && !w.sets(one.now.branch()) {
			return
		}
		for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
			state := r.below(one.now.folder, name)
			if !hasBegun && state.exists() {
				hasBegun = !r.deepEqual(state, r.below(one.after.folder, name))
			}
		}
	})
	return hasBegun
}

// hasNameClash reports whether a reference cannot come back because its name and a newer one would
// need one path to be both a file and a folder, like the branches a and a/b.
func hasNameClash(w rewind) bool {
	comesBack := func(ref string) bool { return w.sets(ref) && w.now.refs[ref] == "" }
	stays := func(ref string) bool { return !w.sets(ref) && w.now.refs[ref] != "" }
	for _, ref := range slices.AppendSeq(slices.Clone(w.refs), maps.Keys(w.now.refs)) {
		for folder := path.Dir(ref); folder != "."; folder = path.Dir(folder) {
			if comesBack(ref) && stays(folder) {
				return true
			}
			if stays(ref) && comesBack(folder) {
				return true
			}
		}
	}
	return false
}

// hasLeftCommits reports whether, since the step, the user has had HEAD at a commit that only
// its reflog may lead to. path is that of the git folder.
func (r *reverter) hasLeftCommits(path string, w rewind) bool {
	tips := slices.Collect(maps.Values(w.now.refs))
	left := slices.DeleteFunc(r.logSince(w.after, w.now, headRef), func(e logEntry) bool {
		return e.isUndo() || slices.Contains(tips, e.id)
	})
	// A reflog entry is the assistant's if it first appeared during one of the assistant's steps.
	for _, step := range r.history {
		if step.ID <= r.step.ID || len(left) == 0 {
			continue
		}
		before := repository{folder: r.lookup(step.Before, path)}
		after := repository{folder: r.lookup(step.After, path)}
		isLeft := func(e logEntry) bool { return slices.Contains(left, e) }
		if slices.ContainsFunc(r.logSince(w.after, before, headRef), isLeft) {
			return true
		}
		if before.folder.exists() && !step.mayBeUsers() {
			added := r.logSince(before, after, headRef)
			left = slices.DeleteFunc(left, func(e logEntry) bool { return slices.Contains(added, e) })
		}
	}
	return len(left) > 0
}

// hasOtherChanges reports whether a git folder has changed in its settings or in what is staged. It
// ignores references, objects, reflogs and scratch files.
func (r *reverter) hasOtherChanges(after, now entry) (found bool) {
	r.compareAt(change{before: after, after: now}, func(c change) bool {
		name := max(c.before.name, c.after.name)
		switch {
		case found, isGitScratch(name):
			return false
		case slices.Contains([]string{"objects", "logs", "refs", "packed-refs", "info", headRef}, c.path):
			return false
		case name == "index":
			found = !r.sameStaged(c.before, c.after)
		default:
			found = !shallowEqual(c.before, c.after)
		}
		return !found
	})
	return found
}
