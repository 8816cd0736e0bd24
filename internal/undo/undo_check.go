package undo

import (
	"cmp"
	"io"
	"strings"

	"github.com/termjail/termjail/internal/undo/openfiles"
	"github.com/termjail/termjail/internal/workspace"
)

// This file has the two editors that check an undo's edits before any is made.

// A preflight is an [editor] that changes nothing. It finds what stands in the way of the edits,
// and queues the files that they would remove or replace for a backup.
type preflight struct {
	*undoRun
	// open has the files that programs are writing.
	open openfiles.Programs
	// hasNewBackups says that a file has been queued that was not queued before.
	hasNewBackups bool
	// busy has a phrase for each file that a program is writing, which names the program.
	busy []string
	// unreadable has the folders that would be removed, and whose entries are not known.
	unreadable []string
	// readOnly has the edited paths that lie outside the writable folders.
	readOnly []string
}

func (p *preflight) enter(path string, now, want entry) {
	if now.has(flagUnreadable) && !want.exists() {
		p.unreadable = append(p.unreadable, path)
	}
	p.checkWritable(path)
}

func (p *preflight) leave(string, entry, entry) {}

func (p *preflight) finishMove(m *move) {
	p.checkWritable(m.from)
	p.checkWritable(m.to)
}

func (p *preflight) checkWritable(path string) {
	if !p.restorer.Writable(path) {
		p.readOnly = append(p.readOnly, path)
	}
}

func (p *preflight) replace(path, oldPath string, now, _ entry) {
	p.checkWritable(path)
	if !now.exists() {
		return
	}
	if p.backups.addPath(p.journal.folders, oldPath, scanBackup) {
		p.hasNewBackups = true
	}
	if program := p.writerOf(oldPath); program != "" {
		p.busy = append(p.busy, quoteIfNeeded(p.journal.displayPath(oldPath))+" is open in "+program)
	}
}

// writerOf names a program that is writing a file, if any is.
func (p *preflight) writerOf(path string) string {
	if openfiles.Supported {
		return p.open[path]
	}
	// Without help from the system, only SQLite databases are recognised. One in WAL mode has a
	// -shm file beside it, which SQLite removes when the last program closes the database.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		database, hasSuffix := strings.CutSuffix(path, suffix)
		if hasSuffix && p.trees.lookup(p.journal.root, database+"-shm").exists() {
			return "a program that uses it as a database"
		}
	}
	return ""
}

// A verifier is an [editor] that changes nothing. It reads back from the store every file that the
// edits would write, remove or replace, to be sure that each copy is intact.
type verifier struct {
	*undoRun
	// damaged has the paths whose wanted content cannot be read from the store.
	damaged []string
	// unsaved has the paths whose present content cannot be read from the store.
	unsaved []string
	// size adds up the files that would be removed or replaced.
	size int64
	err  error
}

func (v *verifier) enter(string, entry, entry) {}
func (v *verifier) leave(string, entry, entry) {}
func (v *verifier) finishMove(*move)           {}

func (v *verifier) replace(path, oldPath string, now, want entry) {
	isKept := !v.trees.isStored(want) && v.trees.isKept(want)
	if want.exists() && !isKept && v.trees.copy(io.Discard, want.hash) != nil {
		v.damaged = append(v.damaged, path)
	}
	if !now.exists() {
		return
	}
	v.size += now.size
	if v.trees.copy(io.Discard, now.hash) != nil {
		v.unsaved = append(v.unsaved, oldPath)
	}
	// A file may be hidden because it once had a secret name. It must stay hidden in the history.
	if isSecret, _ := v.restorer.Secret(oldPath); isSecret {
		v.err = cmp.Or(v.err, v.journal.store.markSecret(now))
	}
}

// restorerRules gives a real undo the jail's rules.
type restorerRules struct{ restorer workspace.Restorer }

func (r restorerRules) isProtected(path string) bool { return r.restorer.Protected(path) }

func (r restorerRules) isWritable(path string) bool { return r.restorer.Writable(path) }

func (r restorerRules) looksSecret(path string) bool {
	_, byName := r.restorer.Secret(path)
	return byName
}
