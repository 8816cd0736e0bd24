package undo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/paths"
)

// A step can include git operations of the user's. The step of a killed server ends only when
// another journal looks at the workspace, which may be days later. And during any call the user may
// be working in another work tree of the same repository. This file finds the signs of such work.
// An undo cannot tell that work from the call's own, so it then only restores what was removed.

// mayHoldUsersWork reports whether a step's changes to a git folder may include the user's.
func (r *reverter) mayHoldUsersWork(w rewind) bool {
	isUsedOutside := false
	r.eachWorkTree(w, func(one workTree) {
		if one.isOutside && !isUsedOutside {
			isUsedOutside = r.wasUsed(one.before, one.after)
		}
	})
	return isUsedOutside || slices.Contains(r.step.SharedGit, w.path) || r.rewindsAfterKill(w)
}

// keepOnlyRestoring takes out of a rewind all that would remove or replace something.
func (r *reverter) keepOnlyRestoring(w *rewind) {
	w.onlyRestores = true
	w.refs = slices.DeleteFunc(w.refs, func(ref string) bool { return w.after.refs[ref] != "" })
	w.setsIndex = w.setsIndex && !r.below(w.after.folder, "index").exists()
	w.setsStash = w.setsStash && !r.below(w.after.folder, stashLog).exists()
}

// restoreIfGone takes the place of [reverter.revertSetting] in a git folder that may hold the
// user's work. It only restores the settings that the step removed.
func (r *reverter) restoreIfGone(name string, v versions) entry {
	if v.after.exists() || isOperationState(name) {
		return v.now
	}
	return r.revertSetting(name, v)
}

// isOperationState reports whether an entry of a git folder describes a merge, a rebase or the
// like that is in progress.
func isOperationState(name string) bool {
	isLikeMergeHead := name != headRef && name == strings.ToUpper(name)
	return isLikeMergeHead || strings.HasPrefix(name, "rebase-") || name == "sequencer"
}

// A workTree is the git folder of one work tree, before a step, after it and now.
type workTree struct {
	before, after, now repository
	// isOutside says that the work tree's files lie outside the workspace.
	isOutside bool
}

// eachWorkTree visits the work trees that a repository has now.
func (r *reverter) eachWorkTree(w rewind, visit func(workTree)) {
	visit(workTree{before: w.before, after: w.after, now: w.now, isOutside: r.isWorkTreeOutside(w.path, w.now.folder)})
	for _, linked := range r.children(r.below(w.now.folder, "worktrees")) {
		within := func(repo repository) repository {
			return r.repository(r.below(repo.folder, "worktrees/"+linked.name))
		}
		visit(workTree{
			isOutside: r.isWorkTreeOutside(filepath.Join(w.path, "worktrees", linked.name), linked),
			before:    within(w.before), after: within(w.after), now: within(w.now),
		})
	}
}

// isWorkTreeOutside reports whether the work tree of the git folder at path lies outside the
// workspace, and outside the other projects of the step's call.
func (r *reverter) isWorkTreeOutside(path string, folder entry) bool {
	recorded := namesIn(r.children(rootEntry(r.now)))
	if pointer, isLinked := r.content(r.below(folder, "gitdir"), maxRef); isLinked {
		return !paths.WithinAny(resolve(path, gitfs.Pointer(pointer)), slices.Concat(recorded, r.step.Others))
	}
	if paths.WithinAny(path, r.step.Others) {
		return false
	}
	// A git folder at the top of the root is one of [Settings.GitFolders]. Its work tree is
	// outside, unless a workspace folder points straight to it, as a submodule does.
	return slices.Contains(recorded, path) && !slices.ContainsFunc(recorded, func(workspace string) bool {
		dotGit := join(workspace, ".git")
		pointer, _ := r.content(r.lookup(r.now, dotGit), maxRef)
		return paths.Equal(gitFolderOf(dotGit, pointer), path)
	})
}

// workTreeSettings are the entries of a git folder that say where its work tree is, and what that holds.
var workTreeSettings = []string{"gitdir", "config.worktree", "modules"}

// wasUsed reports whether git has been run in a work tree, judging by the files that git writes
// only there. Removing such a file is no sign of use, as a command can do that from anywhere.
func (r *reverter) wasUsed(before, after repository) bool {
	for _, e := range r.children(after.folder) {
		old := r.below(before.folder, e.name)
		if e.name == "index" && !r.sameStaged(old, e) {
			return true
		}
		isPerWorkTree := isOperationState(e.name) || slices.Contains(workTreeSettings, e.name)
		if isPerWorkTree && !r.deepEqual(old, e) {
			return true
		}
	}
	return len(r.logSince(before, after, headRef)) > 0
}

// rewindsAfterKill reports whether a rewind would set back something that was written after the
// step's server was killed.
func (r *reverter) rewindsAfterKill(w rewind) bool {
	isLater := func(path string) bool { return r.holdsFileAfterKill(r.below(w.after.folder, path)) }
	isLaterRef := func(ref string) bool {
		isPacked := w.after.refs[ref] != "" && !r.below(w.after.folder, ref).exists()
		if isPacked {
			return isLater("packed-refs")
		}
		return isLater(ref)
	}
	setsLaterIndex := w.setsIndex && isLater("index")
	setsLaterStash := w.setsStash && isLater(stashLog)
	return setsLaterIndex || setsLaterStash || slices.ContainsFunc(w.refs, isLaterRef)
}

// holdsFileAfterKill reports whether an entry is or holds a file that was written after the step's
// server was killed.
func (r *reverter) holdsFileAfterKill(e entry) bool {
	if r.step.Until.IsZero() {
		return false
	}
	if e.isFile() {
		return e.changedAfter(r.step.Until)
	}
	return slices.ContainsFunc(r.children(e), r.holdsFileAfterKill)
}
