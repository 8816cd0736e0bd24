package undo

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/statedir"
)

// A jointUndo is what the parts of an undo in several projects share.
type jointUndo struct {
	// began is the start of the undo's own call in each project.
	began time.Time
	// projects has the first folder of each project.
	projects []string
	// isTrial has a part stop before its first change.
	isTrial bool
}

// Undo is [Journal.Undo] for all the projects. Without an id it takes back the last call, in each project
// that the call has changed. If one of them has a conflict or a refusal, it changes none.
func (g Group) Undo(ctx context.Context, o Options) (lines []string, _ error) {
	if len(g.all()) == 1 {
		return g.Active[0].Undo(ctx, o)
	}
	parts, err := g.split(o)
	if err == nil && o.ID+o.Since == "" {
		parts, err = g.partsOfLastCall(ctx, parts)
	}
	if err != nil {
		return nil, err
	}
	if len(parts) == 1 {
		lines, err = parts[0].journal.Undo(ctx, parts[0].options)
	} else {
		lines, err = undoJointly(ctx, parts)
	}
	if err == nil && o.Since != "" {
		lines = append(lines, "The steps of the other projects stay.")
	}
	return lines, err
}

// partsOfLastCall returns those of the parts in which the assistant's last call has a step. If there is
// no such call it returns the first, whose journal then says why.
func (g Group) partsOfLastCall(ctx context.Context, parts []part) (chosen []part, _ error) {
	steps, err := g.stepsOf(ctx, parts)
	if err != nil {
		return nil, err
	}
	// As within one project, the steps of ended servers count only if this one has made none.
	isOwn := func(step groupStep) bool { return step.Session == step.part.journal.session }
	counts := isOwn
	if !slices.ContainsFunc(steps, isOwn) {
		isLive := map[string]bool{}
		for _, p := range parts {
			for _, r := range liveRecords(p.journal.store.dir) {
				isLive[filepath.Base(r.file)] = isLive[filepath.Base(r.file)] || !r.isDead
			}
		}
		counts = func(step groupStep) bool { return !step.ByUser && !isLive[step.Session] }
	}
	counted := slices.DeleteFunc(slices.Clone(steps), func(step groupStep) bool { return !counts(step) })
	if len(counted) == 0 && len(steps) > 0 {
		return nil, errOthersSteps
	} else if len(counted) == 0 {
		return parts[:1], nil
	}
	last := slices.MaxFunc(counted, func(a, b groupStep) int { return cmp.Compare(a.Call, b.Call) })
	for _, step := range counted {
		j := step.part.journal
		if !step.isOfSameCall(last.Step) || indexOfPart(chosen, j) >= 0 {
			continue
		}
		if slices.Contains(g.Withdrawn, j) {
			return nil, fmt.Errorf("nothing was undone, because the latest is step %s, and %w. "+
				"To undo another step, give its id", step.name(), j.withdrawnError())
		}
		chosen = append(chosen, step.part)
	}
	return chosen, nil
}

func (a authorship) isOfSameCall(other Step) bool {
	return a.Call == other.Call && a.Session == other.Session
}

// undoJointly tries all the parts, and then carries them out as one call.
func undoJointly(ctx context.Context, parts []part) (lines []string, _ error) {
	joint := jointUndo{began: time.Now(), isTrial: true}
	for _, p := range parts {
		joint.projects = append(joint.projects, p.journal.Folder())
	}
	var due []part
	var remarks []string
	for _, p := range parts {
		p.options.joint = joint
		said, err := p.journal.Undo(ctx, p.options)
		switch {
		case err != nil:
			return nil, fmt.Errorf("in %s: %w", quoteIfNeeded(p.journal.Folder()), err)
		case len(said) > 0:
			remarks = append(remarks, "In "+quoteIfNeeded(p.journal.Folder())+": "+strings.Join(said, "\n"))
		default:
			due = append(due, p)
		}
	}
	if len(due) == 0 {
		return nil, fmt.Errorf("nothing was undone.\n%s", strings.Join(remarks, "\n"))
	}
	for _, p := range due {
		p.options.joint.isTrial = false
		done, err := p.journal.Undo(context.WithoutCancel(ctx), p.options)
		if err != nil {
			return nil, fmt.Errorf("%sin %s: %w", strings.Join(append(lines, ""), "\n"),
				quoteIfNeeded(p.journal.Folder()), err)
		}
		lines = append(lines, done...)
	}
	return append(lines, remarks...), nil
}

// trialResult returns nothing if the plan changes something, and otherwise the words for why it does not.
func (u *undoRun) trialResult() []string {
	if u.plan.want != u.journal.root {
		return nil
	}
	lines, err := u.report(nil, nil)
	if err != nil {
		return []string{err.Error()}
	}
	return lines
}

// checkArrivals returns a conflict if the undo would take away a file that the same call has moved here
// from another project, where it is not coming back.
func (u *undoRun) checkArrivals() error {
	var projects []string
	for _, step := range u.steps {
		projects = append(projects, step.Others...)
	}
	if len(projects) == 0 || u.request.Force {
		return nil
	}
	arrived := map[hash]bool{}
	for _, step := range u.steps {
		u.trees.compare(step.Before, step.After, func(c change) bool {
			if c.after.isFile() && c.after.size > 0 && u.request.selects(c.path) {
				arrived[c.after.hash] = true
			}
			return u.request.touches(c.path)
		})
	}
	if len(arrived) == 0 {
		return nil
	}
	for _, project := range sortedSet(projects) {
		if err := u.checkDepartures(project, arrived); err != nil {
			return err
		}
	}
	return nil
}

// checkDepartures is [undoRun.checkArrivals] for the history of one other project. arrived has the
// contents that the steps have brought here. What was not stored there may have become any of them.
func (u *undoRun) checkDepartures(project string, arrived map[hash]bool) error {
	stateRoot := filepath.Dir(u.journal.settings.StateDir)
	other := openStore(filepath.Join(statedir.For(stateRoot, project), storeName), 0)
	other.namesProject.Store(true)
	defer func() { _ = other.objects.Release() }() // nothing was written
	steps := other.stepsOfCalls(u.steps)
	if len(steps) == 0 || other.objects.Refresh() != nil {
		return nil
	}
	comesBack := slices.Contains(u.request.joint.projects, project)
	trees := other.newTreeReader()
	for _, step := range steps {
		var conflict *ConflictError
		trees.compare(step.Before, step.After, func(c change) bool {
			// What a tool replaces within .git or a dependency folder has not moved anywhere.
			isToolsWork := c.after.exists() && isListedAsOne(c)
			if conflict != nil || !c.before.exists() || isToolsWork {
				return false
			}
			if !c.before.isFile() || c.after.exists() {
				return true
			}
			isLost := !trees.isStored(c.before) && !other.isKept(c.before)
			staysAway := arrived[c.before.hash] && !comesBack
			isAtRisk := isLost || staysAway
			if isAtRisk && !paths.Taken(c.path) {
				conflict = departureConflict(c.path, project, step, isLost)
			}
			return false
		})
		if conflict != nil {
			return conflict
		}
	}
	return nil
}

func departureConflict(path, project string, step Step, isLost bool) *ConflictError {
	e := &ConflictError{
		cause:  "the same call moved " + quoteIfNeeded(path) + " here, so the file would be in neither project",
		Remedy: "First undo step " + step.name() + ", in " + quoteIfNeeded(project),
		Effect: "stores the file before it removes it",
	}
	if isLost {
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
