package explain

// Each howTo function here returns a sentence that tells how the user can give access to a path.

import (
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/jail"
)

// noSetting ends a note about something that the user cannot allow.
const noSetting = "No setting allows that; ask the user to do it outside the jail."

func howToRead(path string) string {
	return "The user can allow reading it by " + allowRead.with(path) + "."
}

// howToWrite names the narrowest grant that exists, but never all of a home folder or a disk.
func howToWrite(path string) string {
	switch grant := nearestExisting(path); {
	case isKernelPath(path) || hostenv.IsSystemFolder(path) || !config.CanWrite(grant):
		return noSetting
	case hostenv.IsSystemFolder(grant) || isWithin(userHome(), grant):
		return "The user can allow it by creating it, and " + allowWrite.with(path) + "."
	case grant == "/tmp" || grant == "/private/tmp":
		return "Temporary files can go in $TMPDIR instead. The user can allow it by " + allowWrite.with(grant) + "."
	default:
		return "The user can allow it by " + allowWrite.with(grant) + "."
	}
}

func (e *Explainer) howToReveal(path string) string {
	return "The user can allow it by " + reveal.with(e.patternFor(path)) + "."
}

// howToUnprotect offers no setting for the files in which git keeps a rebase or the like, since
// they come and go.
func (e *Explainer) howToUnprotect(path string) string {
	stateFolders := []string{"rebase-merge", "rebase-apply", "sequencer"}
	if gitFolderOf(path) != "" && slices.Contains(stateFolders, filepath.Base(filepath.Dir(path))) {
		return "Ask the user to do it outside the jail."
	}
	return "The user can allow it by " + e.unprotecting(path) + "."
}

// howToAlwaysAllow follows the words on a change that is held.
func (e *Explainer) howToAlwaysAllow(path string) string {
	return "The user can allow all such changes by " + e.unprotecting(path) + "."
}

// unprotecting names the folder of a file that is yet to be made, if that is protected too: an
// exception for the file alone would leave the folder read-only.
func (e *Explainer) unprotecting(path string) string {
	if folder := nearestExisting(path); e.Access(folder) == jail.AccessProtected {
		path = folder
	}
	return unprotect.with(e.patternFor(path))
}

// patternFor returns a pattern of [jail.Patterns] that matches path.
func (e *Explainer) patternFor(path string) string {
	rel := relativeTo(path, e.grantedFolders()...)
	if rel == "" || rel == "." {
		rel = filepath.Base(path)
	}
	return quote.Glob(filepath.ToSlash(rel))
}
