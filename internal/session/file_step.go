package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/undo"
)

// A FileStep is the undo step of one call of a file tool. It begins only when the tool is about to
// change something, so a call that is refused before then does not wait for a snapshot.
type FileStep struct {
	session *Session
	label   string
	maxWait time.Duration

	hasBegun, changesPrivate bool
	// call is nil until the step has begun, and if undo is off.
	call  *undo.Call
	notes []string
}

// NewFileStep returns a step that has not begun. It will wait at most maxWait for the session's
// first snapshot.
func (s *Session) NewFileStep(label string, maxWait time.Duration) *FileStep {
	return &FileStep{session: s, label: label, maxWait: maxWait}
}

// WillChange begins the step if need be, and tells it of an absolute path that is about to be
// changed. After an error, the tool must change nothing.
func (f *FileStep) WillChange(ctx context.Context, path string) error {
	if !f.hasBegun {
		call, notes, err := f.session.beginFileStep(ctx, f.label, f.maxWait)
		if err != nil {
			return err
		}
		f.hasBegun = true
		f.call = call
		f.notes = notes
	}
	f.call.MayChange(path)
	return nil
}

// WillChangePrivate takes the place of WillChange for a path in one of the jail's private folders.
func (f *FileStep) WillChangePrivate() { f.changesPrivate = true }

// Fail ends the step of a tool that has not done what it was asked to.
func (f *FileStep) Fail() {
	f.call.Failed()
	f.call.End()
}

// End ends the step of a tool that has succeeded, and returns the notes for its result.
func (f *FileStep) End(ctx context.Context) (notes []string) {
	f.call.End()
	if f.changesPrivate && !f.session.toldOfPrivate.Swap(true) {
		f.notes = append(f.notes, explain.PrivateFolders)
	}
	return slices.Concat(f.session.takeGrantNotes(), f.notes, explain.FileChanges(f.call.Report(ctx)))
}

func (s *Session) beginFileStep(
	ctx context.Context, label string, maxWait time.Duration,
) (step *undo.Call, notes []string, err error) {
	if s.recorder.firstSnapshotDone.Load() {
		return s.beginAssistantStep(ctx, (*undo.Journal).Begin, label)
	}
	bounded, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	step, notes, err = s.beginAssistantStep(bounded, (*undo.Journal).Begin, label)
	waitRanOut := bounded.Err() != nil && ctx.Err() == nil
	if err != nil && waitRanOut {
		return nil, nil, errors.New(s.WithSnapshotProgress("nothing was done yet") + ". Send the call again")
	}
	return step, notes, err
}
