package session

// The full jail has a localhost of its own. So the model is told, once for each port, when a job listens
// where the user cannot reach it.

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/jobs"
	"github.com/termjail/termjail/jail"
)

const (
	// minListenerAge is how long a listener must last to get a note. Those of tests seldom do.
	minListenerAge = time.Second
	// listenerPollInterval is how often a call looks again at a listener that is younger.
	listenerPollInterval = 25 * time.Millisecond
	// maxListenerNotes bounds these notes in one result. The next result has the rest.
	maxListenerNotes = 4
)

// TakeListenerNotes returns a note for each unpublished port that no result has told of yet. about is the
// job that the result is about, or nil.
//
// The result that shows a server's first line is the one after which the model gives the user its address.
// So a call waits to see whether a new listener lasts: always if it is about a running job, and otherwise
// only once for each job, so that a test suite in the background does not slow other calls.
func (s *Session) TakeListenerNotes(ctx context.Context, about *jobs.Job) (notes []string) {
	j := s.starter.running()
	started, _ := s.Jobs.List()
	running := slices.DeleteFunc(started, func(job *jobs.Job) bool { return !job.IsRunning() })
	if j == nil || len(running) == 0 || ctx.Err() != nil {
		return nil
	}
	listeners := j.untoldListeners()
	if len(listeners) == 0 {
		return nil
	}
	isFirstWait := func(job *jobs.Job) bool { return j.told.IsNew("waited for a listener of " + job.ID()) }
	mayWait := func() bool { return slices.Contains(running, about) || slices.ContainsFunc(running, isFirstWait) }
	if slices.ContainsFunc(listeners, isYoung) && mayWait() {
		j.awaitYoungListeners(ctx, listeners)
	}
	if ctx.Err() != nil {
		return nil // nobody reads the result
	}
	s.publishIfChanged(j) // the user may have granted a port during this call
	for _, listener := range slices.DeleteFunc(j.untoldListeners(), isYoung) {
		if note := j.takeListenerNote(listener.Port); note != "" {
			notes = append(notes, note)
		}
		if len(notes) == maxListenerNotes {
			break
		}
	}
	return notes
}

func isYoung(l jail.Listener) bool { return time.Since(l.Since) < minListenerAge }

func listenerSubject(port uint16) string { return fmt.Sprint("listener on ", port) }

func (j *Jail) untoldListeners() []jail.Listener {
	return j.Unpublished(func(port uint16) bool { return j.told.Has(listenerSubject(port)) })
}

// awaitYoungListeners waits until none on the ports of first is too young for a note, for at most minListenerAge.
func (j *Jail) awaitYoungListeners(ctx context.Context, first []jail.Listener) {
	isAwaited := func(l jail.Listener) bool {
		return isYoung(l) && slices.ContainsFunc(first, func(f jail.Listener) bool { return f.Port == l.Port })
	}
	ctx, cancel := context.WithTimeout(ctx, minListenerAge)
	defer cancel()
	for ctx.Err() == nil && slices.ContainsFunc(j.untoldListeners(), isAwaited) {
		time.Sleep(listenerPollInterval)
	}
}

// takeListenerNote returns the note for a port, or "" if it has been given. A port that cannot be published
// gets a second note once it can.
func (j *Jail) takeListenerNote(port uint16) string {
	subject, note := listenerSubject(port), j.Explainer().NotPublished(port)
	if obstacle := j.obstacleToPublishing(port); obstacle != "" {
		subject, note = obstacle, obstacle
	}
	if !j.told.IsNew(subject) {
		return ""
	}
	return note
}

// obstacleToPublishing returns a note if a grant of the port would fail, and otherwise "".
func (j *Jail) obstacleToPublishing(port uint16) string {
	if slices.Contains(j.Gateway.Ports(), port) {
		return explain.AllowedNotPublished(port)
	}
	if err := jail.CheckPublish(port); err != nil {
		return explain.CannotPublish(port, err)
	}
	return ""
}
