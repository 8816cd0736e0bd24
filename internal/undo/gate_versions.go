package undo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/termjail/termjail/internal/undo/objects"
	"github.com/termjail/termjail/jail"
)

// oldVersions finds what lay at a path before a command changed it: in the last snapshot, or among
// the last looks.
type oldVersions struct {
	scan  *scan
	trees *treeReader
	// root is the last snapshot, and now is the new one.
	root, now hash
	// looksByInode and looksByPath have the last looks, the oldest first.
	looksByInode map[uint64][]*look
	looksByPath  map[string][]*look
	// changed has the entries of root that now lacks at their paths. It is filled when first needed.
	changed map[uint64]entry
	// secretTest returns a test of whether a path is that of a secret file.
	secretTest func() (func(path string) bool, error)
}

func (j *Journal) newOldVersions(s *scan, trees *treeReader, now hash) *oldVersions {
	v := &oldVersions{
		scan: s, trees: trees, root: j.root, now: now, secretTest: sync.OnceValues(j.rules.Load().LooksSecret),
		looksByInode: map[uint64][]*look{}, looksByPath: map[string][]*look{},
	}
	for _, l := range j.looks.list() {
		v.looksByInode[l.inode] = append(v.looksByInode[l.inode], l)
		v.looksByPath[l.path] = append(v.looksByPath[l.path], l)
	}
	return v
}

// of returns the entry that a write has found at its path. For a folder, the hash may be that of an
// earlier state.
func (v *oldVersions) of(w jail.Write) entry {
	atPath := v.trees.lookup(v.root, w.Path)
	if w.IsContinued && !w.IsMove {
		return atPath
	}
	bare := entry{name: filepath.Base(w.Path), mode: w.OldMode, stamp: stamp{inode: w.OldInode}}
	if !w.Existed || !isRecorded(w.OldMode) {
		return entry{}
	}
	known := atPath
	if known.inode != w.OldInode {
		known = v.byInode(w.OldInode)
	}
	if w.OldMode.IsDir() {
		if !known.isDir() {
			return bare
		}
		known.mode = w.OldMode
		return known
	}
	if known.isFile() && known.changed == w.OldChanged && !known.has(flagRecent) {
		return known
	}
	for _, l := range slices.Backward(v.looksByInode[w.OldInode]) {
		if l.changed == w.OldChanged {
			return v.entryOf(l, known)
		}
	}
	// Without a look, the version of the last snapshot is the best that there is.
	switch {
	case known.isFile():
		return known
	case atPath.isFile():
		return atPath
	}
	bare.size = w.OldSize
	bare.changed = w.OldChanged
	return bare
}

// leftBy returns the version that a write has left, if another command has had it looked at.
func (v *oldVersions) leftBy(w jail.Write) entry {
	for _, l := range slices.Backward(v.looksByPath[w.Now]) {
		isOld := w.Existed && l.inode == w.OldInode && l.changed <= w.OldChanged
		if !isOld && !isAfter(l.changed, w.Until) {
			return v.entryOf(l, entry{})
		}
	}
	return entry{}
}

// byInode returns the entry of the last snapshot that has an inode, and has since changed or moved.
func (v *oldVersions) byInode(inode uint64) entry {
	if v.changed == nil {
		v.changed = map[uint64]entry{}
		v.index(change{before: rootEntry(v.root), after: rootEntry(v.now)})
	}
	return v.changed[inode]
}

// index fills in changed. It goes by stamps, since a copy may have taken the place of a file.
func (v *oldVersions) index(c change) {
	if !c.before.exists() || c.before == c.after {
		return
	}
	v.changed[c.before.inode] = c.before
	if c.before.isDir() {
		v.trees.eachChild(c, v.index)
	}
}

// entryOf returns the file of a look, after storing it if it fits. known is the file's entry in the last
// snapshot, if it has one.
func (v *oldVersions) entryOf(l *look, known entry) entry {
	if l.size > maxCopied && known.identity() == l.identity() {
		return known
	}
	folder := v.trees.lookup(v.now, filepath.Dir(l.path))
	if l.hash != (hash{}) || l.size > maxCopied || folder.has(flagDependency) {
		return l.entry
	}
	store := v.scan.store
	f, err := os.Open(l.file)
	if err != nil {
		return l.entry // the user has removed the store
	}
	defer f.Close()
	l.hash, err = store.objects.PutFrom(f, store.capacity.limit)
	if !errors.Is(err, objects.ErrNoRoom) && !errors.Is(err, objects.ErrSource) {
		v.scan.fail(err)
	}
	isSecret, err := v.secretTest()
	looksSecret := err != nil || isSecret(l.path)
	looksSecret = looksSecret && !isAmongReferences(filepath.ToSlash(filepath.Dir(l.path)))
	if looksSecret || v.trees.wasSecret(known) {
		v.scan.fail(store.markSecret(l.entry))
	}
	return l.entry
}
