package undo

import (
	"context"
	"fmt"
	"slices"
)

// History is [Journal.History] for all the projects. It lists their steps together, by time.
func (g Group) History(ctx context.Context, o Options, l Listing) error {
	if len(g.all()) == 1 {
		return g.Active[0].History(ctx, o, l)
	}
	parts, err := g.split(o)
	if err != nil {
		return err
	}
	if o.ID+o.Since == "" {
		isWithdrawn := func(p part) bool { return slices.Contains(g.Withdrawn, p.journal) }
		return g.showSteps(ctx, slices.DeleteFunc(parts, isWithdrawn), l)
	}
	for _, p := range parts {
		l.Show("In " + quoteIfNeeded(p.journal.Folder()) + ":")
		if err := p.journal.History(ctx, p.options, l); err != nil {
			return err
		}
	}
	return nil
}

// A groupStep is a step, with the part that has selected it.
type groupStep struct {
	Step
	part part
}

// stepsOf returns the steps that the parts select. Those of each part stay in their order.
func (g Group) stepsOf(ctx context.Context, parts []part) ([]groupStep, error) {
	lists := make([][]groupStep, len(parts))
	err := inParallel(parts, func(i int, p part) error {
		steps, err := g.selectedSteps(ctx, p)
		for _, step := range steps {
			lists[i] = append(lists[i], groupStep{step, p})
		}
		return err
	})
	return slices.Concat(lists...), err
}

func (g Group) showSteps(ctx context.Context, parts []part, l Listing) error {
	steps, err := g.stepsOf(ctx, parts)
	if err != nil {
		return err
	}
	slices.SortStableFunc(steps, func(a, b groupStep) int { return a.Time.Compare(b.Time) })
	older := max(0, len(steps)-l.Steps)
	var shown *Journal
	for _, step := range slices.Backward(steps[older:]) {
		j := step.part.journal
		if j != shown {
			l.Show("In " + quoteIfNeeded(j.Folder()) + ":")
			shown = j
		}
		err := j.withLock(ctx, func() error {
			if err := j.store.objects.Refresh(); err != nil {
				return err
			}
			j.showSteps(j.newHistoryReader(), []Step{step.Step}, step.part.options, l)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if older > 0 {
		l.Show(fmt.Sprintf("%d older steps are kept too. For those of one project, give its folder as a path.", older))
	}
	return nil
}
