package question

// This file words what has become of a question, for the model.

import (
	"errors"
	"fmt"
	"strings"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/explain"
)

// An Outcome is how a question stands.
type Outcome struct {
	Question Question
	Answer   Answer
	// IsOpen is set while the question is on the screen, or waits for its turn.
	IsOpen bool
	// Way is how it is or was shown. It is empty if it was not.
	Way Way

	// hindrance is why a question is not shown, or why its answer was not acted on. It may be nil.
	hindrance       error
	hindranceIsTold bool
}

// notActedOn words the error of a question that has been shown.
func notActedOn(answer Answer, err error) error {
	if err == nil || answer == Unanswered {
		return err
	}
	return fmt.Errorf("the user answered %q, but: %w", answer, err)
}

// IsGone reports whether a question no longer waits, although its answer is not known.
func (o Outcome) IsGone() bool {
	_, waits := o.Question.subject.look()
	return o.Answer == Unanswered && !waits
}

// HowToGetAnswer says, of a question without an answer, what the model should ask of the user.
func (o Outcome) HowToGetAnswer() string {
	id := o.Question.ID
	switch {
	case o.IsOpen && o.Way == ByDialog:
		return "A dialog from termjail is open on the user's screen; ask the user to answer it."
	case o.IsOpen:
		return "The host is showing the user the question."
	case o.Way == ByDialog && o.hindrance == nil:
		return "The user has closed termjail's dialog without an answer. If they want to see it again, " +
			"send the same call again."
	case errors.Is(o.hindrance, held.ErrChanged):
		return o.remark() + " Read the file, and make the change again if it is still wanted."
	case id == "":
		return strings.TrimSpace(o.remark() + " It cannot be approved in a terminal, since termjail's state folder " +
			"lies where commands can write.")
	}
	return strings.TrimSpace(o.remark() + " Ask the user to run " + explain.Command("approve "+id) +
		" in a terminal of their own.")
}

// WhoDeclined returns a clause such as "the user declined this call".
func (o Outcome) WhoDeclined(what string) string {
	if o.Way == ByForm {
		return "the user declined " + what + ", or the host did so without asking"
	}
	return "the user declined " + what
}

// HowToOverrule says, of a question that was declined, how the user can still allow it.
func (o Outcome) HowToOverrule() string {
	const leaveIt = "Do not ask for it again unless the user says so."
	if !o.Question.subject.canBeApproved() {
		return leaveIt
	}
	return leaveIt + " A user who does want it can run " + explain.Command("approve "+o.Question.ID) +
		" in a terminal of their own."
}

// remark returns the hindrance as a sentence, or "" if it is not worth one.
func (o Outcome) remark() string {
	if o.hindrance == nil || errors.Is(o.hindrance, errNoDialog) {
		return ""
	}
	return asSentence(strings.ReplaceAll(o.hindrance.Error(), "\n", "; "))
}

func asSentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }

// News returns a note on how a question stands, or "" if it simply waits for the terminal.
func (o Outcome) News() string {
	_, waits := o.Question.subject.look()
	o.hindranceIsTold = false
	return o.news(waits)
}

// news returns a note about a question that the model has not asked itself, or whose answer has come
// after the call. It returns "" if there is nothing new.
func (o Outcome) news(waits bool) string {
	q := o.Question
	switch {
	case o.Answer == No && q.Kind == Held && !waits:
		return "The user has declined and dropped " + q.about + ". Do not make it again unless the user says so."
	case o.Answer == No:
		return asSentence(o.WhoDeclined(q.about)) + " " + o.HowToOverrule()
	case o.Answer.IsYes() && q.Kind == Held:
		return "The user has approved " + q.about + ", and it is applied."
	case o.Answer.IsYes() && q.Kind == Call:
		return "The user has approved " + q.about + ". Send exactly the same call again."
	case o.Answer.IsYes() && q.isNoLongerGranted():
		return ""
	case o.Answer.IsYes():
		return "The user has allowed " + q.about + ". If a command has failed for lack of it, run that again."
	case !waits, o.hindranceIsTold:
		return ""
	case errors.Is(o.hindrance, held.ErrChanged):
		return "Nothing is applied of " + q.about + ". " + o.HowToGetAnswer()
	case o.IsOpen, o.Way == ByDialog, o.remark() != "":
		return "The user has yet to answer about " + q.about + ". " + o.HowToGetAnswer()
	default:
		return ""
	}
}

// whyNoDialog says to the user why [Queue.Raise] has shown nothing.
func (o Outcome) whyNoDialog() string {
	reason := "the dialog was closed"
	switch {
	case o.Answer == No:
		reason = "this was declined, so it is not asked again"
	case o.hindrance != nil:
		reason = o.hindrance.Error()
	}
	return reason + "; to answer it, run " + explain.Command("approve "+o.Question.ID) + " in a terminal"
}
