package token

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/proxy"
)

// registryCredential names a registry's login in markers and in the audit log.
const registryCredential = "registry"

// packageExtensions end the names of the files that package managers check.
var packageExtensions = []string{".tgz", ".whl", ".metadata", ".gz", ".bz2", ".zip", ".jar"}

// accountPaths start npm's paths that show the user's profile or tokens.
var accountPaths = []string{"/-/npm/", "/-/user", "/-/whoami", "/-/org/", "/-/team/", "/-/v1/done", "/-/v1/login"}

// auditPath starts the paths to which npm posts the list of packages after each install.
const auditPath = "/-/npm/v1/security/"

// Registries serves the requests to the package registries at which the user has a login.
type Registries struct {
	outside *forward.Outside
	client  *forward.Client
	// logins are those of the jail's start. They say only which hosts are served.
	logins []hostenv.RegistryLogin
}

// NewRegistries returns a route for the hosts of logins. client must be able to reach them.
func NewRegistries(outside *forward.Outside, client *forward.Client, logins []hostenv.RegistryLogin) *Registries {
	return &Registries{outside: outside, client: client, logins: logins}
}

// Targets returns the hosts that are served.
func (r *Registries) Targets() (targets []proxy.Target) {
	for _, login := range r.logins {
		if t, isSafe := targetOf(login); isSafe && !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets
}

// targetOf reports whether a login can be sent without showing it to the network.
func targetOf(login hostenv.RegistryLogin) (_ proxy.Target, isSafe bool) {
	t, err := proxy.TargetOf(login.Prefix)
	isPrivate := login.Prefix.Scheme == "https" || t.IsLocalhost()
	return t, err == nil && isPrivate
}

// Serves reports whether a target is one of [Registries.Targets].
func (r *Registries) Serves(t proxy.Target) bool { return slices.ContainsFunc(r.Targets(), t.Is) }

// ServeWithoutLogin sends on a request that [Registries.ServeDownload] has not served.
func (r *Registries) ServeWithoutLogin(w http.ResponseWriter, request *http.Request) {
	r.client.Send(w, request, replyTo(request, r.explainLackOfLogin))
}

func replyTo(request *http.Request, check func(*http.Response) error) forward.Reply {
	// A package has a checksum, and may hold a word that is also somebody's password.
	isPackage := slices.Contains(packageExtensions, path.Ext(request.URL.Path))
	return forward.Reply{Check: check, IsExact: isPackage, IsArchive: isPackage}
}

// ServeDownload sends on a request for a target with the user's login. It reports false, and does nothing, if the
// request is no download from one of their registries.
func (r *Registries) ServeDownload(w http.ResponseWriter, request *http.Request, t proxy.Target) (isServed bool) {
	login, isDownload := r.loginFor(request, t)
	if !isDownload {
		return false
	}
	for _, secret := range login.Secrets {
		r.outside.Hide(registryCredential, secret)
	}
	use := forward.Use{
		Credential: registryCredential, To: t.String(), Method: request.Method, Path: request.URL.EscapedPath(),
	}
	if err := r.outside.Record(use, nil); err != nil {
		r.outside.Refuse(w, err)
		return true
	}
	// Only these headers are kept, since others can make a server take the request for one that writes.
	request.Header = forward.OnlyHeaders(request.Header,
		"Accept", "User-Agent", "Range", "If-Range", "If-None-Match", "If-Modified-Since")
	request.Header.Set("Authorization", login.Authorization)
	check := func(response *http.Response) error {
		response.Header.Del("Set-Cookie")
		if response.StatusCode == http.StatusUnauthorized {
			r.outside.Report(forward.Fail(request.URL.Host+" has not accepted the user's login.",
				"It may have expired. Ask the user to renew it in "+login.Source+"."))
		}
		return nil
	}
	r.client.Send(w, request, replyTo(request, check))
	return true
}

// loginFor returns the login with the longest prefix that a download lies beneath. The user's files are read
// again, so that a renewed login counts at once.
func (r *Registries) loginFor(request *http.Request, t proxy.Target) (best hostenv.RegistryLogin, isDownload bool) {
	reads := request.Method == http.MethodGet || request.Method == http.MethodHead
	hasMore := request.ContentLength != 0 || strings.Contains(strings.ToLower(request.URL.RawQuery), "method")
	if !reads || hasKey(request) || hasMore || !forward.HasPlainPath(request.URL) {
		return best, false
	}
	user, err := r.outside.User(request.Context())
	if err != nil {
		return best, false
	}
	for _, login := range user.RegistryLogins() {
		target, isSafe := targetOf(login)
		prefix := strings.TrimSuffix(login.Prefix.Path, "/")
		isBetter := !isDownload || len(login.Prefix.Path) > len(best.Prefix.Path)
		if isSafe && target.Is(t) && isWithin(request.URL, prefix) && isBetter {
			best, isDownload = login, true
		}
	}
	return best, isDownload && !isAboutAccount(request.URL)
}

func isAboutAccount(u *url.URL) bool {
	lower := strings.ToLower(u.Path)
	return slices.ContainsFunc(accountPaths, func(start string) bool { return strings.Contains(lower, start) })
}

func (r *Registries) explainLackOfLogin(response *http.Response) error {
	request := response.Request
	lacksLogin := response.StatusCode == http.StatusUnauthorized && request.Header.Get("Authorization") == ""
	// An install goes on without its audit.
	if lacksLogin && !strings.Contains(request.URL.Path, auditPath) {
		r.outside.Report(forward.Fail("The user's login at "+request.URL.Host+" is used only to download "+
			"packages from beneath the registry's path.",
			"Ask the user to publish, or to manage their account, in a terminal of their own."))
	}
	return nil
}
