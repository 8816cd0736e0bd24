package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

// Held returns the changes that the notices name and that still wait, in the order of the notices.
func (e *Explainer) Held(notices []jail.Notice) []held.Summary {
	var ids []string
	for _, n := range notices {
		if n.Kind == jail.Held && !slices.Contains(ids, n.Detail) {
			ids = append(ids, n.Detail)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	state, err := held.Open(e.Policy.StateDir)
	if err != nil {
		return nil
	}
	defer state.Close()
	var changes []held.Summary
	for _, id := range ids {
		if change, err := held.Describe(state, id); err == nil {
			changes = append(changes, change)
		}
	}
	return changes
}

// ShortPath returns a path relative to the first workspace, with slashes, or as it is if it lies
// elsewhere.
func (e *Explainer) ShortPath(path string) string {
	first := e.Policy.Workspace[:min(1, len(e.Policy.Workspace))]
	return cmp.Or(filepath.ToSlash(relativeTo(path, first...)), path)
}

// isAboutHeld reports whether a notice is about a file whose change was held. It needs no note of its
// own: either the change has one, or the user has answered it already.
func isAboutHeld(n jail.Notice, changes []held.Summary, notices []jail.Notice) bool {
	kinds := []jail.NoticeKind{jail.MovedAside, jail.Reverted, jail.ConfigRefused, jail.Diverged}
	if !slices.Contains(kinds, n.Kind) {
		return false
	}
	holdsIt := func(other jail.Notice) bool { return other.Kind == jail.Held && other.Subject == n.Subject }
	return slices.ContainsFunc(notices, holdsIt) || slices.Contains(pathsOf(changes), n.Subject)
}

func pathsOf(changes []held.Summary) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.Paths...)
	}
	return paths
}

func passedOver(changes []held.Summary) (paths []string) {
	for _, c := range changes {
		paths = append(paths, c.PassedOver()...)
	}
	return paths
}

// NeedsNoAnswer reports whether work goes on in the jail whatever the user says to a change.
func NeedsNoAnswer(c held.Summary) bool { return c.IsStash || isRebaseScript(c) }

func isRebaseScript(c held.Summary) bool {
	return len(c.Paths) == 1 && filepath.Base(c.Paths[0]) == "git-rebase-todo"
}

// heldNote returns the one note for all the held changes of a command, or "".
func (e *Explainer) heldNote(changes []held.Summary, notices []jail.Notice) string {
	if len(changes) == 0 {
		return ""
	}
	paths := pathsOf(changes)
	if len(changes) == 1 && changes[0].IsStash {
		return "Git has stashed the user's version of " + e.namePaths(paths) + ", but the jail leaves protected files " +
			"as they are. That needs no answer. Until the stash is popped, git may not show those edits."
	}
	if len(changes) == 1 && isRebaseScript(changes[0]) {
		return "The exec steps of this rebase now run only in the jail, where `git rebase --continue` works. " +
			"A user who wants them to run outside it can run " + approveCommands(changes) + " first."
	}
	sentences := []string{fmt.Sprintf("A change to %s is held for the user, because %s.",
		e.namePaths(paths), whyProtectedAll(paths))}
	if keys := refusedKeys(changes, notices); keys != "" {
		sentences = append(sentences, "termjail does not know these git settings to be harmless: "+keys+".")
	}
	sentences = append(sentences, "Nothing is lost, but commands see the old state until the user runs "+
		approveCommands(changes)+" in a terminal of their own.")
	if marked := passedOver(changes); len(marked) > 0 {
		sentences = append(sentences, "Until then, git passes over the user's own edits to "+e.namePaths(marked)+".")
	}
	if slices.ContainsFunc(changes, func(c held.Summary) bool { return c.InDoubt }) {
		sentences = append(sentences, "termjail cannot tell here who made it, so tell the user even if you did not.")
	}
	if slices.ContainsFunc(paths, func(path string) bool { return gitFolderOf(path) != "" }) {
		sentences = append(sentences, "A throwaway repository can have hooks and any settings if it is in $TMPDIR.")
	}
	if len(paths) == 1 && gitFolderOf(paths[0]) == "" {
		sentences = append(sentences, e.howToAlwaysAllow(paths[0]))
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

// holdsChangeIn reports whether the command's first note is about a held change in a git folder.
func (d *diagnosis) holdsChangeIn(gitFolder string) bool {
	isInIt := func(n jail.Notice) bool { return n.Kind == jail.Held && isWithin(n.Subject, gitFolder) }
	return gitFolder != "" && d.hasHeldNote && slices.ContainsFunc(d.Notices, isInIt)
}

// withRestOfRepository has the note of a held change cover the refusals in the same git folder, as when a
// repository is removed. It returns that note.
func (d *diagnosis) withRestOfRepository() string {
	const rest = " The jail refused to change the repository's other protected files, such as its hooks; " +
		"ask the user to do that outside the jail."
	d.notes[0] = strings.TrimSuffix(d.notes[0], rest) + rest
	return d.notes[0]
}

func whyProtectedAll(paths []string) string {
	if len(paths) == 1 {
		return whyProtected
	}
	return "they are protected: something outside the jail would later execute or obey them"
}

func (e *Explainer) namePaths(paths []string) string {
	short := make([]string, len(paths))
	for i, path := range paths {
		short[i] = e.ShortPath(path)
	}
	return nameSome(short)
}

// refusedKeys lists the git settings that were kept out of the held files, or returns "".
func refusedKeys(changes []held.Summary, notices []jail.Notice) string {
	var keys []string
	for _, n := range notices {
		if n.Kind == jail.ConfigRefused && slices.Contains(pathsOf(changes), n.Subject) {
			keys = append(keys, strings.Split(n.Detail, ", ")...)
		}
	}
	if len(keys) == 0 {
		return ""
	}
	slices.Sort(keys)
	return quote.Display(strings.Join(slices.Compact(keys), ", "))
}

func approveCommands(changes []held.Summary) string {
	const maxNamedIDs = 3
	if len(changes) > maxNamedIDs {
		return Command("approve ID") + ", for each id that " + Command("approve") + " lists,"
	}
	var commands []string
	for _, c := range changes {
		commands = append(commands, Command("approve "+c.ID))
	}
	return strings.Join(commands, " and ")
}

// gitFolderOf returns the outermost folder above path that is named like a git folder, or "".
func gitFolderOf(path string) (found string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if strings.EqualFold(filepath.Ext(dir), ".git") {
			found = dir
		}
	}
	return found
}

// TakenBack tells the user of a held change that may have been their own.
func TakenBack(c held.Summary) string {
	more := ""
	if len(c.Paths) > 1 {
		more = fmt.Sprintf(" and %d more", len(c.Paths)-1)
	}
	return fmt.Sprintf("A change to the protected file %s%s was taken back, and may have been yours. "+
		"%s brings it back, and with --decline drops it.", quote.Display(c.Paths[0]), more, Command("approve "+c.ID))
}
