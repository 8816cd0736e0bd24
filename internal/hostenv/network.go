package hostenv

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"github.com/termjail/termjail/jail"
)

// A Network is how the user's own programs reach the internet.
type Network struct {
	// Proxy holds the user's proxy variables, passwords included.
	Proxy      httpproxy.Config
	Registries []Registry
}

// A Registry is a server that a package manager downloads from.
type Registry struct {
	URL *url.URL
	// Online holds the variables that a command needs once it can reach the registry. They replace
	// those with which [Policy] keeps the package manager offline.
	Online []string
}

// UserNetwork returns the user's proxy, and the registries that "--network packages" allows. The policy
// must come from [Policy]. If ask is set, it runs npm and go outside the jail to learn their registries.
// Otherwise it reads only their settings files.
func UserNetwork(ctx context.Context, p *jail.Policy, ask bool) (Network, error) {
	user, err := newAccount(ctx, p)
	if err != nil {
		return Network{}, err
	}
	npmrc := user.npmSettings()
	npmConfig := parseEnvironment(npmrc.lines)
	goConfig := user.goSettings()
	if ask {
		var asking sync.WaitGroup
		asking.Go(func() { npmConfig.override(user.askNPM(ctx, p)) })
		goConfig.override(user.askGo(ctx, p))
		asking.Wait()
	}

	n := Network{Proxy: user.proxy()}
	// The content depends on ask, so the name does too: servers of both kinds may share a workspace.
	onlineNpmrc := fmt.Sprintf("npmrc-online-%t", ask)
	err = n.addNPMRegistries(p, npmConfig, npmrc, onlineNpmrc)
	n.addGoProxies(p, goConfig, goProxy(user.goSettings()))
	n.addGoChecksumDB(goConfig)
	n.addRegistry("https://index.crates.io", cargoOnline)
	n.addRegistry("https://static.crates.io")
	for _, address := range publicRegistries {
		n.addRegistry(address)
	}
	n.addMirrors(user, parseEnvironment(p.Env))
	return n, err
}

func (a *account) proxy() httpproxy.Config {
	variable := func(name string) string { return cmp.Or(a.env[name], a.env[strings.ToLower(name)]) }
	return httpproxy.Config{
		HTTPProxy:  cmp.Or(variable("HTTP_PROXY"), variable("ALL_PROXY")),
		HTTPSProxy: cmp.Or(variable("HTTPS_PROXY"), variable("ALL_PROXY")),
		NoProxy:    variable("NO_PROXY"),
	}
}

// addRegistry ignores an address that is not a URL with a host, such as "direct" in GOPROXY.
func (n *Network) addRegistry(address string, online ...string) {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		n.Registries = append(n.Registries, Registry{URL: u, Online: online})
	}
}

// addNPMRegistries adds the main registry in config, and that of each scope. If the policy keeps npm
// offline, it also writes the npmrc that takes npm online, as onlineNpmrc in defaultsFolder. The
// registries are added even if that fails.
func (n *Network) addNPMRegistries(p *jail.Policy, config environment, npmrc npmSettings, onlineNpmrc string) error {
	commandEnv := parseEnvironment(p.Env)
	// A registry that the user has set with --env wins.
	registry := cmp.Or(
		commandEnv.lowerOrUpper("npm_config_registry"), config.lowerOrUpper("registry"), publicNPMRegistry,
	)
	npmrc.lines = append(npmrc.lines, "registry="+withoutPasswords(registry))
	var scopeRegistries []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		if lowerKey := strings.ToLower(key); strings.HasSuffix(lowerKey, ":registry") {
			npmrc.lines = append(npmrc.lines, lowerKey+"="+withoutPasswords(config[key]))
			scopeRegistries = append(scopeRegistries, config[key])
		}
	}

	var online []string
	var err error
	if filepath.Base(commandEnv["NPM_CONFIG_GLOBALCONFIG"]) == npmrcName(jail.NetworkOff) {
		err = writeDefault(p, onlineNpmrc, npmrc.asNpmrc(jail.NetworkOn))
		online = []string{"NPM_CONFIG_GLOBALCONFIG=" + defaultPath(p, onlineNpmrc)}
	}
	if strings.HasPrefix(registry, publicNPMRegistry) {
		n.addRegistry("https://registry.yarnpkg.com")
	}
	for _, address := range append(scopeRegistries, registry) {
		n.addRegistry(address, online...)
	}
	return err
}

// addGoProxies adds the module proxies in config, unless the user has set others with --env.
// defaultProxies is the GOPROXY that [Policy] gives commands when there is no module cache.
func (n *Network) addGoProxies(p *jail.Policy, config environment, defaultProxies string) {
	commandEnv := parseEnvironment(p.Env)
	proxies := goProxy(config)
	var online []string
	switch current := commandEnv["GOPROXY"]; {
	case commandEnv["GONOSUMDB"] == "*" && strings.HasPrefix(current, "file:"):
		// addGoModules has limited go to the user's module cache.
		online = []string{"GOPROXY=" + withLocalProxy(proxies, current), "GONOSUMDB=" + config["GONOSUMDB"]}
	case current == defaultProxies:
		online = []string{"GOPROXY=" + proxies}
	default:
		proxies = goProxy(commandEnv)
	}
	for address := range strings.FieldsFuncSeq(proxies, func(r rune) bool { return r == ',' || r == '|' }) {
		if isBareHost := !strings.Contains(address, "://") && strings.Contains(address, "."); isBareHost {
			address = "https://" + address
		}
		n.addRegistry(address, online...)
	}
}

// addGoChecksumDB adds the server of GOSUMDB, which is "off" or has the form "NAME[+KEY] [URL]".
func (n *Network) addGoChecksumDB(config environment) {
	fields := strings.Fields(cmp.Or(strings.TrimSpace(config["GOSUMDB"]), publicGoChecksumDB))
	if len(fields) > 1 {
		n.addRegistry(fields[1])
	} else if name, _, _ := strings.Cut(fields[0], "+"); name != "off" {
		n.addRegistry("https://" + name)
	}
}

// withoutPasswords removes the user names and passwords from a URL, or from a list such as GOPROXY.
func withoutPasswords(urls string) string {
	if !strings.Contains(urls, "@") {
		return urls
	}
	return regexp.MustCompile(`(^|//|[,|])[^/,|]*@`).ReplaceAllString(urls, "$1")
}
