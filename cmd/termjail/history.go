package main

import (
	"context"
	"math"

	"github.com/termjail/termjail/internal/undo"
)

const historyHelp = `List the steps in which the assistant changed the workspace, the newest first. With
an id, show that step's diff, and with --since, that of the step and all later ones.
--path keeps to some files and folders. Run it in the workspace, or give --workspace.
The list starts with the changes to protected files that wait for "termjail approve".
`

const maxListedSteps = 100

// history lists the workspace's steps, or shows the diff of some.
func history(args []string) int {
	cfg, options, err := readJournalArgs(args)
	if err != nil {
		return failf(exitUsage, "%v", err)
	}
	if listsSteps := options.ID == "" && options.Since == ""; listsSteps {
		if status := printOut(describeWorkspaceHeld(cfg.StateDir)); status != 0 {
			return status
		}
	}
	return runOnJournal(cfg, options, func(ctx context.Context, j *undo.Journal, o undo.Options, show showFunc) error {
		isEmpty := true
		err := j.History(ctx, o, undo.Listing{
			Steps:   maxListedSteps,
			PerFile: math.MaxInt,
			Show: func(line string) bool {
				isEmpty = false
				return show(line)
			},
		})
		if isEmpty && err == nil {
			show("No change has been recorded.")
		}
		return err
	})
}
