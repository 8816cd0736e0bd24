package proxy

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/termjail/termjail/internal/base/relay"
)

const (
	localhost = "localhost"

	httpPort  = 80
	httpsPort = 443

	// These are the limits of DNS, in bytes: of a whole name, and of a part between its dots.
	maxNameLength = 253
	maxPartLength = 63
)

var webPorts = map[string]int{"http": httpPort, "https": httpsPort}

// A Target is where a command wants to connect. Its host is an address in its shortest
// form, or a name in lower case without a final dot.
type Target struct {
	Host string
	Port uint16
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// IsLocalhost reports whether the host is "localhost" or one of its two addresses.
func (t Target) IsLocalhost() bool { return isLocalhost(t.Host) }

// Is reports whether two targets are the same, or are the same port of localhost.
func (t Target) Is(other Target) bool { return TrustedRule(t).Allows(other) }

// Origin returns the target as a URL, which has no port if that is the usual one for its scheme.
func (t Target) Origin(scheme string) *url.URL {
	u := &url.URL{Scheme: scheme, Host: t.String()}
	if usual, isWeb := webPorts[scheme]; isWeb && int(t.Port) == usual {
		u.Host = strings.TrimSuffix(net.JoinHostPort(t.Host, ""), ":")
	}
	return u
}

// ParseTarget reads HOST:PORT.
func ParseTarget(address string) (Target, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return Target{}, err
	}
	return NewTarget(host, port)
}

// NewTarget checks a host and a port, which may come from a command.
func NewTarget(host, port string) (Target, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return Target{}, errors.New("a port is a number from 1 to 65535")
	}
	host, err = canonicalHost(host)
	return Target{host, uint16(number)}, err
}

// TargetOf returns where an http or https URL leads.
func TargetOf(u *url.URL) (Target, error) {
	defaultPort, isWeb := webPorts[u.Scheme]
	if !isWeb {
		return Target{}, errors.New("the URL must start with http:// or https://")
	}
	return NewTarget(u.Hostname(), cmp.Or(u.Port(), strconv.Itoa(defaultPort)))
}

// canonicalHost returns the one spelling of a name or an address, so that rules can compare strings.
func canonicalHost(host string) (string, error) {
	if address, err := netip.ParseAddr(host); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	host = strings.TrimSuffix(host, ".")
	if !isHostName(host) {
		return "", errors.New("that is no host name or address")
	}
	return strings.ToLower(host), nil
}

func isHostName(name string) bool {
	if len(name) > maxNameLength {
		return false
	}
	parts := strings.Split(name, ".")
	for _, part := range parts {
		if part == "" || len(part) > maxPartLength || strings.ContainsFunc(part, isIllegalInName) {
			return false
		}
	}
	// Resolvers take a name that ends in a number, such as 0x7f.1, for an address.
	last := strings.ToLower(parts[len(parts)-1])
	isNumber := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x")
	return !isNumber
}

func isIllegalInName(r rune) bool {
	if isBeyondASCII(r) {
		return true
	}
	return r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func isBeyondASCII(r rune) bool { return r > unicode.MaxASCII }

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// isLocalhost reports whether host is "localhost" or one of its two addresses.
func isLocalhost(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives the zero address
	return host == localhost || slices.Contains(relay.Loopbacks, address)
}
