package credentials

import (
	"encoding/base64"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m, "TestGitOverHTTPS", "TestTokenInGo")) }

// canary is the user's password or token in every test.
const canary = "canary-5f1c9e7a3b20d846"

// A site is a server that keeps the requests that it has got.
type site struct {
	*sites.Site

	mu       sync.Mutex
	requests []*http.Request
}

// startSite starts a site, and has the world's user reach it and trust it.
func startSite(t *testing.T, w *harness.World, handler http.Handler) *site {
	t.Helper()
	s := &site{}
	var err error
	s.Site, err = sites.Start(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, request.Clone(request.Context()))
		s.mu.Unlock()
		handler.ServeHTTP(response, request)
	}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	authority := w.Write(filepath.Join(w.Home, "authority.crt"), s.Authority)
	w.Env = append(w.Env, "HTTPS_PROXY="+s.Proxy, "NO_PROXY=localhost,127.0.0.1",
		"SSL_CERT_FILE="+authority, "GIT_SSL_CAINFO="+authority, "CURL_CA_BUNDLE="+authority)
	return s
}

// take returns the requests since it was last called.
func (s *site) take() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// hasGotCanary reports whether a request since the last look had the canary in a header.
func (s *site) hasGotCanary() bool {
	return slices.ContainsFunc(s.take(), func(request *http.Request) bool {
		var headers strings.Builder
		_ = request.Header.Write(&headers)
		return showsCanary(headers.String())
	})
}

// showsCanary reports whether a text has the canary, as it is or in the login of the user "me".
func showsCanary(text string) bool {
	login := base64.RawStdEncoding.EncodeToString([]byte("me:" + canary))
	return strings.Contains(text, canary) || strings.Contains(text, login)
}

func logFolder(w *harness.World) string { return filepath.Join(w.Root, "logs") }

// serve starts a server that keeps an audit log. At the test's end, nothing that it has written may have the canary.
func serve(t *testing.T, w *harness.World, flags ...string) *harness.Server {
	t.Helper()
	s := w.Serve(append(flags, "--log-dir", logFolder(w), "--log-level", "debug")...)
	t.Cleanup(func() {
		for name, content := range filesIn(w.State, logFolder(w)) {
			if showsCanary(content) {
				t.Errorf("%s has the canary", name)
			}
		}
		if showsCanary(s.Stderr()) {
			t.Errorf("the server's log has the canary: %s", s.Stderr())
		}
	})
	return s
}

// filesIn returns the content of each file in some folders, by its path.
func filesIn(folders ...string) map[string]string {
	contents := map[string]string{}
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(path) // a file may be gone by now
				contents[path] = string(content)
			}
			return nil
		})
	}
	return contents
}

// expectLogged checks that one line of the audit log has all the phrases.
func expectLogged(t *testing.T, w *harness.World, phrases ...string) {
	t.Helper()
	var uses []string
	for _, content := range filesIn(logFolder(w)) {
		for line := range strings.Lines(content) {
			if !strings.Contains(line, "] USE ") {
				continue
			}
			if hasAll(line, phrases...) {
				return
			}
			uses = append(uses, line)
		}
	}
	t.Errorf("no use in the audit log has %q:\n%s", phrases, uses)
}

func hasAll(text string, phrases ...string) bool {
	return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
}
