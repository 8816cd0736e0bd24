// Package whitelist decides which programs a command may start.
//
// A command is parsed, and what passes is written anew, with each program as a path and each word
// quoted. So a shell that would read the original in another way never sees it.
//
// Start at [List.Script]. It hands a command to the rewriter for its shell (posix.go,
// powershell_cmd.go), which has each call checked (judge.go) against the rules (rules.go,
// readings.go).
package whitelist

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"github.com/termjail/termjail/internal/base/text"
)

const (
	// maxRules keeps a file that was named by mistake from taking long.
	maxRules = 2000
	// maxListBytes bounds, in bytes, what [List.String] returns.
	maxListBytes = 600
)

// A List holds rules. With none, it allows nothing.
type List struct{ rules []rule }

// An effect is what a rule does to a call that it matches. Its value is the sign that starts the rule.
type effect string

const (
	allow effect = ""
	deny  effect = "!"
	// ask allows a call once the user has approved it.
	ask effect = "?"
)

// anyArgument in a rule stands for any one argument.
const anyArgument = "*"

// A rule matches the calls of a program whose arguments start with args.
type rule struct {
	effect effect
	// program is a name or a path, in the form that canonical returns.
	program string
	args    []string
}

func (r rule) String() string {
	return string(r.effect) + strings.Join(append([]string{r.program}, r.args...), " ")
}

// Len returns the number of rules.
func (l *List) Len() int { return len(l.rules) }

// String lists the rules, for a person or a model. A long list is cut.
func (l *List) String() string {
	names := make([]string, len(l.rules))
	for i, r := range l.rules {
		names[i] = r.String()
	}
	return text.Clip(strings.Join(names, ", "), maxListBytes)
}

// Add adds one rule, such as "git", "git status", "!git push" or "?git commit".
func (l *List) Add(line string) error {
	for _, plain := range plainRules(line) {
		r, err := parseRule(plain)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(l.rules, func(known rule) bool { return known.String() == r.String() }) {
			l.rules = append(l.rules, r)
		}
	}
	return nil
}

func parseRule(line string) (rule, error) {
	line = strings.TrimSpace(line)
	sign := allow
	if strings.HasPrefix(line, string(deny)) || strings.HasPrefix(line, string(ask)) {
		sign = effect(line[:1])
		line = line[1:]
	}
	words, err := Split(line)
	if err == nil && sign != allow {
		words, err = plainRestriction(words)
	}
	switch {
	case err != nil:
		return rule{}, err
	case len(words) == 0 || words[0] == "":
		return rule{}, errors.New("the rule names no program")
	case strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
		return rule{}, errors.New("the rule has a control character; write one rule a line")
	case strings.ContainsAny(words[0], "*?!;&|<>$`,="):
		return rule{}, fmt.Errorf("%q is no program's name; "+
			"write one program to a rule, such as git, git status, !git push or ?git commit", words[0])
	}
	for _, arg := range words[1:] {
		isPartialWildcard := arg != anyArgument && strings.Contains(arg, anyArgument)
		isSeparator := arg != "" && strings.Trim(arg, ";&|") == ""
		if isPartialWildcard || isSeparator {
			return rule{}, fmt.Errorf("%q cannot be an argument of a rule: "+
				"* stands only for a whole one, and a rule is for one program", arg)
		}
	}
	return rule{effect: sign, program: canonical(words[0]), args: words[1:]}, nil
}

// AddFile adds the rules of a file, which has one a line. A # at the start of a word begins a
// comment. An error starts with the line's number.
func (l *List) AddFile(data []byte) error {
	normalize := strings.NewReplacer(
		"\r\r\n", "\n", "\r\n", "\n", "\r", "\n",
		"\x1a", "", "\ufeff", "", // files that were joined on Windows keep their end and byte order marks
		"\t#", " #",
	)
	for i, line := range strings.Split(normalize.Replace(text.Decode(data)), "\n") {
		line, _, _ = strings.Cut(" "+line, " #")
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := l.Add(line); err != nil {
			return fmt.Errorf("%d: %w", i+1, err)
		}
		if len(l.rules) > maxRules {
			return fmt.Errorf("%d: there are more than %d rules", i+1, maxRules)
		}
	}
	return nil
}

// Split cuts a line into words at white space outside quotes, and removes the quotes. A backslash
// stands for itself, as it must in a Windows path.
func Split(line string) (words []string, err error) {
	var current strings.Builder
	var openQuote rune
	inWord := false
	for _, r := range line + " " {
		isQuote := r == '"' || r == '\''
		switch {
		case isQuote && r == openQuote:
			openQuote = 0
		case isQuote && openQuote == 0:
			openQuote = r
			inWord = true
		case openQuote != 0 || !unicode.IsSpace(r):
			current.WriteRune(r)
			inWord = true
		case inWord:
			words = append(words, current.String())
			current.Reset()
			inWord = false
		}
	}
	if openQuote != 0 {
		return nil, fmt.Errorf("a %c is not closed", openQuote)
	}
	return words, nil
}

// onWindows is a variable so that tests can change it.
var onWindows = runtime.GOOS == "windows"

var windowsProgramExtensions = []string{".exe", ".com", ".bat", ".cmd", ".ps1"}

// canonical returns the form in which names of programs are compared. On Windows that is in lower
// case, with forward slashes and without the extension.
func canonical(name string) string {
	if !onWindows {
		return name
	}
	name = strings.ReplaceAll(strings.ToLower(name), `\`, "/")
	if i := strings.LastIndexByte(name, '.'); i > 0 && slices.Contains(windowsProgramExtensions, name[i:]) {
		return name[:i]
	}
	return name
}
