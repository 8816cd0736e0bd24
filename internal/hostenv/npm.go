package hostenv

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/hostenv/mirrors"
	"github.com/termjail/termjail/jail"
)

const publicNPMRegistry = "https://registry.npmjs.org"

// npmKeys are the user's settings that commands get, besides the registry of each scope. They change
// what an install does, and hold no secret.
var npmKeys = []string{
	"registry", "legacy-peer-deps", "install-strategy", "ignore-scripts", "engine-strict", "save-exact", "save-prefix",
	"omit-lockfile-registry-resolved", "min-release-age",
}

// npmSettings is what commands get of the user's npmrc files. The files themselves hold tokens.
type npmSettings struct {
	// lines have the form KEY=VALUE. The last one for a key wins.
	lines []string
	// cache, caFile and pnpmStore are the paths that the user has set, if any.
	cache, caFile, pnpmStore string
}

// npmSettings reads npm's files and variables. It does not run npm.
func (a *account) npmSettings() npmSettings {
	s := parseNPMSettings(a.npmLines())
	s.cache, s.caFile = a.expandTilde(s.cache), a.expandTilde(s.caFile)
	return s
}

// isScopeRegistry reports whether a key of npm's has the form @SCOPE:registry.
func isScopeRegistry(key string) bool {
	return strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
}

func parseNPMSettings(lines []string) (s npmSettings) {
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		value = mirrors.WithoutSecrets(strings.Trim(value, "\"' \t"))
		// A line break would let the rest of the line pass as another setting.
		if value == "" || strings.ContainsAny(key+value, "\r\n") {
			continue
		}
		switch {
		case key == "cache":
			s.cache = value
		case key == "cafile":
			s.caFile = value
		case key == "store-dir":
			s.pnpmStore = value
		case strings.ContainsAny(value, "@$?"):
			// The value may still hold a password, or name a variable that does.
		case isScopeRegistry(key) || slices.Contains(npmKeys, key):
			s.lines = append(s.lines, key+"="+value)
		}
	}
	return s
}

// npmLines returns the user's settings in rising order of precedence: the global npmrc of the first
// Node on the PATH, the user's own npmrc, and the variables.
func (a *account) npmLines() []string {
	var lines []string
	for _, dir := range filepath.SplitList(a.env["PATH"]) {
		if node := filepath.Join(dir, "node"); paths.Exists(node) {
			lines = a.trustedLines(filepath.Join(paths.Real(node), "../../etc/npmrc"))
			break
		}
	}
	lines = append(lines, a.trustedLines(a.inHome(".npmrc"))...)
	for _, key := range []string{"registry", "cache"} {
		lines = append(lines, key+"="+cmp.Or(a.env["npm_config_"+key], a.env["NPM_CONFIG_"+strings.ToUpper(key)]))
	}
	return lines
}

func (a *account) expandTilde(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~"); inHome {
		return a.home + rest
	}
	return path
}

// asNpmrc returns the content of npm's global config file, which every other npmrc overrides.
func (s npmSettings) asNpmrc(network jail.Network) string {
	lines := append([]string{"update-notifier=false"}, s.lines...)
	if network == jail.NetworkOff {
		// Without these, npm keeps trying the registry for over a minute.
		lines = append(lines, "prefer-offline=true", "fetch-retries=0", "audit=false")
	}
	return strings.Join(lines, "\n") + "\n"
}

// npmrcName returns the name of that file in defaultsFolder. The name depends on the network mode, since
// servers in different modes may share a workspace.
func npmrcName(network jail.Network) string { return "npmrc-" + strconv.Itoa(int(network)) }
