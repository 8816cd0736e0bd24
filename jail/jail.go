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
// A jail is long-lived: its commands share a loopback, a temporary folder and
// a process list, as they would in a terminal.
//
// What holds depends on the machine. [Check] finds out by trying each
// [Guarantee] on canaries, and [New] fails rather than run without one that
// the policy requires.
//
// The package starts the running executable again as its helper processes, and
// takes them over while packages are initialised, before main.
package jail

import (
	"context"
	"errors"
	"sync"
)

// ErrClosed is returned for a command that is started after [Jail.Close].
var ErrClosed = errors.New("the jail is closed")

// A backend is one platform's way to hold a jail.
type backend interface {
	// start runs a command, and calls the methods of events until its last
	// process is gone.
	start(l *launch, events *progress) (process, error)
	// access returns what commands may do with an absolute path.
	access(path string) Access
	// notices returns, once, those that belong to no one command.
	notices() []Notice
	// claims returns the verdict that each guarantee earns if its canary holds.
	claims() map[Guarantee]Verdict
	// missing returns why each absent mechanism is not in use.
	missing() map[Mechanism]string
	// sibling makes a jail for another policy from the very same mechanisms.
	sibling(ctx context.Context, p *Policy) (backend, error)
	close() error
}

// A Jail runs commands under one policy. Its methods may be called from
// several goroutines at once.
type Jail struct {
	policy  Policy
	backend backend

	mu sync.Mutex
	// outcomes has, for each guarantee that was tried, the fault found, if any.
	outcomes map[Guarantee]error
}

// New starts a jail and tries the guarantees that p requires. If one is open,
// the error is an [*OpenError]. ctx bounds the start, not the jail's life.
func New(ctx context.Context, p Policy) (*Jail, error) {
	b, err := newBackend(ctx, &p)
	if err != nil {
		return nil, err
	}
	j := &Jail{policy: p, backend: b, outcomes: map[Guarantee]error{}}
	report, err := j.try(ctx, p.Require)
	if err == nil {
		err = report.Require(p.Require...)
	}
	if err != nil {
		_ = j.Close() // nothing has run in it
		return nil, err
	}
	return j, nil
}

// Check reports what a jail with this policy would hold, whatever it requires.
func Check(ctx context.Context, p Policy) (*Report, error) {
	p.Require = nil
	j, err := New(ctx, p)
	if err != nil {
		return nil, err
	}
	report, err := j.Report(ctx)
	return report, errors.Join(err, j.Close())
}

// Report tries every guarantee on canaries, in a scratch jail made like this
// one. That takes a fraction of a second the first time, and the verdicts are
// kept.
func (j *Jail) Report(ctx context.Context) (*Report, error) {
	return j.try(ctx, Guarantees())
}

// Access returns what commands may do with an absolute path, whether or not it
// exists, after following links as the host would. It is for explaining a
// refusal: the answer can be out of date at once, so it guards nothing.
func (j *Jail) Access(path string) Access { return j.backend.access(path) }

// Close kills every process in the jail, and waits until they are gone. They
// are also killed if the calling program dies.
func (j *Jail) Close() error { return j.backend.close() }
