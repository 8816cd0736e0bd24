package gitfs

import (
	"bytes"
	"encoding/binary"

	"github.com/termjail/termjail/internal/base/files"
)

// A Mark changes what an index remembers of a file in the work tree.
type Mark struct {
	// AssumeUnchanged sets the flag of that name, so that no commit picks the file up.
	AssumeUnchanged bool
	// File, if set, becomes the entry's cached stat data. Git then takes that file for the staged
	// content, and a checkout does not stop at it.
	File *files.Info
}

// The three methods below change x itself. Each returns the new content of the index file, or nil if
// there is nothing to write.

// AssumeUnchanged sets or clears git's assume-unchanged flag for each path.
func (r *Repository) AssumeUnchanged(x *Index, paths map[string]bool) []byte {
	changed := false
	for path, set := range paths {
		if e, found := x.stored(path); found && x.IsMarked(path) != set {
			e.setAssumeUnchanged(set)
			changed = true
		}
	}
	return r.contentIf(changed, x)
}

// Mark applies marks, by path.
func (r *Repository) Mark(x *Index, marks map[string]Mark) []byte {
	before := bytes.Clone(x.raw)
	for path, mark := range marks {
		e, found := x.stored(path)
		if found && mark.AssumeUnchanged {
			e.setAssumeUnchanged(true)
		}
		if found && mark.File != nil {
			putStat(e.stat, mark.File)
		}
	}
	return r.contentIf(!bytes.Equal(before, x.raw), x)
}

// Recheck makes git compare the content of each path with its entry again. It clears the
// assume-unchanged flag, and the cached stat data by which git would pass over the file.
func (r *Repository) Recheck(x *Index, paths []string) []byte {
	changed := false
	for _, path := range paths {
		if e, found := x.stored(path); found {
			e.setAssumeUnchanged(false)
			clear(e.stat[:modeAt])
			clear(e.stat[modeAt+modeSize:])
			changed = true
		}
	}
	return r.contentIf(changed, x)
}

// contentIf returns the index file for x with a new checksum, or nil if it has not changed.
func (r *Repository) contentIf(changed bool, x *Index) []byte {
	if !changed {
		return nil
	}
	h := r.newHash()
	body := x.raw[:len(x.raw)-h.Size()]
	h.Write(body)
	return h.Sum(body)
}

// IsMarked reports whether a path has the assume-unchanged flag.
func (x *Index) IsMarked(path string) bool { return x.hasFlags(path, assumeValidFlag) }

// IsUnmerged reports whether a path has a conflict that is yet to be resolved.
func (x *Index) IsUnmerged(path string) bool { return x.hasFlags(path, stageBits) }

func (x *Index) hasFlags(path string, mask uint16) bool {
	e, found := x.stored(path)
	return found && binary.BigEndian.Uint16(e.flags)&mask != 0
}

// A storedEntry is the stat data and the flags of an entry, as parts of the index file's content.
type storedEntry struct{ stat, flags []byte }

// stored finds the entry for a path. It finds none that is only in the shared index.
func (x *Index) stored(path string) (_ storedEntry, found bool) {
	entries := x.search(path)
	if len(entries) == 0 || string(entries[0].name) != path || entries[0].flagsAt == 0 {
		return storedEntry{}, false
	}
	e := entries[0]
	return storedEntry{stat: x.raw[e.flagsAt-len(e.id)-statSize:][:statSize], flags: x.raw[e.flagsAt:]}, true
}

func (e storedEntry) setAssumeUnchanged(isSet bool) {
	flags := binary.BigEndian.Uint16(e.flags) &^ assumeValidFlag
	if isSet {
		flags |= assumeValidFlag
	}
	binary.BigEndian.PutUint16(e.flags, flags)
}

// putStat writes the stat data of an entry, apart from the mode, which is part of what is staged.
// Git keeps the lower 32 bits of each number.
func putStat(entry []byte, info *files.Info) {
	words := [statSize / wordSize]uint32{
		uint32(info.Changed.Unix()), uint32(info.Changed.Nanosecond()),
		uint32(info.Modified.Unix()), uint32(info.Modified.Nanosecond()),
		uint32(info.ID.Device), uint32(info.ID.Inode), 0, info.Owner, info.Group, uint32(info.Size),
	}
	for i, word := range words {
		if i*wordSize != modeAt {
			binary.BigEndian.PutUint32(entry[i*wordSize:], word)
		}
	}
}
