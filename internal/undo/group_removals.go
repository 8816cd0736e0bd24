package undo

// This file keeps an undo from removing a file that a call has moved here from another project. A file can be
// renamed and edited on the way, so any file that the call wrote here may be one that it removed there.

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/statedir"
)

// checkRemovals returns a conflict if the undo takes back files that a call has written, and a file that the
// same call removed in another project stays away. together has the planned runs of a joint undo.
func (u *undoRun) checkRemovals(together []*undoRun) error {
	if u.request.Force || !u.changesFiles() {
		return nil
	}
	var writing []Step
	var projects []string
	for _, step := range u.steps {
		if len(step.Others) > 0 && u.trees.writesSelected(step, u.request.Options) {
			writing = append(writing, step)
			projects = append(projects, step.Others...)
		}
	}
	comesBack := func(path string) bool {
		restores := func(run *undoRun) bool { return run.trees.lookup(run.plan.want, path).exists() }
		return paths.Taken(path) || slices.ContainsFunc(together, restores)
	}
	for _, project := range sortedSet(projects) {
		if err := u.checkRemovalsIn(project, writing, comesBack); err != nil {
			return err
		}
	}
	return nil
}

// writesSelected reports whether a step has created or changed a file that the options select.
func (trees *treeReader) writesSelected(step Step, o Options) (writes bool) {
	trees.compare(step.Before, step.After, func(c change) bool {
		if c.after.isFile() && o.selects(c.path) {
			writes = true
		}
		return !writes && o.touches(c.path)
	})
	return writes
}

// checkRemovalsIn is [undoRun.checkRemovals] for what the calls of some steps have done in one other project.
func (u *undoRun) checkRemovalsIn(project string, own []Step, comesBack func(path string) bool) error {
	stateRoot := filepath.Dir(u.journal.settings.StateDir)
	other := openStore(filepath.Join(statedir.For(stateRoot, project), storeName), 0)
	other.namesProject.Store(true)
	defer func() { _ = other.objects.Release() }() // nothing was written
	steps := other.stepsOfCalls(own)
	if len(steps) == 0 || other.objects.Refresh() != nil {
		return nil
	}
	trees := other.newTreeReader()
	for _, step := range steps {
		if c, isFound := trees.findRemoval(step, comesBack); isFound {
			return removalConflict(c.path, project, step, trees.canRestore(c.before))
		}
	}
	return nil
}

// findRemoval returns a file that a step has removed, and that does not come back. A rename within the project
// is no removal, and nor is what a tool replaces within a git folder or a dependency folder.
func (trees *treeReader) findRemoval(step Step, comesBack func(path string) bool) (found change, isFound bool) {
	renamed := trees.findMoves(step.Before, step.After).from
	trees.compare(step.Before, step.After, func(c change) bool {
		if isFound || !c.before.exists() || renamed[c.path] != nil {
			return false
		}
		if c.after.exists() && c.before.isDir() {
			return !isListedAsOne(c) && !isRepository(trees.children(c.before))
		}
		if c.before.isFile() && !c.after.exists() && !comesBack(c.path) {
			found, isFound = c, true
		}
		return true
	})
	return found, isFound
}

func removalConflict(path, project string, step Step, canRestore bool) *ConflictError {
	e := &ConflictError{
		cause: "the same call removed " + quoteIfNeeded(path) +
			", and if it moved that here, the file would be in neither project",
		Remedy: "First undo step " + step.name() + ", in " + quoteIfNeeded(project),
		Effect: "stores the file before it removes it",
	}
	if !canRestore {
		e.cause = "the same call removed " + quoteIfNeeded(path) + ", which was not stored, " +
			"and what it made here may be all that remains of that"
		e.Remedy = "Move it back yourself"
	}
	return e
}

// stepsOfCalls returns the store's steps that were made by the same calls as some steps of another store.
func (s *store) stepsOfCalls(others []Step) (steps []Step) {
	earliest := slices.MinFunc(others, func(a, b Step) int { return cmp.Compare(a.Call, b.Call) }).Call
	for _, id := range slices.Backward(s.stepIDs()) {
		step, err := s.step(id)
		if err == nil && step.Time.UnixNano() < earliest {
			break
		}
		if err == nil && slices.ContainsFunc(others, step.isOfSameCall) {
			steps = append(steps, step)
		}
	}
	return steps
}
