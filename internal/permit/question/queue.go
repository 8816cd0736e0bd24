package question

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/record/audit"
)

// A Queue puts the questions of one server to its user, one at a time. Its methods may be called from
// several goroutines at once.
type Queue struct {
	// CheckJail must be set before the first question. It returns an error if commands could answer a dialog.
	CheckJail func(context.Context) error

	// config returns the settings with the grants in force.
	config func() *config.Config
	log    *audit.Log

	// ctx ends when the queue is closed, and showings counts the goroutines that it must wait for.
	ctx      context.Context
	stop     context.CancelFunc
	showings sync.WaitGroup
	// turn is full while a question is on the screen, and those that are next send on wantsTurn.
	turn, wantsTurn chan struct{}

	mu sync.Mutex
	// untold has the questions whose end the model has not been told, oldest first.
	untold []*Pending
	// unstored has, by the question's key, the answers that the state folder does not keep.
	unstored map[string]Answer
	// unapproved has the time of each recent question that was shown and got no yes.
	unapproved []time.Time
	// endThisTime drops the grants for this time. It is nil before the first question.
	endThisTime func() error
}

// NewQueue returns a queue that writes the answers to log, which may be nil.
func NewQueue(config func() *config.Config, log *audit.Log) *Queue {
	ctx, stop := context.WithCancel(context.Background())
	return &Queue{
		config: config, log: log, ctx: ctx, stop: stop,
		turn: make(chan struct{}, 1), wantsTurn: make(chan struct{}), unstored: map[string]Answer{},
	}
}

// Close takes every question off the screen, and ends the grants that were given for this time.
func (q *Queue) Close() error {
	q.mu.Lock()
	q.stop()
	q.mu.Unlock()
	q.showings.Wait()
	if q.endThisTime == nil {
		return nil
	}
	return q.endThisTime()
}

// beginThisTime prepares for the grants that last until the server stops, if that is not done yet. The caller
// holds q.mu.
func (q *Queue) beginThisTime() (err error) {
	if q.ctx.Err() != nil {
		return errors.New("termjail is stopping")
	}
	if q.endThisTime == nil {
		q.endThisTime, err = q.config().BeginThisTime()
	}
	return err
}

// A Pending is a question that has been asked.
type Pending struct {
	queue *Queue
	// ended is closed once the question is neither on the screen nor waiting for its turn.
	ended chan struct{}
	// form is the one that shows the question, if any.
	form *Form
	// withdraw takes the question off the screen. It is nil if that was never shown.
	withdraw context.CancelCauseFunc

	// These are guarded by the queue's mu.
	outcome Outcome
	// isAwaited is set while a call waits to tell the model the outcome, so that no other call does.
	isAwaited bool
}

// Ask has a question shown, and does not wait. form is nil if the host cannot be asked now. A question
// that was declined is not shown again, and one that is on the screen is not shown twice.
func (q *Queue) Ask(question Question, form *Form) *Pending {
	display, hindrance := q.chooseDisplay(question, form)

	q.mu.Lock()
	defer q.mu.Unlock()
	isSame := func(p *Pending) bool { return p.outcome.Question.key == question.key }
	for _, earlier := range q.untold {
		if isSame(earlier) {
			earlier.refresh()
		}
	}
	q.untold = slices.DeleteFunc(q.untold, func(p *Pending) bool { return isSame(p) && !p.outcome.IsOpen })
	for _, earlier := range q.untold {
		// A form that is part of another call cannot stand in for this one, since the host may have dropped that
		// call. Both are then shown, and the first answer counts.
		isOfOtherCall := earlier.form != nil && earlier.form != form && earlier.form.IsPartOfCall
		if isSame(earlier) && !isOfOtherCall {
			return earlier
		}
	}

	p := &Pending{queue: q, ended: make(chan struct{}), outcome: Outcome{Question: question, hindrance: hindrance}}
	q.untold = append(q.untold, p)
	switch {
	case question.wasDeclined, q.unstored[question.key] == No:
		p.outcome.Answer = No
	case display != nil && q.ctx.Err() == nil:
		p.outcome.IsOpen = true
		p.outcome.Way = display.way
		p.form = display.form
		ctx, withdraw := context.WithCancelCause(q.ctx)
		p.withdraw = withdraw
		q.showings.Go(func() { q.show(ctx, p, question, display) })
		return p
	}
	close(p.ended)
	return p
}

// Ended is closed once the question is no longer shown, whether or not it has an answer.
func (p *Pending) Ended() <-chan struct{} { return p.ended }

// WithdrawForEndedCommand takes a question off the screen, because the command that led to it has ended. It can
// still be answered in a terminal.
func (p *Pending) WithdrawForEndedCommand() {
	if p.withdraw != nil {
		p.withdraw(errCommandEnded)
	}
	<-p.ended
}

// Outcome returns how the question stands.
func (p *Pending) Outcome() Outcome {
	p.queue.mu.Lock()
	defer p.queue.mu.Unlock()
	return p.outcome
}

// Take calls wait, and returns the outcome to a caller that tells the model itself. If the question has no
// answer by then, [Queue.TakeNews] will have that.
func (p *Pending) Take(wait func()) Outcome {
	q := p.queue
	q.mu.Lock()
	p.isAwaited = true
	q.mu.Unlock()
	wait()

	q.mu.Lock()
	defer q.mu.Unlock()
	p.isAwaited = false
	p.outcome.hindranceIsTold = true
	if p.outcome.Answer != Unanswered {
		q.untold = slices.DeleteFunc(q.untold, func(other *Pending) bool { return other == p })
	}
	return p.outcome
}

// TakeNews returns a note for each thing that has become of a question since the model was last told.
func (q *Queue) TakeNews() (notes []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var stillUntold []*Pending
	for _, p := range q.untold {
		note, isOver := p.takeNews()
		if note != "" && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
		if !isOver {
			stillUntold = append(stillUntold, p)
		}
	}
	q.untold = stillUntold
	return notes
}

// refresh takes in an answer from a terminal, which then is the one that counts. It needs the queue's mu.
func (p *Pending) refresh() (waits bool) {
	o := &p.outcome
	if o.IsOpen {
		return true
	}
	stored, waits := o.Question.subject.look()
	o.Answer = cmp.Or(stored, o.Answer)
	if o.Question.Kind == Held && o.Answer == No {
		p.queue.unstored[o.Question.key] = No // a change that is made again gets a new id
	}
	return waits
}

// takeNews returns a note on what the model has not been told of the question, or "". isOver means that there
// will be no more news. The caller holds the queue's mu.
func (p *Pending) takeNews() (note string, isOver bool) {
	if p.isAwaited {
		return "", false
	}
	o := &p.outcome
	waits := p.refresh()
	note = o.news(waits)
	o.hindranceIsTold = true
	// A question without an id cannot be answered once it is off the screen.
	canBeAnswered := o.IsOpen || o.Question.ID != ""
	return note, o.Answer != Unanswered || !waits || !canBeAnswered
}

// Waiting returns the questions of this workspace that wait for the user.
func (q *Queue) Waiting() []Question {
	cfg := q.config()
	var questions []Question
	if cfg.Approvals != "" {
		isElsewhere := func(question Question) bool { return question.stateDir != cfg.StateDir }
		questions = slices.DeleteFunc(WaitingRequests(cfg.StateRoot), isElsewhere)
	}
	for _, change := range held.Waiting(cfg.StateDir) {
		questions = append(questions, AboutHeld(cfg.StateDir, change))
	}
	return questions
}

// Raise shows the dialog for a question of [Queue.Waiting], or says why it cannot. It does not wait.
func (q *Queue) Raise(id string) (err error) {
	waiting := q.Waiting()
	i := slices.IndexFunc(waiting, func(question Question) bool { return question.ID == id })
	if i < 0 {
		return fmt.Errorf("nothing waits under the id %.40q", id)
	}
	question := waiting[i]
	if question.Kind == Held {
		if question, err = AboutChange(question.stateDir, id); err != nil {
			return fmt.Errorf("the change cannot be applied: %w", err)
		}
	}
	p := q.Ask(question, nil)
	// A dialog that cannot be shown fails at once.
	select {
	case <-p.Ended():
	case <-time.After(failureTime):
	}
	if o := p.Outcome(); !o.IsOpen && !o.Answer.IsYes() {
		return errors.New(o.whyNoDialog())
	}
	return nil
}

// failureTime is how long Raise looks for a dialog to fail.
const failureTime = 500 * time.Millisecond
