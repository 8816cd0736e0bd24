package main

// This file lists, applies and drops held changes, for the commands approve, history and run.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/explain"
	"github.com/termjail/termjail/internal/permit/question"
)

// maxListedPaths bounds the paths that a list shows of one change.
const maxListedPaths = 10

// describeHeld returns the entry of a change in a list.
func describeHeld(s held.Summary) string {
	var b strings.Builder
	b.WriteString(heldHeading(s))
	for _, path := range s.Paths[:min(len(s.Paths), maxListedPaths)] {
		b.WriteString("  " + quote.VisibleName(path) + "\n")
	}
	if more := len(s.Paths) - maxListedPaths; more > 0 {
		fmt.Fprintf(&b, "  and %d more\n", more)
	}
	return b.String()
}

// describeWaiting is like [describeHeld], and also says what the wait means for git.
func describeWaiting(s held.Summary) string {
	paths := s.PassedOver()
	if len(paths) == 0 {
		return describeHeld(s)
	}
	subject := quote.VisibleName(paths[0])
	if len(paths) > 1 {
		subject = fmt.Sprintf("%d of these files", len(paths))
	}
	if len(paths) > 1 && len(paths) == len(s.Paths) {
		subject = "these files"
	}
	return describeHeld(s) + "  Until you answer, git passes over your own edits to " + subject + ".\n"
}

func heldHeading(s held.Summary) string {
	when := s.Time.Format("2006-01-02 15:04")
	if s.InDoubt {
		return s.ID + "  a change that termjail took back on " + when + ", which may have been yours\n"
	}
	return s.ID + "  a change by the assistant, held since " + when + "\n"
}

// describeWorkspaceHeld lists the held changes of one workspace, or returns "".
func describeWorkspaceHeld(stateDir string) string {
	var b strings.Builder
	for _, s := range held.Waiting(stateDir) {
		b.WriteString(describeWaiting(s))
	}
	if b.Len() == 0 {
		return ""
	}
	return `These changes to protected files wait for you. "termjail approve ID" shows and applies one.` + "\n" +
		b.String() + "\n"
}

// remindOfTakenBack tells of the latest held change that may have been the user's own, if any.
func remindOfTakenBack(stateDir string) {
	inDoubt := slices.DeleteFunc(held.Waiting(stateDir), func(s held.Summary) bool { return !s.InDoubt })
	if len(inDoubt) == 0 {
		return
	}
	message := explain.TakenBack(inDoubt[len(inDoubt)-1])
	if len(inDoubt) > 1 {
		message += " " + explain.Command("approve") + " lists earlier ones."
	}
	say(message)
}

var partColours = map[question.Part]string{
	question.Heading: bold, question.Position: cyan, question.Removed: red, question.Added: green,
}

// approveChange shows a change, and applies what it has shown.
func approveChange(c question.Change, q question.Question) int {
	s := styleFor(os.Stdout)
	paint := func(part question.Part, line string) string { return s.paint(partColours[part], line) }
	if status := printOut(heldHeading(c.Summary) + c.Diff(paint)); status != 0 {
		return status
	}
	if err := c.Check(); err != nil {
		return notApplied(err)
	}
	const prompt = "Programs outside the jail will run or obey these files. Apply the change?"
	if askInTerminal(prompt, q, question.ThisTime) == question.No {
		return failf(exitFailure, "nothing was changed; the change still waits, and --decline drops it")
	}
	if err := q.RecordInTerminal(question.ThisTime); err != nil {
		return failf(exitFailure, "%v", err)
	}
	err := c.Apply()
	switch {
	case err == nil:
		q.Announce(question.ThisTime)
		return printOut("Applied.\n")
	case errors.Is(err, question.ErrApplied):
		return failf(exitFailure, "%v", err)
	case errors.Is(err, held.ErrChanged) && !errors.Is(err, held.ErrPartlyApplied):
		return failf(exitFailure, "nothing was changed: %v; approve it again to see what can still be applied", err)
	default:
		return notApplied(err)
	}
}

func notApplied(err error) int {
	reason := strings.ReplaceAll(err.Error(), "\n", "; ")
	switch {
	case errors.Is(err, held.ErrPartlyApplied):
		return failf(exitFailure, "%s; approve it again once that is mended", reason)
	case errors.Is(err, held.ErrChanged):
		return failf(exitFailure, "nothing was changed: %s; make the change anew, and drop this one with --decline",
			reason)
	}
	return failf(exitFailure, "nothing was changed: %s", reason)
}

// declineChange drops a change, and tells of the files for which git has the declined version.
func declineChange(state *os.Root, c held.Change, q question.Question) int {
	if status := printOut(describeHeld(c.Summary)); status != 0 {
		return status
	}
	_ = q.RecordInTerminal(question.No) // only a yes can fail
	unmarked, err := held.Unmark(state, c)
	if err != nil {
		return failf(exitFailure, "the change still waits: %v", err)
	}
	q.Announce(question.No)
	if status := dropChange(state, c.ID); status != 0 || len(unmarked) == 0 {
		return status
	}
	var changed, conflicts string
	for _, f := range unmarked {
		top := strings.TrimSuffix(f.Path, string(filepath.Separator)+filepath.FromSlash(f.Tracked))
		restore := []string{"git", "-C", top, "restore"}
		if f.IsUnmerged() {
			conflicts += "  " + quote.DisplayCommand(append(restore, "--merge", "--", f.Tracked)) + "\n"
		} else {
			changed += "  " + quote.DisplayCommand(append(restore, "--", f.Tracked)) + "\n"
		}
	}
	advice := ""
	if changed != "" {
		advice += "Git has the declined version, so it now shows yours as changed, and \"git commit -a\" would " +
			"commit that.\nTo take git's version instead:\n" + changed
	}
	if conflicts != "" {
		advice += "Git has a conflict of which your file holds only one side, so \"git commit -a\" would drop the " +
			"other.\nTo get both sides, with conflict markers:\n" + conflicts
	}
	return printOut(advice)
}

func dropChange(state *os.Root, id string) int {
	if err := held.Remove(state, id); err != nil {
		return failf(exitFailure, "the change still waits: %v", err)
	}
	return printOut("Declined. Your files stay as they are.\n")
}
