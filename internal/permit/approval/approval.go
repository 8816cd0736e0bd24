// Package approval keeps the calls and the requests for access that wait for the user's answer, in a
// folder that commands cannot reach.
//
// Each request is a file, whose extension is its state. A change of state is a rename, so processes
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
	// declinedLifetime is how long a no is remembered.
	declinedLifetime = 30 * 24 * time.Hour
	// maxWaiting bounds the calls that wait at one time.
	maxWaiting = 100
	// idLength is short enough for the user to type.
	idLength = 8
)

// ErrNoStore means that requests cannot be stored, because commands could answer them.
var ErrNoStore = errors.New("termjail's state folder lies where commands can write; " +
	"the user must set TERMJAIL_HOME to one outside the workspace")

// ErrAnswered means that a request no longer waits.
var ErrAnswered = errors.New("it has been answered meanwhile, or has expired")

// A State is the extension of a request's file.
type State string

// The states of a request.
const (
	Waiting State = ".waiting"
	// Answering lasts while one process acts on the user's answer.
	Answering State = ".answering"
	// Granted is a yes for this time, and GrantedAlways one for the workspace.
	Granted       State = ".granted"
	GrantedAlways State = ".always"
	// Declined is a no from a form or a dialog. The request is not listed, but can still be approved by its id,
	// since that no may have been the host's, or a slip.
	Declined State = ".declined"
	// Dropped is a no from `termjail approve --decline`, after which the id cannot be approved.
	Dropped State = ".dropped"
	used    State = ".used"
)

// A Request is one exact call, or a request for access if it has Grants.
type Request struct {
	// Command and Dir are what the user is shown. For access they are its description, and the workspace.
	Command, Dir string
	// Digest is a hash of the whole request.
	Digest string

	// StateDir is the state folder of the workspace. Requests from older releases have none.
	StateDir string `json:",omitempty"`
	// LogDir is the folder of the audit log, if there is one.
	LogDir string `json:",omitempty"`
	// Server is the folder for the grants of the server that asks, which no other server has.
	Server string  `json:",omitempty"`
	Grants []Grant `json:",omitempty"`
	// Reason is why the model says that it needs the access.
	Reason string `json:",omitempty"`

	// ID is what the user types to answer it. Only a stored request has an ID and a State.
	ID    string `json:"-"`
	State State  `json:"-"`
}

// A Grant is a value to be added to a setting.
type Grant struct{ Setting, Value string }

// NewRequest returns the request for a command in a folder. details must hold everything else that
// tells one call from another.
func NewRequest(command, dir string, details ...string) Request {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", command, dir, details))
	return Request{Command: command, Dir: dir, Digest: fmt.Sprintf("%x", digest)}
}

// IsCall reports whether r asks to run a command.
func (r Request) IsCall() bool { return len(r.Grants) == 0 }

// A Store is the folder of requests, which all workspaces share. The empty string approves nothing.
type Store string

// In returns the folder of requests within termjail's state folder.
func In(stateRoot string) Store { return Store(filepath.Join(stateRoot, "approvals-v1")) }

func (d Store) file(id string, s State) string { return filepath.Join(string(d), id+string(s)) }

// StateOf returns the state of a request, or "" if there is none with the id.
func (d Store) StateOf(id string) State {
	// A request moves through the states in this order, unless acting on its answer fails. So it is not missed
	// while it moves.
	for _, state := range []State{Waiting, Answering, Granted, GrantedAlways, Declined, Dropped} {
		if _, err := os.Stat(d.file(id, state)); err == nil {
			return state
		}
	}
	return ""
}

// list returns the requests that are in one of some states, oldest first. It removes all that have expired.
func (d Store) list(wanted ...State) (requests []Request) {
	if d == "" {
		return nil
	}
	submitted := map[string]time.Time{}
	entries, _ := os.ReadDir(string(d)) // there is no folder before the first request
	for _, entry := range entries {
		state := State(filepath.Ext(entry.Name()))
		id := strings.TrimSuffix(entry.Name(), string(state))
		file := d.file(id, state)
		info, err := entry.Info()
		if err != nil {
			continue
		}
		if time.Since(info.ModTime()) > state.lifetime() {
			_ = os.Remove(file) // it does no harm if it stays
			continue
		}
		if !slices.Contains(wanted, state) {
			continue
		}
		if r, err := readRequest(file); err == nil {
			r.ID, r.State = id, state
			submitted[id] = info.ModTime()
			requests = append(requests, r)
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return submitted[a.ID].Compare(submitted[b.ID]) })
	return requests
}

func (s State) lifetime() time.Duration {
	if s == Declined || s == Dropped {
		return declinedLifetime
	}
	return lifetime
}

func readRequest(file string) (r Request, _ error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return r, err
	}
	if err = json.Unmarshal(data, &r); err == nil && r.Digest == "" {
		err = errors.New("it is no request")
	}
	return r, err
}

// Waiting returns the requests that have had no answer.
func (d Store) Waiting() []Request { return d.list(Waiting) }

// Find returns the request with an id, if it can be approved.
func (d Store) Find(id string) (_ Request, found bool) {
	for _, r := range d.list(Waiting, Declined) {
		if r.ID != id {
			continue
		}
		info, err := os.Stat(d.file(id, r.State))
		return r, err == nil && time.Since(info.ModTime()) <= lifetime
	}
	return Request{}, false
}

// Submit stores a request, and returns it with its id and state. If its server has the same one waiting, or
// has had a no to any part of it, that one is returned, and can be approved for another hour.
// maxOfServer bounds the requests for access that its server may have waiting.
func (d Store) Submit(r Request, maxOfServer int) (Request, error) {
	if d == "" {
		return r, ErrNoStore
	}
	others := d.list(Waiting, Declined, Dropped)
	if i := slices.IndexFunc(others, r.isDeclinedBy); i >= 0 {
		return d.declineAgain(others[i], r)
	}
	for _, other := range others {
		if other.Server == r.Server && other.Digest == r.Digest {
			_ = os.Chtimes(d.file(other.ID, Waiting), time.Time{}, time.Now()) // it may just have been answered
			return other, nil
		}
	}
	if err := checkRoom(r, others, maxOfServer); err != nil {
		return r, err
	}
	r.ID, r.State = strings.ToLower(rand.Text()[:idLength]), Waiting
	return r, d.write(r)
}

func (d Store) write(r Request) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return os.WriteFile(d.file(r.ID, r.State), data, 0o600)
}

// HasDeclined reports whether the server of a request has had a no to any part of it.
func (d Store) HasDeclined(r Request) bool {
	return slices.ContainsFunc(d.list(Declined, Dropped), r.isDeclinedBy)
}

func (r Request) isDeclinedBy(other Request) bool {
	return other.Server == r.Server && other.State != Waiting && other.Overlaps(r)
}

// Overlaps reports whether two requests show the user the same call, or have a grant in common.
func (r Request) Overlaps(other Request) bool {
	if r.IsCall() {
		return other.IsCall() && r.Command == other.Command && r.Dir == other.Dir
	}
	return slices.ContainsFunc(r.Grants, func(g Grant) bool { return slices.ContainsFunc(other.Grants, g.isLike) })
}

// isLike takes a glob for the top of a folder to be the same as that for any depth.
func (g Grant) isLike(other Grant) bool {
	return g.Setting == other.Setting && strings.TrimPrefix(g.Value, "./") == strings.TrimPrefix(other.Value, "./")
}

func checkRoom(r Request, others []Request, maxOfServer int) error {
	var calls, ofServer int
	for _, other := range others {
		switch {
		case other.State != Waiting:
		case other.IsCall():
			calls++
		case other.Server == r.Server:
			ofServer++
		}
	}
	if r.IsCall() && calls >= maxWaiting {
		return fmt.Errorf("%d other calls wait for approval already", calls)
	}
	if !r.IsCall() && ofServer >= maxOfServer {
		return fmt.Errorf("%d other requests for access wait for the user already", ofServer)
	}
	return nil
}

// declineAgain answers a request with an earlier no. The model is told the id once more, for a user who has
// changed their mind, so a dropped request becomes a declined one.
func (d Store) declineAgain(earlier, r Request) (Request, error) {
	if err := os.Rename(d.file(earlier.ID, earlier.State), d.file(earlier.ID, Declined)); err != nil {
		return r, err
	}
	earlier.State = Declined
	if r.IsCall() {
		earlier.Digest = r.Digest // an approval is then for the call as it was sent last
	}
	return earlier, d.write(earlier)
}

// Answer takes a stored request to a new state. It calls act on the way, in only one of the processes
// that answer at once. If act fails, the request stays as it was.
func (d Store) Answer(r Request, to State, act func() error) error {
	answering := d.file(r.ID, Answering)
	if err := os.Rename(d.file(r.ID, r.State), answering); errors.Is(err, os.ErrNotExist) {
		return ErrAnswered
	} else if err != nil {
		return err
	}
	if err := act(); err != nil {
		return errors.Join(err, os.Rename(answering, d.file(r.ID, r.State)))
	}
	return os.Rename(answering, d.file(r.ID, to))
}

// Announce gives a state to an id that is no request's, for [Store.StateOf]. That is how a server learns the
// answer to a held change, which is kept elsewhere.
func (d Store) Announce(id string, s State) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return os.WriteFile(d.file(id, s), nil, 0o600)
}

// Use reports whether the user has approved the call for this time, and uses that approval up.
func (d Store) Use(r Request) bool {
	for _, approved := range d.list(Granted) {
		if approved.Digest == r.Digest && d.claim(approved.ID) == nil {
			return true
		}
	}
	return false
}

// claim removes a granted request, and succeeds for only one caller. It renames the file first,
// because on Windows two processes can both succeed in removing one file.
func (d Store) claim(id string) error {
	if err := os.Rename(d.file(id, Granted), d.file(id, used)); err != nil {
		return err
	}
	return os.Remove(d.file(id, used))
}
