package access

// This file reads a request in the ways that a model may write it.

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/proxy"
)

// readRequest returns a request as the grant that the user would type.
func readRequest(cfg *config.Config, cwd, setting, value string) (config.Grant, error) {
	g := config.Grant{Setting: strings.ReplaceAll(strings.ToLower(strings.Trim(setting, "- \t\r\n")), "_", "-")}
	const maxSettingBytes = 100
	known := config.Grantable()
	switch {
	case !slices.Contains(known, g.Setting):
		return g, fmt.Errorf("%s cannot be asked for; the setting is one of %s",
			quote.Short(setting, maxSettingBytes), strings.Join(known, ", "))
	case strings.TrimSpace(value) == "":
		return g, errEmpty
	case len(value) > maxValueBytes:
		return g, fmt.Errorf("the value is over %d bytes long; ask for one path, host or port", maxValueBytes)
	case strings.ContainsRune(value, 0):
		return g, errors.New("the value holds a NUL character; leave that out")
	case g.Setting == allowDomain && len(strings.Fields(value)) > 1:
		return g, errors.New("the value has several words; give one host, and say the rest in the reason")
	}
	cwd = cmp.Or(cwd, cfg.Workspace[0])
	var err error
	switch g.Setting {
	case workspace, allowRead, allowWrite:
		g.Value = absolute(cwd, value)
	case reveal, useSecret, unprotect:
		g.Value, err = readGlob(cfg, cwd, g.Setting, strings.TrimSpace(value))
	case allowDomain:
		g.Value = readHost(strings.TrimSpace(value))
	case gitRemote, gitPush:
		g.Value = strings.TrimSpace(value)
	default:
		g.Value = readPort(strings.TrimSpace(value))
	}
	return g, err
}

// droppedByWindows matches the dots and spaces at the end of a name, which Windows ignores.
var droppedByWindows = regexp.MustCompile(`([^./\\ ])[. ]+([/\\]|$)`)

// absolute returns the path that a value names. Space around it is dropped, unless a file has that name.
func absolute(cwd, value string) string {
	resolve := func(text string) string {
		if home, err := hostenv.Home(); err == nil && startsAtHome(text) {
			return filepath.Join(home, text[1:])
		}
		return paths.From(cwd, paths.Plain(text))
	}
	if onWindows {
		value = droppedByWindows.ReplaceAllString(value, "$1$2")
	}
	if exact := resolve(value); paths.IsRemote(exact) || paths.Taken(exact) {
		return exact
	}
	return resolve(strings.TrimSpace(value))
}

func startsAtHome(text string) bool {
	return text == "~" || strings.HasPrefix(filepath.ToSlash(text), "~/")
}

// readGlob returns the value for a setting that takes globs. A file that the value names from cwd is given
// by its absolute path, unless the value means that file as a glob too.
func readGlob(cfg *config.Config, cwd, setting, value string) (string, error) {
	path := absolute(cwd, value)
	if paths.IsRemote(path) {
		refusal := refuse(Unjudged, onAnotherMachine)
		refusal.Grant = config.Grant{Setting: setting, Value: value}
		return "", refusal
	}
	glob := filepath.ToSlash(value)
	isName := !strings.Contains(strings.TrimSuffix(glob, "/"), "/")
	isAtTop := paths.Equal(paths.Real(cwd), cfg.Workspace[0]) && !slices.Contains(strings.Split(glob, "/"), "..")
	_, statErr := os.Lstat(path)
	switch {
	case filepath.IsAbs(value), startsAtHome(value):
		return path, nil
	case statErr == nil && strings.ContainsAny(glob, wildcards), statErr == nil && !isAtTop:
		return path, nil
	case setting == unprotect && isName:
		// A bare name would also match in every other folder, such as .git.
		return "./" + glob, nil
	default:
		return value, nil
	}
}

// readHost takes the host and the port from a URL.
func readHost(value string) string {
	if strings.Contains(value, "/") && !strings.Contains(value, "://") {
		value = "https://" + value
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		return u.Host
	}
	return value
}

// readPort takes the port from an address or a URL on localhost.
func readPort(value string) string {
	address := readHost(value)
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return value
	}
	rule, _ := proxy.ParseRule(address) // the zero rule has no local ports
	if host == "" || host == "0.0.0.0" || rule.LocalPorts() != nil {
		return port
	}
	return value
}
