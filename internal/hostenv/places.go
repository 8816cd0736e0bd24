package hostenv

import (
	"path"
	"path/filepath"
	"strings"
)

// A place is where a tool looks for something by default, as a path with slashes from the home folder.
// Commands have everything at its place in the private home.

// placeVariables gives, for a place, the variable with which the user can keep it somewhere else.
// Commands do not get these variables.
var placeVariables = map[string]string{
	".cache":               "XDG_CACHE_HOME",
	".config":              "XDG_CONFIG_HOME",
	".local/share":         "XDG_DATA_HOME",
	"AppData/Local":        "LOCALAPPDATA",
	"AppData/Roaming":      "APPDATA",
	".cache/node/corepack": "COREPACK_HOME",
	".cache/pip":           "PIP_CACHE_DIR",
	".cache/pre-commit":    "PRE_COMMIT_HOME",
	".cache/uv":            "UV_CACHE_DIR",
	".cargo":               "CARGO_HOME",
	".condarc":             "CONDARC",
	".config/pip/pip.conf": "PIP_CONFIG_FILE",
	".config/uv/uv.toml":   "UV_CONFIG_FILE",
	".gradle":              "GRADLE_USER_HOME",
	".local/share/pnpm":    "PNPM_HOME",
	"Library/pnpm":         "PNPM_HOME",
	".nuget/packages":      "NUGET_PACKAGES",
}

// locate returns the absolute path at which the user has what belongs at a place. It returns a path
// that starts with a slash as it is.
func (a *account) locate(place string) string {
	if path.IsAbs(place) {
		return place
	}
	for top := place; top != "."; top = path.Dir(top) {
		if dir := a.env[placeVariables[top]]; filepath.IsAbs(dir) {
			return filepath.Join(dir, strings.TrimPrefix(place, top))
		}
	}
	return a.inHome(place)
}
