// Package held keeps the changes to protected files that wait for the user's answer, and applies
// them.
//
// Each change is one file in the guard's state folder, which commands cannot reach. The file is
// never rewritten, so an id always stands for the same bytes, and processes need no lock.
package held

import (
	"bytes"
	"io/fs"
	"runtime"
	"time"
)

// A Version is the mode and content of a file. For a link, Mode has [fs.ModeSymlink], and Data is
// the target. A nil *Version stands for no file.
type Version struct {
	Mode fs.FileMode
	Data []byte
}

// IsLink reports whether v is a symbolic link.
func (v *Version) IsLink() bool { return v != nil && v.Mode&fs.ModeSymlink != 0 }

// Equal reports whether two versions are the same. The permissions of a link do not count.
func (v *Version) Equal(other *Version) bool {
	if v == nil || other == nil {
		return v == other
	}
	return v.storedMode() == other.storedMode() && bytes.Equal(v.Data, other.Data)
}

// storedMode returns the part of the mode that is held. It has no setuid, setgid or sticky bit.
func (v *Version) storedMode() fs.FileMode {
	if v.IsLink() {
		return fs.ModeSymlink
	}
	if runtime.GOOS != "windows" {
		return v.Mode.Perm()
	}
	// Windows knows only whether a file is read-only.
	if v.Mode&0o200 == 0 {
		return 0o444
	}
	return 0o666
}

// A File is the change to one path.
type File struct {
	// Path is absolute, as the host spells it, and goes through no link.
	Path string
	// Base is the real file at the time when the change was held. Wanted is to take its place.
	Base, Wanted *Version
	// Index and Tracked, if set, name a git index, and the path in it whose entry is marked, so that git
	// passes over the file for as long as the change waits.
	Index, Tracked string
	// IsStashed means that git has stashed Base, and that Wanted is what git leaves in its place.
	IsStashed bool
}

// A Summary describes a change without its content.
type Summary struct {
	// ID is what the user types to answer it.
	ID string
	// Time is when it was held.
	Time time.Time
	// InDoubt means that the change was made and then taken back, and may have been the user's own.
	InDoubt bool
	// Paths has the path of each file.
	Paths []string
	// IsStash means that every file is [File.IsStashed].
	IsStash bool

	// marks has the entry of an index that was marked for a file, by the file's path.
	marks map[string]mark
}

// A Change is a set of files that the user approves or declines as one.
type Change struct {
	Summary
	Files []File
}
