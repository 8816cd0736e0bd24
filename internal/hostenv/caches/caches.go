// Package caches has the [Table] of the user's package caches, and fills the jail's own from them. Filling
// serves the jails that cannot put an overlay on the user's caches: those on Windows and macOS, and on
// Linux without namespaces. Start at [Fill].
//
// Commands choose the names of the packages, and can put links in the private home. So every file of a
// cache is reached through an [os.Root].
package caches

import (
	"context"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/termjail/termjail/jail"
)

const (
	// maxFileSize bounds, in bytes, what is read of a manifest or of a cache's index.
	maxFileSize = 64 << 20
	// maxFolders bounds how many folders are searched for manifests.
	maxFolders = 2000
)

// fillMu keeps commands that start together from copying the same files at once.
var fillMu sync.Mutex

// Fill gives the jail's caches the packages that a command, which is about to start in dir, may need. It
// reports no errors: if a package cannot be copied, the package manager says that it is missing.
func Fill(ctx context.Context, j *jail.Jail, p *jail.Policy, command, dir string) {
	for cache, shared := range inPolicy(p) {
		if cache.fill != nil && !j.Overlays(shared) && regexp.MustCompile(cache.usePattern).MatchString(command) {
			cache.fillFrom(ctx, p, shared.Source, command, dir)
		}
	}
}

// Variables returns the variables that send tools to the user's caches at their own paths. It leaves out
// those that the policy sets.
func Variables(j *jail.Jail, p *jail.Policy) (env []string) {
	for cache, shared := range inPolicy(p) {
		name, value := cache.pathVariable, shared.Source
		if !j.Overlays(shared) {
			name, value = cache.readOnlyVariable, strings.TrimSuffix(shared.Source, cache.readOnlySuffix)
		}
		isSet := slices.ContainsFunc(p.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if name != "" && !isSet {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// inPolicy yields each cache of the table that the policy shares, and where it is.
func inPolicy(p *jail.Policy) iter.Seq2[Cache, jail.Cache] {
	return func(yield func(Cache, jail.Cache) bool) {
		for _, cache := range Table {
			if shared, ok := cache.sharedBy(p); ok && !yield(cache, shared) {
				return
			}
		}
	}
}

func (cache Cache) sharedBy(p *jail.Policy) (shared jail.Cache, ok bool) {
	place := filepath.FromSlash(cache.Place)
	if cache.HasNoOverlay {
		home, _ := os.UserHomeDir()
		source := filepath.Join(home, place)
		return jail.Cache{Source: source, Place: place}, slices.Contains(p.System, source)
	}
	for _, shared := range p.Caches {
		if shared.Place == place {
			return shared, true
		}
	}
	return jail.Cache{}, false
}

func (cache Cache) fillFrom(ctx context.Context, p *jail.Policy, sourceDir, command, dir string) {
	fillMu.Lock()
	defer fillMu.Unlock()
	source, err := os.OpenRoot(sourceDir)
	if err != nil {
		return
	}
	defer source.Close()
	home, err := os.OpenRoot(p.Home())
	if err != nil {
		return
	}
	defer home.Close()

	cache.fill(&copier{
		ctx:     ctx,
		source:  source,
		home:    home,
		place:   cache.Place,
		command: command,
		folders: append([]string{dir}, p.Workspace...),
		env:     p.Env,
		seen:    map[string]bool{},
	})
}

func copyNPMPackages(c *copier) {
	copyNPMArguments(c, c.command)
	manifests := []string{"package.json", "package-lock.json", "npm-shrinkwrap.json"}
	forEachManifest(c.folders, manifests, func(manifest []byte) { copyNPMManifest(c, manifest) })
}

func copyCrates(c *copier) {
	forEachManifest(c.folders, []string{"Cargo.lock"}, func(lockFile []byte) { copyCargoLock(c, lockFile) })
}

// forEachManifest calls use with the content of each file beneath the folders that has one of the names.
// It searches breadth first, so that maxFolders leaves out only the deepest folders.
func forEachManifest(folders, names []string, use func(manifest []byte)) {
	seen := map[string]bool{}
	for queue := folders; len(queue) > 0 && len(seen) < maxFolders; queue = queue[1:] {
		dir := queue[0]
		if seen[dir] {
			continue
		}
		seen[dir] = true
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.IsDir() && mayHoldProjects(entry.Name()) {
				queue = append(queue, path)
			} else if entry.Type().IsRegular() && slices.Contains(names, entry.Name()) {
				// O_NONBLOCK is for a FIFO that a command has since put in the file's place.
				use(readAndClose(os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)))
			}
		}
	}
}

// mayHoldProjects is false for the name of a dot folder, and of a folder that npm or Cargo fills.
func mayHoldProjects(name string) bool {
	return !strings.HasPrefix(name, ".") && name != "node_modules" && name != "target"
}

// readAndClose takes the results of opening a file, and returns at most maxFileSize bytes of it. It
// returns nothing if the file did not open, or is not a regular file.
func readAndClose(f *os.File, openErr error) []byte {
	if openErr != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxFileSize))
	return data
}
