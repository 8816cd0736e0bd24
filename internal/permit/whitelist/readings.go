package whitelist

// Rules are typed by people, and pasted from documents. A restriction that matched nothing would allow a
// call without a word, so this file reads rules as they were plainly meant.

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	// curlyQuoted matches a word in typographic quotes or in backquotes, and the space before it.
	curlyQuoted = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(^|[\\s!?])(?:[“„”]([^“”\"]*)[“”]|‘([^‘’\"]*)’|`([^`\"]*)`)")
	})
	// nextRule matches the start of another restriction on the same line.
	nextRule = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:[,;]\s*|\s+)[!?]\pL`) })
	// comment matches a comment at the end of a line.
	comment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s#(\s|$)`) })
)

// plainRules returns the rules in a line, which is nearly always one, in plain characters.
func plainRules(line string) (rules []string) {
	line = strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r): // such as the zero-width space
			return -1
		case r == '！':
			return '!'
		case r == '？':
			return '?'
		}
		return r
	}, line)
	line = curlyQuoted().ReplaceAllString(strings.TrimSpace(line), `$1"$2$3$4"`)
	if at := firstOutsideQuotes(comment(), line); at >= 0 {
		line = line[:at]
	}
	// In a rule that allows, such an argument has to stay as it is, or the rule would allow more.
	for strings.IndexAny(line, "!?") == 0 || strings.Contains(line, ", !") {
		at := firstOutsideQuotes(nextRule(), line)
		if at < 0 {
			break
		}
		rules = append(rules, line[:at])
		line = strings.TrimSpace(strings.TrimLeft(line[at:], ",;"))
	}
	return append(rules, line)
}

// firstOutsideQuotes returns the offset of the first match that is not in quotes, or -1.
func firstOutsideQuotes(re *regexp.Regexp, line string) int {
	for _, match := range re.FindAllStringIndex(line, -1) {
		if _, err := Split(line[:match[0]]); err == nil {
			return match[0]
		}
	}
	return -1
}

// plainRestriction returns the words of a rule that denies or asks. It refuses what may be a list.
func plainRestriction(words []string) ([]string, error) {
	if len(words) == 0 {
		return nil, nil
	}
	if !strings.ContainsAny(words[0], `/\`) && strings.TrimSpace(words[0]) != "" {
		words = append(strings.Fields(words[0]), words[1:]...) // the whole rule was in quotes
	}
	for _, word := range words[:len(words)-1] {
		if len(word) > 1 && !isOption(word) && strings.ContainsAny(word[len(word)-1:], ",;") {
			return nil, fmt.Errorf("%q makes it a list, which would match nothing; "+
				"write a whole rule for each, such as !git push and !git reset", word)
		}
	}
	last := len(words) - 1
	if last == 0 {
		words[0] = strings.TrimRight(words[0], ",;.")
	}
	return words, nil
}

// isSameProgram reports whether a restriction of the program want applies to a program, in any folder.
func isSameProgram(want, program string) bool {
	name := func(program string) string { return strings.TrimSuffix(strings.ToLower(path.Base(program)), ".exe") }
	return name(want) == name(program)
}

// typographicDashes are what word processors make of one hyphen, or of two.
const typographicDashes = "‐‑‒–—―−"

// readingsOf returns the arguments that one argument of a restriction stands for.
func readingsOf(want string) []string {
	readings := []string{want}
	isSeparator := func(r rune) bool { return strings.ContainsRune(",;|{}()", r) }
	for _, part := range strings.FieldsFunc(want, isSeparator) {
		if word := strings.TrimSuffix(part, "."); strings.IndexFunc(word, unicode.IsLetter) == 0 {
			readings = append(readings, word) // it ended a sentence
		}
		name := strings.TrimLeft(part, typographicDashes)
		hadDash := name != part
		for _, dash := range typographicDashes {
			name = strings.ReplaceAll(name, string(dash), "-")
		}
		if hadDash {
			readings = append(readings, "-"+name, "--"+name)
		} else {
			readings = append(readings, name)
		}
	}
	return readings
}

// mayMean reports whether an argument of a restriction may stand for an argument of a call. Letter case
// counts only in short options, where -d and -D differ.
func mayMean(want, arg string) bool {
	isShortOption := isOption(arg) && !strings.HasPrefix(arg, "--")
	return slices.ContainsFunc(readingsOf(want), func(reading string) bool {
		if matchesArgument(reading, arg) {
			return true
		}
		return !isShortOption && strings.EqualFold(reading, arg)
	})
}

// mayMeanOption reports whether an argument of a restriction may stand for an option.
func mayMeanOption(want string) bool { return slices.ContainsFunc(readingsOf(want), isOption) }

// Programs returns the programs that some rule allows, and those that rules only deny.
func (l *List) Programs() (allowed, onlyDenied []string) {
	for _, r := range l.rules {
		if r.effect != deny {
			allowed = append(allowed, r.program)
		}
	}
	for _, r := range l.rules {
		isAllowed := slices.ContainsFunc(allowed, func(name string) bool { return isSameProgram(r.program, name) })
		if !isAllowed && !slices.Contains(onlyDenied, r.program) {
			onlyDenied = append(onlyDenied, r.program)
		}
	}
	return allowed, onlyDenied
}
