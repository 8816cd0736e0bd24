// Package approval keeps the calls that wait for the user's approval, in a folder that commands
// cannot reach.
//
// Each call is a file, whose extension is its state. A change of state is a rename, so processes
// need no lock.
package approval

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// lifetime is how long after its submission a request can be approved and used.
	lifetime = time.Hour
	// maxWaiting bounds the requests that wait at one time.
	maxWaiting = 100
	// idLength is short enough for the user to type.
	idLength = 8
)

// A state is the extension of a request's file.
type state string

const (
	waiting state = ".waiting"
	granted state = ".granted"
	used    state = ".used"
)

// A Request is one exact call.
type Request struct {
	// Command and Dir are what the user is shown.
	Command, Dir string
	// Digest is a hash of the whole call.
	Digest string
	// ID is what the user types to approve it. Only a stored request has one.
	ID string `json:"-"`
}

// NewRequest returns the request for a command in a folder. details must hold everything else that
// tells one call from another.
func NewRequest(command, dir string, details ...string) Request {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", command, dir, details))
	return Request{Command: command, Dir: dir, Digest: fmt.Sprintf("%x", digest)}
}

// A Store is the folder of requests, which all workspaces share. The empty string approves nothing.
type Store string

// In returns the folder of requests within termjail's state folder.
func In(stateRoot string) Store { return Store(filepath.Join(stateRoot, "approvals-v1")) }

func (d Store) file(id string, s state) string { return filepath.Join(string(d), id+string(s)) }

// list returns the requests in a state, and removes those of them that have expired.
func (d Store) list(s state) (requests []Request) {
	if d == "" {
		return nil
	}
	entries, _ := os.ReadDir(string(d)) // there is no folder before the first request
	for _, entry := range entries {
		id, isInState := strings.CutSuffix(entry.Name(), string(s))
		if !isInState {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			continue
		}
		if time.Since(info.ModTime()) > lifetime {
			_ = os.Remove(d.file(id, s)) // it does no harm if it stays
			continue
		}
		request := Request{ID: id}
		if data, err := os.ReadFile(d.file(id, s)); err == nil && json.Unmarshal(data, &request) == nil {
			requests = append(requests, request)
		}
	}
	return requests
}

// Waiting returns the requests that can be approved.
func (d Store) Waiting() []Request { return d.list(waiting) }

// Submit stores a request, unless the same call already waits, and returns the id under which it waits.
func (d Store) Submit(r Request) (id string, err error) {
	if d == "" {
		return "", errors.New("termjail's state folder lies where commands can write; " +
			"the user must set TERMJAIL_HOME to one outside the workspace")
	}
	others := d.Waiting()
	if i := slices.IndexFunc(others, func(other Request) bool { return other.Digest == r.Digest }); i >= 0 {
		return others[i].ID, nil
	}
	if len(others) >= maxWaiting {
		return "", fmt.Errorf("%d other calls wait for approval already", maxWaiting)
	}
	data, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return "", err
	}
	id = strings.ToLower(rand.Text()[:idLength])
	return id, os.WriteFile(d.file(id, waiting), data, 0o600)
}

// Grant approves a request that [Store.Waiting] has returned.
func (d Store) Grant(r Request) error { return os.Rename(d.file(r.ID, waiting), d.file(r.ID, granted)) }

// Decline drops a request that [Store.Waiting] has returned.
func (d Store) Decline(r Request) error { return os.Remove(d.file(r.ID, waiting)) }

// Use reports whether the user has approved the call, and uses that approval up.
func (d Store) Use(r Request) bool {
	for _, approved := range d.list(granted) {
		if approved.Digest == r.Digest && d.claim(approved.ID) == nil {
			return true
		}
	}
	return false
}

// claim removes a granted request, and succeeds for only one caller. It renames the file first,
// because on Windows two processes can both succeed in removing one file.
func (d Store) claim(id string) error {
	if err := os.Rename(d.file(id, granted), d.file(id, used)); err != nil {
		return err
	}
	return os.Remove(d.file(id, used))
}

func readRequest(file string) (r Request, _ error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal(data, &r)
}
