package explain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/permit/access"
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
		domain := r.Remedy().String()
		if !r.IsMetadata() && !slices.Contains(domains, domain) {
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
	note += e.howToAllowDomains(allowDomain, domains, domains)
	isRegistry := func(r *proxy.RefusalError) bool { return e.IsRegistry != nil && e.IsRegistry(r.Target) }
	if !e.AllowsPackages && slices.ContainsFunc(refusals, isRegistry) {
		note += " The user can allow all package registries by " + network.with("packages") + "."
	}
	return note
}

// examineMirrors explains a failure for want of a package mirror on the user's localhost. In the full jail
// nothing sees the connection, since commands have a localhost of their own. Elsewhere the broker reports it.
func (d *diagnosis) examineMirrors() {
	if d.ClosedMirrorPorts == nil || len(d.Refusals) > 0 || d.hasNoticeOfKind(jail.NetworkBlocked) {
		return
	}
	for _, port := range d.ClosedMirrorPorts() {
		number := strconv.Itoa(int(port))
		namesMirror := d.outputHas("localhost:"+number+"/", "127.0.0.1:"+number+"/", "[::1]:"+number+"/")
		// The exit code may be that of a pipe's last program.
		hasFailed := d.failed() || d.outputHas("[error]", "error:")
		// This is all that a quiet pip says of an index that it cannot reach.
		foundNoIndex := d.outputHas("(from versions: none)")
		failedAtMirror := namesMirror && hasFailed
		if !failedAtMirror && !foundNoIndex {
			continue
		}
		// Without namespaces, the listener may be a command's own.
		hasOwnLocalhost := d.NamespacesFix != nil && d.NamespacesFix() == ""
		isExplained := slices.Contains(d.notes, d.outsideListenerNote(int(port)))
		if hasOwnLocalhost && !isExplained && slices.Contains(d.listeningPorts(), int(port)) {
			d.notes.add("The user's package mirror at localhost:" + number +
				" is outside the jail, out of the command's reach. " + d.howToReachPort(int(port)))
		}
	}
}

// outsideListenerNote words a server on the user's localhost that a command has failed to reach.
func (e *Explainer) outsideListenerNote(port int) string {
	return "Something listens on port " + strconv.Itoa(port) +
		" outside the jail, out of the command's reach. " + e.howToReachPort(port)
}

// howToAllowDomains words the ways to allow some domains, which a setting takes as values.
func (e *Explainer) howToAllowDomains(s setting, values, domains []string) string {
	var soundValues, soundDomains, requests []string
	for i, domain := range domains {
		if e.harmOf(allowDomain, domain) != access.WayOut {
			soundValues, soundDomains = append(soundValues, values[i]), append(soundDomains, domain)
		}
	}
	if len(soundValues) == 0 {
		return leadsOut
	}
	isRefused := func(value string) bool { return !e.canRequest(s, value) }
	for some := range slices.Chunk(slices.DeleteFunc(slices.Clone(soundValues), isRefused), access.MaxGrants) {
		requests = append(requests, strings.Join(some, ", "))
	}
	bySetting := s.with(soundValues...)
	switch {
	case len(requests) > 0:
		return howToRequest("it", s, requests, bySetting)
	case isBundled():
		return "The user can allow it by " + bySetting + "."
	default:
		return "The user can allow it " + e.atOnce(quote.DisplayCommand(soundDomains)) + ", or by " + bySetting + "."
	}
}

// howToReachPort says how to let commands reach a port on the host's loopback.
func (e *Explainer) howToReachPort(port int) string {
	if e.Policy.Network == jail.NetworkOn || !e.HasGateway {
		return e.howToConnect()
	}
	return e.howToAllowDomains(allowPort, []string{strconv.Itoa(port)}, []string{"localhost:" + strconv.Itoa(port)})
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
	if e.CanRequest != nil {
		return reachable + `. To ask the user for a host, call request_access with the setting "allow-domain". ` +
			"The user can allow package registries by " + network.with("packages") +
			", or all with " + network.name() + " on, which needs no proxy."
	}
	return reachable + ". The user can allow package registries by " + network.with("packages") +
		", a host with " + allowDomain.name() + ", or all with " + network.name() + " on, which needs no proxy."
}
