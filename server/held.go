package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/server/internal/command"
	"github.com/termjail/termjail/server/internal/tool"
)

// maxHeldPaths bounds the paths that a result lists of a held change.
const maxHeldPaths = 50

// heldField returns a result's account of the held changes. If there are several, it has the latest,
// and the note names the others too.
func heldField(e *explain.Explainer, changes []held.Summary) *command.Held {
	if len(changes) == 0 {
		return nil
	}
	latest := changes[len(changes)-1]
	field := &command.Held{ID: latest.ID, Omitted: max(0, len(latest.Paths)-maxHeldPaths)}
	for _, path := range latest.Paths[:min(len(latest.Paths), maxHeldPaths)] {
		field.Paths = append(field.Paths, e.ShortPath(path))
	}
	return field
}

// askAboutHeld asks the user about the changes that a command has left, and waits for the answers until
// a deadline.
func (s *Server) askAboutHeld(call *tool.Call, changes []held.Summary, deadline time.Time) {
	for _, change := range changes {
		s.ownHeld.IsNew(change.ID)
	}
	var asked []*question.Pending
	for _, change := range slices.DeleteFunc(changes, explain.NeedsNoAnswer) {
		if q, err := question.AboutChange(s.cfg.StateDir, change.ID); err == nil {
			asked = append(asked, call.Asker.Ask(q))
		}
	}
	call.Asker.WaitBriefly(deadline, asked...)
}

// askAboutHeldWrite asks the user about the change of a file tool, which has failed with refusal. It returns
// the call's result.
func (s *Server) askAboutHeldWrite(t tool.Tool, call *tool.Call, refusal error) (*mcp.CallToolResult, error) {
	s.ownHeld.IsNew(call.HeldID)
	q, err := question.AboutChange(s.cfg.StateDir, call.HeldID)
	if err != nil {
		return nil, refusal
	}
	p := call.Asker.Ask(q)
	outcome := p.Take(func() {
		call.Asker.WaitBriefly(time.Now().Add(command.DefaultWait), p)
		call.Asker.AwaitForms()
	})
	news := outcome.News()
	switch {
	case outcome.Answer.IsYes() && t.Result == nil:
		return mcp.NewToolResultText(news), nil
	case news != "":
		return nil, fmt.Errorf("%w %s", refusal, news)
	default:
		return nil, refusal
	}
}

// askAboutTakenBack shows a dialog about a change that may have been the user's own. They should hear of
// that at once, and no call may come. In a host with forms the question waits for a call.
func (s *Server) askAboutTakenBack(change held.Summary) {
	if !change.InDoubt || s.hostHasForm.Load() || explain.NeedsNoAnswer(change) {
		return
	}
	if q, err := question.AboutChange(s.cfg.StateDir, change.ID); err == nil {
		s.questions.Ask(q, nil)
	}
}

func (s *Server) logHeld(change held.Summary) {
	if change.InDoubt {
		s.log.Warn(explain.TakenBack(change))
	} else {
		s.log.Info("a change to protected files is held", "id", change.ID, "paths", quote.DisplayCommand(change.Paths))
	}
	s.logAuditError(s.audit.Held(change.ID, change.InDoubt, change.Paths))
}
