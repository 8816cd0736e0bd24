// Package token puts the real value in the place of a placeholder, in requests to one host. It also adds the
// user's login to the downloads from a package registry.
package token

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/proxy"
)

// maxEnvFileBytes bounds what is read of the workspace's .env.
const maxEnvFileBytes = 1 << 20

// A Token is a value of --credential. It holds the credential's name, and not its value.
type Token struct {
	Name string
	// Target is the one host and port that gets the value.
	Target proxy.Target
	// Path, if set, is the only path that gets it, with those beneath. It has no slash at its end.
	Path string
}

var variableName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`) })

// Parse reads NAME=HOST[:PORT][/PATH]. The host may be written as a URL.
func Parse(text string) (Token, error) {
	const form = "write the name of a variable and its host, as in API_KEY=api.example.com or " +
		"API_KEY=api.example.com:8443/v1, and not the key itself"
	name, address, _ := strings.Cut(strings.TrimSpace(text), "=")
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || !variableName().MatchString(name) || strings.ContainsAny(address, "?#*") || u.User != nil {
		return Token{}, errors.New(form)
	}
	t := Token{Name: name, Path: strings.TrimSuffix(u.Path, "/")}
	t.Target, err = proxy.TargetOf(u)
	// A key that is given by mistake would pass for a name of one word.
	isOneWord := !strings.ContainsAny(u.Host, ".:") && !t.Target.IsLocalhost()
	switch {
	case err != nil:
		return Token{}, errors.New(form)
	case isOneWord:
		return Token{}, errors.New(form + ". A host whose name has no dot needs its port, as in intranet:443")
	case u.Scheme == "http" && !t.Target.IsLocalhost():
		return Token{}, errors.New("plain http would show the credential to the network; name a host that has https")
	case t.Path != "" && !forward.HasPlainPath(u):
		return Token{}, errors.New("the path must have no // and no name of dots alone")
	}
	return t, nil
}

// String returns the token as [Parse] reads it.
func (t Token) String() string { return t.Name + "=" + t.Place() }

// Place returns where the value may be sent, as HOST[:PORT][/PATH].
func (t Token) Place() string {
	u := t.Target.Origin("https")
	u.Path = t.Path
	if !strings.ContainsAny(u.Host, ".:") {
		u.Host = t.Target.String()
	}
	return u.Host + u.EscapedPath()
}

// processSecret makes the placeholders of this process unguessable. Where commands share the user's localhost,
// other programs can reach the proxy, and only the placeholder keeps them from using the credential.
var processSecret = sync.OnceValue(rand.Text)

// Placeholder returns what commands have in the place of the value.
func (t Token) Placeholder() string {
	sum := sha256.Sum256([]byte(processSecret() + t.Name))
	return fmt.Sprintf("termjail-placeholder-%x", sum[:16])
}

// value returns the server's variable of the token's name, or else that key of the workspace's .env.
func (t Token) value(workspace string) (string, error) {
	value := strings.TrimSpace(os.Getenv(t.Name))
	if value == "" {
		for _, entry := range dotenv.Parse(readEnvFile(workspace)) {
			if entry.Key == t.Name {
				value = strings.TrimSpace(entry.Value)
			}
		}
	}
	switch {
	case value == "":
		return "", forward.Fail("The credential "+t.Name+" has no value, so the request was not sent.",
			"Ask the user to add it to the .env at the top of the workspace, which takes effect at once, "+
				"or to set that variable where termjail is started. A .env that is a link must stay in the workspace.")
	case strings.ContainsAny(value, "\r\n\x00"):
		return "", forward.Fail("The value of " + t.Name + " has several lines, so it cannot be sent in a header.")
	}
	return value, nil
}

// readEnvFile follows no link out of the workspace, since a command may have made it. It returns nothing if
// the file cannot be read.
func readEnvFile(workspace string) []byte {
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil
	}
	defer root.Close()
	file, err := root.OpenFile(".env", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, maxEnvFileBytes))
	return content
}

// isWithin reports whether the path of a URL is a granted one, or lies beneath it. An empty one covers all.
func isWithin(u *url.URL, granted string) bool {
	if granted == "" {
		return true
	}
	// The escaped forms are compared, since some servers take %2F for a part of a name.
	escaped := (&url.URL{Path: granted}).EscapedPath()
	return forward.HasPlainPath(u) && strings.HasPrefix(u.EscapedPath()+"/", escaped+"/")
}
