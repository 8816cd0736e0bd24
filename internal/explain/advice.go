package explain

// All advice to let commands reach something passes through this file. It is withheld if the setting is
// given already, if it would not work, or if it would expose credentials or far more than was asked for.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/hostenv"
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
	useTempInstead   = "Temporary files can go in $TMPDIR instead."
)

// advise returns a sentence such as "The user can allow reading it by ...", where what is "reading it".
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
		return e.objectionToGrant(subject, e.grantedFolders())
	case allowWrite:
		return e.objectionToWriting(subject)
	case reveal:
		return e.objectionToException(subject, e.Policy.Secret)
	case unprotect:
		return e.objectionToUnprotecting(subject)
	case passEnv:
		return objectionToVariable(subject)
	default:
		return ""
	}
}

// objectionToGrant judges a grant of path. given lists the paths that have such a grant already.
func (e *Explainer) objectionToGrant(path string, given []string) string {
	home := paths.Real(userHome())
	switch {
	case isWithin(path, paths.RealAll(given)...), isKernelPath(path), e.isInStateDir(path):
		return noSetting
	case hostenv.IsTooBroad(path, home), isWithin(e.Policy.StateDir, path):
		return tooBroad
	case hostenv.ExposesCredentials(path, home), e.looksSecret(path), holdsPrivateKey(path):
		return holdsCredentials
	default:
		return ""
	}
}

// looksSecret reports whether the secret patterns select a path outside the granted folders. Those would
// start at the grant, so a grant inside a folder such as .ssh would get round them.
func (e *Explainer) looksSecret(path string) bool {
	fromTop := strings.TrimLeft(filepath.ToSlash(path[len(filepath.VolumeName(path)):]), "/")
	return selects(e.Policy.Secret, path, fromTop)
}

func (e *Explainer) objectionToWriting(path string) string {
	holdsReadOnlyWorkspace := e.Policy.ReadOnly && slices.ContainsFunc(e.Policy.Workspace, func(dir string) bool {
		return isWithin(dir, path)
	})
	switch {
	case slices.Contains(sharedTempFolders, path):
		return useTempInstead + e.howToGetFullJail()
	case hostenv.IsSystemFolder(path), !config.CanWrite(nearestExisting(path)):
		return noSetting
	case holdsReadOnlyWorkspace:
		return tooBroad
	default:
		return e.objectionToGrant(path, e.Policy.Write)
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
		return e.objectionToException(path, e.Policy.Protected)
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
