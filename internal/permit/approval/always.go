package approval

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/files"
)

// Always is the folder of the commands that may always run in one workspace, although a rule says to ask.
// Each is a file that holds the command and its folder, as the user saw them.
type Always string

// AlwaysIn returns that folder within the state folder of a workspace.
func AlwaysIn(stateDir string) Always { return Always(filepath.Join(stateDir, "commands-v1")) }

// asShown returns r with only what the user has seen of it, and an id that follows from that.
func asShown(r Request) Request {
	shown := NewRequest(r.Command, r.Dir)
	shown.ID = shown.Digest[:idLength]
	return shown
}

func (a Always) file(digest string) string { return filepath.Join(string(a), digest) }

// Add lets the command of a request run in its folder from now on.
func (a Always) Add(r Request) error {
	shown := asShown(r)
	data, err := json.Marshal(shown)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(a), 0o700); err != nil {
		return err
	}
	return files.WriteAtomic(a.file(shown.Digest), data, files.WriteOptions{})
}

// Has reports whether the command of a request may always run in its folder.
func (a Always) Has(r Request) bool {
	_, isValid := a.read(asShown(r).Digest)
	return isValid
}

// read returns the command with a digest. A damaged file approves nothing.
func (a Always) read(digest string) (_ Request, isValid bool) {
	r, err := readRequest(a.file(digest))
	return r, err == nil && r.Digest == digest && len(digest) >= idLength
}

// List returns the commands, each with the id that [Always.Remove] takes.
func (a Always) List() (requests []Request) {
	entries, _ := os.ReadDir(string(a)) // a missing folder has no commands
	for _, entry := range entries {
		if r, isValid := a.read(entry.Name()); isValid {
			r.ID = r.Digest[:idLength]
			requests = append(requests, r)
		}
	}
	return requests
}

// Remove takes a command out. If there is none with the id, the error is [fs.ErrNotExist].
func (a Always) Remove(id string) error {
	for _, r := range a.List() {
		if r.ID == id {
			return os.Remove(a.file(r.Digest))
		}
	}
	return fs.ErrNotExist
}
