package workspace

import (
	"runtime"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// A policy is what [Files] takes from a [jail.Policy] that may be replaced.
type policy struct {
	rules *jail.Rules
	// granted lists the real paths that the user named.
	granted []string
	// namedSecrets lists files whose values are blanked even if they are not secret, as when they are committed.
	namedSecrets []string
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
	if old := ws.latest.Swap(next); old != nil {
		// An operation has no call that ends it, so its rules last for as long as it refers to them.
		runtime.AddCleanup(old, (*jail.Rules).Close, old.rules)
	}
	return nil
}
