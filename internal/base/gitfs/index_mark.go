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

// Mark applies marks, by path, to x itself. It returns the new content of the index file, or nil if
// nothing has changed.
func (r *Repository) Mark(x *Index, marks map[string]Mark) []byte {
	before := bytes.Clone(x.raw)
	for path, mark := range marks {
		found := x.search(path)
		if len(found) == 0 || string(found[0].name) != path || found[0].flagsAt == 0 {
			continue
		}
		if flags := x.raw[found[0].flagsAt:]; mark.AssumeUnchanged {
			binary.BigEndian.PutUint16(flags, binary.BigEndian.Uint16(flags)|assumeValidFlag)
		}
		if mark.File != nil {
			putStat(x.raw[found[0].flagsAt-len(found[0].id)-statSize:], mark.File)
		}
	}
	if bytes.Equal(before, x.raw) {
		return nil
	}
	h := r.newHash()
	body := x.raw[:len(x.raw)-h.Size()]
	h.Write(body)
	return h.Sum(body)
}

// putStat writes the stat data of an entry, apart from the mode, which is part of what is staged.
// Git keeps the lower 32 bits of each number.
func putStat(entry []byte, info *files.Info) {
	const modeWord = 6
	words := [statSize / wordSize]uint32{
		uint32(info.Changed.Unix()), uint32(info.Changed.Nanosecond()),
		uint32(info.Modified.Unix()), uint32(info.Modified.Nanosecond()),
		uint32(info.ID.Device), uint32(info.ID.Inode), 0, info.Owner, info.Group, uint32(info.Size),
	}
	for i, word := range words {
		if i != modeWord {
			binary.BigEndian.PutUint32(entry[i*wordSize:], word)
		}
	}
}

// IsMarked reports whether a path has the assume-unchanged flag.
func (x *Index) IsMarked(path string) bool {
	flags, found := x.flags(path)
	return found && flags&assumeValidFlag != 0
}

// IsUnmerged reports whether a path has a conflict that is yet to be resolved.
func (x *Index) IsUnmerged(path string) bool {
	flags, found := x.flags(path)
	return found && flags&stageBits != 0
}

// stageBits are the flags that number the sides of a conflict.
const stageBits = 0x3000

func (x *Index) flags(path string) (flags uint16, found bool) {
	entries := x.search(path)
	if len(entries) == 0 || string(entries[0].name) != path || entries[0].flagsAt == 0 {
		return 0, false
	}
	return binary.BigEndian.Uint16(x.raw[entries[0].flagsAt:]), true
}
