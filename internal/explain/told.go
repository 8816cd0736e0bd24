package explain

import "sync"

// Told remembers the notes that are given only once. Its zero value is ready for use, by several
// goroutines at once. A nil Told remembers nothing.
type Told struct{ notes sync.Map }

// once returns note the first time, and then "".
func (t *Told) once(note string) string {
	if t == nil {
		return note
	}
	if _, isTold := t.notes.LoadOrStore(note, true); isTold {
		return ""
	}
	return note
}
