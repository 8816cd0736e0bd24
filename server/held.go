package server

import (
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/server/internal/command"
)

const (
	// maxHeldPaths bounds the paths that a result lists of a held change.
	maxHeldPaths = 50
	// heldCheckInterval is how soon the logs have a change that was held while no call was waiting.
	heldCheckInterval = 2 * time.Second
)

// heldField returns a result's account of the held changes. If there are several, it has the latest,
// and the note names the others too.
func heldField(e *explain.Explainer, changes []held.Summary) *command.Held {
	if len(changes) == 0 {
		return nil
	}
	latest := changes[len(changes)-1]
	field := &command.Held{ID: latest.ID, Omitted: max(0, len(latest.Paths)-maxHeldPaths)}
	for _, path := range latest.Paths[:min(len(latest.Paths), maxHeldPaths)] {
		field.Paths = append(field.Paths, e.ShortPath(path))
	}
	return field
}

// logHeldChanges writes each held change of the workspace to the log and the audit log: those that
// wait already, and new ones until stop is called. It looks in the store, since a job's notices reach
// only the model, and only when it asks.
func (s *Server) logHeldChanges() (stop func()) {
	logged := map[string]bool{}
	logNew := func() {
		for _, change := range held.Waiting(s.cfg.StateDir) {
			if !logged[change.ID] {
				logged[change.ID] = true
				s.logHeld(change)
			}
		}
	}
	logNew()

	stopping := make(chan struct{})
	var checking sync.WaitGroup
	checking.Go(func() {
		ticks := time.Tick(heldCheckInterval)
		for {
			select {
			case <-ticks:
				logNew()
			case <-stopping:
				logNew()
				return
			}
		}
	})
	return func() {
		close(stopping)
		checking.Wait()
	}
}

func (s *Server) logHeld(change held.Summary) {
	if change.InDoubt {
		s.log.Warn(explain.TakenBack(change))
	} else {
		s.log.Info("a change to protected files is held", "id", change.ID, "paths", quote.DisplayCommand(change.Paths))
	}
	s.logAuditError(s.audit.Held(change.ID, change.InDoubt, change.Paths))
}
