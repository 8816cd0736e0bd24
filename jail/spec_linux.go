package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/tempdir"
	"github.com/termjail/termjail/jail/internal/wire"
)

// newSpec resolves a policy against the file system as it is now, and makes the jail's folders.
// peer, unless it is nil, is a resident process whose temporary folder is to be shared.
func newSpec(policy *Policy, p plan.Plan, peer *residentClient) (_ *wire.Spec, err error) {
	if err := policy.makeHome(); err != nil {
		return nil, err
	}
	spec := &wire.Spec{
		Plan:         p,
		Guard:        policy.guardSettings(),
		Family:       tree.NewFamily(),
		Env:          policy.Env,
		MaxMemory:    policy.MaxMemory,
		MaxProcesses: policy.MaxProcesses,
		Home:         policy.Home(),
		OverlayDir:   filepath.Join(policy.StateDir, "layers"),
	}
	for _, cache := range policy.Caches {
		spec.Caches = append(spec.Caches, wire.Cache(cache))
	}
	private := []string{spec.Home}
	if !p.Namespaces {
		if spec.Temp, err = tempFolder(peer); err != nil {
			return nil, fmt.Errorf("making the jail's temporary folder: %w", err)
		}
		private = append(private, spec.Temp)
	}
	granted := policy.layoutPaths(private...)
	if !p.Namespaces && p.Duties().Writes {
		if spec.Shared, err = os.MkdirTemp("", "termjail-"); err != nil {
			discardSpec(spec)
			return nil, fmt.Errorf("making the jail's folder for git's settings: %w", err)
		}
		granted.System = append([]string{spec.Shared}, granted.System...)
	}
	if spec.Layout, err = resolveLayout(granted, p); err != nil {
		discardSpec(spec)
		return nil, err
	}
	return spec, nil
}

func tempFolder(peer *residentClient) (string, error) {
	if peer != nil {
		// The user's system may have cleared it away.
		if info, err := os.Lstat(peer.spec.Temp); err == nil && info.IsDir() {
			return peer.spec.Temp, nil
		}
	}
	// The state folder's path may be too long: a socket's must fit in 107 bytes. See unix(7).
	return os.MkdirTemp("", "termjail-")
}

// discardSpec cleans up for a spec whose resident process never ran, or could not do so itself.
func discardSpec(spec *wire.Spec) {
	tempdir.RemoveUnlessHeld(spec.Temp)
	tempdir.Remove(spec.Shared)
}

// resolveLayout returns an error for a layout that the plan cannot enforce.
func resolveLayout(granted layout.Paths, p plan.Plan) (*layout.Layout, error) {
	granted.Read = expandRoot(granted.Read)
	l, err := layout.Resolve(granted)
	if err != nil {
		return nil, err
	}
	for _, g := range l.Grants {
		if writable, found := l.WritableAncestor(g); found && !p.Namespaces && g.Access == layout.Read {
			return nil, fmt.Errorf("without namespaces, %q cannot be kept read-only inside the writable %q; "+
				"allow writing to less", g.Path, writable.Path)
		}
		jailHasItsOwn := g.Path == "/" || g.Path == "/dev" || paths.Within(g.Path, "/proc")
		if jailHasItsOwn && g.Access != layout.Denied {
			return nil, fmt.Errorf("%q cannot be granted, because the jail has its own; "+
				"name the folders or devices that are needed", g.Path)
		}
	}
	return l, nil
}

// expandRoot replaces the path / by its entries, less those that the jail has of its own.
func expandRoot(list []string) (expanded []string) {
	for _, path := range list {
		if path != "/" {
			expanded = append(expanded, path)
			continue
		}
		entries, _ := filepath.Glob("/*")
		for _, entry := range entries {
			if _, err := os.Stat(entry); err == nil && !slices.Contains([]string{"/proc", "/dev", "/tmp"}, entry) {
				expanded = append(expanded, entry)
			}
		}
	}
	return expanded
}
