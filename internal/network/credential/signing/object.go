package signing

import (
	"regexp"
	"sync"
)

// maxObjectBytes bounds a commit or a tag, with its message.
const maxObjectBytes = 1 << 20

// objectForms match the start of a commit and of a tag, up to the blank line before the message. See
// gitformat-signature(5). Nothing else that the user's key signs starts in either way.
var objectForms = sync.OnceValue(func() map[string]*regexp.Regexp {
	const (
		id      = `([0-9a-f]{40}|[0-9a-f]{64})\n`
		person  = `[^<>\n]*<[^<>\n]*> -?\d+ [+-]\d{4}\n`
		parents = `(parent ` + id + `)*`
		kind    = `(commit|tree|blob|tag)\n`
		// These are further headers, such as encoding, and their continued lines.
		more = `([^\n]+\n)*\n`
	)
	return map[string]*regexp.Regexp{
		"commit": regexp.MustCompile(`^tree ` + id + parents + `author ` + person + `committer ` + person + more),
		"tag":    regexp.MustCompile(`^object ` + id + `type ` + kind + `tag [^\n]+\ntagger ` + person + more),
	}
})

// typeOf returns "commit" or "tag", or "" for any other content.
func typeOf(content []byte) string {
	for name, form := range objectForms() {
		if len(content) <= maxObjectBytes && form.Match(content) {
			return name
		}
	}
	return ""
}
