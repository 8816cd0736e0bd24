package hostenv

// All of the user's global git settings carry over into the jail, apart from what this file lists.
// docs/git.md has the same lists.

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/jail"
)

// gitKeys lists names of settings by section, with or without a subsection. "*" stands for every name.
type gitKeys map[string][]string

func (k gitKeys) has(e gitconfig.Entry) bool {
	section, _, _ := strings.Cut(e.Section, ".")
	return slices.Contains(k[section], "*") || slices.Contains(k[section], e.Name)
}

// gitCredentialKeys hold or fetch credentials, without a name that says so.
var gitCredentialKeys = gitKeys{
	"core":      {"sshcommand", "gitproxy"},
	"gpg":       {"defaultkeycommand"},
	"http":      {"extraheader", "sslcert", "sslcerttype", "sslkeytype", "proxysslcert", "delegation"},
	"imap":      {"*"},
	"sendemail": {"*"},
}

// gitOutsideKeys cannot work in the jail.
var gitOutsideKeys = gitKeys{
	// These start windows and services of the user's session, or wait for a person.
	"core":     {"editor", "pager", "fsmonitor"},
	"pager":    {"*"},
	"sequence": {"editor"},
	// These name the user's other repositories, and logs outside the jail.
	"maintenance": {"repo"},
	"scalar":      {"repo"},
	"trace2":      {"*"},
	// The jail has values of its own for these.
	"gc":   {"worktreepruneexpire"},
	"safe": {"directory"},
}

// gitProxyKeys would take the place of the jail's own proxy.
var gitProxyKeys = gitKeys{"http": {"proxy"}, "remote": {"proxy"}}

// gitSigningKeys make git sign, which takes a key that stays outside the jail.
var gitSigningKeys = []string{"commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated", "push.gpgsign"}

func isSigningSwitch(e gitconfig.Entry) bool { return slices.Contains(gitSigningKeys, e.Key()) }

// credentialName matches the name of a section or a setting that is for a credential.
var credentialName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`token|passw|passphrase|secret|credential|cookie|(key|pass|pwd|auth|(^|-)pat)s?$`)
})

// credentialText matches a value or a subsection that holds a credential.
var credentialText = sync.OnceValue(func() *regexp.Regexp {
	const name = `(token|passw(or)?d|passphrase|secret|api[-_]?key|access[-_]?key|authorization)`
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`(https?|ftps?)://[^/\s]*@`,                                     // a login, which may be a token alone
		`(^|://|\s)[^/\s:]+:[^/\s]*@\w`,                                 // NAME:PASSWORD@HOST
		name + `["']?\s*[=:]\s*\S`,                                      // a variable, a header or a query
		`--[\w-]*` + name + `\s+\S`,                                     // an option
		`\s(-u|--user)[ =]*["']?\S+:\S`,                                 // curl's option
		`\bbearer\s+\S|\bpass:\S`,                                       // a header's value, and OpenSSL's option
		`\b(gh[opsur]_|github_pat_|glpat-|xox[abp]-|sk-|npm_)[\w-]{20}`, // the tokens of common services
	}, "|"))
})

// holdsCredential reports whether a setting holds or fetches a credential.
func holdsCredential(e gitconfig.Entry) bool {
	section, subsection, _ := strings.Cut(e.Section, ".")
	isSwitch := e.Bare || e.Value == "true" || e.Value == "false"
	isNamedSo := credentialName().MatchString(section) || credentialName().MatchString(e.Name)
	if isNamedSo && !isSwitch {
		return true
	}
	return gitCredentialKeys.has(e) || credentialText().MatchString(subsection) || credentialText().MatchString(e.Value)
}

// sshAddress matches the two forms of an address that git reaches through ssh. See "Git URLs" in git-fetch(1).
var sshAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(git\+)?ssh(\+git)?://|^[^/:]{2,}:($|[^/:]|/[^/])`)
})

// worksOnlyOutside reports whether a setting would make git fail in a jail with this network.
func worksOnlyOutside(e gitconfig.Entry, network jail.Network) bool {
	if base, isRewrite := strings.CutPrefix(e.Section, "url."); isRewrite {
		// Ssh has no key in the jail, so a public repository is to be fetched at the address as it was given.
		return sshAddress().MatchString(base) && strings.HasPrefix(e.Value, "http")
	}
	if gitProxyKeys.has(e) {
		return network != jail.NetworkOn
	}
	return gitOutsideKeys.has(e)
}
