package gitroute

// A link is a request that a repository's server has told Git LFS to make. Git LFS gets it encrypted, as the path
// of a URL of termjail's. So it can neither read the request nor change it, and the server keeps no list.

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/termjail/termjail/internal/network/credential/forward"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/proxy"
)

// LinkPath starts the path of every link. A request for one needs no key.
const LinkPath = "/lfs-file/"

var linkEncoding = base64.RawURLEncoding

type link struct {
	Repository, Object string
	Method, URL        string
	Header             map[string]string
	// NeedsLogin has the user's login for the repository added, unless Header has one.
	NeedsLogin bool
}

// A linkSealer encrypts links with a key that only this process has. Its zero value is ready for use.
type linkSealer struct {
	once   sync.Once
	sealer cipher.AEAD
}

func (s *linkSealer) aead() cipher.AEAD {
	s.once.Do(func() {
		key := make([]byte, 32)
		_, _ = rand.Read(key) // it never fails
		// These fail only for a key of another length.
		block, _ := aes.NewCipher(key)
		s.sealer, _ = cipher.NewGCMWithRandomNonce(block)
	})
	return s.sealer
}

func (r *Route) addressOf(l link) string {
	plain, _ := json.Marshal(l) // it holds only text
	sealed := r.links.aead().Seal(nil, nil, plain, nil)
	return "http://" + r.Address().String() + LinkPath + linkEncoding.EncodeToString(sealed)
}

func (r *Route) openLink(path string) (l link, isValid bool) {
	sealed, _ := linkEncoding.DecodeString(strings.TrimPrefix(path, LinkPath))
	plain, err := r.links.aead().Open(nil, nil, sealed, nil)
	return l, err == nil && json.Unmarshal(plain, &l) == nil
}

// ServeLink makes the request that a link stands for, if its grant is still in force.
func (r *Route) ServeLink(w http.ResponseWriter, request *http.Request) {
	l, isValid := r.openLink(request.URL.Path)
	if !isValid || request.Method != l.Method {
		http.NotFound(w, request)
		return
	}
	if err := r.followLink(w, request, l); err != nil {
		r.refuseLFS(w, err)
	}
}

func (r *Route) followLink(w http.ResponseWriter, request *http.Request, l link) error {
	to, _ := remote.Parse(l.Repository) // the link was made from one
	_, isGranted := r.Grants().Find(to)
	if l.Method != http.MethodGet {
		isGranted = r.Grants().AllowsAnyPush(to)
	}
	var verdict error
	if !isGranted {
		verdict = forward.Fail("The user has taken back the grant for " + l.Repository + ".")
	}
	use := forward.Use{Credential: gitCredential, To: l.Repository, Method: l.Method, Object: l.Object}
	if err := r.Outside.Record(use, verdict); err != nil {
		return err
	}
	out, client, login, err := r.requestOf(request.Context(), l, request.Body)
	if err != nil {
		return err
	}
	out.ContentLength = request.ContentLength
	for _, name := range []string{"Accept", "Content-Type", "Range", "User-Agent"} {
		if value := request.Header.Get(name); value != "" && out.Header.Get(name) == "" {
			out.Header.Set(name, value)
		}
	}
	client.Send(w, out, forward.Reply{IsExact: l.Method == http.MethodGet, Check: func(response *http.Response) error {
		// Only the file is passed back. Anything else might repeat the link's address or its headers.
		next, _ := response.Location()
		response.Header = forward.OnlyHeaders(response.Header,
			"Content-Type", "Content-Length", "Content-Range", "Content-Encoding", "Retry-After")
		if l.Method != http.MethodGet || response.StatusCode/100 != 2 {
			_ = response.Body.Close()
			response.Body, response.Header = http.NoBody, forward.OnlyHeaders(response.Header, "Retry-After")
		}
		// The address that a download is sent on to may be signed. It gets none of the headers.
		if next != nil && response.StatusCode/100 == 3 {
			onward := link{Repository: l.Repository, Object: l.Object, Method: l.Method, URL: next.String()}
			response.Header.Set("Location", r.addressOf(onward))
		}
		return r.checkAccepted(response, to, login)
	}})
	return nil
}

// requestOf returns the request that a link stands for, with the client that may send it and the login that it has.
func (r *Route) requestOf(ctx context.Context, l link, body io.Reader) (*http.Request, *forward.Client, login, error) {
	to, _ := remote.Parse(l.Repository) // the link was made from one
	refusal := forward.Fail(l.Repository + " keeps its large files at an address without https, which is not used.")
	out, err := http.NewRequestWithContext(ctx, l.Method, l.URL, body)
	if err != nil {
		return nil, nil, login{}, refusal
	}
	t, err := proxy.TargetOf(out.URL)
	isPrivate := out.URL.Scheme == "https" || t.IsLocalhost()
	if err != nil || !isPrivate {
		return nil, nil, login{}, refusal
	}
	for name, value := range l.Header {
		out.Header.Set(name, value)
	}
	var used login
	if l.NeedsLogin && out.Header.Get("Authorization") == "" {
		used = r.loginFor(ctx, to)
		used.addTo(out.Header)
	}
	if t.Is(proxy.Target{Host: to.Target.Host, Port: t.Port}) {
		return out, r.Client, used, nil
	}
	return out, r.FileClient, used, nil
}
