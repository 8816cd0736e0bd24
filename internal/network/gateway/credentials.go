package gateway

// This file connects the proxy to the service that lets commands use the user's credentials.

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/base/relay"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/jail"
)

// Credentials say which of the user's credentials commands may use, and who is told of them.
type Credentials struct {
	// Settings returns those in force.
	Settings func() credential.Settings
	// Ask may ask the user for a grant, and returns when it should be waited for no longer.
	Ask func(remote.Need)
	// Blank is given each value that is read.
	Blank *blank.Set
}

func (g *Gateway) addCredentials(ctx context.Context, c Credentials, allowsPackages bool) error {
	policy := g.policy.Load()
	outside := &forward.Outside{
		User: func(ctx context.Context) (*hostenv.User, error) {
			return hostenv.NewUser(ctx, g.policy.Load())
		},
		Dial:           g.proxy.Connect,
		Allows:         func(t proxy.Target) bool { return g.proxy.AllowsAll || g.Rules().Allow(t) },
		Explain:        g.failures.add,
		BlankInResults: c.Blank.Add,
		Log:            g.log,
	}
	options := credential.Options{
		Settings: c.Settings, Ask: c.Ask, Workspace: policy.Workspace[0], StateDir: policy.StateDir, Outside: outside,
	}
	if allowsPackages {
		user, err := outside.User(ctx)
		if err != nil {
			return err
		}
		options.Logins = slices.DeleteFunc(user.RegistryLogins(), func(login hostenv.RegistryLogin) bool {
			t, err := proxy.TargetOf(login.Prefix)
			return err != nil || !g.IsRegistry(t)
		})
	}
	g.credentials = credential.New(options)
	g.proxy.Interceptor = g.credentials
	return nil
}

// InspectedPorts is the optional method of [jail.Gateway].
func (g *Gateway) InspectedPorts() []uint16 { return g.credentials.LocalPorts() }

// FollowPolicy tells the gateway of the jail's new policy, which decides which of the user's files it trusts.
func (g *Gateway) FollowPolicy(p jail.Policy) { g.policy.Store(&p) }

// CredentialVariables returns the variables that let a command use the user's credentials. c.Proxy is the jail's
// own address of the proxy, if it has one.
func (g *Gateway) CredentialVariables(ctx context.Context, c credential.Command) (env []string, err error) {
	isNeeded := g.credentials.IsNeeded(c.Settings)
	if g.proxy.AllowsAll && isNeeded {
		if c.Proxy, err = g.listenOnHost(ctx); err != nil {
			return nil, err
		}
		if len(c.Settings.Tokens) > 0 {
			env = proxyVariables(c.Proxy)
			c.Env = slices.Concat(c.Env, env)
		}
	}
	isOfUse := isNeeded || len(c.Remotes) > 0
	if !c.Proxy.IsValid() || !isOfUse {
		return nil, nil
	}
	more, err := g.credentials.Variables(c)
	if !isNeeded {
		return more, nil // they only lead git to a question, so a failure is not worth telling
	}
	return append(env, more...), err
}

// proxyVariables send programs through the proxy, although the network is on. The proxy obeys the user's own.
func proxyVariables(address netip.AddrPort) []string {
	url, local := "http://"+address.String(), "localhost,127.0.0.1,::1,0.0.0.0"
	return []string{
		"HTTPS_PROXY=" + url, "https_proxy=" + url, "HTTP_PROXY=" + url, "http_proxy=" + url,
		"NO_PROXY=" + local, "no_proxy=" + local, "NODE_USE_ENV_PROXY=1",
	}
}

// A hostListener is the proxy's port for a jail whose network is on, and which so has none of its own.
type hostListener struct {
	mu       sync.Mutex
	listener net.Listener
	stop     context.CancelFunc
}

func (g *Gateway) listenOnHost(ctx context.Context) (netip.AddrPort, error) {
	h := &g.onHost
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listener == nil {
		user, err := hostenv.UserNetwork(ctx, g.policy.Load(), false)
		if err != nil {
			return netip.AddrPort{}, err
		}
		g.proxy.Network = proxy.System(user.Proxy)
		if h.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return netip.AddrPort{}, err
		}
		var serving context.Context
		serving, h.stop = context.WithCancel(context.Background())
		go relay.Serve(serving, h.listener, g.ServeProxy)
	}
	return netip.ParseAddrPort(h.listener.Addr().String())
}

// FollowFailures is like [Gateway.FollowRefusals], for the uses of credentials that have failed.
func (g *Gateway) FollowFailures() func() []forward.UseError { return g.failures.follow() }

// Close is for when the jail has ended.
func (g *Gateway) Close() {
	h := &g.onHost
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listener != nil {
		h.stop()
	}
	g.credentials.Close()
}
