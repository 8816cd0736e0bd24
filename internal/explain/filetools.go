package explain

import (
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/workspace"
)

// PrivateFolders is the note for the first change that a file tool makes in one of them.
const PrivateFolders = "The jail's temporary folder and HOME are private: commands see these files, " +
	"but the user does not find them in their own, and undo does not cover them. " +
	"Put what the user needs in the workspace."

// FileToolRefusal says why a file tool may not do something, and how the user can allow it.
func (e *Explainer) FileToolRefusal(r *workspace.RefusalError) string {
	name := quote.Display(r.Path)
	switch r.Reason {
	case workspace.Secret:
		return name + " is a secret file, which tools may neither read, write nor move. " + e.howToReveal(r.Path)
	case workspace.Protected:
		return name + " can be read but not changed or moved, because " + whyProtected + ". " + e.whatWasHeld(r)
	case workspace.Denied:
		return name + " is out of reach, as " + whyOutOfReach + ". " + noSetting
	case workspace.Reserved:
		return name + " is in .git or .trash, which file tools leave alone. " +
			"Use git for the first; move_path brings an item back from the second."
	case workspace.Granted:
		return name + " is a folder that the user granted, so it cannot be moved or deleted. " +
			"Name what is in it instead."
	case workspace.ChangesRules:
		return "A change to " + name + " would alter which files are secret, or which git or an editor obeys. " +
			noSetting
	}
	switch {
	case r.Reason == workspace.ReadOnly && e.isInReadOnlyWorkspace(r.Path):
		return name + " cannot be changed, because the workspace is read-only. " +
			"The user can allow it by " + readOnly.turnedOff() + "."
	case paths.IsRemote(r.Path) || isKernelPath(r.Path):
		return name + " is outside the workspace, on another machine or among the system's devices. " +
			"Name a file in the workspace."
	case r.Removes:
		return name + " is outside the workspace, so it cannot be changed. " + e.howToRemove(r.Path)
	case r.Write:
		return name + " is outside the workspace, so it cannot be changed. " + e.howToWrite(r.Path)
	case !paths.Exists(r.Path):
		return name + " is outside the workspace, and the user's own account finds nothing there to allow (" +
			allowRead.name() + ")."
	}
	return name + " is outside the workspace. " + e.howToRead(r.Path)
}

// whatWasHeld says what became of a refused change to a protected file.
func (e *Explainer) whatWasHeld(r *workspace.RefusalError) string {
	var text string
	switch {
	case r.NotHeld != nil:
		text = "The change could not be held for the user to approve: " + r.NotHeld.Error() + "."
	case r.HeldID != "":
		text = "The change is held under the id " + r.HeldID + ": ask the user to run " + Command("approve "+r.HeldID) +
			" in a terminal of their own. Until then tools see the old state, so a second change would not add to it."
	default:
		return e.howToUnprotect(r.Path)
	}
	if gitFolderOf(r.Path) != "" {
		return text // No setting opens .git to the file tools.
	}
	return strings.TrimSpace(text + " " + e.howToAlwaysAllow(r.Path))
}
