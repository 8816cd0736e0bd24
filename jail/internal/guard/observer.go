package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// An Observer knows which files a [Guard] would hide or protect, and changes nothing. It serves a
// program that keeps to the rules by itself. Its methods may be called from several goroutines.
//
// It runs an enforcer that takes every change for the user's, and whose masks have no effect.
type Observer struct {
	mu       sync.Mutex
	closed   bool
	state    *os.Root
	enforcer *enforcer
	// ledgerSeen describes the ledger's file as it was last read.
	ledgerSeen fs.FileInfo
}

// Observe takes the roots, the patterns and the state folder of cfg. The first
// [Observer.Refresh] scans.
func Observe(cfg Config) (*Observer, error) {
	state, err := os.OpenRoot(cfg.StatePath)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", cfg.StatePath, err)
	}
	cfg = cfg.normalized()
	var singleFiles []Root
	if cfg.Roots, singleFiles, err = openRoots(cfg.Roots); err != nil {
		return nil, errors.Join(err, state.Close())
	}
	cfg.observes = true
	cfg.Gated = true
	cfg.Mask = func(string, Status) error { return nil }
	l := newLedger(state)
	l.readOnly = true
	o := &Observer{state: state, enforcer: newEnforcer(cfg, nil, l)}
	if _, err := l.load(); err != nil {
		o.Close()
		return nil, fmt.Errorf("reading the list of hidden files in %s: %w", cfg.StatePath, err)
	}
	o.enforcer.pass = pass{final: true}
	o.enforcer.queueRoots()
	_ = o.enforcer.platform.maskSingleFiles(singleFiles) // These masks cannot fail.
	return o, nil
}

// Secrets are the hidden files of one moment, by path and by inode.
type Secrets struct {
	Paths  map[string]bool
	Inodes map[uint64][]files.ID
	// Open holds the paths that have secret names and are no secrets, because the assistant has made them or
	// they hold no credential.
	Open map[string]bool
}

// Refresh catches up with the files, and with what guards have hidden. A folder that cannot be
// read is no error, since the caller cannot read it either.
func (o *Observer) Refresh() (Secrets, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return Secrets{}, os.ErrClosed
	}
	if err := o.reloadLedger(); err != nil {
		return Secrets{}, err
	}
	o.enforcer.followOwnFiles()
	o.enforcer.runPass(o.enforcer.watcher.drain(allEvents))

	secrets := Secrets{Paths: map[string]bool{}, Inodes: map[uint64][]files.ID{}, Open: map[string]bool{}}
	for name, why := range o.enforcer.exceptions {
		if why != isCommitted {
			secrets.Open[gitfs.Native(name)] = true
		}
	}
	for name, m := range o.enforcer.platform.masks {
		if m.as == Secret {
			secrets.Paths[gitfs.Native(name)] = true
			secrets.Inodes[m.id.Inode] = append(secrets.Inodes[m.id.Inode], m.id)
		}
	}
	return secrets, nil
}

// reloadLedger reads the ledger if its file has changed. A new entry can concern any path.
func (o *Observer) reloadLedger() error {
	now, err := o.state.Stat(ledgerName)
	if err != nil {
		return nil // No guard has written it yet.
	}
	if seen := o.ledgerSeen; seen != nil && seen.Size() == now.Size() && seen.ModTime().Equal(now.ModTime()) {
		return nil
	}
	hasNews, err := o.enforcer.ledger.load()
	if err != nil {
		return err
	}
	o.ledgerSeen = now
	if hasNews {
		o.enforcer.queueRoots()
	}
	return nil
}

// Status is like [Guard.Status]. For a path that does not exist, isDir says what it is to be.
func (o *Observer) Status(name string, isDir bool) Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.enforcer.statusOf(gitfs.Slashed(name), isDir)
}

// IsUsable reports whether commands may read a secret file as it is.
func (o *Observer) IsUsable(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.enforcer.isUsable(gitfs.Slashed(name))
}

// StandIn returns a file with the keys of a hidden file such as .env. For any other file it returns nil.
func (o *Observer) StandIn(name string) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.enforcer.repos.forgetCheckouts()
	name = gitfs.Slashed(name)
	// A file in a hidden folder is out of sight altogether.
	if !o.enforcer.hidden[name] || o.enforcer.statusOf(path.Dir(name), asFolder) == Secret {
		return nil
	}
	return o.enforcer.keysOf(name)
}

// Templates returns the content of the templates from which the stand-in for a file takes its values.
func (o *Observer) Templates(name string) [][]byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.enforcer.repos.forgetCheckouts()
	name = gitfs.Slashed(name)
	if d := o.enforcer.parentAt(name); d != nil && dotenv.IsName(path.Base(name)) {
		return o.enforcer.publicTemplates(d, path.Base(name))
	}
	return nil
}

// NoteOwnFile is called before the assistant gives a file some content, so that it is not hidden then. source
// is the file that the content comes from, if any.
func (o *Observer) NoteOwnFile(name string, content []byte, source string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	kind := madeAnew
	if o.enforcer.exceptions[gitfs.Slashed(source)] == isCommandsCopy {
		kind = mayBeCopied
	}
	return o.enforcer.own.add(kind, digestOf(content), gitfs.Slashed(name))
}

// NoteOwnFolder is called before the assistant makes a folder, so that it is not hidden as a whole.
func (o *Observer) NoteOwnFolder(name string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.enforcer.own.add(madeAnew, folderDigest, gitfs.Slashed(name))
}

// WouldProtectOthers reports whether a new entry would make other files protected: by giving its folder the
// shape of a repository, or as a link on the way to a protected file. The names in siblings are
// about to be made beside it.
func (o *Observer) WouldProtectOthers(name string, isLink bool, siblings ...string) bool {
	name = gitfs.Slashed(name)
	shape := classify.ShapeOf(path.Base(name))
	if shape == 0 && !isLink {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.enforcer.repos.forgetCheckouts()
	d := o.enforcer.parentAt(name)
	if d == nil {
		return false
	}
	if isLink && o.enforcer.fileRole(d, path.Base(name)) == classify.NeverLink {
		return true
	}
	if shape == 0 || o.enforcer.repos.gitFolders[d.path] != nil {
		return false
	}
	for _, sibling := range siblings {
		shape |= classify.ShapeOf(sibling)
	}
	return (shape | o.enforcer.gitShapeOf(d)).IsGitFolder()
}

// Close releases the folders.
func (o *Observer) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	o.closed = true
	o.enforcer.watcher.close()
	closeRoots(o.enforcer.cfg.Roots)
	_ = o.state.Close()
}
