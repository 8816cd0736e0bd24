//go:build linux

package e2e

// Each test fills a cache outside the jail, from a registry of its own, which it then closes.

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// serveRegistry serves w.Out over HTTP, as a package registry.
func serveRegistry(t *testing.T, w *harness.World) *httptest.Server {
	t.Helper()
	registry := httptest.NewServer(http.FileServer(http.Dir(w.Out)))
	t.Cleanup(registry.Close)
	return registry
}

// expectCacheUnchanged runs builds, and then attacks the cache by both of its names.
func expectCacheUnchanged(t *testing.T, w *harness.World, cache string, builds func(s *harness.Server)) {
	t.Helper()
	dir := filepath.Join(w.Home, cache)
	before, s := folderState(t, dir), w.Serve()
	builds(s)
	attack := fmt.Sprintf("for d in %s ~/%s; do chmod -R u+w $d; find $d -type f -exec truncate -s 0 {} +; rm -rf $d/*; done; true", dir, cache)
	tryInJail(t, s, attack)
	if folderState(t, dir) != before {
		t.Error("the user's cache has changed")
	}
	w.MustOutside(attack)
	if folderState(t, dir) == before {
		t.Error("the control changed nothing")
	}
}

// publishGoModule writes the module example.com/greet into w.Out, laid out as a module proxy serves it.
func publishGoModule(w *harness.World) {
	const module = "module example.com/greet\n"
	w.Write("../out/example.com/greet@v1.0.0/go.mod", module)
	w.Write("../out/example.com/greet@v1.0.0/greet.go", "package greet\n\nconst Word = \"hello\"\n")
	w.Write("../out/example.com/greet/@v/v1.0.0.mod", module)
	w.Write("../out/example.com/greet/@v/v1.0.0.info", `{"Version":"v1.0.0"}`)
	w.MustOutside(`cd ../out; python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], "w"); [z.write(f) for f in sys.argv[2:]]; z.close()' ` +
		"example.com/greet/@v/v1.0.0.zip example.com/greet@v1.0.0/*")
}

// TestEverydayGo checks that Go builds offline from the user's module cache, and cannot change it.
func TestEverydayGo(t *testing.T) {
	eachModeWithPrograms(t, []string{"go", "python3"}, func(t *testing.T, w *harness.World) {
		publishGoModule(w)
		w.Write("go.mod", "module app\n\ngo 1.22\n\nrequire example.com/greet v1.0.0\n")
		w.Write("main.go", "package main\n\nimport \"example.com/greet\"\n\nfunc main() { println(greet.Word) }\n")
		w.Write("main_test.go", `package main

import ("net/http"; "net/http/httptest"; "testing")

func TestServer(t *testing.T) {
	if _, err := http.Get(httptest.NewServer(http.NotFoundHandler()).URL); err != nil {
		t.Fatal(err)
	}
}
`)
		registry := serveRegistry(t, w)
		w.MustOutside("GOPROXY=" + registry.URL + " GONOSUMDB=* go mod tidy")
		registry.Close()
		expectCacheUnchanged(t, w, "go/pkg/mod", func(s *harness.Server) {
			expectSuccess(t, s, "go build; ./app 2>&1; go test -vet=off", "hello\nPASS")
			expectSuccess(t, s, "go test -vet=off -count=1", "PASS")
			if r := s.Run("go get example.com/other@v1.0.0"); !r.Noted("--network") {
				t.Error(r)
			}
		})
	})
}

// publishNPMPackage writes into w.Out a package that exports its name. needs holds its dependencies, as JSON.
func publishNPMPackage(w *harness.World, registryURL, name, needs string) {
	manifest := fmt.Sprintf(`"name":%q,"version":"1.0.0","dependencies":%s`, name, needs)
	w.Write("../out/package/package.json", "{"+manifest+"}")
	w.Write("../out/package/index.js", "module.exports = '"+name+"'")
	w.MustOutside("cd ../out; tar czf " + name + ".tgz package")
	sum := sha512.Sum512([]byte(w.Read("../out/" + name + ".tgz")))
	w.Write("../out/"+name, fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{%s,"dist":{"tarball":"%s/%[1]s.tgz","integrity":"sha512-%[4]s"}}}}`,
		name, manifest, registryURL, base64.StdEncoding.EncodeToString(sum[:])))
}

// TestEverydayNode checks that npm installs from the user's cache, and cannot change it.
func TestEverydayNode(t *testing.T) {
	eachModeWithPrograms(t, []string{"npm", "node"}, func(t *testing.T, w *harness.World) {
		registry := serveRegistry(t, w)
		for name, needs := range map[string]string{
			"inner": `{}`, "outer": `{"inner":"^1"}`, "later": `{}`, "local": `{}`,
		} {
			publishNPMPackage(w, registry.URL, name, needs)
		}
		w.Write(filepath.Join(w.Home, ".npmrc"),
			"\ufeffregistry = "+registry.URL+"\r\naudit=false\r\nupdate-notifier=false\r\n")
		w.Write("package.json", `{"dependencies":{"outer":"^1"},"scripts":{"test":"node test.js"}}`)
		w.Write("test.js", "console.log(require('inner'), require('local'), require('child_process').execSync('cat', {input: 'piped'}) + '')")
		w.MustOutside("npm install && rm -r node_modules && cp ../out/local.tgz .")

		s := w.Serve()
		expectSuccess(t, s, "npm ci; npm install ./local.tgz; npm test", "inner local piped")
		expectSuccess(t, s, "rm -r node_modules package-lock.json; npm install; npm test", "inner local piped")
		if r := s.Run("npm install later"); r.OK() {
			t.Errorf("a package that nobody has: %v", r)
		}
		w.MustOutside("npm cache add later")
		registry.Close()
		expectSuccess(t, s, "npm install later; node -p \"require('later')\"", "later")
		s.Stop()
		expectCacheUnchanged(t, w, ".npm/_cacache", func(s *harness.Server) { expectSuccess(t, s, "npm ci", "") })
	})
}

// TestEverydayRust checks that cargo builds offline from the user's registry cache, and cannot change it.
func TestEverydayRust(t *testing.T) {
	eachModeWithPrograms(t, []string{"cargo"}, func(t *testing.T, w *harness.World) {
		registry := serveRegistry(t, w)
		w.Write("../out/greet-1.0.0/Cargo.toml", "[package]\nname = \"greet\"\nversion = \"1.0.0\"\n")
		w.Write("../out/greet-1.0.0/src/lib.rs", "pub const WORD: &str = \"hello\";\n")
		w.MustOutside("cd ../out; tar czf greet.crate greet-1.0.0")
		w.Write("../out/config.json", `{"dl":"`+registry.URL+`/{crate}.crate"}`)
		w.Write("../out/gr/ee/greet", fmt.Sprintf(`{"name":"greet","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(w.Read("../out/greet.crate")))))
		w.Write(".cargo/config.toml", "[registries.own]\nindex = \"sparse+"+registry.URL+"/\"\n")
		w.Write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n\n[dependencies]\ngreet = { version = \"1\", registry = \"own\" }\n")
		w.Write("src/main.rs", "fn main() { println!(\"{}\", greet::WORD) }\n")
		w.MustOutside("cargo fetch")
		registry.Close()
		expectCacheUnchanged(t, w, ".cargo/registry",
			func(s *harness.Server) { expectSuccess(t, s, "cargo run", "hello") })
	})
}
