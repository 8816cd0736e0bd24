package server

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/jobs"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/server/internal/command"
	"github.com/termjail/termjail/server/internal/tool"
	"github.com/termjail/termjail/server/internal/waitlimit"
)

// report makes the result for a reading of a job, with its notes and its changes to the workspace.
func (s *Server) report(
	ctx context.Context, call *tool.Call, job *jobs.Job, r jobs.Reading, d deadline,
) (*command.Result, error) {
	execution := session.ExecutionOf(job)
	result := command.NewResult(job, r)
	result.AuditLogFile = execution.TranscriptName
	if !s.hasJobTools {
		result.Job = ""
	}

	s.stopNetworkQuestions(call)
	// The answers come first, so that no note says of a change that it waits when it has been applied.
	explainer := execution.Jail.Explainer()
	s.askAboutHeld(call, explainer.Held(r.Notices), d.forJob)
	call.Asker.AwaitForms()

	result.Notes = execution.TakeNotes()
	if wereTold := s.noticesTold.Swap(true); !wereTold {
		aboutJail := explain.AboutTheJail(execution.Jail.Mode(), execution.Jail.Broken())
		result.Notes = slices.Concat(result.Notes, s.cfg.Notices, aboutJail)
	}
	// Every result says this, since a later chat has only the description to go by.
	if shell := execution.Jail.Shell; shell != s.describedShell {
		result.Notes = append(result.Notes, explain.OtherShellThanDescribed(shell.Name))
	}
	if r.Status == jobs.TimedOut {
		result.Notes = append(result.Notes, s.timeoutNote(job, r))
	}
	jailNotes := execution.Explain(runOf(job, r))
	result.Held = heldField(explainer, explainer.Held(r.Notices))
	result.Notes = slices.Concat(result.Notes, jailNotes, s.markerNote(r.Stdout.Text, r.Stderr.Text),
		s.droppedOutputNote("stdout", r.Stdout), s.droppedOutputNote("stderr", r.Stderr))
	if r.Status == jobs.TimedOut || r.Status == jobs.LimitExceeded {
		s.toldEnds.IsNew(job.ID())
	}
	result.Notes = slices.Concat(result.Notes, s.questions.TakeNews(), s.takeJobEnds())
	s.addListenerNotes(ctx, result, job)
	s.addChanges(ctx, result, execution, d)

	call.Facts = result.Facts()
	if r.Err != nil {
		return nil, fmt.Errorf("the jail failed, and the command died with it: %w. "+
			"The next command gets a new jail.\n%s", r.Err, result.Text())
	}
	return result, nil
}

// runOf returns what a reading tells of a job, for the explainer. An exit that termjail has
// brought about itself is left out, as it needs no explaining.
func runOf(job *jobs.Job, r jobs.Reading) explain.Run {
	run := explain.Run{
		Command: job.Command,
		Dir:     job.Dir,
		Stdout:  r.Stdout.Text,
		Stderr:  r.Stderr.Text,
		Notices: r.Notices,
	}
	if r.Exit != nil && r.Status != jobs.Stopped && r.Status != jobs.TimedOut {
		run.Exit = *r.Exit
	}
	return run
}

// timeoutNote says which limit a job that has timed out ran into.
func (s *Server) timeoutNote(job *jobs.Job, r jobs.Reading) string {
	if job.Timeout == 0 || r.Duration < job.Timeout {
		return "The command was killed, because it had printed nothing for too long."
	}
	var advice string
	if s.hasJobTools {
		advice = " A call can give a higher timeout_secs, or use background."
	}
	switch job.Timeout {
	case s.cfg.MaxTimeout:
		if s.cfg.Profile == config.Whitelist {
			return explain.HitOnlyTimeout(job.Timeout)
		}
		return explain.HitMaxTimeout(job.Timeout)
	case s.cfg.Timeout:
		return explain.TimedOut(job.Timeout) + advice
	default:
		return explain.KilledAfter(job.Timeout) + advice
	}
}

// droppedOutputNote returns a note if a result leaves out output that was not stored either, or nil.
func (s *Server) droppedOutputNote(stream string, output jobs.Output) []string {
	if !output.Truncated || output.Whole {
		return nil
	}
	return []string{explain.OutputDropped(stream, output.Stored, s.cfg.MaxOutputSize)}
}

// addListenerNotes tells of the ports on which jobs listen where the user cannot reach them.
func (s *Server) addListenerNotes(ctx context.Context, result *command.Result, job *jobs.Job) {
	ctx, cancel := waitlimit.ForResult(ctx)
	defer cancel()
	result.Notes = append(result.Notes, s.session.TakeListenerNotes(ctx, job)...)
}

// addChanges gives a result the command's changes to the workspace, if they are recorded by the deadline.
func (s *Server) addChanges(ctx context.Context, result *command.Result, execution *session.Execution, d deadline) {
	ctx, cancel := d.reportContext(ctx)
	defer cancel()
	changes, err := execution.Changes(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		result.StillRecording = true
		if s.hasJobTools {
			result.Notes = append(result.Notes,
				"The changes to the workspace are still being recorded for undo; read_job will have them.")
		}
		return
	}
	execution.Jail.Explainer().LeaveOutToldFolders(changes)
	result.Changes = changes
	result.Notes = append(result.Notes, explain.Changes(changes, err)...)
}
