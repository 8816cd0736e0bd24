package dotenv

import (
	"path"
	"slices"
	"strings"
)

// Heading is the first line of every stand-in.
const Heading = "# This is a stand-in, made by termjail. The real file is secret, and cannot be changed from the jail."

const (
	explanation = "# It has the same keys. The values here are those of the template, or else placeholders.\n" +
		"# To give programs the real values, ask for use-secret with request_access. The flag is --use-secret."
	placeholder = "placeholder"
	// placeholderPort is the first port that no service has; see RFC 6335.
	placeholderPort = "49152"
	placeholderURL  = "http://placeholder.invalid"
)

// StandIn returns a file with the keys of secret, and nothing else of it. A key gets its value from the
// first of the templates that has one, and otherwise a placeholder.
func StandIn(secret []byte, templates ...[]byte) []byte {
	values := map[string]string{}
	for _, template := range slices.Backward(templates) {
		for _, e := range Parse(template) {
			if e.Value != "" {
				values[e.Key] = e.written
			}
		}
	}
	var out strings.Builder
	out.WriteString(Heading + "\n" + explanation + "\n")
	isWritten := map[string]bool{}
	for _, e := range Parse(secret) {
		if isWritten[e.Key] {
			continue
		}
		isWritten[e.Key] = true
		if e.exported {
			out.WriteString("export ")
		}
		value, found := values[e.Key]
		if !found {
			value = placeholderFor(e)
		}
		out.WriteString(e.Key + "=" + value + "\n")
	}
	return []byte(out.String())
}

// placeholderFor returns a value with which most programs start. An empty value stays empty, as it often
// switches a feature off.
func placeholderFor(e Entry) string {
	words := strings.Split(strings.ToUpper(e.Key), "_")
	switch last := words[len(words)-1]; {
	case e.Value == "":
		return ""
	case last == "PORT":
		return placeholderPort
	case last == "URL", last == "URI":
		return placeholderURL
	}
	return placeholder
}

// TemplateSuffixes end the names of the files that projects publish to show which keys they need.
var TemplateSuffixes = []string{".example", ".sample", ".template", ".dist"}

// IsTemplate reports whether a file's name is that of a template, such as .env.local.example.
func IsTemplate(base string) bool {
	return IsName(base) && slices.Contains(TemplateSuffixes, path.Ext(strings.ToLower(base)))
}

// TemplateNames returns the names that a template for a file may have in the same folder, the closest first.
func TemplateNames(base string) (names []string) {
	for _, stem := range slices.Compact([]string{base, ".env"}) {
		for _, suffix := range TemplateSuffixes {
			if name := stem + suffix; name != base {
				names = append(names, name)
			}
		}
	}
	return names
}
