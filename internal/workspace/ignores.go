package workspace

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/text"
	"github.com/termjail/termjail/internal/workspace/ignore"
)

const (
	// maxIgnoreFile bounds the bytes that are read of one file of rules.
	maxIgnoreFile = 1 << 20
	// ignoreBudget bounds the memory for the rules of one walk.
	ignoreBudget = 32 << 20
	// foldsCase is what git sets core.ignoreCase to on a usual disk.
	foldsCase = runtime.GOOS != "linux"
)

// withOwnIgnores returns the outer rules with those of one folder added. entries are the folder's,
// sorted, and name is its path from the top of the rules. The outer rules do not apply within
// another repository.
func withOwnIgnores(outer *ignore.List, dir *os.File, entries []files.Entry, name string) *ignore.List {
	has := func(wanted string) bool {
		compare := func(e files.Entry, name string) int { return strings.Compare(e.Name, name) }
		_, found := slices.BinarySearchFunc(entries, wanted, compare)
		return found
	}
	if has(".git") {
		outer = withExcludes(outer.Cleared(), dir, name)
	}
	if has(".gitignore") {
		outer = withFile(outer, dir, ".gitignore", name)
	}
	return outer
}

// withExcludes adds the rules in info/exclude of the work tree at top. A linked work tree uses the
// file of its main repository.
func withExcludes(empty *ignore.List, top *os.File, name string) *ignore.List {
	gitDir, isLinked := gitfs.Gitfile([]byte(strings.TrimSpace(readText(top, ".git"))))
	if !isLinked {
		return withFile(empty, top, ".git/info/exclude", name)
	}
	worktrees := filepath.Dir(gitDir)
	if filepath.Base(worktrees) != "worktrees" || !filepath.IsAbs(worktrees) || paths.IsRemote(worktrees) {
		return empty
	}
	common, err := files.Root(filepath.Dir(worktrees))
	if err != nil {
		return empty
	}
	defer common.Close()
	return withFile(empty, common, "info/exclude", name)
}

// withFile adds the rules in a file of dir, which apply within the folder name.
func withFile(outer *ignore.List, dir *os.File, file, name string) *ignore.List {
	if rules := readText(dir, file); rules != "" {
		return outer.With(name, rules, foldsCase)
	}
	return outer
}

// readText returns the text of a regular file, or "" for anything else.
func readText(dir *os.File, file string) string {
	f, err := files.Open(dir, file, files.Reading)
	if err != nil {
		return ""
	}
	defer f.Close()
	if info, err := files.Stat(f, ""); err != nil || !info.IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxIgnoreFile))
	return text.Decode(data)
}

// inheritedIgnores returns the ignore rules from the folders above loc, up to the top of its
// repository or else its granted folder. prefix is the path from that top to loc, with a slash at its
// end. If loc is itself ignored there are no rules, because a caller who names it wants to see it.
func inheritedIgnores(loc location) (list *ignore.List, prefix string) {
	if loc.private != nil {
		return ignore.New(ignoreBudget), ""
	}
	top := loc.root
	for dir := loc.path; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			top = dir
			break
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	rel := location{path: loc.path, root: top}.rel()
	list = ignore.New(ignoreBudget)
	if rel == "" {
		return list, ""
	}
	name := ""
	for part := range strings.SplitSeq(rel, "/") {
		if dir, err := files.Root(filepath.Join(top, name)); err == nil {
			if name == "" {
				list = withExcludes(list, dir, "")
			}
			list = withFile(list, dir, ".gitignore", name)
			_ = dir.Close()
		}
		name = path.Join(name, part)
		const isDir = true
		if list.Ignores(name, isDir) {
			return list.Cleared(), ""
		}
	}
	return list, rel + "/"
}
