package workspace

import (
	"path/filepath"
	"runtime"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/jail"
)

// A policy is what [Files] takes from a [jail.Policy] that may be replaced.
type policy struct {
	rules *jail.Rules
	// granted lists the real paths that the user named.
	granted []string
	// namedSecrets lists files whose values are blanked even if they are not secret, as when they are committed.
	namedSecrets []string
	// changeLocks are the leases of all the workspaces, sorted, so that servers take them in one order.
	changeLocks []string
}

// SetPolicy has later operations follow another policy for the same workspace and state folder. Those
// that have begun keep theirs. After an error, nothing has changed.
func (ws *Files) SetPolicy(p jail.Policy) error {
	rules, err := jail.NewRules(p)
	if err != nil {
		return err
	}
	next := &policy{rules: rules, granted: paths.RealAll(slices.Concat(p.Workspace, p.Write, p.Read))}
	next.namedSecrets = namedSecrets(&p)
	next.changeLocks = changeLocks(&p)
	if old := ws.latest.Swap(next); old != nil {
		// An operation has no call that ends it, so its rules last for as long as it refers to them.
		runtime.AddCleanup(old, (*jail.Rules).Close, old.rules)
	}
	return nil
}

// changeLocks returns the lease in the policy's state folder, and that which a server of each further
// workspace would take.
func changeLocks(p *jail.Policy) []string {
	locks := []string{filepath.Join(p.StateDir, changeLockFile)}
	for i, folder := range paths.RealAll(p.Workspace) {
		if i > 0 && p.SharedDir != "" {
			locks = append(locks, filepath.Join(statedir.For(p.SharedDir, folder), changeLockFile))
		}
	}
	slices.Sort(locks)
	return slices.Compact(locks)
}

// Pinned returns files that keep the present policy. They are only for [Files.Survey] and [Files.LooksSecret].
func (ws *Files) Pinned() *Files {
	pinned := &Files{}
	pinned.latest.Store(ws.latest.Load())
	return pinned
}
