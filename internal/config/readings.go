package config

// A glob that restricts is also read in the other ways in which people write globs, since one that
// matches nothing would leave files open without a word.

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/termjail/termjail/internal/base/paths"
)

// withOtherReadings adds to the values of a restriction what else each plainly means, with a notice.
// The value as it was written stays in force.
func (l *loader) withOtherReadings(values []value) (all []value, _ error) {
	for _, v := range values {
		// A command can make a file of any name, so that must not end the other readings.
		namesAFile := l.namesAFile(v)
		readings, err := readingsOf(v.text)
		if err != nil && !namesAFile {
			return nil, v.wrap(err)
		}
		if slices.Equal(readings, []string{v.text}) || len(readings) == 0 {
			all = append(all, v)
			continue
		}
		isGlob := checkGlob(filepath.ToSlash(v.text)) == nil && !startsAtHome(v.text)
		if isGlob || namesAFile {
			all = append(all, v)
		}
		var shown []string
		for _, text := range readings {
			other := v
			other.text = text
			all = append(all, other)
			shown = append(shown, quoted(text))
		}
		l.Notices = append(l.Notices,
			fmt.Sprintf("%s %s is read as %s.", v.origin, quoted(v.text), strings.Join(shown, " and ")))
	}
	return all, nil
}

// namesAFile reports whether a value, taken literally, is the path of something that exists.
func (l *loader) namesAFile(v value) bool {
	if filepath.IsAbs(v.text) || startsAtHome(v.text) {
		return paths.Taken(l.absolute(v))
	}
	return paths.Taken(filepath.Join(l.Workspace[0], v.text))
}

// readingsOf returns the globs that a text is meant to be.
func readingsOf(text string) (globs []string, _ error) {
	text = strings.TrimSpace(strings.Map(withoutInvisible, text))
	if inner, isBracketed := strings.CutPrefix(text, "["); isBracketed && strings.Contains(inner, ",") {
		if inner, isList := strings.CutSuffix(inner, "]"); isList && !strings.Contains(inner, "]") {
			text = inner
		}
	}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, " # ")
		for _, item := range splitAtCommas(line) {
			for _, glob := range splitAtSpaces(item) {
				glob, err := plainGlob(glob)
				if err != nil {
					return nil, err
				}
				if glob != "" {
					globs = appendNew(globs, glob)
				}
			}
		}
	}
	return globs, nil
}

// withoutInvisible drops characters such as the zero-width space, which come along with pasted text.
func withoutInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// splitAtCommas splits a text at each comma and semicolon that is not part of a glob's syntax.
func splitAtCommas(text string) (items []string) {
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',', ';':
			if depth == 0 {
				items = append(items, text[start:i])
				start = i + 1
			}
		}
	}
	return append(items, text[start:])
}

// splitAtSpaces splits a text whose every word has a wildcard or a dot, unlike those of "My Documents".
func splitAtSpaces(text string) []string {
	words := strings.Fields(text)
	isNoGlob := func(word string) bool { return !strings.ContainsAny(word, "*.") || strings.ContainsAny(word, "{}[]") }
	if slices.ContainsFunc(words, isNoGlob) {
		return []string{text}
	}
	return words
}

// plainGlob returns one glob without what people put around it or into it by habit.
func plainGlob(glob string) (string, error) {
	var (
		spaceInBraces   = regexp.MustCompile(`([{,]) +| +([,}])`)
		windowsSlash    = regexp.MustCompile(`([\pL\pN*])\\([\pL\pN*])`)
		homeVariable    = regexp.MustCompile(`^(\$HOME|\$\{HOME\}|%USERPROFILE%)[/\\]`)
		otherVariable   = regexp.MustCompile(`^(\$[A-Z_]+/|\$\{\w+\}|%\w+%)`)
		regularNotation = regexp.MustCompile(`^\^|\$$|^\.[*+]\\\.`)
	)
	glob = strings.TrimSpace(glob)
	for _, pair := range []string{`""`, "''", "``", "“”", "‘’"} {
		opening, closing := pair[:len(pair)/2], pair[len(pair)/2:]
		if len(glob) > len(pair) && strings.HasPrefix(glob, opening) && strings.HasSuffix(glob, closing) {
			glob = strings.TrimSpace(glob[len(opening) : len(glob)-len(closing)])
		}
	}
	glob = homeVariable.ReplaceAllString(glob, "~/")
	switch {
	case otherVariable.MatchString(glob):
		return "", errors.New("variables are not expanded, so that matches nothing; write the path in full")
	case regularNotation.MatchString(glob) && strings.ContainsAny(glob, `\.`):
		return "", errors.New("that is a regular expression, so it matches nothing; write a glob, like *.db")
	}
	if !filepath.IsAbs(glob) && filepath.Separator == '/' {
		glob = windowsSlash.ReplaceAllString(glob, "$1/$2")
	}
	return spaceInBraces.ReplaceAllString(glob, "$1$2"), nil
}

// trimmed is for the values of an exception, which give access. They are only read without the space
// around them.
func (l *loader) trimmed(values []value) (all []value) {
	for _, v := range values {
		if text := strings.TrimSpace(v.text); text != "" && !l.namesAFile(v) {
			v.text = text
		}
		all = append(all, v)
	}
	return all
}
