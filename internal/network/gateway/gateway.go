// Package gateway is a jail's way to the network. It sets up the proxy with the user's rules,
// writes each verdict to the audit log, and remembers refusals so that they can be explained.
package gateway

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/record/audit"
	"github.com/termjail/termjail/jail"
)

// Settings say what the user lets commands reach.
type Settings struct {
	// Rules come from --allow-domain and --allow-port.
	Rules proxy.Rules
	// Packages is set by --network packages, which allows the user's package registries.
	Packages bool
	// Grants has the rules that "termjail allow", or an answer to a question, has added.
	Grants []Grants
}

// Granted returns the rules that Grants has now.
func (s Settings) Granted() (rules proxy.Rules) {
	for _, grants := range s.Grants {
		rules = append(rules, grants.List()...)
	}
	return rules
}

// A Gateway implements [jail.Gateway]. It may be used from several goroutines at once.
type Gateway struct {
	// AskUser, if set, may ask the user about a refusal. It reports whether the rules now allow it.
	AskUser func(context.Context, *proxy.RefusalError) bool

	proxy      proxy.Proxy
	granted    func() proxy.Rules
	registries []hostenv.Registry
	log        *audit.Log
	refusals   recent[proxy.RefusalError]
	// policy is the jail's latest.
	policy atomic.Pointer[jail.Policy]

	credentials *credential.Service
	failures    recent[forward.UseError]
	onHost      hostListener

	mu sync.Mutex
	// rules are those in force beside the grants.
	rules proxy.Rules
}

// Attach makes a gateway, and sets it in a policy from termjail.Policy. log may be nil.
func Attach(ctx context.Context, p *jail.Policy, s Settings, c Credentials, log *audit.Log) (*Gateway, error) {
	g := &Gateway{granted: s.Granted, log: log, rules: slices.Clone(s.Rules)}
	p.Gateway = g
	g.FollowPolicy(*p)
	g.proxy = proxy.Proxy{Rules: g.Rules, AskUser: g.askUser, Record: g.record, AllowsAll: p.Network == jail.NetworkOn}
	if g.proxy.AllowsAll {
		return g, g.addCredentials(ctx, c, s.Packages) // commands connect directly, unless they use a credential
	}
	user, err := hostenv.UserNetwork(ctx, p, s.Packages)
	if err != nil {
		return nil, err
	}
	g.registries = user.Registries
	if s.Packages {
		for _, registry := range g.registries {
			if t, err := proxy.TargetOf(registry.URL); err == nil {
				g.rules = append(g.rules, proxy.TrustedRule(t))
			}
		}
	}
	g.proxy.Network = proxy.System(user.Proxy)
	return g, g.addCredentials(ctx, c, s.Packages)
}

// Rules returns the rules in force. It reads the grants afresh, since another process may have changed them.
func (g *Gateway) Rules() proxy.Rules {
	granted := g.granted()
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Concat(g.rules, granted)
}

// AllowBriefly adds a rule that holds until revoke is called. Unlike a grant, it is not stored.
func (g *Gateway) AllowBriefly(r proxy.Rule) (revoke func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rules = append(g.rules, r)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		i := slices.Index(g.rules, r)
		g.rules = slices.Delete(g.rules, i, i+1)
	}
}

// Variables returns the environment variables that take package managers out of their offline
// mode, for each one whose registry the rules now allow.
func (g *Gateway) Variables() (env []string) {
	rules := g.Rules()
	if len(rules) == 0 {
		return nil
	}
	for _, registry := range g.registries {
		if t, err := proxy.TargetOf(registry.URL); err == nil && rules.Allow(t) {
			env = append(env, registry.Online...)
		}
	}
	isForOtherHost := func(r proxy.Rule) bool { return r.LocalPorts() == nil }
	if slices.ContainsFunc(rules, isForOtherHost) {
		// This makes Node use the proxy. It is set only when needed, since some versions warn of
		// it at every start.
		env = append(env, "NODE_USE_ENV_PROXY=1")
	}
	return env
}

// IsRegistry reports whether --network packages would allow a target.
func (g *Gateway) IsRegistry(t proxy.Target) bool {
	return slices.ContainsFunc(g.registries, func(registry hostenv.Registry) bool {
		target, _ := proxy.TargetOf(registry.URL)
		return target == t
	})
}

// ClosedMirrorPorts returns the ports of the user's registries on localhost that the rules do not allow.
func (g *Gateway) ClosedMirrorPorts() (ports []uint16) {
	for _, registry := range g.registries {
		t, err := proxy.TargetOf(registry.URL)
		if local := proxy.TrustedRule(t).LocalPorts(); err == nil && local != nil && !g.Rules().Allow(t) {
			ports = append(ports, local...)
		}
	}
	return ports
}

// ServeProxy is part of [jail.Gateway].
func (g *Gateway) ServeProxy(ctx context.Context, conn net.Conn) { g.proxy.Serve(ctx, conn) }

// ServePort is part of [jail.Gateway].
func (g *Gateway) ServePort(ctx context.Context, conn net.Conn, port uint16) {
	g.proxy.Forward(ctx, conn, port)
}

// Ports is part of [jail.Gateway].
func (g *Gateway) Ports() (ports []uint16) {
	for _, r := range g.Rules() {
		ports = append(ports, r.LocalPorts()...)
	}
	return ports
}

// FollowRefusals returns a function that gives the refusals since it was made, or last called. They may be
// those of any command in the jail, since the proxy cannot tell one from another.
func (g *Gateway) FollowRefusals() func() []*proxy.RefusalError {
	next := g.refusals.follow()
	return func() (refusals []*proxy.RefusalError) {
		for _, refusal := range next() {
			refusals = append(refusals, &refusal)
		}
		return refusals
	}
}

func (g *Gateway) askUser(ctx context.Context, refusal *proxy.RefusalError) bool {
	return g.AskUser != nil && g.AskUser(ctx, refusal)
}

// record writes a verdict of the proxy to the audit log, and remembers it if it is a refusal.
func (g *Gateway) record(t proxy.Target, verdict error) error {
	outcome := "ok"
	if refusal, isRefused := errors.AsType[*proxy.RefusalError](verdict); isRefused {
		outcome = "blocked"
		g.refusals.add(*refusal)
	} else if verdict != nil {
		outcome = "error"
	}
	return g.log.Connection(t.String(), outcome)
}
