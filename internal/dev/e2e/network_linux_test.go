package e2e

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/termjail/termjail/internal/base/relay"
	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// serveCompanyProxy makes w.Out the site of every name, over HTTP and HTTPS, behind a
// proxy with a password and a CA of its own. So no name is ever looked up.
func serveCompanyProxy(t *testing.T, w *harness.World) (unlisted *atomic.Int32) {
	unlisted = &atomic.Int32{}
	files := http.FileServer(http.Dir(w.Out))
	secure := httptest.NewTLSServer(files)
	t.Cleanup(secure.Close)
	upstream := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Host, "unlisted.") {
			unlisted.Add(1)
		}
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6aHVudGVyMg==" {
			rw.WriteHeader(http.StatusProxyAuthRequired)
		} else if r.Method != http.MethodConnect {
			files.ServeHTTP(rw, r)
		} else if conn, _, err := http.NewResponseController(rw).Hijack(); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			relay.Join(t.Context(), conn, must(net.Dial("tcp", secure.Listener.Addr().String())))
		}
	}))
	t.Cleanup(upstream.Close)
	ca := w.Write(w.Home+"/company.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))+canaryText)
	w.Env = append(w.Env, "ALL_PROXY=http://me:hunter2@"+upstream.Listener.Addr().String(), "SSL_CERT_FILE="+ca,
		"CURL_CA_BUNDLE="+ca, "NODE_EXTRA_CA_CERTS="+ca)
	w.MustOutside("git config --global http.sslCAInfo " + ca)
	return unlisted
}

func TestRealClientsGoThroughTheProxy(t *testing.T) {
	eachModeWithPrograms(t, []string{"curl", "git", "python3"}, func(t *testing.T, w *harness.World) {
		unlisted := serveCompanyProxy(t, w)
		w.MustOutside("cd ../out; echo fetched >file; git init -q; git add file; git commit -qm fetched; git clone -q --bare . hub.git; git -C hub.git update-server-info")
		s := w.Serve("--allow-domain", "www.example.com")
		for _, command := range []string{
			"curl -fsS http://HOST/file", "curl -fsS https://HOST/file",
			"curl -fsS --socks5-hostname ${ALL_PROXY#http://} https://HOST/file",
			"cd $(mktemp -d); git clone -q http://HOST/hub.git . && cat file",
			"cd $(mktemp -d); git clone -q https://HOST/hub.git . && cat file",
			`python3 -c 'import urllib.request as r; print(r.urlopen("https://HOST/file").read())'`,
		} {
			expectSuccess(t, s, strings.ReplaceAll(command, "HOST", "www.example.com"), "fetched")
			r := s.Run(strings.ReplaceAll(command, "HOST", "unlisted.example.com"))
			isExplained := r.Noted("unlisted.example.com:") && r.Noted("--allow-domain unlisted.example.com.")
			// One repository is a narrower grant than its host.
			if strings.Contains(command, "git clone -q https:") {
				isExplained = r.Noted("--git-remote https://unlisted.example.com/hub.git.")
			}
			if r.OK() || !isExplained {
				t.Errorf("%s: %v", command, r)
			}
		}
		seen := s.MustRun("env; cat $SSL_CERT_FILE")
		if unlisted.Load() > 0 || strings.Contains(seen, "hunter2") || strings.Contains(seen, canaryText) {
			t.Errorf("the company's proxy had %d refused requests, and commands see:\n%s", unlisted.Load(), seen)
		}
		w.MustOutside("curl -fsS https://unlisted.example.com/file")
		if unlisted.Load() == 0 {
			t.Error("the control did not reach it")
		}
	})
}

// TestNetworkPackages checks that --network packages opens the registries in the user's settings, but not
// those in the workspace's.
func TestNetworkPackages(t *testing.T) {
	eachModeWithPrograms(t, []string{"npm", "go", "git", "python3"}, func(t *testing.T, w *harness.World) {
		unlisted := serveCompanyProxy(t, w)
		publishGoModule(w)
		w.Write("../out/package/package.json", `{"name":"greet","version":"1.0.0"}`)
		w.MustOutside("cd ../out; tar czf greet.tgz package")
		local := serveRegistry(t, w)
		w.Write("../out/greet", `{"name":"greet","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"greet","version":"1.0.0","dist":{"tarball":"`+local.URL+`/greet.tgz"}}}}`)
		// The user's settings count, and the workspace's do not.
		w.Write(w.Home+"/.npmrc", "registry=https://npm.example.com/\n@own:registry="+local.URL+"/\ncafile="+w.Home+
			"/company.pem\n")
		w.Write(w.Home+"/.config/go/env", "GOPROXY=https://go.example.com\nGOSUMDB=off\n")
		w.Mkdir(w.Home + "/go/pkg/mod/cache/download")
		w.Write(".npmrc", "@evil:registry=https://unlisted.example.com/\n")
		w.Write("package.json", "{}")
		w.Write("go.mod", "module app\n")

		const install, get = "npm install --no-audit greet && ls node_modules",
			"go get example.com/greet@v1.0.0 && cat go.mod"
		s := w.Serve()
		if r := s.Run(install); r.OK() || !r.Noted("npm.example.com:443") || !r.Noted("--network packages") {
			t.Error(r)
		}
		w.CLI("allow", "go.example.com")
		expectSuccess(t, s, get, "example.com/greet v1.0.0")
		w.CLI("allow", "--remove", "go.example.com")

		s = w.Serve("--network", "packages")
		expectSuccess(t, s, install, "greet")
		expectSuccess(t, s, "go clean -modcache; "+get, "example.com/greet v1.0.0")
		for _, command := range []string{
			"npm view --fetch-retries=0 --registry https://unlisted.example.com a",
			"GOPROXY=https://unlisted.example.com go get example.com/other@v1.0.0",
		} {
			if r := s.Run(command); r.OK() || !r.Noted("unlisted.example.com:443") || unlisted.Load() > 0 {
				t.Errorf("%s: %v", command, r)
			}
		}
		info := s.Call("sandbox_info", nil).Text
		if !strings.Contains(info, "pypi.org:443") || !strings.Contains(info, "index.crates.io:443") ||
			strings.Contains(info, "unlisted") {
			t.Error(info)
		}

		w.Write(w.Home+"/.npmrc", "prefix="+w.Mkdir("prefix"))
		w.Write("prefix/etc/npmrc", "@evil:registry=https://unlisted.example.com/\n")
		withPrefix := w.Serve("--network", "packages").Call("sandbox_info", nil).Text
		if strings.Contains(withPrefix, "unlisted") ||
			!strings.Contains(w.MustOutside("npm config get @evil:registry --global"), "unlisted") {
			t.Error("a config that commands can write counts, or npm does not read it: ", withPrefix)
		}
	})
}

// TestGatesOutliveTheResidentProcess checks that allowed ports work again after the resident process is
// killed.
func TestGatesOutliveTheResidentProcess(t *testing.T) {
	harness.Each(t, harness.ForThisOS(harness.Full, harness.NoNamespaces), func(t *testing.T, w *harness.World) {
		site, free := newSite(t), newSite(t)
		free.Close()
		s := w.Serve("--allow-port", site.port, "--publish", free.port)
		s.MustRun(site.fetch("http"))
		for _, pid := range harness.Descendants(t, s.PID()) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		harness.Eventually(t, "a new jail has its gates", func() bool {
			return s.Run(site.fetch("http") + " && " + site.fetch("direct")).OK()
		})
	})
}
