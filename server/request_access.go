package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/permit/access"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/internal/record/audit"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/tool"
)

const requestAccessName = "request_access"

// The statuses of a request for access.
const (
	statusGranted  = "granted"
	statusDeclined = "declined"
	statusWaiting  = "waiting"
)

func (s *Server) requestAccessTool() tool.Tool {
	return tool.Tool{
		Name:  requestAccessName,
		Group: tool.TerminalGroup,
		Title: "Ask for access",
		Description: "Ask the user to allow more, with no restart. Only their answer grants it. " +
			"Ask for no more than you need.",
		Result: []schema.Field{
			{Name: "status", Type: schema.String, Required: true,
				Description: "`granted`, `declined` or `waiting`."},
			{Name: "id", Type: schema.String, Description: "While it waits, its id for `termjail approve`."},
			{Name: "notes", Type: schema.Array, Items: tool.StringItems, Description: "What to do next."},
		},
		Bind: func() (schema.Params, tool.Handler) {
			var setting, value, reason string
			params := schema.Params{
				schema.Text(&setting, "setting", "workspace (another project, with undo), allow-read, allow-write, "+
					"use-secret, reveal, unprotect, allow-domain, allow-port, publish (a job's port, for a browser), "+
					"git-remote (a URL to fetch) or git-push (URL#branch).",
				).Require(),
				schema.ID(&value, "value", "The folder, file, host, port or URL.").Require(),
				schema.Text(&reason, "reason", "One sentence for the user."),
			}
			return params, func(ctx context.Context, call *tool.Call) (*mcp.CallToolResult, error) {
				result, err := s.requestAccess(ctx, call, config.Grant{Setting: setting, Value: value}, reason)
				call.Facts = []audit.Field{{Name: "status", Value: result.Status}}
				return tool.Present(&result, err)
			}
		},
	}
}

// An accessResult is the result of request_access.
type accessResult struct {
	Status string   `json:"status"`
	ID     string   `json:"id,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

func (r *accessResult) AddNotes(notes []string) { r.Notes = append(r.Notes, notes...) }

func (r *accessResult) Text() string {
	text := "status: " + r.Status
	if r.ID != "" {
		text += "\nid: " + r.ID
	}
	return strings.Join(append([]string{text}, r.Notes...), "\n")
}

func (s *Server) requestAccess(
	ctx context.Context, call *tool.Call, asked config.Grant, reason string,
) (accessResult, error) {
	cfg := s.session.Config()
	grants, err := access.Check(cfg, s.session.Cwd(), asked.Setting, asked.Value)
	if errors.As(err, new(*access.RefusalError)) {
		return accessResult{}, session.BlockedError(err.Error())
	}
	if err != nil {
		return accessResult{}, fmt.Errorf("nobody was asked: %w", err)
	}
	grants = slices.DeleteFunc(grants, func(g config.Grant) bool { return access.IsGiven(cfg, g) })
	if len(grants) == 0 {
		return s.granted("This is allowed already."), nil
	}
	if err := s.checkUsable(ctx, grants[0]); err != nil {
		return accessResult{}, fmt.Errorf("nobody was asked: %w", err)
	}
	q, err := s.questions.AboutAccess(grants, reason)
	if err != nil {
		return accessResult{}, fmt.Errorf("nobody was asked: %w", err)
	}

	outcome := call.Asker.AskAndWait(q)
	switch outcome.Answer {
	case question.Always:
		return s.granted("The user has allowed it for this workspace. It holds from your next call."), nil
	case question.ThisTime:
		return s.granted("The user has allowed it until termjail stops. It holds from your next call."), nil
	case question.No:
		note := "Nothing was granted, because " + outcome.WhoDeclined("it") + ". " + outcome.HowToOverrule()
		return accessResult{Status: statusDeclined, Notes: []string{note}}, nil
	default:
		note := outcome.HowToGetAnswer() +
			" A later result tells the answer, and so does this call if you send it again."
		return accessResult{Status: statusWaiting, ID: q.ID, Notes: []string{note}}, nil
	}
}

// granted puts new grants in force. A port is published at once, since the user's browser makes no call.
func (s *Server) granted(note string) accessResult {
	s.session.FollowGrants()
	return accessResult{Status: statusGranted, Notes: append([]string{note}, s.session.GrantFailures()...)}
}

// checkUsable refuses a grant that would change nothing in this server.
func (s *Server) checkUsable(ctx context.Context, g config.Grant) error {
	isForGit := g.Setting == "git-remote" || g.Setting == "git-push"
	isForNetwork := g.Setting == "allow-domain" || g.Setting == "publish" || isForGit
	isForCommands := isForNetwork || g.Setting == "use-secret"
	if isForCommands && !s.runsCommands {
		return errors.New("that is for commands, and this server runs none")
	}
	if !isForNetwork {
		return nil
	}
	j, err := s.session.Jail(ctx)
	if err != nil {
		return err
	}
	if isForGit && j.CanUseCredentials() {
		return nil
	}
	if !j.HasGateway() {
		return errors.New("this jail has no proxy, so it cannot open one host or port; " +
			"sandbox_info says what it can reach")
	}
	return nil
}
