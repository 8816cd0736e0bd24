package undo

// This file keeps an undo from removing a file that a call has moved here from another project. A file can be
// renamed and edited on the way, so any file that the call wrote here may be one that it removed there.

import (
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
)

// checkRemovals returns a conflict if the undo takes back files that a call has written, and a file that the
// same call removed in another project stays away.
func (u *undoRun) checkRemovals() error {
	if u.request.Force {
		return nil
	}
	trees := u.journal.store.newTreeReader()
	written := map[hash]bool{}
	var writing []Step
	for _, step := range u.steps {
		if len(step.Others) > 0 && trees.addWritten(written, step, u.request.Options) {
			writing = append(writing, step)
		}
	}
	for _, h := range u.journal.sharedHistories(writing) {
		if err := u.checkRemovalsIn(h, written); err != nil {
			return err
		}
	}
	return nil
}

// addWritten adds the contents of the selected files that a step has created or changed, and reports whether
// there are any.
func (trees *treeReader) addWritten(written map[hash]bool, step Step, o Options) (writes bool) {
	trees.compare(step.Before, step.After, func(c change) bool {
		if c.after.isFile() && o.selects(c.path) {
			writes = true
			written[c.after.hash] = c.after.size > 0 && !c.after.wasNotStored()
		}
		return o.touches(c.path)
	})
	return writes
}

// checkRemovalsIn is [undoRun.checkRemovals] for one other project. written has the contents that the undo
// takes away.
func (u *undoRun) checkRemovalsIn(h sharedHistory, written map[hash]bool) error {
	defer func() { _ = h.store.objects.Release() }() // nothing was written
	if h.store.objects.Refresh() != nil {
		return nil
	}
	trees := h.store.newTreeReader()
	for _, step := range slices.Backward(h.shared) {
		run := h.takingBack(step, u.request.joint.runs)
		staysAway := func(c change) bool {
			isTakenBack := run != nil && run.request.selects(c.path) && trees.canRestore(c.before)
			return !isTakenBack && !h.hasBack(trees, step, c)
		}
		if c, isFound := trees.findRemoval(step, written, staysAway); isFound {
			return u.removalConflict(h, step, c.path, trees.canRestore(c.before))
		}
	}
	return nil
}

// hasBack reports whether a file that a step has removed is in its place again, by a later step or by hand.
func (h sharedHistory) hasBack(trees *treeReader, step Step, c change) bool {
	info, err := os.Lstat(c.path)
	if itself, _ := realPaths(c.path, nil); err != nil || !paths.Within(itself, c.path) {
		return false // a link on the way may lead to the moved file
	}
	if info.Mode().Type() == c.before.mode.Type() && info.Size() == c.before.size {
		if info.ModTime().UnixNano() == c.before.modified || hasContent(c.path, c.before.hash) {
			return true
		}
	}
	return slices.ContainsFunc(h.recent, func(later Step) bool {
		return later.ID > step.ID && shallowEqual(trees.lookup(later.After, c.path), c.before)
	})
}

// hasContent reports whether a file with some content lies at a path.
func hasContent(path string, content hash) bool {
	dir, err := files.Root(filepath.Dir(path))
	if err != nil {
		return false
	}
	defer dir.Close()
	f, err := files.Open(dir, filepath.Base(path), files.Reading)
	if err != nil {
		return false
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return err == nil && hash(sum.Sum(nil)) == content
}

// findRemoval returns a file that a step has removed, or has replaced while its content is among the written.
// A rename within the project is no removal. Nor is what goes from a dependency folder, or from a git folder
// that stays.
func (trees *treeReader) findRemoval(
	step Step, written map[hash]bool, counts func(change) bool,
) (found change, isFound bool) {
	renamed := trees.findMoves(step.Before, step.After).from
	trees.compare(step.Before, step.After, func(c change) bool {
		switch {
		case isFound || !c.before.exists() || renamed[c.path] != nil || c.before.has(flagDependency):
			return false
		case c.before.isDir():
			isToolsFolder := isListedAsOne(c) || isRepository(trees.children(c.before))
			return !isToolsFolder || !c.after.isDir()
		}
		isReplaced := c.after.hash != c.before.hash && written[c.before.hash]
		isGone := !c.after.isFile() || c.after.mode.Type() != c.before.mode.Type() || isReplaced
		if isGone && counts(c) {
			found, isFound = c, true
		}
		return false
	})
	return found, isFound
}

// hasRemovals reports whether the steps of a run have removed a file.
func (u *undoRun) hasRemovals() bool {
	trees := u.journal.store.newTreeReader()
	return slices.ContainsFunc(u.steps, func(step Step) bool {
		_, isFound := trees.findRemoval(step, nil, func(change) bool { return true })
		return isFound
	})
}

func (u *undoRun) removalConflict(h sharedHistory, step Step, path string, canRestore bool) *ConflictError {
	e := &ConflictError{Effect: "stores the files here before it removes them"}
	removed := "the same call removed or replaced " + quoteIfNeeded(path)
	if !canRestore {
		e.cause = removed + ", which was not stored, and what it made here may be all that remains of that"
		e.Remedy = "Move it back yourself"
		return e
	}
	e.cause = removed + ", and if it moved that here, the file would be in neither project"
	other := "step " + step.name() + ", in " + quoteIfNeeded(h.folder)
	switch {
	case h.isUndone(step):
		e.Remedy = "Put that file back yourself"
	case !u.hasRemovals():
		e.Remedy = "First undo " + other
	case u.request.ByUser: // with removals on both sides, the undo of the other step alone may be refused too
		e.Remedy = "First undo " + other + ". If that is refused too, force one undo and then do the other"
	default:
		own := ofSameCalls(u.steps, []Step{step})[0]
		e.Remedy = "Undo both steps whole and at once, as " + own.name() + idSeparator + step.name()
	}
	return e
}
