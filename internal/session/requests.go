package session

import (
	"github.com/termjail/termjail/internal/permit/access"
	"github.com/termjail/termjail/internal/permit/question"
)

// AdviseRequests has notes lead with the call of request_access that would help. It must be called before
// the jail starts or the workspace is opened.
func (s *Session) AdviseRequests() {
	s.canRequest = func(setting, value string) bool {
		cfg := s.Config()
		grants, err := access.Check(cfg, s.Cwd(), setting, value)
		return err == nil && !question.WasDeclined(cfg, grants)
	}
	s.workspace.canRequest = s.canRequest
}
