package undo

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file words the result of an undo: what it has done, or why it has not.

// maxNamed bounds the failures or the programs that one message names.
const maxNamed = 10

// conflictError describes the files and repositories that have changed since the chosen steps.
func (u *undoRun) conflictError() error {
	e := &ConflictError{Remedy: "Name the other paths", Effect: "stores these before it replaces them"}
	if u.steps[len(u.steps)-1].ID < u.journal.store.Next-1 {
		e.Remedy = "Undo the later steps first, or name the other paths"
	}
	e.IsNewerWork = true
	var causes []string
	steps := stepRange(u.steps)
	if len(u.plan.conflicts) > 0 {
		changed := u.journal.formatPaths(u.plan.conflicts)
		causes = append(causes, fmt.Sprintf("these have changed since %s: %s", steps, changed))
	}
	if len(u.plan.gitConflicts) > 0 {
		if len(u.steps) > 1 {
			steps = "one of " + steps // The list can hold what the later ones have done.
		}
		causes = append(causes, fmt.Sprintf("git has moved on since %s: %s", steps, u.describeGitConflicts()))
		e.Effect = "puts the files back, stores those that it replaces, " +
			"and leaves git's commits, branches and index as they are"
	}
	e.cause = strings.Join(causes, "; and ")
	return e
}

// describeGitConflicts says in one line what has happened since in each repository.
func (u *undoRun) describeGitConflicts() string {
	var lines []string
	for _, c := range u.plan.gitConflicts {
		for _, what := range c.what {
			lines = appendListed(lines, u.journal.inRepository(c.path, what))
		}
	}
	return strings.Join(lines, "; ")
}

// subject names the steps that were to be undone.
func (u *undoRun) subject() string {
	if len(u.steps) == 1 {
		return u.steps[0].heading()
	}
	return stepRange(u.steps)
}

// report returns the lines that say what the undo has done. spans are those of the undo's own call,
// and failures name the paths that could not be edited. It returns an error if a part has failed,
// or if nothing could be undone.
func (u *undoRun) report(spans []span, failures []string) ([]string, error) {
	j := u.journal
	for _, path := range sortedSet(u.damaged) {
		failures = append(failures, j.formatPaths([]string{path})+" (its stored copy is damaged)")
	}
	lines := []string{"Nothing had to change for " + u.subject()}
	switch {
	case len(spans) > 0:
		lines = append([]string{"Undid " + u.subject()}, j.describeUndo(spans)...)
	case len(failures) == 0 && len(u.notStored()) > 0:
		return nil, u.notStoredError()
	case len(failures) == 0 && len(u.plan.userGitFolders) > 0:
		return nil, fmt.Errorf("nothing was undone of %s. %s%s. To undo an earlier step, give its id",
			u.subject(), userGitRemark, j.formatPaths(u.plan.userGitFolders))
	}
	lines = append(lines, u.remarks()...)
	if len(failures) > 0 {
		failed := strings.Join(failures[:min(len(failures), maxNamed)], "; ")
		return nil, fmt.Errorf("a part could not be undone: %s. To try the rest again, %s.\n%s",
			failed, u.howToRepeat(), strings.Join(lines[1:], "\n"))
	}
	u.giveReceipt(spans)
	return lines, nil
}

// howToRepeat says how to ask for the same undo again. It names the steps, because an undo without
// an id would now take back this undo.
func (u *undoRun) howToRepeat() string {
	if len(u.steps) == 1 {
		return "undo step " + u.steps[0].name() + " by its id"
	}
	return "undo since step " + u.steps[0].name()
}

// describeUndo lists the changes that an undo has made, and the id of its own step.
func (j *Journal) describeUndo(spans []span) []string {
	changes := j.summarize(j.store.newTreeReader(), spans, Options{})
	if changes == nil {
		return nil
	}
	changes.NotUndoable = nil
	lines := changes.Lines()
	if slices.ContainsFunc(changes.Git, func(line string) bool { return strings.Contains(line, remoteKind) }) {
		lines = append(lines, "A remote branch has changed only in git's record of it, which git fetch renews. "+
			"Nothing is undone on the server: a push stays pushed.")
	}
	if changes.ID == "" {
		return lines
	}
	return append(lines, "This is step "+changes.ID+", which can be undone too.")
}

// notStored returns the changed paths whose old versions the store does not have.
func (u *undoRun) notStored() (paths []string) {
	for _, one := range u.plan.notStored {
		paths = append(paths, one.path)
	}
	for _, step := range u.steps {
		if len(u.request.Paths) == 0 {
			paths = append(paths, step.Outside...)
		}
	}
	return paths
}

// notStoredError is the error for steps of which nothing can be brought back.
func (u *undoRun) notStoredError() error {
	message := "nothing was undone. "
	if u.request.ID+u.request.Since == "" {
		message += "The last change cannot be undone. "
	}
	message += fmt.Sprintf("Of %s, these were not stored: %s. ", u.subject(), u.journal.formatPaths(u.notStored()))
	if len(u.plan.keptNew) > 0 {
		message += keptNewRemark + u.journal.formatPaths(u.plan.keptNew) + ". "
	}
	return errors.New(message + "To undo an earlier step, give its id")
}

const userGitRemark = "Git's commits, branches and index are not set back, as the user may have used the " +
	"repository meanwhile, in another work tree, or after a kill: "

const keptNewRemark = "Left as they are without force, being new and perhaps all that remains of what was not stored: "

// remarks returns a line for each kind of path that was not simply put back.
func (u *undoRun) remarks() (lines []string) {
	add := func(heading string, paths []string) {
		if len(paths) > 0 {
			lines = append(lines, heading+u.journal.formatPaths(paths))
		}
	}
	isReplaced := func(path string) bool { return slices.Contains(u.plan.conflicts, path) }
	add("Merged, so that the later edits to them stay: ", slices.DeleteFunc(slices.Clone(u.plan.merged), isReplaced))
	add("Changed since, and stored in this step before they were replaced: ", u.plan.conflicts)
	add("Not stored, and so left as they are: ", u.notStored())
	add(keptNewRemark, u.plan.keptNew)
	add("Not brought back, being protected files whose old version may be a command's: ", u.plan.untrusted)
	add("Left as they are without force, having been written after the kill: ", u.plan.afterKill)
	add(userGitRemark, u.plan.userGitFolders)
	add("Left as they are without force, having grown like the log of a job: ", u.plan.keptLogs)
	add("Not brought back, as their git folders stay removed, so these are no work trees now: ", u.plan.strayPointers)
	var mapped []string
	for _, step := range u.steps {
		mapped = append(mapped, step.Mapped...)
	}
	mapped = slices.DeleteFunc(mapped, func(path string) bool { return !u.request.selects(path) })
	add("These may be older than they were, as a program was writing them through memory: ", mapped)
	if len(u.plan.gitConflicts) > 0 {
		const heading = "Git's commits, branches and index are left as they are, as it has moved on: "
		lines = append(lines, heading+u.describeGitConflicts())
	}
	if u.request.Since != "" && slices.ContainsFunc(u.steps, Step.mayBeUsers) {
		lines = append(lines, "Some of these steps were made while only a job was running, "+
			"so check that no work of the user's was in them.")
	}
	if len(u.skipped) > 0 {
		lines = append(lines, skippedStepsRemark(u.skipped)+" Each can be undone by its id.")
	}
	return append(lines, u.stayingPartsRemarks()...)
}

// skippedStepsRemark names the steps of a range that were left out because they are a job's.
func skippedStepsRemark(steps []Step) string {
	var ids []string
	for _, step := range steps {
		ids = appendListed(ids, step.name())
	}
	if !slices.ContainsFunc(steps, Step.mayBeUsers) {
		return "These steps are left out, as their job is still running: " + strings.Join(ids, ", ") + "."
	}
	return "These steps are left out, as only a job was running, so their changes may be the user's: " +
		strings.Join(ids, ", ") + "."
}
