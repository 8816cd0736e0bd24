package access

// This file judges a grant of a glob, and finds the files that one matches.

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
)

const wildcards = "*?[{"

var (
	escaped = regexp.MustCompile(`\\(.)`)
	// specificName matches enough of a name to leave out most files.
	specificName = regexp.MustCompile(`[\pL\pN]{3}`)
)

// wildcardsOnly returns a glob without the characters that a backslash makes plain.
func wildcardsOnly(glob string) string { return escaped.ReplaceAllString(glob, "_") }

// literal returns the path that a glob without wildcards names, from the top of a granted folder.
func literal(glob string) (rel string, ok bool) {
	return path.Clean(escaped.ReplaceAllString(glob, "$1")), !strings.ContainsAny(wildcardsOnly(glob), wildcards)
}

// covering returns patterns that select what a glob names, and all in the folders that it names.
func covering(globs ...string) *classify.Patterns {
	patterns, _ := classify.Compile(globs, nil) // a malformed glob gives nil, which selects nothing
	return patterns
}

// secretGlob judges a glob for reveal or use-secret.
func (j *Judge) secretGlob(glob string) *RefusalError {
	bare := wildcardsOnly(glob)
	lastName := path.Base(strings.TrimRight(bare, "*/"))
	isVague := strings.Contains(bare, "*") && !specificName.MatchString(lastName)
	if _, isLiteral := literal(glob); !isLiteral && strings.ContainsAny(bare, "?[{") {
		return refuse(TooBroad, "it has a wildcard other than *, so it is hard to tell what it matches")
	}
	if isVague {
		return refuse(TooBroad, "it can match nearly any file")
	}
	patterns := covering(glob)
	for _, p := range j.placesFor(j.home) {
		if !p.isReadable && j.coversSomeOf(patterns, p.path) {
			return refuse(p.harm, "it matches in "+show(p.path)+", "+p.what)
		}
	}
	return nil
}

// coversSomeOf reports whether patterns select a place, or a file that is now in it, in any granted folder.
func (j *Judge) coversSomeOf(patterns *classify.Patterns, place string) bool {
	for _, top := range j.granted {
		start := place
		if paths.Within(top, place) {
			start = top
		}
		if !paths.Within(start, top) {
			continue
		}
		if patterns.Match(fromTop(top, start), true) {
			return true
		}
		if found, isComplete := matchesIn(top, start, patterns.Match); len(found) > 0 || !isComplete {
			return true
		}
	}
	return false
}

// protectedGlob judges a glob for unprotect. Any protected file can make something run outside the jail, so a
// question grants only one protected file or folder by its path, and none of git's own or of a host's.
func (j *Judge) protectedGlob(glob string) *RefusalError {
	rel, isLiteral := literal(glob)
	if !isLiteral {
		return refuse(TooBroad, "it has a wildcard, and so can unprotect files that nobody meant")
	}
	if isInGitFolder(rel) {
		return refuse(Unjudged, "git runs what its own files name, outside the jail")
	}
	ending := strings.ToLower("/" + rel + "/")
	for _, control := range projectControls {
		folder, _, _ := strings.Cut(control, "/")
		if strings.HasSuffix(ending, "/"+folder+"/") || strings.Contains(ending, strings.ToLower("/"+control+"/")) {
			return refuse(Unjudged, "it covers "+control+", which says how termjail and other tools are started")
		}
	}
	patterns := covering(glob)
	for _, p := range j.placesFor(j.home) {
		if j.coversSomeOf(patterns, p.path) {
			return refuse(p.harm, "it matches in "+show(p.path)+", "+p.what)
		}
	}
	isControl := func(file string, _ bool) bool {
		hasEnding := func(control string) bool { return strings.HasSuffix("/"+file, "/"+control) }
		return classify.IsDotGit(path.Base(file)) || slices.ContainsFunc(projectControls, hasEnding)
	}
	for _, top := range j.granted {
		found, isComplete := matchesIn(top, filepath.Join(top, rel), isControl)
		if len(found) > 0 || !isComplete {
			return refuse(TooBroad, "it holds a repository or a host's settings, or too much to tell")
		}
	}
	// An exception for an ordinary folder would cover every protected file that is later made in it.
	protected, _ := classify.CompileProtected(j.policy.Protected.Match, nil)
	if !protected.Match(rel, false) && !protected.Match(rel, true) {
		return refuse(Unjudged, "it is not itself a protected name, and would open all that is made beneath it")
	}
	return nil
}

// fromTop returns a path as patterns see it. A granted file goes by its name.
func fromTop(top, file string) string {
	if file == top && !isFolder(top) {
		return filepath.Base(top)
	}
	rel, _ := filepath.Rel(top, file)
	return filepath.ToSlash(rel)
}

// searchTime bounds one search for matches.
const searchTime = 2 * time.Second

// matchesIn returns the entries at or beneath start, which lies in the granted path top, that matches accepts.
// It follows no link, and does not enter a folder that matches or that holds dependencies.
func matchesIn(top, start string, matches func(rel string, isDir bool) bool) (found []string, isComplete bool) {
	deadline := time.Now().Add(searchTime)
	isComplete = true
	_ = filepath.WalkDir(start, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // what the user cannot read, commands cannot either
		}
		if time.Now().After(deadline) {
			isComplete = false
			return fs.SkipAll
		}
		rel := fromTop(top, file)
		isMatch := rel != "." && matches(rel, entry.IsDir())
		if isMatch {
			found = append(found, file)
		}
		isPassed := isMatch || classify.IsDependencyName(entry.Name())
		if entry.IsDir() && isPassed {
			return fs.SkipDir
		}
		return nil
	})
	return found, isComplete
}
