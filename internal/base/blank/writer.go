package blank

import (
	"io"
	"sync"
)

// A Writer blanks output on its way to another writer, however it is split into writes. To do so it
// holds back an end that may be the start of a value, until more follows or [Writer.Flush] is called.
// It may be used from several goroutines at once.
type Writer struct {
	set *Set
	to  io.Writer

	mu     sync.Mutex
	stream stream
}

// Writer returns a writer to to, which must never fail. It also blanks the values that are added later.
func (s *Set) Writer(to io.Writer) *Writer { return &Writer{set: s, to: to} }

// Write never fails.
func (w *Writer) Write(p []byte) (int, error) {
	if w.set.Update != nil {
		w.set.Update()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	out := p
	if m := w.set.matcher(); m != nil {
		out = w.stream.write(m, p)
	}
	w.pass(out)
	return len(p), nil
}

// Flush passes on what is held back: as it is if it is only the first few bytes of a value, as at the
// end of a prompt, and otherwise as a marker. If the rest of the value follows, that is blanked.
// A nil Writer does nothing.
func (w *Writer) Flush() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.stream.held) > 0 {
		w.pass(w.stream.release(w.set.matcher()))
	}
}

// Held returns how many bytes are held back. A nil Writer holds none.
func (w *Writer) Held() int {
	if w == nil {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.stream.held) - w.stream.done
}

func (w *Writer) pass(out []byte) {
	if len(out) > 0 {
		_, _ = w.to.Write(out)
	}
}
