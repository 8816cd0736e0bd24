package text

// Windows PowerShell's >> appends UTF-16 to any file, so a file in UTF-8 can go on in UTF-16, and back.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
)

// A part is a run of a mixed file that has one format.
type part struct {
	format Format
	data   []byte
}

func (p part) text() string { return p.format.decode(p.data[p.format.Mark:]) }

// Unmix returns the whole of a file in UTF-8, if it starts in UTF-8 and has lines in UTF-16LE.
func Unmix(data []byte) (plain []byte, isMixed bool) {
	parts := splitMixed(data)
	return []byte(joinParts(parts)), parts != nil
}

func joinParts(parts []part) string {
	var b strings.Builder
	for _, p := range parts {
		b.WriteString(p.text())
	}
	return b.String()
}

// splitMixed returns the parts of a mixed file, and nil for any other.
func splitMixed(data []byte) (parts []part) {
	if bytes.IndexByte(data, 0) < 0 {
		return nil
	}
	for len(data) > 0 {
		narrow := data[:wideStart(data)]
		wide := data[len(narrow):]
		wide = wide[:wideLength(wide)]
		data = data[len(narrow)+len(wide):]
		// Without a line end or an odd length, the start could just as well be UTF-16.
		if parts == nil && len(narrow)%2 == 0 && !bytes.Contains(narrow, []byte("\n")) {
			return nil
		}
		if !utf8.Valid(narrow) || !looksAppended(narrow, wide) {
			return nil
		}
		parts = append(parts, part{Sniff(narrow), narrow}, part{littleEndian(wide), wide})
	}
	if strings.ContainsFunc(joinParts(parts), isNoText) {
		return nil
	}
	return parts
}

// looksAppended tells lines that were appended in UTF-16 from text with a few zero bytes in it.
func looksAppended(narrow, wide []byte) bool {
	const twoCharacters = 4
	if len(wide) == 0 || bytes.HasSuffix(wide, []byte("\n\x00")) {
		return true
	}
	return bytes.HasSuffix(narrow, []byte("\n")) && len(wide) >= twoCharacters
}

func isNoText(r rune) bool {
	if r == utf8.RuneError {
		return true
	}
	return unicode.IsControl(r) && !strings.ContainsRune("\t\n\f\r\x1b", r)
}

const littleEndianMark = "\xff\xfe"

// littleEndian returns the format of data that is known to be UTF-16LE.
func littleEndian(data []byte) Format {
	f := Format{wide: xunicode.UTF16(xunicode.LittleEndian, xunicode.IgnoreBOM), unitSize: 2}
	if bytes.HasPrefix(data, []byte(littleEndianMark)) {
		f.Mark = len(littleEndianMark)
	}
	return f
}

// wideStart returns the offset at which UTF-16LE starts, or the length of data. The first zero byte is
// the second half of an ASCII character. If what precedes that on its line is no text, it is UTF-16 too.
func wideStart(data []byte) int {
	zero := bytes.IndexByte(data, 0)
	if zero < 0 {
		return len(data)
	}
	ascii := max(zero-1, 0)
	lineStart := bytes.LastIndexByte(data[:ascii], '\n') + 1
	before := data[lineStart:ascii]
	if mark := bytes.Index(before, []byte(littleEndianMark)); mark >= 0 {
		return lineStart + mark
	}
	if len(before)%2 == 0 && bytes.ContainsFunc(before, isNoText) {
		return lineStart
	}
	return ascii
}

// wideLength returns how many bytes at the start of data are lines in UTF-16LE.
func wideLength(data []byte) int {
	for i := 0; i+2 <= len(data); i += 2 {
		if binary.LittleEndian.Uint16(data[i:]) != '\n' {
			continue
		}
		// A line in UTF-16 has a zero byte in it, or just after its line feed.
		next := data[i+2:]
		if end := bytes.IndexByte(next, '\n'); end >= 0 {
			next = next[:min(end+2, len(next))]
		}
		if bytes.IndexByte(next, 0) < 0 {
			return i + 2
		}
	}
	return len(data)
}

// replaceInParts is [Replace] for a mixed file. Each part keeps its encoding.
func replaceInParts(parts []part, old, replacement string, all bool, limit int) (Edited, error) {
	whole, err := replaceAs(Format{}, []byte(joinParts(parts)), old, replacement, all, limit)
	if err != nil {
		return Edited{}, err
	}
	whole.Data = nil
	var after strings.Builder
	for _, p := range parts {
		if edited, err := replaceAs(p.format, p.data, old, replacement, all, limit); err == nil {
			p.data = edited.Data
		}
		whole.Data = append(whole.Data, p.data...)
		after.WriteString(p.text())
	}
	switch {
	case len(whole.Data) > limit:
		return Edited{}, ErrTooLarge
	case withLF(after.String()) != whole.After:
		return Edited{}, errors.New(`the file is partly UTF-8 and partly UTF-16, and "old_text" spans both; ` +
			"edit one line at a time, or write the whole file anew")
	}
	return whole, nil
}
