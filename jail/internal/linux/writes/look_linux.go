package writes

import (
	"time"

	"github.com/termjail/termjail/jail/internal/change"
)

// A Look is a file that a command is about to change. It is described at jail.Look.
type Look struct {
	Path                string
	IsRecent, IsRemoval bool
	// Log is the index of the log that needs the file.
	Log int
}

// clockLag is how far the time that the kernel gives a file can lag behind the clock.
const clockLag = 20 * time.Millisecond

// looksBefore returns the files that the caller has to see before a change is made. It is nil for
// most changes.
func (r *Recorder) looksBefore(c *change.Change) (looks []Look) {
	consider := func(path string, old change.File, isRemoval bool) {
		for id, cmd := range r.logsOf(c.Command) {
			if l, isDue := cmd.lookAt(path, old, isRemoval, r.commands); isDue {
				l.Log = id.index
				looks = append(looks, l)
			}
		}
	}
	switch c.Kind {
	case change.MakeFolder, change.MakeSymlink, change.MakeNode, change.Link:
		// These fail if anything lies at the path.
	default:
		consider(c.Path, c.Old, c.Kind == change.Remove || c.Kind == change.Rename)
	}
	consider(c.From, c.Source, false)
	return looks
}

// lookAt reports whether a file has a version that is not the command's own, and that the caller
// may lack.
func (cmd *command) lookAt(path string, f change.File, isRemoval bool, all map[logID]*command) (_ Look, isDue bool) {
	if !f.Exists || isFolder(f) || isSpecial(f) || !cmd.covers(path) {
		return Look{}, false
	}
	isRecent := f.Changed >= cmd.Since.Add(-clockLag).UnixNano()
	losesLarge := isRemoval && cmd.LargeSize > 0 && f.Size >= cmd.LargeSize
	if !isRecent && !losesLarge {
		return Look{}, false
	}
	if rec := cmd.recordAt(path); rec.continuesWith(path, f, all) {
		return Look{Path: path, IsRemoval: true}, losesLarge && rec.isInherited
	}
	return Look{Path: path, IsRecent: isRecent, IsRemoval: isRemoval}, losesLarge || !cmd.isInSubtree(path)
}
