package classify

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/base/text"
)

// MaxJudged is how much of a file's start [HoldsCredential] should be given.
const MaxJudged = 1 << 20

// HoldsCredential judges a file whose name leaves that open: a *.pem, a *.key, an .npmrc or the template of
// a .env file. It returns true for any other name, and for content of [MaxJudged] bytes or more.
func HoldsCredential(name string, content []byte) bool {
	name = strings.ToLower(name)
	// Keynote saves a presentation as a zip archive named *.key.
	if path.Ext(name) == ".key" && bytes.HasPrefix(content, []byte("PK\x03\x04")) {
		return false
	}
	if len(content) >= MaxJudged {
		return true
	}
	decoded := text.Decode(content)
	switch {
	case knownCredential.MatchString(decoded):
		return true
	case path.Ext(name) == ".pem", path.Ext(name) == ".key":
		return !isPublicPEM(decoded)
	case name == ".npmrc":
		return npmCredential.MatchString(npmVariable.ReplaceAllString(decoded, ""))
	case dotenv.IsTemplate(name):
		return slices.ContainsFunc(dotenv.Parse(content), isRandomCredential)
	}
	return true
}

// knownCredential matches the body of a private key, and the tokens of widely used services. Each token must
// hold a digit, which a placeholder such as ghp_xxxxxxxxxxxxxxxxxxxx does not.
var knownCredential = regexp.MustCompile(`PRIVATE KEY( BLOCK)?-----(\s|\\n)+[A-Za-z0-9+/]{40}` +
	`|\b(gh[pousr]_|github_pat_|glpat-|npm_|[sr]k_live_|xox[abprs]-|sk-ant-|sk-proj-|AIza)` +
	`(?:[\w-]{12,}\d|[\w-]*\d[\w-]{12})`)

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----.*?-----END [A-Z0-9 ]+-----`)
	// publicLabel matches the labels of PEM blocks that are meant to be handed out; see RFC 7468.
	publicLabel = regexp.MustCompile(`(CERTIFICATE|CERTIFICATE REQUEST|PUBLIC KEY( BLOCK)?|CRL|PARAMETERS|PKCS7)$`)
	// encodedLine matches a line that is nothing but base64 or hex.
	encodedLine = regexp.MustCompile(`(?m)^\s*[A-Za-z0-9+/_-]{32,}=*\s*$`)
)

// isPublicPEM reports whether a file has only public blocks. Bundles of certificates also have a description
// before each. A file without blocks may be a bare key, as the master.key of Rails is.
func isPublicPEM(content string) bool {
	blocks := pemBlock.FindAllStringSubmatch(content, -1)
	for _, block := range blocks {
		if !publicLabel.MatchString(block[1]) {
			return false
		}
	}
	between := pemBlock.ReplaceAllString(content, "")
	isOnlyDescribed := !strings.Contains(between, "-----BEGIN") && !encodedLine.MatchString(between)
	return len(blocks) > 0 && isOnlyDescribed && !strings.Contains(content, "PRIVATE")
}

var (
	// npmVariable matches ${NAME}, by which an .npmrc takes a value from the environment.
	npmVariable = regexp.MustCompile(`\$\{\w+\??\}`)
	// npmCredential matches a credential that is set or commented out, and a URL with a user or a password.
	npmCredential = regexp.MustCompile(
		`(?im)(_auth|token|password|secret|\bkey|\botp)[ \t]*=[ \t"']*[^\s"']|://[^/\s:@]*:?[^/\s:@]+@`)
)

var (
	credentialKey = regexp.MustCompile(`(?i)secret|token|passw|key|credential`)
	longWord      = regexp.MustCompile(`[A-Za-z0-9+/]{20,}`)
	urlPassword   = regexp.MustCompile(`://[^/\s:@]*:([^/\s@]+)@`)
)

// isRandomCredential reports whether an entry of a template sets a credential to something that was not typed
// as an example. That is a long word in which letters and digits are mixed.
func isRandomCredential(e dotenv.Entry) bool {
	value := e.Value
	if match := urlPassword.FindStringSubmatch(value); match != nil {
		value = match[1]
	} else if !credentialKey.MatchString(e.Key) {
		return false
	}
	return slices.ContainsFunc(longWord.FindAllString(value, -1), func(word string) bool {
		const fewestSwitches = 5
		switches := 0
		for i := 1; i < len(word); i++ {
			if isDigit(word[i]) != isDigit(word[i-1]) {
				switches++
			}
		}
		return switches >= fewestSwitches
	})
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
