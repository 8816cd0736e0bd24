package quote

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// VisibleName is like [Visible], and also spells out tabs.
func VisibleName(name string) string { return strings.ReplaceAll(Visible(name), "\t", `\t`) }

// Visible spells out, as Go does, invalid UTF-8 and each character that a terminal would obey or
// draw as nothing. Tabs stay.
func Visible(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == '\t' || isVisible(r) {
			b.WriteRune(r)
		} else {
			quoted := strconv.QuoteToASCII(text[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return b.String()
}

func isVisible(r rune) bool {
	const blankBraille = '\u2800'
	isIgnorable := unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
	return strconv.IsPrint(r) && r != utf8.RuneError && r != blankBraille && !isIgnorable
}
