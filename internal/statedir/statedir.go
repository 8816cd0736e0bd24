// Package statedir names, lists and removes the state folders under termjail's state root. There is
// one for each workspace, named after its first folder, with its undo history, caches and scripts.
package statedir

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
)

// namePattern matches the names that [For] gives, and no other folder of the state root.
var namePattern = regexp.MustCompile(`^\w{1,24}-[0-9a-f]{20}$`)

// For returns the state folder for the real path of a workspace's first folder. Its name is unique
// to that path, and tells a person which workspace it belongs to.
func For(stateRoot, workspace string) string {
	readable := strings.Map(func(r rune) rune {
		isAlphanumeric := unicode.IsLetter(r) || unicode.IsDigit(r)
		if r < unicode.MaxASCII && isAlphanumeric {
			return r
		}
		return '_'
	}, filepath.Base(workspace))
	const hashBytes = 10
	sum := sha256.Sum256([]byte(workspace))
	return filepath.Join(stateRoot, fmt.Sprintf("%.24s-%x", readable, sum[:hashBytes]))
}

// ShortName returns the start of a state folder's name: the readable part, and four digits of the hash.
func ShortName(dir string) string {
	const droppedDigits = 16
	name := filepath.Base(dir)
	if !namePattern.MatchString(name) {
		return name
	}
	return name[:len(name)-droppedDigits]
}

// List returns the paths of the workspaces' state folders, sorted by name. It
// leaves out links, and the folders that all workspaces share.
func List(stateRoot string) []string {
	var dirs []string
	entries, _ := os.ReadDir(stateRoot)
	for _, entry := range entries {
		if entry.IsDir() && namePattern.MatchString(entry.Name()) {
			dirs = append(dirs, filepath.Join(stateRoot, entry.Name()))
		}
	}
	return dirs
}
