package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/termjail/termjail"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/jail"
)

// A Jail is the session's jail, with what it was made from.
type Jail struct {
	*jail.Jail
	Policy  jail.Policy
	Gateway *gateway.Gateway
	// Shell runs the scripts of commands.
	Shell termjail.Shell
	// Refusal is set, and the embedded jail is nil, if a required guarantee is open. Only
	// [Session.JailOrRefusal] returns such a Jail.
	Refusal *jail.OpenError

	told           explain.Told
	allowsPackages bool
}

// TrustedProgram returns the path of a program that commands cannot have changed, or "".
func (j *Jail) TrustedProgram(name string) string { return hostenv.TrustedProgram(&j.Policy, name) }

// Explainer returns what words the refusals of this jail.
func (j *Jail) Explainer() *explain.Explainer {
	return &explain.Explainer{
		Policy:     &j.Policy,
		Access:     j.Access,
		HasGateway: j.HasGateway(),
		Mode:       j.Mode(),
		IsRegistry: j.Gateway.IsRegistry,
		Told:       &j.told,

		AllowsPackages: j.allowsPackages,
		NamespacesFix:  j.NamespacesFix,
		HasGate:        j.TracksWrites(),
	}
}

// A JailStartError says that the jail failed to start. Unlike a refusal, that is not final: the
// start is tried again when the jail is next needed.
type JailStartError struct{ Cause error }

func (e *JailStartError) Error() string {
	return fmt.Sprintf("the jail did not start: %v. The next call tries again, and %s tells the user more",
		e.Cause, explain.Command("doctor"))
}

func (e *JailStartError) Unwrap() error { return e.Cause }

// StartJailEarly starts the jail in the background, so that the first command need not wait for it.
func (s *Session) StartJailEarly() { s.starter.start() }

// Jail starts the jail if need be, and waits for it. The error is a [BlockedError] if a required
// guarantee is open, a [*JailStartError], or [ErrCancelled].
func (s *Session) Jail(ctx context.Context) (*Jail, error) {
	j, err := s.JailOrRefusal(ctx)
	if err != nil {
		return nil, err
	}
	if j.Refusal != nil {
		return nil, BlockedError(explain.CannotRunCommands(j.Refusal))
	}
	return j, nil
}

// JailOrRefusal is like Jail, but an open guarantee is no error: it is in [Jail.Refusal].
func (s *Session) JailOrRefusal(ctx context.Context) (*Jail, error) {
	start := s.starter.start()
	if start == nil {
		return nil, ErrCancelled
	}
	select {
	case <-start.done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, ErrCancelled
	}
	if start.err != nil {
		return nil, start.err
	}
	return &start.jail, nil
}

// Report is like [jail.Jail.Report], but also works after a refusal. It then starts a jail just for the trials.
func (j *Jail) Report(ctx context.Context) (*jail.Report, error) {
	if j.Refusal != nil {
		return jail.Check(ctx, j.Policy)
	}
	return j.Jail.Report(ctx)
}

// openJail fills in j: the policy, its gateway, and the jail that is made from them.
func (s *Session) openJail(ctx context.Context, j *Jail) (err error) {
	if j.Policy, err = s.cfg.Policy(ctx); err != nil {
		return err
	}
	// A program that opens /dev/stderr opens its terminal by name.
	j.Policy.Write = append(j.Policy.Write, s.terminals...)
	if j.Gateway, err = gateway.Attach(ctx, &j.Policy, s.cfg.Gateway, s.Audit); err != nil {
		return err
	}
	if s.AskUser != nil {
		j.Gateway.AskUser = func(_ context.Context, r *proxy.RefusalError) bool { return s.AskUser(j.Gateway, r) }
	}
	j.allowsPackages = s.cfg.Gateway.Packages
	j.Shell = s.cfg.Shell
	if j.Jail, err = jail.New(ctx, j.Policy); err != nil {
		return err
	}
	mode := j.Mode()
	j.Shell = s.cfg.ShellIn(mode)
	if mode.Mechanism == jail.Labels {
		s.log.Warn(explain.UsesLabels(mode))
		s.log.Info("if labels ever stay, this removes them", "powershell", strings.Join(mode.Cleanup, "; "))
	}
	return nil
}

// A jailStarter starts the session's one jail in the background, and holds it.
type jailStarter struct {
	open func(context.Context, *Jail) error
	log  *slog.Logger

	mu      sync.Mutex
	current *jailStart
	closed  bool
}

// A jailStart is one try at starting the jail.
type jailStart struct {
	cancel context.CancelFunc
	// done is closed once jail and err are set.
	done chan struct{}
	jail Jail
	// err is a [*JailStartError], or nil if there is a jail or a refusal.
	err error
}

func (s *jailStart) isDone() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (s *jailStart) hasFailed() bool { return s.isDone() && s.err != nil }

// start returns the latest try. It begins a new one if there is none or that one has failed,
// unless the starter is closed.
func (s *jailStarter) start() *jailStart {
	s.mu.Lock()
	defer s.mu.Unlock()
	needsNewTry := s.current == nil || s.current.hasFailed()
	if needsNewTry && !s.closed {
		ctx, cancel := context.WithCancel(context.Background())
		s.current = &jailStart{cancel: cancel, done: make(chan struct{})}
		go s.run(ctx, s.current)
	}
	return s.current
}

func (s *jailStarter) run(ctx context.Context, start *jailStart) {
	defer close(start.done)
	err := s.open(ctx, &start.jail)
	if err == nil {
		return
	}
	if refusal, isRefusal := errors.AsType[*jail.OpenError](err); isRefusal {
		start.jail.Refusal = refusal
	} else {
		start.err = &JailStartError{Cause: err}
	}
	if ctx.Err() == nil {
		s.log.Error("no command can run", "cause", err)
	}
}

// latest returns the latest try, or nil. Once a command has started, that is the one with the jail.
func (s *jailStarter) latest() *jailStart {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// isSettled reports whether there is a jail or a refusal, so that nothing has to wait for one.
func (s *jailStarter) isSettled() bool {
	start := s.latest()
	return start != nil && start.isDone() && start.err == nil
}

// close ends a start that is under way, and closes the jail, which kills every command.
func (s *jailStarter) close() error {
	s.mu.Lock()
	s.closed = true
	start := s.current
	s.mu.Unlock()
	if start == nil {
		return nil
	}
	start.cancel()
	<-start.done
	if start.jail.Jail == nil {
		return nil
	}
	return start.jail.Close()
}
