package hostenv

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/hostenv/caches"
	"github.com/termjail/termjail/jail"
)

const (
	// linksName is the file, in the state folder, that lists the links in the private home. A NUL ends each.
	linksName = "links-v1"
	// replacedSuffix is added to the name of what a command has left in the way of a link.
	replacedSuffix = ".replaced"
)

// LinkGrants puts a link in the private home for each path that the policy grants in the user's home
// folder, so that programs find it through ~. A link gives no access of its own.
//
// Commands and other servers of the workspace can remove links, so call it before each command. It
// reports no errors: without its link, a path is still there under its own name.
func LinkGrants(p *jail.Policy) {
	links := grantLinks(p)
	if len(links) == 0 || os.MkdirAll(p.Home(), 0o700) != nil {
		return
	}
	home, err := os.OpenRoot(p.Home())
	if err != nil {
		return
	}
	defer home.Close()
	var made []string
	for name, target := range links {
		if current, _ := home.Readlink(name); current == target {
			continue
		}
		if makeRoom(home, name) == nil && home.Symlink(target, name) == nil {
			made = append(made, name)
		}
	}
	if len(made) > 0 {
		recordLinks(p, append(recordedLinks(p), made...))
	}
}

// unlinkOldGrants removes the links of paths that are no longer granted.
func unlinkOldGrants(p *jail.Policy) {
	home, err := os.OpenRoot(p.Home())
	if err != nil {
		return
	}
	defer home.Close()
	links := grantLinks(p)
	var kept []string
	for _, name := range recordedLinks(p) {
		if links[name] != "" {
			kept = append(kept, name)
			continue
		}
		if _, err := home.Readlink(name); err == nil {
			_ = home.Remove(name)
		}
	}
	recordLinks(p, kept)
}

func recordedLinks(p *jail.Policy) []string {
	content, _ := readSmall(filepath.Join(p.StateDir, linksName))
	return strings.FieldsFunc(content, func(r rune) bool { return r == 0 })
}

func recordLinks(p *jail.Policy, names []string) {
	slices.Sort(names)
	_ = updateFile(p.StateDir, linksName, strings.Join(slices.Compact(names), "\x00"))
}

// makeRoom frees a name in the private home, and makes each folder on the way a real one.
func makeRoom(home *os.Root, name string) error {
	if dir := filepath.Dir(name); dir != "." {
		if info, err := home.Lstat(dir); err != nil || !info.IsDir() {
			if err := errors.Join(makeRoom(home, dir), home.Mkdir(dir, 0o700)); err != nil {
				return err
			}
		}
	}
	info, err := home.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() == fs.ModeSymlink:
		return home.Remove(name)
	}
	return errors.Join(home.RemoveAll(name+replacedSuffix), home.Rename(name, name+replacedSuffix))
}

// grantLinks returns the target of each link, by its place. Windows has none, since making one there
// takes a privilege.
func grantLinks(p *jail.Policy) map[string]string {
	home, err := Home()
	if err != nil || runtime.GOOS == "windows" {
		return nil
	}
	tops := topFolders(home)
	links := map[string]string{}
	for _, path := range slices.Concat(p.Workspace, p.Write) {
		links[placeOf(path, tops)] = path
	}
	for _, path := range slices.Concat(p.Read, toolchainRoots(p)) {
		for place, target := range readOnlyLinks(placeOf(path, tops), path) {
			links[place] = target
		}
	}
	// Every program keeps files in these, so commands need their own.
	for _, place := range append([]string{"."}, sharedHomeFolders...) {
		delete(links, place)
	}
	for place := range links {
		for dir := filepath.Dir(place); dir != "."; dir = filepath.Dir(dir) {
			if links[dir] != "" {
				delete(links, place)
			}
		}
	}
	return links
}

// A topFolder is the user's home folder, or one of those in it that a variable can move.
type topFolder struct{ place, path string }

// topFolders returns each top folder under its given and its real path, with the home folder last.
func topFolders(home string) (tops []topFolder) {
	for _, place := range []string{".cache", ".config", ".local/share", "."} {
		dir := filepath.Join(home, place)
		if moved := os.Getenv(placeVariables[place]); filepath.IsAbs(moved) {
			dir = moved
		}
		tops = append(tops, topFolder{place, dir}, topFolder{place, paths.Real(dir)})
	}
	return tops
}

// placeOf returns the place of an absolute path, or "." if it has none beneath the home folder.
func placeOf(path string, tops []topFolder) string {
	for _, top := range tops {
		if rest, err := filepath.Rel(top.path, path); err == nil && filepath.IsLocal(rest) {
			return filepath.Join(top.place, rest)
		}
	}
	return "."
}

// readOnlyLinks returns the links for a path that commands can only read. A link must not take away a
// cache that they can write, so a folder that has one, as ~/.m2 does, gets links only for its files.
func readOnlyLinks(place, path string) map[string]string {
	holdsPlace := func(other string) bool { return strings.HasPrefix(other, place+"/") }
	isInCache := func(cache string) bool { return strings.HasPrefix(place+"/", cache+"/") }
	cachePlaces := append(caches.Places(), preCommitPlace)
	switch {
	case place == ".", slices.Contains(sharedHomeFolders, place), slices.ContainsFunc(cachePlaces, isInCache):
		return nil
	case !slices.ContainsFunc(cachePlaces, holdsPlace):
		return map[string]string{place: path}
	}
	links := map[string]string{}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		// Those with a dot in front are a tool's locks and records, which it must be able to write.
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			links[filepath.Join(place, entry.Name())] = filepath.Join(path, entry.Name())
		}
	}
	return links
}

// toolchainRoots returns the toolchains that commands are sent to by a variable, such as ~/.nvm.
func toolchainRoots(p *jail.Policy) (roots []string) {
	env := parseEnvironment(p.Env)
	for _, chain := range toolchains {
		if root := env[chain.onThisSystem().variable]; slices.Contains(p.System, root) {
			roots = append(roots, root)
		}
	}
	return roots
}
