package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// An Observer knows which files a [Guard] would hide or protect, and changes nothing. It serves a
// program that keeps to the rules by itself. Its methods may be called from several goroutines.
type Observer struct {
	mu     sync.Mutex
	closed bool
	state  *os.Root
	scan   *scanner
	// ledgerSeen describes the ledger's file as it was last read.
	ledgerSeen fs.FileInfo
	// secretIDs holds the files that a guard would have masked as secret.
	secretIDs map[string]files.ID
	// singleFiles holds the status of each root that is a file.
	singleFiles map[string]Status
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
	l := newLedger(state)
	l.readOnly = true
	o := &Observer{
		state:       state,
		scan:        newScanner(cfg, l, noCommands{}),
		secretIDs:   map[string]files.ID{},
		singleFiles: map[string]Status{},
	}
	if _, err := l.load(); err != nil {
		o.Close()
		return nil, fmt.Errorf("reading the list of hidden files in %s: %w", cfg.StatePath, err)
	}
	o.scan.queueRoots()
	for _, root := range singleFiles {
		o.singleFiles[root.Path] = o.scan.singleFileStatus(root)
		if o.singleFiles[root.Path] == Secret {
			o.secretIDs[root.Path] = files.ID{}
		}
	}
	return o, nil
}

// Secrets are the hidden files of one moment, by path and by inode.
type Secrets struct {
	Paths  map[string]bool
	Inodes map[uint64][]files.ID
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
	events := o.scan.watcher.drain(allEvents)
	if o.scan.polling {
		o.scan.queueRoots()
	}
	o.scan.queueFailures()
	o.scan.untilQuiet(events, o.handle)

	secrets := Secrets{Paths: map[string]bool{}, Inodes: map[uint64][]files.ID{}}
	for name, id := range o.secretIDs {
		secrets.Paths[gitfs.Native(name)] = true
		secrets.Inodes[id.Inode] = append(secrets.Inodes[id.Inode], id)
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
	hasNews, err := o.scan.ledger.load()
	if err != nil {
		return err
	}
	o.ledgerSeen = now
	if hasNews {
		o.scan.queueRoots()
	}
	return nil
}

// handle brings the scanner and secretIDs up to date with some events.
func (o *Observer) handle(events []event) {
	s := o.scan
	for _, e := range events {
		if name, matters := s.noteEvent(e); matters {
			s.queue[name] = true
		}
	}
	s.takeIndexChange()
	for len(s.queue) > 0 {
		for _, name := range s.scanQueue() {
			s.check(name, o)
		}
		s.followSettings()
	}
	for _, name := range s.takeToHide() {
		s.try(name, func() error {
			info, err := s.files.lstat(name)
			if err == nil {
				o.secretIDs[name] = info.ID
			}
			return err
		})
	}
	s.failUnreadConfigs()
	s.repos.forgetCheckouts()
}

func (o *Observer) checkFile(d *folder, name string, info files.Info) error {
	s := o.scan
	origin, facts := s.examineSecret(d, name, info)
	switch decideSecret(facts, finalPass) {
	case hide:
		s.noteSecretFile(name, origin, info)
	case hideTarget:
		s.followSecretLink(d, name, origin)
		s.forgetSecret(name)
	case reveal:
		d.noteReadableEntry()
		if s.mayBeMasked(name, info) {
			delete(o.secretIDs, name)
		}
		s.forgetSecret(name)
	}

	if role := s.fileRole(d, path.Base(name)); forbids(role, info.IsLink()) {
		s.markGuarded(name)
		if info.IsRegular() && role.IsConfig() {
			s.watchFile(name)
		}
		s.noteUsersFile(d, name, role, info)
	}
	return nil
}

func (o *Observer) checkFolder(name string) error {
	d := o.scan.folders[name]
	if d == nil {
		return nil
	}
	if o.scan.replacesSecretFile(d) {
		delete(o.secretIDs, name)
		o.scan.forgetSecret(name)
	}
	if decideSecret(o.scan.folderSecretFacts(d), finalPass) == hide {
		o.scan.queueToHide(name)
	}
	if d.role != classify.NoRole {
		o.scan.keepProtected(d.parent, name)
	}
	return nil
}

func (o *Observer) checkMissing(name string) error {
	delete(o.secretIDs, name)
	o.scan.unmarkGuarded(name)
	return nil
}

// Status is like [Guard.Status]. For a path that does not exist, isDir says what it is to be.
func (o *Observer) Status(name string, isDir bool) Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.scan.repos.forgetCheckouts()
	name = gitfs.Slashed(name)
	root := o.scan.files.rootOf(name)
	if root == nil {
		return o.singleFiles[name]
	}
	return o.scan.status(root, name, isDir)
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
	defer o.scan.repos.forgetCheckouts()
	d := o.scan.parentAt(name)
	if d == nil {
		return false
	}
	if isLink && o.scan.fileRole(d, path.Base(name)) == classify.NeverLink {
		return true
	}
	if shape == 0 || o.scan.repos.gitFolders[d.path] != nil {
		return false
	}
	for _, sibling := range siblings {
		shape |= classify.ShapeOf(sibling)
	}
	return (shape | o.scan.gitShapeOf(d)).IsGitFolder()
}

// Close releases the folders.
func (o *Observer) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	o.closed = true
	o.scan.watcher.close()
	closeRoots(o.scan.cfg.Roots)
	_ = o.state.Close()
}

// noCommands is the [scanOwner] of an observer, which takes all files as it finds them.
type noCommands struct{}

func (noCommands) commandsRunning() bool                     { return false }
func (noCommands) changedByUser(string) bool                 { return true }
func (noCommands) isCommandsWorkTree(string) bool            { return false }
func (noCommands) noteUsersTarget(string)                    {}
func (noCommands) noteNewFolder(*folder)                     {}
func (noCommands) awaitRemoval(string) bool                  { return false }
func (noCommands) runStep(_ string, step func() error) error { return retryWhileBusy(step) }
