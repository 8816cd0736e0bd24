package guard

import (
	"io/fs"

	"github.com/termjail/termjail/internal/base/classify"
)

// A record describes the accepted version of a protected file.
type record struct {
	role classify.Role
	mode fs.FileMode
	// digest is that of the content, and names its copy in the session's folder.
	digest string
	// byUser means that this is the user's version, and not a command's harmless one.
	byUser bool
	// required means that the file is put back if a command removes it.
	required bool
	// hardLinked means that the file has other names, which no mask covers. It is not stored.
	hardLinked bool
}

func (r record) describes(v version) bool { return r.mode == v.mode && r.digest == v.digest() }

// A baseline holds the accepted versions of the protected files that have no mount.
type baseline struct {
	session *session
	gaps    *gapList
	records map[string]record
	// unsaved means that the records, or the set of mounts, differ from what is on disk.
	unsaved bool
}

// accept records v as the accepted version of a file. It keeps a copy if the file may have to be
// put back.
func (b *baseline) accept(name string, v version, rec record) {
	rec.mode = v.mode
	rec.digest = v.digest()
	if b.records[name] == rec {
		return
	}
	needsCopy := rec.byUser || rec.role == classify.GitConfig
	if needsCopy && !v.unread {
		b.storeCopy(rec, v.data)
	}
	b.put(name, rec)
}

func (b *baseline) put(name string, rec record) {
	b.records[name] = rec
	b.unsaved = true
}

// remove drops the record of a file, and reports whether there was one.
func (b *baseline) remove(name string) (hadRecord bool) {
	if _, hadRecord = b.records[name]; hadRecord {
		delete(b.records, name)
		b.unsaved = true
	}
	return hadRecord
}

func (b *baseline) storeCopy(rec record, data string) {
	b.gaps.noteWrite(b.session.storeCopy(rec.digest, data))
}

// contentOf returns the content of a recorded version, or [errNoCopy].
func (b *baseline) contentOf(rec record) (string, error) { return b.session.readCopy(rec.digest) }

// save stores records in the session, along with the paths that no command can change.
func (b *baseline) save(records map[string]record, readOnly []string) {
	b.unsaved = false
	b.gaps.noteWrite(b.session.saveBaseline(records, readOnly))
}
