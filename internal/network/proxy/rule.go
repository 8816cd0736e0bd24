package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// A Rule allows some targets.
type Rule struct {
	// host is as in a [Target], or starts with "*." to stand for the subdomains of a name.
	host string
	// port is zero for the two ports of the web.
	port uint16
	// trusted lets a name lead to a private address.
	trusted bool
}

// ParseRule reads NAME, *.NAME or an address, each with or without a port.
func ParseRule(text string) (Rule, error) {
	if u, err := url.Parse(text); err == nil && u.Host != "" {
		return Rule{}, fmt.Errorf("give the name alone, as in %.100q", u.Host)
	}
	host, port, err := net.SplitHostPort(text)
	hasPort := err == nil
	if !hasPort {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
		port = strconv.Itoa(httpsPort) // NewTarget wants one, and the rule does not keep it
	}
	name, isWildcard := strings.CutPrefix(host, "*.")
	if strings.ContainsFunc(name, isBeyondASCII) {
		name, _ = idna.Lookup.ToASCII(name) // NewTarget checks the result
	}
	t, err := NewTarget(name, port)
	if err == nil && isWildcard && isAddress(t.Host) {
		err = errors.New("an address has no subdomains")
	}
	if err != nil {
		return Rule{}, fmt.Errorf("%w; write one as in example.com, '*.example.com' or example.com:8080", err)
	}
	r := Rule{host: t.Host}
	if isWildcard {
		r.host = "*." + t.Host
	}
	if hasPort {
		r.port = t.Port
	}
	return r, nil
}

// ruleFor returns the rule that a user would write to allow a target.
func ruleFor(t Target) Rule {
	isWebPort := t.Port == httpPort || t.Port == httpsPort
	if isWebPort && !isAddress(t.Host) && t.Host != localhost {
		return Rule{host: t.Host}
	}
	return Rule{host: t.Host, port: t.Port}
}

// PortRule allows a port of localhost.
func PortRule(port uint16) Rule { return Rule{host: localhost, port: port} }

// TrustedRule allows a target even at a private address, as a company's package registry has.
// The addresses of clouds' metadata services are still refused.
func TrustedRule(t Target) Rule { return Rule{host: t.Host, port: t.Port, trusted: true} }

// PublicRules returns the rules that allow a target only if it is a name, and only at its public addresses.
func PublicRules(t Target) []Rule {
	if isAddress(t.Host) || isLoopbackName(t.Host) {
		return nil
	}
	return []Rule{{host: t.Host, port: t.Port}}
}

// String returns the rule as [ParseRule] reads it.
func (r Rule) String() string {
	if r.port == 0 {
		return r.host
	}
	return Target{r.host, r.port}.String()
}

func (r Rule) ports() []uint16 {
	if r.port == 0 {
		return []uint16{httpPort, httpsPort}
	}
	return []uint16{r.port}
}

// LocalPorts returns the ports of localhost that the rule allows, or nil if it is for another host.
func (r Rule) LocalPorts() []uint16 {
	if !isLocalhost(r.host) {
		return nil
	}
	return r.ports()
}

// Allows reports whether the rule matches a target's host and port.
func (r Rule) Allows(t Target) bool {
	return slices.Contains(r.ports(), t.Port) && r.matchesHost(t.Host)
}

func (r Rule) matchesHost(host string) bool {
	if suffix, isWildcard := strings.CutPrefix(r.host, "*"); isWildcard {
		return strings.HasSuffix(host, suffix)
	}
	if isLocalhost(r.host) {
		return isLocalhost(host)
	}
	return host == r.host
}

// Rules is a list of rules, any one of which can allow a target.
type Rules []Rule

// Allow reports whether one of the rules matches a target.
func (rules Rules) Allow(t Target) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.Allows(t) })
}

// A RefusalError is a connection that the rules do not allow.
type RefusalError struct {
	Target
	// Address is set if the target's name is allowed, but resolves to this address, which is not.
	Address netip.Addr
}

// Remedy returns the rule that would allow the connection.
func (r *RefusalError) Remedy() Rule {
	if r.Address.IsValid() {
		return ruleFor(Target{r.Address.String(), r.Port})
	}
	return ruleFor(r.Target)
}

// IsMetadata reports whether the connection was for an address of a cloud's metadata service.
func (r *RefusalError) IsMetadata() bool {
	address := r.Address
	if !address.IsValid() {
		address, _ = netip.ParseAddr(r.Host)
	}
	return address.IsValid() && within(unwrapIPv4(address), metadataRanges())
}

func (r *RefusalError) Error() string {
	if r.Address.IsValid() {
		return fmt.Sprintf("%s leads to the private or local address %s, which the user has not allowed",
			r.Target, r.Address)
	}
	return "the user has not allowed " + r.String()
}

func isRefusal(err error) bool { return errors.As(err, new(*RefusalError)) }
