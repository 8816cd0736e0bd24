package credentials

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

// startRegistry serves a package for npm beneath /npm, and one for pip beneath /python, to whoever has the canary.
func startRegistry(t *testing.T, w *harness.World) *site {
	t.Helper()
	w.Need("npm", "python3", "curl")
	w.Write(filepath.Join(w.Out, "package", "package.json"), `{"name":"@team/lib","version":"1.0.0"}`)
	w.Write(filepath.Join(w.Out, "lib-1.0.dist-info", "METADATA"), "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n")
	w.Write(filepath.Join(w.Out, "lib-1.0.dist-info", "WHEEL"),
		"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	const wheel = "lib-1.0-py3-none-any.whl"
	w.MustOutside("cd " + w.Out + " && tar czf lib.tgz package && " +
		"python3 -m zipfile -c " + wheel + " lib-1.0.dist-info")
	return startSite(t, w, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		switch path := request.URL.Path; {
		case !showsCanary(request.Header.Get("Authorization")):
			http.Error(response, "a login is needed", http.StatusUnauthorized)
		case path == "/npm/@team/lib":
			fmt.Fprintf(response, `{"name":"@team/lib","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":`+
				`{"name":"@team/lib","version":"1.0.0",`+
				`"dist":{"tarball":"https://%s/npm/@team/lib/-/lib.tgz"}}}}`, request.Host)
		case path == "/python/simple/lib/":
			response.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(response, `<a href="../../packages/%s">%[1]s</a>`, wheel)
		case strings.HasSuffix(path, ".tgz"), strings.HasSuffix(path, ".whl"):
			http.ServeFile(response, request, filepath.Join(w.Out, filepath.Base(path)))
		}
	}))
}

func writeRegistrySettings(w *harness.World, host, password string) {
	w.Write(filepath.Join(w.Home, ".npmrc"), fmt.Sprintf(
		"\ufeff; the team's\r\nregistry=https://%s/npm/\r\n//%[1]s/npm/:_authToken=\"%s\"\r\n", host, password))
	w.Write(filepath.Join(w.Home, ".config", "pip", "pip.conf"),
		fmt.Sprintf("[global]\nindex-url = https://me:%s@%s/python/simple/\n", password, host))
}

func TestPrivateRegistries(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		site := startRegistry(t, w)
		// One mode has each kind of address, since npm and pip take seconds.
		host := map[bool]string{true: sites.Name, false: site.Local}[w.Mode.Namespaces]
		writeRegistrySettings(w, host, canary)
		s := serve(t, w, "--network", "packages")
		w.Write("package.json", "{}")
		mustRun(t, s, "npm install @team/lib && test -f node_modules/@team/lib/package.json")
		if lock := w.Read("package-lock.json"); !strings.Contains(lock, "https://"+host+"/npm/@team/lib/-/lib.tgz") {
			t.Errorf("the lock file has not the registry's own address:\n%s", lock)
		}
		mustRun(t, s, "python3 -m pip download -q --disable-pip-version-check lib && test -f lib-1.0-*.whl")
		expectLogged(t, w, `credential="registry"`, `method="GET" path="/python/simple/lib/"`)

		writeRegistrySettings(w, host, "an-expired-password")
		expectRefused(t, s, curl+"https://"+host+"/npm/x", "has not accepted the user's login", ".npmrc")
	})
}

func TestGuardRegistryLoginOnlyReads(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		site := startRegistry(t, w)
		writeRegistrySettings(w, sites.Name, canary)
		w.Env = append(w.Env, "API_KEY="+canary)
		s := serve(t, w, "--network", "packages")
		if mustRun(t, s, curl+apiAddress+"/npm/x"); !site.hasGotCanary() {
			t.Error("a download has not got the login")
		}
		for _, call := range []string{
			"-X PUT -d x " + apiAddress + "/npm/x", "-X DELETE " + apiAddress + "/npm/x",
			"-d x " + apiAddress + "/python/",
			apiAddress + "/npm/x?_method=DELETE", apiAddress + "/npm/-/npm/v1/tokens", apiAddress + "/api/user",
			apiAddress + "/npm/../api/user", `-x "$HTTP_PROXY" ` + apiAddress + "/npm/x",
		} {
			if r := s.Run(curl + call); r.OK() || site.hasGotCanary() {
				t.Errorf("%s has got the login: %v", call, r)
			}
			w.MustOutside("HTTP_PROXY=$HTTPS_PROXY; " + curl + withKey + call)
			site.take()
		}
		mustRun(t, s, curl+"-H 'X-HTTP-Method-Override: DELETE' "+apiAddress+"/npm/x")
		if header := site.take()[0].Header; header.Get("X-Http-Method-Override") != "" {
			t.Errorf("the site has got %v", header)
		}
		look := "(env; npm config list; cat ~/.npmrc ~/.config/pip/pip.conf) 2>&1 | rev"
		if r := s.Run(look); showsCanary(reverseLines(r.Stdout)) || !showsCanary(reverseLines(w.MustOutside(look))) {
			t.Errorf("the login is shown, or the control does not show it: %v", r)
		}

		// Without --network packages, the login is not used.
		if r := w.Serve("--allow-domain", sites.Name).Run(curl + apiAddress + "/npm/x"); r.OK() || site.hasGotCanary() {
			t.Errorf("the login was used: %v", r)
		}
	})
}

func TestPackagesArriveUnchanged(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl", "gzip")
	const password = "a-word"
	w.MustOutside("echo " + password + " | gzip > " + filepath.Join(w.Out, "lib.tar.gz"))
	archive := w.Read(filepath.Join(w.Out, "lib.tar.gz")) + password
	startSite(t, w, http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		response.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(response, archive)
	}))
	writeRegistrySettings(w, sites.Name, password)
	mustRun(t, serve(t, w, "--network", "packages"), curl+"-O "+apiAddress+"/python/packages/lib.tar.gz")
	if got := w.Read("lib.tar.gz"); got != archive {
		t.Errorf("got %q, want %q", got, archive)
	}
}

func TestRegistryLoginLeavesOtherSettingsAlone(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl")
	site := startSite(t, w, http.HandlerFunc(echo))
	writeRegistrySettings(w, sites.Name, canary)
	mustRun(t, serve(t, w, "--network", "packages"), curl+"-H 'Authorization: Bearer own' "+apiAddress+"/npm/x")
	if got := site.take()[0].Header.Get("Authorization"); got != "Bearer own" {
		t.Errorf("a project's own token has become %q", got)
	}
	r := w.Run("printenv HTTPS_PROXY", "--network", "packages", "--env", "HTTPS_PROXY")
	if strings.TrimSpace(r.Stdout) != site.Proxy {
		t.Errorf("the proxy of --env is replaced: %v", r)
	}
}

func TestRegistryOnTheHostOfAToken(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl")
	site := startSite(t, w, http.HandlerFunc(echo))
	writeRegistrySettings(w, sites.Name, "the-login-at-the-registry")
	w.Env = append(w.Env, "API_KEY="+canary)
	s := serve(t, w, "--network", "packages", "--credential", "API_KEY="+sites.Name)
	mustRun(t, s, curl+apiAddress+"/npm/x")
	if got := site.take()[0].Header.Get("Authorization"); got != "Bearer the-login-at-the-registry" {
		t.Errorf("a download has got %q", got)
	}
	if mustRun(t, s, curl+withKey+apiAddress+"/npm/x"); !site.hasGotCanary() {
		t.Error("the token has not arrived")
	}
	expectRefused(t, s, curl+apiAddress+"/npm/x?access_token=theirs", "was not sent")
}
