// Package remote reads the addresses of git repositories, and says which of them the user has granted.
package remote

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/termjail/termjail/internal/network/proxy"
)

const (
	maxAddressBytes = 1000
	sshPort         = 22
	// maxNameBytes is more than most names of accounts have, and less than tokens have.
	maxNameBytes = 24
)

// A form is a way to write an address. See "Git URLs" in git-fetch(1).
type form string

const (
	httpsForm form = "https"
	httpForm  form = "http"
	sshForm   form = "ssh"
	// scpForm is USER@HOST:PATH.
	scpForm form = "scp"
)

// A Remote is the address of one repository. None of its parts can pass for an option of a program, or has a
// meaning to a shell.
type Remote struct {
	form form
	// User is the name with which to log in, if the address has one.
	User string
	// Target has no port if ssh is to choose it.
	Target proxy.Target
	// Path has no escapes, and no slash at its end. For ssh, it is as git gives it to the other side.
	Path string
}

var errNoRemote = errors.New("write a repository's address, as in https://example.com/team/app.git " +
	"or git@example.com:team/app.git")

// Parse reads an address as git does.
func Parse(address string) (Remote, error) {
	if len(address) > maxAddressBytes {
		return Remote{}, errNoRemote
	}
	if strings.Contains(address, "://") {
		return parseURL(address)
	}
	login, path, hasPath := strings.Cut(address, ":")
	isDrive := len(login) == 1
	if !hasPath || isDrive {
		return Remote{}, errNoRemote
	}
	return OverSSH(login, "", path)
}

func parseURL(address string) (Remote, error) {
	u, err := url.Parse(address)
	if err != nil || strings.ContainsAny(address, "?#") {
		return Remote{}, errNoRemote
	}
	if _, hasPassword := u.User.Password(); hasPassword {
		return Remote{}, errors.New("leave the password out of the address; " +
			"termjail gets it from git's credential helper")
	}
	switch u.Scheme {
	case "https", "http":
		if name := u.User.Username(); len(name) > maxNameBytes && !strings.Contains(name, "@") {
			return Remote{}, errors.New("leave the part before the @ out of the address, since it may be a token; " +
				"termjail gets the login from git's credential helper")
		}
		return OverHTTP(u, u.Path)
	case "ssh", "git+ssh", "ssh+git":
		r := Remote{form: sshForm, User: u.User.Username(), Path: u.Path}
		if strings.HasPrefix(r.Path, "/~") {
			r.Path = r.Path[1:]
		}
		return r.withSSHHost(u.Hostname(), u.Port())
	}
	return Remote{}, errNoRemote
}

// OverHTTP returns the repository at a path of the server that origin names.
func OverHTTP(origin *url.URL, path string) (Remote, error) {
	t, err := proxy.TargetOf(origin)
	if err != nil {
		return Remote{}, err
	}
	if origin.Scheme == "http" && !t.IsLocalhost() {
		return Remote{}, errors.New("plain http would show the credential to the network; use the https:// address")
	}
	return Remote{form: form(origin.Scheme), User: origin.User.Username(), Target: t, Path: path}.checked()
}

// OverSSH returns the repository that git asks ssh for. login is [USER@]HOST, and port may be empty.
func OverSSH(login, port, path string) (Remote, error) {
	r := Remote{form: scpForm, Path: path}
	host := login
	if user, rest, hasUser := strings.Cut(login, "@"); hasUser {
		r.User, host = user, rest
	}
	if port != "" || strings.Contains(host, ":") {
		r.form = sshForm
		if !strings.HasPrefix(path, "~") {
			r.Path = "/" + strings.TrimPrefix(path, "/")
		}
	}
	return r.withSSHHost(host, port)
}

func (r Remote) withSSHHost(host, port string) (Remote, error) {
	t, err := proxy.NewTarget(host, cmp.Or(port, strconv.Itoa(sshPort)))
	if err != nil || strings.HasPrefix(host, "-") || strings.ContainsAny(r.User, "@ ") {
		return Remote{}, errNoRemote
	}
	r.Target = t
	if port == "" {
		r.Target.Port = 0
	}
	if r.form == scpForm && len(r.Login()) == 1 { // it would be stored as a path on a drive
		return Remote{}, errNoRemote
	}
	return r.checked()
}

func (r Remote) checked() (Remote, error) {
	r.Path = strings.TrimSuffix(r.Path, "/")
	parts := strings.Split(strings.TrimPrefix(r.Path, "/"), "/")
	isNoName := func(part string) bool { return part == "" || part == "." || part == ".." }
	switch {
	case r.name() == "":
		return Remote{}, errors.New("that names a host alone; " + errNoRemote.Error())
	case slices.ContainsFunc(parts, isNoName), !isPlain(r.Path), !isPlain(r.User), strings.Contains(r.User, "/"):
		return Remote{}, errors.New("an address may have letters, digits, spaces and . _ - + ~ @ , = ( ) " +
			"in its names, and no name of dots alone")
	}
	return r, nil
}

func isPlain(text string) bool {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/ ._-+~@,=()", r)
	}
	return utf8.ValidString(text) && !strings.HasPrefix(text, "-") && !strings.ContainsFunc(text, isOdd)
}

// IsSSH reports whether git reaches the repository through ssh, and not through HTTP.
func (r Remote) IsSSH() bool { return r.form == sshForm || r.form == scpForm }

// Login returns [USER@]HOST, as ssh takes it.
func (r Remote) Login() string { return strings.TrimPrefix(r.User+"@"+r.Target.Host, "@") }

// Origin returns the scheme, the host and the port of a repository that is reached through HTTP.
func (r Remote) Origin() *url.URL { return r.Target.Origin(string(r.form)) }

// String returns the address as [Parse] reads it.
func (r Remote) String() string {
	if r.form == scpForm {
		return r.Login() + ":" + r.Path
	}
	u := r.Origin()
	if r.IsSSH() && r.Target.Port == 0 {
		u.Host = strings.TrimSuffix(net.JoinHostPort(r.Target.Host, ""), ":")
	}
	if r.User != "" {
		u.User = url.User(r.User)
	}
	u.Path = "/" + strings.TrimPrefix(r.Path, "/")
	return u.String()
}

// name returns the path without the parts that a code host lets people leave out.
func (r Remote) name() string { return strings.TrimSuffix(strings.TrimPrefix(r.Path, "/"), ".git") }

// Is reports whether two addresses are spellings of one. A server may still tell them apart, so it is the
// spelling of the grant that must be sent to it.
func (r Remote) Is(other Remote) bool {
	if r.name() != other.name() || r.Target.Host != other.Target.Host {
		return false
	}
	if r.IsSSH() && other.IsSSH() {
		return r.User == other.User && cmp.Or(r.Target.Port, sshPort) == cmp.Or(other.Target.Port, sshPort)
	}
	return r.form == other.form && r.Target.Port == other.Target.Port
}
