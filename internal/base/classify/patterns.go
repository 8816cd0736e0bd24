package classify

import (
	"path"
	"strings"
)

// Patterns select files by glob, in any letter case, apart from those that an exception names.
// A nil *Patterns selects nothing.
//
// A glob without a slash matches a name at any depth. One with a slash matches a path from the
// top of a granted folder, where ** stands for any number of folders. One that ends in a slash
// matches only folders.
type Patterns struct {
	match         globIndex
	except        globIndex // These take out a file, or a folder with all that it holds.
	exceptFolders globIndex // These take out a folder, but nothing that it holds.

	parents     []parentGlob // The folders that the globs in match name on the way.
	parentIndex globIndex

	freesWorkTrees bool // See [CompileProtected].
}

// A State is what [Patterns] make of a path. A folder passes its state on to its entries.
type State uint8

// The states. The top of a granted folder is Unmatched.
const (
	Unmatched State = iota
	Matched
	Excepted
)

// Compile returns the patterns that select what a glob in match names and no glob in except does.
func Compile(match, except []string) (*Patterns, error) {
	p := &Patterns{}
	for _, text := range match {
		g, err := parseGlob(text)
		if err != nil {
			return nil, err
		}
		p.match.add(g)
		p.addParents(g)
	}
	for _, text := range except {
		g, err := parseGlob(text)
		if err != nil {
			return nil, err
		}
		if g.foldersOnly {
			p.exceptFolders.add(g)
		} else {
			p.except.add(g)
		}
	}
	return p, nil
}

// CompileProtected is [Compile] for protected files. Each folder in .claude/worktrees is a work tree
// of the project, so what is in it is judged by its own name, unless a glob names more than .claude.
func CompileProtected(match, except []string) (*Patterns, error) {
	p, err := Compile(match, except)
	if err == nil {
		p.freesWorkTrees = true
	}
	return p, err
}

// holdsWorkTrees reports whether dir is a .claude/worktrees that is selected only for lying in .claude.
func (p *Patterns) holdsWorkTrees(dir string) bool {
	above, found := strings.CutSuffix("/"+fold(dir), "/.claude/worktrees")
	if !found {
		return false
	}
	const isDir = true
	above = strings.TrimPrefix(above, "/")
	return !p.Match(above, isDir) && !p.match.has(path.Join(above, ".claude"), "worktrees", isDir)
}

// Step returns the state of the entry name in the folder dir, whose own state is parent. The top
// folder is "". Step serves a walk, and allocates nothing for a name that resembles no glob.
func (p *Patterns) Step(parent State, dir, name string, isDir bool) State {
	if p == nil || parent == Excepted || name == "" {
		return parent
	}
	if !isASCII(name) {
		name = fold(name)
	}
	if parent == Matched && isDir && p.freesWorkTrees && p.holdsWorkTrees(dir) {
		parent = Unmatched
	}
	matched := parent == Matched || p.match.has(dir, name, isDir)
	switch {
	case !matched && !isDir:
		return Unmatched
	case p.except.has(dir, name, isDir):
		return Excepted
	case !matched || p.exceptFolders.has(dir, name, isDir):
		return Unmatched
	}
	return Matched
}

// StateOf returns the state of a path, by a [Patterns.Step] for each of its names.
func (p *Patterns) StateOf(path string, isDir bool) State {
	state := Unmatched
	eachName(path, isDir, func(dir, name string, isDir bool) {
		state = p.Step(state, dir, name, isDir)
	})
	return state
}

// Match reports whether the patterns select path, or a folder that holds it.
func (p *Patterns) Match(path string, isDir bool) bool { return p.StateOf(path, isDir) == Matched }

// Excepts reports whether an exception names path, or a folder that holds it. It serves callers
// that select files by other means than globs.
func (p *Patterns) Excepts(path string, isDir bool) bool {
	if p == nil {
		return false
	}
	found := false
	eachName(fold(path), isDir, func(dir, name string, isDir bool) {
		found = found || p.except.has(dir, name, isDir) || p.exceptFolders.has(dir, name, isDir)
	})
	return found
}

// eachName visits the names of path from the top, each with the folder that holds it.
func eachName(path string, isDir bool, visit func(dir, name string, isDir bool)) {
	start := 0
	for name := range strings.SplitSeq(path, "/") {
		end := start + len(name)
		if name != "" && name != "." {
			visit(path[:max(start-1, 0)], name, isDir || end < len(path))
		}
		start = end + 1
	}
}
