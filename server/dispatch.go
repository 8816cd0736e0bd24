package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/record/audit"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/server/internal/asking"
	"github.com/termjail/termjail/server/internal/command"
	"github.com/termjail/termjail/server/internal/tool"
	"github.com/termjail/termjail/server/internal/waitlimit"
)

// The outcomes of a call, as the audit log and telemetry name them.
const (
	outcomeOK      = "ok"
	outcomeError   = "error"
	outcomeBlocked = "blocked"
)

// maxRecordedArguments bounds how many arguments of a call are recorded.
const maxRecordedArguments = 64

// dispatcher returns the function through which every call of a tool goes. A failure becomes a result
// for the model, and never an error of the protocol.
func (s *Server) dispatcher(t tool.Tool) mcpserver.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
			stopProgress := s.reportProgress(ctx, meta.ProgressToken, t.Name)
			defer stopProgress()
		}
		return s.suspensions.Handle(ctx, request, func(ctx context.Context) *mcp.CallToolResult {
			return s.dispatch(ctx, t, request.Params)
		}), nil
	}
}

// dispatch records a call, runs it, and records how it went.
func (s *Server) dispatch(ctx context.Context, t tool.Tool, params mcp.CallToolParams) *mcp.CallToolResult {
	ctx, endMeasurement := s.telemetry.Call(ctx, publicName(t))
	record, err := s.recordCall(ctx, params)
	if err != nil {
		endMeasurement(outcomeError)
		return s.failure(err)
	}
	call := &tool.Call{CallToolParams: params, Record: record, Asker: asking.New(ctx, s.questions, s.session.Blank)}
	defer call.Asker.End()
	s.hostHasForm.Store(call.Asker.HasForm())
	result, err := s.runHandler(ctx, t, call)
	if err != nil && waitlimit.IsOver(ctx) {
		err = s.outOfTimeError(t, err)
	}
	if call.HeldID != "" {
		result, err = s.askAboutHeldWrite(t, call, err)
	}
	s.session.RelearnSecrets(context.WithoutCancel(ctx)) // the result may be read although ctx has ended
	outcome := outcomeOK
	if err != nil {
		outcome = outcomeError
		if isBlocked(err) {
			outcome = outcomeBlocked
		}
		result = s.failure(err)
		if !t.ForPage && !call.IsForBugReport {
			s.addUntoldNotices(result)
		}
		call.Facts = append(call.Facts, audit.Field{Name: "message", Value: err.Error()})
	}
	endMeasurement(outcome)
	s.logAuditError(record.End(outcome, call.Facts...))
	result = s.blankResult(t, result)
	if !t.ForPage { // the page bounds its own results, and could not read one that is cut
		cutToSize(result)
	}
	return result
}

// runHandler decodes the arguments of a call, and runs the tool's handler. A panic fails only this call.
func (s *Server) runHandler(ctx context.Context, t tool.Tool, call *tool.Call) (_ *mcp.CallToolResult, err error) {
	s.session.FollowGrants()
	call.Step = s.session.NewFileStep(t.Name, command.DefaultWait)
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a tool panicked", "tool", publicName(t), "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("termjail met a fault of its own in this call; " +
				"its log has the details, and other calls are not affected")
		}
		if err != nil {
			call.Step.Fail()
		}
	}()
	params, handler := t.Bind()
	if err := params.Decode(call.Arguments); err != nil {
		return nil, fmt.Errorf("%s did nothing: %w", t.Name, err)
	}
	if err := s.prepareBlanking(ctx, t, call.Arguments); err != nil {
		return nil, err
	}
	if !t.Hints.ReadOnly && !t.RunsCommands() { // a command does this as it starts
		s.unfinished.markOutdated()
	}
	result, err := handler(ctx, call)
	if err != nil {
		return nil, err
	}
	if !t.ForPage && !call.IsForBugReport {
		s.addNews(ctx, call, result)
	}
	return result, nil
}

// outOfTimeError words the error of a call that has failed after --max-wait, and has no job to answer with.
func (s *Server) outOfTimeError(t tool.Tool, err error) error {
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, session.ErrCancelled):
		err = errors.New("nothing was done")
	case isBlocked(err), !t.Hints.ReadOnly:
		// The error has a cause of its own. The call may have done part of its work, and must not be repeated.
		return err
	}
	advice := "ask for less in one call, or tell the user, who can raise the limit"
	if t.Group == tool.FilesGroup && s.hasJobTools {
		advice = "ask for less in one call, or use run_command, which goes on as a job"
	}
	limit := fmt.Sprintf("%s has used up the %v that --max-wait gives a call", t.Name, s.cfg.MaxWait)
	limit = s.session.WithSnapshotProgress(limit)
	return fmt.Errorf("%w. %s. Send it again; if that fails too, %s", err, limit, advice)
}

// publicName is a tool's name without anything that the model chose, for telemetry and the log.
func publicName(t tool.Tool) string {
	if isToolOfScript(t.Name) {
		return "script"
	}
	return t.Name
}

func isBlocked(err error) bool { return errors.As(err, new(session.BlockedError)) }

// failure returns the result that tells the model of an error.
func (s *Server) failure(err error) *mcp.CallToolResult {
	prefix := "Error: "
	if s.profile.failurePrefix != "" {
		prefix = s.profile.failurePrefix
	} else if isBlocked(err) {
		prefix = "Blocked: "
	}
	return mcp.NewToolResultError(prefix + err.Error())
}

// recordCall writes a call to the audit log and the debug log. After an error, the call must not run.
func (s *Server) recordCall(ctx context.Context, params mcp.CallToolParams) (audit.Call, error) {
	isDebugging := s.log.Enabled(ctx, slog.LevelDebug)
	if s.audit == nil && !isDebugging {
		return audit.Call{}, nil
	}
	s.learnForLog(ctx)
	fields := argumentFields(params.Arguments)
	if isDebugging {
		s.logCall(params.Name, fields)
	}
	return s.audit.Begin(params.Name, fields)
}

// argumentFields returns the arguments of a call as text, sorted by name.
func argumentFields(arguments any) []audit.Field {
	byName, isObject := arguments.(map[string]any)
	if !isObject && arguments != nil {
		byName = map[string]any{"arguments": arguments}
	}
	names := slices.Sorted(maps.Keys(byName))
	var fields []audit.Field
	for _, name := range names[:min(len(names), maxRecordedArguments)] {
		value, isText := byName[name].(string)
		if !isText {
			var encoded strings.Builder
			encoder := json.NewEncoder(&encoded)
			// With & or < as an escape, the value of a secret file would not be recognised and blanked.
			encoder.SetEscapeHTML(false)
			_ = encoder.Encode(byName[name]) // it was decoded from JSON
			value = strings.TrimSuffix(encoded.String(), "\n")
		}
		fields = append(fields, audit.Field{Name: name, Value: value})
	}
	return fields
}

func (s *Server) logCall(toolName string, arguments []audit.Field) {
	const maxToolBytes, maxNameBytes, maxValueBytes, maxTotalBytes = 80, 40, 200, 1000
	var pairs []string
	for _, f := range arguments {
		value := s.session.Blank.String(f.Value)
		pairs = append(pairs, text.Clip(f.Name, maxNameBytes)+"="+text.Clip(value, maxValueBytes))
	}
	s.log.Debug("call",
		"tool", text.Clip(toolName, maxToolBytes),
		"arguments", text.Clip(strings.Join(pairs, " "), maxTotalBytes),
	)
}

// recordUnknownTool records a call that mcp-go is about to turn away.
func (s *Server) recordUnknownTool(ctx context.Context, params mcp.CallToolParams) {
	record, err := s.recordCall(ctx, params)
	if err == nil {
		err = record.End(outcomeBlocked, audit.Field{Name: "message", Value: "there is no such tool"})
	}
	s.logAuditError(err)
}

func (s *Server) logAuditError(err error) {
	if err != nil {
		s.log.Error("the audit log lacks a record", "cause", err)
	}
}
