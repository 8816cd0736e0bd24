package jail

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
)

// SecretPaths lists the files and folders that are secret now, in order.
func (r *Ruling) SecretPaths() []string { return slices.Sorted(maps.Keys(r.secrets.Paths)) }

// IsUsable reports whether [Policy.UsableSecrets] selects a secret file.
func (r *Ruling) IsUsable(path string) bool { return r.observer.IsUsable(path) }

// StandIn returns a file with the keys of a secret file such as .env, and none of its values. For any other file
// it returns nil.
func (r *Ruling) StandIn(path string) []byte { return r.observer.StandIn(path) }

// Templates returns the content of the templates for a file such as .env whose values are no secrets.
func (r *Ruling) Templates(path string) [][]byte { return r.observer.Templates(path) }

// SelectsSecret reports whether a file of this name could be secret, whatever is at the path now.
func (r *Ruling) SelectsSecret(path string, isDir bool) bool {
	root, _ := r.Grant(path)
	rel := relativeSlashed(path, root)
	return r.rules.config.Secret.Match(rel, isDir) || r.rules.config.SecretByContent.Match(rel, isDir)
}

// NoteOwnFile is called before the assistant gives a file with a secret name some content. The file is then not
// secret for as long as it has that content. source is the file that the content comes from, or "".
func (r *Ruling) NoteOwnFile(path string, content []byte, source string) error {
	if err := r.NoteOwnFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return r.observer.NoteOwnFile(path, content, source)
}

// NoteOwnFolder is called before the assistant makes a folder, and those above it that are missing. None of them
// is then hidden as a whole.
func (r *Ruling) NoteOwnFolder(path string) error {
	for ; !paths.Exists(path) && r.SelectsSecret(path, true); path = filepath.Dir(path) {
		if err := r.observer.NoteOwnFolder(path); err != nil {
			return err
		}
	}
	return nil
}
