package server

import (
	"slices"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/held"
)

// watchInterval is how soon the server notices a change that was held while no call is in progress.
const watchInterval = 2 * time.Second

// watchHeldChanges writes each held change of the workspace to the log and the audit log: those that wait
// already, and new ones until stop is called. It looks in the
// store, since a job's notices reach only the model, and only when it asks.
func (s *Server) watchHeldChanges() (stop func()) {
	logged := map[string]bool{}
	logNew := func() (changes []held.Summary) {
		waiting := held.Waiting(s.cfg.StateDir)
		if slices.ContainsFunc(waiting, func(c held.Summary) bool { return c.IsStash }) {
			held.ClearOutdatedMarksIn(s.cfg.StateDir) // The user may have popped or dropped the stash.
		}
		for _, change := range waiting {
			if !logged[change.ID] {
				logged[change.ID] = true
				s.logHeld(change)
				changes = append(changes, change)
			}
		}
		return changes
	}
	logNew()

	stopping := make(chan struct{})
	var checking sync.WaitGroup
	checking.Go(func() {
		ticks := time.Tick(watchInterval)
		for {
			select {
			case <-ticks:
				for _, change := range logNew() {
					s.askAboutTakenBack(change)
				}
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
