// Package question is the one way in which termjail asks its user: about a call that a rule marks, a host
// that a command tries to reach, a held change, or the model's request for access.
//
// Every question waits in the state folder, where `termjail approve` can answer it. A server's [Queue] also
// shows it, in the host's form or else in a dialog. Whichever process gets the answer writes it to the audit
// log and acts on it, so the server needs only to notice.
//
// request.go and change.go have what is asked, queue.go and show.go how, and record.go the audit log.
package question

import (
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/base/text"
)

// An Answer is what the user has said.
type Answer int

// The answers.
const (
	Unanswered Answer = iota
	No
	ThisTime
	Always
)

// String words an answer as the user is offered it.
func (a Answer) String() string {
	return [...]string{"none", "no", "yes, this time", "yes, always for this workspace"}[a]
}

// IsYes reports whether an answer permits anything.
func (a Answer) IsYes() bool { return a == ThisTime || a == Always }

// A Kind says what a question is about.
type Kind string

// The kinds of question. A host is a kind of access.
const (
	Call   Kind = "call"
	Access Kind = "access"
	Held   Kind = "held"
)

// A Question is something that the user can allow. Its texts have no control or invisible characters
// apart from line feeds and tabs.
type Question struct {
	// ID is what the user gives to `termjail approve`. It is empty if the question could not be stored.
	ID   string
	Kind Kind
	// Text says, in termjail's words, what a yes will grant or apply.
	Text string
	// Summary is for a list. It has the folder, and on a second line the command or the grant.
	Summary string
	// Reason is the model's, on one line.
	Reason string
	// OffersThisTime and OffersAlways say which kinds of yes can be given.
	OffersThisTime, OffersAlways bool

	// key is the same for questions that ask the same.
	key string
	// about names the subject briefly, for the model and the audit log.
	about string
	// stateDir is the state folder of the workspace.
	stateDir string
	// logDir is the folder of the audit log of whoever has asked, if that is known.
	logDir string
	// wasDeclined is set if the user has said no to the same before.
	wasDeclined bool
	// isIncomplete is set if Text leaves out part of what a yes would do.
	isIncomplete bool
	subject      subject
}

// A subject is what an answer acts on.
type subject interface {
	// act calls record, and then does what the answer says. Only one answer is ever acted on.
	act(answer Answer, by Way, record func() error) error
	// look returns the answer that some process has acted on. If it returns none and the question does not
	// wait, the answer is not known.
	look() (answer Answer, waits bool)
	// canBeApproved reports whether `termjail approve` would take a yes.
	canBeApproved() bool
}

// Answers lists what can be answered, with the default first.
func (q Question) Answers() []Answer {
	answers := []Answer{No}
	if q.OffersThisTime {
		answers = append(answers, ThisTime)
	}
	if q.OffersAlways {
		answers = append(answers, Always)
	}
	return answers
}

// Whole returns all that the user is shown. The model's reason comes last and on one line, so that it
// cannot pass for termjail's words or push them out of sight.
func (q Question) Whole() string {
	if q.Reason == "" {
		return q.Text
	}
	return q.Text + "\n\nThe assistant's reason, in its own words, which termjail has not checked:\n" +
		indent + q.Reason
}

// maxReasonBytes bounds the model's reason.
const maxReasonBytes = 300

func asReason(reason string) string {
	return text.Clip(quote.Visible(strings.Join(strings.Fields(reason), " ")), maxReasonBytes)
}

// indent sets text from the model or the jail apart from termjail's own lines.
const indent = "> "

// setApart returns text from the model with each line marked, and nothing invisible in it.
func setApart(foreign string) string {
	lines := strings.Split(foreign, "\n")
	for i, line := range lines {
		lines[i] = indent + quote.Visible(line)
	}
	return strings.Join(lines, "\n")
}
