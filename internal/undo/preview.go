package undo

// This file ties an undo to what its reader was shown first, and gives its result as data.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An Extent says how far the undo of a selection reaches, as of now.
type Extent struct {
	// Whole selects the same steps for [Group.Undo], with the parts in Others that are not left.
	Whole Options
	// Others has what the same calls have changed in other projects.
	Others []OtherPart
}

// An OtherPart is the steps that some calls have made in another project.
type OtherPart struct {
	Folder  string
	Numbers []int
	// IsLeft says that the steps cannot be undone together with the selection, because the project is not granted,
	// or because that would take more steps or fewer than the calls have made.
	IsLeft bool
}

// A Receipt says what an undo has done in one project.
type Receipt struct {
	Folder string
	// Number is that of the undo's own step, or 0 if nothing has changed. ID is the name of that step.
	Number int
	ID     string
	// Remarks are the lines of the report that say more than the step does.
	Remarks []string
}

// An Undone says what the step of an undo has taken back.
type Undone struct {
	First int `json:"first"`
	Last  int `json:"last"`
	// Skipped has the numbers between those that were left out.
	Skipped []int `json:"skipped,omitempty"`
	// Paths names the paths to which the undo was limited, if it was.
	Paths string `json:"paths,omitempty"`
}

// ExtentOf returns the extent of [Options.ID] or [Options.Since] in one of the group's journals. With
// [Options.Seen], it fails unless the extent is the one that was seen.
func (g Group) ExtentOf(ctx context.Context, j *Journal, o Options) (Extent, error) {
	own, err := j.chooseNow(ctx, o)
	if err != nil {
		return Extent{}, err
	}
	e := Extent{Whole: o.startingAt(own.steps[0].name())}
	e.Whole.Seen = own.mark()
	recent := j.store.stepsSinceCalls(own.steps)
	for _, h := range j.sharedHistories(own.steps) {
		if !slices.ContainsFunc(h.shared, func(step Step) bool { return !h.isUndone(step) }) {
			continue
		}
		p := OtherPart{Folder: h.folder, Numbers: numbersOf(h.shared), IsLeft: true}
		hasWholeCalls := len(ofSameCalls(recent, h.shared)) == len(ofSameCalls(own.steps, h.shared))
		i := slices.IndexFunc(g.Active, func(other *Journal) bool { return other.Folder() == h.folder })
		if hasWholeCalls && i >= 0 {
			first := h.shared[0].name()
			theirs, err := g.Active[i].chooseNow(ctx, o.startingAt(first))
			if err == nil && slices.Equal(numbersOf(theirs.steps), p.Numbers) {
				p.IsLeft = false
				e.Whole = e.Whole.startingAt(e.Whole.ID + e.Whole.Since + idSeparator + first)
				e.Whole.Seen += idSeparator + theirs.mark()
			}
		}
		e.Others = append(e.Others, p)
	}
	if o.Seen != "" && o.Seen != e.Whole.Seen {
		return Extent{}, errFurtherWork
	}
	return e, nil
}

// chooseNow is [Journal.choose] for an id or a range, with the history up to date.
func (j *Journal) chooseNow(ctx context.Context, o Options) (c choice, _ error) {
	if (o.ID == "") == (o.Since == "") {
		return c, errors.New("give either an id, for one step, or since, for a step and all later ones")
	}
	o.Paths, o.Seen = nil, ""
	err := j.browse(ctx, func(trees *treeReader) (err error) {
		j.store.countSteps()
		c, err = j.choose(trees, o)
		return err
	})
	return c, err
}

// startingAt returns the options with another id, in whichever of ID and Since they use.
func (o Options) startingAt(id string) Options {
	if o.ID != "" {
		o.ID = id
	} else {
		o.Since = id
	}
	return o
}

func numbersOf(steps []Step) (numbers []int) {
	for _, step := range steps {
		numbers = append(numbers, step.ID)
	}
	return numbers
}

// mark identifies the chosen steps. It changes if a step is added, and if a running call extends its own.
func (c choice) mark() string {
	var all strings.Builder
	for _, step := range c.steps {
		fmt.Fprintln(&all, step.ID, step.After)
	}
	return PathKey(all.String())
}

// checkSeen fails if a range no longer has the steps that [Options.Seen] stands for.
func (c choice) checkSeen(seen string) error {
	if seen == "" || slices.Contains(strings.Split(seen, idSeparator), c.mark()) {
		return nil
	}
	return errFurtherWork
}

var errFurtherWork = errors.New("there has been further work since these steps were shown. Look at them again")

// giveReceipt calls [Options.OnReceipt]. spans are those of the undo's own call.
func (u *undoRun) giveReceipt(spans []span) {
	if u.request.OnReceipt == nil {
		return
	}
	r := Receipt{Folder: u.journal.Folder(), Remarks: u.remarks()}
	if len(spans) > 0 {
		own := spans[len(spans)-1].step
		r.Number, r.ID = own.ID, own.name()
	}
	u.request.OnReceipt(r)
}

func (u *undoRun) undone() Undone {
	return Undone{
		First: u.steps[0].ID, Last: u.steps[len(u.steps)-1].ID,
		Skipped: numbersOf(u.skipped), Paths: u.journal.formatPaths(u.request.Paths),
	}
}
