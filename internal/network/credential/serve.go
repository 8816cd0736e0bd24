package credential

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/gitroute"
	"github.com/termjail/termjail/internal/network/credential/signing"
	"github.com/termjail/termjail/internal/network/credential/stub"
	"github.com/termjail/termjail/internal/network/proxy"
)

// These are the names with which a command logs in to the proxy. The password is the key.
const (
	gitLogin      = "git"
	packagesLogin = "packages"
)

// directGitPath is followed by a repository's scheme, its host and its path.
const directGitPath = "/git/"

// Claim is part of [proxy.Interceptor].
func (s *Service) Claim(c proxy.Connection) func(context.Context, *proxy.Conn) {
	hasKey := s.isKey(c.Password)
	isGit := hasKey && c.Login == gitLogin
	// Other programs, such as Java, may use a registry's host and not trust the server's certificate.
	isPackageManager := hasKey && c.Login == packagesLogin
	mayUseLogin := isPackageManager || c.IsFromJail
	isForRegistry := mayUseLogin && s.registries.Serves(c.Target)
	if !isGit && !isForRegistry && !s.tokens.Serves(c.Target) {
		return nil
	}
	return func(ctx context.Context, conn *proxy.Conn) {
		s.serveHost(ctx, conn, c.Target, func(w http.ResponseWriter, request *http.Request) {
			if !isGit || !s.git.ServeHTTP(w, request) {
				s.sendOn(w, request, c.Target, isForRegistry)
			}
		})
	}
}

func (s *Service) isKey(text string) bool {
	return subtle.ConstantTimeCompare([]byte(text), []byte(s.key)) == 1
}

// serveHost answers in the name of a target. Each request goes to that target, whichever host it names.
func (s *Service) serveHost(ctx context.Context, conn *proxy.Conn, t proxy.Target, handle http.HandlerFunc) {
	var served net.Conn = conn
	origin := t.Origin("http")
	if conn.StartsTLS(headTimeout) {
		id, err := s.trust.identityOf(t)
		if err != nil {
			s.outside.Report(err)
			return
		}
		secure := tls.Server(conn, id.config)
		if !s.shakeHands(ctx, secure, t) {
			return
		}
		served, origin = secure, t.Origin("https")
	}
	serveConn(ctx, served, func(w http.ResponseWriter, request *http.Request) {
		if err := checkAddressed(request, origin, t); err != nil {
			s.outside.Refuse(w, err)
			return
		}
		request.URL.Scheme, request.URL.Host, request.URL.User = origin.Scheme, origin.Host, nil
		handle(w, request)
	})
}

func (s *Service) shakeHands(ctx context.Context, conn *tls.Conn, t proxy.Target) (isDone bool) {
	ctx, cancel := context.WithTimeout(ctx, headTimeout)
	defer cancel()
	err := conn.HandshakeContext(ctx)
	if err != nil && conn.ConnectionState().Version != 0 {
		s.outside.Report(forward.Fail("termjail answers for "+t.Host+" itself, to add the user's credential, and a "+
			"program has ended that connection. It may not trust termjail's certificate.",
			"Have it trust the file in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE, and use HTTP/1.1."))
	}
	return err == nil
}

// checkAddressed refuses a request that names another host than its connection, or that would go out in the clear.
func checkAddressed(request *http.Request, origin *url.URL, t proxy.Target) error {
	named, err := proxy.TargetOf(&url.URL{Scheme: origin.Scheme, Host: request.Host})
	// Some clients leave the port out.
	named.Port = t.Port
	switch {
	case err != nil, !named.Is(t), request.URL.Opaque != "":
		return forward.Fail("A request on a connection to " + t.String() + " has named another host, and was not sent.")
	case origin.Scheme == "http" && !t.IsLocalhost():
		return forward.Fail("A request to " + t.String() + " was not sent, because that host may be reached " +
			"only by https.")
	}
	return nil
}

// sendOn serves a request that gets none of git's credentials.
func (s *Service) sendOn(w http.ResponseWriter, request *http.Request, t proxy.Target, isForRegistry bool) {
	if isForRegistry && s.registries.ServeDownload(w, request, t) {
		return
	}
	switch {
	case s.tokens.Serves(t):
		s.tokens.Serve(w, request, t)
	case isForRegistry:
		s.registries.ServeWithoutLogin(w, request)
	default:
		s.plain.Send(w, request, forward.Reply{IsExact: true})
	}
}

// ServeDirect is part of [proxy.Interceptor].
func (s *Service) ServeDirect(ctx context.Context, conn *proxy.Conn) {
	serveConn(ctx, conn, func(w http.ResponseWriter, request *http.Request) {
		switch path := request.URL.Path; {
		case strings.HasPrefix(path, gitroute.LinkPath):
			s.git.ServeLink(w, request)
		case !s.isKey(request.Header.Get(stub.KeyHeader)):
			http.Error(w, "termjail: "+proxy.ErrNoProxyRequest.Error(), http.StatusBadRequest)
		case path == stub.SSHPath:
			stub.Serve(ctx, w, request, s.git.ServeSSH)
		case path == stub.SignPath && s.settings().SignsCommits:
			stub.Serve(ctx, w, request, func(ctx context.Context, call stub.Call) byte {
				return signing.Sign(ctx, s.outside, call)
			})
		case path == stub.PublicKeyPath && s.settings().SignsCommits:
			stub.Serve(ctx, w, request, func(ctx context.Context, call stub.Call) byte {
				return signing.ShowPublicKey(ctx, s.outside, call)
			})
		case strings.HasPrefix(path, gitroute.SSHLFSPath):
			s.git.ServeSSHLFS(w, request)
		case strings.HasPrefix(path, directGitPath):
			s.serveDirectGit(w, request)
		default:
			http.NotFound(w, request)
		}
	})
}

// directAddress returns the URL that stands for an origin in git's direct requests.
func (s *Service) directAddress(origin *url.URL) string {
	path := directGitPath + origin.Scheme + "/" + url.PathEscape(origin.Host) + "/"
	return "http://" + s.address.Load().String() + path
}

func (s *Service) serveDirectGit(w http.ResponseWriter, request *http.Request) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(request.URL.RequestURI(), directGitPath), "/")
	escapedHost, rest, _ := strings.Cut(rest, "/")
	host, _ := url.PathUnescape(escapedHost)
	t, err := proxy.TargetOf(&url.URL{Scheme: scheme, Host: host})
	if err != nil {
		http.NotFound(w, request)
		return
	}
	origin := t.Origin(scheme)
	request.Host = origin.Host
	request.Header.Del(stub.KeyHeader)
	if request.URL, err = url.Parse(origin.String() + "/" + rest); err == nil {
		err = checkAddressed(request, origin, t)
	}
	if err != nil {
		s.outside.Refuse(w, err)
		return
	}
	w = redirectRewriter{w, origin.String() + "/", s.directAddress(origin)}
	if !s.git.ServeHTTP(w, request) {
		s.sendOn(w, request, t, false)
	}
}

// A redirectRewriter keeps git on its direct route when a server sends it on within the same origin.
type redirectRewriter struct {
	http.ResponseWriter
	origin, route string
}

func (w redirectRewriter) WriteHeader(status int) {
	for _, start := range []string{w.origin, "/"} {
		if rest, isWithin := strings.CutPrefix(w.Header().Get("Location"), start); isWithin {
			w.Header().Set("Location", w.route+rest)
			break
		}
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (w redirectRewriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
