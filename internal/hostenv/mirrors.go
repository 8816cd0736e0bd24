package hostenv

import (
	"log/slog"
	"maps"
	"path"
	"slices"

	"github.com/termjail/termjail/internal/hostenv/mirrors"
)

// publicRegistries are allowed by "--network packages", besides those of npm, Go and Cargo.
var publicRegistries = []string{
	"https://pypi.org", "https://files.pythonhosted.org",
	"https://repo.maven.apache.org", "https://repo1.maven.org",
	"https://plugins.gradle.org", "https://plugins-artifacts.gradle.org", "https://services.gradle.org",
	"https://api.nuget.org",
	"https://rubygems.org", "https://index.rubygems.org",
	"https://conda.anaconda.org", "https://repo.anaconda.com",
}

// mirrorSettings returns, by its place, what commands get of each settings file of a package manager.
// That is empty for a file that is missing, or that commands can write.
func (a *account) mirrorSettings() (settings map[string]string, unreadable []string) {
	settings = map[string]string{}
	for _, file := range mirrors.Files {
		for _, place := range file.Places {
			var err error
			if settings[place], err = file.Filter(a.trustedText(a.locate(place))); err != nil {
				unreadable = append(unreadable, a.locate(place))
			}
		}
	}
	return settings, unreadable
}

// addMirrors puts the user's mirrors in the private home, and returns the variables that name others.
func (b *builder) addMirrors() environment {
	settings, unreadable := b.mirrorSettings()
	for _, file := range unreadable {
		// The parser's message is left out, since it may quote a password.
		slog.Warn("commands do not get the mirrors in this file until its syntax is corrected", "file", file)
	}
	for place, content := range settings {
		if !path.IsAbs(place) {
			b.copyToHome(place, content)
		}
	}
	env := environment{}
	env.copyFrom(b.env, mirrors.Variables...)
	for name, value := range env {
		env[name] = mirrors.WithoutSecrets(value)
	}
	return env
}

// addMirrors adds the servers that the user's settings files name, and those in the variables of commands.
func (n *Network) addMirrors(user *account, commandEnv environment) {
	settings, _ := user.mirrorSettings()
	for _, name := range mirrors.Variables {
		settings[name] = commandEnv[name]
	}
	for _, place := range slices.Sorted(maps.Keys(settings)) {
		var online []string
		if path.Dir(place) == ".cargo" {
			online = []string{cargoOnline}
		}
		for _, server := range mirrors.Servers(settings[place]) {
			n.addRegistry(server, online...)
		}
	}
}
