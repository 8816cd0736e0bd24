package undo

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/undo/openfiles"
)

// This file turns the change between two snapshots into a step of the history.

// An undoPreview says what undoing a step right after it would achieve.
type undoPreview struct {
	// isUndoable says that something would change.
	isUndoable bool
	notStored  []omission
}

// previewUndo plans the undo of a step. It returns the zero preview if the step's trees are lost.
func previewUndo(trees *treeReader, step Step) undoPreview {
	p, err := makePlan(trees, []Step{step}, step.After, request{})
	if err != nil {
		return undoPreview{}
	}
	o := undoPreview{isUndoable: p.want != step.After, notStored: p.notStored}
	for _, path := range p.userGitFolders {
		o.notStored = append(o.notStored, omission{path: path})
	}
	for _, path := range step.Outside {
		o.notStored = append(o.notStored, omission{path: path, isLoss: true})
	}
	return o
}

// isWorthKeeping reports whether a step belongs in the history. A step that cannot be undone does,
// so that an undo without an id does not reach past it. The exceptions are changes that nobody
// intends: Python's bytecode, and what a job rewrites in dependency folders.
func isWorthKeeping(step Step, o undoPreview) bool {
	return o.isUndoable || slices.ContainsFunc(o.notStored, func(one omission) bool {
		isSideEffect := step.NeedsID && !one.isLoss
		return !isSideEffect && filepath.Base(one.path) != bytecodeFolder
	})
}

// record saves a step if it is worth keeping, and adds it to the reports of its calls.
func (j *Journal) record(step Step, authors []callStatus) error {
	if step.Before == step.After && len(step.Outside) == 0 {
		return nil
	}
	trees := j.store.newTreeReader()
	o := previewUndo(trees, step)
	if isWorthKeeping(step, o) || slices.ContainsFunc(authors, func(c callStatus) bool { return c.isUndo }) {
		if err := j.saveStep(trees, &step, authors[0].call); err != nil {
			return err
		}
		_ = j.tellFirstStore(step) // an error here would have the next snapshot record the step again
	}
	kept := j.noteKeptFiles(trees, step)
	for _, c := range authors {
		c.call.addSpan(span{step, o, kept})
		c.call.lastStep = cmp.Or(step.ID, c.call.lastStep)
		if c.isJob && step.NeedsID && step.ID != 0 && step.Call == c.began.UnixNano() {
			c.call.jobSteps = slices.Compact(append(c.call.jobSteps, step.ID))
		}
	}
	return nil
}

// addSpan adds a span to the call's next report. It joins the two oldest spans when there are too
// many, which happens to a job whose report nobody asks for.
func (c *Call) addSpan(s span) {
	if len(c.spans) >= maxSteps {
		// Between two gated steps lies the work of others, so there the oldest is dropped.
		if !s.step.Gated {
			c.spans[1].step.Before = c.spans[0].step.Before
		}
		c.spans = slices.Delete(c.spans, 0, 1)
	}
	c.spans = append(c.spans, s)
}

// saveStep gives a step an id and writes it. If nothing has come between it and the same job's last
// step, it extends that step, so that polling a job does not fill the history.
func (j *Journal) saveStep(trees *treeReader, step *Step, c *Call) error {
	if !step.NeedsID {
		step.Mapped = j.mappedFiles(trees, *step)
	}
	if step.Gated {
		if isExtended, err := j.extendOwnStep(step, c); isExtended || err != nil {
			return err
		}
	}
	if !step.mayBeUsers() {
		return j.store.addStep(step)
	}
	j.growing.update(trees, *step)
	last, err := j.store.step(j.store.Next - 1)
	isOfSameJob := err == nil && last.authorship == step.authorship && slices.Equal(last.By, step.By)
	if !isOfSameJob || !trees.deepEqual(rootEntry(last.After), rootEntry(step.Before)) {
		return j.store.addStep(step)
	}
	step.ID = last.ID
	last.After = step.After
	last.Time = step.Time
	return j.store.writeStep(last)
}

// markSucceededJobs sets [Step.JobFinished] in the steps of the jobs that have succeeded.
func (j *Journal) markSucceededJobs(calls []callStatus) {
	for _, c := range calls {
		if !c.hasEnded || !c.hasSucceeded {
			continue
		}
		for _, id := range c.call.jobSteps {
			if step, err := j.store.step(id); err == nil && step.Session == j.session {
				step.JobFinished = true
				_ = j.store.writeStep(step) // after a failure, the step can still be undone by its id
			}
		}
		c.call.jobSteps = nil
	}
}

// mappedFiles returns the files that a step has removed or replaced while a program had them
// mapped for writing. Asking the system takes some milliseconds, so that is done only if the
// step has removed a file, or changed one that is not text.
func (j *Journal) mappedFiles(trees *treeReader, step Step) []string {
	const maxRead = 20
	isDue := false
	read := 0
	trees.compare(step.Before, step.After, func(c change) bool {
		if c.before.mode.IsRegular() && trees.isStored(c.before) && !isDue {
			content, isSmall := trees.content(c.before, maxDiffSize)
			read++
			isDue = !c.after.exists() || !isSmall || read > maxRead || text.SniffQuickly(content).Binary
		}
		return openfiles.Supported && !isDue && c.before.isDir() && !isDotGit(c.path)
	})
	if !isDue {
		return nil
	}
	mapped := slices.Sorted(maps.Keys(openfiles.Mapped(j.folders)))
	mapped = slices.DeleteFunc(mapped, func(path string) bool {
		before := trees.lookup(step.Before, path)
		return !before.isFile() || shallowEqual(before, trees.lookup(step.After, path))
	})
	return mapped[:min(len(mapped), maxListed)]
}
