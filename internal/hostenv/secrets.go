package hostenv

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/jail"
)

// secretGlobs selects the files that are secret by default, in the workspace and every other granted
// folder. To add one, add its glob here. [jail.Patterns] describes the syntax.
var secretGlobs = []string{
	".env*", "*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.kdbx",
	".ssh", ".gnupg", "id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk",
	".netrc", "_netrc", ".git-credentials", ".pgpass", ".my.cnf", ".npmrc", ".pypirc",
	".vault-token", ".s3cfg", ".dockercfg", ".dev.vars", ".password-store",
	"application_default_credentials.json", "credentials.tfrc.json",
	"**/.aws/credentials", "**/.aws/sso", "**/.azure/msal_token_cache.*", "**/.config/gcloud",
	"**/.kube/config", "**/.docker/config.json", "**/.config/gh/hosts.yml",
	"**/.cargo/credentials", "**/.cargo/credentials.toml", "**/.gem/credentials",
}

// keyGlobs selects those of [secretGlobs] whose content tells whether they are secret.
var keyGlobs = []string{"*.pem", "*.key", ".npmrc"}

// addDefaultSecrets adds the default secret files to the user's.
func addDefaultSecrets(p *jail.Policy) {
	chosen := p.Secret
	var templates []string
	for _, suffix := range dotenv.TemplateSuffixes {
		templates = append(templates, ".env*"+suffix)
	}
	// What the user has named is secret, or is not, whatever it holds.
	p.SecretByContent = jail.Patterns{
		Match:  slices.Concat(keyGlobs, templates, p.SecretByContent.Match),
		Except: slices.Concat(chosen.Match, filesOnly(chosen.Except), p.SecretByContent.Except),
	}
	p.Secret = jail.Patterns{Match: slices.Concat(secretGlobs, chosen.Match), Except: slices.Clone(chosen.Except)}

	// An exception beats any match, even the user's. So a default exception is left out altogether once
	// one of the user's globs could match such a name.
	addExceptions := func(mark string, examples []string, exceptions ...string) {
		if !slices.ContainsFunc(chosen.Match, func(glob string) bool { return couldMatch(glob, mark, examples) }) {
			p.Secret.Except = append(p.Secret.Except, exceptions...)
		}
	}
	addExceptions(".env", templates, templates...)
	// A folder named .env is usually a Python environment, and one named *.key a Keynote presentation.
	addExceptions(".env", []string{".env"}, ".env*/")
	addExceptions(".key", []string{"a.key"}, "*.key/")
}

// filesOnly returns the globs that do not end in a slash.
func filesOnly(globs []string) []string {
	return slices.DeleteFunc(slices.Clone(globs), func(glob string) bool { return strings.HasSuffix(glob, "/") })
}

// couldMatch reports whether glob may match, in some folder, a name that holds mark and is like the examples.
func couldMatch(glob, mark string, examples []string) bool {
	last := lastElement(glob)
	if !doublestar.ValidatePattern(last) {
		// The last slash stands between braces, as in "{a/b,c}". Guess, and err on the side of hiding.
		return strings.Contains(strings.ToLower(glob), mark) || strings.ContainsAny(glob, "*?[")
	}
	matches := func(example string) bool {
		return doublestar.MatchUnvalidated(last, strings.ReplaceAll(example, "*", ""))
	}
	return strings.Contains(last, mark) || slices.ContainsFunc(examples, matches)
}

// lastElement returns, in lower case, the part of a glob that matches a file's own name.
func lastElement(glob string) string {
	glob = strings.ToLower(strings.TrimSuffix(glob, "/"))
	return glob[strings.LastIndexByte(glob, '/')+1:]
}
