package search

import (
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/text"
)

// The needles and the automaton only save time: package regexp finds the same lines.
func FuzzSearch(f *testing.F) {
	f.Add(`(foo|ba[rz])+\d{2,}$`, "foo1\r\nbaz12\r\n\nfoo123", false, false)
	f.Add("café.", "CAF\xc9.\ncafé!\n", true, true)
	f.Add(`^$|[^a]`, "a\n\n"+strings.Repeat("a", ShownBytes)+"é", false, true)
	f.Fuzz(func(t *testing.T, expression, content string, literal, ignoreCase bool) {
		p, err := Compile(expression, literal, ignoreCase)
		// The third cases of k and s are left out on purpose.
		if err != nil || text.SniffQuickly([]byte(content)) != (text.Format{}) || strings.ContainsAny(content, "\u212aſ") {
			return
		}
		re := reference(expression, literal, ignoreCase)
		var got, want []int64
		for i, line := range slices.Collect(strings.Lines(text.ToValidUTF8([]byte(content)))) {
			if re.MatchString(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")) {
				want = append(want, int64(i+1))
			}
		}
		for _, hit := range searchText(t, p, content) {
			got = append(got, hit.Line)
			if len(hit.Text) > ShownBytes || strings.Contains(hit.Text, "\n") {
				t.Errorf("line %d is shown as %q", hit.Line, hit.Text)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("found the lines %d, want %d", got, want)
		}
	})
}
