package server

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/termjail/termjail/server/internal/schema"
	"github.com/termjail/termjail/server/internal/stdio"
)

// progressEvery is how often a long call tells the client that it goes on.
const progressEvery = time.Second

// A tool is an operation as the model sees it.
type tool struct {
	name, group, title, description string
	hints                           hints
	// result describes the structured part of the result, if it has one.
	result []schema.Field
	// bind makes the variables of one call. It returns the arguments that set
	// them, and the function that then acts on them.
	bind func() (schema.Params, action)
}

// hints are a tool's annotations.
type hints struct{ readOnly, destructive, idempotent, openWorld bool }

// An action does what a call asks. Its error becomes a result for the model.
type action func(ctx context.Context) (*mcp.CallToolResult, error)

// A blockedError is a refusal by the user's policy, as opposed to a failure.
type blockedError string

func (e blockedError) Error() string { return string(e) }

func (t tool) listing() mcp.Tool {
	params, _ := t.bind()
	listing := mcp.Tool{
		Name: t.name, Title: t.title, Description: t.description,
		RawInputSchema: schema.JSON(params.Fields()),
		Annotations: mcp.ToolAnnotation{
			Title: t.title, ReadOnlyHint: &t.hints.readOnly, DestructiveHint: &t.hints.destructive,
			IdempotentHint: &t.hints.idempotent, OpenWorldHint: &t.hints.openWorld,
		},
	}
	if t.result != nil {
		listing.RawOutputSchema = schema.JSON(t.result)
	}
	return listing
}

// selectTools returns the tools that are named, or whose group is. With no
// names it returns all.
func selectTools(all []tool, names []string) ([]tool, error) {
	if len(names) == 0 {
		return all, nil
	}
	var groups, tools []string
	for _, t := range all {
		groups, tools = append(groups, t.group), append(tools, t.name)
	}
	for _, name := range names {
		if !slices.Contains(groups, name) && !slices.Contains(tools, name) {
			return nil, fmt.Errorf("--tools: there is no tool or group %q; the groups are %s, and the tools %s",
				name, strings.Join(slices.Compact(groups), ", "), strings.Join(tools, ", "))
		}
	}
	return slices.DeleteFunc(all, func(t tool) bool {
		return !slices.Contains(names, t.name) && !slices.Contains(names, t.group)
	}), nil
}

// handler is the one way in which a tool is called.
func (s *Server) handler(t tool) mcpserver.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
			defer reportProgress(ctx, meta.ProgressToken, t.name)()
		}
		result, err := s.call(ctx, t, request)
		if _, isBlocked := errors.AsType[blockedError](err); isBlocked {
			return mcp.NewToolResultError("Blocked: " + err.Error()), nil
		}
		if err != nil {
			return mcp.NewToolResultError("Error: " + err.Error()), nil
		}
		return result, nil
	}
}

func (s *Server) call(ctx context.Context, t tool, request mcp.CallToolRequest) (_ *mcp.CallToolResult, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("a tool panicked", "tool", t.name, "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("termjail met a fault of its own in this call; its log has the details, and other calls are not affected")
		}
	}()
	params, act := t.bind()
	if err := params.Decode(request.Params.Arguments); err != nil {
		return nil, fmt.Errorf("%s did nothing: %w", t.name, err)
	}
	return act(ctx)
}

// reportProgress notifies the client at intervals, and never after stop returns.
func reportProgress(ctx context.Context, token mcp.ProgressToken, name string) (stop func()) {
	var (
		mu    sync.Mutex
		timer *time.Timer
		ticks int
	)
	started := time.Now()
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(progressEvery, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer == nil || ctx.Err() != nil {
			return
		}
		ticks++
		message := fmt.Sprintf("%s has been at work for %v", name, time.Since(started).Round(time.Second))
		stdio.SendProgress(ctx, stdio.Progress{Token: token, Progress: ticks, Message: message})
		timer.Reset(progressEvery)
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}
