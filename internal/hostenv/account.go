package hostenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/jail"
)

// An account is the user's home folder and environment, together with what is needed to tell which
// of the user's files a jail's commands may have changed.
type account struct {
	// home is the user's real home folder.
	home string
	// privateHome is the home folder that commands get instead.
	privateHome string
	// writable lists, with links resolved, the folders whose content a command may choose.
	writable []string
	// formerlyWritable has those of earlier policies too.
	formerlyWritable grantPeriods
	// hidden lists, with links resolved, the paths that the user has put out of commands' reach.
	hidden []string
	// env holds the user's variables: this process's, completed by those of a login.
	env environment
}

// newAccount may wait for the user's login shell.
func newAccount(ctx context.Context, p *jail.Policy) (*account, error) {
	home, err := Home()
	if err != nil {
		return nil, err
	}
	a := &account{
		home:        home,
		privateHome: paths.Real(p.Home()),
		writable:    writableFolders(p),
		hidden:      paths.RealAll(p.Deny),
		env:         parseEnvironment(os.Environ()),
	}
	if a.formerlyWritable, err = updateGrantPeriods(p); err != nil {
		return nil, fmt.Errorf("writing in the state folder: %w", err)
	}
	if err := a.addLoginVariables(ctx, p.StateDir); err != nil {
		return nil, err
	}
	return a, nil
}

// Home returns the user's real home folder, even if this program was started with no environment.
func Home() (string, error) {
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		return filepath.Clean(home), nil
	}
	if u, err := user.Current(); err == nil && filepath.IsAbs(u.HomeDir) {
		return filepath.Clean(u.HomeDir), nil
	}
	return "", errors.New("the home folder is unknown; set HOME to an absolute path")
}

// isExposed reports whether a command may have chosen what an absolute path names.
func (a *account) isExposed(path string) bool {
	return Exposed(path, a.writable...) || a.formerlyWritable.mayHaveChosen(path)
}

// touchesHidden reports whether a path lies in one that the user has hidden, or holds one. Commands get no copy
// of such a file, and no view of such a folder.
func (a *account) touchesHidden(path string) bool {
	path = paths.Real(path)
	return slices.ContainsFunc(a.hidden, func(hidden string) bool {
		return paths.Within(path, hidden) || paths.Within(hidden, path)
	})
}

// isTrusted reports whether path is absolute, and no command can have chosen what it names.
func (a *account) isTrusted(path string) bool { return filepath.IsAbs(path) && !a.isExposed(path) }

// inHome returns the absolute form of a path from the user's home folder.
func (a *account) inHome(path string) string { return filepath.Join(a.home, path) }

// folder returns the folder that a variable names, or else fallback, a path from the home folder.
func (a *account) folder(variable, fallback string) string {
	if dir := a.env[variable]; filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return a.inHome(fallback)
}

// inConfigHome returns the absolute form of a path from the user's XDG config folder.
func (a *account) inConfigHome(path string) string {
	return filepath.Join(a.folder("XDG_CONFIG_HOME", ".config"), path)
}

// trustedText returns the content of one of the user's files, as UTF-8. It returns "" if the file cannot
// be read, if commands can write it, or if the user has hidden it.
func (a *account) trustedText(file string) string {
	if !paths.Exists(file) || !a.isTrusted(file) || a.touchesHidden(file) {
		return ""
	}
	content, _ := readSmall(file)
	return text.Decode([]byte(content))
}

// trustedLines returns the lines of trustedText, without the space around them.
func (a *account) trustedLines(file string) (lines []string) {
	for line := range strings.Lines(a.trustedText(file)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}
