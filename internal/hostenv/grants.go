package hostenv

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// programFolders are the names of the folders in which an installation keeps its programs.
var programFolders = []string{"bin", "cmd", "scripts", "condabin"}

// installationMarkers show that the folder above a program folder is a single installation, whose
// programs need the rest of it. Without one, that folder may hold anything, and is not granted.
var installationMarkers = []string{
	"conda-meta", "pyvenv.cfg", "pkg/tool", "lib/modules", "include/node", "lib/rustlib", "mingw64", "python.exe",
}

// installationCredentials are the files that may hold a password in an installation found on the PATH.
var installationCredentials = slices.Concat([]string{"etc/npmrc", "pip.conf"}, condaCredentials)

// wslDrive matches the folders through which WSL puts the programs of Windows on the PATH.
var wslDrive = regexp.MustCompile(`^/mnt/[a-z](/|$)`)

// toolGrants is what a jail needs so that the user's toolchains work in it.
type toolGrants struct {
	readable, denied []string
	// env holds the variables that tell each toolchain where it is.
	env environment
}

// findTools looks for the known toolchains, the programs on the PATH and the shell.
func (b *builder) findTools() toolGrants {
	tools := toolGrants{env: environment{}}
	for _, chain := range toolchains {
		b.grantToolchain(&tools, chain.onThisSystem())
	}
	for _, dir := range filepath.SplitList(b.env["PATH"]) {
		if b.grant(&tools.readable, dir) {
			b.grantInstallationOf(&tools, dir)
			b.grantLinkedPrograms(&tools, dir)
		}
	}
	b.grant(&tools.readable, b.opts.Shell.Path)

	// Cargo needs a home that it can write, so commands get a private one. The real one can still lie
	// in a granted folder, as /usr/local/cargo does.
	b.deny(&tools, b.folder("CARGO_HOME", ".cargo"), "credentials", "credentials.toml")
	return tools
}

func (b *builder) grantToolchain(tools *toolGrants, install installation) {
	for _, root := range b.rootsOf(install) {
		granted := b.grant(&tools.readable, root)
		// A root in a writable folder, such as a project's virtual environment, needs no grant.
		if !granted && !paths.WithinAny(paths.Real(root), b.writable) {
			continue
		}
		if install.variable != "" && tools.env[install.variable] == "" {
			tools.env[install.variable] = root
		}
		b.deny(tools, root, install.credentials...)
	}
}

// rootsOf returns the absolute paths at which a toolchain may be installed.
func (a *account) rootsOf(install installation) []string {
	if root := a.env[install.variable]; filepath.IsAbs(root) {
		return []string{filepath.Clean(root)}
	}
	roots := make([]string, len(install.roots))
	for i, root := range install.roots {
		switch top, rest, _ := strings.Cut(root, "/"); top {
		case "$data":
			roots[i] = filepath.Join(a.folder("XDG_DATA_HOME", ".local/share"), rest)
		case "$config":
			roots[i] = a.inConfigHome(rest)
		default:
			roots[i] = a.inHome(root)
		}
	}
	return roots
}

// grantLinkedPrograms grants the programs that the links in dir lead to, if dir is in the home folder.
// Installers often put only a link in a folder such as ~/.local/bin.
func (b *builder) grantLinkedPrograms(tools *toolGrants, dir string) {
	if !paths.Within(dir, b.home) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		link := filepath.Join(dir, entry.Name())
		if entry.Type() != fs.ModeSymlink || !isExecutableFile(link) {
			continue
		}
		target := paths.Real(link)
		if paths.WithinAny(target, tools.readable) || paths.WithinAny(target, b.platform.System) {
			continue
		}
		if b.grant(&tools.readable, link) {
			b.grantInstallationOf(tools, filepath.Dir(target))
		}
	}
}

func isExecutableFile(path string) bool {
	const ownerExecutes = 0o100
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&ownerExecutes != 0
}

// grantInstallationOf grants what the programs in dir need from the folder above it.
func (b *builder) grantInstallationOf(tools *toolGrants, dir string) {
	prefix := filepath.Dir(filepath.Clean(dir))
	isProgramFolder := slices.Contains(programFolders, strings.ToLower(filepath.Base(dir)))
	if !isProgramFolder || paths.WithinAny(prefix, b.platform.System) {
		return
	}
	if containsAny(prefix, installationMarkers) && b.grant(&tools.readable, prefix) {
		b.deny(tools, prefix, installationCredentials...)
		return
	}
	// The programs of "npm install --global" have their code here.
	b.grant(&tools.readable, filepath.Join(prefix, "lib/node_modules"))
	if prefix == b.inHome(".local") {
		// The programs of "pip install --user" have their code here.
		for _, site := range globIn(prefix, "lib/python3*") {
			if b.grant(&tools.readable, site) {
				tools.env["PYTHONUSERBASE"] = prefix
			}
		}
	}
}

// grant adds path to readable if that is safe and needed, and reports whether commands can then read it.
func (b *builder) grant(readable *[]string, path string) bool {
	target, ok := b.resolveGrant(path)
	if !ok {
		return false
	}
	path = filepath.Clean(path)
	inSystem := paths.WithinAny(path, b.platform.System) && paths.WithinAny(target, b.platform.System)
	// A home folder is denied even if it lies in a system folder, so what is in it needs its own grant.
	alreadyReadable := inSystem && !paths.Within(target, paths.Real(b.home))
	if !alreadyReadable && !slices.Contains(*readable, path) {
		*readable = append(*readable, path)
	}
	return true
}

// resolveGrant returns what path leads to, and whether it is safe to let commands read that. It must
// exist on this system, must not have been chosen by a command, and must be neither too broad nor a link to keys.
func (a *account) resolveGrant(path string) (target string, ok bool) {
	if !filepath.IsAbs(path) {
		return "", false
	}
	path = filepath.Clean(path)
	if wslDrive.MatchString(path) || paths.IsRemote(path) {
		return "", false
	}
	target, _, err := paths.Follow(path)
	leadsToKeys := target != path && isAmongCredentials(target, a.home)
	if err != nil || a.isExposed(path) || a.isTooBroad(target) || leadsToKeys {
		return "", false
	}
	return target, true
}

// isTooBroad reports whether dir, whose links are resolved, holds far more than tools.
func (a *account) isTooBroad(dir string) bool {
	home := paths.Real(a.home)
	l := systemLayout()
	switch parent := filepath.Dir(dir); {
	case isRoot(dir), paths.Within(home, dir):
		return true
	case slices.Contains(l.shared, dir), slices.Contains(l.systemParents, dir):
		return true
	case parent == "/home", parent == "/run/user": // some user's home folder, or the folder of their sockets
		return true
	case paths.WithinAny(dir, []string{"/proc", "/dev/pts"}): // other processes, and their terminals
		return true
	}
	return slices.ContainsFunc(sharedHomeFolders, func(name string) bool {
		return dir == paths.Real(filepath.Join(home, name))
	})
}

// deny keeps commands from reading what the globs match beneath root. It skips a root that commands
// can write: its content is theirs anyway, and with a link there they could have anything denied.
func (a *account) deny(tools *toolGrants, root string, globs ...string) {
	if len(globs) == 0 || a.isExposed(root) {
		return
	}
	for _, glob := range globs {
		tools.denied = append(tools.denied, globIn(root, glob)...)
	}
}
