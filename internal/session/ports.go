package session

// A port of --publish that is in use does not keep commands from running. The jail starts without it, and
// each call tries it again.

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/jobs"
	"github.com/termjail/termjail/jail"
)

// start makes the jail of j.Policy, less the ports that cannot be published.
func (j *Jail) start(ctx context.Context) (err error) {
	for {
		j.Jail, err = jail.New(ctx, j.Policy)
		port, isAboutPort := jail.FailedPort(err)
		i := slices.Index(j.Policy.Published, port)
		if !isAboutPort || i < 0 {
			return err
		}
		j.Policy.Published = slices.Delete(slices.Clone(j.Policy.Published), i, i+1)
		j.unpublished = append(j.unpublished, port)
		j.portNotes = append(j.portNotes, explain.PortNotPublished(err))
	}
}

// publish publishes the granted ports, and those that the jail has started without. The error is only
// about the former.
func (j *Jail) publish(granted []uint16) error {
	return j.withoutKnownFailures(j.Publish(slices.Concat(granted, j.unpublished)))
}

// followPortGrants keeps the published ports up to date while a job runs. The user who has granted one
// opens the browser next, and no call may come before that.
func (s *Session) followPortGrants(j *Jail, job *jobs.Job) {
	const interval = 250 * time.Millisecond
	time.AfterFunc(interval, func() {
		if job.IsRunning() {
			s.publishIfChanged(j)
			s.followPortGrants(j, job)
		}
	})
}

// publishIfChanged publishes the granted ports if they have changed. It does not keep trying a port that is in
// use, since it would then take the port whenever the user's own server restarts.
func (s *Session) publishIfChanged(j *Jail) {
	granted := s.Config().GrantedPorts
	s.grants.mu.Lock()
	hasChanged := !slices.Equal(granted, s.grants.triedPorts)
	s.grants.mu.Unlock()
	if hasChanged {
		s.publishGranted(j)
	}
}

func (j *Jail) withoutKnownFailures(err error) (rest error) {
	if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		for _, part := range joined.Unwrap() {
			rest = errors.Join(rest, j.withoutKnownFailures(part))
		}
		return rest
	}
	if port, _ := jail.FailedPort(err); slices.Contains(j.unpublished, port) {
		return nil
	}
	return err
}

// takePortNotes returns, the first time, the notes about the ports that the jail has started without.
func (j *Jail) takePortNotes() []string {
	if len(j.portNotes) == 0 || !j.told.IsNew("ports") {
		return nil
	}
	return j.portNotes
}
