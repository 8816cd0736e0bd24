package explain

import (
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/undo"
)

// These bound the files and the steps that one note names.
const (
	maxNamedFiles = 5
	maxNamedSteps = 20
)

// UndoStoreFull is the note for a workspace that does not fit in the undo store.
func UndoStoreFull() string {
	return "The workspace is too large for the undo store, so changes to some files cannot be undone. " +
		"The user can store more by " + undoSize.raised() + ", if the disk has room."
}

// Changes returns the notes that go with a call's list of changes: what cannot be undone, and whose
// the changes may be. c may be nil, and err is why they could not be recorded.
func Changes(c *undo.Changes, err error) (notes []string) {
	if err != nil {
		notes = append(notes,
			"For now there is no undo, because "+err.Error()+". termjail tries again with the next call.")
	}
	if c == nil {
		return notes
	}
	if len(c.Lost) > 0 {
		notes = append(notes, "The change to "+firstFiles(c.Lost)+" cannot be undone: "+
			"dependency folders, files outside the workspace and what does not fit in the store are left out.")
	}
	if len(c.Mapped) > 0 {
		notes = append(notes, "A program was writing "+firstFiles(c.Mapped)+
			" through memory, so undo may bring back an older version.")
	}
	if len(c.Kept) > 0 {
		notes = append(notes, "The old "+firstFiles(c.Kept)+" is kept for undo, so its room on the disk is not free "+
			"for 7 days, or until the disk is nearly full.")
	}
	if len(c.Earlier) > 0 {
		subject := "Other calls overlapped this one, so the changes may be theirs too. They"
		if c.IsOwn {
			subject = "The changes"
		}
		latest := c.Earlier[max(0, len(c.Earlier)-maxNamedSteps):]
		notes = append(notes, subject+" are in the steps "+strings.Join(latest, ", ")+" and "+c.ID+".")
	}
	return notes
}

func firstFiles(names []string) string {
	return quote.DisplayCommand(names[:min(len(names), maxNamedFiles)])
}

// LeaveOutToldFolders keeps the text of a result from saying again that the changes within a folder such
// as node_modules cannot be undone. The removal of the folder is always told. c may be nil.
func (e *Explainer) LeaveOutToldFolders(c *undo.Changes) {
	if c == nil {
		return
	}
	for _, name := range c.NotUndoable {
		if isFolder(paths.From(e.Policy.Workspace[0], name)) && !e.Told.IsNew("not undoable: "+name) {
			c.Told = append(c.Told, name)
		}
	}
	c.Lost = slices.DeleteFunc(c.Lost, func(name string) bool { return slices.Contains(c.Told, name) })
}

// FileChanges is [Changes] for a file tool. Its result does not list what cannot be undone, so the
// note names all of that.
func FileChanges(c *undo.Changes, err error) []string {
	if c == nil {
		return Changes(nil, err)
	}
	widened := *c
	widened.Lost = c.NotUndoable
	return Changes(&widened, err)
}
