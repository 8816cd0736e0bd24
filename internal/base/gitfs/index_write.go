package gitfs

import (
	"encoding/binary"
	"maps"
	"slices"
)

// A storedEntry is all that an index file has of an entry, apart from its name.
type storedEntry struct {
	stat [statSize]byte
	id   string
	// flags lacks the bits that follow from the name and from moreFlags.
	flags, moreFlags uint16
}

// indexEdits gives, by path, the entries that are to replace those of an index.
type indexEdits map[string][]storedEntry

// stored returns the entries for a path, of which a conflict has several.
func (x *Index) stored(path string) (entries []storedEntry) {
	for _, e := range x.search(path) {
		if string(e.name) != path {
			break
		}
		entries = append(entries, x.decode(e))
	}
	return entries
}

func (x *Index) decode(e indexEntry) storedEntry {
	raw, at := x.raw, e.flagsAt
	if at < 0 {
		raw, at = x.sharedRaw, -at
	}
	flags := binary.BigEndian.Uint16(raw[at:])
	stored := storedEntry{
		stat: [statSize]byte(raw[at-len(e.id)-statSize:]), id: string(e.id),
		flags: flags &^ (extendedFlag | nameLengthBits),
	}
	if flags&extendedFlag != 0 {
		stored.moreFlags = binary.BigEndian.Uint16(raw[at+flagsSize:])
	}
	return stored
}

// edited returns the content of the index file with some edits, or nil if they change nothing. That file
// is never split; git splits it again.
func (r *Repository) edited(x *Index, edits indexEdits) []byte {
	isSame := func(path string, entries []storedEntry) bool { return slices.Equal(entries, x.stored(path)) }
	maps.DeleteFunc(edits, isSame)
	if len(edits) == 0 {
		return nil
	}
	version := binary.BigEndian.Uint32(x.raw[wordSize:])
	w := indexWriter{raw: make([]byte, indexHeaderSize, len(x.raw)), version: version}
	pending := slices.Sorted(maps.Keys(edits))
	for _, e := range x.entries {
		name := string(e.name)
		for ; len(pending) > 0 && pending[0] <= name; pending = pending[1:] {
			w.add(pending[0], edits[pending[0]]...)
		}
		if _, isEdited := edits[name]; !isEdited {
			w.add(name, x.decode(e))
		}
	}
	for _, name := range pending {
		w.add(name, edits[name]...)
	}
	for signature, data := range extensions(x.extensions) {
		// These go by the places of the entries.
		if !slices.Contains([]string{"EOIE", "IEOT", "FSMN", linkSignature}, signature) {
			w.raw = binary.BigEndian.AppendUint32(append(w.raw, signature...), uint32(len(data)))
			w.raw = append(w.raw, data...)
		}
	}
	copy(w.raw, indexSignature)
	binary.BigEndian.PutUint32(w.raw[wordSize:], w.version)
	binary.BigEndian.PutUint32(w.raw[2*wordSize:], w.count)
	checksum := r.newHash()
	checksum.Write(w.raw)
	return checksum.Sum(w.raw)
}

// An indexWriter appends entries to the content of an index file.
type indexWriter struct {
	raw            []byte
	version, count uint32
	// previous is the name of the last entry.
	previous string
}

func (w *indexWriter) add(name string, entries ...storedEntry) {
	for _, e := range entries {
		start := len(w.raw)
		flags := withFlag(e.flags, extendedFlag, e.moreFlags != 0) | uint16(min(len(name), nameLengthBits))
		w.raw = binary.BigEndian.AppendUint16(append(append(w.raw, e.stat[:]...), e.id...), flags)
		if e.moreFlags != 0 {
			w.raw = binary.BigEndian.AppendUint16(w.raw, e.moreFlags)
			w.version = max(w.version, extendedVersion)
		}
		kept := 0
		if w.version == prefixVersion {
			for kept < min(len(name), len(w.previous)) && name[kept] == w.previous[kept] {
				kept++
			}
			w.raw = appendVarint(w.raw, len(w.previous)-kept)
		}
		w.raw = append(append(w.raw, name[kept:]...), 0)
		for w.version != prefixVersion && (len(w.raw)-start)%entryAlignment != 0 {
			w.raw = append(w.raw, 0)
		}
		w.previous = name
		w.count++
	}
}

// appendVarint encodes what [varint] decodes.
func appendVarint(b []byte, value int) []byte {
	start := len(b)
	b = append(b, byte(value&valueBits))
	for value >>= 7; value > 0; value >>= 7 {
		value--
		b = slices.Insert(b, start, byte(value&valueBits|moreBit))
	}
	return b
}
