package blank

import "strings"

const (
	markerStart = "[hidden: "
	markerEnd   = "]"
)

func (v Value) marker() string { return markerStart + v.Name + markerEnd }

// MarkerIn returns the first marker in text that stands for one of the set's values, or "".
func (s *Set) MarkerIn(text string) string {
	m := s.matcher()
	for m != nil {
		_, rest, found := strings.Cut(text, markerStart)
		if !found {
			break
		}
		name, _, isClosed := strings.Cut(rest[:min(len(rest), maxNameLength+len(markerEnd))], markerEnd)
		if isClosed && m.names[name] {
			return Value{Name: name}.marker()
		}
		text = rest
	}
	return ""
}

// MayHoldMarker reports whether text could have a marker of any set. [Set.MarkerIn] tells for one set.
func MayHoldMarker(text string) bool { return strings.Contains(text, markerStart) }
