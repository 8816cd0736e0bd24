package question

// This file has the questions about calls and access, which package approval stores.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/permit/access"
	"github.com/termjail/termjail/internal/permit/approval"
)

const (
	// maxRequests bounds the requests for access that one server has waiting.
	maxRequests = 25
	// maxBeforeHosts is how many may wait before the hosts that commands try are no longer added, so that those
	// leave room for request_access.
	maxBeforeHosts = 10
	// maxAboutBytes bounds the command by which a note names a call.
	maxAboutBytes = 200
)

// IsApproved reports whether the user has already let a call run, and uses up an approval for this time.
func IsApproved(cfg *config.Config, call approval.Request) bool {
	if cfg.Approvals == "" {
		return false
	}
	return cfg.Approvals.Use(call) || approval.AlwaysIn(cfg.StateDir).Has(call)
}

// IsApproved is like the function of that name, and also knows the approvals that could not be stored. A call
// that runs is not told of its approval afterwards, since that news asks for the call to be sent again.
func (q *Queue) IsApproved(call approval.Request) bool {
	cfg := q.config()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.unstored[call.Digest].IsYes() {
		delete(q.unstored, call.Digest)
	} else if !IsApproved(cfg, call) {
		return false
	}
	q.untold = slices.DeleteFunc(q.untold, func(p *Pending) bool {
		asked, isRequest := p.outcome.Question.subject.(request)
		return isRequest && call.Overlaps(asked.Request)
	})
	return true
}

// SubmitRun stores the call of a `termjail run`, which shows no question, and returns its id.
func SubmitRun(cfg *config.Config, call approval.Request) (id string, _ error) {
	call.StateDir, call.LogDir = cfg.StateDir, cfg.LogDir
	stored, err := cfg.Approvals.Submit(call, 0)
	return stored.ID, err
}

// AboutCall returns the question whether a call may run. After a yes, [Queue.IsApproved] is true for it.
func (q *Queue) AboutCall(call approval.Request) (Question, error) { return q.submit(call, 0) }

// AboutAccess returns the question whether the model gets grants from [access.Check].
func (q *Queue) AboutAccess(grants []config.Grant, reason string) (Question, error) {
	r := q.requestFor(grants)
	r.Command = "The assistant asks for more access. If you say yes:\n\n" + r.Command
	r.Reason = asReason(reason)
	return q.submit(r, maxRequests)
}

// AboutHost returns the question whether commands get the grant for a host that one has tried to reach.
// If the question has no id, a yes stores nothing, and the caller must act on it.
func (q *Queue) AboutHost(grant config.Grant) (Question, error) {
	r := q.requestFor([]config.Grant{grant})
	r.Command = "One of the assistant's commands is trying to connect. If you say yes:\n\n" + r.Command
	return q.submit(r, maxBeforeHosts)
}

// requestFor returns a request whose digest depends on the grants alone, so that no new wording or reason
// gets round a no.
func (q *Queue) requestFor(grants []config.Grant) approval.Request {
	cfg := q.config()
	r := approval.NewRequest("", cfg.Workspace[0], "access", fmt.Sprint(grants))
	var descriptions []string
	for _, g := range grants {
		r.Grants = append(r.Grants, approval.Grant(g))
		descriptions = append(descriptions, access.Describe(cfg, g))
	}
	r.Command = strings.Join(descriptions, "\n")
	return r
}

func (q *Queue) submit(r approval.Request, maxOfServer int) (Question, error) {
	cfg := q.config()
	r.StateDir, r.LogDir, r.Server = cfg.StateDir, cfg.LogDir, string(cfg.ThisTime())
	if cfg.Approvals == "" {
		return fromRequest("", r), nil
	}
	// Two calls that ask the same at once must get one id.
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.beginThisTime(); err != nil {
		return Question{}, err
	}
	stored, err := cfg.Approvals.Submit(r, maxOfServer)
	if err != nil {
		return Question{}, err
	}
	return fromRequest(cfg.Approvals, stored), nil
}

// WaitingRequests returns the questions about calls and access that wait, of every workspace.
func WaitingRequests(stateRoot string) (questions []Question) {
	store := approval.In(stateRoot)
	for _, r := range store.Waiting() {
		questions = append(questions, fromRequest(store, r))
	}
	return questions
}

// FindRequest returns the question about a call or access that can be approved under an id.
func FindRequest(stateRoot, id string) (_ Question, found bool) {
	store := approval.In(stateRoot)
	r, found := store.Find(id)
	if !found {
		return Question{}, false
	}
	return fromRequest(store, r), true
}

func fromRequest(store approval.Store, r approval.Request) Question {
	q := Question{
		ID: r.ID, Reason: r.Reason, key: r.Digest, stateDir: r.StateDir, subject: request{store, r},
		OffersThisTime: true, OffersAlways: store != "" && r.StateDir != "",
		logDir: r.LogDir, wasDeclined: r.State == approval.Declined,
	}
	if r.IsCall() {
		q.Kind = Call
		q.about = "the command " + quote.Short(r.Command, maxAboutBytes)
		q.Summary = "in " + quote.VisibleName(r.Dir) + "\n  " + quote.VisibleName(r.Command)
		q.Text = callText(r, q.OffersAlways)
		return q
	}
	var typed []string
	for _, g := range r.Grants {
		typed = append(typed, config.Grant(g).String())
	}
	q.Kind = Access
	q.about = text.Clip(strings.Join(typed, " "), 2*maxAboutBytes)
	q.Summary = "a request for access, in " + quote.VisibleName(r.Dir) + "\n  " + q.about
	q.OffersThisTime = store == "" || config.GrantFolder(r.Server).HasServer()
	q.Text = accessText(r, q)
	return q
}

func callText(r approval.Request, offersAlways bool) string {
	meaning := "A yes lets it run once."
	if offersAlways {
		meaning = `"This time" lets it run once. "Always" lets this exact command run there from now on.`
	}
	return "The assistant wants to run a command.\n" + meaning + "\n\nIn the folder\n" + indent +
		quote.VisibleName(r.Dir) + "\nit wants to run\n" + setApart(r.Command)
}

func accessText(r approval.Request, q Question) string {
	var meanings []string
	if q.OffersThisTime {
		meanings = append(meanings, `"This time" lasts until termjail stops.`)
	}
	if q.OffersAlways {
		meanings = append(meanings, `"Always" lasts until you take it back, in this workspace and its added projects:`,
			"    "+quote.VisibleName(r.Dir))
	}
	return r.Command + "\n\n" + strings.Join(meanings, "\n")
}

// A request is the subject of a question about a call or access. It is not stored if store is "".
type request struct {
	store approval.Store
	approval.Request
}

func (r request) act(answer Answer, by Way, record func() error) error {
	if r.store == "" {
		return record()
	}
	return r.store.Answer(r.Request, stateFor(answer, by), func() error {
		if err := record(); err != nil {
			return err
		}
		return r.grant(answer)
	})
}

func stateFor(answer Answer, by Way) approval.State {
	switch {
	case answer == ThisTime:
		return approval.Granted
	case answer == Always:
		return approval.GrantedAlways
	case by == ByTerminal:
		return approval.Dropped
	default:
		return approval.Declined
	}
}

var errServerStopped = errors.New("the server that asked has stopped, so nothing can be granted to it")

// grant stores what a yes gives. For a call that may run this time, the state of its request is enough.
func (r request) grant(answer Answer) error {
	folder := config.GrantFolder(r.StateDir)
	switch {
	case answer == No:
		return nil
	case r.IsCall() && answer == ThisTime:
		return nil
	case r.IsCall():
		return approval.AlwaysIn(r.StateDir).Add(r.Request)
	case answer == ThisTime:
		folder = config.GrantFolder(r.Server)
		if !folder.HasServer() {
			return errServerStopped
		}
	}
	for _, g := range r.Grants {
		if err := folder.Add(config.Grant(g)); err != nil {
			return err
		}
	}
	return nil
}

func (r request) canBeApproved() bool {
	_, found := r.store.Find(r.ID)
	return found
}

func (r request) look() (_ Answer, waits bool) {
	if r.store == "" {
		return Unanswered, true
	}
	return answerIn(r.store.StateOf(r.ID))
}

// answerIn returns what the state of a request says of its answer.
func answerIn(state approval.State) (_ Answer, waits bool) {
	switch state {
	case approval.Waiting, approval.Answering:
		return Unanswered, true
	case approval.Granted:
		return ThisTime, false
	case approval.GrantedAlways:
		return Always, false
	case approval.Declined, approval.Dropped:
		return No, false
	default:
		return Unanswered, false
	}
}
