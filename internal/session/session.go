// Package session runs commands, for the server and for `termjail run` alike.
// A command goes through six stages:
//
//  1. start the jail (jail.go);
//  2. permit the command (folder.go, permit.go);
//  3. begin an undo step (undo.go);
//  4. run the command;
//  5. end the step;
//  6. explain what the jail did, and what has changed.
//
// Start with [Session.Start] in launch.go, which has the first four. The two users differ in stage 4:
// the server has a command run as a job (job.go), and `termjail run` gives it the user's streams.
//
// The file tools need no jail. They get the workspace and their undo steps from the session too.
// grants.go has how both follow `termjail allow`, and projects.go has the projects that it adds.
package session

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/termjail/termjail"
	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/jobs"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/record/audit"
	"github.com/termjail/termjail/jail"
)

// A BlockedError is a refusal by the user's policy, as opposed to a failure.
type BlockedError string

func (e BlockedError) Error() string { return string(e) }

// ErrCancelled is returned if the context ended before anything was done.
var ErrCancelled = errors.New("the call was ended before it had done anything")

// A Session holds what commands share: one jail, the undo journals, the jobs and the current
// folder. The jail and the journals are opened when they are first needed. A Session's methods may
// be called from several goroutines at once.
type Session struct {
	// Audit, if set before the jail starts, records the connections of commands.
	Audit *audit.Log
	// AskUser, if set before the jail starts, may ask the user about a connection that the proxy is
	// about to refuse. It reports whether the gateway now allows the connection.
	AskUser func(*gateway.Gateway, *proxy.RefusalError) bool
	// AskForGit, if set before the jail starts, may ask the user to let git fetch or push. It returns when
	// git should wait no longer.
	AskForGit func(remote.Need)
	// Jobs has the commands that run as jobs.
	Jobs *jobs.Table
	// Blank has the values that the assistant must not be shown; see blank.go.
	Blank *blank.Set

	// cfg is the settings at the start. What a grant can change must come from [Session.Config].
	cfg *config.Config
	log *slog.Logger
	// forUser is set if the commands are typed by the user rather than sent by an assistant.
	forUser bool
	// terminals are devices that commands may write, besides what cfg allows.
	terminals []string
	// canRequest is [explain.Explainer.CanRequest].
	canRequest func(setting, value string) bool

	grants    liveGrants
	starter   jailStarter
	workspace lazyWorkspace
	recorder  undoRecorder
	// secrets is nil as long as there is nothing to blank.
	secrets atomic.Pointer[secretSource]
	// cwd is the folder in which commands start.
	cwd atomic.Pointer[string]
	// knownShell is the shell that the assistant was last told of.
	knownShell atomic.Pointer[termjail.Shell]
	// toldOfPrivate is set once a file tool has said what the private folders are.
	toldOfPrivate atomic.Bool
	// These count the commands whose start is waiting for undo, and for the package caches.
	beginningSteps, fillingCaches atomic.Int32
}

// New returns a session for an assistant. It starts nothing.
func New(cfg *config.Config, log *slog.Logger) *Session {
	s := &Session{Jobs: jobs.NewTable(cfg.StateDir, cfg.MaxOutputSize), cfg: cfg, log: log}
	s.Blank = &blank.Set{Update: s.rereadSecrets}
	s.grants = liveGrants{current: cfg, told: cfg}
	s.starter = jailStarter{config: s.Config, open: s.openJail, log: log}
	s.workspace = lazyWorkspace{
		config: s.Config, policy: (*config.Config).Policy, blank: s.Blank, private: s.privateFolders,
	}
	s.recorder.background, s.recorder.stop = context.WithCancel(context.Background())
	s.cwd.Store(&cfg.Workspace[0])
	s.knownShell.Store(new(cfg.ShellIn(cfg.ExpectMode())))
	return s
}

// Shell returns the shell to tell the assistant of. Until the jail has started, that is only the likely one.
func (s *Session) Shell() termjail.Shell { return *s.knownShell.Load() }

// NewForUser returns a session for `termjail run`. Its commands start in dir, and may write the
// terminal devices that are named. Their undo steps are recorded as the user's own, and a command
// runs even if it cannot be recorded.
func NewForUser(cfg *config.Config, dir string, terminals []string) *Session {
	s := New(cfg, slog.New(slog.DiscardHandler))
	s.forUser = true
	s.terminals = terminals
	s.cwd.Store(&dir)
	// Working out a policy takes time, and here the workspace is needed only once there is a jail.
	s.workspace.policy = func(*config.Config, context.Context) (jail.Policy, error) {
		return s.starter.latest().jail.Policy, nil
	}
	return s
}

// StopCommands kills every command and closes the jail, whose error it returns. When it returns, the
// session writes no more to the audit log.
func (s *Session) StopCommands() error {
	s.Jobs.StopQueued()
	err := s.starter.close()
	started, _ := s.Jobs.List()
	for _, job := range started {
		job.State() // this ends the job's undo step, and completes its transcript
	}
	return err
}

// Close follows StopCommands. It records the changes that the commands have left, which can take
// long, and frees the journals and the workspace.
func (s *Session) Close() {
	s.recorder.close()
	s.workspace.close()
}
