package paths

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many links Linux follows in one path, from path_resolution(7).
const maxLinks = 40

var (
	errLoop   = errors.New("too many links")
	errRemote = errors.New("a link leads to another machine")
)

// A Link is a symbolic link or a junction.
type Link struct{ Path, Target string }

// Follow returns the real path for an absolute one, and the links on the way there. With an error, the
// path is resolved as far as was possible, and has the rest appended.
func Follow(path string) (string, []Link, error) { return FollowWith(path, LinkTarget) }

// FollowWith is [Follow] for another view of the files, in which linkTarget does what [LinkTarget] does.
func FollowWith(path string, linkTarget func(path string) (string, error)) (string, []Link, error) {
	return walk(path, linkTarget, func(string) {})
}

// Real resolves as much of an absolute path as exists, and keeps the rest. It returns a relative path
// unchanged.
func Real(path string) string {
	if filepath.IsAbs(path) {
		path, _, _ = Follow(path)
	}
	return path
}

// RealAll returns [Real] of each path.
func RealAll(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = Real(path)
	}
	return resolved
}

// Crosses reports whether resolving an absolute path, which need not exist, passes through or ends in one
// of dirs. Those must be real paths. A loop of links counts as crossing.
func Crosses(path string, dirs []string) bool {
	crosses := false
	visit := func(step string) { crosses = crosses || WithinAny(storedSpelling(step), dirs) }
	end, _, err := walk(path, LinkTarget, visit)
	return crosses || WithinAny(end, dirs) || errors.Is(err, errLoop)
}

// walk does the work of [Follow], one name at a time. It calls visit with each path that it passes. For a
// link or a missing file, that is the folder that holds it.
func walk(path string, linkTarget func(string) (string, error), visit func(step string)) (string, []Link, error) {
	var links []Link
	resolved, pending := splitRoot(path)
	for len(pending) > 0 {
		name := pending[0]
		pending = pending[1:]
		next := filepath.Join(resolved, name)
		target, err := linkTarget(next)
		if err == nil && target == "" {
			visit(next)
			resolved = next
			continue
		}
		// This is a link, or the walk ends here. Either way the path is returned, so it must be spelled right.
		resolved = storedSpelling(resolved)
		next = filepath.Join(resolved, name)
		visit(resolved)
		if err == nil {
			err = checkLink(resolved, target, len(links))
		}
		if err != nil {
			return filepath.Join(next, filepath.Join(pending...)), links, err
		}
		links = append(links, Link{next, target})
		root, names := splitRoot(target)
		if filepath.IsAbs(target) {
			resolved = root
		} else if os.IsPathSeparator(target[0]) { // on Windows, this starts from the root of the same drive
			resolved, _ = splitRoot(resolved)
		}
		pending = append(names, pending...)
	}
	return storedSpelling(resolved), links, nil
}

// checkLink returns an error if a link in dir must not be followed, after so many others have been.
func checkLink(dir, target string, followed int) error {
	if followed == maxLinks {
		return errLoop
	}
	// Merely to look at the target, Windows would log on to that machine with the user's credentials.
	if IsRemote(target) && !Equal(filepath.VolumeName(target), filepath.VolumeName(dir)) {
		return errRemote
	}
	return nil
}

// LinkTarget returns the target of a link, or "" for a file that is not a link.
func LinkTarget(path string) (string, error) {
	info, err := os.Lstat(path)
	if err != nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
		return "", err
	}
	target, err := os.Readlink(path)
	// Go calls a junction irregular, but also a cloud placeholder, which is not a link and has no target.
	if err != nil && info.Mode()&fs.ModeSymlink == 0 {
		return "", nil
	}
	return target, err
}

// splitRoot returns the root of a path's volume, and the names after it, some of which may be empty.
func splitRoot(path string) (root string, names []string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.Split(filepath.ToSlash(path[len(volume):]), "/")
}
