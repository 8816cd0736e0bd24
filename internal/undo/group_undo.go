package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/workspace"
)

// A jointUndo is what the parts of an undo in several projects share.
type jointUndo struct {
	runs []*undoRun
	// projects has the first folder of each project.
	projects []string
}

// Undo is [Journal.Undo] for all the projects. Without an id it takes back the last call, in each project
// that the call has changed. If one of them has a conflict or a refusal, it changes none.
func (g Group) Undo(ctx context.Context, o Options) (lines []string, _ error) {
	isNamed := o.ID+o.Since != ""
	if len(g.all()) == 1 && isNamed {
		return g.Active[0].Undo(ctx, o)
	}
	parts, err := g.split(o)
	if err == nil && !isNamed {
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
	if err == nil && o.Since != "" && len(parts) < len(g.all()) {
		lines = append(lines, "The steps of the other projects stay.")
	}
	return lines, err
}

// undoJointly tries all the parts, and then carries them out as one call. It holds the locks of all of
// them throughout.
func undoJointly(ctx context.Context, parts []part) (lines []string, _ error) {
	var journals []*Journal
	var joint jointUndo
	for _, p := range parts {
		journals = append(journals, p.journal)
		joint.projects = append(joint.projects, p.journal.Folder())
	}
	// Every process takes the locks in the same order.
	slices.SortFunc(journals, func(a, b *Journal) int { return cmp.Compare(a.store.dir, b.store.dir) })
	err := journals[0].workspace.Restore(ctx, func(restorer workspace.Restorer) error {
		return withLocksOf(ctx, journals, func() (err error) {
			began := time.Now()
			for _, p := range parts {
				joint.runs = append(joint.runs, &undoRun{
					journal: p.journal, restorer: restorer, request: request{Options: p.options, time: began},
				})
			}
			for _, u := range joint.runs {
				u.request.joint = joint
			}
			if err = tryAll(ctx, joint.runs); err == nil {
				lines, err = carryOutAll(context.WithoutCancel(ctx), joint.runs)
			}
			return err
		})
	})
	return lines, err
}

// withLocksOf calls do under the lock of each journal and that of its store.
func withLocksOf(ctx context.Context, journals []*Journal, do func() error) error {
	if len(journals) == 0 {
		return do()
	}
	j := journals[0]
	return j.withLock(ctx, func() error {
		return j.withStoreLock(ctx, func() error { return withLocksOf(ctx, journals[1:], do) })
	})
}

// tryAll chooses the steps of each run and plans it. It changes nothing, and fails if one of them would.
func tryAll(ctx context.Context, runs []*undoRun) error {
	for _, u := range runs {
		if err := u.chooseSteps(ctx); err != nil {
			return u.namingProject(err)
		}
	}
	for _, u := range runs {
		if err := u.checkRemovals(); err != nil {
			return u.namingProject(err)
		}
	}
	for _, u := range runs {
		err := u.prepare(ctx)
		if err = errors.Join(err, u.restoreModes()); err != nil {
			return u.namingProject(err)
		}
	}
	return nil
}

// carryOutAll carries out the runs that [tryAll] has passed. It stops at the first that fails, and its error
// then says what has been done. Runs that bring removed files back go first, so that a moved file is then
// in both projects rather than in neither.
func carryOutAll(ctx context.Context, runs []*undoRun) (lines []string, _ error) {
	var first, rest []*undoRun
	for _, u := range runs {
		if u.hasRemovals() {
			first = append(first, u)
		} else {
			rest = append(rest, u)
		}
	}
	isAnyDue := slices.ContainsFunc(runs, (*undoRun).changesFiles)
	for _, u := range slices.Concat(first, rest) {
		done, err := u.carryOutPart(ctx, isAnyDue)
		if err != nil && len(lines) > 0 {
			return nil, fmt.Errorf("%s\nBut %w", strings.Join(lines, "\n"), u.namingProject(err))
		} else if err != nil {
			return nil, u.namingProject(err)
		}
		lines = append(lines, done...)
	}
	return lines, nil
}

// carryOutPart plans anew, since projects can share a git folder that an earlier part has changed. As within
// one project, what cannot be brought back is an error only if the whole undo changes nothing.
func (u *undoRun) carryOutPart(ctx context.Context, isAnyDue bool) ([]string, error) {
	err := u.snapshot(ctx)
	if err == nil {
		err = u.prepare(ctx)
	}
	switch {
	case err != nil:
		return nil, errors.Join(err, u.restoreModes())
	case u.changesFiles():
		return u.apply(ctx)
	case isAnyDue && len(u.damaged) == 0:
		u.giveReceipt(nil)
		return append([]string{"Nothing was changed for " + u.subject()}, u.remarks()...), nil
	}
	return u.report(nil, nil)
}

func (u *undoRun) namingProject(err error) error {
	return fmt.Errorf("in %s: %w", quoteIfNeeded(u.journal.Folder()), err)
}
