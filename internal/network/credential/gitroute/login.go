package gitroute

// This file gets the user's login for a repository from their credential helper. See git-credential(1).

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
)

const (
	// helperTimeout ends a helper that waits for a person.
	helperTimeout = 8 * time.Second
	// loginLifetime is how long one answer of the helper is used. One git command makes several requests.
	loginLifetime = 30 * time.Second
)

// A login is an answer of the credential helper.
type login struct {
	// authorization is the value of that header. If it is empty, err says why.
	authorization string
	err           error
	expires       time.Time
}

// loginFor returns the user's login. Without one, a public repository can still be fetched.
func (r *Route) loginFor(ctx context.Context, to remote.Remote) login {
	r.askingHelper.Lock()
	defer r.askingHelper.Unlock()
	r.mu.Lock()
	known := r.logins[to]
	r.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known
	}
	var l login
	l.authorization, l.err = r.askHelper(ctx, to)
	l.expires = time.Now().Add(loginLifetime)
	if ctx.Err() == nil {
		r.keepLogin(to, l)
	}
	return l
}

func (r *Route) keepLogin(to remote.Remote, l login) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.logins == nil {
		r.logins = map[remote.Remote]login{}
	}
	r.logins[to] = l
}

func (r *Route) askHelper(ctx context.Context, to remote.Remote) (authorization string, _ error) {
	user, err := r.Outside.User(ctx)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	answer, err := runCredential(ctx, user, "fill", "url="+to.String()+"\n\n")
	if err != nil {
		return "", err
	}
	values := map[string]string{}
	for line := range strings.Lines(answer) {
		name, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		values[name] = value
	}
	if values["oauth_refresh_token"] != "" {
		// The helper may have used up the user's earlier token to get this one. It is stored only now.
		_, _ = runCredential(ctx, user, "approve", answer) // the login works all the same
	}
	name, password := values["username"], values["password"]
	encoded := base64.StdEncoding.EncodeToString([]byte(name + ":" + password))
	r.Outside.Hide(gitCredential, encoded)
	// Some services take the token as the name, with nothing or a fixed word for the password.
	if password == "" || password == "x-oauth-basic" {
		password = name
	}
	r.Outside.Hide(gitCredential, password)
	return "Basic " + encoded, nil
}

// runCredential returns an error without the helper's own words, which may hold a secret that is not known yet.
func runCredential(ctx context.Context, user *hostenv.User, action, input string) (string, error) {
	cmd, err := user.GitCredential(ctx, action)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(input)
	answer, err := hostenv.Output(ctx, cmd)
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("their credential helper has not answered within %.0f seconds, "+
			"and may be waiting for a person", helperTimeout.Seconds())
	case err != nil:
		return "", errors.New("no credential helper in their global git settings has one that it gives without asking")
	}
	return answer, nil
}

func (l login) addTo(header http.Header) {
	if l.authorization != "" {
		header.Set("Authorization", l.authorization)
	}
}

// tryWithoutLogin repeats the first request of a fetch, whose login was rejected. If the repository is public, the
// new response takes the place of the old one, and the next requests get no login either.
func (r *Route) tryWithoutLogin(rejection *http.Response, to remote.Remote) {
	request := rejection.Request.Clone(rejection.Request.Context())
	request.Header.Del("Authorization")
	response, err := r.Client.Do(request)
	if err != nil {
		return
	}
	if response.StatusCode == http.StatusOK {
		*rejection, *response = *response, *rejection
		r.keepLogin(to, login{err: errors.New("the stored one has expired"), expires: time.Now().Add(loginLifetime)})
	}
	_ = response.Body.Close()
}

// checkAccepted returns an error if the server wants another login. Git in the jail would ask for one.
// The helper is not told to forget its own: that is for the user's git to do.
func (r *Route) checkAccepted(response *http.Response, to remote.Remote, l login) error {
	if response.StatusCode != http.StatusUnauthorized {
		return nil
	}
	r.keepLogin(to, login{})
	const wayOut = "Ask the user to run git fetch once in a terminal of their own, so that their credential helper " +
		"stores a login. Then try again."
	if l.err != nil {
		return forward.Fail(fmt.Sprintf("%s needs the user's login, and %v.", to, l.err), wayOut)
	}
	return forward.Fail(to.String()+" has not accepted the user's login, which may have expired.", wayOut)
}
