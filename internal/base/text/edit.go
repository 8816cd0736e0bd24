package text

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxAmbiguous is how many places of an ambiguous text are looked for, and maxListedLines how many
	// of them an error lists.
	maxAmbiguous   = 1000
	maxListedLines = 10
	// maxFirstLine is how far the end of a file's first line is looked for.
	maxFirstLine = 1 << 20
)

// ErrTooLarge is returned for a result beyond the limit.
var ErrTooLarge = errors.New("too large")

// An Edited is a file after a replacement.
type Edited struct {
	// Data is the new content, in the file's own format.
	Data []byte
	// Count is how many places were changed.
	Count int
	// Before and After are the whole text, with LF for line ends.
	Before, After string
}

// Replace replaces the one occurrence of old in a file, or all of them. Line ends match whichever way
// they are typed. Every byte that need not change stays. The result may have at most limit bytes.
func Replace(data []byte, old, replacement string, all bool, limit int) (Edited, error) {
	if parts := splitMixed(data); parts != nil {
		return replaceInParts(parts, old, replacement, all, limit)
	}
	return replaceAs(Sniff(data), data, old, replacement, all, limit)
}

// replaceAs is [Replace] for data in one known format.
func replaceAs(f Format, data []byte, old, replacement string, all bool, limit int) (Edited, error) {
	old = strings.TrimPrefix(old, byteOrderMark)
	replacement = strings.TrimPrefix(replacement, byteOrderMark)
	switch {
	case f.Binary:
		return Edited{}, errors.New("it is a binary file")
	case old == "":
		return Edited{}, errors.New(`"old_text" is empty; ` +
			"to add text, give the line before it in both arguments, or use write_file with append")
	case old == replacement:
		return Edited{}, errors.New(`"old_text" and "new_text" are the same`)
	}
	decoded := f.decode(data[f.Mark:])
	before := withLF(decoded)
	// A caller who types a carriage return that the file has too may mean to change line ends.
	exactLineEnds := strings.Contains(old, "\r") && strings.Contains(decoded, old)
	searched := decoded
	c := newChange(old, replacement)
	if !exactLineEnds {
		searched = before
		c = newChangeOfLines(old, replacement)
	}
	places, err := findPlaces(searched, c.old, all)
	if err != nil {
		return Edited{}, err
	}
	at := newCursor(f, data, searched, exactLineEnds)
	out, err := c.apply(at, places, limit)
	if err != nil {
		return Edited{}, err
	}
	return Edited{Data: out, Count: len(places), Before: before, After: withLF(f.decode(out[f.Mark:]))}, nil
}

// findPlaces returns the offsets in content at which old is to be replaced. Unless all is set, there
// must be exactly one.
func findPlaces(content, old string, all bool) (places []int, err error) {
	// Matches that overlap cannot all be replaced, but they do make a single one ambiguous.
	step := 1
	if all {
		step = len(old)
	}
	for from := 0; all || len(places) < maxAmbiguous; {
		i := strings.Index(content[from:], old)
		if i < 0 {
			break
		}
		places = append(places, from+i)
		from += i + step
	}
	switch {
	case len(places) == 0:
		return nil, errors.New(`"old_text" is not in the file. ` + describeNearest(content, old))
	case len(places) == 1 || all:
		return places, nil
	}
	var lines []string
	for _, place := range places[:min(len(places), maxListedLines)] {
		lines = append(lines, strconv.Itoa(1+strings.Count(content[:place], "\n")))
	}
	if len(places) > len(lines) {
		lines = append(lines, "…")
	}
	return nil, fmt.Errorf(
		`"old_text" occurs %d times (lines %s); add text around it until it is unique, or give replace_all`,
		max(len(places), strings.Count(content, old)), strings.Join(slices.Compact(lines), ", "))
}

// A change replaces old[start:end] by inserted. The rest of old is the same in the replacement, so
// its bytes in the file are left alone.
type change struct {
	old        string
	start, end int
	inserted   string
	// adaptsLineEnds says that inserted has LF, which is to become the line end that the file has there.
	adaptsLineEnds bool
}

// newChange returns the change from old to replacement, with line ends as they were typed.
func newChange(old, replacement string) change {
	prefix, suffix := commonEnds(old, replacement)
	inserted := replacement[prefix : len(replacement)-suffix]
	return change{old: old, start: prefix, end: len(old) - suffix, inserted: inserted}
}

// newChangeOfLines is newChange for a text in which every line end has become LF.
func newChangeOfLines(old, replacement string) change {
	old = withLF(old)
	if old == withLF(replacement) {
		// They differ only in their line ends, so those of the replacement are what is wanted.
		return change{old: old, end: len(old), inserted: replacement}
	}
	c := newChange(old, withLF(replacement))
	c.adaptsLineEnds = true
	return c
}

// commonEnds returns how many bytes of whole characters two texts have in common at each end.
func commonEnds(a, b string) (prefix, suffix int) {
	for prefix < min(len(a), len(b)) && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix > 0 && prefix < len(a) && !utf8.RuneStart(a[prefix]) {
		prefix--
	}
	for suffix < min(len(a), len(b))-prefix && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	for suffix > 0 && !utf8.RuneStart(a[len(a)-suffix]) {
		suffix--
	}
	return prefix, suffix
}

// apply returns the cursor's file with the change made at each of the places in its text.
func (c change) apply(at *cursor, places []int, limit int) ([]byte, error) {
	var out []byte
	copied := 0 // how much of the file out stands for
	for _, place := range places {
		start := at.advanceTo(place + c.start)
		inserted := c.inserted
		if c.adaptsLineEnds {
			inserted = at.withLineEnds(inserted, place+c.end)
		}
		encoded, err := at.format.Encode(inserted)
		if err != nil {
			return nil, fmt.Errorf("%w; leave that character out, or convert the file first", err)
		}
		out = append(out, at.data[copied:start]...)
		out = append(out, encoded...)
		copied = at.advanceTo(place + c.end)
		if len(out)+len(at.data)-copied > limit {
			return nil, ErrTooLarge
		}
	}
	return append(out, at.data[copied:]...), nil
}

// A cursor walks forward through a file and its decoded text in step.
type cursor struct {
	format Format
	data   []byte
	text   string
	// exactLineEnds says that text has the file's line ends. Otherwise each is LF in it.
	exactLineEnds bool

	dataOffset, textOffset int
	// crlf says that the last line end passed was CRLF. Until one is passed, it tells of the first.
	crlf bool
}

func newCursor(f Format, data []byte, text string, exactLineEnds bool) *cursor {
	body := data[f.Mark:]
	firstLine, _, _ := strings.Cut(f.decode(body[:min(len(body), maxFirstLine)]), "\n")
	return &cursor{
		format:        f,
		data:          data,
		text:          text,
		exactLineEnds: exactLineEnds,
		dataOffset:    f.Mark,
		crlf:          strings.HasSuffix(firstLine, "\r"),
	}
}

// advanceTo moves to an offset in the text, and returns the offset of that place in the file.
func (c *cursor) advanceTo(textOffset int) int {
	for c.textOffset < textOffset {
		r, size := c.format.decodeRune(c.data[c.dataOffset:])
		c.dataOffset += size
		c.textOffset += utf8.RuneLen(r)
		if r == '\n' {
			c.crlf = false
		}
		if r == '\r' && !c.exactLineEnds && c.dataOffset < len(c.data) {
			// A CRLF is one byte of the text.
			if next, size := c.format.decodeRune(c.data[c.dataOffset:]); next == '\n' {
				c.dataOffset += size
				c.crlf = true
			}
		}
	}
	return c.dataOffset
}

// withLineEnds gives each line of inserted the end of the line that it replaces. The replaced lines
// run from the cursor to the offset end in the text, and the cursor moves over them. Any further
// lines get the last of those ends.
func (c *cursor) withLineEnds(inserted string, end int) string {
	var b strings.Builder
	for line := range strings.Lines(inserted) {
		body, hasEnd := strings.CutSuffix(line, "\n")
		b.WriteString(body)
		if !hasEnd {
			break
		}
		if i := strings.IndexByte(c.text[c.textOffset:end], '\n'); i >= 0 {
			c.advanceTo(c.textOffset + i + 1)
		}
		if c.crlf {
			b.WriteByte('\r')
		}
		b.WriteByte('\n')
	}
	return b.String()
}
