package question

// This file chooses between the host's form and a dialog, and bounds how often either is shown.

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/permit/dialog"
)

const (
	// AnswerWait is how long a question stays on the screen.
	AnswerWait = 10 * time.Minute
	// maxUnapproved bounds the questions that are shown within ratePeriod and get no yes. One that gets a
	// yes does not count, since a user who wants to approve every command sets the pace.
	maxUnapproved = 10
	ratePeriod    = 10 * time.Minute
	// lookInterval is how soon a question leaves the screen once it was answered in a terminal.
	lookInterval = 200 * time.Millisecond
)

// A Form is the host's way of showing a question, in the name of one call.
type Form struct {
	// Fits reports whether the host can be given the whole of a text.
	Fits func(text string) bool
	// Show waits for the answer, until ctx ends. Its error is [ErrInvalidAnswer], or nil.
	Show func(ctx context.Context, q Question) (Answer, error)
	// CallEnded is closed when the call is over. A host may then have dropped the form without a word, so
	// a form that is open gives way to the next question, and no new one is shown.
	CallEnded <-chan struct{}
	// IsPartOfCall is set if the form goes out as the call's answer. It then needs no turn: a call has one
	// form at a time, and the host, which may never come back, orders those of several calls.
	IsPartOfCall bool
}

// ErrInvalidAnswer means that the host has accepted a form with none of its options.
var ErrInvalidAnswer = errors.New("the host accepted termjail's question without a valid choice, " +
	"which is no approval; it may be set to answer without asking the user")

// These say why a question was not shown.
var (
	errNoDialog = errors.New("termjail cannot show a dialog here")
	errTooLong  = errors.New("it cannot be shown whole in a form or a dialog")
	errTooOften = errors.New("the user was asked too often in the last minutes, so the question was not shown")
)

var errCommandEnded = errors.New("the question was taken back, because the command has ended")

// A display is a form or a dialog.
type display struct {
	way  Way
	show func(ctx context.Context, q Question) (Answer, error)
	// form is nil for a dialog.
	form *Form
}

// callEnded returns nil for a dialog, which belongs to no call.
func (d *display) callEnded() <-chan struct{} {
	if d.form == nil {
		return nil
	}
	return d.form.CallEnded
}

// chooseDisplay returns the first way that can show the whole question, or why none can.
func (q *Queue) chooseDisplay(question Question, form *Form) (*display, error) {
	if question.isIncomplete {
		return nil, errTooLong
	}
	if form != nil && form.Fits(question.Whole()) {
		return &display{way: ByForm, show: form.Show, form: form}, nil
	}
	desktop := q.findDesktop()
	switch {
	case desktop == nil && form == nil, !question.OffersThisTime:
		return nil, errNoDialog
	case desktop == nil, !desktop.Fits(forDialog(question)):
		return nil, errTooLong
	}
	show := func(ctx context.Context, question Question) (Answer, error) {
		if err := q.CheckJail(ctx); err != nil {
			return Unanswered, err
		}
		choice, err := desktop.Ask(ctx, forDialog(question))
		return dialogAnswers[choice], err
	}
	return &display{way: ByDialog, show: show}, nil
}

func (q *Queue) findDesktop() *dialog.Desktop {
	if q.config().NoDialogs {
		return nil
	}
	return dialog.Find(func(path string) bool {
		cfg := q.config() // a grant may have come while the question waited for its turn
		return !hostenv.Exposed(path, slices.Concat(cfg.Workspace, cfg.AllowWrite, []string{cfg.StateRoot})...)
	})
}

func forDialog(q Question) dialog.Question {
	return dialog.Question{Title: "termjail: allow this?", Text: q.Whole(), OffersAlways: q.OffersAlways}
}

var dialogAnswers = map[dialog.Choice]Answer{dialog.No: No, dialog.ThisTime: ThisTime, dialog.Always: Always}

// show takes a question through its turn on the screen, and acts on the answer.
func (q *Queue) show(ctx context.Context, p *Pending, question Question, d *display) {
	cancel := func() { p.withdraw(nil) }
	defer cancel()
	go cancelOnceAnswered(ctx, cancel, question)

	answer, hindrance := q.showInTurn(ctx, cancel, question, d)
	if answer == Unanswered && errors.Is(context.Cause(ctx), errCommandEnded) {
		hindrance = errCommandEnded
	}
	if errors.Is(hindrance, ErrInvalidAnswer) {
		_ = question.record(q.log, Unanswered, d.way) // only a yes can fail
	}
	if answer != Unanswered {
		hindrance = question.subject.act(answer, d.way, func() error { return question.record(q.log, answer, d.way) })
	}
	if answer == Unanswered || hindrance != nil {
		hindrance = notActedOn(answer, hindrance)
		answer, _ = question.subject.look()
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	p.outcome = Outcome{Question: question, Answer: answer, Way: d.way, hindrance: hindrance}
	hasStoredState := question.Kind != Held && question.ID != ""
	if answer != Unanswered && !hasStoredState {
		q.unstored[question.key] = answer
	}
	close(p.ended)
}

// cancelOnceAnswered takes a question off the screen when it no longer waits.
func cancelOnceAnswered(ctx context.Context, cancel context.CancelFunc, question Question) {
	ticks := time.Tick(lookInterval)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if _, waits := question.subject.look(); !waits {
				cancel()
			}
		}
	}
}

func (q *Queue) showInTurn(
	ctx context.Context, cancel context.CancelFunc, question Question, d *display,
) (Answer, error) {
	if d.form == nil || !d.form.IsPartOfCall {
		if !q.takeTurn(ctx, d) {
			return Unanswered, nil
		}
		defer func() { <-q.turn }()
		go q.giveWayAfterCall(ctx, cancel, d)
	}
	uncount, isAllowed := q.countShowing()
	if !isAllowed {
		return Unanswered, errTooOften
	}

	ctx, stop := context.WithTimeout(ctx, AnswerWait)
	defer stop()
	answer, err := d.show(ctx, question)
	if !slices.Contains(question.Answers(), answer) {
		answer = Unanswered
	}
	if inTerminal, _ := question.subject.look(); answer.IsYes() || inTerminal.IsYes() {
		uncount()
	}
	return answer, err
}

// takeTurn waits until no other question is on the screen. It reports false if it gives up.
func (q *Queue) takeTurn(ctx context.Context, d *display) bool {
	for {
		select {
		case q.turn <- struct{}{}:
			return true
		case q.wantsTurn <- struct{}{}:
		case <-d.callEnded():
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// giveWayAfterCall withdraws a form whose call is over, if another question waits for its turn.
func (q *Queue) giveWayAfterCall(ctx context.Context, cancel context.CancelFunc, d *display) {
	select {
	case <-ctx.Done():
		return
	case <-d.callEnded():
	}
	select {
	case <-ctx.Done():
	case <-q.wantsTurn:
		cancel()
	}
}

// countShowing counts a question against the rate, until uncount is called.
func (q *Queue) countShowing() (uncount func(), isAllowed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unapproved = slices.DeleteFunc(q.unapproved, func(shown time.Time) bool { return time.Since(shown) > ratePeriod })
	if len(q.unapproved) >= maxUnapproved {
		return nil, false
	}
	now := time.Now()
	q.unapproved = append(q.unapproved, now)
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if i := slices.Index(q.unapproved, now); i >= 0 {
			q.unapproved = slices.Delete(q.unapproved, i, i+1)
		}
	}, true
}
