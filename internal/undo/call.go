package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/jail"
)

// A Call is one tool call or command of the assistant, from [Journal.Begin] until its end has been
// recorded. Its methods do nothing on a nil Call, and only [Call.Report] waits for a snapshot.
type Call struct {
	journal *Journal
	label   string
	// log is set for a command whose changes pass the write gate.
	log *jail.WriteLog
	// undo is set for the call of an undo.
	undo *undoRun
	// callState is guarded by the journal's callsMu.
	callState

	// The fields below are guarded by the journal's lock.

	// spans are the changes that have been recorded since the call's last report.
	spans []span
	// writes have been taken from the log, and are not in a step yet.
	writes []jail.Write
	// hasLostWrites says that the jail has died with some of them.
	hasLostWrites bool
	// lastStep is the id of the call's latest step, or zero.
	lastStep int
	// jobSteps has the ids of the steps that the call has made as a job.
	jobSteps []int
	// err says why the call's end could not be recorded.
	err error
}

// callState is the part of a [Call] that can change while a snapshot is in progress.
type callState struct {
	began time.Time
	// isJob says that the call has been answered, and its command goes on as a job.
	isJob bool
	// isResumed says that the assistant has given the job input.
	isResumed bool
	// missedSnapshot says that the snapshot at the call's start or end has failed, so the user's
	// changes may be mixed with the call's.
	missedSnapshot bool
	hasEnded       bool
	// hasSucceeded says that the call was a job that ended successfully, and was not stopped.
	hasSucceeded bool
	// paths, if there are any, are the only paths that the call changes. File tools set them.
	paths []string
	// hasFailed says that a file tool has not changed its paths after all.
	hasFailed bool
	// isUndo says that the call is an undo. Its step is always kept, as it holds the replaced
	// files.
	isUndo bool
	// isOverCap becomes [authorship.OverCap] of the call's step.
	isOverCap bool
	// others becomes [Step.Others].
	others []string
}

// A span is the change between two snapshots, as it is reported to a call.
type span struct {
	// step has no id if it was not worth keeping in the history.
	step    Step
	preview undoPreview
	// kept has the paths whose old files are kept whole, beyond the store's cap.
	kept []string
}

// maxLabel bounds a call's label in bytes, so that it fits in a [liveRecord].
const maxLabel = 200

func (j *Journal) newCall(label string) *Call {
	return &Call{journal: j, label: strings.ToValidUTF8(text.Clip(label, maxLabel), "\uFFFD")}
}

// startCall adds a call to those that are running.
func (j *Journal) startCall(c *Call) {
	j.callsMu.Lock()
	defer j.callsMu.Unlock()
	c.began = time.Now()
	j.calls = append(j.calls, c)
}

// Begin takes a snapshot of the workspace and starts a call. The call is started even if Begin
// returns an error and must still be ended or aborted, but its changes may not be undoable.
func (j *Journal) Begin(ctx context.Context, label string) (*Call, error) {
	c := j.newCall(label)
	return c, j.begin(ctx, c)
}

func (j *Journal) begin(ctx context.Context, c *Call) error {
	return j.withLock(ctx, func() error {
		if !j.store.exists() {
			j.dirty.flags |= scanDeep
		}
		err := j.snapshot(ctx, mayCollect)
		c.missedSnapshot = err != nil
		if c.log != nil {
			j.isGated = true
			c.log.Since = j.storedUntil
		}
		j.startCall(c)
		return errors.Join(err, j.writeLiveRecord())
	})
}

// update calls do with the lock that guards the call's state, unless the call is nil.
func (c *Call) update(do func()) {
	if c != nil {
		c.journal.callsMu.Lock()
		defer c.journal.callsMu.Unlock()
		do()
	}
}

// ContinueAsJob says that the call's command goes on as a job after its answer, unless it has ended.
func (c *Call) ContinueAsJob() { c.update(func() { c.isJob = c.isJob || !c.hasEnded }) }

// resumeAt is [Work.Resume] for one call.
func (c *Call) resumeAt(now time.Time) {
	c.update(func() {
		c.began = now
		c.isResumed = true
	})
}

// Failed says that a file tool has not done what it was asked to.
func (c *Call) Failed() { c.update(func() { c.hasFailed = true }) }

// Abort takes the place of End for a call that has done nothing.
func (c *Call) Abort() {
	if c == nil {
		return
	}
	j := c.journal
	c.update(func() { j.calls = slices.DeleteFunc(j.calls, func(other *Call) bool { return other == c }) })
	go func() { _ = j.withLock(context.Background(), j.writeLiveRecord) }() // the next heartbeat tries again
}

// Finish takes the place of [Call.End] for a job that has succeeded.
func (c *Call) Finish() {
	c.update(func() { c.hasSucceeded = true })
	c.End()
}

// End ends the call, once all the processes that it has started are gone. It may be called again.
func (c *Call) End() {
	isNew := false
	c.update(func() {
		isNew = !c.hasEnded
		c.hasEnded = true
	})
	if isNew {
		c.journal.snapshotSoon()
	}
}

// snapshotSoon records the calls that have ended. It does so at once if nothing has to be stored,
// and otherwise in the background.
func (j *Journal) snapshotSoon() {
	// The errors are dropped here, because a call that has ended gets them from its report.
	snapshot := func() error { return j.snapshot(context.Background(), mayCollect) }
	select {
	case j.lock <- struct{}{}:
	default:
		go func() { _ = j.withLock(context.Background(), snapshot) }()
		return
	}
	calls := j.currentCalls()
	if j.closed || j.pollChanges() || slices.ContainsFunc(calls, callStatus.needsStore) {
		go func() { _ = j.runAndUnlock(snapshot) }()
		return
	}
	_ = j.runAndUnlock(func() error { return j.dropEndedCalls(calls, nil) })
}

// Report returns what has changed during the call since its last report, or nil. If ctx
// ends first, it returns that error, and a later report has the changes.
func (c *Call) Report(ctx context.Context) (*Changes, error) {
	if c == nil {
		return nil, nil
	}
	j := c.journal
	select {
	case j.lock <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	hasNothing := len(c.spans) == 0 && c.err == nil && !j.isCurrent(c)
	if j.closed || hasNothing {
		return nil, j.runAndUnlock(func() error { return nil })
	}
	type report struct {
		changes *Changes
		err     error
	}
	reports := make(chan report)
	go func() {
		_ = j.runAndUnlock(func() error {
			changes, err := c.summarize()
			select {
			case reports <- report{changes, err}:
				c.spans = nil
			case <-ctx.Done():
			}
			return nil
		})
	}()
	select {
	case r := <-reports:
		return r.changes, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// summarize brings the call's spans up to date and sums them up. The caller holds the journal's
// lock.
func (c *Call) summarize() (changes *Changes, err error) {
	j := c.journal
	if j.isCurrent(c) {
		c.err = j.snapshot(context.Background(), mayCollect)
	}
	if len(c.spans) > 0 {
		changes = j.summarize(j.store.newTreeReader(), c.spans, Options{})
	}
	if c.err != nil {
		err = fmt.Errorf("the changes could not be stored: %w", c.err)
	}
	return changes, err
}

// isCurrent reports whether a call is running, or its end has not been recorded yet.
func (j *Journal) isCurrent(c *Call) bool {
	j.callsMu.Lock()
	defer j.callsMu.Unlock()
	return slices.Contains(j.calls, c)
}

// A callStatus is a call with a copy of its state at one moment.
type callStatus struct {
	call *Call
	callState
}

// needsStore reports whether the end of a call has to be recorded even if no file has changed.
func (c callStatus) needsStore() bool {
	if !c.hasEnded {
		return false
	}
	hasJobSteps := c.hasSucceeded && len(c.call.jobSteps) > 0
	return hasJobSteps || len(c.outsidePaths()) > 0
}

// currentCalls returns the calls that are running, and those whose end has not been recorded yet.
func (j *Journal) currentCalls() []callStatus {
	j.callsMu.Lock()
	defer j.callsMu.Unlock()
	calls := make([]callStatus, len(j.calls))
	for i, c := range j.calls {
		calls[i] = callStatus{c, c.callState}
	}
	return calls
}

// dropEndedCalls forgets the calls that had ended when a snapshot began. If the snapshot has
// failed, they stay for the next one, by which time the user may have made changes too.
func (j *Journal) dropEndedCalls(calls []callStatus, failure error) error {
	const maxUnrecorded = 100
	hasChanged := false
	j.callsMu.Lock()
	for _, c := range calls {
		if !c.hasEnded {
			continue
		}
		hasChanged = true
		c.call.err = failure
		c.call.missedSnapshot = true
		if failure == nil || len(j.calls) > maxUnrecorded {
			j.calls = slices.DeleteFunc(j.calls, func(other *Call) bool { return other == c.call })
		}
	}
	j.callsMu.Unlock()
	if !hasChanged {
		return nil
	}
	return j.writeLiveRecord()
}

// callsAsRunning returns the current calls as if none had ended. It is for a snapshot that does not
// scan all the dirty paths, and so cannot record a call's end.
func (j *Journal) callsAsRunning() []callStatus {
	calls := j.currentCalls()
	for i := range calls {
		calls[i].hasEnded = false
	}
	return calls
}
