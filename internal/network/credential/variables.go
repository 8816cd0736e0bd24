package credential

import (
	"cmp"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/gitroute"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/credential/stub"
	"github.com/termjail/termjail/internal/network/proxy"
)

// A Command is what the service must know of a command that is about to start.
type Command struct {
	// Settings are those in force at its start.
	Settings Settings
	// Proxy is where the command reaches the proxy.
	Proxy netip.AddrPort
	// Env is the environment that it would have otherwise.
	Env []string
	// Remotes are the repositories that it is likely to use. Git's requests for them come to the server even
	// without a grant, so that the user is asked about the repository and not about its whole host.
	Remotes []remote.Remote
	// Rewrites are those of the user's own git.
	Rewrites hostenv.GitRewrites
}

// IsNeeded reports whether [Service.Variables] would return any for a command without likely repositories.
func (s *Service) IsNeeded(settings Settings) bool {
	return !settings.IsEmpty() || len(s.registries.Targets()) > 0
}

// Variables returns the variables that lead a command's programs to the service.
func (s *Service) Variables(c Command) ([]string, error) {
	s.address.Store(&c.Proxy)
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	b := variableBuilder{Service: s, Command: c, self: filepath.ToSlash(paths.Real(self))}
	b.addRepositories(c.Settings.Git)
	if c.Settings.SignsCommits {
		b.addSigning()
	}
	b.addRegistries()
	for _, t := range c.Settings.Tokens {
		b.forAll = append(b.forAll, t.Target)
	}
	if err := b.addTrust(); err != nil {
		return nil, err
	}
	if len(b.git) > 0 {
		const name = "GIT_CONFIG_PARAMETERS"
		b.set(name, strings.TrimSpace(hostenv.Lookup(c.Env, name)+" "+strings.Join(b.git, " ")))
	}
	return b.variables, nil
}

type variableBuilder struct {
	*Service
	Command
	// self is the path of this program.
	self string

	variables []string
	// git has settings that override all of git's files, each quoted as `git -c` passes it on.
	git []string
	// forGit and forAll are the hosts in whose name the server answers git, and any program.
	forGit, forAll []proxy.Target
}

func (b *variableBuilder) set(name, value string) { b.variables = append(b.variables, name+"="+value) }

func (b *variableBuilder) setForGit(key, value string) {
	if setting := quote.POSIX(key + "=" + value); !slices.Contains(b.git, setting) {
		b.git = append(b.git, setting)
	}
}

// proxyWith returns the proxy's URL with a login.
func (b *variableBuilder) proxyWith(login string) string {
	return (&url.URL{Scheme: "http", User: url.UserPassword(login, b.key), Host: b.Proxy.String()}).String()
}

func (b *variableBuilder) addRepositories(grants remote.Grants) {
	for _, r := range grants.Repositories() {
		switch {
		case r.IsSSH():
			b.replaceSSH()
		case b.canKeepAddress(r):
			b.sendThroughProxy(r)
		default:
			b.sendDirectly(r)
		}
	}
	for _, r := range b.Remotes {
		isClosed := !b.outside.Allows(r.Target) && !b.isGiven("HTTPS_PROXY") && !b.isGiven("ALL_PROXY")
		if !r.IsSSH() && b.canKeepAddress(r) && isClosed {
			b.sendThroughProxy(r)
		}
	}
	isOpen := func(r remote.Remote) bool { return b.outside.Allows(r.Target) }
	closed := slices.DeleteFunc(slices.Clone(b.Remotes), isOpen)
	for _, rewrite := range gitroute.RewritesToSSH(b.Rewrites, grants, closed) {
		b.setForGit(rewrite.Key(), rewrite.From)
		b.replaceSSH()
	}
}

func (b *variableBuilder) replaceSSH() {
	b.set(stub.ServerVariable, b.key+"@"+b.Proxy.String())
	b.set("GIT_SSH_COMMAND", quote.POSIX(b.self)+" "+stub.SSHFlag)
	b.set("GIT_SSH_VARIANT", "ssh")
}

// canKeepAddress reports whether git can be sent through the proxy for a repository. It uses none for localhost
// and the hosts in NO_PROXY, and on Windows it trusts only the system's authorities.
func (b *variableBuilder) canKeepAddress(r remote.Remote) bool {
	settings := httpproxy.Config{HTTPSProxy: b.Proxy.String(), NoProxy: b.given("NO_PROXY")}
	chosen, _ := settings.ProxyFunc()(r.Origin()) // the address is a valid one
	return runtime.GOOS != "windows" && !r.Target.IsLocalhost() && chosen != nil
}

// given returns the value that the command already has for a variable about proxies, in either letter case.
func (b *variableBuilder) given(name string) string {
	return cmp.Or(hostenv.Lookup(b.Env, strings.ToLower(name)), hostenv.Lookup(b.Env, strings.ToUpper(name)))
}

func (b *variableBuilder) isGiven(name string) bool { return b.given(name) != "" }

// sendThroughProxy names the whole host, as Git LFS looks up these settings by the host alone.
func (b *variableBuilder) sendThroughProxy(r remote.Remote) {
	section := "http." + r.Origin().String() + "/."
	b.setForGit(section+"proxy", b.proxyWith(gitLogin))
	b.setForGit(section+"proxyAuthMethod", "basic")
	if !slices.Contains(b.forGit, r.Target) {
		b.forGit = append(b.forGit, r.Target)
	}
}

// sendDirectly has git rewrite the addresses on a repository's host. Git then shows the new ones.
func (b *variableBuilder) sendDirectly(r remote.Remote) {
	origin := r.Origin()
	route := b.directAddress(origin)
	b.setForGit("url."+route+".insteadOf", origin.String()+"/")
	for _, spelling := range append([]remote.Remote{r}, b.Remotes...) {
		if spelling.User != "" && spelling.Is(r) {
			origin.User = url.User(spelling.User)
			b.setForGit("url."+route+".insteadOf", origin.String()+"/")
		}
	}
	b.setForGit("http."+route+".extraHeader", stub.KeyHeader+": "+b.key)
	// Otherwise Git LFS would note in the repository's config what the server at this address can do.
	b.setForGit("lfs."+route+".locksVerify", "false")
}

func (b *variableBuilder) addSigning() {
	b.set(stub.ServerVariable, b.key+"@"+b.Proxy.String())
	b.setForGit("gpg.format", "openpgp")
	b.setForGit("gpg.program", b.self)
	b.setForGit("commit.gpgSign", "true")
	b.setForGit("tag.gpgSign", "true")
}

// addRegistries has package managers log in to the proxy. Only on Linux do nearly all programs that read
// HTTPS_PROXY also trust the authorities that the variables name.
func (b *variableBuilder) addRegistries() {
	targets := b.registries.Targets()
	if len(targets) == 0 {
		return
	}
	b.forAll = append(b.forAll, targets...)
	names := []string{"YARN_HTTPS_PROXY", "NPM_CONFIG_HTTPS_PROXY", "PIP_PROXY"}
	if runtime.GOOS == "linux" {
		names = []string{"YARN_HTTPS_PROXY", "HTTPS_PROXY", "https_proxy"}
	}
	for _, name := range names {
		// A proxy that the user has named with --env stays.
		if !b.isGiven(name) {
			b.set(name, b.proxyWith(packagesLogin))
		}
	}
}

func (b *variableBuilder) addTrust() error {
	for _, t := range b.forGit {
		file, err := b.trust.bundle("", []proxy.Target{t})
		if err != nil {
			return err
		}
		b.trustInGit(t, file)
	}
	var variables []hostenv.TrustVariable
	if len(b.forAll) > 0 {
		variables = hostenv.TrustVariables(b.Env)
	}
	// This variable overrides git's settings.
	const gitVariable = "GIT_SSL_CAINFO"
	if file := hostenv.Lookup(b.Env, gitVariable); len(b.forAll) == 0 && len(b.forGit) > 0 && file != "" {
		variables = []hostenv.TrustVariable{{Name: gitVariable, File: file}}
	}
	for _, v := range variables {
		file, err := b.trust.bundle(v.File, slices.Concat(b.forAll, b.forGit))
		if err != nil {
			return err
		}
		b.set(v.Name, file)
		if v.Name == "SSL_CERT_FILE" { // git does not read it
			for _, t := range b.forAll {
				b.trustInGit(t, file)
			}
		}
	}
	return nil
}

// trustInGit names git's authorities for one host, and leaves the user's for all others.
func (b *variableBuilder) trustInGit(t proxy.Target, file string) {
	b.setForGit("http."+t.Origin("https").String()+"/.sslCAInfo", file)
}
