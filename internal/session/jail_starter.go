package session

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/jail"
)

// A jailStarter starts the session's one jail in the background, holds it, and changes its policy when
// the grants have changed.
type jailStarter struct {
	config func() *config.Config
	// open is [Session.openJail].
	open func(ctx context.Context, j, running *Jail, cfg *config.Config) (*config.Config, error)
	log  *slog.Logger

	mu      sync.Mutex
	current *jailStart
	// opened is the jail of the last try that has given one.
	opened *Jail
	closed bool
	// hasUntoldReplacement is set when a replaced path has begun a try, until [jailStarter.takeReplacement].
	hasUntoldReplacement bool
}

// A jailStart is one try at starting the jail, or at changing its policy.
type jailStart struct {
	cancel context.CancelFunc
	// grants are those that the try is for. They are guarded by the starter's mu.
	grants []config.Grant
	// granted describes what lay at each granted path when the try began.
	granted grantedFiles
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

// isFor reports whether the try has the grants of cfg. A jail is given a file or a folder, and not its path. So
// one that has been replaced, as by an editor's save or a fresh clone, counts as a new grant.
func (s *jailStart) isFor(cfg *config.Config) bool {
	return !s.granted.lacksAnyOf(describeGranted(cfg)) && slices.Equal(s.grants, cfg.FileGrants())
}

// start returns the latest try, or nil if the starter is closed. It begins a new one if there is none, or
// that one has failed or has ended with other grants. If one with other grants is still under way, the
// caller waits for it and calls again.
func (s *jailStarter) start() (_ *jailStart, hasLatestGrants bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, false
	}
	cfg := s.config()
	if s.current == nil || s.current.hasFailed() || s.isOutdated(cfg) {
		s.begin(cfg)
	}
	return s.current, s.current.isFor(cfg)
}

// startIfOutdated begins a new try if the latest has ended with other grants.
func (s *jailStarter) startIfOutdated() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cfg := s.config(); !s.closed && s.isOutdated(cfg) {
		s.begin(cfg)
	}
}

func (s *jailStarter) isOutdated(cfg *config.Config) bool {
	return s.current != nil && s.current.isDone() && !s.current.isFor(cfg)
}

func (s *jailStarter) begin(cfg *config.Config) {
	granted := describeGranted(cfg)
	if s.opened != nil && s.current.granted.isReplacedIn(granted) {
		s.hasUntoldReplacement = true
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.current = &jailStart{cancel: cancel, grants: cfg.FileGrants(), granted: granted, done: make(chan struct{})}
	go s.run(ctx, s.current, s.opened, cfg)
}

func (s *jailStarter) run(ctx context.Context, start *jailStart, running *Jail, cfg *config.Config) {
	defer close(start.done)
	used, err := s.open(ctx, &start.jail, running, cfg)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		start.grants = used.FileGrants()
		s.opened = &start.jail
		return
	}
	if refusal, isRefusal := errors.AsType[*jail.OpenError](err); isRefusal && running == nil {
		start.jail.Refusal = refusal
	} else {
		start.err = &JailStartError{Cause: err}
	}
	if ctx.Err() == nil {
		s.log.Error("no command can run", "cause", err)
	}
}

// takeReplacement reports whether a replaced path has changed the jail since it was last called.
func (s *jailStarter) takeReplacement() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.hasUntoldReplacement
	s.hasUntoldReplacement = false
	return was
}

// latest returns the latest try, or nil.
func (s *jailStarter) latest() *jailStart {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// running returns the jail, whose grants may be out of date, or nil if there is none yet.
func (s *jailStarter) running() *Jail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.opened
}

// isSettled reports whether there is a jail or a refusal, so that nothing has to wait for one.
func (s *jailStarter) isSettled() bool {
	start := s.latest()
	return start != nil && start.isDone() && start.err == nil
}

// close ends a try that is under way, and closes the jail, which kills every command.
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
	if j := s.running(); j != nil {
		defer j.Gateway.Close()
		return j.Close()
	}
	return nil
}
