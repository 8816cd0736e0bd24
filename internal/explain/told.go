package explain

import "sync"

// Told remembers the notes that are given only once. Its zero value is ready for use, by several
// goroutines at once. A nil Told remembers nothing.
type Told struct{ notes sync.Map }

// once returns note the first time, and then "".
func (t *Told) once(note string) string {
	if !t.IsNew(note) {
		return ""
	}
	return note
}

// Has reports whether [Told.IsNew] has been called for a subject.
func (t *Told) Has(subject string) bool {
	if t == nil {
		return false
	}
	_, isTold := t.notes.Load(subject)
	return isTold
}

// IsNew reports whether this is the first call for a subject.
func (t *Told) IsNew(subject string) bool {
	if t == nil {
		return true
	}
	_, isTold := t.notes.LoadOrStore(subject, true)
	return !isTold
}
