package explain

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/privacy"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

// A fileError is a kind of error about a file.
type fileError int

const (
	noFileError fileError = iota
	readOnlyFS
	busy
	noSpace
	denied
	missing
)

// fileErrorPhrases are how C libraries, shells, Node and git word each kind of error.
var fileErrorPhrases = [...][]string{
	readOnlyFS: {"read-only file system", "erofs"},
	busy:       {"device or resource busy", "resource busy", "ebusy"},
	noSpace:    {"no space left on device", "enospc"},
	denied: {
		"permission denied", "operation not permitted", "eacces", "eperm", "access is denied", "access denied",
		"' is denied", "unauthorizedaccess",
	},
	missing: {
		"no such file", "enoent", "directory nonexistent", "nonexistent directory", "does not exist",
		": not found", "cannot find module", "can't cd to", "directory not found", "not a directory",
	},
}

// exitCannotExecute is a shell's exit code for a program that it found and could not start (bash(1)).
const exitCannotExecute = 126

// findFileError returns the error that a line reports, and the offset of the phrase that shows it.
func findFileError(l line) (kind fileError, offset int) {
	for kind, phrases := range fileErrorPhrases {
		for _, phrase := range phrases {
			if offset := strings.Index(l.lower, phrase); offset >= 0 {
				return fileError(kind), offset
			}
		}
	}
	return noFileError, 0
}

// explainFile explains an error about a file.
func (d *diagnosis) explainFile(l line) string {
	kind, offset := findFileError(l)
	if kind == noFileError {
		if l.has("not a git repository") { // git also says this of one that it cannot read
			d.unnamedError = missing
		}
		return ""
	}
	names := fileNamesIn(l, offset)
	// A bare word, as in "write error" or "standard output", may be no name at all.
	isDoubtful := kind != missing && len(pathWords(strings.Join(names, " "))) == 0
	if len(names) == 0 || isDoubtful {
		d.unnamedError = kind
	}
	for _, name := range names {
		if path := d.resolve(name); path != "" {
			if note := d.explainPath(path, kind, d.intentOf(l, name)); note != "" {
				return note
			}
		}
	}
	return ""
}

// stoppedCheckout matches what git says when it cannot write a file of the work tree.
var stoppedCheckout = regexp.MustCompile(`^error: unable to (?:unlink old '(.+)'|create file (.+)): `)

// explainStoppedCheckout explains a checkout that has failed at a protected file, which can happen only
// without the write gate. Git has then written the other files, and a later pull would fail at those.
func (d *diagnosis) explainStoppedCheckout(l line) string {
	match := stoppedCheckout.FindStringSubmatch(l.text)
	if match == nil || !d.failed() {
		return ""
	}
	path := d.resolve(match[1] + match[2])
	if path == "" || d.Access(path) != jail.AccessProtected {
		return ""
	}
	return "Git could not write " + quote.Display(path) + ", because " + whyProtected + ". " +
		"Git may have stopped half way, with other files changed already. Undo this command, " +
		"and ask the user to run that git command outside the jail."
}

// keptByStash matches what git stash says of an untracked file that is there already when it is to come back.
var keptByStash = lazyRegexp(`^(.+) already exists, no checkout$`)

// explainStash explains a stash that has failed to come back because it could not remove a protected file.
func (d *diagnosis) explainStash(l line) string {
	match := keptByStash().FindStringSubmatch(l.text)
	if match == nil {
		return ""
	}
	if path := d.resolve(match[1]); !paths.Exists(path) || d.Access(path) != jail.AccessProtected {
		return ""
	}
	return "git stash could not remove the untracked files that are protected, so they are still there. " +
		"Unless git reports more, everything else is back."
}

// examineCommandPaths looks in the command line for the file that no error named.
func (d *diagnosis) examineCommandPaths() {
	kind := d.unnamedError
	if kind == noFileError {
		kind = missing
	}
	for _, name := range pathWords(d.Command) {
		path := d.resolve(name)
		if path == "" || strings.HasPrefix(name, "/dev/") {
			continue
		}
		// A system path on a command line is most likely a program, not what the command failed to write.
		wanted := d.intentOf(line{}, name)
		if wanted.changes() || d.Access(path) != jail.AccessSystem {
			d.notes.add(d.explainPath(path, kind, wanted))
		}
	}
}

// explainPath says why the jail caused this kind of error for a path, or returns "" if it did not.
func (d *diagnosis) explainPath(path string, kind fileError, wanted intent) string {
	if rel := relativeTo(path, d.Policy.Home()); rel != "" {
		return d.explainPrivateHome(rel, kind)
	}
	access := d.Access(path)
	// Trying a folder that was not granted could make macOS ask the user about it.
	if kind == denied && paths.WithinAny(path, d.grantedFolders()) {
		if closed := privacy.Check(path); closed != nil {
			return quote.Display(path) + " cannot be used: " + closed.Error() + "."
		}
	}
	isMasked := access == jail.AccessSecret || access == jail.AccessProtected
	switch {
	case access == jail.AccessNone && isClosedToUser(path), isMasked && d.hasNoticeAbout(path):
		return ""
	case kind == noSpace && access == jail.AccessPrivate && !d.isInStateDir(path):
		return "The jail's temporary folder is full: it is private, and lives in memory. Delete files there, " +
			"or use the workspace for large ones. The user can allow more by " + maxMemory.raised() + "."
	case kind == noSpace:
		return ""
	case kind == busy && access == jail.AccessPinned:
		return d.pinnedNote(path)
	case kind == readOnlyFS, kind == busy:
		return d.sharedDenial(path, max(wanted, writing))
	case kind == missing:
		return d.explainMissing(path, access, wanted)
	default:
		return d.sharedDenial(path, d.deniedIntent(path, access, wanted))
	}
}

// pinnedNote explains a folder that cannot be moved or removed. It offers no setting, since one for the
// folder would free all that is ever protected in it.
func (d *diagnosis) pinnedNote(path string) string {
	return quote.Display(path) + " holds a protected file, so the jail lets no command move or remove it. " +
		"Commands can move the other files in it. For the folder itself, ask the user to do it outside the jail."
}

// deniedIntent improves a guess of what a command wanted, given that it was denied permission.
func (d *diagnosis) deniedIntent(path string, access jail.Access, guess intent) intent {
	isReadable := access == jail.AccessRead || access == jail.AccessProtected
	switch {
	case isReadable && guess == readingOrWriting && d.Exit.Code != exitCannotExecute:
		return writing // a read would have succeeded
	case access == jail.AccessNone && !paths.Exists(path):
		return max(guess, writing) // a read would have failed because the file is missing
	default:
		return guess
	}
}

// explainMissing explains a path that a command could not find.
func (d *diagnosis) explainMissing(path string, access jail.Access, wanted intent) string {
	const replaced = " exists outside the jail, which has a private folder in that place. "
	folder := filepath.Dir(path)
	switch {
	case access == jail.AccessPrivate && paths.Exists(path) && !d.isInStateDir(path):
		return quote.Display(path) + replaced + d.howToRead(path)
	case access == jail.AccessPrivate && wanted.changes() && paths.Exists(folder) && !paths.Exists(path):
		return quote.Display(folder) + replaced + d.howToWrite(path)
	case access != jail.AccessNone && access != jail.AccessDenied && access != jail.AccessSecret:
		return ""
	case paths.Exists(path):
		return d.sharedDenial(path, wanted)
	case access == jail.AccessSecret || wanted == reading || !paths.Exists(folder):
		return ""
	case wanted.changes():
		return d.sharedDenial(path, wanted)
	case access == jail.AccessNone && folder != filepath.Dir(folder):
		return quote.Display(path) +
			" does not exist, and no command could create it, since it is outside the workspace. " + d.howToWrite(path)
	default:
		return ""
	}
}

// explainPrivateHome explains a file that the user's own home folder has, and the jail's lacks.
func (d *diagnosis) explainPrivateHome(rel string, kind fileError) string {
	if kind != missing || userHome() == "" {
		return ""
	}
	usersFile := filepath.Join(userHome(), rel)
	if !paths.Exists(usersFile) || paths.Exists(filepath.Join(d.Policy.Home(), rel)) {
		return ""
	}
	const private = "HOME is a private folder in the jail, " +
		"which has only links to what the user has granted in theirs. "
	if note := d.denial(usersFile, reading); note != "" {
		return private + note
	}
	return private + "Name the user's file by its full path, " + quote.Display(usersFile) + "."
}
