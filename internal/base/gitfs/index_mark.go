package gitfs

// The functions in this file keep git from taking a file for the user's edit, when git has staged a
// version that never reached the work tree.

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"

	"github.com/termjail/termjail/internal/base/files"
)

// parkedSuffix ends the path under which the sides of a conflict are parked; see [Mark.Conflict].
const parkedSuffix = "~held"

// A Mark changes what an index remembers of a file in the work tree.
type Mark struct {
	// PassOver sets two flags, so that no commit picks the file up. Without skip-worktree, `git stash`
	// would overwrite an edit that it has not saved. Assume-unchanged is for a sparse checkout, in which
	// git clears the other flag.
	PassOver bool
	// StaysRestorable keeps PassOver from setting skip-worktree, with which `git restore` refuses the file.
	StaysRestorable bool
	// Reveal clears both flags.
	Reveal bool
	// File, if set, becomes the entry's cached stat data. Git then takes that file for the staged
	// content, and a checkout does not stop at it.
	File *files.Info
	// Conflict, for an unmerged path, names the blob with the conflict markers. No flag keeps
	// `git commit -a` from resolving a conflict with the file in the work tree. So this blob is staged, and
	// the sides are parked under a path that has no file. Git then acts as if the markers were in the
	// work tree: `git commit` refuses, and `git commit -a` commits them.
	Conflict []byte
	// IsExecutable gives the mode of that blob.
	IsExecutable bool
}

// Mark applies marks, by path. It returns the new content of the index file, or nil if there is nothing to write.
func (r *Repository) Mark(x *Index, marks map[string]Mark) []byte {
	edits := indexEdits{}
	for path, mark := range marks {
		entries := x.stored(path)
		if len(entries) == 0 {
			continue
		}
		if mark.Conflict != nil {
			edits[path+parkedSuffix] = entries
			entries = []storedEntry{{stat: entries[len(entries)-1].stat, id: string(mark.Conflict)}}
			entries[0].setRegular(mark.IsExecutable)
		}
		if mark.StaysRestorable {
			entries[0].flags |= assumeValidFlag
		} else if mark.PassOver || mark.Reveal {
			entries[0].setPassedOver(mark.PassOver)
		}
		if mark.File != nil {
			entries[0].setStat(mark.File)
		}
		edits[path] = entries
	}
	return r.edited(x, edits)
}

// Recheck makes git compare the content of each path with its entry again. It clears the flags and the
// cached stat data by which git would pass over the file, and brings back a conflict that is parked.
// It returns the new content of the index file, or nil if there is nothing to write.
func (r *Repository) Recheck(x *Index, paths []string) []byte {
	edits := indexEdits{}
	for _, path := range paths {
		entries := x.stored(path)
		if x.IsParked(path) {
			entries = x.stored(path + parkedSuffix)
			edits[path+parkedSuffix] = nil
		} else if len(entries) > 0 {
			entries[0].setPassedOver(false)
			clear(entries[0].stat[:modeAt])
			clear(entries[0].stat[modeAt+modeSize:])
		}
		edits[path] = entries
	}
	return r.edited(x, edits)
}

// WithoutEndedMarks returns an earlier index file without the marks that the current one has since lost
// for the same staged content. It returns nil if there is none, or if an index is split or damaged.
func WithoutEndedMarks(earlier, current []byte, usesSHA256 bool) []byte {
	r := &Repository{newHash: sha1.New}
	if usesSHA256 {
		r.newHash = sha256.New
	}
	idSize := r.newHash().Size()
	old, oldErr := parseIndex(earlier, idSize, BudgetSize)
	now, nowErr := parseIndex(current, idSize, BudgetSize)
	if oldErr != nil || nowErr != nil {
		return nil
	}
	if shared, _ := old.link(idSize); shared != "" {
		return nil
	}
	var ended []string
	for _, e := range old.entries {
		if stored := old.decode(e); stored.flags&assumeValidFlag == 0 || stored.moreFlags&skipWorktreeFlag == 0 {
			continue
		}
		if name := string(e.name); bytes.Equal(now.ID(name), e.id) && !now.IsMarked(name) {
			ended = append(ended, name)
		}
	}
	return r.Recheck(old, ended)
}

// IsMarked reports whether a path has the assume-unchanged flag. Git clears that flag when it checks out
// another version.
func (x *Index) IsMarked(path string) bool { return x.first(path).flags&assumeValidFlag != 0 }

// IsSkipped reports whether a path has the skip-worktree flag. Git keeps that flag when it checks out
// another version.
func (x *Index) IsSkipped(path string) bool { return x.first(path).moreFlags&skipWorktreeFlag != 0 }

// HasStat reports whether a path has cached stat data, which [Repository.Recheck] clears.
func (x *Index) HasStat(path string) bool {
	stat := x.first(path).stat
	return [modeAt]byte(stat[:modeAt]) != [modeAt]byte{}
}

// IsUnmerged reports whether a path has a conflict that is yet to be resolved.
func (x *Index) IsUnmerged(path string) bool { return x.first(path).flags&stageBits != 0 }

// IsParked reports whether the conflict of a path is parked; see [Mark.Conflict].
func (x *Index) IsParked(path string) bool { return x.IsUnmerged(path + parkedSuffix) }

// first returns the first entry for a path, or the zero entry.
func (x *Index) first(path string) storedEntry {
	if entries := x.stored(path); len(entries) > 0 {
		return entries[0]
	}
	return storedEntry{}
}

func (e *storedEntry) setPassedOver(isSet bool) {
	e.flags = withFlag(e.flags, assumeValidFlag, isSet)
	e.moreFlags = withFlag(e.moreFlags, skipWorktreeFlag, isSet)
}

func (e *storedEntry) setRegular(isExecutable bool) {
	mode := uint32(0o100644)
	if isExecutable {
		mode = 0o100755
	}
	binary.BigEndian.PutUint32(e.stat[modeAt:], mode)
}

func withFlag(flags, flag uint16, isSet bool) uint16 {
	if isSet {
		return flags | flag
	}
	return flags &^ flag
}

// setStat writes the stat data of an entry, apart from the mode, which is part of what is staged.
// Git keeps the lower 32 bits of each number.
func (e *storedEntry) setStat(info *files.Info) {
	words := [statSize / wordSize]uint32{
		uint32(info.Changed.Unix()), uint32(info.Changed.Nanosecond()),
		uint32(info.Modified.Unix()), uint32(info.Modified.Nanosecond()),
		uint32(info.ID.Device), uint32(info.ID.Inode), 0, info.Owner, info.Group, uint32(info.Size),
	}
	for i, word := range words {
		if i*wordSize != modeAt {
			binary.BigEndian.PutUint32(e.stat[i*wordSize:], word)
		}
	}
}
