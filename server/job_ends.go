package server

// A job can be killed while no call waits for it. The next result of any tool tells of that.

import (
	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/jobs"
)

// takeJobEnds returns a note for each killed job whose end no result has told yet.
func (s *Server) takeJobEnds() (notes []string) {
	started, _ := s.session.Jobs.List()
	for _, job := range started {
		status := job.KilledAs()
		if status == "" || !s.toldEnds.IsNew(job.ID()) {
			continue
		}
		command := text.Clip(job.Command, maxListedCommandBytes)
		if status == jobs.TimedOut {
			notes = append(notes, explain.JobTimedOut(job.ID(), command))
		} else {
			notes = append(notes, explain.JobHitLimit(job.ID(), command))
		}
	}
	return notes
}

// deadlineNote says when the processes that a command has left running will be killed, or returns nil if never.
func (s *Server) deadlineNote(job *jobs.Job) []string {
	if job.Timeout == 0 {
		return nil
	}
	backgroundHelps := s.hasJobTools && job.Timeout != s.cfg.MaxTimeout
	return []string{explain.WillBeKilled(job.Timeout, job.Timeout-job.Age(), backgroundHelps)}
}
