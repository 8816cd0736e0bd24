package undo

import (
	"bytes"
	"maps"
	"slices"
	"time"
)

// A request says how steps are to be taken back.
type request struct {
	Options
	// rules is nil for a plan that is only a preview, and will not be carried out.
	rules jailRules
	// madeReadable has the folders whose permissions the undo has widened in order to read them.
	madeReadable []string
	// leavesGit says that no reference and no index is to be set back, and no repository removed.
	leavesGit bool
	// jobLogs are the files that stay as they are because a job writes them.
	jobLogs []string
	// time goes into git's reflogs.
	time time.Time
	// home is what ~ stands for in a git config, or "".
	home string
	// history has all stored steps, the oldest first.
	history []Step
}

// A plan is the state of the workspace that takes some steps back, with all that there is to say
// about it. Its lists have real paths.
type plan struct {
	// want is the root that the workspace is to have.
	want hash

	// conflicts are the paths that have changed since their step. want replaces them, so the plan
	// may only be carried out with force.
	conflicts []string
	// gitConflicts describe repositories that have moved on. Even with force, want leaves them.
	gitConflicts []gitConflict
	// refusals say why the plan must not be carried out, even with force.
	refusals []refusal
	// unreadable are the folders that must be made readable, after which the plan is made again.
	unreadable []string
	// merged are the files that keep the edits which were made after their step.
	merged []string
	// sensitiveLinks are the links that come back at paths where a program outside the jail follows
	// them.
	sensitiveLinks []string

	// The paths in the lists below stay as they are.

	// notStored are the changes whose old versions the store does not have.
	notStored []omission
	// untrusted are protected files whose old version may be a command's.
	untrusted []string
	// afterKill are the files written after the step's server was killed, and so by the user.
	afterKill []string
	// keptNew are new files that may be all that is left of a file which cannot be brought back.
	keptNew []string
	// userGitFolders are the git folders in which the step may include the user's work. Only what
	// was removed from them comes back.
	userGitFolders []string
	// strayPointers are files named .git whose git folders do not come back.
	strayPointers []string
	// keptLogs are the request's jobLogs.
	keptLogs []string
}

// An omission is a change that cannot be taken back.
type omission struct {
	path string
	// isLoss says that something which existed is gone or overwritten.
	isLoss bool
}

// A refusal is a reason not to carry out a plan. The reason follows the path in a sentence.
type refusal struct{ path, reason string }

// makePlan works out how to take steps back from the root now, the last step first. It is a pure
// function of its arguments: it only reads from trees, and adds objects to them in memory.
func makePlan(trees *treeReader, steps []Step, now hash, r request) (plan, error) {
	p := revertSteps(trees, steps, now, r)
	for _, path := range p.conflicts {
		if !r.Force && trees.isJobLog(path, steps, r.history, now) {
			r.jobLogs = append(r.jobLogs, path)
		}
	}
	// If one repository or work tree has moved on from one step, git is left alone throughout.
	r.leavesGit = len(p.gitConflicts)+len(p.userGitFolders) > 0
	if r.leavesGit || len(r.jobLogs) > 0 {
		first := p
		p = revertSteps(trees, steps, now, r)
		p.keptLogs = r.jobLogs
		p.userGitFolders = first.userGitFolders
		// Leaving git alone can make it seem to have moved on from an earlier step.
		if len(p.gitConflicts) == 0 || len(p.userGitFolders) > 0 {
			p.gitConflicts = first.gitConflicts
		}
	}
	if r.rules != nil && !r.ByUser && p.want != now {
		p.checkHooks(trees, steps, now, r)
	}
	return p, trees.err
}

// revertSteps reverts the steps one by one, each from the state that the later ones leave.
func revertSteps(trees *treeReader, steps []Step, now hash, r request) plan {
	p := plan{want: now}
	for _, step := range slices.Backward(steps) {
		p = revertStep(trees, step, p, r)
	}
	return p
}

// revertStep adds one step to the plan for the later steps. It starts over whenever an attempt shows
// that a move cannot be taken back by a rename, or that a gitfile or the new files have to stay.
func revertStep(trees *treeReader, step Step, later plan, r request) plan {
	// From this attempt on, moves are treated as deletions and creations.
	const attemptWithoutMoves = 8
	moved := trees.findMoves(step.Before, step.After)
	keepsNewFiles := false
	keptGitFiles := map[string]bool{}
	for attempt := 1; ; attempt++ {
		if attempt >= attemptWithoutMoves {
			moved = moves{}
		}
		one := &reverter{
			treeReader: trees, request: r, plan: later, step: step,
			keepsNewFiles: keepsNewFiles, keptGitFiles: keptGitFiles, moves: moved,
		}
		one.run()
		failed := one.failedMoves()
		for _, m := range failed {
			moved.remove(m)
		}
		needed := append(one.neededGitFiles(), one.strayGitFiles()...)
		for _, path := range needed {
			keptGitFiles[path] = true
		}
		if len(failed)+len(needed) > 0 {
			continue
		}
		if keepsNewFiles || !one.losesFiles || r.Force || len(r.Paths) > 0 {
			return one.plan
		}
		keepsNewFiles = true
	}
}

// A reverter makes one attempt at planning how to take one step back.
type reverter struct {
	*treeReader
	request
	plan
	step Step
	// keepsNewFiles says that the files which the step has created stay.
	keepsNewFiles bool
	// removedGitFiles and restoredGitFiles are the files named .git that this attempt removes and restores.
	removedGitFiles, restoredGitFiles []string
	// keptGitFiles are the files named .git that an earlier attempt found must stay as they are.
	keptGitFiles map[string]bool
	// losesFiles is set once a file of the user's is found that cannot be brought back.
	losesFiles bool

	moves moves
	// now is the root that the step is taken back from.
	now hash
	// taken has the moves whose entry has been taken from its new path, and placed those whose entry
	// has been put at its old path. A move can be taken back only if both or neither happen.
	taken, placed map[*move]bool
	// rejected has the moves that cannot be taken back by a rename.
	rejected map[*move]bool
	// gitRewinds counts the git folders whose references or index are set back, or that come back
	// as linked work trees.
	gitRewinds int
}

// run takes the step back from the root r.want, and replaces r.want with the result.
func (r *reverter) run() {
	r.now = r.want
	r.taken, r.placed, r.rejected = map[*move]bool{}, map[*move]bool{}, map[*move]bool{}
	// In sorted order, the lookups find their folders in the cache of trees.
	for _, path := range slices.Sorted(maps.Keys(r.moves.to)) {
		if m := r.moves.to[path]; !r.canRename(m) {
			r.moves.remove(m)
		}
	}
	before, after := r.children(rootEntry(r.step.Before)), r.children(rootEntry(r.step.After))
	trusted, want := r.children(rootEntry(r.step.Trusted)), r.children(rootEntry(r.now))
	for _, workspace := range before {
		path := workspace.name
		v := versions{
			path: path, currentPath: path,
			before: workspace, after: after.find(path), now: want.find(path), trusted: trusted.find(path),
		}
		switch {
		case !v.after.exists() || identical(v.before, v.after) || !r.touches(path) || !r.shows(path):
		case !v.now.exists():
			r.refuse(path, "was followed then, and is not now; add it as a further --workspace")
		default:
			want = want.with(path, r.revert(v))
		}
	}
	r.want = r.withChildren(rootEntry(r.now), want).hash
}

// canRename reports whether a moved entry is still at its new path, and the request covers the move.
func (r *reverter) canRename(m *move) bool {
	now := r.lookup(r.now, m.to)
	isInPlace := now.exists() && now.isDir() == m.after.isDir()
	return isInPlace && r.selects(m.from) && r.selects(m.to) && !r.staysAfterKill(m.after)
}

// failedMoves returns the moves that this attempt could not take back by a rename.
func (r *reverter) failedMoves() (failed []*move) {
	for _, m := range r.moves.from {
		if r.rejected[m] || r.taken[m] != r.placed[m] {
			failed = append(failed, m)
		}
	}
	return failed
}

// staysAfterKill reports whether a file stays because it was written after the step's server was
// killed.
func (r *reverter) staysAfterKill(e entry) bool { return e.changedAfter(r.step.Until) && !r.Force }

func (r *reverter) refuse(path, reason string) {
	r.refusals = append(r.refusals, refusal{path, reason})
}

// omit notes a change that cannot be taken back, and returns the entry that stays.
func (r *reverter) omit(v versions) entry {
	staysAFolder := v.before.isDir() && v.after.isDir() && !isRepository(r.children(v.before))
	o := omission{path: v.path, isLoss: v.before.exists() && !staysAFolder}
	if v.dependency != "" {
		o = omission{path: v.dependency, isLoss: o.isLoss && v.path == v.dependency}
	} else if o.isLoss {
		r.losesFiles = true
	}
	if n := len(r.notStored); n == 0 || r.notStored[n-1] != o {
		r.notStored = append(r.notStored, o)
	}
	return v.now
}

// isJobLog reports whether a file looks like the log of a job, such as a dev server: it has only
// grown since the first of the steps wrote it, and it has done so while only a job ran.
func (trees *treeReader) isJobLog(path string, steps, history []Step, now hash) bool {
	changes := func(step Step) bool {
		return !shallowEqual(trees.lookup(step.Before, path), trees.lookup(step.After, path))
	}
	i := slices.IndexFunc(steps, changes)
	if i < 0 {
		return false
	}
	start, present := trees.lookup(steps[i].After, path), trees.lookup(now, path)
	if !start.isFile() || present.inode != start.inode || present.size <= start.size {
		return false
	}
	startText, hasStart := trees.content(start, maxMerged)
	presentText, hasPresent := trees.content(present, maxMerged)
	if hasStart && hasPresent && !bytes.HasPrefix(presentText, startText) {
		return false
	}
	return slices.ContainsFunc(history, func(step Step) bool {
		return step.ID > steps[i].ID && step.NeedsID && changes(step)
	})
}
