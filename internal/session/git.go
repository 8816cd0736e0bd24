package session

import (
	"context"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/jail"
)

// followGitSettings brings the copy of the user's git settings up to date. The jail keeps its policy, so
// it returns a note, once, for each path that the settings newly name and that commands cannot read.
func (s *Session) followGitSettings(ctx context.Context, j *Jail) (copied hostenv.GitCopy, notes []string) {
	copied = hostenv.LatestGitCopy(&j.Policy)
	if copied.IsOutdated() {
		// Working out a policy writes the copy, and checks afresh which files commands may have chosen.
		if _, err := s.Config().Policy(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("commands keep the earlier git settings", "cause", err)
		}
		copied = hostenv.LatestGitCopy(&j.Policy)
	}
	for _, path := range onlyIn(copied.Granted, j.Policy.System) {
		if j.Access(path) == jail.AccessNone && j.told.IsNew("git cannot read "+path) {
			notes = append(notes, j.Explainer().GitCannotRead(path))
		}
	}
	return copied, notes
}
