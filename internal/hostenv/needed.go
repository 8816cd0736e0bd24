package hostenv

import (
	"maps"
	"slices"

	"github.com/termjail/termjail/internal/hostenv/mirrors"
)

// Variables returns the names of the user's variables that the jail of a server is built from.
// A name may come twice.
func Variables() []string {
	names := slices.Concat(
		inheritedVariables, localeVariables, proxyVariables, certificateVariables, cacheVariables,
		mirrors.Variables, slices.Collect(maps.Values(placeVariables)), ownSystemVariables,
		keyVariables, []string{"GIT_CONFIG_GLOBAL", "NETRC"},
	)
	for _, chain := range toolchains {
		if name := chain.onThisSystem().variable; name != "" {
			names = append(names, name)
		}
	}
	return names
}
