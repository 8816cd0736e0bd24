package undo

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/lease"
)

// A liveRecord is what a journal tells other journals about itself, in a file that it holds as a
// lease. If its process is killed while calls are running, the next journal makes a step of the
// record.
type liveRecord struct {
	// Root and Trusted are the journal's root and its trusted root.
	Root    hash `json:"root"`
	Trusted hash `json:"trusted"`
	// Running is the label of the main call in progress, or empty.
	Running string `json:"running,omitempty"`
	authorship
	// Jobs has [authorship.Call] of the first [maxLiveJobs] jobs that run by themselves.
	Jobs []int64 `json:"jobs,omitempty"`

	// file is the path that the record was read from.
	file string
	// isDead says that the journal's process has ended.
	isDead bool
	// written is when the file was last written.
	written time.Time
}

const (
	// heartbeat is how often the file is written while calls are running.
	heartbeat = time.Second
	// crashGrace is how long after the last heartbeat a command may still have been writing.
	crashGrace = 3 * heartbeat
	// maxLiveJobs keeps a record within its size.
	maxLiveJobs = 12
)

// liveRecords returns the live records of the store in dir, which may be of either format.
func liveRecords(dir string) (all []liveRecord) {
	for _, found := range lease.List(filepath.Join(dir, liveFolder), "") {
		var r liveRecord
		if json.Unmarshal(found.Content, &r) != nil {
			// It may have been half written. One that is still unreadable names no root and no call.
			again, _ := os.ReadFile(found.Path)
			_ = json.Unmarshal(again, &r)
		}
		r.file = found.Path
		r.isDead = !found.IsHeld
		r.written = found.Written
		all = append(all, r)
	}
	return all
}

// isInUse reports whether a journal has the store in dir open.
func isInUse(dir string) bool {
	return slices.ContainsFunc(liveRecords(dir), func(r liveRecord) bool { return !r.isDead })
}

// step returns what the record's running calls have changed, up to a root.
func (r liveRecord) step(now hash) Step {
	step := Step{
		Time: time.Now(), By: []string{r.Running}, authorship: r.authorship,
		Before: r.Root, After: now, Trusted: r.Trusted,
	}
	if r.isDead {
		step.Until = r.written.Add(crashGrace)
	}
	return step
}

// createLiveRecord makes the journal's live record, unless it has one.
func (j *Journal) createLiveRecord() (err error) {
	if j.live == nil {
		j.live, err = lease.Acquire(context.Background(), j.store.path(liveFolder, j.session))
	}
	return err
}

// writeLiveRecord brings the journal's live record up to date, if it has one. While calls are
// running, it also schedules the next heartbeat.
func (j *Journal) writeLiveRecord() error {
	if j.live == nil {
		return nil
	}
	r := liveRecord{Root: j.root, Trusted: j.trusted}
	if calls := j.currentCalls(); len(calls) > 0 {
		r.Running = mainCall(calls).call.label
		r.authorship = j.newStep(calls).authorship
		// What the gate knows of who changed what is lost with this process.
		r.Shared = r.Shared || j.isGated
		r.Jobs = unattendedJobs(calls)
		r.Jobs = r.Jobs[:min(len(r.Jobs), maxLiveJobs)]
		j.heartbeatTimer.Reset(heartbeat)
	}
	return writeRecord(j.live.File, r)
}

// unattendedJobs returns [authorship.Call] of the jobs that are running and have been given no input,
// such as a dev server.
func unattendedJobs(calls []callStatus) (began []int64) {
	for _, c := range calls {
		if c.isJob && !c.hasEnded && !c.isResumed {
			began = append(began, c.began.UnixNano())
		}
	}
	return began
}

// removeLiveRecord removes the journal's live record, if it has one.
func (j *Journal) removeLiveRecord() {
	if j.live != nil {
		_ = j.live.Remove() // another journal removes a record that is left behind
		j.live = nil
	}
}

// otherRecords returns the live records of all other journals, including those that were killed.
func (j *Journal) otherRecords() []liveRecord {
	isOwn := func(r liveRecord) bool { return j.live != nil && r.file == j.live.Name() }
	return slices.DeleteFunc(liveRecords(j.store.dir), isOwn)
}

// othersPending returns the steps that other journals have in progress, up to the root now.
func (j *Journal) othersPending(now hash) (steps []Step) {
	for _, r := range j.otherRecords() {
		if r.Running != "" {
			steps = append(steps, r.step(now))
		}
	}
	return steps
}

// recoverKilled makes steps of the calls that killed servers were running, and removes their
// records. It reports whether a command of another journal may have contributed to the root now.
func (j *Journal) recoverKilled(now hash) (othersRunning bool, _ error) {
	for _, r := range j.otherRecords() {
		if r.Running != "" {
			othersRunning = true
			j.trusted = cmp.Or(j.trusted, r.Trusted)
		}
		if !r.isDead {
			continue
		}
		step := r.step(now)
		if r.Running != "" && previewUndo(j.store.newTreeReader(), step).isUndoable {
			if err := j.store.addStep(&step); err != nil {
				return othersRunning, err
			}
		}
		if err := os.Remove(r.file); err != nil {
			return othersRunning, err
		}
	}
	return othersRunning, nil
}
