//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestEverydayYarn checks that a project with Plug'n'Play, which loads its packages from Yarn's cache, runs on
// both sides of the jail, whichever side has installed them.
func TestEverydayYarn(t *testing.T) {
	eachModeWithPrograms(t, []string{"yarn", "node"}, func(t *testing.T, w *harness.World) {
		if strings.HasPrefix(w.Outside("yarn --version").Stdout, "1.") {
			harness.SkipMissing(t, "yarn")
		}
		for _, name := range []string{"first", "second"} {
			publishNPMPackage(w, "http://mirror.example", name, "{}")
		}
		serveBehindProxy(t, w, w.Out)
		w.Env = append(w.Env, "YARN_HTTP_PROXY="+w.Getenv("HTTP_PROXY"))
		w.Write(w.Home+"/.yarnrc.yml", "npmRegistryServer: http://mirror.example\nunsafeHttpWhitelist: [mirror.example]\n")
		w.Write(".yarnrc.yml", "enableTelemetry: false\nnpmMinimalAgeGate: 0\n")
		w.Write("package.json", `{"dependencies":{"first":"^1"}}`)
		w.Write("yarn.lock", "")
		w.MustOutside("yarn install")
		w.MustOutside("rm ../out/first.tgz")

		s := w.Serve("--network", "packages")
		expectSuccess(t, s, `node -r ./.pnp.cjs -p "require('first')"`, "first")
		expectSuccess(t, s, "yarn add second@1", "")
		s.Stop()
		w.MustOutside(`yarn node -e "['first', 'second'].map(require)"`)
	})
}
