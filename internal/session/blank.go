package session

// Commands can read some secret files: those of --use-secret, and all of them in a jail that cannot hide
// files. They may also have read one that the user saved while they ran. The values of those files are kept in
// [Session.Blank], which is brought up to date here.

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/workspace"
	"github.com/termjail/termjail/jail"
)

// maxModeWait bounds how long a call that needs no jail waits to learn whether the jail hides secret files.
const maxModeWait = 10 * time.Second

// A secretSource is where the values to blank come from.
type secretSource struct {
	files *workspace.Files
	// all is set if commands can read every secret file.
	all bool
}

// LearnSecrets brings [Session.Blank] up to date. The first call may wait for the jail, and scan the workspace.
func (s *Session) LearnSecrets(ctx context.Context) error {
	all := s.expectsOpenSecrets(ctx)
	if ctx.Err() != nil {
		return ErrCancelled
	}
	return s.learnSecrets(ctx, all)
}

// RelearnSecrets is LearnSecrets, but does not wait for the jail, and does nothing if there are no values to learn.
func (s *Session) RelearnSecrets(ctx context.Context) {
	// After a failure, the values that are known stay.
	if source := s.secrets.Load(); source != nil {
		_ = source.files.LearnSecrets(source.all, s.exposedSecrets())
	} else if len(s.exposedSecrets()) > 0 {
		_ = s.learnSecrets(ctx, false)
	}
}

func (s *Session) exposedSecrets() []string {
	if j := s.starter.running(); j != nil {
		return j.ExposedSecrets()
	}
	return nil
}

// learnSecrets learns the values of the files that commands may have read, which with all is every secret file.
func (s *Session) learnSecrets(ctx context.Context, all bool) error {
	// Once there have been some, a running job may still read them.
	exposed := s.exposedSecrets()
	if !all && len(s.Config().UseSecret)+len(exposed) == 0 && s.secrets.Load() == nil {
		return nil
	}
	w, err := s.workspace.open(ctx)
	if err == nil {
		err = w.Files.LearnSecrets(all, exposed)
	}
	if err != nil {
		return rulesError(err)
	}
	s.secrets.Store(&secretSource{files: w.Files, all: all})
	return nil
}

// rereadSecrets is the Update of [Session.Blank]. It catches an edit that a running job prints at once.
func (s *Session) rereadSecrets() {
	if source := s.secrets.Load(); source != nil {
		source.files.RereadSecrets()
	}
}

// expectsOpenSecrets reports whether commands can read every secret file, and so may have copied one.
// It starts no jail.
func (s *Session) expectsOpenSecrets(ctx context.Context) bool {
	if j := s.starter.running(); j != nil {
		return !j.HidesSecrets()
	}
	start := s.starter.latest()
	if start == nil {
		return false
	}
	// Only on Linux does it take a start to find out.
	if runtime.GOOS != "linux" && !start.isDone() {
		return slices.Contains(s.cfg.ExpectMode().Open, jail.Secrets)
	}
	ctx, cancel := context.WithTimeout(ctx, maxModeWait)
	defer cancel()
	select {
	case <-start.done:
	case <-ctx.Done():
	}
	if !start.isDone() {
		return true
	}
	return start.jail.Jail != nil && !start.jail.HidesSecrets()
}
