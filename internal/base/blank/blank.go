// Package blank replaces the values of secret files with markers, such as "[hidden: API_KEY]".
//
// [ValuesOf] says which texts of a file are its values, and a [Set] collects them. A Set blanks
// a whole text, a stream that arrives in parts ([Writer], [Set.Reader]), or the rows of a screen.
//
// Only the exact text of a value is found. One that a program has encoded or taken apart is not.
package blank

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// maxValues bounds the memory of a Set. Later values are left out.
const maxValues = 100_000

// A Value is a text to blank. It has no line end, so blanking changes no line's number.
type Value struct {
	// Name stands in the marker. It is the value's key, or else the name of its file.
	Name string
	Text string
}

// A Set holds values until they are removed. Its methods may be called from several goroutines at
// once. The zero Set is empty, and so is a nil one.
type Set struct {
	// Update, if set, is called before a [Writer] takes more output. It may add values.
	Update func()

	mu sync.Mutex
	// byText has every value.
	byText  map[string]Value
	current atomic.Pointer[matcher]
}

// Add adds values. A text that is known already keeps its first name.
func (s *Set) Add(values []Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byText == nil {
		s.byText = map[string]Value{}
	}
	before := len(s.byText)
	for _, v := range values {
		_, isKnown := s.byText[v.Text]
		// A value that is part of its own marker would be blanked again in every later pass.
		isUsable := len(v.Text) >= minLength && !strings.Contains(v.marker(), v.Text)
		if isUsable && !isKnown && len(s.byText) < maxValues {
			s.byText[v.Text] = v
		}
	}
	if len(s.byText) > before {
		s.current.Store(newMatcher(slices.Collect(maps.Values(s.byText))))
	}
}

// Remove takes values out.
func (s *Set) Remove(values []Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.byText)
	for _, v := range values {
		delete(s.byText, v.Text)
	}
	if len(s.byText) < before {
		s.current.Store(newMatcher(slices.Collect(maps.Values(s.byText))))
	}
}

// matcher returns nil if the set has never had a value.
func (s *Set) matcher() *matcher {
	if s == nil {
		return nil
	}
	return s.current.Load()
}

// IsEmpty reports whether there has never been anything to blank.
func (s *Set) IsEmpty() bool { return s.matcher() == nil }

// String returns text with a marker in the place of each value. Values that overlap get one marker.
func (s *Set) String(text string) string {
	m := s.matcher()
	if m == nil {
		return text
	}
	var whole stream
	return string(whole.advance(m, []byte(text), len(text)))
}
