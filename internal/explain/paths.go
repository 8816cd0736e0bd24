package explain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
)

// relativeTo returns path relative to the first of the folders that holds it, or "" if none does.
func relativeTo(path string, folders ...string) string {
	for _, folder := range folders {
		if rel, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return ""
}

// isWithin reports whether path is one of the folders, or lies beneath one.
func isWithin(path string, folders ...string) bool { return relativeTo(path, folders...) != "" }

// isKernelPath reports whether path is in one of the file systems that the kernel makes up.
func isKernelPath(path string) bool { return isWithin(path, "/proc", "/sys", "/dev") }

func (e *Explainer) isInStateDir(path string) bool { return isWithin(path, e.Policy.StateDir) }

func (e *Explainer) isInReadOnlyWorkspace(path string) bool {
	return e.Policy.ReadOnly && isWithin(path, e.Policy.Workspace...)
}

func (e *Explainer) grantedFolders() []string {
	return slices.Concat(e.Policy.Workspace, e.Policy.Read, e.Policy.Write)
}

// userHome returns the user's own home folder, or "".
func userHome() string {
	home, _ := os.UserHomeDir()
	return home
}

// nearestExisting returns path, or else the closest folder above it that exists.
func nearestExisting(path string) string {
	for !paths.Exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}

// commonFolder returns the deepest folder that holds all of several paths.
func commonFolder(files []string) string {
	folder := filepath.Dir(files[0])
	for _, path := range files[1:] {
		for !isWithin(path, folder) && folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
		}
	}
	return folder
}

// maxNamedPaths bounds the files that a note names.
const maxNamedPaths = 3

// nameSome lists the first of the paths, and counts the rest.
func nameSome(files []string) string {
	var names []string
	for _, path := range files[:min(len(files), maxNamedPaths)] {
		names = append(names, quote.Display(path))
	}
	if more := len(files) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

// isClosedToUser reports whether a folder's own permissions keep even the user from path.
func isClosedToUser(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrPermission)
}
