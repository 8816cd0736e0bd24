package ignore

import "strings"

// An outcome is the result of matching the rest of a pattern. A failure also tells an earlier star
// whether taking more text could help, which keeps the work on a pattern of many stars small.
type outcome int

const (
	matched outcome = iota
	// failed says that an earlier star should take more text, and try again.
	failed
	// failedAtSlash says that only a star that can match a slash need try again.
	failedAtSlash
	// failedEverywhere says that no star need try again.
	failedEverywhere
)

// match compares pattern[i:] with text, byte by byte, as gitignore(5) describes.
func match(pattern string, i int, text string) outcome {
	for ; i < len(pattern); i++ {
		if pattern[i] == '*' {
			return matchStars(pattern, i, text)
		}
		if text == "" {
			return failedEverywhere
		}
		var fits bool
		switch pattern[i] {
		case '?':
			fits = text[0] != '/'
		case '\\':
			i++
			fits = i < len(pattern) && pattern[i] == text[0]
		case '[':
			fits, i = matchClass(pattern, i+1, text[0])
			if i == len(pattern) {
				return failedEverywhere
			}
		default:
			fits = pattern[i] == text[0]
		}
		if !fits {
			return failed
		}
		text = text[1:]
	}
	if text != "" {
		return failed
	}
	return matched
}

// matchStars is match for a pattern that has one or more stars at start.
func matchStars(pattern string, start int, text string) outcome {
	rest := strings.TrimLeft(pattern[start:], "*")
	next := len(pattern) - len(rest)
	matchesSlashes := next-start > 1 && isWholeName(pattern, start, next)
	// "**/" may also stand for no folder at all.
	if matchesSlashes && strings.HasPrefix(rest, "/") && match(pattern, next+1, text) == matched {
		return matched
	}
	for ; ; text = text[1:] {
		switch o := match(pattern, next, text); {
		case o == matched, o == failedEverywhere, o == failedAtSlash && !matchesSlashes:
			return o
		case text == "":
			return failedEverywhere
		case text[0] == '/' && !matchesSlashes:
			return failedAtSlash
		}
	}
}

// isWholeName reports whether pattern[start:end] has a slash, or an end of the pattern, on each side.
// Only in such a place do two stars match slashes.
func isWholeName(pattern string, start, end int) bool {
	if start > 0 && pattern[start-1] != '/' {
		return false
	}
	rest := pattern[end:]
	return rest == "" || rest[0] == '/' || strings.HasPrefix(rest, `\/`)
}

// matchClass compares c with the class whose opening bracket is just before pattern[i]. end is the
// place of the closing bracket, or the pattern's length if the class is malformed.
func matchClass(pattern string, i int, c byte) (fits bool, end int) {
	negated := strings.HasPrefix(pattern[i:], "!") || strings.HasPrefix(pattern[i:], "^")
	if negated {
		i++
	}
	const noStart = -1
	rangeStart := noStart // the last member, if it was a single byte
	for first := i; i < len(pattern); i++ {
		if pattern[i] == ']' && i > first { // in first place, it is a member
			break
		}
		if name, isNamed := className(pattern[i:]); isNamed {
			ranges, known := namedClasses[name]
			if !known {
				return false, len(pattern)
			}
			fits = fits || inRanges(ranges, c)
			rangeStart = noStart
			i += len("[:") + len(name) + len(":") // the loop steps over its ]
			continue
		}
		isRange := pattern[i] == '-' && rangeStart != noStart && i+1 < len(pattern) && pattern[i+1] != ']'
		if isRange {
			i++
		}
		if pattern[i] == '\\' {
			i++
		}
		if i == len(pattern) {
			break
		}
		low, high := pattern[i], pattern[i]
		if isRange {
			low = byte(rangeStart)
			rangeStart = noStart
		} else {
			rangeStart = int(pattern[i])
		}
		isMember := low <= c && c <= high
		fits = fits || isMember
	}
	return fits != negated && c != '/', i
}

// className returns the name of the class, such as [:alpha:], with which s starts.
func className(s string) (name string, ok bool) {
	inner, _, closed := strings.Cut(s, "]")
	inner, opens := strings.CutPrefix(inner, "[:")
	name, ends := strings.CutSuffix(inner, ":")
	return name, closed && opens && ends
}

// namedClasses has, for each class, the first and the last byte of each of its ranges.
var namedClasses = map[string]string{
	"alnum":  "09AZaz",
	"alpha":  "AZaz",
	"blank":  "  \t\t",
	"cntrl":  "\x00\x1f\x7f\x7f",
	"digit":  "09",
	"graph":  "!~",
	"lower":  "az",
	"print":  " ~",
	"punct":  "!/:@[`{~",
	"space":  "  \t\n\r\r",
	"upper":  "AZ",
	"xdigit": "09AFaf",
}

func inRanges(ranges string, c byte) bool {
	for ; ranges != ""; ranges = ranges[2:] {
		if ranges[0] <= c && c <= ranges[1] {
			return true
		}
	}
	return false
}
