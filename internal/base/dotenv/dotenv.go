// Package dotenv reads files such as .env, and writes the stand-ins that commands see in their place.
//
// Libraries that load such files give up at a line that they cannot parse, or take it for a key. This
// package must do neither: a line of a secret value must never be taken for a key, since keys are shown.
package dotenv

import (
	"regexp"
	"strings"

	"github.com/termjail/termjail/internal/base/text"
)

// An Entry is one assignment.
type Entry struct {
	Key string
	// Value is without its quotes and its comment. Escapes and variables in it are not expanded.
	Value string

	// written is the value with its quotes.
	written  string
	exported bool
}

// IsName reports whether a file of this name holds assignments. That is so of .env, .env.local and
// prod.env, but not of .envrc, which is a script.
func IsName(base string) bool {
	base = strings.ToLower(base)
	for _, prefix := range []string{".env.", ".env-", ".env_", ".dev.vars"} {
		if strings.HasPrefix(base, prefix) {
			return true
		}
	}
	return strings.HasSuffix(base, ".env")
}

var (
	assignment = regexp.MustCompile(`^[ \t]*(export[ \t]+)?([A-Za-z_][A-Za-z0-9_.-]*)[ \t]*=[ \t]*`)
	// usualKey matches the names that are unlikely to be base64 or base32, in which = is the padding.
	usualKey = regexp.MustCompile(
		`^([A-Z]{1,12}|[a-z]{1,12}|[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|[a-z][a-z0-9]*([_.][a-z0-9]+)+)$`)
	// wordsKey matches names of words in mixed case, such as apiKey or Logging__Level2.
	wordsKey = regexp.MustCompile(
		`^[_.-]*([A-Z]+|[A-Z]?[a-z]+)\d*([_.-]+([A-Z]+|[A-Z]?[a-z]+|\d)\d*|[A-Z][a-z]+\d*)*[A-Z]*$`)
	// endOfValue matches what may follow a closing quote.
	endOfValue    = regexp.MustCompile(`^[ \t;]*(#.*)?(\n|$)`)
	inlineComment = regexp.MustCompile(`(^|[ \t])#.*`)
	lineEnds      = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Parse returns the assignments of a file, in order. It passes over comments, and over any line that it
// does not understand.
func Parse(content []byte) (entries []Entry) {
	// inDoubt is set once a quote has been misread, so that any later line may be a part of a value.
	inDoubt := false
	for rest := lineEnds.Replace(text.Decode(content)); rest != ""; _, rest, _ = strings.Cut(rest, "\n") {
		line, _, _ := strings.Cut(rest, "\n")
		match := assignment.FindStringSubmatch(line)
		if match == nil {
			rest = rest[armorLength(rest):]
			continue
		}
		entry := Entry{Key: match[2], exported: match[1] != ""}
		rest = rest[len(match[0]):]
		var length int
		entry.Value, entry.written, length = readValue(rest)
		rest = rest[length:]
		if isAssignment(entry, inDoubt) {
			entries = append(entries, entry)
		}
		inDoubt = inDoubt || !endOfValue.MatchString(rest)
	}
	return entries
}

// isAssignment tells an assignment from a line of encoded text that ends in = or ==.
func isAssignment(e Entry, inDoubt bool) bool {
	if strings.HasPrefix(e.written, "=") {
		return false
	}
	if inDoubt || e.written == "" {
		return usualKey.MatchString(e.Key)
	}
	const longestEncoded = 16
	return len(e.Key) < longestEncoded || usualKey.MatchString(e.Key) || wordsKey.MatchString(e.Key) ||
		strings.ToUpper(e.Key) == e.Key
}

// readValue reads the value at the start of s, and says how much of s it takes.
func readValue(s string) (value, written string, length int) {
	if s != "" && strings.ContainsRune("\"'`", rune(s[0])) {
		end := closingQuote(s)
		if end < 0 {
			return s[1:], s, len(s) // Any later line may be a part of the value.
		}
		return s[1:end], s[:end+1], end + 1
	}
	if length = armorLength(s); length > 0 {
		return s[:length], s[:length], length
	}
	for line := range strings.Lines(s) {
		if !strings.HasSuffix(line, "\\\n") {
			length += len(strings.TrimSuffix(line, "\n"))
			break
		}
		length += len(line)
	}
	value = strings.TrimSpace(inlineComment.ReplaceAllString(s[:length], ""))
	return value, value, length
}

// closingQuote returns the index of the quote that ends the value at the start of s, or -1.
func closingQuote(s string) int {
	for i := 1; i < len(s); i++ {
		switch s[i] {
		case s[0]:
			return i
		case '\\':
			// A Windows path, as in 'C:\tools\', can end in a backslash.
			if s[0] == '"' || !strings.HasPrefix(s[i+1:], s[:1]+"\n") {
				i++
			}
		}
	}
	return -1
}

// armorLength returns the length of the PEM block that starts in the first line of s, or 0 if none does.
// People paste such keys without quotes.
func armorLength(s string) int {
	line, _, _ := strings.Cut(s, "\n")
	if !strings.HasPrefix(strings.TrimSpace(line), "-----BEGIN") {
		return 0
	}
	end := strings.Index(s, "-----END")
	if end < 0 {
		return len(s)
	}
	last, _, _ := strings.Cut(s[end:], "\n")
	return end + len(last)
}
