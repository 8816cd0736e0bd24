package server

// This file decides which tools a server offers.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/scripts"
	"github.com/termjail/termjail/server/internal/compat"
	"github.com/termjail/termjail/server/internal/filetools"
	"github.com/termjail/termjail/server/internal/scripttools"
	"github.com/termjail/termjail/server/internal/tool"
)

// defaultTools returns the tools of the default profile, group by group.
func (s *Server) defaultTools() []tool.Tool {
	terminalTools := []tool.Tool{
		s.runCommandTool(),
		s.readJobTool(),
		s.writeJobTool(),
		s.stopJobTool(),
		s.changeDirectoryTool(),
		s.sandboxInfoTool(),
	}
	if offersRequests(s.cfg) {
		terminalTools = append(terminalTools, s.requestAccessTool())
	}
	undoTools := []tool.Tool{s.listChangesTool(), s.undoTool()}
	return slices.Concat(terminalTools, s.files.Tools(), s.scriptTools(), undoTools)
}

// makeToolSets gives the other packages that make tools what they need of the server.
func (s *Server) makeToolSets() {
	s.files = &filetools.Set{Config: s.cfg, Session: s.session, NoticesTold: &s.noticesTold}
	s.scripts = &scripttools.Set{Store: scripts.In(s.cfg.StateDir), Changed: s.announceScriptChange}
	s.compat = &compat.Set{
		Config:              s.cfg,
		Session:             s.session,
		Files:               s.files,
		Scripts:             s.scripts,
		Run:                 s.runCommand,
		AboutShell:          s.describeShell(),
		AboutPolicy:         s.aboutPolicy,
		CommandHints:        s.commandHints(),
		RunCommandTool:      s.runCommandTool(),
		ChangeDirectoryTool: s.changeDirectoryTool(),
	}
}

// offersJobTools reports whether read_job will be listed. The descriptions of other tools depend on
// that, so it must be known before any tool is made.
func offersJobTools(cfg *config.Config) bool {
	isDefaultProfile := cfg.Profile == "" || cfg.Profile == config.Default
	return isDefaultProfile && isSelected(cfg.Tools, "read_job", tool.TerminalGroup)
}

// isSelected reports whether the values of --tools select a tool. No values select every tool.
func isSelected(selection []string, name, group string) bool {
	return len(selection) == 0 || slices.Contains(selection, name) || slices.Contains(selection, group)
}

// A profile is the tools that a server offers.
type profile struct {
	listed []tool.Tool
	// unlisted tools are answered but not listed, for prompts that were written for another server.
	unlisted []tool.Tool
	// failurePrefix, if set, starts every refusal and error.
	failurePrefix string
}

func (s *Server) chooseProfile() profile {
	var p profile
	if chosen, isChosen := s.compat.Profile(); isChosen {
		p = profile{listed: chosen.Tools, failurePrefix: chosen.FailurePrefix}
	} else {
		p.listed = s.defaultTools()
		if s.cfg.AllowPython {
			p.listed = append(p.listed, s.compat.PythonTools()...)
		}
		p.unlisted = slices.DeleteFunc(s.compat.Unlisted(), func(t tool.Tool) bool { return p.lists(t.Name) })
	}
	if s.cfg.OpenWith != "" {
		p.listed = append(p.listed, s.files.OpenPathTool())
	}
	return p
}

// keepOnly drops the tools that the values of --tools do not select. It refuses an unknown value.
func (p *profile) keepOnly(selection []string) error {
	var groups, names []string
	for _, t := range p.listed {
		groups = append(groups, t.Group)
		names = append(names, t.Name)
	}
	for _, value := range selection {
		if !slices.Contains(groups, value) && !slices.Contains(names, value) {
			return fmt.Errorf("--tools: there is no tool or group %q; the groups are %s, and the tools %s",
				value, strings.Join(slices.Compact(groups), ", "), strings.Join(names, ", "))
		}
	}
	// offersRequests has already decided on request_access, which two groups select.
	isUnwanted := func(t tool.Tool) bool {
		return t.Name != requestAccessName && !isSelected(selection, t.Name, t.Group)
	}
	p.listed = slices.DeleteFunc(p.listed, isUnwanted)
	p.unlisted = slices.DeleteFunc(p.unlisted, isUnwanted)
	return nil
}

func (p *profile) lists(name string) bool   { return hasTool(p.listed, name) }
func (p *profile) answers(name string) bool { return p.lists(name) || hasTool(p.unlisted, name) }

func hasTool(tools []tool.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t tool.Tool) bool { return t.Name == name })
}

// register adds a tool to the server. A call's arguments are normalized first of all, so that the audit log
// and approvals see the same call whichever names the model has used.
func (s *Server) register(t tool.Tool) {
	params, _ := t.Bind()
	dispatch := s.dispatcher(t)
	s.mcp.AddTool(t.Listing(), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		request.Params.Arguments = params.Normalize(request.Params.Arguments)
		return dispatch(ctx, request)
	})
}

// hooks keep the registered tools in step with the stored scripts, take the unlisted tools out of
// tools/list, and record calls of unknown tools.
func (s *Server) hooks() *mcpserver.Hooks {
	hooks := &mcpserver.Hooks{}
	hooks.AddBeforeListTools(func(context.Context, any, *mcp.ListToolsRequest) { s.syncScriptTools() })
	// A tool filter of mcp-go would not do here, since it blocks the calls as well.
	hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = slices.DeleteFunc(result.Tools, func(t mcp.Tool) bool { return !s.isListed(t.Name) })
	})
	hooks.AddBeforeCallTool(func(ctx context.Context, _ any, request *mcp.CallToolRequest) {
		if isToolOfScript(request.Params.Name) {
			s.syncScriptTools()
		}
		if s.mcp.GetTool(request.Params.Name) == nil {
			s.recordUnknownTool(ctx, request.Params)
		}
	})
	return hooks
}

func (s *Server) isListed(name string) bool {
	if isToolOfScript(name) {
		return s.listsScriptsAsTools()
	}
	return s.profile.lists(name)
}
