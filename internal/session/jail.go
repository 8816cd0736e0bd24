package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/termjail/termjail"
	"github.com/termjail/termjail/internal/config"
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

	told           *explain.Told
	allowsPackages bool
	signsCommits   bool
	canRequest     func(setting, value string) bool
	// unpublished has the ports of --publish that the jail has started without, and portNotes says why.
	unpublished []uint16
	portNotes   []string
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
		Told:       j.told,
		CanRequest: j.canRequest,

		AllowsPackages: j.allowsPackages,
		SignsCommits:   j.signsCommits,
		NamespacesFix:  j.NamespacesFix,
		HasGate:        j.TracksWrites(),

		ClosedMirrorPorts: j.Gateway.ClosedMirrorPorts,
	}
}

// A JailStartError says that the jail failed to start. Unlike a refusal, that is not final: the
// start is tried again when the jail is next needed.
type JailStartError struct{ Cause error }

func (e *JailStartError) Error() string {
	if errors.Is(e.Cause, jail.ErrTooManyPolicies) {
		return explain.TooManyPolicies(e.Cause)
	}
	return fmt.Sprintf("the jail did not start: %v. The next call tries again, and %s tells the user more",
		e.Cause, explain.Command("doctor"))
}

func (e *JailStartError) Unwrap() error { return e.Cause }

// StartJailEarly starts the jail in the background, so that the first command need not wait for it.
func (s *Session) StartJailEarly() { s.starter.start() }

// Jail starts the jail or gives it the latest grants, if need be, and waits for that. The error is a
// [BlockedError] if a required guarantee is open, a [*JailStartError], or [ErrCancelled].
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
	for {
		start, hasLatestGrants := s.starter.start()
		if start == nil {
			return nil, ErrCancelled
		}
		select {
		case <-start.done:
		case <-ctx.Done():
		}
		switch {
		case ctx.Err() != nil:
			return nil, ErrCancelled
		case !hasLatestGrants:
			continue
		case start.err != nil:
			return nil, start.err
		}
		return &start.jail, nil
	}
}

// Report is like [jail.Jail.Report], but also works after a refusal. It then starts a jail just for the trials.
func (j *Jail) Report(ctx context.Context) (*jail.Report, error) {
	if j.Refusal != nil {
		return jail.Check(ctx, j.Policy)
	}
	return j.Jail.Report(ctx)
}

// openJail fills in j for cfg, and returns the settings that it has used. If the grants of cfg keep the
// jail from starting, it does without them. running is the jail so far, or nil.
func (s *Session) openJail(ctx context.Context, j, running *Jail, cfg *config.Config) (*config.Config, error) {
	open := func(cfg *config.Config) error {
		if running == nil {
			return s.openFirstJail(ctx, j, cfg)
		}
		return changePolicyBesideSaves(ctx, j, running, cfg)
	}
	err := open(cfg)
	isRefusal := running == nil && errors.As(err, new(*jail.OpenError))
	isTemporary := errors.Is(err, jail.ErrTooManyPolicies) || errors.Is(err, errPathsKeepChanging)
	hasOtherCause := isRefusal || isTemporary || ctx.Err() != nil
	if err == nil || hasOtherCause || len(cfg.FileGrants()) == 0 {
		return cfg, err
	}
	without := cfg.WithoutGrants(err)
	if open(without) != nil {
		return cfg, err
	}
	s.grants.replace(cfg, without)
	return without, nil
}

var errPathsKeepChanging = errors.New("a granted file or folder keeps being replaced")

// changePolicyBesideSaves is [changePolicy], tried again if it fails while a granted path changes. An editor's
// save can remove a file for a moment.
func changePolicyBesideSaves(ctx context.Context, j, running *Jail, cfg *config.Config) (err error) {
	const maxTries = 5
	for range maxTries {
		before := describeGranted(cfg)
		err = changePolicy(ctx, j, running, cfg)
		if err == nil || errors.Is(err, jail.ErrTooManyPolicies) || maps.Equal(before, describeGranted(cfg)) {
			return err
		}
	}
	return fmt.Errorf("%w: %w", errPathsKeepChanging, err)
}

// changePolicy gives the running jail the policy of cfg, and fills in j for that.
func changePolicy(ctx context.Context, j, running *Jail, cfg *config.Config) (err error) {
	*j = *running
	if j.Policy, err = cfg.WithoutLostPaths().Policy(ctx); err != nil {
		return err
	}
	j.Policy.Gateway = running.Policy.Gateway
	j.Policy.Published = running.Policy.Published
	j.Policy.WantsGateway = running.Policy.WantsGateway
	// The gateway learns first of the folders that commands are about to be able to write.
	j.Gateway.FollowPolicy(j.Policy)
	return j.SetPolicy(ctx, j.Policy)
}

// openFirstJail fills in j: the policy, its gateway, and the jail that is made from them.
func (s *Session) openFirstJail(ctx context.Context, j *Jail, cfg *config.Config) (err error) {
	j.told = &explain.Told{}
	j.canRequest = s.canRequest
	if j.Policy, err = cfg.Policy(ctx); err != nil {
		return err
	}
	// A program that opens /dev/stderr opens its terminal by name.
	j.Policy.Write = append(j.Policy.Write, s.terminals...)
	if j.Gateway, err = gateway.Attach(ctx, &j.Policy, s.cfg.Gateway, s.credentials(), s.Audit); err != nil {
		return err
	}
	if s.AskUser != nil {
		j.Gateway.AskUser = func(_ context.Context, r *proxy.RefusalError) bool { return s.AskUser(j.Gateway, r) }
	}
	j.allowsPackages = s.cfg.Gateway.Packages
	j.signsCommits = s.cfg.Credentials.SignsCommits
	j.Shell = s.cfg.Shell
	if err := j.start(ctx); err != nil {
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
