//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// writeMonorepo makes the workspace a pnpm monorepo with the app apps/web, and gives the user a registry
// with the packages first to fifth.
func writeMonorepo(t *testing.T, w *harness.World) {
	t.Helper()
	registry := serveRegistry(t, w)
	for _, name := range []string{"first", "second", "third", "fourth", "fifth"} {
		publishNPMPackage(w, registry.URL, name, "{}")
	}
	w.Write(w.Home+"/.npmrc", "registry="+registry.URL+"\nupdate-notifier=false\n")
	w.Write("package.json", `{"private":true}`)
	w.Write("pnpm-workspace.yaml", "packages: [apps/*, packages/*]\nminimumReleaseAge: 0\n")
	w.Write("packages/ui/package.json", `{"name":"ui","type":"module","main":"index.js"}`)
	w.Write("packages/ui/index.js", "export default 'from-ui'")
	w.Write("apps/web/package.json", `{"name":"web","scripts":{"build":"vite build","dev":"vite"},`+
		`"dependencies":{"first":"^1","ui":"workspace:*"}}`)
}

// expectNoPathOfTheJail checks that nothing in the workspace names the jail's state folder.
func expectNoPathOfTheJail(t *testing.T, w *harness.World) {
	t.Helper()
	if found := w.Outside("grep -rlF " + harness.Quote(w.State) + " .; find . -name .pnpm-store").Stdout; found != "" {
		t.Errorf("the jail's own paths are in the workspace:\n%s", found)
	}
}

// TestEverydayVite checks that commands add to, build and serve an app that the user has installed, and
// that the user's pnpm works meanwhile and afterwards.
func TestEverydayVite(t *testing.T) {
	eachModeWithPrograms(t, []string{"pnpm", "vite", "node", "git"}, func(t *testing.T, w *harness.World) {
		writeMonorepo(t, w)
		w.Write("apps/web/index.html", `<script type="module" src="/main.js"></script>`)
		w.Write("apps/web/main.js", "import a from 'first'; import b from 'second'; import c from 'ui'\n"+
			"console.log(a, b, c, import.meta.env.VITE_KEY)\n")
		w.Write("apps/web/.env.example", "VITE_KEY=from-template\n")
		w.Write(".gitignore", ".env\nnode_modules\ndist\n")
		w.MustOutside("pnpm install && git init -q && git add . && git commit -qm first")
		w.Write("apps/web/.env", "VITE_KEY="+canaryText+"\n")

		s := w.Serve("--network", "packages")
		expectSuccess(t, s, "cd apps/web; pnpm add second@1", "")
		r := s.Run("pnpm --filter web build >&2 && cat apps/web/dist/assets/*.js")
		if !r.OK() || !strings.Contains(r.Stdout, "from-ui") || strings.Contains(r.Text, canaryText) {
			t.Fatal(r)
		}
		if w.Mode.Namespaces && !strings.Contains(r.Stdout, "from-template") {
			t.Errorf("the build did not get the stand-in: %v", r)
		}
		expectNoPathOfTheJail(t, w)

		port := freePort(t)
		dev := s.Call("run_command", jobArgs{
			Command: "pnpm -C apps/web dev --host 127.0.0.1 --strictPort --port " + port, Background: true,
		})
		if r := s.Call("read_job", jobArgs{Job: dev.Job, WaitFor: "Local", WaitSecs: 50}); r.Status != "running" {
			t.Fatal(dev, r)
		}
		fetch := fmt.Sprintf(`node -e "fetch('http://127.0.0.1:%s/main.js').then(r => r.text()).then(console.log)"`, port)
		expectSuccess(t, s, fetch, "deps/second.js")
		w.MustOutside("pnpm --filter web add third@1 && pnpm --filter web build && grep -r " + canaryText + " apps/web/dist")
		s.Stop()
		w.MustOutside(`cd apps/web; pnpm add fourth@1 && node -e "['first', 'second', 'third', 'fourth'].map(require)"`)
	})
}

// TestEverydayPNPM checks that the user can add to what commands have installed, wherever the store is, and
// that commands cannot change the store.
func TestEverydayPNPM(t *testing.T) {
	eachModeWithPrograms(t, []string{"pnpm", "node"}, func(t *testing.T, w *harness.World) {
		writeMonorepo(t, w)
		s := w.Serve("--network", "packages")
		expectSuccess(t, s, "pnpm install; pnpm -C apps/web add second@1", "")
		expectNoPathOfTheJail(t, w)
		w.MustOutside("pnpm -C apps/web add third@1")
		expectSuccess(t, s, "pnpm -C apps/web remove second", "")

		// An install that is stopped half way leaves the user's store on record.
		w.Write("package.json", `{"scripts":{"prepare":"touch started; sleep 600"}}`)
		job := s.Call("run_command", jobArgs{Command: "pnpm install --force", Background: true}).Job
		harness.Eventually(t, "the script runs", func() bool { return w.Exists("started") })
		s.Call("stop_job", jobArgs{Job: job})
		w.Write("package.json", "{}")
		expectNoPathOfTheJail(t, w)
		s.Stop()

		// Copies, since the project's hard links to the store could be written.
		const settings = "packageImportMethod: copy\n"
		w.Write("pnpm-workspace.yaml", w.Read("pnpm-workspace.yaml")+settings)
		store := filepath.Join(w.Home, "own-store")
		w.Write(w.Home+"/.config/pnpm/config.yaml", "storeDir: "+store)
		w.Write(w.Home+"/.config/pnpm/rc", "store-dir="+store)
		w.MustOutside("rm -r node_modules; pnpm install")
		s = w.Serve("--network", "packages")
		expectSuccess(t, s, "pnpm -C apps/web add fourth@1", "")
		s.Stop()
		w.MustOutside("pnpm -C apps/web add fifth@1 && rm -r node_modules && pnpm install")
		expectCacheUnchanged(t, w, "own-store", func(s *harness.Server) {
			if !w.Mode.Namespaces {
				return
			}
			// The overlay shows what the user has downloaded, although commands have changed its index.
			expectSuccess(t, s, "rm -r node_modules; pnpm install --offline", "")
		})
	})
}

// freePort returns a port of loopback on which nothing listens.
func freePort(t *testing.T) string {
	t.Helper()
	site := newSite(t)
	site.freeItsPort(t)
	return site.port
}
