package hostenv

// This file reads the user's logins at package registries. They stay in the server.

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/hostenv/mirrors"
)

// A RegistryLogin is the user's login at a registry of npm or of Python.
type RegistryLogin struct {
	// Prefix is the part of the registry's host for which the login is meant.
	Prefix *url.URL
	// Authorization is the value of that header, and Secrets are the texts in it that nobody may be shown.
	Authorization string
	Secrets       []string
	// Source says where the user keeps it.
	Source string
}

// RegistryLogins returns the logins at the registries that the user's settings name.
func (u *User) RegistryLogins() []RegistryLogin {
	return slices.Concat(u.account.npmLogins(), u.account.pythonLogins())
}

func basicLogin(prefix *url.URL, name, password, source string) RegistryLogin {
	encoded := base64.StdEncoding.EncodeToString([]byte(name + ":" + password))
	// A login without a password is a token.
	secrets := []string{cmp.Or(password, name), encoded}
	return RegistryLogin{Prefix: prefix, Authorization: "Basic " + encoded, Secrets: secrets, Source: source}
}

// npmLogins reads settings such as //npm.example.com/path/:_authToken. See "Auth related configuration" in npmrc(5).
func (a *account) npmLogins() (logins []RegistryLogin) {
	settings := map[string]string{"registry": publicNPMRegistry}
	for _, line := range a.npmLines() {
		key, value, _ := strings.Cut(line, "=")
		value = npmValue(value)
		if strings.Contains(value, "${") {
			value = os.Expand(value, func(name string) string { return a.env[strings.TrimSuffix(name, "?")] })
		}
		if value != "" {
			settings[strings.TrimSpace(key)] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		registry, err := url.Parse(settings[key])
		isRegistry := key == "registry" || isScopeRegistry(key)
		if isRegistry && err == nil && registry.Host != "" {
			logins = append(logins, npmLoginsAt(registry, settings)...)
		}
	}
	return logins
}

// npmValue returns a value without its quotes, or else without the comment that follows it.
func npmValue(text string) string {
	text = strings.TrimSpace(text)
	for _, quote := range []string{`"`, "'"} {
		if rest, isQuoted := strings.CutPrefix(text, quote); isQuoted {
			value, _, _ := strings.Cut(rest, quote)
			return value
		}
	}
	if comment := strings.IndexAny(text, ";#"); comment >= 0 {
		text = text[:comment]
	}
	return strings.TrimSpace(text)
}

// npmLoginsAt returns the logins that settings have on a registry's host, each before those of the paths above it.
func npmLoginsAt(registry *url.URL, settings map[string]string) (logins []RegistryLogin) {
	places := map[string]bool{}
	for key := range settings {
		if place, _, isLogin := strings.Cut(key, ":_"); isLogin {
			places[place] = true
		}
	}
	for _, place := range slices.Backward(slices.Sorted(maps.Keys(places))) {
		prefix, err := url.Parse(registry.Scheme + ":" + place)
		if err != nil || !strings.EqualFold(prefix.Host, registry.Host) {
			continue
		}
		// A login for a whole host may also open its repositories and its settings, as at GitLab.
		if strings.HasPrefix(registry.Path, strings.TrimSuffix(prefix.Path, "/")+"/") {
			prefix.Path = registry.Path
		}
		const source = "their .npmrc"
		token := settings[place+":_authToken"]
		auth, _ := base64.StdEncoding.DecodeString(settings[place+":_auth"])
		password, _ := base64.StdEncoding.DecodeString(settings[place+":_password"])
		switch {
		case token != "":
			logins = append(logins, RegistryLogin{
				Prefix: prefix, Authorization: "Bearer " + token, Secrets: []string{token}, Source: source,
			})
		case len(auth) > 0:
			name, password, _ := strings.Cut(string(auth), ":")
			logins = append(logins, basicLogin(prefix, name, password, source))
		case len(password) > 0:
			logins = append(logins, basicLogin(prefix, settings[place+":username"], string(password), source))
		}
	}
	return logins
}

// pythonLogins returns the login for each index of pip and uv. That is in its URL, or else in the user's .netrc.
func (a *account) pythonLogins() (logins []RegistryLogin) {
	settings := map[string]string{}
	for _, name := range mirrors.Variables {
		if strings.HasPrefix(name, "PIP_") || strings.HasPrefix(name, "UV_") {
			settings[name] = a.env[name]
		}
	}
	for _, file := range mirrors.Files {
		for _, place := range file.Places {
			if name := path.Base(place); strings.HasPrefix(name, "pip.") || name == "uv.toml" {
				settings["their "+name] += a.trustedText(a.locate(place)) + "\n"
			}
		}
	}
	// A host stands by itself only in trusted-host and allow-insecure-host, which turn off the check of its
	// certificate. The server always checks that, so it must not answer for such a host.
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n=,\"'[]", r) }
	words := strings.FieldsFunc(strings.Join(slices.Collect(maps.Values(settings)), " "), isSeparator)
	for _, source := range slices.Sorted(maps.Keys(settings)) {
		for _, index := range addressesIn(settings[source]) {
			isUnchecked := slices.Contains(words, index.Host) || slices.Contains(words, index.Hostname())
			if isUnchecked && index.Scheme == "https" {
				continue
			}
			// The files lie beside the index, whose last name is usually "simple".
			prefix := &url.URL{Scheme: index.Scheme, Host: index.Host, Path: strings.TrimSuffix(index.Path, "/")}
			if strings.HasSuffix(prefix.Path, "simple") {
				prefix.Path = path.Dir(prefix.Path)
			}
			if password, _ := index.User.Password(); index.User != nil {
				logins = append(logins, basicLogin(prefix, index.User.Username(), password, source))
			} else if name, password := a.netrcLogin(index.Hostname()); password != "" {
				logins = append(logins, basicLogin(prefix, name, password, "their .netrc"))
			}
		}
	}
	return logins
}

// addressesIn returns the web addresses in a settings file, apart from those of comments and proxies.
func addressesIn(settings string) (addresses []*url.URL) {
	if !strings.Contains(settings, "://") {
		return nil
	}
	address := regexp.MustCompile(`https?://[^\s"',]+`)
	for line := range strings.Lines(settings) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") || strings.HasPrefix(line, "proxy") {
			continue
		}
		for _, text := range address.FindAllString(line, -1) {
			if u, err := url.Parse(text); err == nil {
				addresses = append(addresses, u)
			}
		}
	}
	return addresses
}

// netrcLogin returns the entry of the user's .netrc that names a host. Its default entry does not count.
func (a *account) netrcLogin(host string) (name, password string) {
	content := a.trustedText(cmp.Or(a.env["NETRC"], a.inHome(".netrc")))
	// This matches a comment, the word "default", or a keyword and its value. Other words are skipped.
	field := regexp.MustCompile(`#.*|\bdefault\b|\b(machine|login|password|account)\s+(?:"([^"]*)"|(\S+))`)
	isForHost := false
	for _, match := range field.FindAllStringSubmatch(content, -1) {
		keyword, value := match[1], match[2]+match[3]
		startsEntry := keyword == "machine" || match[0] == "default"
		switch {
		case startsEntry && isForHost:
			return name, password
		case startsEntry:
			isForHost = strings.EqualFold(value, host)
		case isForHost && keyword == "login":
			name = value
		case isForHost && keyword == "password":
			password = value
		}
	}
	return name, password
}
