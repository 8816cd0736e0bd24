package mirrors

import (
	"regexp"
	"strings"
)

// WithoutSecrets returns text with the user name, the password, the query and conda's token taken out of
// each URL in it. A token that is some other part of the path cannot be told from a name, and stays.
func WithoutSecrets(text string) string {
	const afterScheme = "://"
	parts := strings.Split(text, afterScheme)
	if len(parts) == 1 {
		return text
	}
	query := regexp.MustCompile(`^([^\s?]*)\?[^\s,]*`)
	condaToken := regexp.MustCompile(`^([^\s,]+?)/t/[^/\s,]+`)
	for i := 1; i < len(parts); i++ {
		parts[i] = withoutUserInfo(parts[i])
		parts[i] = query.ReplaceAllString(parts[i], "$1")
		parts[i] = condaToken.ReplaceAllString(parts[i], "$1")
	}
	return strings.Join(parts, afterScheme)
}

// withoutUserInfo takes text that starts after a URL's scheme. People leave / and @ unescaped in passwords,
// so all up to the last @ goes, unless that starts an npm scope in the path of a plain host.
func withoutUserInfo(text string) string {
	hasOnlyScope := regexp.MustCompile(`^[\w.-]+(:\d+)?(/[^\s@]*)?/@[^\s@]*(\s|$)`)
	upToAt := regexp.MustCompile(`^[^\s@]*@`)
	for upToAt.MatchString(text) && !hasOnlyScope.MatchString(text) {
		text = upToAt.ReplaceAllString(text, "")
	}
	return text
}

// Servers returns the scheme, host and port of each web address in a result of [File.Filter], or in the
// value of one of [Variables].
func Servers(text string) (servers []string) {
	// A host that has a variable in it is left out.
	server := regexp.MustCompile(`(https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d+)?)(?:[/\s"'<,]|$)`)
	for _, match := range server.FindAllStringSubmatch(WithoutSecrets(text), -1) {
		// Maven's own settings block plain HTTP with a mirror at this address.
		if match[1] != "http://0.0.0.0" {
			servers = append(servers, match[1])
		}
	}
	return servers
}
