package undo

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/termjail/termjail/jail"
)

// A replay makes a command's step, by taking its writes back in a snapshot, the last one first.
//
// Somebody else may have changed a path after the command did. The step then has the command's version
// there, or a file of unknown content in its place. To an undo, the other change is later work.
type replay struct {
	*oldVersions
	step          *ownStep
	before, after draft
	// later has, by path, the earliest write so far. A path can have several if a snapshot came between.
	later map[string]jail.Write
	// linked gives, by inode, the time up to which the command has written a file under any name.
	linked map[uint64]time.Time
	// left has the folders that the command has moved out of the workspace. They are as the last
	// snapshot has them, with the later writes taken back.
	left map[*draftNode]bool
	// indexes are the writes of git's index that somebody else has written over.
	indexes []jail.Write
}

func newReplay(versions *oldVersions, step *ownStep) *replay {
	return &replay{
		oldVersions: versions, step: step, later: map[string]jail.Write{}, left: map[*draftNode]bool{},
		before: versions.trees.newDraft(versions.now), after: versions.trees.newDraft(versions.now),
	}
}

// run sets the roots of the step.
func (r *replay) run(writes []jail.Write) {
	if r.scan.sawHardLink {
		r.takeBackOtherNames(writes)
	}
	for _, w := range slices.Backward(writes) {
		switch {
		case r.scan.survey.Denied(w.Path):
		case w.IsMove:
			r.takeBackMove(w)
		case w.IsSubtree:
			r.takeBackSubtree(w)
		default:
			r.takeBack(w)
		}
	}
	r.takeBackIndexes()
	r.step.Before = r.before.finish()
	r.step.After = r.after.finish()
}

// takeBack takes back the changes to one entry.
func (r *replay) takeBack(w jail.Write) {
	later, isRewritten := r.later[w.Now]
	r.later[w.Now] = w
	if isRewritten && w.Now != "" {
		isUsersVersion := later.Existed && !later.IsContinued && isAfter(later.OldChanged, w.Until)
		if isUsersVersion && !later.OldMode.IsDir() {
			return
		}
	} else if r.isOverwritten(w) && !r.separate(w) {
		return
	}
	old, present := r.of(w), r.before.find(w.Path)
	switch {
	case old.isDir():
		r.restoreFolder(w.Path, old, present)
	case w.IsRemoved, !r.before.isFilledFolder(present), r.hasLeft(w.Path):
		r.before.put(w.Path, old)
	case isRepository(r.trees.children(r.trees.lookup(r.now, w.Now))):
		// The command has made a git folder, and somebody else has added to it.
		r.shareGitFolder(w.Now)
	}
}

// isAfter reports whether a change time is later than a write's Until.
func isAfter(changed int64, until time.Time) bool {
	return !until.IsZero() && changed > until.UnixNano()
}

// isOverwritten reports whether somebody else has changed a path since the command last did.
func (r *replay) isOverwritten(w jail.Write) bool {
	folder, name := r.after.parent(w.Now, false)
	if folder == nil || folder.has(flagUnreadable) || w.Until.IsZero() {
		return false
	}
	present := r.after.childrenOf(folder)[name]
	isSettled := w.Until.Before(r.scan.polled)
	switch {
	case present == nil:
		return isSettled && !w.IsRemoved
	case w.IsRemoved && present.isDir():
		return isSettled && !w.OldMode.IsDir()
	case w.IsRemoved:
		return isSettled
	}
	until, isLinked := r.linked[present.inode]
	if !isLinked {
		until = w.Until
	}
	return present.isFile() && isAfter(present.changed, until)
}

// separate makes the step end with what the command has left at a path that has since been
// overwritten. It returns false if the path is to be left out of the step instead.
func (r *replay) separate(w jail.Write) (isInStep bool) {
	if r.leavesOutOfGit(w) {
		return false
	}
	if w.IsRemoved {
		r.after.remove(w.Now)
		r.step.isOverwritten = true
		return true
	}
	left, old, present := r.leftBy(w), r.of(w), r.trees.lookup(r.now, w.Now)
	switch {
	case left.exists():
	case old.isDir(), shallowEqual(old, present):
		return false
	case w.KeepsContent && present.mode.IsRegular() && old.mode.IsRegular():
		left = old
		left.mode = present.mode
	case w.KeepsContent:
		return false
	default:
		left = entry{name: filepath.Base(w.Now), mode: max(old.mode, present.mode)}
	}
	r.after.put(w.Now, left)
	r.step.isOverwritten = true
	return true
}

// restoreFolder makes a path the folder old again, with the entries that it has so far.
func (r *replay) restoreFolder(path string, old entry, present *draftNode) {
	switch {
	case old.has(flagUnreadable):
		r.before.put(path, old)
	case present == nil || !present.isDir():
		old.hash = hash{}
		r.before.put(path, old)
	case present.has(flagUnreadable):
		r.before.put(path, old)
	default:
		old.name = present.name
		old.hash = present.hash
		present.entry = old
	}
}

// takeBackSubtree takes back all that has changed in a folder, since it is not known who changed it.
func (r *replay) takeBackSubtree(w jail.Write) {
	old := r.trees.lookup(r.root, w.Path)
	present := r.before.find(w.Path)
	isDependency := old.has(flagDependency)
	if present != nil {
		isDependency = isDependency || present.has(flagDependency)
		if !old.exists() && present.isDir() {
			// A folder around it may have been renamed.
			if moved := r.byInode(present.inode); moved.stamp == present.stamp {
				old = moved
			}
		}
	}
	r.before.put(w.Path, old)
	r.step.Shared = r.step.Shared || !isDependency
}

// takeBackOtherNames takes back what a command has written to files that it has reached by another
// hard link.
func (r *replay) takeBackOtherNames(writes []jail.Write) {
	r.linked = map[uint64]time.Time{}
	for _, w := range writes {
		if e := r.trees.lookup(r.now, w.Now); e.isFile() && !w.IsRemoved {
			until := w.Until
			if until.IsZero() {
				until = time.Now()
			}
			r.linked[e.inode] = slices.MaxFunc([]time.Time{until, r.linked[e.inode]}, time.Time.Compare)
		}
	}
	r.trees.compare(r.root, r.now, func(c change) bool {
		until, isWritten := r.linked[c.after.inode]
		if isWritten && c.after.isFile() && c.before.inode == c.after.inode && !isAfter(c.after.changed, until) {
			r.before.put(c.path, c.before)
		}
		return c.before.isDir() && c.after.isDir()
	})
}
