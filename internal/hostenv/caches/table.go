package caches

import "runtime"

// A Cache is a folder of packages that a tool keeps under the user's home folder.
type Cache struct {
	// Place is where the tool looks for it by default, as a path with slashes from the home folder.
	Place string
	// IsReadable is set if commands also find it at its own path: through the overlay, or else read-only.
	// That is needed if the tool records the path in projects, and for the fields that say so.
	IsReadable bool
	// HasNoOverlay is set if projects load their packages from the cache itself. What commands download
	// must then be in a folder that the user's own programs see too. It needs IsReadable.
	HasNoOverlay bool

	// pathVariable sends the tool to the cache's own path, where that has an overlay. The tool then
	// records a path that is also right outside the jail. It needs IsReadable.
	pathVariable string

	// The other fields apply where there is no overlay.

	// readOnlyVariable tells the tool of a second cache, which it only reads. It is set to the path of
	// the user's cache without readOnlySuffix. It needs IsReadable.
	readOnlyVariable, readOnlySuffix string
	// usePattern is a regular expression for the commands before which the jail's cache is filled. The
	// command is not parsed for this: it may be for PowerShell or cmd, or run the program from a string or a
	// variable, and a false match costs only some copying.
	usePattern string
	// fill is [linkAll], which needs IsReadable, or copies the packages that a project names.
	fill func(c *copier)
}

// These are the places of the caches that the user can move in a settings file.
var (
	NPMCache  = onSystem("windows", "AppData/Local/npm-cache/_cacache", ".npm/_cacache")
	PNPMStore = onSystem("darwin", "Library/pnpm/store", ".local/share/pnpm/store")
)

// MavenRepository is the place of Maven's local repository.
const MavenRepository = ".m2/repository"

// Table lists the caches. Commands see each one that exists through an overlay, so they can use what is
// in it and cannot change the original.
//
// To add a cache, add a line here and a row in docs/everyday.md. Name only a folder of packages, never one
// that also holds credentials: caches are not searched for secret files.
var Table = []Cache{
	{Place: NPMCache, usePattern: `\bnpm\b.*\b(ci|i|install|add)\b`, fill: copyNPMPackages},
	{Place: PNPMStore, IsReadable: true},
	{Place: ".cache/pnpm"},
	{Place: ".local/share/pnpm/.tools", IsReadable: true, usePattern: `\bpnpm\b`, fill: linkAll(linking{})},
	{Place: ".cache/node/corepack", IsReadable: true, usePattern: `\b(pnpm|yarn|corepack)\b`, fill: linkAll(linking{})},
	{Place: ".cache/yarn"},
	{Place: ".yarn/berry/cache", IsReadable: true, HasNoOverlay: true, usePattern: `\byarn\b`, fill: copyYarnPackages},
	{Place: ".bun/install/cache"},
	{Place: ".cache/node-gyp"},

	{Place: ".cargo/registry", usePattern: `\bcargo\b`, fill: copyCrates},
	{Place: ".cargo/git"},

	{Place: ".cache/uv"},
	{Place: ".cache/pip"},
	{Place: ".cache/pypoetry/artifacts"},

	{Place: MavenRepository, IsReadable: true, usePattern: `\bmvn[wd]?\b`, fill: linkAll(linking{
		skipped:   []string{"*.lastUpdated", "*.sha1", "*.md5"},
		rewritten: []string{"maven-metadata-local.xml", "*-SNAPSHOT.pom"},
	})},
	{Place: ".m2/wrapper/dists", IsReadable: true, usePattern: `\bmvnw\b`, fill: linkAll(linking{})},
	{
		Place: ".gradle/caches/modules-2", IsReadable: true,
		readOnlyVariable: "GRADLE_RO_DEP_CACHE", readOnlySuffix: "modules-2",
	},
	{Place: ".gradle/wrapper/dists", IsReadable: true, usePattern: `\bgradlew\b`, fill: linkAll(linking{})},

	{
		Place: ".nuget/packages", IsReadable: true,
		pathVariable: "NUGET_PACKAGES", readOnlyVariable: "NUGET_FALLBACK_PACKAGES",
	},
}

// Places returns the place of each cache.
func Places() (places []string) {
	for _, cache := range Table {
		places = append(places, cache.Place)
	}
	return places
}

func onSystem(system, there, elsewhere string) string {
	if runtime.GOOS == system {
		return there
	}
	return elsewhere
}
