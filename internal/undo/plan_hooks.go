package undo

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/paths"
)

// A git config or a link that an undo restores can name files as hooks or settings, such as the
// folder of core.hooksPath. While the config or link was gone, the jail did not protect those
// files. This file checks that no command has changed them meanwhile. It also checks that an old version of
// a hook was a hook in its time, since it was not protected otherwise.

// checkHooks refuses a plan after which a program outside the jail would run, or take settings
// from, a file that a command may have written.
func (p *plan) checkHooks(trees *treeReader, steps []Step, now hash, r request) {
	tops := sortedSet(append(trees.repositoryTops(rootEntry(p.want), ""), trees.repositoryTops(rootEntry(now), "")...))
	hooksIn := func(root hash) *hookFiles {
		h := &hookFiles{treeReader: trees, root: root, home: r.home, files: map[string]entry{}}
		for _, top := range tops {
			h.addRepository(top)
		}
		for _, link := range p.sensitiveLinks {
			h.add(link)
		}
		return h
	}
	unknown, present := hooksIn(p.want), hooksIn(now)
	// The user has let commands change these.
	maps.DeleteFunc(unknown.files, func(path string, _ entry) bool {
		return paths.WithinAny(path, present.named) && !r.rules.isProtected(path)
	})
	// The jail protects the present hooks, wherever a rename takes them.
	unknown.removeFiles(present, func(a, b entry) bool { return shallowEqual(a, b) && a.inode == b.inode })
	for _, step := range steps {
		if len(unknown.files) > 0 {
			// Hooks of a trusted snapshot are the user's. A new work tree has the same ones at another path.
			unknown.removeFiles(hooksIn(step.Trusted), shallowEqual)
		}
	}
	refused := slices.Collect(maps.Keys(unknown.files))
	for _, path := range unknown.named {
		// No snapshot shows what lies outside the workspace.
		isOutside := !paths.WithinAny(path, namesIn(trees.children(rootEntry(now))))
		if isOutside && !paths.WithinAny(path, present.named) && r.rules.isWritable(path) {
			refused = append(refused, path)
		}
	}
	const reason = "may be a command's work, and a git config or a link would make it a hook or a setting; " +
		"the user can look at it, and run "
	for _, path := range sortedSet(refused) {
		p.refusals = append(p.refusals, refusal{path: path, reason: reason + r.Command})
	}
}

// repositoryTops returns the folders within a folder in which git would start hooks: those
// that hold a .git, and bare repositories.
func (trees *treeReader) repositoryTops(folder entry, path string) (tops []string) {
	children := trees.children(folder)
	isBare := isRepository(children) && !isDotGit(path)
	if isBare || slices.ContainsFunc(children, func(e entry) bool { return isDotGit(e.name) }) {
		tops = append(tops, path)
	}
	for _, e := range children {
		if e.isDir() && !isDotGit(e.name) {
			tops = append(tops, trees.repositoryTops(e, join(path, e.name))...)
		}
	}
	return tops
}

// hookFiles gathers the git hooks and the included git configs of one root.
type hookFiles struct {
	*treeReader
	root hash
	home string
	// files has each of those files, and each link on the way to one, by its real path.
	files map[string]entry
	// named has the real paths that configs and links name, whether or not they exist.
	named []string
}

// removeFiles takes out each file that matches one of the same name among the others.
func (h *hookFiles) removeFiles(others *hookFiles, matches func(a, b entry) bool) {
	byName := map[string][]entry{}
	for _, e := range others.files {
		byName[e.name] = append(byName[e.name], e)
	}
	maps.DeleteFunc(h.files, func(_ string, e entry) bool {
		return slices.ContainsFunc(byName[e.name], func(other entry) bool { return matches(e, other) })
	})
}

// addRepository adds the hooks of the repository at top, and the files that its configs name.
func (h *hookFiles) addRepository(top string) {
	folder := top
	for _, e := range h.children(h.lookup(h.root, top)) {
		if isDotGit(e.name) {
			folder = h.followPointer(join(top, e.name), top)
		}
	}
	common := folder
	if pointer, isLinked := h.content(h.lookup(h.root, join(folder, "commondir")), maxRef); isLinked {
		common = h.followLinks(resolve(folder, gitfs.Pointer(pointer)))
	}
	if !isRepository(h.children(h.lookup(h.root, common))) {
		return
	}
	hooks := h.add(join(common, "hooks"))
	for _, hook := range h.children(h.lookup(h.root, hooks)) {
		if filepath.Ext(hook.name) == ".sample" {
			delete(h.files, join(hooks, hook.name))
		}
	}
	isRead := map[string]bool{}
	h.addNamedBy(join(common, "config"), top, isRead)
	h.addNamedBy(join(folder, "config.worktree"), top, isRead)
}

// followPointer returns the git folder that an entry named .git is, or points to.
func (h *hookFiles) followPointer(dotGit, top string) string {
	dotGit = h.followLinks(dotGit)
	content, _ := h.content(h.lookup(h.root, dotGit), maxRef)
	if target, isPointer := gitfs.Gitfile(content); isPointer {
		return h.followLinks(resolve(top, target))
	}
	return dotGit
}

// addNamedBy adds the hook folders and the included configs that a config names. isRead has the
// configs that were read already, since includes can form a cycle.
func (h *hookFiles) addNamedBy(config, top string, isRead map[string]bool) {
	content, _ := h.content(h.lookup(h.root, h.followLinks(config)), gitfs.MaxText)
	parsed, err := gitconfig.Parse(content)
	if err != nil || isRead[config] {
		return
	}
	isRead[config] = true
	for _, e := range parsed.Entries {
		if !gitfs.NamesHooks(e) && !gitfs.NamesConfig(e) {
			continue
		}
		named := gitfs.Native(gitfs.Named(e, gitfs.Slashed(config), gitfs.Slashed(top), h.home))
		switch {
		case named == "":
		case gitfs.NamesConfig(e):
			h.addNamedBy(h.add(named), top, isRead)
		case !paths.Within(top, named): // the jail never protects a whole work tree
			h.add(named)
		}
	}
}

// add adds a file, or all that a folder holds, and returns its real path.
func (h *hookFiles) add(path string) string {
	path = h.followLinks(path)
	if !slices.Contains(h.named, path) {
		h.named = append(h.named, path)
		h.addEntry(path, h.lookup(h.root, path))
	}
	return path
}

func (h *hookFiles) addEntry(path string, e entry) {
	if e.mode.Type() == fs.ModeSymlink {
		h.add(path)
	} else if e.isFile() {
		h.files[path] = e
	}
	for _, inner := range h.children(e) {
		h.addEntry(join(path, inner.name), inner)
	}
}

// followLinks returns the real path of a path in the root, and adds each link on the way.
func (h *hookFiles) followLinks(path string) string {
	const maxLinks = 40 // as on Linux; see path_resolution(7)
	for range maxLinks {
		link, e, rest := h.longestExisting(path)
		if e.mode.Type() != fs.ModeSymlink {
			return filepath.Join(link, rest)
		}
		h.files[link] = e
		target, err := h.read(e.hash)
		if err != nil {
			break
		}
		path = filepath.Join(resolve(filepath.Dir(link), string(target)), rest)
	}
	return path
}

// longestExisting splits a path into the longest part that exists, with its entry, and the rest. A
// name that is missing matches one in another letter case, as it does on Windows and macOS.
func (h *hookFiles) longestExisting(path string) (found string, e entry, rest string) {
	if e := h.lookup(h.root, path); e.exists() || path == filepath.Dir(path) {
		return path, e, ""
	}
	found, e, rest = h.longestExisting(filepath.Dir(path))
	name := filepath.Base(path)
	for _, inner := range h.children(e) {
		if rest == "" && strings.EqualFold(inner.name, name) {
			return join(found, inner.name), inner, ""
		}
	}
	return found, e, filepath.Join(rest, name)
}
