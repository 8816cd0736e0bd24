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
		value = strings.Trim(value, "\"' \t")
		if strings.Contains(value, "${") {
			value = os.Expand(value, func(name string) string { return a.env[strings.TrimSuffix(name, "?")] })
		}
		if value != "" {
			settings[strings.TrimSpace(key)] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		isScope := strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		registry, err := url.Parse(settings[key])
		if isRegistry := key == "registry" || isScope; isRegistry && err == nil && registry.Host != "" {
			logins = append(logins, npmLoginsAt(registry, settings)...)
		}
	}
	return logins
}

// npmLoginsAt returns the logins that settings have for any path on a registry's host.
func npmLoginsAt(registry *url.URL, settings map[string]string) (logins []RegistryLogin) {
	const source = "their .npmrc"
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		colon := strings.LastIndex(key, ":")
		place, name := key[:max(colon, 0)], key[colon+1:]
		prefix, err := url.Parse(registry.Scheme + ":" + place)
		if err != nil || !strings.EqualFold(prefix.Host, registry.Host) {
			continue
		}
		value := settings[key]
		decoded, _ := base64.StdEncoding.DecodeString(value)
		switch name {
		case "_authToken":
			logins = append(logins,
				RegistryLogin{Prefix: prefix, Authorization: "Bearer " + value, Secrets: []string{value}, Source: source})
		case "_auth":
			user, password, _ := strings.Cut(string(decoded), ":")
			logins = append(logins, basicLogin(prefix, user, password, source))
		case "_password":
			logins = append(logins, basicLogin(prefix, settings[place+":username"], string(decoded), source))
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
	for _, source := range slices.Sorted(maps.Keys(settings)) {
		for _, index := range addressesIn(settings[source]) {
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
	var words []string
	for _, line := range a.trustedLines(cmp.Or(a.env["NETRC"], a.inHome(".netrc"))) {
		if !strings.HasPrefix(line, "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	entry := map[string]string{}
	for len(words) >= 2 && words[0] != "default" {
		key, value := words[0], strings.Trim(words[1], `"`)
		if key == "machine" && strings.EqualFold(entry["machine"], host) {
			break
		}
		if key == "machine" {
			clear(entry)
		}
		entry[key], words = value, words[2:]
	}
	if !strings.EqualFold(entry["machine"], host) {
		return "", ""
	}
	return entry["login"], entry["password"]
}
