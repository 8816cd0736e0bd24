package files

import (
	"os"
	"path/filepath"
	"runtime"
)

// HasLocks says whether a file's owner can set [Locks] on this system.
const HasLocks = runtime.GOOS == "darwin"

// Locks are the flags of macOS that keep a file from being renamed, removed or given another mode, and
// a folder from losing an entry. Such a change fails with EPERM. The owner can set and clear them, and
// so can a command.
type Locks uint32

// The values are those of UF_IMMUTABLE and UF_APPEND, from chflags(2).
const (
	// Immutable, which the Finder calls Locked, also keeps the content as it is.
	Immutable Locks = 0x2
	// AppendOnly lets a file grow, and a folder get new entries.
	AppendOnly Locks = 0x4
)

// Unlock clears the locks of an entry of dir, or with an empty name those of dir itself. It follows no
// link. A failure is left for the change that the lock refuses to report.
//
// A lock may be the user's. Call relock to put it back, which does nothing if the file has gone.
func Unlock(dir *os.File, name string) (relock func()) {
	info, err := Stat(dir, name)
	if err != nil || info.Locks == 0 || setLocks(dir, name, 0) != nil {
		return func() {}
	}
	return func() {
		if now, _ := Stat(dir, name); now.ID == info.ID {
			_ = setLocks(dir, name, info.Locks|now.Locks) // the same call has just worked
		}
	}
}

// UnlockTree clears every lock in a folder of termjail's own that is about to be removed. It gives the
// owner full access to the folders that it walks, and follows no link in the tree.
func UnlockTree(path string) {
	if !HasLocks {
		return
	}
	parent, err := os.Open(filepath.Dir(path))
	if err != nil {
		return
	}
	defer parent.Close()
	unlockTree(parent, filepath.Base(path), make([]byte, listBufferSize))
}

// listBufferSize is the size of the buffer that this package gives to [List].
const listBufferSize = 32 << 10

func unlockTree(parent *os.File, name string, buffer []byte) {
	Unlock(parent, name)
	if info, err := Stat(parent, name); err != nil || !info.IsDir() {
		return
	}
	_ = Chmod(parent, name, 0o700) // the removal reports a folder that stays closed
	dir, err := Open(parent, name, Listing)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := List(dir, buffer)
	for _, e := range entries {
		unlockTree(dir, e.Name, buffer)
	}
}
