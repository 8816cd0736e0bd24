// Package server offers a jailed terminal and file tools to an assistant, over the Model
// Context Protocol.
//
// A call arrives in dispatch.go, which records it, decodes its arguments and runs the tool's handler.
// Every tool that runs something does so through runCommand, in run_command.go, and from there
// through package session.
//
// A tool's schema, annotations and handler stand together in a tool.Tool. To add a tool, write
// one, as in change_directory.go, and list it in defaultTools, in registry.go. The file tools are in
// internal/filetools, and the tools of the compatibility profiles in internal/compat.
package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/termjail/termjail"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/permit/question"
	"github.com/termjail/termjail/internal/record/audit"
	"github.com/termjail/termjail/internal/record/telemetry"
	"github.com/termjail/termjail/internal/scripts"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/server/internal/asking"
	"github.com/termjail/termjail/server/internal/compat"
	"github.com/termjail/termjail/server/internal/filetools"
	"github.com/termjail/termjail/server/internal/scripttools"
	"github.com/termjail/termjail/server/internal/stdio"
	"github.com/termjail/termjail/server/internal/tool"
)

// idleTime is how long after its last answer the server gives its unused memory back. Go would keep that for minutes.
const idleTime = 2 * time.Second

// A Server serves one client, once.
type Server struct {
	cfg       *config.Config
	version   string
	log       *slog.Logger
	mcp       *mcpserver.MCPServer
	session   *session.Session
	audit     *audit.Log
	telemetry *telemetry.Telemetry
	// idle frees memory once no message has been answered for [idleTime].
	idle *time.Timer

	// These make the tools that stand in other packages.
	files   *filetools.Set
	scripts *scripttools.Set
	compat  *compat.Set

	profile profile
	// runsCommands is set if a listed tool needs the jail.
	runsCommands bool
	// hasJobTools is set if the model can come back to a job, with read_job.
	hasJobTools bool
	// describedShell is the shell that the instructions and the tools' descriptions name.
	describedShell termjail.Shell
	// aboutPolicy tells the model what the user has allowed.
	aboutPolicy string

	// scriptToolsMu guards scriptsWithTools, the stored scripts that are registered as tools.
	scriptToolsMu    sync.Mutex
	scriptsWithTools []scripts.Script

	questions     *question.Queue
	suspensions   asking.Suspensions
	networkAskers networkAskers
	unfinished    unfinishedCommands
	// hostHasForm is set if the latest call came from a host that can show a form.
	hostHasForm atomic.Bool
	// noticesTold is set once a result has carried the notices of cfg. One must, as some hosts
	// never show the model the instructions.
	noticesTold atomic.Bool
	// markerExplained is set once a result has said what the marker of a blanked value is.
	markerExplained atomic.Bool
	// toldEnds has the ids of the killed jobs whose end a result has told.
	toldEnds explain.Told
	// ownHeld has the ids of the held changes that calls of this server have made.
	ownHeld explain.Told
}

// New returns a server. It runs nothing, and fails if cfg names an unknown tool, or
// the audit log cannot be written.
func New(cfg *config.Config, version string, log *slog.Logger) (s *Server, err error) {
	s = &Server{cfg: cfg, version: version, log: log, session: session.New(cfg, log), hasJobTools: offersJobTools(cfg)}
	if offersRequests(cfg) {
		s.session.AdviseRequests()
	}
	s.suspensions.MaxWait = cfg.MaxWait
	s.describedShell = s.session.Shell()
	s.aboutPolicy = s.describePolicy()
	s.makeToolSets()
	s.profile = s.chooseProfile()
	if err := s.profile.keepOnly(cfg.Tools); err != nil {
		return nil, err
	}
	s.runsCommands = slices.ContainsFunc(s.profile.listed, func(t tool.Tool) bool {
		return t.RunsCommands() && t.Name != requestAccessName
	})
	hooks := s.hooks()
	s.mcp = mcpserver.NewMCPServer("termjail", version,
		mcpserver.WithHooks(hooks),
		mcpserver.WithToolCapabilities(s.listsScriptsAsTools()),
		mcpserver.WithInstructions(s.instructions()),
	)
	for _, t := range slices.Concat(s.profile.listed, s.profile.unlisted) {
		s.register(t)
	}

	s.audit, err = audit.Open(cfg.LogDir,
		audit.Field{Name: "workspace", Value: cfg.Workspace[0]},
		audit.Field{Name: "version", Value: version},
	)
	if err != nil {
		return nil, err
	}
	if s.audit != nil {
		s.audit.Blank = s.session.Blank
	}
	s.session.Audit = s.audit
	s.questions = question.NewQueue(s.session.Config, s.audit)
	s.offerPage(hooks)
	s.questions.CheckJail = s.checkDialogsAreSafe
	s.session.AskUser = s.askAboutConnection
	s.session.AskForGit = s.askForGit
	s.telemetry = telemetry.Start(version, log)
	return s, nil
}

// Serve answers the messages on in until it ends, out fails or ctx is done.
// Only in the first case do running calls get a few seconds to finish. When it
// returns, every command is dead.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	for _, notice := range s.cfg.Notices {
		s.log.Warn(notice)
	}
	// Closing the session can take long, and a host may not wait for it. So it comes last.
	defer s.session.Close()
	defer s.telemetry.Stop()
	if s.runsCommands {
		s.session.StartJailEarly()
	}
	s.session.StartFirstSnapshot()
	if err := question.RememberLogDir(s.cfg); err != nil {
		s.log.Warn("answers that are given in a terminal may miss the audit log", "cause", err)
	}
	s.idle = time.AfterFunc(idleTime, debug.FreeOSMemory)
	defer s.idle.Stop()
	stopWatching := s.watchHeldChanges()
	serveErr := stdio.Serve(ctx, s.mcp, s.handleMessage, in, out, s.log)
	s.suspensions.Close()
	questionsErr := s.questions.Close()
	jailErr := s.session.StopCommands()
	stopWatching()
	auditErr := s.audit.Close()
	return errors.Join(serveErr, questionsErr, jailErr, auditErr)
}

func (s *Server) handleMessage(ctx context.Context, method string, message []byte) mcp.JSONRPCMessage {
	ctx, end := s.telemetry.Request(s.telemetry.JoinTrace(ctx, message), method)
	defer end()
	defer s.idle.Reset(idleTime)
	return s.mcp.HandleMessage(ctx, message)
}
