//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/relay"
	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// serveBehindProxy makes a server on loopback the user's proxy, which answers for every host with the
// files in dir. So commands can reach it by a name, and only through the jail's proxy.
func serveBehindProxy(t *testing.T, w *harness.World, dir string) {
	t.Helper()
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewUnstartedServer(nil)
	server.Config.Handler = http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			files.ServeHTTP(rw, r)
			return
		}
		client, _, _ := http.NewResponseController(rw).Hijack()
		defer func() { _ = client.Close() }()
		if self, err := net.Dial("tcp", server.Listener.Addr().String()); err == nil {
			_, _ = fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			relay.Join(t.Context(), client, self)
		}
	})
	server.Start()
	t.Cleanup(server.Close)
	w.Env = append(w.Env, "HTTP_PROXY="+server.URL, "HTTPS_PROXY="+server.URL)
}

// TestEverydayPipMirror checks that pip uses the user's mirror without its password, and that a file
// which commands can write adds no host.
func TestEverydayPipMirror(t *testing.T) {
	eachModeWithPrograms(t, nil, func(t *testing.T, w *harness.World) {
		if w.Outside("python3 -m pip --version").Code != 0 {
			harness.SkipMissing(t, "pip")
		}
		w.Write("../out/simple/greet/index.html", `<a href="greet-1.0-py3-none-any.whl">greet-1.0-py3-none-any.whl</a>`)
		serveBehindProxy(t, w, w.Out)
		const settings = "\ufeff[global]\r\nindex_url = http://me:" + canaryText + "@%s/simple\r\ntrusted-host = %[1]s\r\n"
		const query = "python3 -m pip index versions greet --retries 0 --disable-pip-version-check"
		w.Write(w.Home+"/.config/pip/pip.conf", fmt.Sprintf(settings, "mirror.example"))

		s := w.Serve("--network", "packages")
		expectSuccess(t, s, query, "greet (1.0)")
		expectUnreadable(t, w, s, "cat ~/.config/pip/pip.conf")
		expectSuccess(t, s, "sed -i s/mirror.example/planted.example/ ~/.config/pip/pip.conf", "")
		s.Stop()

		expectRefused := func(s *harness.Server, command string) {
			t.Helper()
			if r := s.Run(command); r.OK() || !r.Noted("planted.example") {
				t.Error(r)
			}
			s.Stop()
		}
		expectRefused(w.Serve("--network", "packages"), query)
		planted := w.Write("pip.conf", "[global]\nindex-url = http://planted.example/simple\ntrusted-host = planted.example")
		w.Env = append(w.Env, "PIP_CONFIG_FILE="+planted)
		expectRefused(w.Serve("--network", "packages"), "PIP_CONFIG_FILE=pip.conf "+query)

		w.Env = append(w.Env, "PIP_INDEX_URL=http://me:"+canaryText+"@planted.example/simple")
		s = w.Serve("--network", "packages")
		expectSuccess(t, s, query+" --trusted-host planted.example", "greet (1.0)")
		expectUnreadable(t, w, s, "env")
	})
}

// TestEverydayCargoMirror checks that Cargo fetches from the user's mirror, for a project in the user's
// home folder, where Cargo also finds the user's own file by looking upwards.
func TestEverydayCargoMirror(t *testing.T) {
	eachModeWithPrograms(t, []string{"cargo"}, func(t *testing.T, w *harness.World) {
		w.Write("../out/greet-1.0.0/Cargo.toml", "[package]\nname = \"greet\"\nversion = \"1.0.0\"\n")
		w.Write("../out/greet-1.0.0/src/lib.rs", "")
		w.MustOutside("cd ../out; tar czf greet.crate greet-1.0.0")
		w.Write("../out/config.json", `{"dl":"http://mirror.example/{crate}.crate"}`)
		w.Write("../out/gr/ee/greet", fmt.Sprintf(`{"name":"greet","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`,
			sha256.Sum256([]byte(w.Read("../out/greet.crate")))))
		serveBehindProxy(t, w, w.Out)
		const config = "[source.crates-io]\nreplace-with = 'own'\n[registries.own]\nindex = 'sparse+http://mirror.example/'\n"
		file := w.Write(w.Home+"/.cargo/config.toml", config+"token = '"+canaryText+"'\n")
		w.Workspace = w.Mkdir(w.Home + "/projects/app")
		w.Write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ngreet = '1'\n")
		w.Write("src/main.rs", "")
		s := w.Serve("--network", "packages")
		expectSuccess(t, s, "cargo fetch 2>&1", "Downloaded greet")
		expectUnreadable(t, w, s, "cat ~/.cargo/config.toml "+file)
	})
}

// TestPackagesAllowsEveryMirror checks the hosts that --network packages takes from each tool's settings.
func TestPackagesAllowsEveryMirror(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	for place, content := range map[string]string{
		".config/uv/uv.toml":        "[[index]]\nurl = 'https://uv.example/simple'",
		".condarc":                  "channels: ['https://conda.example/t/" + canaryText + "/main']",
		".gemrc":                    ":sources: ['https://gems.example/']",
		".nuget/NuGet/NuGet.Config": `<c><packageSources><add key="a" value="https://nuget.example/"/></packageSources></c>`,
	} {
		w.Write(w.Home+"/"+place, content)
	}
	w.Env = append(w.Env, "UV_DEFAULT_INDEX=https://variable.example/simple")
	s := w.Serve("--network", "packages")
	info := s.Call("sandbox_info", struct{}{}).Text
	for host := range strings.FieldsSeq("uv.example conda.example gems.example nuget.example variable.example " +
		"repo.maven.apache.org plugins.gradle.org api.nuget.org rubygems.org conda.anaconda.org") {
		if !strings.Contains(info, host+":443") {
			t.Errorf("%s is not allowed: %s", host, info)
		}
	}
	expectUnreadable(t, w, s, "cat ~/.condarc")
}
