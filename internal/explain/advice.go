package explain

// All advice to let commands reach something passes through this file. It is withheld if the setting is
// given already, if it would not work, or if it would expose credentials or far more than was asked for.

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/permit/access"
	"github.com/termjail/termjail/jail"
)

// settingMark stands for the name of the setting in an objection.
const settingMark = "SETTING"

// These take the place of advice.
const (
	// noSetting ends a note about something that the user cannot allow.
	noSetting        = "No setting allows that; ask the user to do it outside the jail."
	onlyOutside      = "Ask the user to do it outside the jail."
	tooBroad         = "That folder holds too much to be allowed (" + settingMark + "); name what you need in it."
	holdsCredentials = "Allowing it could expose credentials, so ask the user for what you need from it."
	leadsOut         = "Allowing it would let commands act outside the jail, so ask the user to do it there."
	useTempInstead   = "Temporary files can go in $TMPDIR instead."
)

// objections has the words for the harms that package access finds in a grant. For any other, only the user's
// own ways are advised.
var objections = map[access.Harm]string{
	access.TooBroad: tooBroad, access.Credentials: holdsCredentials,
	access.OffLimits: noSetting, access.WayOut: leadsOut,
}

// advise returns the call of request_access, if the reader can make it, and the user's way, in words such
// as "The user can allow reading it by ...", where what is "reading it".
// If there is an objection to one of the subjects, it returns that instead. A subject is an absolute path
// for the settings about files, and otherwise the setting's value.
func (e *Explainer) advise(what string, s setting, subjects ...string) string {
	var values []string
	for _, subject := range subjects {
		if objection := e.objection(s, subject); objection != "" {
			return strings.Replace(objection, settingMark, s.name(), 1)
		}
		if value := e.valueFor(s, subject); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	// A request names a file by its absolute path, which means the same in any current folder.
	if e.canRequest(s, subjects...) {
		return howToRequest(what, s, subjects, s.with(values...))
	}
	if isBundled() || !slices.Contains(config.Grantable(), string(s)) {
		return "The user can allow " + what + " by " + s.with(values...) + "."
	}
	return "The user can allow " + what + " " + e.atOnce(s.flag(values...)) + ", or by " + s.with(values...) + "."
}

// atOnce words a run of `termjail allow` with these arguments, which needs no restart.
func (e *Explainer) atOnce(arguments string) string {
	return "at once with " + Command("allow "+arguments+" --workspace "+quote.Display(e.Policy.Workspace[0])) +
		" in a terminal of their own"
}

// valueFor returns what follows the flag of a setting, for a subject of [Explainer.advise].
func (e *Explainer) valueFor(s setting, subject string) string {
	if s == reveal || s == useSecret || s == unprotect {
		return e.patternFor(subject)
	}
	return subject
}

// patternFor returns a pattern of [jail.Patterns] that matches path.
func (e *Explainer) patternFor(path string) string { return quote.Glob(e.seenByPatterns(path)) }

// seenByPatterns returns a path as it is compared with patterns.
func (e *Explainer) seenByPatterns(path string) string {
	rel := relativeTo(path, e.grantedFolders()...)
	if rel == "" || rel == "." {
		rel = filepath.Base(path)
	}
	return filepath.ToSlash(rel)
}

// objection returns what to say in place of the advice to give a setting for a subject, or "" if the
// advice is sound.
func (e *Explainer) objection(s setting, subject string) string {
	switch s {
	case allowRead:
		return e.objectionToGrant(s, subject, e.grantedFolders())
	case allowWrite:
		return e.objectionToWriting(subject)
	case reveal:
		return cmp.Or(e.objectionToGlob(s, subject), e.objectionToException(subject, e.Policy.Secret))
	case useSecret:
		return e.objectionToGlob(s, subject)
	case unprotect:
		return e.objectionToUnprotecting(subject)
	case passEnv:
		return objectionToVariable(subject)
	default:
		return ""
	}
}

// objectionToGrant judges a grant of path. given lists the paths that have such a grant already.
func (e *Explainer) objectionToGrant(s setting, path string, given []string) string {
	if isWithin(path, paths.RealAll(given)...) {
		return noSetting
	}
	return objections[e.harmOf(s, path)]
}

// objectionToGlob judges the pattern that names path. A pattern that is too broad for a question is left to the user.
func (e *Explainer) objectionToGlob(s setting, path string) string {
	if harm := e.harmOf(s, "./"+e.patternFor(path)); harm != access.TooBroad {
		return objections[harm]
	}
	return ""
}

func (e *Explainer) objectionToWriting(path string) string {
	switch {
	case slices.Contains(sharedTempFolders, path):
		return useTempInstead + e.howToGetFullJail()
	case hostenv.IsSystemFolder(path), !config.CanWrite(nearestExisting(path)):
		return noSetting
	default:
		return e.objectionToGrant(allowWrite, path, e.Policy.Write)
	}
}

// sharedTempFolders are the system's folders for temporary files.
var sharedTempFolders = []string{"/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp"}

// objectionToException objects if the patterns have an exception for path already.
func (e *Explainer) objectionToException(path string, patterns jail.Patterns) string {
	compiled, err := classify.Compile(nil, patterns.Except)
	if err == nil && compiled.Excepts(e.seenByPatterns(path), isFolder(path)) {
		return noSetting
	}
	return ""
}

// gitStateFolders are those in which git keeps a rebase or the like. Their files come and go.
var gitStateFolders = []string{"rebase-merge", "rebase-apply", "sequencer"}

func (e *Explainer) objectionToUnprotecting(path string) string {
	isGitState := func(path string) bool { return slices.Contains(gitStateFolders, filepath.Base(path)) }
	isInGitState := isGitState(path) || isGitState(filepath.Dir(path))
	switch {
	case isInGitState && gitFolderOf(path) != "":
		return onlyOutside
	case isWithin(path, e.Policy.ProtectedPaths...): // with these, commands could lift the jail's own rules
		return onlyOutside
	default:
		return cmp.Or(e.objectionToGlob(unprotect, path), e.objectionToException(path, e.Policy.Protected))
	}
}

// objectionToVariable objects to a variable that only says where a socket is, as SSH_AUTH_SOCK does.
func objectionToVariable(name string) string {
	value := os.Getenv(name)
	value = strings.TrimPrefix(strings.TrimPrefix(value, "unix://"), "unix:path=")
	if path, _, _ := strings.Cut(value, ","); filepath.IsAbs(path) && isSocket(path) {
		return "It names a unix socket, which commands could not reach anyway. " + onlyOutside
	}
	return ""
}
