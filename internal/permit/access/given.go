package access

import (
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/jail"
)

// IsGiven reports whether the settings already give all that a grant from [Check] would, so that nobody
// need be asked.
func IsGiven(cfg *config.Config, g config.Grant) bool {
	policy := cfg.ChosenPolicy()
	switch g.Setting {
	case workspace:
		return paths.WithinAny(g.Value, cfg.Workspace)
	case allowRead:
		return paths.WithinAny(g.Value, slices.Concat(cfg.Workspace, cfg.AllowWrite, cfg.AllowRead))
	case allowWrite:
		isInWorkspace := !cfg.ReadOnly && paths.WithinAny(g.Value, cfg.Workspace)
		return isInWorkspace || paths.WithinAny(g.Value, cfg.AllowWrite)
	case reveal:
		return includes(policy.Secret.Except, g.Value)
	case useSecret:
		return includes(slices.Concat(cfg.UseSecret, policy.Secret.Except), g.Value)
	case unprotect:
		return includes(policy.Protected.Except, g.Value)
	case publish:
		isIt := func(port uint16) bool { return strconv.Itoa(int(port)) == g.Value }
		return slices.ContainsFunc(slices.Concat(cfg.Published, cfg.GrantedPorts), isIt)
	case allowDomain:
		rules := slices.Concat(cfg.Gateway.Rules, cfg.Gateway.Granted())
		return cfg.Network == jail.NetworkOn || allowsAll(rules, g.Value)
	case gitRemote, gitPush:
		return isGitGiven(cfg.Credentials.Git, g)
	default:
		return false
	}
}

// includes reports whether some globs are sure to select all that another does.
func includes(globs []string, glob string) bool {
	rel, isLiteral := literal(glob)
	isOnePath := isLiteral && strings.Contains(strings.TrimSuffix(glob, "/"), "/")
	if isOnePath && covering(globs...).Match(rel, strings.HasSuffix(glob, "/")) {
		return true
	}
	return slices.Contains(globs, glob)
}

// allowsAll reports whether rules allow each target that another rule does. A rule for the subdomains of a
// name matches the text of a narrower such rule as it would a host.
func allowsAll(rules proxy.Rules, rule string) bool {
	host, port := splitRule(rule)
	if number, err := strconv.ParseUint(port, 10, 16); err == nil {
		return rules.Allow(proxy.Target{Host: host, Port: uint16(number)})
	}
	return rules.Allow(proxy.Target{Host: host, Port: 80}) && rules.Allow(proxy.Target{Host: host, Port: 443})
}
