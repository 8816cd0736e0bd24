package gitroute

// This file carries git's "smart" HTTP transport. See gitprotocol-http(5).

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
)

// refsEndpoint lists a repository's refs for the service that its query names.
const refsEndpoint = "/info/refs"

// A call is a request of git's, taken apart.
type call struct {
	repository remote.Remote
	// endpoint follows the repository's path.
	endpoint string
	// service is empty for Git LFS, whose requests say in their body what they are for.
	service string
}

// parseCall reports whether a request is one of those that may get a credential.
func parseCall(request *http.Request) (c call, isKnown bool) {
	u := request.URL
	for _, known := range []struct{ method, endpoint, query, service string }{
		{http.MethodGet, refsEndpoint, "service=" + fetchService, fetchService},
		{http.MethodGet, refsEndpoint, "service=" + pushService, pushService},
		{http.MethodPost, "/" + fetchService, "", fetchService},
		{http.MethodPost, "/" + pushService, "", pushService},
		{http.MethodPost, lfsPath + batchEndpoint, "", ""},
		{http.MethodPost, lfsPath + locksEndpoint, "", ""},
	} {
		path, isEndpoint := strings.CutSuffix(u.Path, known.endpoint)
		if isEndpoint && request.Method == known.method && u.RawQuery == known.query {
			repository, err := remote.OverHTTP(u, path)
			return call{repository, known.endpoint, known.service}, err == nil && forward.HasPlainPath(u)
		}
	}
	return call{}, false
}

// ServeHTTP serves a request that git has made for a URL, which must be whole. It reports false, and does
// nothing, if the request is to be treated like that of any other program.
func (r *Route) ServeHTTP(w http.ResponseWriter, request *http.Request) (isServed bool) {
	c, isKnown := parseCall(request)
	if !isKnown {
		return r.refuseLocks(w, request.URL)
	}
	if _, isGranted := r.Grants().Find(c.repository); !isGranted && r.Outside.Allows(c.repository.Target) {
		return false
	}
	if err := r.serveCall(w, request, c); err != nil {
		r.Outside.Refuse(w, err)
	}
	return true
}

// serveCall returns an error only if it has not answered.
func (r *Route) serveCall(w http.ResponseWriter, request *http.Request, c call) error {
	if endpoint, isLFS := strings.CutPrefix(c.endpoint, lfsPath); isLFS {
		r.serveLFS(w, request, c.repository, endpoint)
		return nil
	}
	granted, err := r.permit(c.repository, c.service)
	if err != nil {
		return err
	}
	u := granted.Origin()
	u.Path, u.RawQuery = granted.Path+c.endpoint, request.URL.RawQuery
	// A server may send git on from a name to the same name with .git, which git itself tries too.
	if c.repository.Path == granted.Path+".git" {
		u.Path = c.repository.Path + c.endpoint
	}
	out := requestFor(request, u, "Accept", "Content-Type", "Git-Protocol", "User-Agent")
	if c.endpoint == "/"+pushService {
		return r.push(w, out, granted)
	}
	if request.Header.Get("Content-Encoding") == "gzip" {
		out.Header.Set("Content-Encoding", "gzip")
	}
	use := forward.Use{
		Credential: gitCredential, To: granted.String(), Method: out.Method, Path: u.EscapedPath(), Service: c.service,
	}
	if err := r.Outside.Record(use, nil); err != nil {
		return err
	}
	r.send(w, out, granted, c.endpoint == "/"+fetchService)
	return nil
}

// requestFor returns a request for u, with the method and the body of a command's, and only the named headers.
func requestFor(request *http.Request, u *url.URL, headers ...string) *http.Request {
	out := request.Clone(request.Context())
	out.URL, out.Header = u, forward.OnlyHeaders(request.Header, headers...)
	return out
}

func (r *Route) push(w http.ResponseWriter, out *http.Request, to remote.Remote) error {
	p, err := readPush(out.Body)
	if err != nil {
		return unreadPush(err)
	}
	const resultType = "application/x-" + pushService + "-result"
	// Before a large push, git sends an empty one to see whether it needs a login.
	if len(p.updates) == 0 {
		w.Header().Set("Content-Type", resultType)
		return nil
	}
	if err := r.permitPush(to, p); err != nil {
		_, _ = io.Copy(io.Discard, out.Body) // git reads the answer only when it has sent the pack
		w.Header().Set("Content-Type", resultType)
		_, _ = io.WriteString(w, p.refusal(r.Outside.Report(err)))
		return nil
	}
	out.Body = io.NopCloser(io.MultiReader(bytes.NewReader(p.raw), out.Body))
	r.send(w, out, to, false)
	return nil
}

func (r *Route) send(w http.ResponseWriter, out *http.Request, to remote.Remote, isPack bool) {
	l := r.loginFor(out.Context(), to)
	l.addTo(out.Header)
	r.Client.Send(w, out, forward.Reply{IsExact: isPack, Check: func(response *http.Response) error {
		isRejected := response.StatusCode == http.StatusUnauthorized && l.authorization != ""
		if isRejected && out.URL.RawQuery == "service="+fetchService {
			r.tryWithoutLogin(response, to)
		}
		// No other header is of use to git, and a cookie could be a login.
		response.Header = forward.OnlyHeaders(response.Header,
			"Content-Type", "Content-Encoding", "Location", "Retry-After")
		return r.checkAccepted(response, to, l)
	}})
}
