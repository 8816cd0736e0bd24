package undo

// This file finds what the calls of some steps have done in other projects, granted or not.

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/statedir"
)

// A sharedHistory is the end of another project's history, from the first of some calls on.
type sharedHistory struct {
	folder string
	store  *store
	// recent has the steps since then, the oldest first. shared has those of them that the calls have made.
	recent, shared []Step
}

// sharedHistories returns the histories of the other projects in which the calls of some steps have made steps.
func (j *Journal) sharedHistories(own []Step) (found []sharedHistory) {
	var folders []string
	for _, step := range own {
		folders = append(folders, step.Others...)
	}
	stateRoot := filepath.Dir(j.settings.StateDir)
	for _, folder := range sortedSet(folders) {
		dir := filepath.Join(statedir.For(stateRoot, folder), storeName)
		h := sharedHistory{folder: folder, store: openStore(dir, 0)}
		h.store.namesProject.Store(true)
		h.recent = h.store.stepsSinceCalls(own)
		if h.shared = ofSameCalls(h.recent, own); len(h.shared) > 0 {
			found = append(found, h)
		}
	}
	return found
}

// stepsSinceCalls returns the store's steps that were made since the first call of some steps began.
func (s *store) stepsSinceCalls(others []Step) (steps []Step) {
	earliest := slices.MinFunc(others, func(a, b Step) int { return cmp.Compare(a.Call, b.Call) }).Call
	for _, id := range slices.Backward(s.stepIDs()) {
		step, err := s.step(id)
		if err != nil {
			continue
		}
		if step.Time.UnixNano() < earliest {
			break
		}
		steps = append(steps, step)
	}
	slices.Reverse(steps)
	return steps
}

// ofSameCalls returns those of the steps that were made by the same call as one of the others.
func ofSameCalls(steps, others []Step) []Step {
	isOfOtherCall := func(step Step) bool { return !slices.ContainsFunc(others, step.isOfSameCall) }
	return slices.DeleteFunc(slices.Clone(steps), isOfOtherCall)
}

// isUndone reports whether an undo that still holds has taken back the whole of a step.
func (h sharedHistory) isUndone(step Step) bool {
	return slices.ContainsFunc(h.recent, func(later Step) bool {
		undone := later.Undone
		isInRange := undone.First <= step.ID && step.ID <= undone.Last
		isCovered := isInRange && undone.Paths == "" && !slices.Contains(undone.Skipped, step.ID)
		return isCovered && later.ID > step.ID && !h.isUndone(later)
	})
}

// takingBack returns the one of the runs that takes back a step of this history, or nil.
func (h sharedHistory) takingBack(step Step, runs []*undoRun) *undoRun {
	for _, u := range runs {
		if u.journal.Folder() == h.folder && slices.Contains(numbersOf(u.steps), step.ID) {
			return u
		}
	}
	return nil
}

// stayingPartsRemarks names the steps of the same calls in other projects that the undo does not cover.
func (u *undoRun) stayingPartsRemarks() (lines []string) {
	if len(u.request.Paths) > 0 {
		return nil
	}
	for _, h := range u.journal.sharedHistories(u.steps) {
		staying := slices.DeleteFunc(h.shared, func(step Step) bool {
			return h.takingBack(step, u.request.joint.runs) != nil || h.isUndone(step)
		})
		if len(staying) > 0 {
			lines = append(lines, fmt.Sprintf("The same work also changed %s. That part stays: %s.",
				quoteIfNeeded(h.folder), stepRange(staying)))
		}
	}
	return lines
}
