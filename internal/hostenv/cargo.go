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
	env.override(cargoRoot(b.home, b.policy.Workspace[0]))
	return env
}

// ProjectVariables returns the variables that differ for a command which starts in a granted project.
func ProjectVariables(project string) []string {
	home, err := Home()
	if err != nil {
		return nil
	}
	return cargoRoot(home, project).list()
}

// cargoRoot keeps Cargo from the user's .cargo/config.toml. It reads that in every folder above a project,
// and fails if one is there but is refused, as in a jail without mounts. The variable, which Cargo does not
// document, names the last folder in which it looks.
func cargoRoot(home, project string) environment {
	env := environment{}
	home = paths.Real(home)
	if !containsAny(home, []string{".cargo/config.toml", ".cargo/config"}) {
		return env
	}
	for dir := paths.Real(project); !isRoot(dir); dir = filepath.Dir(dir) {
		if filepath.Dir(dir) == home {
			env["__CARGO_TEST_ROOT"] = dir
		}
	}
	return env
}
