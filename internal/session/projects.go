package session

import (
	"context"

	"github.com/termjail/termjail/internal/undo"
)

// Projects returns the folder of each project that has an undo history of its own. The first is the
// workspace that the session was started with.
func (s *Session) Projects() []string { return s.cfg.Workspace[:1:1] }

// JournalFor returns the undo journal of the project that holds an absolute path. For any other path, and
// for "", it returns that of the first project.
func (s *Session) JournalFor(ctx context.Context, _ string) (*undo.Journal, error) {
	return s.Journal(ctx)
}
