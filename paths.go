package termjail

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is how many links the kernel follows in one path.
const maxLinks = 40

// Exposed reports whether whoever can write in folders can choose what an
// absolute path names: whether it lies in one of them, or is reached through a
// link that does. The folders have their links resolved; path need not exist.
func Exposed(path string, folders ...string) bool {
	const separator = string(filepath.Separator)
	var at string
	var ahead []string
	follow := func(path string) {
		if filepath.IsAbs(path) {
			volume := filepath.VolumeName(path)
			at, path = volume+separator, path[len(volume):]
		}
		ahead = append(strings.Split(filepath.FromSlash(path), separator), ahead...)
	}
	follow(path)
	for links := 0; len(ahead) > 0; {
		next := filepath.Join(at, ahead[0])
		ahead = ahead[1:]
		if withinAny(next, folders) {
			return true
		}
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if links++; links > maxLinks {
			return true
		}
		follow(target)
	}
	return false
}

// within reports whether path is folder or lies beneath it, going by their
// spelling alone.
func within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(folder, string(filepath.Separator)))
	return found && (rest == "" || rest[0] == filepath.Separator)
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) })
}

// resolve returns path with its links resolved, or as it is if it is missing.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
