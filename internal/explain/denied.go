package explain

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

const (
	whyProtected  = "it is protected: something outside the jail would later execute or obey it"
	whyOutOfReach = "it holds credentials or termjail's own state, or the user has hidden it"
)

// Denied says why the jail keeps commands from reading or writing an absolute path, or returns "" if
// it does not.
func (e *Explainer) Denied(path string, write bool) string {
	if write {
		return e.denial(path, writing)
	}
	return e.denial(path, reading)
}

// denial is [Explainer.Denied] for an intent.
func (e *Explainer) denial(path string, wanted intent) string {
	reason, path := e.reasonFor(path, wanted)
	return e.wordDenial(reason, path)
}

// A reason is why the jail denies a path. Paths with equal reasons can share a note.
type reason struct {
	kind   reasonKind
	wanted intent
	// objection is why the usual advice does not fit the path, if it does not.
	objection string
}

type reasonKind int

const (
	notDenied reasonKind = iota
	isSecretFile
	isOutOfReach
	isHostSocket
	isNowhere
	isOutOfSight
	isProtectedFile
	isReadOnlyWorkspace
	isOutsideForWriting
)

// reasonFor also returns the path as a setting would take it. An intent in doubt counts as reading.
func (e *Explainer) reasonFor(path string, wanted intent) (reason, string) {
	access := e.Access(path)
	path = e.pathForSetting(path, access)
	writes := wanted.changes()
	var r reason
	switch {
	case access == jail.AccessSecret:
		r = reason{kind: isSecretFile, wanted: wanted}
	case access == jail.AccessDenied:
		r.kind = isOutOfReach
	case access == jail.AccessNone && isSocket(path):
		r.kind = isHostSocket
	case access == jail.AccessNone && !writes && !paths.Exists(path):
		r.kind = isNowhere
	case access == jail.AccessNone && !writes:
		r = reason{kind: isOutOfSight, objection: e.objection(allowRead, path)}
	case !writes:
	case access == jail.AccessProtected:
		r = reason{kind: isProtectedFile, objection: e.objection(unprotect, path)}
	case access == jail.AccessRead && e.isInReadOnlyWorkspace(path):
		r.kind = isReadOnlyWorkspace
	case access == jail.AccessNone, access == jail.AccessRead, access == jail.AccessSystem:
		r = reason{kind: isOutsideForWriting, wanted: wanted, objection: e.objection(allowWrite, nearestExisting(path))}
	}
	return r, path
}

// wordDenial returns the one note for the files that are denied for a reason, or "" if it is none.
func (e *Explainer) wordDenial(r reason, files ...string) string {
	name := quote.Display(files[0])
	if len(files) > 1 {
		name += " (like " + nameSome(files[1:]) + ")"
	}
	switch r.kind {
	case isSecretFile:
		return e.secretFileNote(name, r.wanted, files)
	case isOutOfReach:
		return "The jail keeps " + name + " out of reach, as " + whyOutOfReach + ". " + noSetting
	case isHostSocket:
		return socketNote(files[0])
	case isNowhere:
		return name + " is outside the workspace, and the user's own account finds nothing there."
	case isOutOfSight:
		return name + " is outside the workspace, so the jail keeps it out of sight. " + e.howToRead(files...)
	case isProtectedFile:
		return fmt.Sprintf("The jail lets commands read %s but not change it, because %s. %s",
			name, whyProtected, e.howToUnprotect(files...))
	case isReadOnlyWorkspace:
		return "The jail refused a change to " + name + ", because the workspace is read-only. " +
			"The user can allow it by " + readOnly.turnedOff() + "."
	case isOutsideForWriting:
		advice := e.howToWrite
		if r.wanted == removing {
			advice = e.howToRemove
		}
		return name + " is outside the workspace, so the jail lets no command write there. " + advice(files...)
	default:
		return ""
	}
}

// A sharedNote is the note for all the files that one command was denied for one reason.
type sharedNote struct {
	files []string
	text  string
}

// sharedDenial is [Explainer.denial] for a command. If the command has a note for the same reason, it
// adds the path to that one, and returns it.
func (d *diagnosis) sharedDenial(path string, wanted intent) string {
	r, path := d.reasonFor(path, wanted)
	shared := d.sharedNotes[r]
	if r.kind == isHostSocket || r.kind == notDenied {
		return d.wordDenial(r, path)
	}
	if r.kind == isProtectedFile && d.holdsChangeIn(gitFolderOf(path)) {
		return d.withRestOfRepository()
	}
	if slices.Contains(shared.files, path) {
		return shared.text
	}
	earlier := slices.Index(d.notes, shared.text)
	shared.files = append(shared.files, path)
	shared.text = d.wordDenial(r, shared.files...)
	d.sharedNotes[r] = shared
	if earlier >= 0 {
		d.notes[earlier] = shared.text
	}
	return shared.text
}

// pathForSetting returns the spelling of path that a setting takes. That is where its links lead,
// unless a link's own name is what makes its target secret or protected.
func (e *Explainer) pathForSetting(path string, access jail.Access) string {
	rel := relativeTo(path, e.grantedFolders()...)
	isSecretByName := access == jail.AccessSecret && selects(e.Policy.Secret, path, rel)
	isProtectedByName := access == jail.AccessProtected && selects(e.Policy.Protected, path, rel)
	if isSecretByName || isProtectedByName || isKernelPath(path) {
		return path
	}
	existing := nearestExisting(path)
	target, _, err := paths.Follow(existing)
	if err != nil {
		return path
	}
	return filepath.Join(target, relativeTo(path, existing))
}

// selects reports whether the patterns select the file at path, which is rel within a granted folder.
func selects(patterns jail.Patterns, path, rel string) bool {
	compiled, err := classify.Compile(patterns.Match, patterns.Except)
	if err != nil {
		return false // no jail starts with such patterns
	}
	return compiled.Match(filepath.ToSlash(rel), isFolder(path))
}

func socketNote(path string) string {
	return "The jail keeps commands from the unix socket " + quote.Display(path) +
		", as the service behind it would act outside the jail. " + noSetting
}
