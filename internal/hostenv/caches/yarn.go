package caches

import (
	"io/fs"
	"regexp"
	"strings"
)

// copyYarnPackages copies the archive of each package that a yarn.lock of Yarn 2 or later names.
func copyYarnPackages(c *copier) {
	// The archive of "@scope/name@npm:1.0.0" is @scope-name-npm-1.0.0-HASH-KEY.zip. One from any other
	// source, such as "name@patch:…", has no version in its name.
	resolution := regexp.MustCompile(`(?m)^  resolution: "(@?[^@"]+)@(npm:[\w.+-]+|\w+)`)
	archive := regexp.MustCompile(`^(.+)-[0-9a-f]{10}-\w+\.zip$`)
	wanted := map[string]bool{}
	forEachManifest(c.folders, []string{"yarn.lock"}, func(lockFile []byte) {
		for _, match := range resolution.FindAllSubmatch(lockFile, -1) {
			wanted[strings.NewReplacer("/", "-", ":", "-").Replace(string(match[1])+"-"+string(match[2]))] = true
		}
	})
	entries, _ := fs.ReadDir(c.source.FS(), ".")
	for _, entry := range entries {
		if match := archive.FindStringSubmatch(entry.Name()); match != nil && wanted[match[1]] {
			c.copyFile(entry.Name())
		}
	}
}
