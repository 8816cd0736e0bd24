package undo

import (
	"maps"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// This file decides what an undo does to a git folder. In a repository that stays, objects
// and reflogs are only added to. Its references, its HEAD and its index go back together,
// and only if nobody has built on them since.

// A gitConflict is a repository that has moved on since a step.
type gitConflict struct {
	path string
	// what says in git's words what has happened there.
	what []string
}

// A rewind is the plan for setting one git folder back, with the folder's states before the step,
// after it and now.
type rewind struct {
	// path is where the git folder lies now.
	path               string
	before, after, now repository
	// refs has the names of the references to set back, sorted.
	refs []string
	// setsIndex and setsStash say that the index, or the list of stashes, is to be set back.
	setsIndex, setsStash bool
	// onlyRestores says that nothing is removed or replaced, as it may be the user's work.
	onlyRestores bool
	// common is set for a linked work tree, and is the rewind of the git folder that has the
	// branches.
	common *rewind
}

// branches returns the rewind of the git folder that has the branches.
func (w rewind) branches() rewind {
	if w.common != nil {
		return *w.common
	}
	return w
}

// isNeeded reports whether there is anything to set back.
func (w rewind) isNeeded() bool { return len(w.refs) > 0 || w.setsIndex || w.setsStash }

// sets reports whether a reference is to be set back.
func (w rewind) sets(ref string) bool {
	_, found := slices.BinarySearch(w.refs, ref)
	return found
}

const (
	stashLog = logsPrefix + stashRef
	// shallowFile lists the commits at which a shallow clone's history ends.
	shallowFile = "shallow"
)

// revertRepository returns the entries that a git folder is to have, if it was a repository before
// the step and still has a history.
func (r *reverter) revertRepository(v versions, t folderTrees) tree {
	w := r.readRewind(v)
	isSelected := r.selects(v.path)
	if isSelected {
		r.planRewind(&w, t)
	}
	revertSetting := r.revertSetting
	if r.mayHoldUsersWork(w) {
		r.userGitFolders = append(r.userGitFolders, w.branches().path)
		revertSetting = r.restoreIfGone
		r.keepOnlyRestoring(&w)
	}
	if w.isNeeded() && !r.canRewind(v, t, w) {
		want, _ := r.restoreObjects(t, t.now)
		return want
	}
	rewindsBefore := r.gitRewinds
	v.outer = &w
	want := r.revertChildren(v, t, revertSetting)
	if w.isNeeded() {
		r.gitRewinds++
	}
	// What is set back, here or in a linked work tree, may need objects that were pruned later.
	hasPruned := isSelected && r.hasLostObjects(t.before, t.after)
	needsObjects := r.gitRewinds > rewindsBefore || hasPruned
	if isSelected && !needsObjects {
		needsObjects = r.hasExpiredLogs(w.before, w.after)
	}
	if needsObjects {
		var isWhole bool
		if want, isWhole = r.restoreObjects(t, want); !isWhole {
			r.notStored = append(r.notStored, omission{path: v.path, isLoss: true})
			return t.now
		}
	}
	if !isSelected {
		return want
	}
	git := r.newGitEdits(r.withChildren(v.now, want))
	if needsObjects {
		r.restoreLogs(git, w)
	}
	r.revertShallow(v, git, w, hasPruned)
	if w.setsIndex {
		git.put("index", r.indexToRestore(t.before.find("index"), t.now.find("index")))
	}
	if w.setsStash {
		git.put(stashLog, r.below(v.before, stashLog))
	}
	r.setRefs(git, w)
	if refs := t.before.find("refs"); refs.isDir() && !git.get("refs").exists() {
		git.put("refs", entry{name: "refs", mode: refs.mode})
	}
	return r.children(git.finish())
}

// revertShallow handles the file shallow, which mostly stays as it is. A commit that was fetched
// without its parents has to stay listed there, and a shorter history would let git prune commits.
// Only the commits that come back after being pruned are listed again.
func (r *reverter) revertShallow(v versions, git *gitEdits, w rewind, hasPruned bool) {
	before, after := r.below(w.before.folder, shallowFile), r.below(w.after.folder, shallowFile)
	if hasPruned && r.hasLostLines(before, after) {
		r.restoreLines(git, w, shallowFile)
	}
	if !shallowEqual(before, after) && before.hash != git.get(shallowFile).hash {
		r.notStored = append(r.notStored, omission{path: join(v.path, shallowFile)})
	}
}

// revertSetting reverts an entry of a git folder like any other file, unless it is part of the
// history or a scratch file. That covers the config, the hooks and the state of a merge.
func (r *reverter) revertSetting(name string, v versions) entry {
	if isGitHistory(name) || isGitScratch(name) {
		return v.now
	}
	if name == "info" && v.before.isDir() && v.now.isDir() {
		// git gc rewrites info/refs, which must be skipped like the history.
		t := r.treesOf(v)
		return r.keepFolder(v, t, r.revertChildren(v, t, r.revertSetting))
	}
	return r.revert(v)
}

// revertUnlessLock restores no lock file of a git that was running, since that would block the next
// git.
func (r *reverter) revertUnlessLock(name string, v versions) entry {
	if isLock(name) {
		return v.now
	}
	return r.revert(v)
}

// readRewind returns a rewind that sets nothing back yet.
func (r *reverter) readRewind(v versions) rewind {
	w := rewind{
		path: v.currentPath, before: r.repository(v.before), after: r.repository(v.after), now: r.repository(v.now),
	}
	if r.below(v.before, "commondir").exists() || r.below(v.after, "commondir").exists() {
		w.common = v.outer
	}
	return w
}

// planRewind fills in what w has to set back: what the step changed, unless it is back already.
func (r *reverter) planRewind(w *rewind, t folderTrees) {
	for _, ref := range changedRefs(w.before, w.after) {
		// A remote branch that has been fetched again is more up to date than either old state.
		isFetchedAgain := strings.HasPrefix(ref, remotePrefix) && w.now.refs[ref] != w.after.refs[ref]
		if w.now.refs[ref] != w.before.refs[ref] && !isFetchedAgain {
			w.refs = append(w.refs, ref)
		}
	}
	index := t.before.find("index")
	w.setsIndex = !r.sameStaged(index, t.after.find("index")) && !r.sameStaged(index, t.now.find("index"))
	stashes := r.below(w.before.folder, stashLog)
	w.setsStash = !shallowEqual(stashes, r.below(w.after.folder, stashLog)) &&
		!shallowEqual(stashes, r.below(w.now.folder, stashLog))
	if !r.deepEqual(t.before.find("reftable"), t.after.find("reftable")) {
		// References in the reftable format are not parsed. They go back as files, and the index
		// with them.
		w.setsIndex = true
	}
}

// canRewind reports whether w can be carried out. If not, the plan records the reason.
func (r *reverter) canRewind(v versions, t folderTrees, w rewind) bool {
	lacks := func(e entry) bool { return e.isFile() && !r.canCopy(e) }
	lacksRef := func(ref string) bool { return lacks(r.below(v.before, ref)) }
	switch {
	case slices.ContainsFunc(w.refs, lacksRef), w.before.isIncomplete, w.after.isIncomplete, w.now.isIncomplete,
		w.setsIndex && lacks(t.before.find("index")), w.setsStash && lacks(r.below(v.before, stashLog)):
		r.notStored = append(r.notStored, omission{path: v.path, isLoss: true})
		return false
	case r.hasMovedOn(t, w):
		r.noteGitConflict(w)
		return false
	case r.leavesGit && !w.onlyRestores:
		return false
	}
	if lock := t.now.find("index.lock"); lock.exists() && r.rules != nil && !r.isWorkTreeOutside(v.currentPath, v.now) {
		const reason = "shows that git is at work; wait for it, or remove that file if no git is running"
		r.refuse(join(v.currentPath, lock.name), reason)
	}
	return true
}

// noteGitConflict records what has happened since the step, in a git folder and to its branches.
func (r *reverter) noteGitConflict(w rewind) {
	count := len(r.gitConflicts)
	for _, one := range []*rewind{&w, w.common} {
		if one == nil || !one.now.folder.exists() {
			continue
		}
		if what := r.describeRepository(one.after, one.now); len(what) > 0 {
			r.gitConflicts = append(r.gitConflicts, gitConflict{one.path, what})
		}
	}
	if len(r.gitConflicts) == count {
		r.gitConflicts = append(r.gitConflicts, gitConflict{w.path, []string{"it has been used since"}})
	}
}

// canRestoreRepository reports whether a git folder whose history is gone can be brought back
// whole. If not, the plan records the reason.
func (r *reverter) canRestoreRepository(v versions, t folderTrees) bool {
	if hasHistory(t.after) {
		r.gitConflicts = append(r.gitConflicts, gitConflict{v.currentPath, []string{"the repository was removed"}})
		return false
	}
	if !r.selects(v.path) {
		r.refuse(v.path, "is a git repository, which can only come back whole; give its own path")
		return false
	}
	_, isWhole := r.restoreObjects(t, nil)
	index := t.before.find("index")
	w := r.readRewind(v)
	lacksIndex := index.exists() && !r.isStored(index)
	if !isWhole || w.before.isIncomplete || lacksIndex {
		r.omit(v)
		return false
	}
	if w.common == nil {
		return true
	}
	if !r.canReturnTo(w.before.branch(), *w.common) {
		r.noteGitConflict(w)
		return false
	}
	r.gitRewinds++
	return true
}

// canRemoveRepository reports whether a git folder that the step has made can be removed without
// losing later work. If not, the plan records the reason.
func (r *reverter) canRemoveRepository(v versions) bool {
	if !v.now.isDir() {
		return true
	}
	w := r.readRewind(v)
	switch {
	case !r.selects(v.path):
		// Only a part of it was asked for.
	case r.keepsNewFiles:
		r.keptNew = append(r.keptNew, v.currentPath)
	case r.holdsFileAfterKill(v.after), slices.Contains(r.step.SharedGit, v.currentPath):
		r.userGitFolders = append(r.userGitFolders, v.currentPath)
	case r.step.mayBeUsers() && r.rules != nil:
		const reason = "it was made while a job ran, perhaps by the user"
		r.gitConflicts = append(r.gitConflicts, gitConflict{v.currentPath, []string{reason}})
	case r.leavesGit:
		// The plan has recorded the reason with another repository or step.
	case !maps.Equal(w.after.refs, w.now.refs), r.hasOtherChanges(v.after, v.now), r.hasLeftCommits(v.currentPath, w),
		!r.deepEqual(r.below(v.after, keptPrefix), r.below(v.now, keptPrefix)):
		r.noteGitConflict(w)
	default:
		return true
	}
	return false
}

// hasRepository reports whether a folder is or holds a git folder.
func (r *reverter) hasRepository(folder entry) bool {
	children := r.children(folder)
	return isRepository(children) || slices.ContainsFunc(children, r.hasRepository)
}

// A linked work tree or a submodule has a gitfile: a file named .git that points to its git folder.
// The functions below find the gitfiles that a plan would separate from their git folders.

// neededGitFiles returns the gitfiles that the plan removes although their git folder stays, and is
// new or a linked work tree's. Without its gitfile, git prunes such a folder, and with it the
// commits of a detached HEAD.
func (r *reverter) neededGitFiles() []string {
	return slices.DeleteFunc(r.removedGitFiles, func(file string) bool {
		content, _ := r.content(r.lookup(r.now, file), maxRef)
		folder := gitFolderOf(file, content)
		if folder != "" && !paths.WithinAny(folder, namesIn(r.children(rootEntry(r.now)))) {
			return false
		}
		staying := r.lookup(r.want, folder)
		isNew := staying.exists() && !r.lookup(r.step.Before, folder).exists()
		return !isNew && !r.below(staying, "commondir").exists()
	})
}

// strayGitFiles returns the gitfiles that the plan restores although their git folder stays
// removed. Such a file would make every git command in its folder fail.
func (r *reverter) strayGitFiles() []string {
	return slices.DeleteFunc(r.restoredGitFiles, func(file string) bool {
		content, _ := r.content(r.lookup(r.want, file), maxRef)
		folder := gitFolderOf(file, content)
		return !r.lookup(r.step.Before, folder).exists() || r.lookup(r.want, folder).exists()
	})
}
