package server

import (
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/termjail/termjail/server/internal/page"
)

// offerPage offers the page of list_changes, if that tool is listed. The page can do only what the listed
// tools let the model do.
func (s *Server) offerPage(hooks *mcpserver.Hooks) {
	if !s.profile.lists(page.ToolName) {
		return
	}
	set := &page.Set{
		Session:      s.session,
		Questions:    s.questions,
		OwnHeld:      &s.ownHeld,
		CanUndo:      s.profile.lists("undo"),
		CanReadFiles: s.profile.lists("read_file"),
	}
	for _, t := range set.Tools() {
		s.register(t)
	}
	set.Offer(s.mcp, hooks)
}
