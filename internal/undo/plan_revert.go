package undo

import "slices"

// This file decides, path by path, what is to lie there once one step is taken back.

// A versions holds the entries of one path in the four roots that matter: before the step, after
// it, now, and the step's trusted root.
type versions struct {
	// path is where before and trusted lie, and where the result will. currentPath is where after
	// and now lie. The two differ for what the step has moved.
	path, currentPath           string
	before, after, now, trusted entry
	// move is the innermost move that the path is part of, or nil.
	move *move
	// dependency is the path of the outermost dependency folder around the path, or empty.
	dependency string
	// inGitSettings says that git may run a file here, or take settings from it.
	inGitSettings bool
	// isGuarded says that the path is in a git folder which the jail protects before and after a
	// rename.
	isGuarded bool
	// isInstalled says that the path is in a node_modules folder that a rename takes along.
	isInstalled bool
	// gitPath is the path within the nearest git folder, with slashes. It is empty unless a folder
	// named .git is around the path.
	gitPath string
	// outer is the rewind of the nearest git folder around the path that stays, or nil.
	outer *rewind
}

// child returns v for a name within the folder. The caller has to fill in the four entries.
func (v versions) child(name string, isGitFolder bool) versions {
	inner := v
	inner.path, inner.currentPath = join(v.path, name), join(v.currentPath, name)
	isWithinGit := v.inGitSettings || isGitFolder
	inner.inGitSettings = isWithinGit && !isGitData(name)
	isNested := v.gitPath != "" && isGitFolder
	if isDotGit(v.path) || isNested {
		inner.gitPath = name
	} else if v.gitPath != "" {
		inner.gitPath = v.gitPath + "/" + name
	}
	return inner
}

// folderTrees are the entries of the four versions of a folder.
type folderTrees struct{ before, after, now, trusted tree }

// becameRepository reports whether the step has made a git folder out of a folder that was none.
// The step may have made only a part of it, as an undo does that stops half way.
func (t folderTrees) becameRepository() bool {
	if isRepository(t.after) {
		return true
	}
	return hasHistory(t.after) && isRepository(t.now)
}

func (r *reverter) treesOf(v versions) folderTrees {
	return folderTrees{
		before: r.children(v.before), after: r.children(v.after),
		now: r.children(v.now), trusted: r.children(v.trusted),
	}
}

// revert returns the entry that is to lie at a path, which is absent if nothing is to.
func (r *reverter) revert(v versions) entry {
	isDependency := v.before.has(flagDependency) || v.after.has(flagDependency)
	if isDependency && v.dependency == "" {
		v.dependency = v.path
	}
	switch {
	case !r.touches(v.path):
		return v.now
	case identical(v.before, v.after), slices.Contains(r.jobLogs, v.currentPath):
		return v.now
	case r.staysAfterKill(v.after):
		r.afterKill = append(r.afterKill, v.path)
		return v.now
	case v.before.isDir() && v.before.has(flagUnreadable):
		return r.omit(v)
	case v.now.isDir() && v.now.has(flagUnreadable):
		return r.revertUnreadable(v)
	}
	if v.after.isDir() && v.after.has(flagUnreadable) && v.now.isDir() {
		// The folder was unreadable after the step, so its present content stands in for that.
		v.after = v.now
	}
	switch {
	case v.before.isDir():
		return r.restoreFolder(v)
	case v.now.isDir():
		return r.removeFolder(v)
	}
	return r.revertFile(v)
}

// revertUnreadable handles a folder that cannot be read now. It asks for the folder to be made
// readable, unless that has been tried.
func (r *reverter) revertUnreadable(v versions) entry {
	switch {
	case r.rules == nil:
		return v.before
	case slices.Contains(r.madeReadable, v.currentPath):
		return r.omit(v)
	case !v.after.has(flagUnreadable):
		r.conflicts = append(r.conflicts, v.currentPath)
	}
	r.unreadable = append(r.unreadable, v.currentPath)
	return v.now
}

// A childReverter returns the entry that is to lie at one name of a folder.
type childReverter func(name string, v versions) entry

// revertChildren returns the entries that a folder is to have. It calls revert for each name.
func (r *reverter) revertChildren(v versions, t folderTrees, revert childReverter) (want tree) {
	isGit := isDotGit(v.path) || isRepository(t.before) || isRepository(t.now)
	for _, name := range namesIn(t.before, t.after, t.now) {
		inner := v.child(name, isGit)
		inner.before, inner.after = t.before.find(name), t.after.find(name)
		inner.now, inner.trusted = t.now.find(name), t.trusted.find(name)
		inner = r.followMoves(inner)
		e := revert(name, inner)
		if inner.move != v.move && r.breaksRules(inner, e) {
			r.rejected[inner.move] = true
		}
		if e.exists() {
			e.name = name
			want = append(want, e)
		}
	}
	r.checkNewRepository(v, t, want)
	return want
}

// revertAny is the [childReverter] of an ordinary folder.
func (r *reverter) revertAny(_ string, v versions) entry { return r.revert(v) }

// followMoves adjusts v for the step's renames. It takes out an entry that the step moved to this
// path, and brings in the entry that the step moved away from it.
func (r *reverter) followMoves(v versions) versions {
	if m := r.moves.to[v.currentPath]; m != nil {
		r.taken[m] = true
		v.after, v.now = entry{}, entry{}
	}
	m := r.moves.from[v.path]
	if m == nil {
		return v
	}
	// Whatever has come to lie at the old path has to go.
	occupant := v
	occupant.before = entry{}
	if r.revert(occupant).exists() {
		r.rejected[m] = true
	}
	r.placed[m] = true
	v.move = m
	v.currentPath = m.to
	v.after = m.after
	v.now = r.lookup(r.now, m.to)
	return v
}

// restoreFolder reverts a path that was a folder before the step.
func (r *reverter) restoreFolder(v versions) entry {
	t := r.treesOf(v)
	var children tree
	switch wasRepository := isRepository(t.before); {
	case wasRepository && hasHistory(t.now):
		children = r.revertRepository(v, t)
	case wasRepository && !r.canRestoreRepository(v, t):
		return v.now
	case !wasRepository && t.becameRepository() && !r.canRemoveRepository(v):
		return v.now
	case wasRepository:
		children = r.revertChildren(v, t, r.revertUnlessLock)
	default:
		children = r.revertChildren(v, t, r.revertAny)
	}
	if v.now.isDir() {
		return r.keepFolder(v, t, children)
	}
	if len(children) == 0 && v.before.has(flagDependency) {
		return r.omit(v)
	}
	// A folder that is gone comes back if some of its entries do, or if the step removed it empty.
	wasRemovedEmpty := len(t.before) == 0 && !v.after.isDir() && r.selects(v.path)
	if len(children) == 0 && !wasRemovedEmpty {
		return v.now
	}
	isReplacedSince := v.now.exists() && !shallowEqual(v.now, v.after)
	if v.after.isDir() || isReplacedSince {
		r.conflicts = append(r.conflicts, v.currentPath)
	}
	// It will be a new folder, so it has no stamp.
	return r.withChildren(entry{name: v.before.name, mode: v.before.mode}, children)
}

// keepFolder returns a folder that stays, with its new entries and its old mode.
func (r *reverter) keepFolder(v versions, t folderTrees, children tree) entry {
	want := v.now
	if !slices.Equal(children, t.now) {
		want = r.withChildren(want, children)
	}
	if v.after.isDir() && v.before.mode != v.after.mode && r.selects(v.path) {
		if v.now.mode != v.after.mode && v.now.mode != v.before.mode {
			r.conflicts = append(r.conflicts, v.currentPath)
		}
		want.mode = v.before.mode
	}
	return want
}

// removeFolder reverts a path that is a folder now, and was a file or nothing before the step.
func (r *reverter) removeFolder(v versions) entry {
	if v.before.exists() && !r.canRestore(v.before) {
		return r.omit(v)
	}
	if !v.before.exists() && v.after.has(flagDependency) {
		return r.omit(v)
	}
	rest := r.emptyFolder(v)
	if !v.before.exists() || !r.selects(v.path) {
		return rest
	}
	if rest.exists() {
		r.conflicts = append(r.conflicts, v.currentPath)
		if r.hasRepository(rest) {
			r.refuse(v.currentPath, "holds a git repository that would have to go; move it away first")
		}
	}
	return r.restoreIfAllowed(v)
}

// emptyFolder takes out of a folder what the step has put there. It returns what is left,
// which is nothing if the step made the folder and nobody has added to it.
func (r *reverter) emptyFolder(v versions) entry {
	t := r.treesOf(v)
	if !v.after.isDir() {
		return v.now
	}
	if t.becameRepository() {
		if r.selects(v.path) && r.canRemoveRepository(v) {
			return entry{}
		}
		return v.now
	}
	children := r.revertChildren(v, t, r.revertAny)
	if len(children) == 0 && r.selects(v.path) {
		return entry{}
	}
	return r.withChildren(v.now, children)
}

// revertFile reverts a path that is a folder neither before the step nor now.
func (r *reverter) revertFile(v versions) entry {
	switch {
	case shallowEqual(v.now, v.before) && v.move == nil, !r.selects(v.path):
		return v.now
	case !v.before.exists():
		return r.removeFile(v)
	case !r.canRestore(v.before):
		return r.omit(v)
	case shallowEqual(v.now, v.after), shallowEqual(v.now, v.before):
		return r.restoreIfAllowed(v)
	}
	if merged, ok := r.merge(v); ok && r.isStored(v.before) {
		if !shallowEqual(merged, v.now) {
			r.merged = append(r.merged, v.path)
		}
		return merged
	}
	r.conflicts = append(r.conflicts, v.currentPath)
	return r.restoreIfAllowed(v)
}

// removeFile reverts a path at which the step has created something, and no folder lies now.
func (r *reverter) removeFile(v versions) entry {
	switch {
	case !v.now.exists(), r.keptGitFiles[v.currentPath]:
		return v.now
	case v.now.has(flagUnreadable), v.dependency != "" && v.after.wasNotStored():
		return r.omit(v)
	case r.keepsNewFiles:
		r.keptNew = append(r.keptNew, v.currentPath)
		return v.now
	case !shallowEqual(v.now, v.after):
		r.conflicts = append(r.conflicts, v.currentPath)
	}
	if isDotGit(v.currentPath) {
		r.removedGitFiles = append(r.removedGitFiles, v.currentPath)
	}
	return entry{}
}
