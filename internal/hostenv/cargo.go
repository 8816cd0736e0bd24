package hostenv

import (
	"path/filepath"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// cargoOnline takes Cargo out of the offline mode in which it starts while the network is off.
const cargoOnline = "CARGO_NET_OFFLINE=false"

// cargoVariables returns the variables that Cargo needs in the jail.
func (b *builder) cargoVariables() environment {
	env := environment{}
	if b.policy.Network == jail.NetworkOff {
		env["CARGO_NET_OFFLINE"] = "true"
	}

	// Cargo reads .cargo/config.toml in every folder above a project, and fails if one is there but is
	// refused, as the user's is in a jail without mounts. This variable, which Cargo does not document,
	// names the last folder in which it looks.
	home := paths.Real(b.home)
	if !containsAny(home, []string{".cargo/config.toml", ".cargo/config"}) {
		return env
	}
	for dir := paths.Real(b.policy.Workspace[0]); !isRoot(dir); dir = filepath.Dir(dir) {
		if filepath.Dir(dir) == home {
			env["__CARGO_TEST_ROOT"] = dir
		}
	}
	return env
}
