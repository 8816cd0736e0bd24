package gitfs

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
)

// The layout of an index; see gitformat-index(5).
const (
	// The header is the signature, the version and the number of entries, each of one word.
	indexSignature  = "DIRC"
	indexHeaderSize = 3 * wordSize
	oldestVersion   = 2
	// From extendedVersion on, an entry can have more flags.
	extendedVersion = 3
	// In prefixVersion, each name is stored as its difference from the name before.
	prefixVersion = 4

	// An entry is stat data, an ID, flags, with extendedFlag more flags, and a name.
	statSize        = 40
	flagsSize       = 2
	assumeValidFlag = 0x8000
	extendedFlag    = 0x4000
	// stageBits are the flags that number the sides of a conflict.
	stageBits      = 0x3000
	nameLengthBits = 0x0fff
	// skipWorktreeFlag is among the flags that follow with extendedFlag.
	skipWorktreeFlag = 0x4000
	// The mode lies amid the stat data, although it is part of what is staged.
	modeAt, modeSize = 24, 4
	// Before prefixVersion, NULs after the name pad an entry to a multiple of entryAlignment.
	entryAlignment = 8

	// An extension starts with a signature and a size.
	extensionHeaderSize = 2 * wordSize
)

var errIndex = errors.New("git's index is damaged, or of an unknown version")

// An Index lists the files that git tracks.
type Index struct {
	// entries is sorted by name, and then by stage.
	entries []indexEntry
	// raw is the index file's content, and extensions is the part between the entries and the checksum.
	raw, extensions []byte
	// sharedRaw is the content of the shared index, if this one is split.
	sharedRaw []byte
	// size is the memory that the index takes, in bytes.
	size int
}

type indexEntry struct {
	name, id []byte
	// flagsAt is the position of the flags in raw. If it is negative, they lie at -flagsAt in sharedRaw.
	flagsAt int
}

// entrySize is the memory that an indexEntry takes on a 64-bit machine.
const entrySize = 56

// index reads the index, of version 2 to 4, split or not, into at most room bytes.
func (r *Repository) index(room int) (*Index, error) {
	index, err := r.readIndex("index", room)
	if err != nil {
		return nil, err
	}
	if name, bitmaps := index.link(r.newHash().Size()); name != "" {
		shared, err := r.readIndex("sharedindex."+name, room-index.size)
		if err == nil {
			err = index.join(shared, bitmaps)
		}
		if err != nil {
			return nil, err
		}
	}
	inOrder := func(a, b indexEntry) int {
		if order := bytes.Compare(a.name, b.name); order != 0 {
			return order
		}
		return cmp.Compare(index.decode(a).flags&stageBits, index.decode(b).flags&stageBits)
	}
	if !slices.IsSortedFunc(index.entries, inOrder) {
		slices.SortFunc(index.entries, inOrder)
	}
	return index, nil
}

// readIndex reads one index file of the git folder; see [parseIndex].
func (r *Repository) readIndex(name string, room int) (*Index, error) {
	raw, err := r.open.ReadFile(r.Dir+"/"+name, int64(room))
	if err != nil {
		return nil, err
	}
	return parseIndex(raw, r.newHash().Size(), room)
}

// parseIndex parses an index file into at most room bytes. It leaves out the entries of a shared index.
func parseIndex(raw []byte, idSize, room int) (*Index, error) {
	if len(raw) < indexHeaderSize+idSize || string(raw[:wordSize]) != indexSignature {
		return nil, errIndex
	}
	body := raw[:len(raw)-idSize] // A checksum follows.
	version := binary.BigEndian.Uint32(body[wordSize:])
	count := binary.BigEndian.Uint32(body[2*wordSize:])
	if version < oldestVersion || version > prefixVersion || int64(count) > int64(len(body)/(statSize+idSize)) {
		return nil, errIndex
	}
	index := &Index{raw: raw, size: len(raw) + int(count)*entrySize}
	if index.size > room {
		return nil, ErrTooLarge
	}
	index.entries = make([]indexEntry, 0, count)
	at := indexHeaderSize
	var previous []byte
	for range count {
		e, next := parseEntry(body, at, idSize, version, previous)
		if next == 0 || next > len(body) {
			return nil, errIndex
		}
		if version == prefixVersion { // In the other versions, a name is a part of raw.
			index.size += cap(e.name)
		}
		if index.size > room {
			return nil, ErrTooLarge
		}
		index.entries = append(index.entries, e)
		at = next
		previous = e.name
	}
	index.extensions = body[at:]
	return index, nil
}

// parseEntry returns the entry at start, and where the next starts. That is 0 if the entry is damaged.
func parseEntry(body []byte, start, idSize int, version uint32, previous []byte) (indexEntry, int) {
	e := indexEntry{flagsAt: start + statSize + idSize}
	at := e.flagsAt + flagsSize
	if at+flagsSize > len(body) {
		return e, 0
	}
	e.id = body[start+statSize : e.flagsAt]
	if binary.BigEndian.Uint16(body[e.flagsAt:])&extendedFlag != 0 {
		at += flagsSize
	}
	var prefix []byte
	if version == prefixVersion {
		strip, size := varint(body[at:])
		if size == 0 || strip > len(previous) {
			return e, 0
		}
		prefix = previous[:len(previous)-strip]
		at += size
	}
	length := bytes.IndexByte(body[at:], 0)
	if length < 0 {
		return e, 0
	}
	e.name = body[at : at+length]
	if version == prefixVersion {
		e.name = slices.Concat(prefix, e.name)
		return e, at + length + 1
	}
	unpadded := at + length - start
	return e, start + (unpadded/entryAlignment+1)*entryAlignment
}

// varint decodes git's offset encoding. A size of 0 means failure.
func varint(b []byte) (value, size int) {
	const maxSize = 4
	for i, c := range b[:min(len(b), maxSize)] {
		value |= int(c & valueBits)
		if c&moreBit == 0 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return 0, 0
}

// extensions yields the signature and the data of each extension in raw.
func extensions(raw []byte) iter.Seq2[string, []byte] {
	return func(yield func(signature string, data []byte) bool) {
		for rest := raw; len(rest) >= extensionHeaderSize; {
			size := binary.BigEndian.Uint32(rest[wordSize:])
			data := rest[extensionHeaderSize:]
			if int64(size) > int64(len(data)) || !yield(string(rest[:wordSize]), data[:size]) {
				return
			}
			rest = data[size:]
		}
	}
}

// search returns the entries from the first that does not sort before name.
func (x *Index) search(name string) []indexEntry {
	i, _ := slices.BinarySearchFunc(x.entries, []byte(name), func(e indexEntry, name []byte) int {
		return bytes.Compare(e.name, name)
	})
	return x.entries[i:]
}

// ID returns the name of the blob that is staged for a path, or nil.
func (x *Index) ID(path string) []byte {
	if found := x.search(path); len(found) > 0 && string(found[0].name) == path {
		return found[0].id
	}
	return nil
}

// HasFolder reports whether any file beneath dir is tracked.
func (x *Index) HasFolder(dir string) bool {
	found := x.search(dir + "/")
	return len(found) > 0 && bytes.HasPrefix(found[0].name, []byte(dir+"/"))
}

// Within yields the path and the blob's name of each staged file that is top or lies beneath it.
func (x *Index) Within(top string) iter.Seq2[string, string] {
	return func(yield func(path, id string) bool) {
		if id := x.ID(top); id != nil && !yield(top, string(id)) {
			return
		}
		prefix := []byte(top + "/")
		for _, e := range x.search(top + "/") {
			if !bytes.HasPrefix(e.name, prefix) || !yield(string(e.name), string(e.id)) {
				return
			}
		}
	}
}
