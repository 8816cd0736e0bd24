package explain

import (
	"path/filepath"
	"strings"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

const useSecret setting = "use-secret"

// secretFileNote words the refusal of secret files, which are shown as name.
func (e *Explainer) secretFileNote(name string, wanted intent, files []string) string {
	files = files[:min(len(files), maxAdvised)]
	if wanted.changes() || e.isUsable(files[0]) {
		return name + " is a secret file, which the jail lets no command change. Ask the user to make the change. " +
			e.howToReveal(files...)
	}
	return name + " is a secret file, which the jail does not let commands read. " + e.howToUse(files...)
}

// newSecretNote words that a secret file has appeared while a command ran.
func (e *Explainer) newSecretNote(path string) string {
	if e.isUsable(path) || e.Access(path) != jail.AccessSecret {
		return ""
	}
	return quote.Display(path) + " counts as a secret file, so commands can neither read its real content nor " +
		"write it from now on. " + e.howToUse(path)
}

func (e *Explainer) isUsable(path string) bool {
	return selects(jail.Patterns{Match: e.Policy.UsableSecrets}, path, e.seenByPatterns(path))
}

// howToUse advises the narrowest setting with which programs can read secret files.
func (e *Explainer) howToUse(files ...string) string {
	advice := e.advise("programs to read it (with its values blanked in results)", useSecret, files...)
	if !isAdvice(advice) {
		return advice
	}
	return advice + " For a file that holds no secret, there is " + reveal.name() + "."
}

// howToReveal advises the setting for files that only look secret.
func (e *Explainer) howToReveal(files ...string) string {
	advice := e.advise("it", reveal, files...)
	if !isAdvice(advice) {
		return advice
	}
	return "If it holds no secret, " + strings.ToLower(advice[:1]) + advice[1:]
}

// isAdvice reports whether [Explainer.advise] has returned advice, and not an objection.
func isAdvice(text string) bool {
	return strings.HasPrefix(text, "The user can") || strings.HasPrefix(text, "To ask")
}

func standInRefusedNote(path string) string {
	return "Git was not allowed to store the stand-in that commands see in place of the secret file " +
		quote.Display(path) + ". Leave that file, and any copy of it, out of the commit."
}

func standInCopiedNote(path string) string {
	return quote.Display(path) + " now holds a copy of a stand-in, and so placeholders where the user has " +
		"real values. The user's own programs would read those too. " +
		"Unless that is wanted, remove the file or undo the change."
}

func secretStagedNote(path string) string {
	return "Git has staged or committed the secret file " + quote.Display(path) + " with the user's real values, " +
		"since this machine cannot hide it. Unless the user wants that, undo the command, and leave the file out."
}

func editedSecretNote(path string) string {
	name := quote.Display(filepath.Base(path))
	return "Git now has another version of the secret file " + quote.Display(path) + ". The real file has edits " +
		"of the user's, and stays as it was. Git passes over it for now, " +
		"so that no commit reverts the other version. " +
		"Tell the user to merge the two. In the file's folder, `git update-index --no-skip-worktree " + name +
		" && git update-index --no-assume-unchanged " + name + " && git diff " + name + "` shows how they differ."
}
