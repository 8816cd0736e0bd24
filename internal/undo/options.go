package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
)

// Options say which changes are meant, and how they are taken back.
type Options struct {
	// ID names one step, and Since a step with all later ones. Both are as they were typed. With
	// neither, the last call that changed something is meant.
	ID, Since string
	// Paths, if any, are the absolute paths of the only files and folders that are meant.
	Paths []string
	// Force replaces files that have changed since their step. They are stored first.
	Force bool
	// ByUser says that the user is asking, and not the assistant.
	ByUser bool
	// Command is the command line with which the user can undo, for use in messages.
	Command string
	// Seen, if set, comes from an [Extent]. A range is then undone only if its steps are still the same.
	Seen string
	// OnReceipt, if set, is called for each project in which the undo has succeeded.
	OnReceipt func(Receipt)

	// joint is set for a part of an undo in several projects.
	joint jointUndo
	// call, if set, is the call that is meant when there is no id.
	call *authorship
}

// realPaths returns the real path of the entry at an absolute path, and the real path that the
// entry leads to. The two differ for a link. A network path outside the folders is returned as it
// is, because merely looking at it can send the user's credentials to its server.
func realPaths(path string, folders []string) (itself, target string) {
	if paths.IsRemote(path) && !paths.WithinAny(path, folders) {
		return path, path
	}
	target = paths.Real(path)
	if info, err := os.Lstat(path); err != nil || info.IsDir() || info.Mode().IsRegular() {
		return filepath.Join(paths.Real(filepath.Dir(path)), filepath.Base(target)), target
	}
	return filepath.Join(paths.Real(filepath.Dir(path)), filepath.Base(path)), target
}

func (o Options) check() error {
	const maxPaths = 1000
	if o.ID != "" && o.Since != "" {
		return errors.New("give either an id, for one step, or since, for a step and all later ones")
	}
	if len(o.Paths) > maxPaths {
		return fmt.Errorf("give at most %d paths; a folder stands for all that it holds", maxPaths)
	}
	return nil
}

// resolveOptions checks the options and replaces their paths with real ones. The path of a link
// means the link itself, unless it leads into the workspace from outside.
func (j *Journal) resolveOptions(o *Options) error {
	if err := o.check(); err != nil {
		return err
	}
	for i, path := range o.Paths {
		switch itself, target := realPaths(path, j.folders); {
		case paths.WithinAny(itself, j.folders):
			o.Paths[i] = itself
		case paths.WithinAny(target, j.folders):
			o.Paths[i] = target
		default:
			return fmt.Errorf("%s lies outside the workspace, where no changes are recorded", quoteIfNeeded(path))
		}
	}
	return nil
}

// A choice is the steps that a request means.
type choice struct {
	// steps are the steps to undo or show, the oldest first.
	steps []Step
	// skipped has the steps of a range that are left out, because they are a job's.
	skipped []Step
}

// choose returns the steps that the options mean. It fails if none of them changed a selected path.
func (j *Journal) choose(trees *treeReader, o Options) (c choice, err error) {
	switch {
	case o.ID != "":
		c.steps = make([]Step, 1)
		c.steps[0], err = j.store.stepByText(o.ID)
	case o.Since != "":
		if c, err = j.chooseSince(trees, o); err == nil {
			err = c.checkSeen(o.Seen)
		}
	default:
		c.steps, err = j.chooseLastCall(trees, o)
	}
	isTouching := func(step Step) bool { return trees.changesSelected(step, o) }
	if err == nil && !slices.ContainsFunc(c.steps, isTouching) && len(c.skipped) == 0 {
		err = fmt.Errorf("%s changed nothing at %s; the history lists what it did change",
			stepRange(c.steps), j.formatPaths(o.Paths))
	}
	return c, err
}

// changesSelected reports whether a step has changed any of the paths that the options select.
func (trees *treeReader) changesSelected(step Step, o Options) bool {
	return len(o.Paths) == 0 || slices.ContainsFunc(o.Paths, func(path string) bool {
		return !trees.deepEqual(trees.lookup(step.Before, path), trees.lookup(step.After, path))
	})
}

// busyJobs returns a test of whether a step is known to be the work of a job that is still running by
// itself, here or under another server. Such a step has a dev server's log, and is rarely what is meant.
func (j *Journal) busyJobs() (isBusy func(Step) bool) {
	jobs := unattendedJobs(j.currentCalls())
	for _, r := range j.otherRecords() {
		if !r.isDead {
			jobs = append(jobs, r.Jobs...)
		}
	}
	return func(step Step) bool { return step.Gated && step.NeedsID && slices.Contains(jobs, step.Call) }
}

// chooseSince returns a step and the later ones. It skips the steps of busy jobs. Without the gate it
// skips those of any job that has not succeeded, because they include whatever the user saved
// meanwhile. It skips no step of the same call as the first.
func (j *Journal) chooseSince(trees *treeReader, o Options) (c choice, _ error) {
	first, err := j.store.stepByText(o.Since)
	if err != nil {
		return c, err
	}
	c.steps = []Step{first}
	isBusy := j.busyJobs()
	for id := first.ID + 1; id < j.store.Next; id++ {
		step, err := j.store.step(id)
		if err != nil {
			return c, fmt.Errorf("step %d is no longer stored; give a later step, or single ids", id)
		}
		mayBeUsers := step.mayBeUsers() && !step.JobFinished
		isSkipped := mayBeUsers || isBusy(step)
		if !isSkipped || step.Call == first.Call {
			c.steps = append(c.steps, step)
		} else if trees.changesSelected(step, o) {
			c.skipped = append(c.skipped, step)
		}
	}
	return c, nil
}

// chooseLastCall returns the steps of the call that the options name. If they name none, that is the last call
// to have begun, among those of any server that changed something.
func (j *Journal) chooseLastCall(trees *treeReader, o Options) ([]Step, error) {
	steps := slices.DeleteFunc(j.store.steps(), func(step Step) bool {
		isOfOtherCall := o.call != nil && !o.call.isOfSameCall(step)
		return isOfOtherCall || !trees.changesSelected(step, o)
	})
	if len(steps) == 0 {
		return nil, j.noStepsError(o)
	}
	last := steps[0]
	for _, step := range steps {
		if step.Call >= last.Call {
			last = step
		}
	}
	isOfOtherCall := func(step Step) bool { return !step.isOfSameCall(last) }
	steps = slices.DeleteFunc(steps, isOfOtherCall)
	if slices.ContainsFunc(steps, j.busyJobs()) {
		return nil, fmt.Errorf("nothing was undone, because the latest is %s, a job that is still running. "+
			"Stop it, or look at the steps and give an id", last.heading())
	}
	if slices.ContainsFunc(steps, Step.mayBeUsers) {
		return nil, fmt.Errorf("nothing was undone, because the latest is %s. Look at the steps, and give an id",
			last.heading())
	}
	return steps, nil
}

func (j *Journal) noStepsError(o Options) error {
	if len(o.Paths) == 0 {
		return errors.New("no change has been recorded")
	}
	return fmt.Errorf("no stored step has changed %s; the history lists what was changed", j.formatPaths(o.Paths))
}

// stepRange names one step, or the first and the last of several.
func stepRange(steps []Step) string {
	if len(steps) == 1 {
		return "step " + steps[0].name()
	}
	return "steps " + steps[0].name() + " to " + steps[len(steps)-1].name()
}

// selects reports whether the request covers a path, with all that it holds.
func (o Options) selects(path string) bool {
	return len(o.Paths) == 0 || paths.WithinAny(path, o.Paths)
}

// touches reports whether the request covers a path, or something within it.
func (o Options) touches(path string) bool {
	holdsGiven := func(given string) bool { return paths.Within(given, path) }
	return o.selects(path) || slices.ContainsFunc(o.Paths, holdsGiven)
}
