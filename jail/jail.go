// Package jail runs programs under limits that the operating system enforces.
//
// A [Policy] goes in and confined processes come out, in the manner of os/exec:
//
//	j, err := jail.New(ctx, policy)
//	...
//	defer j.Close()
//	cmd := j.Command("make", "test")
//	cmd.Stdout = os.Stdout
//	exit, err := cmd.Run(ctx)
//
// A jail is long-lived: its commands share a temporary folder, and on Linux a
// loopback and a process list, as they would in a terminal.
//
// What holds depends on the machine. [Check] finds out by trying each
// [Guarantee] on canaries, and [New] fails rather than run without one that
// the policy requires.
//
// The package starts the running executable again as its helper processes, and
// takes them over while packages are initialised, before main.
//
// The code of this package itself runs in the calling program. To read it, start at the backend
// interface in backend.go, which backend_linux.go, backend_darwin.go and backend_windows.go
// implement. The self-test starts in selftest.go, and a change of policy in setpolicy.go. What
// runs in the helper processes is in internal/resident and internal/probe, and for macOS in internal/darwin/track.
package jail

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"github.com/termjail/termjail/jail/internal/windows/labels"
)

// ErrClosed is returned for a command that is started after [Jail.Close].
var ErrClosed = errors.New("the jail is closed")

// A Jail runs commands under a policy. Its methods may be called from
// several goroutines at once.
type Jail struct {
	policy  Policy
	backend backend
	// generations lets [Jail.SetPolicy] replace those two.
	generations generations

	mu sync.Mutex
	// faults has an entry for each guarantee that was tried: the fault found, or nil.
	faults map[Guarantee]error
	// bypassesTried is set once the known ways round the canaries were tried too.
	bypassesTried bool
}

// New starts a jail and tries the guarantees that p requires. If one is open,
// the error is an [*OpenError]. ctx bounds the start, not the jail's life.
func New(ctx context.Context, p Policy) (*Jail, error) {
	j, err := start(ctx, p)
	if err != nil {
		return nil, err
	}
	if err := j.prove(ctx); err != nil {
		_ = j.Close() // none of the caller's commands has run in it
		return nil, err
	}
	return j, nil
}

// start returns a jail that has not yet been held to the required guarantees.
func start(ctx context.Context, p Policy) (*Jail, error) {
	b, err := newBackend(ctx, &p)
	if err != nil {
		return nil, err
	}
	j := &Jail{policy: p, backend: b, faults: map[Guarantee]error{}}
	if b, ok := b.(selectedBackend); ok {
		for _, g := range b.selection().Held {
			j.faults[g] = nil
		}
	}
	return j, nil
}

// prove fails if a required guarantee is open.
func (j *Jail) prove(ctx context.Context) error {
	if err := j.require(ctx); err != nil {
		return err
	}
	// Only now may programs run in the real jail.
	if tried := j.completeSelection(ctx); !tried {
		return nil
	}
	return errors.Join(ctx.Err(), j.require(ctx))
}

func (j *Jail) require(ctx context.Context) error {
	report, err := j.selfTest(ctx, j.policy.Require, mainTrials)
	if err != nil {
		return err
	}
	return report.Require(j.policy.Require...)
}

// completeSelection runs the trials in the real workspace, if the backend was selected without them.
func (j *Jail) completeSelection(ctx context.Context) (tried bool) {
	b, ok := j.backend.(selectedBackend)
	if !ok {
		return false
	}
	if known := b.selection().Workspace; known != nil && !known.TimedOut {
		return false
	}
	results, fault := j.tryWorkspace(ctx)
	// What is not recorded is tried again at the next start.
	if fault != nil {
		j.faults[Writes] = fault
	} else if ctx.Err() == nil {
		b.recordWorkspace(results)
	}
	return true
}

// Check reports what a jail with this policy would hold, whatever it requires.
func Check(ctx context.Context, p Policy) (*Report, error) {
	p.Published = nil
	p.ignoreSavedSelection = true
	j, err := start(ctx, p)
	if err != nil {
		return nil, err
	}
	if confinesWrites := j.Mode().Mechanism != ""; confinesWrites {
		j.completeSelection(ctx)
	}
	report, err := j.Report(ctx)
	return report, errors.Join(err, j.Close())
}

// ExpectOpen returns at once the guarantees that a jail in this system cannot be
// counted on to hold, going by the last that was started with p.StateDir. Only
// on Windows are there any; [Jail.Report] has the facts.
//
// Deprecated: Use [ExpectMode].
func ExpectOpen(p Policy) []Guarantee { return ExpectMode(p).Open }

// ErrInUse is returned by [Clean] while a jail relies on what it would take back.
var ErrInUse = labels.ErrInUse

// Clean takes back what jails with this [Policy.SharedDir] have left on the
// user's files, and returns the paths. Only on Windows can they leave anything:
// integrity labels, if the machine was shut down while they ran.
func Clean(sharedDir string) ([]string, error) { return clean(sharedDir) }

// Report tries every guarantee on canaries, in a scratch jail made like this
// one. That takes a fraction of a second the first time, and the verdicts are
// kept.
func (j *Jail) Report(ctx context.Context) (*Report, error) {
	return j.selfTest(ctx, Guarantees(), mainAndBypassTrials)
}

// Broken returns [Report.Broken] at once.
func (j *Jail) Broken() []string {
	if b, ok := j.currentBackend().(selectedBackend); ok {
		return b.selection().broken()
	}
	return nil
}

// Overlays reports whether commands see a cache of the policy. That takes Linux with
// namespaces, and a state folder on a file system that can hold an overlay.
func (j *Jail) Overlays(c Cache) bool {
	b, ok := j.currentBackend().(overlayBackend)
	return ok && slices.Contains(b.overlaid(), c.Source)
}

// HasGateway reports whether commands can reach [Policy.Gateway]. Without
// [Policy.WantsGateway] they cannot on Linux with neither namespaces nor the broker. Under
// PSEC they need that or [Policy.AllowLoopback].
func (j *Jail) HasGateway() bool { return j.currentBackend().hasGateway() }

// ProxyAddress returns where commands reach [Gateway.ServeProxy]. It is not valid if they cannot.
func (j *Jail) ProxyAddress() netip.AddrPort { return j.currentBackend().proxyAddress() }

// Access returns what commands may do with an absolute path, whether or not it
// exists, after following links as the host would. It is for explaining a
// refusal: the answer can be out of date at once, so it must not decide what is allowed.
func (j *Jail) Access(path string) Access { return j.currentBackend().access(path) }

// Close kills every process in the jail, and waits until they are gone. They
// are also killed if the calling program dies.
func (j *Jail) Close() error { return j.closeGenerations() }
