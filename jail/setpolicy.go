package jail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// maxGenerations bounds the policies that have commands running at once. Each has caps of its own.
const maxGenerations = 8

// ErrTooManyPolicies is returned by [Jail.SetPolicy] until the commands of an earlier policy have ended.
var ErrTooManyPolicies = fmt.Errorf("commands are still running under each of %d earlier policies", maxGenerations)

// A generation is the backend for one policy. No mechanism lets a running process gain or lose a
// right, so a generation lasts until its policy has been replaced and its last command is gone.
type generation struct {
	backend backend
	// commands counts the commands that are starting or running.
	commands int
}

// generations is the part of a [Jail] that changes with its policy.
type generations struct {
	// starting is held for reading while a command starts, and for writing while the policy changes.
	starting sync.RWMutex
	// stopped is why no command may start, or nil. It is guarded by starting.
	stopped error

	// mu guards the rest. The jail's policy and backend change only while both this and the jail's own
	// mu are held.
	mu sync.Mutex
	// latest belongs to the jail's backend. It is nil until it is first needed.
	latest *generation
	// earlier has the replaced generations that are not closed yet, the oldest first.
	earlier []*generation
	closed  bool
}

// SetPolicy has later commands run under another policy. Commands that are running go on, and keep
// all that their own policy gave them.
//
// p may differ from the jail's policy only in the files that it grants, hides and protects, and in Env.
// The new commands share the temporary folder, the overlays and the loopback with the old ones, but the
// two cannot signal each other, and the caps on memory and processes hold for each policy apart.
//
// After an error, no command starts until a later call has succeeded.
func (j *Jail) SetPolicy(ctx context.Context, p Policy) error {
	g := &j.generations
	g.starting.Lock()
	defer g.starting.Unlock()
	g.stopped = j.addGeneration(ctx, p)
	if g.stopped == nil {
		// The mechanisms have passed their trials, but what they can hold depends on the paths too.
		g.stopped = j.require(ctx)
	}
	return g.stopped
}

func (j *Jail) addGeneration(ctx context.Context, p Policy) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	g := &j.generations
	g.mu.Lock()
	old := j.latestGeneration()
	busy := len(slices.DeleteFunc(append(slices.Clone(g.earlier), old), (*generation).isIdle))
	g.mu.Unlock()
	if busy >= maxGenerations {
		return ErrTooManyPolicies
	}
	next, err := old.backend.openSuccessor(ctx, &p)
	if err != nil {
		return err
	}

	g.mu.Lock()
	if g.closed {
		g.mu.Unlock()
		return errors.Join(ErrClosed, next.close())
	}
	j.policy, j.backend = p, next
	g.latest = &generation{backend: next}
	g.earlier = append(g.earlier, old)
	isIdle := old.isIdle()
	g.mu.Unlock()
	if isIdle {
		g.closeEarlier(old)
	}
	return nil
}

func (g *generation) isIdle() bool { return g.commands == 0 }

// latestGeneration returns the generation of the jail's backend. The caller holds generations.mu.
func (j *Jail) latestGeneration() *generation {
	if j.generations.latest == nil {
		j.generations.latest = &generation{backend: j.backend}
	}
	return j.generations.latest
}

// currentBackend returns the backend of the latest policy.
func (j *Jail) currentBackend() backend {
	j.generations.mu.Lock()
	defer j.generations.mu.Unlock()
	return j.backend
}

// startInLatest calls start with the backend of the latest policy, which does not change meanwhile.
// That backend then lasts until done is closed.
func (j *Jail) startInLatest(start func(backend) (done <-chan struct{}, err error)) error {
	g := &j.generations
	g.starting.RLock()
	defer g.starting.RUnlock()
	if g.stopped != nil {
		return g.stopped
	}
	g.mu.Lock()
	latest := j.latestGeneration()
	latest.commands++
	g.mu.Unlock()

	done, err := start(latest.backend)
	if err != nil {
		g.commandGone(latest)
		return err
	}
	go func() {
		<-done
		g.commandGone(latest)
	}()
	return nil
}

func (g *generations) commandGone(of *generation) {
	g.mu.Lock()
	of.commands--
	isOver := of.isIdle() && of != g.latest
	g.mu.Unlock()
	if isOver {
		g.closeEarlier(of)
	}
}

func (g *generations) closeEarlier(old *generation) {
	_ = old.backend.close() // the next jail to start takes up what this one could not put right
	g.mu.Lock()
	defer g.mu.Unlock()
	g.earlier = slices.DeleteFunc(g.earlier, func(other *generation) bool { return other == old })
}

// closeGenerations closes the latest last, since that one frees what they all share.
func (j *Jail) closeGenerations() (err error) {
	g := &j.generations
	g.mu.Lock()
	g.closed = true
	earlier := slices.Clone(g.earlier)
	g.mu.Unlock()
	for _, old := range earlier {
		err = errors.Join(err, old.backend.close())
	}
	return errors.Join(err, j.currentBackend().close())
}

// Publish sets the ports that are published besides those of [Policy.Published], for running commands
// too. The error names those that cannot be, which a later call tries again. The others are published.
func (j *Jail) Publish(ports []uint16) error { return j.currentBackend().publish(ports) }
