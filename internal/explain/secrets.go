package explain

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/hostenv"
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
	if slices.ContainsFunc(files, isUsersCredential) {
		return holdsCredentials
	}
	const what = "programs to read it, with its values blanked in results,"
	return e.advise(what, useSecret, files...) + " For a file that holds no secret, there is " + reveal.name() + "."
}

// howToReveal advises the setting for files that only look secret.
func (e *Explainer) howToReveal(files ...string) string {
	if slices.ContainsFunc(files, isUsersCredential) {
		return holdsCredentials
	}
	advice := e.advise("it", reveal, files...)
	if rest, isAdvice := strings.CutPrefix(advice, "The user"); isAdvice {
		return "If it holds no secret, the user" + rest
	}
	return advice
}

// isUsersCredential reports whether a path is one at which the user's own programs keep credentials.
func isUsersCredential(path string) bool {
	return hostenv.ExposesCredentials(path, paths.Real(userHome()))
}

func standInRefusedNote(path string) string {
	return "Git was not allowed to store the stand-in that commands see in place of the secret file " +
		quote.Display(path) + ". Leave that file, and any copy of it, out of the commit."
}

func standInCopiedNote(path string) string {
	return quote.Display(path) + " now holds a copy of a stand-in, and so placeholders where the user has real values. " +
		"The user's own programs would read those too. Unless that is wanted, remove the file or undo the change."
}

func secretStagedNote(path string) string {
	return "Git has staged or committed the secret file " + quote.Display(path) + " with the user's real values, since " +
		"this machine cannot hide it. Unless the user wants that, undo the command, and leave the file out."
}

// holdsPrivateKey reports whether path is a private key, or a folder with one among its first entries.
func holdsPrivateKey(path string) bool {
	const mostEntries, headerLength = 500, 256
	names := []string{path}
	if isFolder(path) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries[:min(len(entries), mostEntries)] {
			names = append(names, filepath.Join(path, entry.Name()))
		}
	}
	return slices.ContainsFunc(names, func(name string) bool {
		// Merely opening a pipe or a device can have effects.
		if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() > classify.MaxJudged {
			return false
		}
		f, err := os.Open(name)
		if err != nil {
			return false
		}
		defer f.Close()
		start, _ := io.ReadAll(io.LimitReader(f, headerLength))
		return bytes.HasPrefix(start, []byte("-----BEGIN ")) && bytes.Contains(start, []byte("PRIVATE KEY"))
	})
}

func editedSecretNote(path string) string {
	name := quote.Display(filepath.Base(path))
	return "Git now has another version of the secret file " + quote.Display(path) + ". The real file has edits of the " +
		"user's, and stays as it was. Git passes over it for now, so that no commit reverts the other version. " +
		"Tell the user to merge the two. In the file's folder, `git update-index --no-skip-worktree " + name +
		" && git update-index --no-assume-unchanged " + name + " && git diff " + name + "` shows how they differ."
}
