package server

// The user is asked about a network host that a command could not reach. How depends on the version
// of MCP:
//
//   - A client that began with a handshake is asked while the connection waits: askAboutConnection.
//   - In the later protocol a question ends the call. So the command's result is held back, until the
//     call comes again with the answer: askAboutRefusals and releaseHeldResult.

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/server/internal/command"
	"github.com/termjail/termjail/server/internal/stdio"
	"github.com/termjail/termjail/server/internal/tool"
)

const (
	// maxNetworkQuestions bounds the hosts about which one call has the user asked.
	maxNetworkQuestions = 5
	// networkNoncePrefix tells the nonce of a held result from that of an approval.
	networkNoncePrefix = "network-"
	// networkAnswerKey is the key under which the answer comes back.
	networkAnswerKey = "network"
)

// networkQuestions is the state of the questions about hosts.
type networkQuestions struct {
	// asking is held while a question is open, so that the user gets one at a time.
	asking sync.Mutex

	mu sync.Mutex
	// calls has the running calls in whose name the user can be asked.
	calls []*askingCall
	// declined has the rules that the user has said no to. They are not asked about again.
	declined []proxy.Rule
	// invalid has the rules whose question got answerInvalid, until a result has said so.
	invalid []proxy.Rule

	// held has a *heldResult for the nonce of each question that is on its way to the user.
	held sync.Map
}

// An askingCall is a call in whose name the proxy may ask the user.
type askingCall struct {
	ctx       context.Context
	questions atomic.Int32
}

// A heldResult is a command's result that waits for the answer to a question about rules.
type heldResult struct {
	result *command.Result
	rules  []proxy.Rule
}

func (s *Server) mayAskAboutNetwork(ctx context.Context) bool {
	return s.cfg.AsksForNetwork && stdio.CanElicit(ctx)
}

// allowNetworkQuestions lets the proxy ask the user in the name of a call, until stop is called.
func (s *Server) allowNetworkQuestions(ctx context.Context) (stop func()) {
	if !s.mayAskAboutNetwork(ctx) || mcpserver.IsModernRequest(ctx) {
		return func() {}
	}
	// A question may stay open after the call has been answered.
	call := &askingCall{ctx: context.WithoutCancel(ctx)}
	q := &s.network
	q.mu.Lock()
	defer q.mu.Unlock()
	q.calls = append(q.calls, call)
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.calls = slices.DeleteFunc(q.calls, func(other *askingCall) bool { return other == call })
	}
}

// askAboutConnection asks the user about a connection that the proxy is about to refuse, and reports
// whether it is now allowed.
func (s *Server) askAboutConnection(g *gateway.Gateway, refusal *proxy.RefusalError) bool {
	q := &s.network
	rule := refusal.Remedy()
	if q.callToAsk(rule) == nil {
		return false
	}
	q.asking.Lock()
	defer q.asking.Unlock()
	// The question that was open meanwhile may have been about the same rule.
	if slices.Contains(g.Rules(), rule) {
		return true
	}
	call := q.callToAsk(rule)
	if call == nil {
		return false
	}
	given := askAndWait(call.ctx, s.networkQuestion(rule))
	call.questions.Add(1)
	if given == answerNone || given == answerInvalid {
		// Further questions in this call would go the same way.
		call.questions.Store(maxNetworkQuestions)
	}
	s.applyAnswer(g, given, rule)
	return given == answerYes
}

// callToAsk returns a call in whose name the user may be asked about a rule, or nil.
func (q *networkQuestions) callToAsk(rule proxy.Rule) *askingCall {
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(q.declined, rule) {
		return nil
	}
	for _, call := range q.calls {
		if call.questions.Load() < maxNetworkQuestions {
			return call
		}
	}
	return nil
}

// askAboutRefusals returns the result of a command as it is, unless the user is to be asked about the
// connections that were refused. It then holds the result back, and returns a [*questionError].
func (s *Server) askAboutRefusals(ctx context.Context, result *command.Result) (*command.Result, error) {
	q := &s.network
	if !s.mayAskAboutNetwork(ctx) || !mcpserver.IsModernRequest(ctx) {
		q.noteInvalidAnswer(result)
		return result, nil
	}
	rules := q.rulesToAsk(result.Refusals)
	if len(rules) == 0 {
		return result, nil
	}
	nonce := networkNoncePrefix + rand.Text()
	q.held.Store(nonce, &heldResult{result: result, rules: rules})
	time.AfterFunc(answerWait, func() { q.held.Delete(nonce) })
	return nil, newQuestionError(nonce, networkAnswerKey, s.networkQuestion(rules...))
}

// rulesToAsk returns the rules that would allow some refused connections, without those declined.
func (q *networkQuestions) rulesToAsk(refusals []*proxy.RefusalError) (rules []proxy.Rule) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, refusal := range refusals {
		rule := refusal.Remedy()
		if len(rules) < maxNetworkQuestions && !slices.Contains(rules, rule) && !slices.Contains(q.declined, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// carriesNetworkAnswer reports whether a call has come again after a question of askAboutRefusals.
// Its command has run already.
func carriesNetworkAnswer(call *tool.Call) bool {
	return strings.HasPrefix(call.RequestState, networkNoncePrefix)
}

// releaseHeldResult acts on the answer that a call carries, and returns the result that was held back.
func (s *Server) releaseHeldResult(ctx context.Context, call *tool.Call) (*command.Result, error) {
	j, err := s.session.Jail(ctx)
	if err != nil {
		return nil, err
	}
	found, _ := s.network.held.LoadAndDelete(call.RequestState)
	held, isHeld := found.(*heldResult)
	if !isHeld {
		return nil, errors.New("the command has run, but the user's answer came too late, and its result is gone; " +
			"nothing was allowed")
	}
	given, _ := answerIn(call, networkAnswerKey)
	s.applyAnswer(j.Gateway, given, held.rules...)
	result := held.result
	if given == answerYes {
		note := "The user has now allowed " + listRules(held.rules) + ". Run the command again."
		result.Notes = append(result.Notes, note)
	}
	s.network.noteInvalidAnswer(result)
	return result, nil
}

// applyAnswer allows the rules if the user said yes, and otherwise remembers why they were not allowed.
func (s *Server) applyAnswer(g *gateway.Gateway, given answer, rules ...proxy.Rule) {
	q := &s.network
	q.mu.Lock()
	defer q.mu.Unlock()
	switch given {
	case answerYes:
		for _, rule := range rules {
			if s.cfg.Allow(config.Grant{Setting: "allow-domain", Value: rule.String()}) != nil {
				g.AllowBriefly(rule)
			}
		}
	case answerNo:
		q.declined = append(q.declined, rules...)
	case answerInvalid:
		q.invalid = append(q.invalid, rules...)
	}
}

// noteInvalidAnswer adds a note to a result if an invalid answer lies behind one of its
// refusals. The note on the refusal itself says how the user can allow the host.
func (q *networkQuestions) noteInvalidAnswer(result *command.Result) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := len(q.invalid)
	for _, refusal := range result.Refusals {
		q.invalid = slices.DeleteFunc(q.invalid, func(rule proxy.Rule) bool { return rule == refusal.Remedy() })
	}
	if len(q.invalid) < before {
		result.Notes = append(result.Notes, invalidAnswerReason)
	}
}

func (s *Server) networkQuestion(rules ...proxy.Rule) string {
	return "A command in " + quote.Display(s.cfg.Workspace[0]) + " wants to connect to " + listRules(rules) +
		".\n\nChoose yes to let this workspace's commands do so from now on. They could send its files there."
}

func listRules(rules []proxy.Rule) string {
	names := make([]string, len(rules))
	for i, r := range rules {
		names[i] = r.String()
	}
	return strings.Join(names, ", ")
}
