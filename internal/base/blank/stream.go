package blank

import "slices"

// The bounds of the length from which a part of a value is blanked like the whole. Between them, it
// is a third of the value.
const (
	minTellingPart = 5
	maxTellingPart = 16
)

// isTelling reports whether so many bytes of a value are too many to show.
func (v Value) isTelling(length int) bool {
	return length >= min(max(len(v.Text)/3, minTellingPart), maxTellingPart)
}

// A stream blanks a text that arrives in parts. Its methods return the output that is due, which may
// share memory with their input.
type stream struct {
	// held is the end of the text so far, if that is the start of a value.
	held []byte
	// done is how many bytes from the start of held are in the output, as they are or as a marker.
	done int
	// hidden is the offset in held up to which the latest marker reaches.
	hidden int
}

// write takes the next part of the text.
func (s *stream) write(m *matcher, p []byte) []byte {
	if len(s.held) > 0 {
		p = slices.Concat(s.held, p)
	}
	settled := len(p)
	for start := range m.unfinished(p) {
		settled = start
		break
	}
	out := s.advance(m, p, settled)
	s.held = slices.Clone(p[settled:])
	s.done -= settled
	s.hidden = max(s.hidden-settled, 0)
	return out
}

// release returns the output for what is held, as if the text ended here. The text may still go on,
// and the rest of a value that has begun is then blanked.
func (s *stream) release(m *matcher) []byte {
	for start, v := range m.unfinished(s.held) {
		if v.isTelling(len(s.held) - start) {
			return s.hide(s.advance(m, s.held, start), s.held, span{start, len(s.held), v})
		}
	}
	return s.advance(m, s.held, len(s.held))
}

// advance returns the output for text up to an offset. A value that starts before it is blanked whole.
func (s *stream) advance(m *matcher, text []byte, to int) (out []byte) {
	for start, v := range m.all(text) {
		if start >= to {
			break
		}
		out = s.hide(out, text, span{start, start + len(v.Text), v})
	}
	if s.done >= to {
		return out
	}
	rest := text[s.done:to:to]
	s.done = to
	if out == nil {
		return rest
	}
	return append(out, rest...)
}

// A span is the place of a value in a text, or of a part of one.
type span struct {
	start, end int
	value      Value
}

// hide appends to out the text that precedes a span, and the span's marker. A span that overlaps
// the one before it shares its marker.
func (s *stream) hide(out, text []byte, at span) []byte {
	if at.end <= s.done {
		return out
	}
	if at.start >= s.hidden {
		out = append(out, text[s.done:max(at.start, s.done)]...)
		out = append(out, at.value.marker()...)
	}
	s.done, s.hidden = at.end, at.end
	return out
}
