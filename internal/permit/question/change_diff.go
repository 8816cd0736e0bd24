package question

// A command has chosen the paths and the content of a held change, and the user decides by what is
// shown here. So nothing may control the terminal, pass for termjail's own words, or go unseen.

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/quote"
)

// maxShownBinary bounds, in bytes, a file with NULs that is shown like text. Shells run a script in
// spite of a NUL, so one must not be enough to hide the rest.
const maxShownBinary = 64 << 10

// A Part is a kind of line in a diff.
type Part int

// The parts that may be set apart by colour.
const (
	Heading Part = iota
	Position
	Removed
	Added
)

// A Painter returns a line of a diff as it is to be shown.
type Painter func(part Part, line string) string

// Unpainted is the [Painter] for plain text.
func Unpainted(_ Part, line string) string { return line }

// showChange returns the diff of each file of a change. A list of the files follows, where a long
// diff cannot push it out of sight.
func showChange(c held.Change, paint Painter) string {
	var diffs, list strings.Builder
	for _, f := range c.Files {
		heading := verbFor(f) + " " + quote.VisibleName(f.Path) + remarksOn(f)
		list.WriteString("  " + heading + "\n")
		diffs.WriteString("\n" + paint(Heading, heading) + "\n")
		if !isTooBinary(f.Wanted) {
			writeDiff(&diffs, f, paint)
		}
	}
	return diffs.String() + "\nIn all:\n" + list.String()
}

func verbFor(f held.File) string {
	switch {
	case f.Base == nil:
		return "create"
	case f.Wanted == nil:
		return "remove"
	}
	return "change"
}

// remarksOn says what a diff of the content does not.
func remarksOn(f held.File) string {
	var remarks []string
	before, after := kindOf(f.Base), kindOf(f.Wanted)
	switch {
	case f.Base == nil:
		remarks = append(remarks, after)
	case f.Wanted == nil:
		remarks = append(remarks, before)
	case before != after:
		remarks = append(remarks, "was "+before, "becomes "+after)
	}
	if isTooBinary(f.Wanted) {
		remarks = append(remarks, fmt.Sprintf("BINARY CONTENT NOT SHOWN: %d bytes, SHA-256 %x",
			len(f.Wanted.Data), sha256.Sum256(f.Wanted.Data)))
	}
	if isTooBinary(f.Base) {
		remarks = append(remarks, fmt.Sprintf("was %d binary bytes", len(f.Base.Data)))
	}
	if hasOnlyCRLF(f) {
		remarks = append(remarks, "lines end in CRLF")
	}
	if len(remarks) == 0 {
		return ""
	}
	return " (" + strings.Join(remarks, "; ") + ")"
}

func kindOf(v *held.Version) string {
	switch {
	case v == nil:
		return ""
	case v.IsLink():
		return "a link to " + quote.VisibleName(string(v.Data))
	case v.Mode&0o111 != 0:
		return fmt.Sprintf("an executable file, mode %03o", v.Mode.Perm())
	}
	return fmt.Sprintf("a file, mode %03o", v.Mode.Perm())
}

func isTooBinary(v *held.Version) bool {
	return v != nil && len(v.Data) > maxShownBinary && bytes.Contains(v.Data, []byte{0})
}

// shownContent returns what the diff has of a version.
func shownContent(v *held.Version) []byte {
	if v == nil || v.IsLink() || isTooBinary(v) {
		return nil
	}
	return v.Data
}

// hasOnlyCRLF reports whether both versions of a file end all their lines in CRLF, and have some.
func hasOnlyCRLF(f held.File) bool {
	count := func(end string) int {
		return bytes.Count(shownContent(f.Base), []byte(end)) + bytes.Count(shownContent(f.Wanted), []byte(end))
	}
	return count("\n") > 0 && count("\n") == count("\r\n")
}

// diffHeadingLines is how many lines the library puts before the first hunk.
const diffHeadingLines = 3

var hunkParts = map[byte]Part{'@': Position, '-': Removed, '+': Added}

func writeDiff(b *strings.Builder, f held.File, paint Painter) {
	hidesCR := hasOnlyCRLF(f)
	lines := strings.SplitAfter(string(diff.Diff("", shownContent(f.Base), "", shownContent(f.Wanted))), "\n")
	// The last item is the nothing after the final line end.
	lines = lines[:len(lines)-1]
	for i := diffHeadingLines; i < len(lines); i++ {
		line := strings.TrimSuffix(lines[i], "\n")
		lacksLineEnd := i+1 < len(lines) && strings.HasPrefix(lines[i+1], `\`)
		if hidesCR && !lacksLineEnd {
			line = strings.TrimSuffix(line, "\r")
		}
		line = quote.Visible(line)
		if part, isPainted := hunkParts[line[0]]; isPainted {
			line = paint(part, line)
		}
		b.WriteString(line + "\n")
	}
}
