package session

// A port of --publish that is in use does not keep commands from running. The jail starts without it, and
// each call tries it again.

import (
	"context"
	"errors"
	"slices"

	"github.com/termjail/termjail/internal/explain"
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
