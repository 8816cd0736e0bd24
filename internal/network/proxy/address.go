package proxy

import (
	"net/netip"
	"slices"
	"sync"
)

// Whoever runs a name's DNS chooses its addresses, so an allowed name could lead a command into
// the user's own network. These ranges are parsed on first use, to keep the program's start quick.
var (
	// specialRanges are not ordinary public addresses, although [netip.Addr] takes them for such.
	// See IANA's special-purpose address registries, and RFC 5735 for IPv4.
	specialRanges = lazyPrefixes(
		"0.0.0.0/8",      // "this network"
		"100.64.0.0/10",  // shared address space, behind a carrier's NAT
		"192.0.0.0/24",   // IETF protocol assignments
		"198.18.0.0/15",  // benchmarking
		"240.0.0.0/4",    // reserved
		"::/96",          // IPv4-compatible
		"64:ff9b:1::/48", // local translation between IPv4 and IPv6
		"2001::/32",      // Teredo
		"fec0::/10",      // site-local
	)
	// metadataRanges are where clouds hand a machine its credentials: the link-local ranges, and
	// the addresses of single providers.
	metadataRanges = lazyPrefixes(
		"169.254.0.0/16", "fe80::/10",
		"168.63.129.16/32", "100.100.100.200/32", "fd00:ec2::/64",
	)
	// An address in nat64Range ends with an IPv4 address. One in sixToFourRange has it after the prefix.
	nat64Range     = lazyPrefixes("64:ff9b::/96")
	sixToFourRange = lazyPrefixes("2002::/16")
)

func lazyPrefixes(texts ...string) func() []netip.Prefix {
	return sync.OnceValue(func() (list []netip.Prefix) {
		for _, text := range texts {
			list = append(list, netip.MustParsePrefix(text))
		}
		return list
	})
}

func within(a netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(a) })
}

// unwrapIPv4 returns the IPv4 address that an IPv6 address stands for. It returns any other
// address as it is, less its zone.
func unwrapIPv4(a netip.Addr) netip.Addr {
	a = a.WithZone("").Unmap()
	switch b := a.As16(); {
	case within(a, nat64Range()):
		return netip.AddrFrom4([4]byte(b[12:]))
	case within(a, sixToFourRange()):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return a
}

// mayReach reports whether an allowed target may be reached at an address that it resolves to.
// The address must be public and not among own, the machine's addresses, unless a rule names the
// address itself or trusts the target.
func (rules Rules) mayReach(t Target, a netip.Addr, own []netip.Addr) bool {
	a = unwrapIPv4(a)
	switch {
	case rules.Allow(Target{a.String(), t.Port}):
		return true
	case within(a, metadataRanges()):
		return false
	case slices.Contains(rules, TrustedRule(t)):
		return true
	}
	return a.IsGlobalUnicast() && !a.IsPrivate() && !within(a, specialRanges()) && !slices.Contains(own, a)
}

// IsOwnAddress reports whether an address leads to this machine.
func IsOwnAddress(a netip.Addr) bool {
	a = unwrapIPv4(a)
	return a.IsLoopback() || a.IsUnspecified() || slices.Contains(interfaceAddresses(), a)
}
