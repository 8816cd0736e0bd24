package hostenv

import (
	"path/filepath"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/hostenv/caches"
	"github.com/termjail/termjail/jail"
)

// cacheVariables say where the user's package caches and registries are, as placeVariables do. They are
// taken from the login shell too, and are not passed to commands.
var cacheVariables = []string{
	"GOMODCACHE", "GOPATH", "GOPROXY", "GOSUMDB", "GOENV",
	"npm_config_cache", "NPM_CONFIG_CACHE", "npm_config_registry", "NPM_CONFIG_REGISTRY",
	"npm_config_store_dir", "NPM_CONFIG_STORE_DIR", "pnpm_config_store_dir", "PNPM_CONFIG_STORE_DIR",
}

// addCaches lets commands use the user's package caches, and returns the variables that make tools do so.
func (b *builder) addCaches(npm npmSettings) environment {
	p := b.policy
	for _, cache := range caches.Table {
		source := b.cacheSource(cache.Place, npm)
		if _, ok := b.resolveGrant(source); !ok || b.touchesHidden(source) {
			continue
		}
		if !cache.HasNoOverlay {
			p.Caches = append(p.Caches, jail.Cache{Source: paths.Real(source), Place: filepath.FromSlash(cache.Place)})
		}
		if cache.IsReadable {
			b.grant(&p.System, source)
		}
	}
	b.addPreCommit()

	env := b.addGoModules()
	env.override(b.cargoVariables())
	return env
}

// cacheSource returns where the user has the cache of a place, or "" if it must not be shared.
func (b *builder) cacheSource(place string, npm npmSettings) string {
	switch {
	case place == caches.NPMCache && npm.cache != "":
		return filepath.Join(npm.cache, "_cacache")
	case place == caches.PNPMStore:
		return b.pnpmStore(npm)
	case place == caches.MavenRepository:
		return b.mavenRepository()
	}
	return b.locate(place)
}
