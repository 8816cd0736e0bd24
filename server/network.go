package server

// The user is asked about a host that a command tries to reach, or a repository that git tries to use, while the
// connection waits. That happens only during a call, so that a server's background traffic puts no question on
// the screen.

import (
	"slices"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/jobs"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/permit/access"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/server/internal/tool"
)

const (
	// maxQuestionsPerCall bounds the hosts, repositories and branches about which one call has the user asked.
	maxQuestionsPerCall = 5
	// maxConnectionWait is how long a connection waits for a dialog. The user may be away, and many commands
	// go on without the host.
	maxConnectionWait = 30 * time.Second
	// formCheckInterval is how soon a form is taken back if its command ends between calls.
	formCheckInterval = 200 * time.Millisecond
)

// networkAskers has the running calls in whose name the user can be asked, oldest first.
type networkAskers struct {
	mu    sync.Mutex
	calls []*networkAsker
	// forms has the questions that are open in a form.
	forms map[*question.Pending]openForm
}

// An openForm says which commands may wait for the answer to a form. The proxy cannot tell which one has
// connected, so those are all that ran when it was asked: the jobs, and the commands of the calls.
type openForm struct {
	asked time.Time
	calls []*networkAsker
}

type networkAsker struct {
	call *tool.Call

	mu sync.Mutex
	// asked has, for each grant, a function that asks the first time, and waits for that answer.
	asked map[config.Grant]func()
}

// allowNetworkQuestions lets the proxy ask the user in the name of a call, until stop is called.
func (s *Server) allowNetworkQuestions(call *tool.Call) (stop func()) {
	asker := &networkAsker{call: call, asked: map[config.Grant]func(){}}
	all := &s.networkAskers
	all.mu.Lock()
	defer all.mu.Unlock()
	all.calls = append(all.calls, asker)
	return func() { s.stopNetworkQuestions(call) }
}

// stopNetworkQuestions is for a call that no longer waits for its command. If that still runs, it must be a
// kept job by now.
func (s *Server) stopNetworkQuestions(call *tool.Call) {
	all := &s.networkAskers
	all.mu.Lock()
	all.calls = slices.DeleteFunc(all.calls, func(asker *networkAsker) bool { return asker.call == call })
	all.mu.Unlock()
	s.withdrawNeedlessForms()
}

// watchForm has a form taken back once no command can be waiting for it.
func (all *networkAskers) watchForm(p *question.Pending) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.forms == nil {
		all.forms = map[*question.Pending]openForm{}
	}
	all.forms[p] = openForm{asked: time.Now(), calls: slices.Clone(all.calls)}
}

// withdrawNeedlessForms takes back the forms for which no command waits any more.
func (s *Server) withdrawNeedlessForms() {
	all := &s.networkAskers
	all.mu.Lock()
	defer all.mu.Unlock()
	for p, form := range all.forms {
		started, _ := s.session.Jobs.List()
		jobMayWait := func(job *jobs.Job) bool { return job.IsRunning() && job.Age() >= time.Since(form.asked) }
		callGoesOn := func(asker *networkAsker) bool { return slices.Contains(all.calls, asker) }
		isNeeded := slices.ContainsFunc(form.calls, callGoesOn) || slices.ContainsFunc(started, jobMayWait)
		if !isNeeded || !p.Outcome().IsOpen {
			p.WithdrawForEndedCommand()
			delete(all.forms, p)
		}
	}
}

// newest returns the call that the host is most likely still waiting for, or nil.
func (all *networkAskers) newest() *networkAsker {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.calls) == 0 {
		return nil
	}
	return all.calls[len(all.calls)-1]
}

// askAboutConnection asks the user about a connection that the proxy is about to refuse. It reports
// whether the rules may have changed.
func (s *Server) askAboutConnection(g *gateway.Gateway, refusal *proxy.RefusalError) bool {
	rule := refusal.Remedy()
	grant := config.Grant{Setting: "allow-domain", Value: rule.String()}
	// If the grant cannot be stored, it lasts as long as the gateway.
	return s.cfg.AsksForNetwork && s.askOnce(grant, func() { g.AllowBriefly(rule) })
}

// askForGit asks the user about a fetch or a push that is about to be refused.
func (s *Server) askForGit(need remote.Need) {
	cfg := s.session.Config()
	// A user who has closed the network, and has named no repository, has already said no.
	isOpen := cfg.AsksForNetwork || len(cfg.Credentials.Git.Repositories()) > 0
	if isOpen && cfg.Lasting() != "" {
		setting, value := need.Grant()
		s.askOnce(config.Grant{Setting: setting, Value: value}, func() {})
	}
}

// askOnce asks for a grant at most once in a call, and reports whether it has. keep is called after a yes that
// cannot be stored.
func (s *Server) askOnce(grant config.Grant, keep func()) bool {
	asker := s.networkAskers.newest()
	if asker == nil {
		return false
	}
	asker.mu.Lock()
	await := asker.asked[grant]
	if await == nil && len(asker.asked) < maxQuestionsPerCall {
		await = sync.OnceFunc(func() { s.askAndWait(asker.call, grant, keep) })
		asker.asked[grant] = await
	}
	asker.mu.Unlock()
	if await == nil {
		return false
	}
	await()
	return true
}

// askAndWait returns when the connections that need a grant should wait no longer.
func (s *Server) askAndWait(call *tool.Call, grant config.Grant, keep func()) {
	if access.NewJudge(s.cfg.ChosenPolicy()).Refusal(grant) != nil {
		return
	}
	q, err := s.questions.AboutHost(grant)
	if err != nil {
		return // The note on the refusal says how to ask.
	}
	p := call.Asker.Ask(q)
	settled := make(chan struct{})
	go func() {
		defer close(settled)
		<-p.Ended()
		if q.ID == "" && p.Outcome().Answer.IsYes() {
			keep()
		}
	}()
	wait := question.AnswerWait
	if p.Outcome().Way == question.ByDialog {
		wait = maxConnectionWait
	}
	// A dialog stays, since the user may be away. A form that is a call's answer cannot be taken back.
	var checks <-chan time.Time
	if p.Outcome().Way == question.ByForm && !call.Asker.FormsArePartOfCall() {
		s.networkAskers.watchForm(p)
		checks = time.Tick(formCheckInterval)
	}
	timeout := time.After(wait)
	for {
		select {
		case <-checks:
			s.withdrawNeedlessForms()
		case <-settled:
			return
		case <-timeout:
			return
		}
	}
}
