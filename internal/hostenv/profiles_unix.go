//go:build unix

package hostenv

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// profiles lists the files and folders that the usual shells run when they start.
func (a *account) profiles() []string {
	files := []string{
		"/etc/profile", "/etc/profile.d", "/etc/bash.bashrc", "/etc/bashrc",
		"/etc/zsh", "/etc/zprofile", "/etc/paths.d", "/etc/fish",
	}
	for _, name := range []string{".profile", ".bash_profile", ".bash_login", ".bashrc", ".bash_aliases", ".zshenv"} {
		files = append(files, a.inHome(name))
	}
	for _, name := range []string{".zshenv", ".zprofile", ".zshrc", ".zlogin"} {
		files = append(files, filepath.Join(a.folder("ZDOTDIR", ""), name))
	}
	fish := a.inConfigHome("fish")
	files = append(files, filepath.Join(fish, "config.fish"), filepath.Join(fish, "fish_variables"))
	return slices.Concat(files, globIn(fish, "conf.d/*"), globIn(a.home, ".bashrc.d/*"))
}

// isSafeToRun reports whether the login shell, which runs outside the jail, would run nothing that a
// command can write. It judges by reading the profiles, and does not follow what those source in turn.
func (a *account) isSafeToRun(shell string, profiles []string) bool {
	home := paths.Real(a.home)
	// spellings holds the text by which a profile would name each writable folder.
	var spellings []string
	for _, dir := range a.writable {
		if dir == a.privateHome {
			continue
		}
		if isUsedByProfiles(dir, home) {
			return false
		}
		if rest, inHome := strings.CutPrefix(dir, home+"/"); inHome {
			spellings = append(spellings, "/"+rest) // this may follow ~, $HOME or the full path
		} else {
			spellings = append(spellings, dir)
		}
	}
	if slices.ContainsFunc(profiles, a.isExposed) || a.isExposed(shell) {
		return false
	}
	return !slices.ContainsFunc(profiles, func(file string) bool {
		script, _ := readSmall(file)
		return mentionsAny(script, spellings)
	})
}

// isUsedByProfiles reports whether dir is of a kind from which profiles source files or run programs,
// often without naming it. The work trees that coding agents keep in their dot folders are not.
func isUsedByProfiles(dir, home string) bool {
	if paths.WithinAny(dir, []string{"/etc", "/usr/local/bin"}) {
		return true
	}
	rest, inHome := strings.CutPrefix(dir, home+"/")
	if !inHome || strings.Contains(rest, "/worktrees/") {
		return false
	}
	return strings.HasPrefix(rest, ".") || paths.Within(rest, "bin")
}

// mentionsAny reports whether a script names one of the folders, other than in a comment or an alias.
// It searches the text and does not parse it, since the script may be for fish or any other shell.
func mentionsAny(script string, folders []string) bool {
	// After any other character, the folder's name is only the start of a longer one.
	const nameEnders = "/:;\"' \t)}"
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "alias ") {
			continue
		}
		for _, folder := range folders {
			for _, after := range strings.Split(line, folder)[1:] {
				if after == "" || strings.ContainsAny(after[:1], nameEnders) {
					return true
				}
			}
		}
	}
	return false
}

// documentFolders returns nothing, since only on Windows does a shell keep its profile among the documents.
func documentFolders() []string { return nil }
