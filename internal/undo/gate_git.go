package undo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// This file has what a [replay] does when the user has run git after the command did.

// leavesOutOfGit reports whether an overwritten path is a part of a repository that is left out of the
// step. If it is a reference or a reflog, the user has built on the command's work, so an undo must set
// nothing back in that repository.
func (r *replay) leavesOutOfGit(w jail.Write) bool {
	folder := r.gitFolderAround(w.Now)
	if folder == "" {
		return false
	}
	name, _, _ := strings.Cut(filepath.ToSlash(w.Now[len(folder)+1:]), "/")
	switch {
	case holdsObjects(name), isGitScratch(name), isLock(w.Now):
		return true
	case name == "index":
		r.indexes = append(r.indexes, w)
		return true
	case isGitHistory(name), name == "reftable":
		r.shareGitFolder(folder)
		return true
	}
	return false
}

// gitFolderAround returns the nearest git folder that holds a path, or "".
func (r *replay) gitFolderAround(path string) string {
	for dir := filepath.Dir(path); paths.WithinAny(dir, r.scan.folders); dir = filepath.Dir(dir) {
		if isRepository(r.trees.children(r.trees.lookup(r.now, dir))) {
			return dir
		}
	}
	return ""
}

func (r *replay) shareGitFolder(path string) {
	if !slices.Contains(r.step.SharedGit, path) {
		r.step.SharedGit = append(r.step.SharedGit, path)
	}
}

// takeBackIndexes counts an overwritten index as the command's after all, if the command alone has moved
// HEAD. An editor refreshes the index as soon as it notices a commit, and the two must go back together.
func (r *replay) takeBackIndexes() {
	const log = logsPrefix + headRef
	for _, w := range r.indexes {
		folder := filepath.Dir(w.Now)
		old := r.before.find(folder)
		if old == nil || slices.Contains(r.step.SharedGit, folder) {
			continue
		}
		before, after := r.before.entryOf(old), r.trees.lookup(r.now, folder)
		hasMovedHead := r.trees.repository(before).head() != r.trees.repository(after).head()
		if hasMovedHead || !shallowEqual(r.trees.below(before, log), r.trees.below(after, log)) {
			r.before.put(w.Path, r.of(w))
		}
	}
}
