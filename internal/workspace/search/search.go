// Package search finds the lines of a file that match a regular expression.
//
// The expression is run only on lines that hold a needle: a piece of literal text which every match
// needs (required.go). Finding a needle (needle.go) is far quicker than running the expression
// (automaton.go, state.go).
package search

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/termjail/termjail/internal/base/text"
)

const (
	// chunkSize is how much of a file is searched at a time, unless a line is longer.
	chunkSize = 128 << 10
	// maxLine is the length beyond which a line is searched in pieces.
	maxLine = 16 << 20
	// ShownBytes is how much of a long line a hit keeps, from just before the match.
	ShownBytes = 400
	// shownBefore is how much of that lies before a match which is far into its line.
	shownBefore = ShownBytes / 4
	// maxShownMatch is the length of the longest match whose start a hit is sure to show.
	maxShownMatch = 16 << 10
)

// ErrBinary is returned for a file that holds no text.
var ErrBinary = errors.New("a binary file")

// A Pattern is a compiled expression. It may be used from several goroutines at once.
type Pattern struct {
	re *regexp.Regexp
	// automata has one *automaton for each search that has run at the same time.
	automata sync.Pool
	needles  []needle
	// hasNonASCII says that a needle is not all ASCII, so that text in a legacy encoding has to be
	// decoded before it is searched.
	hasNonASCII bool
}

// Compile takes an RE2 expression, which is matched against one line at a time. With literal, the
// expression is plain text.
func Compile(expression string, literal, ignoreCase bool) (*Pattern, error) {
	if strings.Contains(expression, "\n") {
		return nil, errors.New("it has a line end, and lines are searched one at a time")
	}
	if literal {
		expression = regexp.QuoteMeta(expression)
	}
	// An error should quote the expression as it was given, without the flag added below.
	if _, err := syntax.Parse(expression, syntax.Perl); err != nil {
		return nil, err
	}
	if ignoreCase {
		expression = "(?i)" + expression
	}
	re, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	parsed, _ := syntax.Parse(expression, syntax.Perl) // it has just compiled
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return nil, err
	}
	p := &Pattern{re: re, needles: requiredNeedles(parsed)}
	p.automata.New = func() any { return newAutomaton(program, re) }
	p.hasNonASCII = slices.ContainsFunc(p.needles, func(n needle) bool { return slices.Max(n.text) >= utf8.RuneSelf })
	return p, nil
}

// A Hit is a matching line.
type Hit struct {
	// Line counts from 1.
	Line int64
	// Text is valid UTF-8, has no line end, and has at most [ShownBytes].
	Text string
}

var buffers = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// Search returns the first hits, at most limit, in a file that has about size bytes.
func (p *Pattern) Search(ctx context.Context, r io.Reader, size int64, limit int) ([]Hit, error) {
	s := scan{Pattern: p, line: 1, limit: limit, keepsHits: true}
	err := s.read(ctx, r, size)
	return s.hits, err
}

// Count returns how many lines match, up to limit, in a file that has about size bytes.
func (p *Pattern) Count(ctx context.Context, r io.Reader, size int64, limit int) (int, error) {
	s := scan{Pattern: p, line: 1, limit: limit}
	err := s.read(ctx, r, size)
	return s.count, err
}

// read searches a file until its end or the limit.
func (s *scan) read(ctx context.Context, r io.Reader, size int64) error {
	pooled, _ := buffers.Get().(*[chunkSize]byte)
	defer buffers.Put(pooled)
	s.automaton, _ = s.automata.Get().(*automaton)
	defer s.automata.Put(s.automaton)
	buffer := pooled[:]
	// Most files take one read, with no second one to find their end.
	n, err := io.ReadAtLeast(r, buffer, int(min(max(size, 1), chunkSize)))
	format := text.SniffQuickly(buffer[:n])
	if format.Binary {
		return ErrBinary
	}
	ended := err != nil || n < chunkSize
	n = copy(buffer, buffer[format.Mark:n])
	if format.Wide() {
		// Start again, and read through a decoder.
		r = format.Reader(io.MultiReader(bytes.NewReader(bytes.Clone(buffer[:n])), r))
		n = 0
		ended = false
	}
	for s.count < s.limit && ctx.Err() == nil {
		if ended {
			s.search(ctx, buffer[:n])
			break
		}
		searched := s.searchWholeLines(ctx, buffer[:n])
		n = copy(buffer, buffer[searched:n])
		if n == len(buffer) { // one line fills the buffer
			buffer = slices.Concat(buffer, buffer)
		}
		var more int
		more, err = io.ReadFull(r, buffer[n:])
		n += more
		ended = err != nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return errors.Join(err, ctx.Err())
}

// A scan is the search of one file.
type scan struct {
	*Pattern
	automaton *automaton
	// line is the number of the line up to which line ends have been counted.
	line int64
	// count is how many lines have matched, and lastMatch is the number of the last.
	count, limit int
	lastMatch    int64
	keepsHits    bool
	hits         []Hit
	// nextPlace has, for each needle, where it was last found in the chunk.
	nextPlace [maxNeedles]int
}

// searchWholeLines searches data up to its last line end, and returns how many bytes that is. Of an
// overlong line, it searches all that there is.
func (s *scan) searchWholeLines(ctx context.Context, data []byte) int {
	end := bytes.LastIndexByte(data, '\n') + 1
	if end == 0 && len(data) >= maxLine {
		end = len(data)
	}
	uncounted := s.search(ctx, data[:end])
	s.line += countLineEnds(uncounted)
	return end
}

// search adds the hits in a chunk. It counts lines only up to the last hit, and returns the rest of
// the chunk: most files are one chunk with no hit, and their lines need never be counted.
func (s *scan) search(ctx context.Context, chunk []byte) (uncounted []byte) {
	if s.hasNonASCII && !utf8.Valid(chunk) {
		chunk = []byte(text.ToValidUTF8(chunk))
	}
	for i := range s.needles {
		s.nextPlace[i] = -1
	}
	counted := 0
	for from := 0; s.count < s.limit; {
		place := s.nextCandidate(chunk, from)
		if place >= len(chunk) {
			break
		}
		start := from + bytes.LastIndexByte(chunk[from:place], '\n') + 1
		line, _, _ := bytes.Cut(chunk[start:], []byte{'\n'})
		from = start + len(line) + 1
		line = bytes.TrimSuffix(line, []byte{'\r'})
		if !utf8.Valid(line) {
			line = []byte(text.ToValidUTF8(line))
		}
		end := s.automaton.firstEnd(ctx, line)
		if end < 0 {
			continue
		}
		s.line += countLineEnds(chunk[counted:start])
		counted = start
		// An overlong line comes in pieces, and is a hit only once.
		if s.lastMatch == s.line {
			continue
		}
		s.lastMatch = s.line
		s.count++
		if s.keepsHits {
			s.hits = append(s.hits, Hit{s.line, s.excerpt(line, end)})
		}
	}
	return chunk[counted:]
}

func countLineEnds(data []byte) int64 { return int64(bytes.Count(data, []byte{'\n'})) }

// nextCandidate returns a place in the first line from an offset on that may match. If there is none,
// the place is at or beyond the end of the chunk.
func (s *scan) nextCandidate(chunk []byte, from int) int {
	if len(s.needles) == 0 || from >= len(chunk) {
		return from
	}
	for i := range s.needles {
		if s.nextPlace[i] >= from {
			continue
		}
		if found := s.needles[i].index(chunk[from:]); found >= 0 {
			s.nextPlace[i] = from + found
		} else {
			s.nextPlace[i] = len(chunk)
		}
	}
	return slices.Min(s.nextPlace[:len(s.needles)])
}

// excerpt returns at most ShownBytes of a matching line, in which a match ends at the offset end.
func (p *Pattern) excerpt(line []byte, end int) string {
	const ellipsis = "…"
	if len(line) <= ShownBytes {
		return string(line)
	}
	start := end
	from := max(0, end-maxShownMatch)
	if match := p.re.FindIndex(line[from:min(len(line), end+ShownBytes)]); match != nil {
		start, end = from+match[0], from+match[1]
	}
	prefix := ""
	if end > ShownBytes-len(ellipsis) && start > shownBefore {
		prefix = ellipsis
		line = line[start-shownBefore:]
	}
	// More than enough is converted, so that Clip marks the cut.
	shown := strings.ToValidUTF8(string(line[:min(len(line), 2*ShownBytes)]), "")
	return text.Clip(prefix+shown, ShownBytes)
}
