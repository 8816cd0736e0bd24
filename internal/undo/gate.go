package undo

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// Where commands change files through the jail's write gate, it is known who changed what. Each
// call then gets a step of its own, which leads from the new snapshot without that call's changes
// to the new snapshot. What no call has changed is the user's, and is the same on both sides.

// BeginGated is [Journal.Begin] for a command in a jail that tracks writes. The command must be given
// [Call.WriteLog]. From then on, every command of the journal must be begun in this way.
func (j *Journal) BeginGated(ctx context.Context, label string) (*Call, error) {
	c := j.newCall(label)
	c.log = &jail.WriteLog{Folders: j.folders, LastLook: j.lastLook, LargeSize: largeFile}
	return c, j.begin(ctx, c)
}

// WriteLog returns the log for the call's command, or nil unless [Journal.BeginGated] began it.
func (c *Call) WriteLog() *jail.WriteLog {
	if c == nil {
		return nil
	}
	return c.log
}

// An ownStep is a step that holds only what its authors have done, and has no id yet.
type ownStep struct {
	Step
	authors []callStatus
	// isOverwritten says that somebody else has since changed a path that the step changes.
	isOverwritten bool
}

// recordGated saves a step for each of the calls, which have run between the journal's root and now.
func (j *Journal) recordGated(s *scan, now hash, calls []callStatus) error {
	trees := j.store.newTreeReader()
	steps := j.ownSteps(s, trees, now, calls)
	if s.err != nil {
		return s.err
	}
	// A step comes before one that builds on it. Jobs come early, as their last step may be extended.
	rank := func(step ownStep) int {
		return slices.Index([]bool{step.isOverwritten, step.NeedsID, true}, true)
	}
	slices.SortStableFunc(steps, func(a, b ownStep) int { return rank(a) - rank(b) })
	for _, step := range steps {
		if trees.err != nil {
			// The old root is damaged, so nothing can be taken apart.
			step.Step = j.newStep(step.authors)
			step.After = now
			step.Shared = true
		}
		if err := j.putRoots(trees, step.Step); err != nil {
			return err
		}
		if err := j.record(step.Step, step.authors); err != nil {
			return err
		}
	}
	for _, c := range calls {
		c.call.writes = unsettledWrites(c.call.writes, j.polled)
	}
	return nil
}

// ownSteps returns one step for each command, one for an undo, and one for all file tools together.
func (j *Journal) ownSteps(s *scan, trees *treeReader, now hash, calls []callStatus) (steps []ownStep) {
	versions := j.newOldVersions(s, trees, now)
	var fileTools []callStatus
	for _, c := range calls {
		step := j.newOwnStep(now, c)
		switch {
		case c.isUndo:
			step.Before = c.call.withoutUndo(trees, now)
		case c.call.log == nil:
			fileTools = append(fileTools, c)
			continue
		case c.call.hasLostWrites:
			// The jail has died with its record, so all that has changed may be the command's.
			step.Gated = false
			step.Shared = true
		default:
			newReplay(versions, &step).run(c.call.writes)
		}
		steps = append(steps, step)
	}
	if len(fileTools) == 0 {
		return steps
	}
	step := j.newOwnStep(now, fileTools...)
	step.Before = j.withoutFileTools(trees, now, fileTools)
	if slices.ContainsFunc(fileTools, func(c callStatus) bool { return c.missedSnapshot }) {
		step.authorship = j.newStep(fileTools).authorship
	}
	return append(steps, step)
}

// newOwnStep returns a step by these calls from the journal's root to now.
func (j *Journal) newOwnStep(now hash, authors ...callStatus) ownStep {
	step := j.newStep(authors)
	step.After = now
	step.Gated = true
	step.Shared = false
	step.NeedsID = mainCall(authors).isJob
	return ownStep{Step: step, authors: authors}
}

func (j *Journal) putRoots(trees *treeReader, step Step) error {
	return errors.Join(j.store.putAdded(trees, rootEntry(step.Before)), j.store.putAdded(trees, rootEntry(step.After)))
}

// takeWrites adds to the calls' writes those that their commands have made since the last snapshot. It
// comes after the scan, so that the scan has seen no change that is not among them.
//
// A folder that was renamed during the scan may be in the root now under both names, or neither. The
// latest changes are then scanned once more while the commands pause. takeWrites returns the final root.
func (s *scan) takeWrites(now hash, calls []callStatus) hash {
	take := func() (hasLateMove bool) {
		isLateMove := func(w jail.Write) bool { return w.IsMove && !w.Until.Before(s.polled) }
		for _, c := range calls {
			if c.call.log == nil {
				continue
			}
			writes, err := c.call.log.Take(s.polled)
			c.call.writes = append(c.call.writes, writes...)
			c.call.hasLostWrites = err != nil
			hasLateMove = hasLateMove || slices.ContainsFunc(writes, isLateMove)
		}
		return hasLateMove
	}
	if !take() {
		return now
	}
	for _, c := range calls {
		if c.call.log != nil {
			c.call.log.Pause()
		}
	}
	s.dirty = &dirtyPaths{}
	s.pollChanges()
	now = s.pass(now, s.dirty)
	s.dirty.flags |= scanDeep // for the next snapshot, if this one fails
	take()
	return now
}

// unsettledWrites returns the writes that a scan may have missed because they were made after it had
// begun. They are looked at again with the next snapshot.
func unsettledWrites(writes []jail.Write, scanned time.Time) (unsettled []jail.Write) {
	hasMove := slices.ContainsFunc(writes, func(w jail.Write) bool { return w.IsMove && !w.Until.Before(scanned) })
	for _, w := range writes {
		// The jail itself reports a file again that is still open.
		if w.Until.Before(scanned) || w.Now == "" {
			continue
		}
		w.IsContinued = true
		// The snapshot has the path at its new place, unless a move is unsettled too.
		if !w.IsMove && !hasMove {
			w.Path = w.Now
		}
		unsettled = append(unsettled, w)
	}
	return unsettled
}

// withoutUndo returns the root now without the edits that an undo has planned.
func (c *Call) withoutUndo(trees *treeReader, now hash) hash {
	// The planned trees exist only in the undo's memory.
	for h, content := range c.undo.trees.added {
		trees.added[h] = content
	}
	return trees.transplant(now, c.undo.plan.want, c.journal.root)
}

// withoutFileTools returns the root now with the paths that some file tools have named as they were.
func (j *Journal) withoutFileTools(trees *treeReader, now hash, calls []callStatus) hash {
	var named []string
	for _, c := range calls {
		named = append(named, c.paths...)
	}
	if len(named) == 0 {
		return now
	}
	for _, folder := range j.folders {
		named = append(named, join(folder, trashName))
	}
	before := trees.newDraft(now)
	for _, path := range named {
		if !paths.WithinAny(path, j.folders) {
			continue
		}
		before.put(path, trees.lookup(j.root, path))
		// A tool makes the folders on the way to a new file.
		for dir := filepath.Dir(path); paths.WithinAny(dir, j.folders); dir = filepath.Dir(dir) {
			if trees.lookup(j.root, dir).exists() || before.isFilledFolder(before.find(dir)) {
				break
			}
			before.remove(dir)
		}
	}
	return before.finish()
}

// joinSteps returns first and then second, which are by the same call, as one step. isExact is false
// if somebody else has changed a path of either between them.
func (trees *treeReader) joinSteps(first, second Step) (joined Step, isExact bool) {
	joined = first
	joined.Time = second.Time
	joined.Before = trees.transplant(second.Before, first.After, first.Before)
	between := trees.transplant(joined.Before, first.Before, first.After)
	joined.After = trees.transplant(between, second.Before, second.After)
	joined.Mapped = sortedSet(slices.Concat(first.Mapped, second.Mapped))
	joined.Outside = sortedSet(slices.Concat(first.Outside, second.Outside))
	joined.SharedGit = sortedSet(slices.Concat(first.SharedGit, second.SharedGit))
	isEqual := func(a, b hash) bool { return trees.deepEqual(rootEntry(a), rootEntry(b)) }
	withoutSecond := trees.transplant(first.After, second.After, second.Before)
	return joined, isEqual(between, second.Before) && isEqual(withoutSecond, first.After) && trees.err == nil
}

// extendOwnStep adds a step to the last one of the same call, if that loses nothing, and gives it
// that id. So a call keeps one step however many snapshots other calls cause. A job's step is only
// extended while it is the latest, so that the history shows what the job did after another step.
func (j *Journal) extendOwnStep(step *Step, c *Call) (isExtended bool, _ error) {
	if step.NeedsID && c.lastStep != j.store.Next-1 {
		return false, nil
	}
	last, err := j.store.step(c.lastStep)
	if err != nil || last.authorship != step.authorship {
		return false, nil
	}
	trees := j.store.newTreeReader()
	joined, isExact := trees.joinSteps(last, *step)
	if !isExact {
		return false, nil
	}
	if err := j.putRoots(trees, joined); err != nil {
		return false, err
	}
	step.ID = joined.ID
	return true, j.store.writeStep(joined)
}
