package forward

import (
	"net/url"
	"strings"
)

// HasPlainPath reports whether every server takes the path of a URL to lie where it seems to. Only such a
// path may be compared with one that the user has granted.
func HasPlainPath(u *url.URL) bool {
	if strings.Contains(strings.ToLower(u.EscapedPath()), "%2e") {
		return false
	}
	// An escape that is left in Path was escaped twice.
	lower := strings.ToLower(u.Path)
	for _, doubtful := range []string{"//", `\`, "%2e", "%2f", "%5c", "%25", "\x00"} {
		if strings.Contains(lower, doubtful) {
			return false
		}
	}
	for part := range strings.SplitSeq(u.Path, "/") {
		// Some servers drop what follows a semicolon, and the spaces and dots at the end of a name.
		name, _, _ := strings.Cut(part, ";")
		if part != "" && strings.Trim(name, ". \t") == "" {
			return false
		}
	}
	return strings.HasPrefix(u.Path, "/")
}
