package undo

import (
	"cmp"
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
)

// An objectSource gives stored objects. Tests of the plan use one that touches no disk.
type objectSource interface {
	Has(hash) bool
	Read(hash) ([]byte, error)
	Copy(io.Writer, hash) error
}

// A treeReader reads the snapshot trees and files of a store. It can also add new ones, which exist
// only in its memory; a plan is made of those.
//
// After it fails to read a tree, it goes on as if that folder were empty. So its user must check
// err before acting on any result.
type treeReader struct {
	source objectSource
	// wasSecret reports whether a stored file has been a secret one.
	wasSecret func(entry) bool
	// isKept reports whether a file is kept whole, although it may not be stored.
	isKept func(entry) bool
	// shown, unless it is nil, has the only folders in which [treeReader.compare] finds changes.
	shown []string
	// added has the objects that exist only in memory.
	added map[hash][]byte
	// cached has the trees that were read lately, with cachedEntries entries in all.
	cached        map[hash]tree
	cachedEntries int
	err           error
}

func newTreeReader(s objectSource, wasSecret func(entry) bool) *treeReader {
	return &treeReader{
		source: s, wasSecret: wasSecret, isKept: func(entry) bool { return false },
		added: map[hash][]byte{}, cached: map[hash]tree{},
	}
}

// isStored reports whether the content of a file is available, from the store or from memory.
func (trees *treeReader) isStored(e entry) bool {
	if e.hash == (hash{}) {
		return false
	}
	_, isAdded := trees.added[e.hash]
	return isAdded || trees.source.Has(e.hash)
}

// canRestore reports whether an undo can bring a file back.
func (trees *treeReader) canRestore(e entry) bool { return trees.isStored(e) || trees.isKept(e) }

// canCopy reports whether a file is stored and has never been secret, so that it may be put at any
// path.
func (trees *treeReader) canCopy(e entry) bool { return trees.isStored(e) && !trees.wasSecret(e) }

// read returns any object, even the content of a secret file.
func (trees *treeReader) read(h hash) ([]byte, error) {
	if content, isAdded := trees.added[h]; isAdded {
		return content, nil
	}
	return trees.source.Read(h)
}

// copy is like [treeReader.read], but writes the object to w.
func (trees *treeReader) copy(w io.Writer, h hash) error {
	if content, isAdded := trees.added[h]; isAdded {
		_, err := w.Write(content)
		return err
	}
	return trees.source.Copy(w, h)
}

// hasContent reports whether e is a stored regular file of at most limit bytes. It is false for a
// secret file, so nothing that is derived from [treeReader.content] needs to be hidden.
func (trees *treeReader) hasContent(e entry, limit int64) bool {
	return e.exists() && e.mode.IsRegular() && e.size <= limit && trees.canCopy(e)
}

// content returns the bytes of a file for which [treeReader.hasContent] is true.
func (trees *treeReader) content(e entry, limit int64) (content []byte, ok bool) {
	if !trees.hasContent(e, limit) {
		return nil, false
	}
	content, err := trees.read(e.hash)
	return content, err == nil
}

// children returns the entries of a folder, and none for a file. The caller must not change them.
func (trees *treeReader) children(e entry) tree {
	// The cache is emptied when it is over both of these bounds.
	const maxTrees, maxEntries = 8, 20_000
	t, isCached := trees.cached[e.hash]
	if isCached && e.isDir() {
		return t
	}
	t, err := readTree(trees.read, e)
	trees.err = cmp.Or(trees.err, err)
	if len(trees.cached) > maxTrees && trees.cachedEntries > maxEntries {
		trees.cached = map[hash]tree{}
		trees.cachedEntries = 0
	}
	if len(t) > 0 {
		trees.cached[e.hash] = t
		trees.cachedEntries += len(t)
	}
	return t
}

// readTree returns the entries of the folder e, and none for a file.
func readTree(read func(hash) ([]byte, error), e entry) (tree, error) {
	if !e.isDir() || e.hash == (hash{}) {
		return nil, nil
	}
	content, err := read(e.hash)
	if err != nil {
		return nil, err
	}
	return decodeTree(content)
}

// addObject adds an object in memory, unless the store has it, and returns its hash.
func (trees *treeReader) addObject(content []byte) hash {
	h := hash(sha256.Sum256(content))
	if !trees.source.Has(h) {
		trees.added[h] = content
	}
	return h
}

// withChildren returns a copy of folder that has these entries.
func (trees *treeReader) withChildren(folder entry, children tree) entry {
	folder.hash = hash{}
	if len(children) > 0 {
		folder.hash = trees.addObject(children.encode())
	}
	return folder
}

// newFile returns a file that exists only in memory, and so has no inode and no times.
func (trees *treeReader) newFile(name string, mode fs.FileMode, content []byte) entry {
	return entry{name: name, mode: mode, hash: trees.addObject(content), stamp: stamp{size: int64(len(content))}}
}

// lookup returns the entry that a root has at a real path, which may be absent.
func (trees *treeReader) lookup(root hash, path string) entry {
	for _, workspace := range trees.children(rootEntry(root)) {
		if paths.Within(path, workspace.name) {
			return trees.below(workspace, path[min(len(workspace.name), len(path)):])
		}
	}
	return entry{}
}

// below returns the entry at the relative path rel within the folder e, which may be absent.
func (trees *treeReader) below(e entry, rel string) entry {
	for name := range strings.FieldsFuncSeq(rel, isSeparator) {
		e = trees.children(e).find(name)
	}
	return e
}

func isSeparator(r rune) bool { return r == '/' || r == os.PathSeparator }

// A change is a path with its entries in two roots.
type change struct {
	path          string
	before, after entry
}

// compare visits the paths whose entries are not [identical] in two roots, each folder before what
// it holds. It descends into a folder if visit returns true. It skips a workspace folder that only
// one root has, or that is not shown.
func (trees *treeReader) compare(before, after hash, visit func(change) (descends bool)) {
	old, now := trees.children(rootEntry(before)), trees.children(rootEntry(after))
	for _, workspace := range old {
		if other := now.find(workspace.name); other.exists() && trees.shows(workspace.name) {
			trees.compareAt(change{path: workspace.name, before: workspace, after: other}, visit)
		}
	}
}

func (trees *treeReader) shows(path string) bool {
	return trees.shown == nil || paths.WithinAny(path, trees.shown)
}

// compareAt is like [treeReader.compare] for one pair of entries and all below them.
func (trees *treeReader) compareAt(c change, visit func(change) (descends bool)) {
	if !identical(c.before, c.after) && visit(c) {
		trees.eachChild(c, func(inner change) { trees.compareAt(inner, visit) })
	}
}

// eachChild visits the names that a folder has on either side of a change.
func (trees *treeReader) eachChild(c change, visit func(change)) {
	old, now := trees.children(c.before), trees.children(c.after)
	for _, name := range namesIn(old, now) {
		visit(change{path: join(c.path, name), before: old.find(name), after: now.find(name)})
	}
}

// deepEqual reports whether two entries, and all that they hold, are [shallowEqual].
func (trees *treeReader) deepEqual(a, b entry) bool {
	isEqual := true
	trees.compareAt(change{before: a, after: b}, func(c change) bool {
		isEqual = isEqual && shallowEqual(c.before, c.after)
		return isEqual
	})
	return isEqual
}
