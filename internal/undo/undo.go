package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/undo/openfiles"
	"github.com/termjail/termjail/internal/workspace"
)

// A ConflictError says what stands in the way of an undo without [Options.Force].
type ConflictError struct {
	cause string
	// Remedy is what the reader can do instead of using force.
	Remedy string
	// Effect says what force would do.
	Effect string
	// IsNewerWork says that the cause is a later change to the same files or repositories.
	IsNewerWork bool
}

func (e *ConflictError) Error() string { return "nothing was undone, because " + e.cause }

// A RefusalError says why the rules do not let a step be undone.
type RefusalError struct{ error }

// Undo takes back the changes that the options select, and records that as a step of its own. It
// returns the lines of its report.
func (j *Journal) Undo(ctx context.Context, o Options) (lines []string, err error) {
	if err := j.resolveOptions(&o); err != nil {
		return nil, err
	}
	// An undo can remove the stash that has the user's edit to a protected file.
	defer held.ClearOutdatedMarksIn(j.settings.StateDir)
	err = j.workspace.Restore(ctx, func(restorer workspace.Restorer) error {
		return j.withLock(ctx, func() error {
			// Under the store's lock, no other journal collects what is being read.
			return j.withStoreLock(ctx, func() (err error) {
				u := &undoRun{journal: j, restorer: restorer, request: request{Options: o, time: time.Now()}}
				lines, err = u.run(ctx)
				return err
			})
		})
	})
	return lines, err
}

// An undoRun is one undo in progress.
type undoRun struct {
	journal  *Journal
	restorer workspace.Restorer
	request  request
	choice

	trees *treeReader
	plan  plan
	moves moves
	// backups has the files that are stored, even over the cap, because they are about to be
	// replaced.
	backups *dirtyPaths
	// replacedBytes is the size of those files, whenever they were stored.
	replacedBytes int64
	// originalModes has the old mode of each folder in the request's madeReadable.
	originalModes []fs.FileMode
	// damaged has the paths whose stored copy was found damaged.
	damaged []string
}

// run chooses the steps, prepares a plan, carries it out and reports. The caller holds all the
// locks.
func (u *undoRun) run(ctx context.Context) ([]string, error) {
	if err := u.chooseSteps(ctx); err != nil {
		return nil, err
	}
	if err := u.checkRemovals(); err != nil {
		return nil, err
	}
	switch err := u.prepare(ctx); {
	case err != nil:
		return nil, errors.Join(err, u.restoreModes())
	case u.changesFiles():
		return u.apply(ctx)
	}
	return u.report(nil, nil)
}

// chooseSteps brings the history up to date, and finds the steps that the request means.
func (u *undoRun) chooseSteps(ctx context.Context) error {
	j := u.journal
	// A write through another hard link, or from another machine, raises no event.
	j.dirty.flags |= scanDeep
	err := u.snapshot(ctx) // it may import the steps of an older store
	if err = errors.Join(err, j.store.checkImported()); err != nil {
		return err
	}
	if u.choice, err = j.choose(j.store.newTreeReader(), u.request.Options); err != nil {
		return err
	}
	u.request.history = j.store.steps()
	u.request.home, _ = os.UserHomeDir() // without a home, the jail expands no ~ either
	return nil
}

// changesFiles reports whether the plan differs from the workspace as it is.
func (u *undoRun) changesFiles() bool { return u.plan.want != u.journal.root }

// apply makes the workspace match the plan. It does so as a call of its own, so that the undo
// becomes a step, even if this process is killed half way.
func (u *undoRun) apply(ctx context.Context) ([]string, error) {
	j := u.journal
	c := j.newCall(u.label())
	c.isUndo = true
	c.undo = u
	excess := min(u.replacedBytes, j.store.objects.Used()-j.store.capacity.percent(workspacePercent))
	if excess > 0 {
		c.isOverCap = true
		j.store.Excess += excess
		j.store.capacity.limit += excess
	}
	j.startCall(c)
	if joint := u.request.joint; len(joint.runs) > 0 {
		c.join(u.request.time, joint.projects)
	}
	a := &applier{undoRun: u}
	// The live record and the backups must both be written before anything changes.
	err := errors.Join(j.writeLiveRecord(), j.store.objects.Sync())
	if err == nil {
		err = a.moveAside(u.moves)
	}
	if err != nil {
		c.Abort()
		return nil, fmt.Errorf("nothing was undone, because %w", err)
	}
	u.walkEdits(a)
	for _, kept := range a.restoredKept {
		_ = os.Remove(kept) // a file that stays expires
	}
	c.update(func() { c.hasEnded = true })
	calls := j.currentCalls()
	j.pollChanges()
	if err := j.snapshotLocked(context.WithoutCancel(ctx), calls, neverCollect); err != nil {
		err = errors.Join(err, j.dropEndedCalls(calls, err))
		return nil, fmt.Errorf("the files were put back, but that could not be recorded: %w", err)
	}
	return u.report(c.spans, a.failures)
}

// walkEdits tells an editor the edits that lead from the workspace as it is to the plan.
func (u *undoRun) walkEdits(e editor) {
	editWalk{treeReader: u.trees, moves: u.moves, editor: e}.run(u.journal.root, u.plan.want)
}

// label returns the label of the undo's own call.
func (u *undoRun) label() string {
	label := fmt.Sprintf("undo %d", u.steps[0].ID)
	if len(u.steps) > 1 {
		label += fmt.Sprintf(" to %d", u.steps[len(u.steps)-1].ID)
	}
	if len(u.request.Paths) > 0 {
		label += " of " + u.journal.formatPaths(u.request.Paths)
	}
	return label
}

// snapshot brings the journal's root up to date before a plan is made.
func (u *undoRun) snapshot(ctx context.Context) error {
	j := u.journal
	calls := j.currentCalls()
	j.pollChanges()
	if err := j.snapshotLocked(ctx, calls, neverCollect); err != nil {
		return fmt.Errorf("nothing was undone, because the files as they are cannot be stored first: %w", err)
	}
	return nil
}

// prepare makes a plan for which every replaced file is stored, and every wanted file is intact.
// Storing a file can show that it has changed, so this may take several plans.
func (u *undoRun) prepare(ctx context.Context) error {
	const maxRounds = 12
	u.backups = &dirtyPaths{}
	var unsaved []string
	for range maxRounds {
		if err := u.makePlan(); err != nil {
			return err
		}
		if len(u.plan.unreadable) > 0 {
			if err := u.makeFoldersReadable(ctx); err != nil {
				return err
			}
			continue
		}
		planned := u.journal.root
		if err := u.backUp(ctx, unsaved); err != nil {
			return err
		}
		if u.journal.root != planned {
			unsaved = nil
			continue
		}
		v := &verifier{undoRun: u}
		u.walkEdits(v)
		if err := errors.Join(v.err, u.trees.err, ctx.Err()); err != nil {
			return fmt.Errorf("nothing was undone: %w", err)
		}
		if len(v.damaged)+len(v.unsaved) == 0 {
			u.replacedBytes = v.size
			return nil
		}
		// The store has now forgotten each damaged copy, so one more round stores the file anew.
		if len(v.unsaved) > 0 && len(unsaved) > 0 {
			return fmt.Errorf("nothing was undone, because these cannot be stored first, as they are "+
				"unreadable or the disk is too full: %s. Make room on the disk, or name the other paths",
				u.journal.formatPaths(v.unsaved))
		}
		u.damaged = append(u.damaged, v.damaged...)
		unsaved = v.unsaved
	}
	return errors.New("nothing was undone, because the files keep changing. Stop what is writing them, and try again")
}

// makePlan plans the undo from the journal's root. It fails on a refusal, and without force on a conflict.
func (u *undoRun) makePlan() error {
	j := u.journal
	u.request.rules = restorerRules{u.restorer}
	u.trees = j.store.newTreeReader()
	var err error
	u.plan, err = makePlan(u.trees, u.steps, j.root, u.request)
	if err != nil {
		return fmt.Errorf("nothing was undone: %w", err)
	}
	if len(u.plan.refusals) > 0 {
		return u.refusalError(u.plan.refusals[0])
	}
	if !u.request.Force && len(u.plan.conflicts)+len(u.plan.gitConflicts) > 0 {
		return u.conflictError()
	}
	u.moves = u.trees.findMoves(j.root, u.plan.want)
	return nil
}

func (u *undoRun) refusalError(r refusal) error {
	path := u.journal.formatPaths([]string{r.path})
	return RefusalError{fmt.Errorf("nothing was undone, because %s %s", path, r.reason)}
}

// makeFoldersReadable widens the permissions of the folders that the plan has to look into, and
// scans them.
func (u *undoRun) makeFoldersReadable(ctx context.Context) error {
	j := u.journal
	for _, path := range sortedSet(u.plan.unreadable) {
		mode := u.trees.lookup(j.root, path).mode
		_ = u.restorer.Chmod(path, mode|ownerAccess) // the next plan leaves out one that stays unreadable
		u.request.madeReadable = append(u.request.madeReadable, path)
		u.originalModes = append(u.originalModes, mode)
		j.dirty.addPath(j.folders, path, scanDeep)
	}
	return u.snapshot(ctx)
}

// restoreModes takes back what [undoRun.makeFoldersReadable] has done, for a plan that is not carried out.
func (u *undoRun) restoreModes() (err error) {
	for i, path := range slices.Backward(u.request.madeReadable) {
		err = errors.Join(err, u.restorer.Chmod(path, u.originalModes[i]))
		u.journal.dirty.addPath(u.journal.folders, path, scanDeep)
	}
	u.request.madeReadable, u.originalModes = nil, nil
	return err
}

// backUp checks that nothing stands in the way of the plan, and stores each file that the plan
// replaces. It stores nothing if an earlier round has, unless unsaved names files whose copies were
// found damaged.
func (u *undoRun) backUp(ctx context.Context, unsaved []string) error {
	j := u.journal
	p := &preflight{undoRun: u, open: openfiles.Writing(j.folders)}
	u.walkEdits(p)
	switch {
	case len(p.readOnly) > 0:
		return u.refusalError(refusal{p.readOnly[0], "is not writable"})
	case len(p.unreadable) > 0:
		return u.refusalError(refusal{p.unreadable[0], "cannot be read, and so cannot be stored first"})
	case len(p.busy) > 0 && !u.request.Force:
		named := p.busy[:min(len(p.busy), maxNamed)]
		return &ConflictError{
			cause:  strings.Join(named, "; ") + ", which would go on with what it has now",
			Remedy: "Stop that program first", Effect: "replaces the files all the same",
		}
	case !p.hasNewBackups && len(unsaved) == 0:
		return nil
	}
	// The scan covers only the backups. Other dirty paths stay for the next snapshot.
	otherDirty := j.dirty
	defer func() { j.dirty = otherDirty }()
	j.dirty = u.backups
	if err := j.snapshotLocked(ctx, j.callsAsRunning(), neverCollect); err != nil {
		otherDirty.flags |= scanDeep // the snapshot may have taken changes from the watcher
		return fmt.Errorf("nothing was undone, because the files as they are cannot be stored first: %w", err)
	}
	return nil
}
