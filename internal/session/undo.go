package session

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/undo"
)

// An undoRecorder holds the session's undo journal, and what the model has been told about it.
type undoRecorder struct {
	// opening is held while the journal is opened, which happens when it is first needed.
	opening sync.Mutex
	journal atomic.Pointer[undo.Journal]

	// stopFirstSnapshot, if set, cancels the first snapshot and waits for it.
	stopFirstSnapshot func()
	firstSnapshotDone atomic.Bool

	// toldCannotStore is set while the model knows that the workspace cannot be stored.
	toldCannotStore atomic.Bool
	// toldStoreFull is set once the model knows that not all of the workspace fits in the store.
	toldStoreFull atomic.Bool
}

func (r *undoRecorder) close() {
	if r.stopFirstSnapshot != nil {
		r.stopFirstSnapshot()
	}
	if j := r.journal.Load(); j != nil {
		j.Close()
	}
}

// Journal returns the undo journal, or an error that says why there is none.
func (s *Session) Journal(ctx context.Context) (*undo.Journal, error) {
	if s.cfg.UndoOff != "" {
		return nil, errors.New("no changes are recorded, because " + s.cfg.UndoOff)
	}
	j, err := s.openJournal(ctx)
	if err != nil {
		return nil, rulesError(err)
	}
	return j, nil
}

func (s *Session) openJournal(ctx context.Context) (*undo.Journal, error) {
	s.recorder.opening.Lock()
	defer s.recorder.opening.Unlock()
	w, err := s.workspace.open(ctx) // this also gives an open journal the latest grants
	if err != nil {
		return nil, err
	}
	if j := s.recorder.journal.Load(); j != nil {
		return j, nil
	}
	settings := undo.SettingsOf(s.cfg, w.Policy)
	settings.ByUser = s.forUser
	j := undo.Open(settings, w.Files)
	s.recorder.journal.Store(j)
	return j, nil
}

// StartFirstSnapshot stores the workspace in the background, so that the first step need not wait
// for all of that. It is called at most once, and by the goroutine that calls Close.
func (s *Session) StartFirstSnapshot() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		defer s.recorder.firstSnapshotDone.Store(true)
		if j, err := s.Journal(ctx); err == nil {
			_ = j.Sync(ctx) // the first step tries again, and says what is wrong
			debug.FreeOSMemory()
		}
	})
	s.recorder.stopFirstSnapshot = func() {
		cancel()
		running.Wait()
	}
}

// snapshotProgress says how far the first snapshot has come, or returns "" if it is not under way.
func (s *Session) snapshotProgress() string {
	j := s.recorder.journal.Load()
	if j == nil || s.recorder.firstSnapshotDone.Load() {
		return ""
	}
	return fmt.Sprintf("the workspace is being stored for undo, %d files so far", j.FilesSeen())
}

// WithSnapshotProgress adds to a clause how far the first snapshot has come, while that is under way.
func (s *Session) WithSnapshotProgress(clause string) string {
	if progress := s.snapshotProgress(); progress != "" {
		return clause + "; " + progress
	}
	return clause
}

// A beginFunc is one of a journal's ways to begin a call.
type beginFunc func(j *undo.Journal, ctx context.Context, label string) (*undo.Call, error)

// beginCommandStep stores the workspace before a command runs. The step is nil if none is recorded.
func (s *Session) beginCommandStep(
	ctx context.Context, j *Jail, l *Launch,
) (step *undo.Call, notes []string, err error) {
	s.beginningSteps.Add(1)
	defer s.beginningSteps.Add(-1)
	begin := (*undo.Journal).Begin
	if j.TracksWrites() {
		begin = (*undo.Journal).BeginGated
	}
	if s.forUser {
		step, notes = s.beginUserStep(ctx, begin, "termjail run -- "+quote.DisplayCommand(l.command.Argv))
		return step, notes, nil
	}
	return s.beginAssistantStep(ctx, begin, l.shown)
}

// beginUserStep never keeps the user's own command from running: a failure is only a note.
func (s *Session) beginUserStep(ctx context.Context, begin beginFunc, label string) (step *undo.Call, notes []string) {
	if s.cfg.UndoOff != "" {
		return nil, nil
	}
	j, err := s.openJournal(ctx)
	if err != nil {
		return nil, []string{"this run cannot be undone: " + err.Error()}
	}
	step, err = begin(j, ctx, label)
	if err != nil {
		const mayNotBeUndoable = "this run may not be undoable, because the workspace could not be stored first: "
		return step, []string{mayNotBeUndoable + err.Error()}
	}
	return step, nil
}

// beginAssistantStep refuses the first call for which the workspace cannot be stored. Later calls
// run with a note, so that the assistant can make room.
func (s *Session) beginAssistantStep(
	ctx context.Context, begin beginFunc, label string,
) (step *undo.Call, notes []string, err error) {
	if s.cfg.UndoOff != "" {
		return nil, nil, nil
	}
	j, err := s.Journal(ctx)
	if err != nil {
		return nil, nil, err
	}
	step, err = begin(j, ctx, label)
	if ctx.Err() != nil {
		step.Abort()
		return nil, nil, ErrCancelled
	}
	if err == nil {
		s.recorder.toldCannotStore.Store(false)
		return step, s.recorder.storeFullNote(j), nil
	}
	if wasTold := s.recorder.toldCannotStore.Swap(true); wasTold {
		note := fmt.Sprintf("This call may not be undoable, because the workspace could not be stored first: %v.", err)
		return step, []string{note}, nil
	}
	step.Abort()
	return nil, nil, fmt.Errorf("nothing was done, because the workspace cannot be stored for undo: %w. "+
		"Tell the user, who can make room on the disk. "+
		"If you send the call again, it runs, and may not be undoable", err)
}

// storeFullNote returns a note the first time that the store is found full, and otherwise nil.
func (r *undoRecorder) storeFullNote(j *undo.Journal) []string {
	if r.toldStoreFull.Load() || !j.IsFull() {
		return nil
	}
	if wasTold := r.toldStoreFull.Swap(true); wasTold {
		return nil
	}
	return []string{explain.UndoStoreFull()}
}
