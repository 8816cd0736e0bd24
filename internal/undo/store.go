package undo

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/termjail/termjail/internal/base/lease"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/undo/objects"
)

// storeName is the name of the store's folder within a workspace's state folder.
const storeName = "undo-v2"

// The parts of a store. docs/undo.md describes them.
const (
	packsFolder    = "packs"
	stepsFolder    = "steps"
	liveFolder     = "live"
	secretsFolder  = "secrets"
	totalsFile     = "totals"
	projectsFolder = "projects"
)

// A store is the folder that all of a workspace's journals share. It is changed only
// within [store.locked].
type store struct {
	dir     string
	objects *objects.Store
	totals
	// allowed is the store's cap in bytes, from the settings.
	allowed int64
	// capacity is measured whenever the lock is taken.
	capacity capacity
	// namesProject says that ids are shown with the project's name before them.
	namesProject atomic.Bool
}

// openStore returns the store in dir with a cap of allowed bytes. It does not touch the disk.
func openStore(dir string, allowed int64) *store {
	return &store{dir: dir, objects: objects.Open(filepath.Join(dir, packsFolder)), allowed: allowed}
}

// totals is the content of the file that also serves as the store's lock.
type totals struct {
	// Used counts the bytes of the objects, and Collected what the last collection left.
	Used      int64 `json:"used"`
	Collected int64 `json:"collected"`
	// Allowed is the cap of the last journal that used the store.
	Allowed int64 `json:"room"`
	// Excess counts the bytes that undos have stored beyond the cap.
	Excess int64 `json:"excess,omitempty"`
	// First is the id of the oldest step, and Next is the id that the next step gets.
	First int `json:"first"`
	Next  int `json:"next"`
	// Head is the latest root, from whose stamps a new journal starts.
	Head hash `json:"head"`
}

// recordSize is the fixed size of the totals and of a live record. They are JSON padded with
// spaces, and are rewritten in place, so that writing them works on a full disk.
const recordSize = 2048

var blank = strings.Repeat(" ", recordSize)

// writeRecord rewrites a file of [recordSize] bytes in place.
func writeRecord[R totals | liveRecord](f *os.File, r R) error {
	encoded, _ := json.Marshal(r) // it holds only text and numbers
	_, err := f.WriteAt(append(encoded, blank[len(encoded):]...), 0)
	return err
}

// readRecord is the reverse of [writeRecord]. It fails for a file that is new or half written.
func readRecord[R totals | liveRecord](f *os.File) (r R, err error) {
	b := make([]byte, recordSize)
	n, _ := f.ReadAt(b, 0)
	err = json.Unmarshal(b[:n], &r)
	return r, err
}

// readTotals reads the totals of a store of either format, without its lock.
func readTotals(dir string) (totals, error) {
	f, err := os.Open(filepath.Join(dir, totalsFile))
	if err != nil {
		return totals{}, err
	}
	defer f.Close()
	return readRecord[totals](f)
}

// path returns the path of a file or a folder within the store.
func (s *store) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

// exists reports whether the store is on the disk. It is not before the first snapshot, or after
// the user has removed it.
func (s *store) exists() bool { return paths.Taken(s.path(liveFolder)) }

func (s *store) create() error {
	for _, name := range []string{packsFolder, stepsFolder, secretsFolder, liveFolder} {
		if err := os.MkdirAll(s.path(name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// takeLock waits for the lock of the store in dir, which is the lease on its totals file.
func takeLock(ctx context.Context, dir string) (*lease.Lease, error) {
	return lease.Acquire(ctx, filepath.Join(dir, totalsFile))
}

// locked calls do while no other process changes the store. It reads the totals first, and writes
// them afterwards even if do fails.
func (s *store) locked(ctx context.Context, do func() error) error {
	lock, err := takeLock(ctx, s.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := s.objects.Refresh(); err != nil {
		return err
	}
	s.totals, err = readRecord[totals](lock.File)
	// A process may have been killed between writing a step and writing the totals.
	if err != nil || paths.Taken(s.stepFile(s.Next)) {
		s.countSteps()
	}
	s.measureCapacity()
	err = do()
	err = errors.Join(err, s.objects.Release())
	s.Used = s.objects.Used()
	s.Allowed = s.allowed
	return errors.Join(err, writeRecord(lock.File, s.totals))
}

// countSteps sets First and Next from the steps' files. It never lowers Next.
func (s *store) countSteps() {
	s.First, s.Next = max(s.First, 1), max(s.Next, 1)
	if ids := s.stepIDs(); len(ids) > 0 {
		s.First, s.Next = ids[0], max(s.Next, ids[len(ids)-1]+1)
	}
}

// newTreeReader returns a new reader of the store's trees.
func (s *store) newTreeReader() *treeReader {
	trees := newTreeReader(s.objects, s.secrets())
	trees.isKept = s.isKept
	return trees
}
