package held

// Without a write gate, a guard takes any change for a command's while one runs. So each write of
// [Apply] is announced first, in a record that guards consult. There is one record for each path.

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"github.com/termjail/termjail/internal/base/files"
)

const (
	// approvedFolder has the records, within the guard's state folder.
	approvedFolder = "approved-v1"
	// approvedWindow is how soon after its record a write must happen. Later on, a command that
	// brings back an approved version is changing a protected file like any other.
	approvedWindow = time.Minute

	// A record holds one of these words, or the mode and digest of a version.
	removalRecord = "removal"
	draftRecord   = "draft"
)

// IsApproved reports whether [Apply] has put what is at an absolute path. changed is when the file
// last changed, or the present time if it is gone. current is called only if the path has a record.
func IsApproved(state *os.Root, name string, changed time.Time, current func() (*Version, error)) bool {
	record, found := readRecord(state, name, changed)
	if !found {
		return false
	}
	v, err := current()
	return err == nil && record == recordOf(v)
}

// IsDraft reports whether an absolute path is a draft that [Apply] is about to rename.
func IsDraft(state *os.Root, name string) bool {
	record, _ := readRecord(state, name, time.Now())
	return record == draftRecord
}

// readRecord returns the record for a path, if it covers a change at the given time.
func readRecord(state *os.Root, name string, changed time.Time) (record string, found bool) {
	info, err := state.Lstat(recordName(name))
	if err != nil {
		return "", false
	}
	// The present time counts too, since a file server's clock may be ahead.
	deadline := info.ModTime().Add(approvedWindow)
	if changed.After(deadline) && time.Now().After(deadline) {
		return "", false
	}
	data, err := state.ReadFile(recordName(name))
	return string(data), err == nil
}

func recordApproved(state *os.Root, name string, v *Version) error {
	return writeRecord(state, name, recordOf(v))
}

func recordDraft(state *os.Root, name string) error { return writeRecord(state, name, draftRecord) }

func writeRecord(state *os.Root, name, record string) error {
	if err := state.MkdirAll(approvedFolder, 0o700); err != nil {
		return err
	}
	return files.WriteAtomic(recordName(name), []byte(record), files.WriteOptions{Root: state})
}

// removeExpiredRecords removes the records that are older than [Lifetime]. Until then, a guard that
// recovers from a crash may need one.
func removeExpiredRecords(state *os.Root) {
	entries, _ := fs.ReadDir(state.FS(), approvedFolder)
	for _, entry := range entries {
		name := path.Join(approvedFolder, entry.Name())
		if info, err := state.Lstat(name); err == nil && isOld(info) {
			_ = state.Remove(name) // It does no harm if it stays.
		}
	}
}

func recordName(name string) string {
	return fmt.Sprintf("%s/%x", approvedFolder, sha256.Sum256([]byte(name)))
}

func recordOf(v *Version) string {
	if v == nil {
		return removalRecord
	}
	return fmt.Sprintf("%o %x", v.storedMode(), sha256.Sum256(v.Data))
}
