package dialog

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// The text is broken into lines here and shown in a font of fixed width, so that its size is known
// beforehand. A dialog of this size fits a screen of 1366 by 768 pixels with a panel.
const (
	maxColumns = 100
	maxLines   = 32

	maxTitleColumns = 70
)

// continuation starts the later parts of a long line. Without it, text from the jail could be padded
// so that its end looked like a line of termjail's own, or like another line of a diff.
const continuation = "  » "

// layOut returns the question as it is shown, and whether it fits.
func layOut(q Question) (laidOut Question, fits bool) {
	var lines []string
	for line := range strings.SplitSeq(strings.TrimRight(q.Text, "\n"), "\n") {
		rest := []rune(printable(line))
		for prefix := ""; prefix == "" || len(rest) > 0; prefix = continuation {
			if len(lines) == maxLines {
				return q, false
			}
			end := lineEnd(rest, maxColumns-len([]rune(prefix)))
			lines = append(lines, prefix+string(rest[:end]))
			rest = rest[end:]
		}
	}
	q.Title, q.Text = shorten(printable(q.Title)), strings.Join(lines, "\n")
	return q, true
}

// shorten keeps a title to one line. Some dialogs show it as a heading, which takes room from the text.
func shorten(title string) string {
	whole := []rune(title)
	if end := lineEnd(whole, maxTitleColumns); end < len(whole) {
		return string(whole[:end]) + "…"
	}
	return title
}

// printable expands tabs, and replaces whatever would end a string or a line in a dialog.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(line, "\t", "    "))
}

// lineEnd returns how many characters go on a line of so many columns. The line ends before a space
// if it has one in its second half, so that the space stays visible after the continuation mark.
func lineEnd(text []rune, room int) int {
	used, lastSpace := 0, 0
	for i, r := range text {
		if r == ' ' && used > room/2 {
			lastSpace = i
		}
		used += columns(r)
		if used <= room {
			continue
		}
		if lastSpace > 0 {
			return lastSpace
		}
		return i
	}
	return len(text)
}

// columns returns the most room that a character takes. A font of fixed width lacks most scripts, and
// the fonts that stand in for it have signs as wide as a dozen letters, such as U+FDFD.
func columns(r rune) int {
	const (
		endOfCyrillic = 0x0530
		endOfSymbols  = 0x2E00 // the alphabets and the common symbols come before this
		// widestCharacter is the width that is assumed for any later character.
		widestCharacter = 12
	)
	kind := width.LookupRune(r).Kind()
	switch {
	case r < endOfCyrillic:
		return 1
	case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
		return 2
	case r < endOfSymbols:
		return 3
	default:
		return widestCharacter
	}
}
