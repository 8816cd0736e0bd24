package access

// This file lists the places that no question grants. To add one, add it to a table here. The places of
// credentials are in internal/hostenv/sensitive.go.

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/install/hosts"
)

const onWindows = runtime.GOOS == "windows"

// ordinaryFolders, in the home folder, hold the user's own files.
var ordinaryFolders = []string{"Desktop", "Documents", "Downloads"}

// dataFolders, in the home folder, lie among programs' own files, but hold caches or the user's cloud drives.
var dataFolders = []string{
	".cache", "Library/Caches", "AppData/Local/Temp", "Library/CloudStorage", "Library/Mobile Documents",
}

// desktopFiles, in the home folder, let a program use the user's screen, keyboard or session.
var desktopFiles = []string{".Xauthority", ".ICEauthority", ".dbus", ".vnc", ".config/tigervnc"}

// desktopFolders have the sockets of the display and of the session's services.
var desktopFolders = []string{"/tmp/.X11-unix", "/tmp/.ICE-unix", "/run/user", "/run/dbus", "/mnt/wslg"}

// desktopVariables name more of both, if their value is an absolute path.
var desktopVariables = []string{"XAUTHORITY", "ICEAUTHORITY", "XDG_RUNTIME_DIR", "WAYLAND_DISPLAY"}

// startUpFiles, in the home folder, are run or obeyed by a shell, git, an editor or the desktop as it starts.
// Most would be refused anyway, as programs' own files. They are listed because they can be links into an
// ordinary folder, or be git work trees.
var startUpFiles = []string{
	".profile", ".bashrc", ".bashrc.d", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".bash_it",
	".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".oh-my-zsh", ".zprezto", ".cshrc", ".tcshrc", ".kshrc",
	".login", ".config/fish", ".config/nushell", ".config/powershell", ".config/direnv", ".tmux.conf", ".tmux",
	".nvm", ".pyenv", ".rbenv", ".asdf", ".fzf", ".cargo/env", "bin", ".local/bin",
	".gitconfig", ".config/git", ".vimrc", ".vim", ".config/nvim", ".emacs", ".emacs.d",
	".xinitrc", ".xprofile", ".xsession", ".xsessionrc", ".pam_environment", ".config/environment.d",
	".config/autostart", ".config/systemd", ".local/share/systemd", ".local/share/applications",
	".local/share/dbus-1", "Library/LaunchAgents", "AppData/Roaming/Microsoft/Windows/Start Menu",
}

// startUpVariables name more such files or folders.
var startUpVariables = []string{"ZDOTDIR", "BASH_ENV", "ENV", "GIT_CONFIG_GLOBAL"}

// projectControls are the protected files of a project from which hosts start their servers and hooks, and
// termjail takes its rules. With one of these, a command could change how the jail itself is started.
var projectControls = []string{
	".terminalmcp", ".mcp.json", ".vscode/mcp.json", ".vs/mcp.json", ".cursor/mcp.json", ".roo/mcp.json",
	".claude/settings.json", ".claude/settings.local.json", ".codex/config.toml", ".gemini/settings.json",
	".zed/settings.json", ".continue/mcpServers", "opencode.json", "opencode.jsonc",
}

var (
	// drive matches where a whole disk is mounted, and the folder of a disk that holds the home folders.
	drive = regexp.MustCompile(
		`^(/mnt/[a-z]|/Volumes/[^/]+|(/run)?/media/[^/]+|/run/media/[^/]+/[^/]+|/System/Volumes(/[^/]+)?)(/Users)?$`)
	// someHome matches the start of a path in anyone's home folder, including one of Windows as WSL sees it.
	someHome = regexp.MustCompile(
		`^(?i)(/root|/home/[^/]+|([a-z]:|/mnt/[a-z]|/Volumes/[^/]+|/System/Volumes/Data)?/Users/[^/]+)(/|$)`)
)

// A place is a file or folder that no question grants, nor anything in it, nor a folder that holds it.
// It need not exist, since it may be made after the grant.
type place struct {
	path string
	harm Harm
	// what says what is there, as in "where termjail keeps its own files".
	what string
	// isReadable is set if only a grant to write is refused.
	isReadable bool
	// isProtected is set if the jail protects the place in a folder that holds it, which can thus be granted.
	isProtected bool
}

// placesFor returns the places of the system, and those of a home folder.
func (j *Judge) placesFor(home string) (places []place) {
	if known, isKnown := j.places[home]; isKnown {
		return known
	}
	resolved := resolver{}
	add := func(kind place, list ...string) {
		for _, path := range list {
			if filepath.IsAbs(path) && !paths.IsRemote(path) {
				kind.path = resolved.resolve(filepath.Clean(path))
				places = append(places, kind)
			}
		}
	}
	const own = "where termjail keeps its own files"
	add(place{harm: OffLimits, what: own}, j.policy.StateDir, j.policy.SharedDir)
	add(place{harm: Credentials, what: "where credentials are kept"},
		hostenv.CredentialPlaces(home)...)
	for _, host := range hosts.All(home) {
		add(place{harm: Credentials, what: "the settings of " + host.Title}, host.Files()...)
		add(place{harm: WayOut, what: "the settings of " + host.Title, isReadable: true}, host.Files()...)
	}
	add(place{harm: WayOut, what: "which gives control of the user's screen or session"},
		slices.Concat(desktopFolders, inFolder(home, desktopFiles), valuesOf(desktopVariables), busValues("path"))...)
	add(place{harm: WayOut, what: "which programs outside the jail run or obey", isReadable: true},
		slices.Concat(inFolder(home, startUpFiles), valuesOf(startUpVariables), []string{"/var/spool/cron"})...)
	const profiles = "from which PowerShell runs the user's profile"
	add(place{harm: WayOut, what: profiles, isReadable: true, isProtected: true}, hostenv.PowerShellFolders()...)
	if strings.HasPrefix(home, "/mnt/") { // a home folder of Windows, as WSL sees it
		add(place{harm: Unjudged, what: profiles, isReadable: true},
			inFolder(home, []string{"Documents/PowerShell", "Documents/WindowsPowerShell"})...)
	}
	add(place{harm: WayOut, what: "which termjail obeys or protects", isReadable: true}, j.policy.ProtectedPaths...)
	program, _ := os.Executable()
	add(place{harm: WayOut, what: "termjail's own program", isReadable: true}, program)
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		add(place{harm: Unjudged, what: "from which the user's programs are run", isReadable: true}, dir)
	}
	j.places[home] = places
	return places
}

// A resolver is [paths.Real] for many clean paths, most of which are missing and share their folders.
type resolver map[string]string

func (r resolver) resolve(path string) string {
	switch dir := filepath.Dir(path); {
	case r[path] != "":
	case dir == path || paths.Taken(path):
		r[path] = paths.Real(path)
	default:
		r[path] = filepath.Join(r.resolve(dir), filepath.Base(path))
	}
	return r[path]
}

func inFolder(dir string, names []string) (list []string) {
	for _, name := range names {
		list = append(list, filepath.Join(dir, name))
	}
	return list
}

func valuesOf(variables []string) (values []string) {
	for _, name := range variables {
		values = append(values, os.Getenv(name))
	}
	return values
}

// busValues returns the values of a key in the addresses of the session bus, such as unix:path=/run/bus,guid=1.
func busValues(key string) (values []string) {
	isSeparator := func(r rune) bool { return strings.ContainsRune(":,;", r) }
	for _, pair := range strings.FieldsFunc(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), isSeparator) {
		if value, found := strings.CutPrefix(pair, key+"="); found {
			values = append(values, value)
		}
	}
	return values
}
