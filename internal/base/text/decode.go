// Package text reads and edits text as people's editors and shells really save it: in UTF-8, UTF-16,
// UTF-32 or a legacy code page, with or without a byte order mark, and with either line end.
//
// [Decode] reads a small file at once, and [Lines] a large one in parts. [Replace] edits a file and
// keeps its [Format]. A [ConsoleDecoder] reads what programs on Windows print.
package text

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// wideSampleLength is how many bytes are examined for UTF-16 without a mark.
const wideSampleLength = 4096

// Decode returns the content of a text file as valid UTF-8, without a byte
// order mark and with its line ends unchanged.
//
// It knows UTF-8, UTF-16 and UTF-32 by their marks, and UTF-16 without a mark
// by the zero bytes of its ASCII characters. In anything else, a byte that is
// not part of valid UTF-8 is read as Windows-1252. It also reads what [Unmix] does.
func Decode(data []byte) string {
	if plain, isMixed := Unmix(data); isMixed {
		return string(plain)
	}
	if wide := wideEncoding(data); wide != nil {
		// These decoders replace what is invalid, and never fail.
		data, _ = wide.NewDecoder().Bytes(data)
	}
	// A file can start with several marks: a tool that mistakes the first for text adds one of its own.
	return strings.TrimLeft(ToValidUTF8(data), byteOrderMark)
}

// wideEncoding returns the form of UTF-16 or UTF-32 that data is in, or nil.
func wideEncoding(data []byte) encoding.Encoding {
	little := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	big := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return little
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return big
	case len(data)%2 != 0:
		return nil
	}

	// An ASCII character is a zero byte beside another, on the side that the
	// byte order gives. Text has no unit that is zero altogether.
	sample := data[:min(len(data), wideSampleLength)]
	var zeroFirst, zeroSecond int
	for i := 0; i < len(sample); i += 2 {
		switch {
		case sample[i] == 0 && sample[i+1] == 0:
			return nil
		case sample[i] == 0:
			zeroFirst++
		case sample[i+1] == 0:
			zeroSecond++
		}
	}
	// The zeros must be in over a quarter of the units, and far more on one side than on the other.
	units := len(sample) / 2
	dominates := func(zeros, others int) bool { return zeros*4 > units && zeros > others*4 }
	switch {
	case dominates(zeroSecond, zeroFirst):
		return little
	case dominates(zeroFirst, zeroSecond):
		return big
	}
	return nil
}

// ToValidUTF8 returns data as valid UTF-8. A byte that is not part of valid UTF-8 is read as Windows-1252.
func ToValidUTF8(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	var out strings.Builder
	out.Grow(len(data))
	for len(data) > 0 {
		r, size := decodeNarrowRune(data)
		out.WriteRune(r)
		data = data[size:]
	}
	return out.String()
}

// decodeNarrowRune is [utf8.DecodeRune], except that it reads an invalid byte as Windows-1252.
func decodeNarrowRune(data []byte) (r rune, size int) {
	r, size = utf8.DecodeRune(data)
	if r == utf8.RuneError && size == 1 {
		r = charmap.Windows1252.DecodeByte(data[0])
	}
	return r, size
}
