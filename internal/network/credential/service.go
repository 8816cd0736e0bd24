// Package credential lets commands use the user's credentials without having them.
//
// A command's request comes to the server, which judges it, adds the credential and sends it on. It arrives in one
// of two ways (serve.go):
//
//   - Through the proxy, for the real host. The server then ends TLS itself (authority.go, trust.go), so that no
//     address changes for the command.
//   - Directly, at the proxy's port. That is for the stubs that stand in for ssh and gpg, and for git where
//     the first way cannot work.
//
// variables.go sends commands those ways. What may be done is decided in the packages beneath: gitroute for
// fetching and pushing, signing for commits and tags, and token for --credential and package registries.
package credential

import (
	"crypto/rand"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/gitroute"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/credential/token"
	"github.com/termjail/termjail/internal/network/proxy"
)

// Settings say which credentials commands may use.
type Settings struct {
	// Git is what --git-remote and --git-push give.
	Git remote.Grants
	// Tokens are those of --credential.
	Tokens []token.Token
	// SignsCommits is set by --sign-commits.
	SignsCommits bool
}

// IsEmpty reports whether the settings give no credential.
func (s Settings) IsEmpty() bool {
	return len(s.Git.Repositories()) == 0 && len(s.Tokens) == 0 && !s.SignsCommits
}

// Describe returns what the settings let commands do, each in words that follow "Commands can".
func (s Settings) Describe() (uses []string) {
	for _, r := range s.Git.Repositories() {
		uses = append(uses, "git fetch "+r.String())
	}
	for _, p := range s.Git.Pushes {
		uses = append(uses, "git push to "+p.String())
	}
	if s.SignsCommits {
		uses = append(uses, "sign commits and tags")
	}
	for _, t := range s.Tokens {
		uses = append(uses, "send the variable "+t.Name+" as a key to "+t.Place())
	}
	return uses
}

// Placeholders returns NAME=PLACEHOLDER for each token.
func (s Settings) Placeholders() (variables []string) {
	for _, t := range s.Tokens {
		variables = append(variables, t.Name+"="+t.Placeholder())
	}
	return slices.Compact(slices.Sorted(slices.Values(variables)))
}

// Options are what a [Service] is made from.
type Options struct {
	// Settings returns those in force. Only their grants for git may change.
	Settings func() Settings
	// Ask may ask the user for a grant, and returns when it should be waited for no longer.
	Ask func(remote.Need)
	// Logins are the user's at the package registries that commands may reach.
	Logins []hostenv.RegistryLogin
	// Workspace is the folder of the .env in which the values of tokens may stand.
	Workspace, StateDir string
	Outside             *forward.Outside
}

// A Service serves the commands of one jail. Its methods may be called from several goroutines at once.
type Service struct {
	settings func() Settings
	outside  *forward.Outside
	// key tells the jail's commands from other programs, where they share a localhost.
	key string
	// address is where commands reach the proxy. It is nil until the first one starts.
	address atomic.Pointer[netip.AddrPort]
	trust   trustStore

	git        *gitroute.Route
	tokens     *token.Route
	registries *token.Registries
	// plain sends the requests that get no credential, to the hosts that the user's rules allow.
	plain   *forward.Client
	clients []*forward.Client
}

// New starts nothing, and reads no credential.
func New(o Options) *Service {
	s := &Service{settings: o.Settings, outside: o.Outside, key: rand.Text(), trust: trustStore{stateDir: o.StateDir}}
	s.plain = o.Outside.NewClient(func(proxy.Target) []proxy.Rule { return nil })
	trusted, public := o.Outside.NewClient(forward.Trusted), o.Outside.NewClient(proxy.PublicRules)
	s.clients = []*forward.Client{s.plain, trusted, public}
	s.tokens = token.NewRoute(o.Outside, s.plain, o.Settings().Tokens, o.Workspace)
	s.registries = token.NewRegistries(o.Outside, s.plain, o.Logins)
	s.git = &gitroute.Route{
		Outside: o.Outside, Client: trusted, FileClient: public, Ask: o.Ask, Key: s.key,
		Grants:  func() remote.Grants { return o.Settings().Git },
		Address: func() netip.AddrPort { return *s.address.Load() },
	}
	return s
}

// Close is for when the jail has ended.
func (s *Service) Close() {
	for _, client := range s.clients {
		client.Close()
	}
	s.trust.close()
}

// LocalPorts returns the ports of localhost whose connections the service claims.
func (s *Service) LocalPorts() (ports []uint16) {
	targets := s.registries.Targets()
	for _, t := range s.settings().Tokens {
		targets = append(targets, t.Target)
	}
	for _, t := range targets {
		if t.IsLocalhost() && !slices.Contains(ports, t.Port) {
			ports = append(ports, t.Port)
		}
	}
	return ports
}
