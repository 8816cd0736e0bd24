package session

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/termjail/termjail"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/hostenv/caches"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/undo"
	"github.com/termjail/termjail/jail"
)

// A Launch is a command on its way to being started. It is for one goroutine at a time.
type Launch struct {
	// command is rewritten by the whitelist, to name the programs that were judged.
	command Command
	// shown is the command as it was given, for a person to read.
	shown string
	dir   string
	// writtenFor is the shell that the assistant knew of when it sent the command.
	writtenFor termjail.Shell
	approve    Approver
	// permitted is set once the folder and the command have passed [Session.permit].
	permitted bool
}

// NewLaunch fixes the folder of a command, so that a later change of the current folder does not
// move it. approve is called if the command needs the user's approval.
func (s *Session) NewLaunch(c Command, approve Approver) *Launch {
	l := &Launch{command: c, shown: c.describe(), dir: s.Cwd(), writtenFor: s.Shell(), approve: approve}
	if c.Cwd != "" {
		l.dir = AbsolutePath(l.dir, c.Cwd)
	}
	return l
}

// A StartFunc gives cmd its streams, and starts it.
type StartFunc func(cmd *jail.Cmd, e *Execution) error

// Start takes a command through the first four stages. Once the command's processes are
// gone, the caller takes it through the last two, with [Execution.End] and [Execution.Explain].
// An error of start is returned as it is.
func (s *Session) Start(ctx context.Context, l *Launch, start StartFunc) (started *Execution, err error) {
	// 1. The jail comes first, since its policy decides which programs and folders are trusted.
	j, err := s.Jail(ctx)
	if err != nil {
		return nil, err
	}

	// 2. A command that is refused leaves no undo step.
	if err := s.permit(ctx, j, l); err != nil {
		return nil, err
	}
	if s.hasLostFolder(j, l) {
		return nil, s.leaveFolder(j, l.dir)
	}

	// 3. The workspace is stored before the command can change it.
	projects := s.Config().Projects
	step, notes, err := s.beginCommandStep(ctx, j, l)
	if err != nil {
		return nil, err
	}
	defer func() {
		if started == nil {
			step.End()
		}
	}()

	// 4. The command runs, unless it was cancelled during the waits, which can be long. It must not
	// get a grant that was taken back meanwhile.
	if j, err = s.Jail(ctx); err != nil {
		return nil, err
	}
	s.publishGranted(j)
	gitCopy, gitNotes := s.followGitSettings(ctx, j)
	hostenv.LinkGrants(&j.Policy)
	s.fillCaches(ctx, j, l)
	if ctx.Err() != nil {
		return nil, ErrCancelled
	}
	cfg := s.Config()
	if !slices.Equal(projects, cfg.Projects) {
		// The command must not reach a project in which its step has not begun.
		step.Abort()
		return s.Start(ctx, l, start)
	}
	cmd, release, err := l.command.Build(j)
	if err != nil {
		return nil, err
	}
	defer release()
	cmd.Dir = l.dir
	cmd.Env = append(caches.Variables(j.Jail, &j.Policy), cmd.Env...)
	if paths.WithinAny(l.dir, projects) {
		cmd.Env = append(hostenv.ProjectVariables(l.dir), cmd.Env...)
	}
	credentialNotes := j.addCredentials(ctx, l, cmd, cfg.Credentials, gitCopy.Rewrites)
	cmd.MoreWrites = step.WriteLogs()
	notes = slices.Concat(j.takePortNotes(), s.takeGrantNotes(), notes, gitNotes, credentialNotes)
	e := &Execution{
		Jail: j, step: step, notes: notes,
		newRefusals: j.Gateway.FollowRefusals(), newFailures: j.Gateway.FollowFailures(),
	}
	if err := start(cmd, e); err != nil {
		return nil, err
	}
	return e, nil
}

// fillCaches copies the packages that the command is likely to want into the jail's caches.
func (s *Session) fillCaches(ctx context.Context, j *Jail, l *Launch) {
	s.fillingCaches.Add(1)
	defer s.fillingCaches.Add(-1)
	line := l.shown
	if s.forUser {
		line = strings.Join(l.command.Argv, " ")
	}
	caches.Fill(ctx, j.Jail, &j.Policy, line, l.dir)
}

// An Execution is a command that has started. Its methods may be called from several goroutines
// at once.
type Execution struct {
	// Jail is the jail in which the command runs.
	Jail *Jail
	// TranscriptName names the audit log's file of the command's output, if there is one.
	TranscriptName string

	// step is nil if undo is off.
	step *undo.Work
	// newRefusals returns the connections that the proxy has refused since it was last called.
	newRefusals func() []*proxy.RefusalError
	// newFailures does the same for the uses of credentials that have failed.
	newFailures func() []forward.UseError

	mu    sync.Mutex
	notes []string
}

// TakeNotes returns the notes that arose before the command started. Each is returned only once.
func (e *Execution) TakeNotes() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	notes := e.notes
	e.notes = nil
	return notes
}

// End is stage 5: it ends the undo step of a command whose processes are gone. For a job, that
// happens by itself.
func (e *Execution) End() { e.step.End() }

// Explain is stage 6: it returns a note for each thing that the jail did to the command. It fills in
// run.Refusals and run.Failures, with those since the last call.
func (e *Execution) Explain(run explain.Run) (notes []string) {
	run.Refusals, run.Failures = e.newRefusals(), e.newFailures()
	return e.Jail.Explainer().Explain(run)
}

// Changes completes stage 6: it returns what has changed in the workspace since the last call, or
// nil. If ctx ends first it returns that error, and a later call has the changes.
func (e *Execution) Changes(ctx context.Context) (*undo.Changes, error) { return e.step.Report(ctx) }

// ContinueAsJob records that the command goes on after its call has been answered.
func (e *Execution) ContinueAsJob() { e.step.ContinueAsJob() }

// Resume records that the command is being given new input. What follows is a step of its own.
func (e *Execution) Resume() { e.step.Resume() }
