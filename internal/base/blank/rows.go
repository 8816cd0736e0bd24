package blank

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// Rows blanks the picture of a screen, whose rows each end in a line end. A value is also found if it
// goes on in the next row, or is cut off by the end of a row or by the top of the screen.
func (s *Set) Rows(picture string) string {
	m := s.matcher()
	if m == nil {
		return picture
	}
	var joined []byte
	var rowEnds []int
	for row := range strings.Lines(picture) {
		joined = append(joined, strings.TrimSuffix(row, "\n")...)
		rowEnds = append(rowEnds, len(joined))
	}
	spans := m.spansInRows(joined, rowEnds)
	var rows stream
	var out []byte
	for _, end := range rowEnds {
		for ; len(spans) > 0 && spans[0].start < end; spans = spans[1:] {
			out = rows.hide(out, joined, spans[0])
		}
		if rows.done < end {
			out = append(out, joined[rows.done:end]...)
			rows.done = end
		}
		out = append(out, '\n')
	}
	return string(out)
}

// spansInRows returns what is to be blanked in rows that have been joined, in the order of the starts.
func (m *matcher) spansInRows(joined []byte, rowEnds []int) (spans []span) {
	for start, v := range m.all(joined) {
		spans = append(spans, span{start, start + len(v.Text), v})
	}
	for _, end := range rowEnds {
		for start, v := range m.unfinished(joined[:end]) {
			if v.isTelling(end - start) {
				spans = append(spans, span{start, end, v})
			}
		}
	}
	for _, v := range m.values {
		if length := endAtStart(v.Text, joined); v.isTelling(length) {
			spans = append(spans, span{0, length, v})
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// endAtStart returns the length of the longest end of value with which text starts.
func endAtStart(value string, text []byte) int {
	for end := []byte(value); len(end) > 0; end = end[1:] {
		if bytes.HasPrefix(text, end) {
			return len(end)
		}
	}
	return 0
}
