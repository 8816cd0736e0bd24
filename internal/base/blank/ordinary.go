package blank

// A secret file also holds settings such as PORT=3000. Blanking those would put markers all over
// ordinary output, so this file says which values are left alone.

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// The length in bytes from which a value is blanked, by its key.
const (
	// minLength is for a key with one of secretEndings. Nothing shorter is ever blanked.
	minLength = 6
	// minOtherLength is for a key with an ending in neither list. minMixedLength takes its place for a
	// value with both letters and digits.
	minOtherLength, minMixedLength = 12, 8
	// minSettingLength is for a key whose last word is one of settingWords.
	minSettingLength = 32
)

var secretEndings = []string{
	"KEY", "SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "PASS", "PWD", "PW", "PIN", "SALT", "AUTH",
}

var settingWords = []string{
	"NAME", "TITLE", "USER", "USERNAME", "HOST", "HOSTS", "HOSTNAME", "DOMAIN", "PORT", "DB", "DATABASE", "REGION",
	"ENV", "ENVIRONMENT", "MODE", "LEVEL", "DRIVER", "MODEL", "MODULE", "VERSION", "DIR", "PATH", "FILE",
	"TZ", "TIMEZONE", "LANG", "LOCALE",
}

// leastLengthFor returns the length from which the value of a key is blanked.
func leastLengthFor(key string) int {
	key = strings.ToUpper(key)
	lastWord := key[strings.LastIndexAny(key, "_.-")+1:]
	switch {
	case slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(key, ending) }):
		return minLength
	case slices.Contains(settingWords, lastWord):
		return minSettingLength
	default:
		return minOtherLength
	}
}

func hasLetterAndDigit(s string) bool {
	return strings.ContainsFunc(s, unicode.IsLetter) && strings.ContainsFunc(s, unicode.IsDigit)
}

// commonPasswords are the defaults of development set-ups. They are also everyday words in output.
var commonPasswords = []string{
	"password", "secret", "changeme", "example", "placeholder", "default", "development", "testing", "localhost",
	"postgres", "mariadb", "mongodb", "rabbitmq", "elastic", "minioadmin", "docker",
}

var (
	// localAddress matches an address on this machine, with no password and no query.
	localAddress = regexp.MustCompile(`^([a-z0-9+]+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])` +
		`(:\d+)?(/[a-z_/-]*\d?)?$`)
	// reference matches a value that only names another variable.
	reference = regexp.MustCompile(`^\$(\{\w+\}|[A-Z_]+)$`)
)

// isCommonplace reports whether a value is no secret, whatever its key and its length.
func isCommonplace(value string) bool {
	return slices.Contains(commonPasswords, strings.ToLower(value)) ||
		localAddress.MatchString(value) || reference.MatchString(value)
}
