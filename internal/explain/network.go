package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/jail"
)

// maxNamedHosts bounds the refused connections that one note names.
const maxNamedHosts = 20

// proxyNote words the connections that the proxy has refused, or returns "" if there are none.
func (e *Explainer) proxyNote(refusals []*proxy.RefusalError) string {
	if len(refusals) == 0 {
		return ""
	}
	var targets, domains []string
	for _, r := range refusals[:min(len(refusals), maxNamedHosts)] {
		target := r.String()
		if r.Address.IsValid() {
			target += " (it leads to the private or local address " + r.Address.String() + ")"
		}
		targets = append(targets, target)
		if domain := r.Remedy().String(); !r.IsMetadata() && !slices.Contains(domains, domain) {
			domains = append(domains, domain)
		}
	}
	if len(refusals) > maxNamedHosts {
		targets = append(targets, "and more")
	}
	note := "The jail refused to connect to " + strings.Join(targets, ", ") + ". "
	if len(domains) == 0 {
		return note + "That is where a cloud hands out the machine's credentials. " + onlyOutside
	}
	note += e.howToAllowDomains(allowDomain.with(domains...), domains...)
	isRegistry := func(r *proxy.RefusalError) bool { return e.IsRegistry != nil && e.IsRegistry(r.Target) }
	if !e.AllowsPackages && slices.ContainsFunc(refusals, isRegistry) {
		note += " The user can allow all package registries by " + network.with("packages") + "."
	}
	return note
}

// howToAllowDomains words the two ways to allow some domains: `termjail allow`, which needs no
// restart, and the change of a setting that bySetting words.
func (e *Explainer) howToAllowDomains(bySetting string, domains ...string) string {
	if isBundled() {
		return "The user can allow it by " + bySetting + "."
	}
	return "The user can allow it " + e.atOnce(quote.DisplayCommand(domains)) + ", or by " + bySetting + "."
}

// howToReachPort says how to let commands reach a port on the host's loopback.
func (e *Explainer) howToReachPort(port int) string {
	if e.Policy.Network == jail.NetworkOn || !e.HasGateway {
		return e.howToConnect()
	}
	return e.howToAllowDomains(allowPort.with(strconv.Itoa(port)), "localhost:"+strconv.Itoa(port))
}

// HowToGetLoopback says how to let commands start servers, in a jail that has no network and no gateway.
func (e *Explainer) HowToGetLoopback() string {
	if e.Mode.NoLoopback {
		return e.howToReachLoopback()
	}
	return "In this machine's jail, commands have no localhost of their own. " + e.howToConnect()
}

// howToConnect says how to open the network for a command that did not go through the proxy.
func (e *Explainer) howToConnect() string {
	switch {
	case e.Policy.Network == jail.NetworkOn:
		return noSetting
	case e.Mode.NoLoopback:
		return "The proxy for package registries and other hosts is on localhost. " + e.howToReachLoopback() +
			" Package registries also take " + network.name() + " packages, and " + network.name() + " on opens all."
	case !e.HasGateway:
		return "The network is off, and this machine cannot open a part of it and keep the rest closed. " +
			"The user can allow it by " + network.with("on") + ", or less of it by adding " + acceptOpen.name() +
			" network to " + allowPort.name() + ", " + publish.name() + " or " + allowDomain.name() + "."
	}
	const reachable = "Commands reach the servers that they start themselves, " +
		"and through the proxy in HTTPS_PROXY the hosts that the user has allowed"
	if e.AllowsPackages {
		return reachable + ", package registries among them. Have the program use that proxy. " +
			"For one that cannot, the user can open the whole network by " + network.with("on") + "."
	}
	return reachable + ". The user can allow package registries by " + network.with("packages") +
		", a host with " + allowDomain.name() + ", or all with " + network.name() + " on, which needs no proxy."
}
