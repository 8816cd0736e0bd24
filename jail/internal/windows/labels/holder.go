// Package labels sets and removes the integrity labels by which Windows decides what a process of low
// integrity may do with a file. A low label makes a folder writable for commands, and a medium label masks
// a secret or protected file inside it.
//
// Labels outlive every process, so each is written to a journal before it is set, and all of a user's
// jails share that journal. Start with [Holder], which sets them. removal.go takes them off again. Only
// the files named for Windows make system calls for labels, so the rest is tested on any system.
package labels

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/termjail/termjail/internal/base/lease"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/reach"
)

// leasePrefix starts the name of each running jail's lease, which holds the jail's [claim].
const leasePrefix = "holder-"

// A Holder sets the labels of one jail.
type Holder struct {
	dir   string
	disk  Disk
	claim claim
	lease *lease.Lease

	mu sync.Mutex
	// restricted has the paths that this jail has restricted and not released.
	restricted map[string]bool
}

// A claim lists the folders whose labels a jail relies on.
type claim struct {
	Writable []string `json:"writable"`
	// Guarded lists the folders in which the jail decides what is secret or protected.
	Guarded []string `json:"guarded"`
}

// Hold returns the Holder for a new jail, and makes its folders known to the other jails that keep their
// journal in the shared folder.
func Hold(shared string, disk Disk, writable, guarded []string) (*Holder, error) {
	h := &Holder{
		dir:        filepath.Join(shared, folderName),
		disk:       disk,
		claim:      claim{Writable: writable, Guarded: guarded},
		restricted: map[string]bool{},
	}
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return nil, err
	}
	// Claims are read only under the journal's lock, so no other jail sees this one half written.
	return h, withJournal(h.dir, disk, func(*journal) error { return h.publishClaim() })
}

func (h *Holder) publishClaim() (err error) {
	h.lease, err = lease.Create(h.dir, leasePrefix)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(h.lease).Encode(h.claim); err != nil {
		return errors.Join(err, h.lease.Remove())
	}
	return nil
}

// Restrict masks a path. With [reach.Read] commands cannot change it, and with [reach.None] they cannot
// read it either.
func (h *Holder) Restrict(path string, level reach.Level) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	descriptor, err := h.disk.Label(path)
	if err == nil && h.restricted[path] && isLabelFor(explicitLabel(descriptor), level) {
		return nil
	}
	h.restricted[path] = true
	return withJournal(h.dir, h.disk, func(j *journal) error {
		// Where two running jails want different levels, the stricter one applies.
		if c := j.changes[path]; c != nil && c.Level < level && h.isGuardedByOthers(path) {
			level = c.Level
		}
		return j.apply(path, level)
	})
}

// Release removes a path's mask, unless another jail may rely on it.
//
// Neither this nor Restrict with [reach.Read] may be called while a command runs. The command could move a
// secret file to the path first, and would then be able to read it.
func (h *Holder) Release(path string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.restricted, path)
	return withJournal(h.dir, h.disk, func(j *journal) error {
		if c := j.changes[path]; c == nil || c.Level == reach.Write || h.isGuardedByOthers(path) {
			return nil
		}
		return j.undo(path)
	})
}

// Open makes the jail's folders writable. It must come after the first calls of [Holder.Restrict].
//
// A command can write to every folder with a low label, whichever jail set it. So Open first removes the
// labels that no running jail needs, and it returns the writable folders of others that remain.
func (h *Holder) Open() (alsoWritable []string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	err = withJournal(h.dir, h.disk, func(j *journal) error {
		h.undoUnneeded(j)
		for _, dir := range h.claim.Writable {
			if h.restricted[dir] {
				continue // this is a single file that is itself secret or protected
			}
			if err := j.apply(dir, reach.Write); err != nil {
				return fmt.Errorf("labelling %s: %w", dir, err)
			}
		}
		for path, c := range j.changes {
			if c.Level == reach.Write && !paths.WithinAny(path, h.claim.Writable) {
				alsoWritable = append(alsoWritable, path)
			}
		}
		return nil
	})
	slices.Sort(alsoWritable)
	return alsoWritable, err
}

// undoUnneeded removes the low labels that no running jail claims, and the masks that this jail does not
// want in folders that it alone guards. A label that cannot be removed stays in the journal.
func (h *Holder) undoUnneeded(j *journal) {
	others := h.otherClaims()
	_, _ = j.undoAll(func(path string, c *change) bool {
		if c.Level == reach.Write {
			return !slices.Contains(h.claim.Writable, path) && !slices.Contains(others.Writable, path)
		}
		return !h.restricted[path] && paths.WithinAny(path, h.claim.Guarded) && !paths.WithinAny(path, others.Guarded)
	})
}

// Close withdraws the jail's claim, and takes off the labels that no other jail relies on. The jail's
// commands must be gone.
func (h *Holder) Close() error {
	_ = h.lease.Remove() // a file that stays is not locked, and so claims nothing
	return Sweep(filepath.Dir(h.dir), h.disk)
}

func (h *Holder) isGuardedByOthers(path string) bool {
	return paths.WithinAny(path, h.otherClaims().Guarded)
}

// otherClaims returns the claims of all other running jails as one.
func (h *Holder) otherClaims() claim { return merge(liveClaims(h.dir, h.lease.Name())) }

func merge(claims []claim) claim {
	var all claim
	for _, c := range claims {
		all.Writable = append(all.Writable, c.Writable...)
		all.Guarded = append(all.Guarded, c.Guarded...)
	}
	return all
}

// liveClaims returns the claims of the running jails, apart from the one whose lease has the path except.
// It removes the leases of jails that have died.
func liveClaims(dir, except string) []claim {
	var claims []claim
	for _, record := range lease.List(dir, leasePrefix) {
		if record.Path == except {
			continue
		}
		var c claim
		if !record.IsHeld || json.Unmarshal(record.Content, &c) != nil {
			_ = os.Remove(record.Path)
			continue
		}
		claims = append(claims, c)
	}
	return claims
}
