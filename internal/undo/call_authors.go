package undo

import (
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/undo/openfiles"
)

// This file decides whose step a change goes into where there is no write gate. termjail then knows
// when a file changed, and not who changed it, so it goes by which calls were running.

// mainCall returns the call that a step is attributed to. That is the last call to have begun, and
// it is a job only if all the calls are jobs.
func mainCall(calls []callStatus) callStatus {
	main := calls[0]
	for _, c := range calls {
		isLater := c.isJob == main.isJob && c.began.After(main.began)
		outranksJob := main.isJob && !c.isJob
		if isLater || outranksJob {
			main = c
		}
	}
	return main
}

// newStep returns a step by these calls that starts at the journal's root. It has no end and no id
// yet.
func (j *Journal) newStep(calls []callStatus) Step {
	const maxLabels = 5
	step := Step{Time: time.Now(), Before: j.root, Trusted: j.trusted}
	step.Session = j.session
	step.ByUser = j.settings.ByUser
	for _, c := range calls {
		if len(step.By) < maxLabels {
			step.By = append(step.By, c.call.label)
		}
		step.Shared = step.Shared || c.isJob || c.missedSnapshot
		step.OverCap = step.OverCap || c.isOverCap
		if c.isUndo {
			step.Undone = c.call.undo.undone()
		}
		if c.hasEnded {
			step.Outside = append(step.Outside, c.outsidePaths()...)
		}
	}
	main := mainCall(calls)
	step.Call = main.began.UnixNano()
	step.Others = main.others
	step.idPrefix = j.store.idPrefix()
	step.NeedsID = main.isJob || main.missedSnapshot
	return step
}

// outsidePaths returns the paths outside the workspace that a file tool has changed.
func (c callStatus) outsidePaths() []string {
	if c.hasFailed {
		return nil
	}
	isInside := func(path string) bool { return paths.WithinAny(path, c.call.journal.folders) }
	return sortedSet(slices.DeleteFunc(slices.Clone(c.paths), isInside))
}

// A postponer reports whether a scan should leave a changed file for a later scan.
type postponer func(path string, old entry, now files.Info) bool

// attribute returns the calls whose step the next scan makes. If a job runs beside another
// call, it also returns a postponer for the changes that are not that call's. They go into
// the job's next step.
func (j *Journal) attribute(calls []callStatus) (authors []callStatus, _ postponer) {
	isJob := func(c callStatus) bool { return c.isJob }
	others := slices.DeleteFunc(slices.Clone(calls), isJob)
	jobHasEnded := slices.ContainsFunc(calls, func(c callStatus) bool { return c.isJob && c.hasEnded })
	if j.isGated || len(others) == 0 || len(others) == len(calls) || jobHasEnded {
		return calls, nil
	}
	var named []string
	for _, folder := range j.folders {
		named = append(named, join(folder, trashName))
	}
	for _, c := range others {
		if len(c.paths) == 0 || c.missedSnapshot {
			return calls, j.growing.postponer(j.folders)
		}
		named = append(named, c.paths...)
	}
	return others, func(path string, _ entry, _ files.Info) bool { return !Options{Paths: named}.touches(path) }
}

// growingFiles counts, for each path, the steps in which the file has grown while only jobs ran.
// Such a file is probably a job's log.
type growingFiles map[string]int

// update counts the files that have grown in a step that only jobs have made.
func (g *growingFiles) update(trees *treeReader, step Step) {
	const maxFiles = 1000
	if *g == nil || len(*g) >= maxFiles {
		*g = growingFiles{}
	}
	trees.compare(step.Before, step.After, func(c change) bool {
		hasGrown := c.before.inode == c.after.inode && c.after.size > c.before.size
		isNewOrGrown := hasGrown || !c.before.exists()
		if c.after.isFile() && isNewOrGrown {
			(*g)[c.path]++
		} else {
			delete(*g, c.path)
		}
		return len(*g) < maxFiles && !isDotGit(c.path) && !c.after.has(flagDependency)
	})
}

// postponer returns a [postponer] for the jobs' logs. A log is a counted file that has grown again,
// and that either has grown several times while only jobs ran, or is still open for writing.
func (g growingFiles) postponer(folders []string) postponer {
	var open openfiles.Programs
	return func(path string, old entry, now files.Info) bool {
		if g[path] == 0 || old.inode != now.ID.Inode || now.Size <= old.size {
			return false
		}
		const oftenEnough = 3
		if g[path] < oftenEnough && open == nil {
			open = openfiles.Writing(folders)
		}
		return g[path] >= oftenEnough || open[path] != ""
	}
}
