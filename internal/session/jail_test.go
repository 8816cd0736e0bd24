package session

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/jail"
)

// sessionWith returns a session that calls open in place of starting a jail.
func sessionWith(t *testing.T, open func(context.Context, *Jail) error) *Session {
	t.Helper()
	s := New(&config.Config{Workspace: []string{t.TempDir()}}, slog.New(slog.DiscardHandler))
	s.starter.open = func(ctx context.Context, j, _ *Jail, cfg *config.Config) (*config.Config, error) {
		return cfg, open(ctx, j)
	}
	return s
}

func TestFailedJailStartIsTriedAgain(t *testing.T) {
	errFirstTry := errors.New("the first try fails")
	tries := 0
	s := sessionWith(t, func(context.Context, *Jail) error {
		tries++
		if tries == 1 {
			return errFirstTry
		}
		return nil
	})
	if _, err := s.Jail(t.Context()); !errors.Is(err, errFirstTry) {
		t.Errorf("the first call gave %v", err)
	}
	for range 2 {
		if _, err := s.Jail(t.Context()); err != nil || tries != 2 {
			t.Errorf("a later call gave %v, after %d tries", err, tries)
		}
	}
}

func TestRefusedJailIsFinalAndStartsNoCommand(t *testing.T) {
	tries := 0
	s := sessionWith(t, func(context.Context, *Jail) error {
		tries++
		return &jail.OpenError{Report: &jail.Report{}}
	})
	for range 2 {
		launch := s.NewLaunch(Command{Argv: []string{"true"}}, nil)
		_, err := s.Start(t.Context(), launch, func(*jail.Cmd, *Execution) error {
			t.Error("the command was started")
			return nil
		})
		if !errors.As(err, new(BlockedError)) || tries != 1 {
			t.Errorf("got %v, after %d tries", err, tries)
		}
	}
}

func TestStopCommandsEndsAJailStartThatIsUnderWay(t *testing.T) {
	s := sessionWith(t, func(ctx context.Context, _ *Jail) error {
		<-ctx.Done()
		return ctx.Err()
	})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Jail(ctx); !errors.Is(err, ErrCancelled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	if err := s.StopCommands(); err != nil {
		t.Error(err)
	}
}
