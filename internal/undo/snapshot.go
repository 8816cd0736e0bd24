package undo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/undo/objects"
)

// A snapshotMode says whether a snapshot may remove old steps to make room.
type snapshotMode bool

const (
	// mayCollect is for a snapshot before or after a call.
	mayCollect snapshotMode = true
	// neverCollect is for a snapshot around an undo, or before the history is shown.
	neverCollect snapshotMode = false
)

// pollChanges adds what the watcher has reported to the dirty paths, and reports whether a snapshot
// has anything to scan.
func (j *Journal) pollChanges() bool {
	j.polled = time.Now()
	hasLost := j.watcher.drain(func(root, rel string, isDeep bool) {
		flags := scanReread
		if isDeep {
			flags |= scanDeep
		}
		j.dirty.add(root, rel, flags)
	})
	if hasLost {
		j.dirty.flags |= scanDeep
	}
	for i, folder := range j.folders {
		now, _ := os.Lstat(folder)
		old := j.folderInfos[i]
		isStillMissing := now == nil && old == nil
		if !isStillMissing && !os.SameFile(now, old) {
			j.dirty.add(folder, "", scanDeep)
		}
		j.folderInfos[i] = now
	}
	return !j.dirty.isEmpty() || len(j.waiting) > 0 || !j.looks.isEmpty()
}

// snapshot brings the journal's root up to date, and records a step if calls were running.
// It costs a few system calls if nothing has changed. After an error, the next snapshot
// takes up where this one failed.
func (j *Journal) snapshot(ctx context.Context, mode snapshotMode) error {
	// The calls are read first, so that all the changes of a call that counts as ended are polled.
	calls := j.currentCalls()
	if !j.pollChanges() && !slices.ContainsFunc(calls, callStatus.needsStore) {
		j.storedUntil = j.polled
		return j.dropEndedCalls(calls, nil)
	}
	err := j.withStoreLock(ctx, func() error { return j.snapshotLocked(ctx, calls, mode) })
	if err != nil {
		return errors.Join(err, j.dropEndedCalls(calls, err))
	}
	if mode == mayCollect {
		j.tidyIfDue()
	}
	return nil
}

// withStoreLock calls do under the store's lock. It makes the store if there is none, as at the
// start or after the user has removed it. The caller holds the journal's lock.
func (j *Journal) withStoreLock(ctx context.Context, do func() error) error {
	if j.live == nil || !j.store.exists() {
		j.removeLiveRecord()
		j.dirty.flags |= scanDeep
		j.root, j.trusted = hash{}, hash{}
		if err := j.store.create(); err != nil {
			return err
		}
	}
	return j.store.locked(ctx, func() error {
		if j.live == nil {
			if err := j.store.importOld(ctx); err != nil {
				return err
			}
		}
		return do()
	})
}

// snapshotLocked is the part of [Journal.snapshot] that needs the store's lock.
func (j *Journal) snapshotLocked(ctx context.Context, calls []callStatus, mode snapshotMode) error {
	authors, postpones := j.attribute(calls)
	survey := j.rules.Load().Survey()
	s := &scan{Journal: j, ctx: ctx, survey: survey, hardLimit: objects.NoLimit, postpones: postpones}
	if mode == mayCollect {
		s.hardLimit = j.store.capacity.hardLimit
	}
	var pending []Step
	if len(authors) > 0 && j.live != nil {
		pending = []Step{j.newStep(authors)}
	}
	now, err := s.run(mode, pending)
	switch {
	case err != nil, len(pending) == 0:
	case j.isGated:
		now = s.takeWrites(now, calls)
		err = j.recordGated(s, now, calls)
	default:
		pending[0].After = now
		err = j.record(pending[0], authors)
	}
	if err != nil {
		return err
	}
	othersRunning, err := j.recoverKilled(now)
	// Other journals must find the objects of any root that they are told of.
	if err = errors.Join(err, j.store.objects.Release()); err != nil {
		return err
	}
	j.root = now
	j.storedUntil = j.polled
	j.store.Head = now
	if !s.hasPostponed {
		j.dirty = &dirtyPaths{}
	}
	isRunning := slices.ContainsFunc(calls, func(c callStatus) bool { return !c.hasEnded })
	if !isRunning && !othersRunning {
		j.growing = nil
	}
	// The gate judges each change before it is made, so no command leaves one that is yet to be taken back.
	isJudged := j.isGated || !isRunning
	if isJudged && !othersRunning {
		j.trusted = now
	}
	j.markSucceededJobs(calls)
	j.settleLooks(calls)
	if mode == mayCollect && j.isGated {
		j.trimKept()
	}
	// The ended calls are dropped even if there is no live record, since their step is written.
	createErr := j.createLiveRecord()
	dropErr := j.dropEndedCalls(calls, nil)
	if err := errors.Join(createErr, dropErr, j.writeLiveRecord()); err != nil {
		j.removeLiveRecord()
		j.dirty.flags |= scanDeep
		return err
	}
	return nil
}

// run scans the dirty paths, collects if that is due and allowed, and returns the new root. pending
// has the journal's own step, if one is in progress.
func (s *scan) run(mode snapshotMode, pending []Step) (now hash, err error) {
	store := s.store
	// If something else has filled the disk, fail now rather than collect the history away.
	if store.objects.Used() > s.hardLimit {
		return hash{}, errDiskFull
	}
	if s.dirty.has(scanDeep) {
		s.storeFull = false
	}
	now = s.pass(cmp.Or(s.root, store.Head), s.dirty)
	if s.sawHardLink && !s.dirty.has(scanDeep) && s.err == nil {
		now = s.pass(now, &dirtyPaths{flags: scanDeep})
	}
	if errors.Is(s.err, errDiskFull) && s.live == nil {
		// An incomplete first snapshot is of no use, so its room is freed again.
		_, err := store.collect(store.Head, s.othersPending(store.Head), nil)
		return hash{}, errors.Join(s.err, err)
	}
	if s.err == nil && mode == mayCollect && s.isCollectionDue() {
		now = s.makeRoom(now, pending)
	}
	s.isFull.Store(s.storeFull)
	return now, s.err
}

// isCollectionDue reports whether files are waiting for room, the store is too large, or something
// in it may have expired: the oldest step, or what an undo stored over the cap.
func (s *scan) isCollectionDue() bool {
	if len(s.waiting) > 0 || s.store.needsCollection() {
		return true
	}
	if !s.lastTidy.isDue() {
		return false
	}
	return s.store.isExpired(s.store.First) || s.store.Excess > 0
}

// makeRoom collects, stores the files that then fit, and returns the root that has them.
func (s *scan) makeRoom(now hash, pending []Step) hash {
	pending = slices.Clone(pending)
	for i := range pending {
		pending[i].After = now
	}
	c, err := s.store.collect(now, append(pending, s.othersPending(now)...), s.waiting)
	s.fail(err)
	s.waiting = map[uint64]int64{}
	s.storeFull = s.storeFull || c.storeFull
	if err != nil || len(c.admitted) == 0 {
		return now
	}
	again := &dirtyPaths{}
	for _, path := range c.admitted {
		again.addPath(s.folders, path, scanAdmitted)
	}
	return s.pass(now, again)
}
