package credentials

// These tests are about the user's own settings for git, proxies and certificates.

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

// startPublicGitSite serves the world's repositories to whoever has no login, or the right one.
func startPublicGitSite(t *testing.T, w *harness.World) *site {
	t.Helper()
	private := sites.Git(repositories(w), canary, nil)
	return startSite(t, w, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") == "" && !strings.Contains(request.RequestURI, "receive-pack") {
			request.SetBasicAuth("anyone", canary)
		}
		private.ServeHTTP(response, request)
	}))
}

func TestGuardHelperRunsNoCodeOfCommands(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("python3")
	makeRepositories(w, appAddress)
	startGitSite(t, w)
	marker := filepath.Join(w.Out, "ran")
	planted := w.WriteProgram("helper", "#!/bin/sh\ntouch "+marker+"\n")
	w.Write("src/sitecustomize.py", "open('"+marker+"', 'w')\n")
	programs := w.Mkdir(filepath.Join(w.Home, "bin"))
	w.MustOutside("cd " + programs + " && ln -s " + planted + " git-credential-mine && ln -s " + planted + " mine")
	path := strings.TrimSpace(w.MustOutside("printenv PATH"))
	w.Env = append(w.Env, "PATH="+programs+":"+path, "PYTHONPATH="+w.Path("src"))
	s := serve(t, w, "--git-remote", appAddress)

	for _, helper := range []string{planted, "mine", "!mine", "!python3 -c pass"} {
		w.MustOutside("rm -f " + marker + "; git config --global credential.helper " + harness.Quote(helper))
		if expectRefused(t, s, "git fetch", "needs the user's login"); w.Exists(marker) {
			t.Errorf("%s has run code from the workspace outside the jail", helper)
		}
		if w.Outside("GIT_TERMINAL_PROMPT=0 git fetch"); !w.Exists(marker) {
			t.Errorf("the control for %s has not run", helper)
		}
	}
}

func TestPublicRepositoryWithAnExpiredLogin(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	storeLogin(w, startPublicGitSite(t, w), "an-expired-password")
	w.MustOutside("git config --global credential.helper store")
	s := serve(t, w, "--git-push", appAddress+"#agent/*")
	mustRun(t, s, "git clone -q "+appAddress+" $TMPDIR/clone")
	expectRefused(t, s, "git push origin main:agent/x", "expired")
}

func TestGitKeepsTheUsersAuthority(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	startPublicGitSite(t, w)
	w.MustOutside(`git config --global http.sslCAInfo "$GIT_SSL_CAINFO"`)
	w.Env = append(w.Env, "SSL_CERT_FILE=", "GIT_SSL_CAINFO=", "CURL_CA_BUNDLE=", "API_KEY="+canary)
	s := serve(t, w, "--allow-domain", sites.Name, "--credential", "API_KEY="+sites.OtherName)
	mustRun(t, s, "git fetch -q && git ls-remote https://"+sites.OtherName+"/app.git")
}

func TestGitWithTheUsersProxyVariables(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	site := startPublicGitSite(t, w)
	port := site.Proxy[strings.LastIndex(site.Proxy, ":")+1:]
	mustRun(t, serve(t, w, "--allow-port", port, "--env", "HTTPS_PROXY", "https_proxy="+site.Proxy), "git fetch -q")

	// Git would use no proxy for this host, not even termjail's.
	mustRun(t, serve(t, w, "--git-remote", appAddress, "--env", "no_proxy=127.0.0.1,.example.test"), "git fetch -q")
}
