package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/statedir"
	"github.com/termjail/termjail/internal/undo"
	"github.com/termjail/termjail/jail"
)

const cleanBaseHelp = `Remove the state of workspaces that no longer exist: their undo history, held
changes, stored scripts, caches, grants and the commands' home folder.
State that is in use stays, and so do the files in your workspaces.

  --all    remove the state of existing workspaces too
`

// cleanHelp returns the help of clean on this system.
func cleanHelp() string {
	if runtime.GOOS == "windows" {
		return cleanBaseHelp + "\nIt also takes off any label that termjail has left on your files.\n"
	}
	return cleanBaseHelp
}

// clean removes state that is no longer needed, and says how much room that has freed.
func clean(args []string) int {
	args, all := takeSwitch(args, "--all")
	if len(args) > 0 {
		return failf(exitUsage, "unexpected argument %.80q; clean takes only --all", args[0])
	}
	root, err := config.StateRoot()
	if err != nil {
		return failf(exitFailure, "%v", err)
	}
	survivePipeErrors()
	c := &cleaner{root: root, all: all}
	if runtime.GOOS == "windows" {
		c.removeLabels()
	}
	c.removeLeftovers()
	for _, dir := range statedir.List(root) {
		c.removeState(dir)
	}
	if freed := undo.Tidy(root); freed > 0 {
		c.freed += freed
		c.printf("Removed undo history that had expired (%s)", formatSize(freed))
	}
	c.printTotal()
	return c.status
}

// A cleaner is one run of clean. It reports a failure, and goes on with the rest.
type cleaner struct {
	root string
	all  bool

	// freed is in bytes.
	freed int64
	// keptSome is set once a state folder was kept because --all was not given.
	keptSome bool
	status   int
}

// removeLabels takes the Windows integrity labels off the user's files.
func (c *cleaner) removeLabels() {
	restored, err := jail.Clean(c.root)
	for _, path := range restored {
		c.printf("Restored %s", path)
	}
	switch {
	case errors.Is(err, jail.ErrInUse):
		c.status = failf(exitFailure,
			"the labels stay, because %v; quit the programs that run termjail, and try again", err)
	case err != nil:
		c.fail("not every label could be taken off", err)
	case len(restored) == 0:
		c.printf("termjail has left no label on your files.")
	}
}

// removeLeftovers finishes the work of a clean that was interrupted.
func (c *cleaner) removeLeftovers() {
	size, err := statedir.RemoveLeftovers(c.root)
	c.freed += size
	if err != nil {
		c.fail("what an earlier clean left could not be removed", err)
	} else if size > 0 {
		c.printf("Removed what an earlier clean left (%s)", formatSize(size))
	}
}

// removeState removes one state folder if its workspaces are gone, or with --all.
func (c *cleaner) removeState(dir string) {
	workspaces := workspacesOf(dir)
	if !c.all && !areGone(workspaces) {
		c.keptSome = true
		return
	}
	subject := "the state of " + strings.Join(workspaces, ", ")
	if len(workspaces) == 0 {
		subject = "the state in " + dir
	}
	size, err := statedir.Remove(dir)
	c.freed += size
	switch {
	case errors.Is(err, statedir.ErrInUse):
		c.printf("Left %s, which is in use", subject)
	case err != nil:
		c.fail(subject+" could not be removed", err)
	default:
		c.printf("Removed %s (%s)", subject, formatSize(size))
	}
}

// workspacesOf returns the workspaces that a state folder has served, as far as they are known.
func workspacesOf(dir string) (workspaces []string) {
	for _, record := range statedir.Records(dir) {
		for _, workspace := range record.Workspaces {
			if !slices.Contains(workspaces, workspace) {
				workspaces = append(workspaces, workspace)
			}
		}
	}
	if len(workspaces) == 0 {
		// An earlier release kept no record.
		return undo.Workspaces(dir)
	}
	return workspaces
}

// areGone reports whether the workspaces are known, and all of them are gone.
// While one is left, the shared history can still undo changes in it.
func areGone(workspaces []string) bool {
	for _, workspace := range workspaces {
		if !statedir.IsGone(workspace) {
			return false
		}
	}
	return len(workspaces) > 0
}

func (c *cleaner) printTotal() {
	if c.freed == 0 {
		c.printf("Nothing was freed.")
	} else {
		c.printf("Freed %s in all.", formatSize(c.freed))
	}
	if c.keptSome {
		c.printf(`Workspaces that may still exist keep their state; "termjail clean --all" removes that too.`)
	}
}

// printf prints one line. A failure to print sets the exit status.
func (c *cleaner) printf(format string, args ...any) {
	c.status = max(c.status, printOut(oneLine(fmt.Sprintf(format, args...))+"\n"))
}

func (c *cleaner) fail(what string, err error) {
	c.status = failf(exitFailure, "%s: %v; run clean again once that is mended", what, err)
}

// formatSize rounds a number of bytes for a person to read.
func formatSize(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	case bytes >= 1<<10:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%d bytes", bytes)
}
