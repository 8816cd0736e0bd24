package guard

// A tracked secret file that the user has edited looks unchanged to git in the jail. So git does not refuse to
// check out another version of it, as it would outside. The user's file is then an edit of the old version, and
// their next `git commit -a` would revert the new one. The functions in this file mark it, so that git passes
// over it.

import (
	"crypto/sha1" //nolint:gosec // Git names its objects by SHA-1.
	"crypto/sha256"
	"fmt"

	"github.com/termjail/termjail/internal/base/gitfs"
)

// An editedSecret is a tracked secret file over whose stand-in git has checked out some version.
type editedSecret struct {
	// base is the blob that was staged before that, which is the one that the user has edited.
	base string
	// markedFor is the other blob that was staged when the file was last marked, or "".
	markedFor string
}

// isMarkedForEdit reports whether this guard or an earlier one has marked a file as it is now.
func (e *enforcer) isMarkedForEdit(name string) bool {
	c, rel := e.repos.trackableIn(name)
	return c != nil && c.index().IsSkipped(rel) && e.ledger.has(editEntry, e.editKey(name, e.repos.stagedID(name)))
}

// refreshMark gives the entry of a marked file the stat data of its stand-in, which is new in each jail. Git does
// not do that for an entry with a mark, and would refuse to check out another version.
func (e *enforcer) refreshMark(name string) {
	if !e.isMarkedForEdit(name) {
		return
	}
	if info, err := e.mounts.mounter.describe(name); err == nil {
		e.assumed.pending[name] = gitfs.Mark{PassOver: true, File: &info}
	}
}

// editKey is the path of the [editEntry] for what is now at name, while git has staged some blob.
func (e *enforcer) editKey(name, staged string) string {
	return fmt.Sprintf("%s/%x", e.assumed.keptKey(name), staged)
}

// followCheckout sets or clears the mark of a secret file. The mark also ends once the user has changed the file.
func (e *enforcer) followCheckout(name string) {
	edited := e.editedSecrets[name]
	if !e.pass.final || e.cfg.observes {
		return
	}
	if edited == nil || edited.markedFor != "" {
		e.assumed.clearLater(name)
	}
	if edited == nil {
		return
	}
	switch staged := e.repos.stagedID(name); {
	case e.assumed.pending[name].Reveal:
		delete(e.editedSecrets, name)
	case staged == "":
		// Git tracks no version now, so there is nothing to mark.
	case staged == edited.base:
		if edited.markedFor != "" {
			e.assumed.endLater(name)
		}
		delete(e.editedSecrets, name)
	case staged != edited.markedFor:
		edited.markedFor = staged
		e.gaps.noteWrite(e.ledger.add(ledgerEntry{kind: editEntry, path: e.editKey(name, staged), detail: edited.base}))
		e.assumed.setLater(name)
		e.cfg.Notify(Event{Kind: Diverged, Path: name})
	}
}

// noteStandInBlob records the names that git would give to the stand-in of a file.
func (e *enforcer) noteStandInBlob(name string, standIn []byte) {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(standIn), standIn)
	e.standInBlobs[fmt.Sprintf("%x", sha1.Sum(blob))] = name //nolint:gosec // See the import.
	e.standInBlobs[fmt.Sprintf("%x", sha256.Sum256(blob))] = name
}
