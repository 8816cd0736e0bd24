package gateway

import (
	"slices"
	"sync"
)

const maxRecent = 64

// A recent holds the latest maxRecent different events. Its zero value is ready for use.
type recent[T comparable] struct {
	mu sync.Mutex
	// list has the oldest first.
	list []numbered[T]
	// count is the number of the newest event.
	count int
}

type numbered[T any] struct {
	event  T
	number int
}

// add remembers an event. A repeated one moves to the end, so that retries do not push the others out.
func (r *recent[T]) add(event T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list = slices.DeleteFunc(r.list, func(old numbered[T]) bool { return old.event == event })
	r.count++
	r.list = append(r.list, numbered[T]{event, r.count})
	if len(r.list) > maxRecent {
		r.list = r.list[1:]
	}
}

// follow returns a function that gives the events added since it was made, or last called.
func (r *recent[T]) follow() func() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.count
	return func() (events []T) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, entry := range r.list {
			if entry.number > seen {
				events = append(events, entry.event)
			}
		}
		seen = r.count
		return events
	}
}
