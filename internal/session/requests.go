package session

import "github.com/termjail/termjail/internal/permit/access"

// AdviseRequests has notes lead with the call of request_access that would help. It must be called before
// the jail starts or the workspace is opened.
func (s *Session) AdviseRequests() {
	s.canRequest = func(setting, value string) bool {
		_, err := access.Check(s.Config(), s.Cwd(), setting, value)
		return err == nil
	}
	s.workspace.canRequest = s.canRequest
}
