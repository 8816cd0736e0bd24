package gitfs

import (
	"bytes"
	"encoding/binary"

	"github.com/termjail/termjail/internal/base/files"
)

// Mark has git take files for unchanged although they differ from what the index stages. It sets the
// assume-unchanged flag, so that no commit picks a file up. Where a path comes with a description of
// its file, Mark also makes that the entry's cached stat data, so that a later checkout does not stop
// at the file.
//
// It changes x itself, and returns the new content of the index file, or nil if nothing has changed.
func (r *Repository) Mark(x *Index, paths map[string]*files.Info) []byte {
	before := bytes.Clone(x.raw)
	for path, info := range paths {
		found := x.search(path)
		if len(found) == 0 || string(found[0].name) != path || found[0].flagsAt == 0 {
			continue
		}
		flags := x.raw[found[0].flagsAt:]
		binary.BigEndian.PutUint16(flags, binary.BigEndian.Uint16(flags)|assumeValidFlag)
		if info != nil {
			putStat(x.raw[found[0].flagsAt-len(found[0].id)-statSize:], info)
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
	found := x.search(path)
	if len(found) == 0 || string(found[0].name) != path || found[0].flagsAt == 0 {
		return false
	}
	return binary.BigEndian.Uint16(x.raw[found[0].flagsAt:])&assumeValidFlag != 0
}
