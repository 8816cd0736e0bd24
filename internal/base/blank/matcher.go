package blank

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// filterBits is the size of a hash in the filter, whose bits then take 32 KiB.
const filterBits = 18

// A matcher finds values in a text. It never changes once it is made.
//
// Hardly any place in a text starts like a value. A filter of the values' first bytes rules those
// places out, in a time that does not depend on the number of values. The rest are looked up in a
// sorted list.
type matcher struct {
	// values is sorted by text.
	values []Value
	// filter has a bit set for the hash of the first four bytes of each value.
	filter  [1 << filterBits / 8]byte
	longest int
	names   map[string]bool
}

func newMatcher(values []Value) *matcher {
	slices.SortFunc(values, func(a, b Value) int { return strings.Compare(a.Text, b.Text) })
	m := &matcher{values: values, names: map[string]bool{}}
	for _, v := range values {
		h := hash([]byte(v.Text))
		m.filter[h/8] |= 1 << (h % 8)
		m.longest = max(m.longest, len(v.Text))
		m.names[v.Name] = true
	}
	return m
}

// hash is the multiplicative hash of the first four bytes of p.
func hash(p []byte) uint32 {
	const goldenRatio = 0x9e3779b1
	return binary.LittleEndian.Uint32(p) * goldenRatio >> (32 - filterBits)
}

// nextCandidate returns the first offset, from the given one on, at which a value may start, or len(p).
func (m *matcher) nextCandidate(p []byte, from int) int {
	for rest := p[from:]; len(rest) >= minLength; rest = rest[1:] {
		if h := hash(rest); m.filter[h/8]&(1<<(h%8)) != 0 {
			return len(p) - len(rest)
		}
	}
	return len(p)
}

// all yields each offset of p at which a value starts, with the longest such value.
func (m *matcher) all(p []byte) iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for i := m.nextCandidate(p, 0); i < len(p); i = m.nextCandidate(p, i+1) {
			if v, found := m.longestAt(p[i:]); found && !yield(i, v) {
				return
			}
		}
	}
}

// longestAt returns the longest value with which p starts.
func (m *matcher) longestAt(p []byte) (Value, bool) {
	for len(p) >= minLength {
		after := m.firstAfter(p)
		if after == 0 {
			break
		}
		// If p does not start with the last value up to it, it can start only with what both share.
		v := m.values[after-1]
		shared := 0
		for shared < min(len(p), len(v.Text)) && p[shared] == v.Text[shared] {
			shared++
		}
		if shared == len(v.Text) {
			return v, true
		}
		p = p[:shared]
	}
	return Value{}, false
}

// continuing returns a value that starts with p, and is longer.
func (m *matcher) continuing(p []byte) (Value, bool) {
	after := m.firstAfter(p)
	if after == len(m.values) {
		return Value{}, false
	}
	v := m.values[after]
	return v, len(v.Text) > len(p) && v.Text[:len(p)] == string(p)
}

// firstAfter returns the index of the first value that sorts after p.
func (m *matcher) firstAfter(p []byte) int {
	i, _ := slices.BinarySearchFunc(m.values, p, func(v Value, p []byte) int {
		if v.Text > string(p) {
			return 1
		}
		return -1
	})
	return i
}

// unfinished yields each offset from which the rest of p is the start of a longer value, with such a value.
func (m *matcher) unfinished(p []byte) iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		from := max(0, len(p)-m.longest+1)
		for i := from; i < len(p); i++ {
			// The filter knows nothing of the last offsets, at which no whole value fits.
			i = max(i, min(m.nextCandidate(p, i), len(p)-minLength+1))
			if v, found := m.continuing(p[i:]); found && !yield(i, v) {
				return
			}
		}
	}
}
