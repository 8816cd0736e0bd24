package search

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func searchText(t *testing.T, p *Pattern, content string) []Hit {
	t.Helper()
	hits, err := p.Search(t.Context(), strings.NewReader(content), int64(len(content)), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	return hits
}

// reference returns what package regexp makes of the arguments of [Compile].
func reference(expression string, literal, ignoreCase bool) *regexp.Regexp {
	if literal {
		expression = regexp.QuoteMeta(expression)
	}
	if ignoreCase {
		expression = "(?i)" + expression
	}
	return regexp.MustCompile(expression)
}

// manyStates returns an expression with a million states, and a line that leads through many of them.
func manyStates(size int) (expression, line string) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := make([]byte, size)
	for i := range letters {
		letters[i] = "az"[random.IntN(2)]
	}
	return `[a-q]\w{20}\W`, string(letters)
}

func TestAnAutomatonThatOutgrowsItsTable(t *testing.T) {
	expression, line := manyStates(200_000)
	p, _ := Compile(expression, false, false)
	a, _ := p.automata.Get().(*automaton)
	for end, want := range map[string]int{"a": len(line) + 22, "z": -1} {
		whole := line + end + strings.Repeat("z", 20) + "!"
		if got := a.firstEnd(t.Context(), []byte(whole)); got != want {
			t.Errorf("after %s, the match ends at %d, want %d", end, got, want)
		}
	}
	if a.usedBytes < maxTableBytes || len(a.states) > len(line)/2 {
		t.Errorf("%d states are kept", len(a.states))
	}
}

func TestACancelledSearchStopsWithinALine(t *testing.T) {
	expression, line := manyStates(100_000)
	p, _ := Compile(expression, false, false)
	a, _ := p.automata.Get().(*automaton)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if end := a.firstEnd(ctx, []byte(line+"a"+strings.Repeat("z", 20)+"!")); end != -1 || len(a.states) > 1 {
		t.Errorf("the search has gone on to %d, through %d states", end, len(a.states))
	}
}

func TestALongLineShowsTheStartOfItsMatch(t *testing.T) {
	filler := func(n int) string { return strings.Repeat("-", n) }
	for _, c := range []struct{ expression, line, want string }{
		{`"key":"[^"]*"`, filler(1000) + `"key":"` + filler(250) + `"` + filler(1000), `"key":"` + filler(250) + `"`},
		{`BEGIN.*END`, filler(1000) + "BEGIN" + filler(600) + "END", "BEGIN"},
		{`tok=\w+`, filler(390) + "tok=abcdefghijklmnop" + filler(100), "tok=abcdefghijklmnop"},
		{`BEGIN.*END`, "BEGIN" + filler(2*maxShownMatch) + "END", "END"},
	} {
		p, _ := Compile(c.expression, false, false)
		if hits := searchText(t, p, c.line); len(hits) != 1 || !strings.Contains(hits[0].Text, c.want) {
			t.Errorf("%s: got %v, want %s in it", c.expression, hits, c.want)
		}
	}
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(n int, from ...string) (s string) {
		for range n {
			s += from[random.IntN(len(from))]
		}
		return s
	}
	found := 0
	for round := range 3000 {
		expression := pick(1+random.IntN(5),
			"a", "b", "Z", "ab", "aZb", "é", "П", "@", ".", "*", "+", "?", "|", "^", "$",
			"[ab]", "[^a]", `\d`, `\b`, `\B`, `\w`, `\s`, `\pL`, `\z`, "(?m:^)", "(?s:.)", "(a|Zb)", "b{0,2}", "(?i:z)")
		p, err := Compile(expression, false, round%3 == 0)
		if err != nil {
			continue
		}
		content := pick(random.IntN(150),
			"a", "b", "A", "z", "Z", "ab", "é", "É", "п", "П", "1", "`", "@", " ", "\n", "\r\n")
		if round%300 == 1 {
			content = strings.Repeat(content+"\n", 2000)
		}
		re := reference(expression, false, round%3 == 0)
		var want []Hit
		var number int64
		for line := range strings.Lines(content) {
			line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			number++
			if re.MatchString(line) {
				want = append(want, Hit{number, line})
			}
		}
		if got := searchText(t, p, content); !slices.Equal(got, want) {
			t.Fatalf("%s in %.300q: got %d hits, want %d", re, content, len(got), len(want))
		}
		found += len(want)
	}
	if found == 0 {
		t.Error("nothing ever matched")
	}
}

func TestPairsAreFoundAtEveryPlace(t *testing.T) {
	for _, n := range []needle{exactNeedle("q"), foldedNeedle("Q.......z"), exactNeedle("qz")} {
		for size := len(n.text); size < 140; size++ {
			for place := 0; place+len(n.text) <= size; place++ {
				data := bytes.Repeat([]byte{'x'}, size)
				copy(data[place:], n.text)
				if n.index(data) != place || n.pair.indexGeneric(data) != place+n.pair.offset || n.index(data[:place+len(n.text)-1]) != -1 {
					t.Fatalf("%q at %d of %d", n.text, place, size)
				}
			}
		}
	}
}

func TestEncodingsAndLongLines(t *testing.T) {
	p, _ := Compile("^café$|needle", false, false)
	for name, content := range map[string]string{
		"UTF-8 with a mark": "\ufeff\ncafé", "legacy": "\r\ncaf\xe9\r\n", "UTF-16": "\xff\xfe\n\x00c\x00a\x00f\x00\xe9\x00", "UTF-16 without one": "\x00\n\x00c\x00a\x00f\x00\xe9",
	} {
		if got := searchText(t, p, content); !slices.Equal(got, []Hit{{2, "café"}}) {
			t.Errorf("%s: %v", name, got)
		}
	}
	got := searchText(t, p, strings.Repeat("é", chunkSize)+"needle"+strings.Repeat("x", maxLine)+"needle\ncafé")
	if len(got) != 2 || !strings.Contains(got[0].Text, "éneedlex") || len(got[0].Text) > ShownBytes || got[1].Line != 2 {
		t.Errorf("a long line: %.600v", got)
	}
	if _, err := p.Search(t.Context(), strings.NewReader("\x7fELF\x00\x00needle"), 12, 1); !errors.Is(err, ErrBinary) {
		t.Errorf("a binary file: %v", err)
	}
}
