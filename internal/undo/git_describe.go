package undo

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/termjail/termjail/internal/base/text"
)

// maxGitLines bounds the description of one repository.
const maxGitLines = 12

// describeRepository says in git's terms how a git folder has changed. It says nothing of git's
// side effects, such as a refresh of the index.
func (trees *treeReader) describeRepository(before, after repository) (lines []string) {
	refs := changedRefs(before, after)
	for _, ref := range refs[:min(len(refs), maxGitLines+1)] {
		lines = append(lines, trees.describeRef(before, after, ref)...)
	}
	old, now := trees.children(before.folder), trees.children(after.folder)
	if before.head() == after.head() && !trees.sameStaged(old.find("index"), now.find("index")) {
		lines = append(lines, "what is staged changed")
	}
	if trees.hasLostObjects(old, now) {
		lines = append(lines, "objects were repacked or removed")
	}
	if trees.hasExpiredLogs(before, after) {
		lines = append(lines, "reflog entries were removed")
	}
	if !shallowEqual(old.find(shallowFile), now.find(shallowFile)) {
		lines = append(lines, "the depth of the history changed")
	}
	if names := trees.changedSettings(old, now); len(names) > 0 {
		lines = append(lines, "changed in the git folder: "+joinNames(names))
	}
	if len(lines) > maxGitLines {
		lines = append(lines[:maxGitLines], "and more")
	}
	return lines
}

// describeRef says how one reference has changed, with the commits that its reflog has gained.
func (trees *treeReader) describeRef(before, after repository, ref string) (lines []string) {
	old, now := before.refs[ref], after.refs[ref]
	kind, name := refKind(ref)
	added := trees.logSince(before, after, ref)
	involvesBranch := before.branch() != "" || after.branch() != ""
	if ref == headRef && old != "" && now != "" && involvesBranch {
		return []string{"switched from " + describeHead(before) + " to " + describeHead(after)}
	}
	for i, e := range slices.Backward(added) {
		// An undo, or renaming or copying a branch, brings older entries along, which are skipped.
		if e.isUndo() || strings.HasPrefix(e.message, "Branch: ") {
			added = added[i:]
			break
		}
	}
	onlyCommits := len(added) > 0
	for _, e := range added {
		action, subject, _ := strings.Cut(e.message, ": ")
		if strings.HasPrefix(action, "commit") {
			line := fmt.Sprintf("%s %s on %s: %s", quoteIfNeeded(action), shortID(e.id), name, quoteGitText(subject))
			lines = append(lines, line)
		} else {
			onlyCommits = false
		}
	}
	var line string
	switch {
	case onlyCommits, ref == headRef && old == "":
		return lines
	case old == "":
		line = fmt.Sprintf("%s%s created at %s", kind, name, shortID(now))
	case now == "":
		line = fmt.Sprintf("%s%s deleted; it was at %s", kind, name, shortID(old))
	default:
		line = fmt.Sprintf("%s%s moved from %s to %s", kind, name, shortID(old), shortID(now))
	}
	if len(added) > 0 && added[len(added)-1].message != "" {
		// Such as "fetch origin: fast-forward", or "reset: moving to HEAD~1".
		line += ", by " + quoteGitText(added[len(added)-1].message)
	}
	return append([]string{line}, lines...)
}

// remoteKind is the word for git's record of a branch on a server.
const remoteKind = "remote branch "

// refKind returns the word for a reference, with a space after it, and its short name.
func refKind(ref string) (kind, name string) {
	kinds := map[string]string{branchPrefix: "branch ", remotePrefix: remoteKind, tagPrefix: "tag "}
	for prefix, kind := range kinds {
		if name, found := strings.CutPrefix(ref, prefix); found {
			return kind, quoteIfNeeded(name)
		}
	}
	return "", quoteIfNeeded(strings.TrimPrefix(ref, "refs/"))
}

func describeHead(repo repository) string {
	if repo.branch() == "" {
		return "commit " + shortID(repo.head())
	}
	kind, name := refKind(repo.branch())
	return kind + name
}

// changedSettings returns the entries of a git folder that differ, and are not its history.
func (trees *treeReader) changedSettings(before, after tree) (names []string) {
	for _, name := range namesIn(before, after) {
		old, now := before.find(name), after.find(name)
		differs := func(file string) bool { return !shallowEqual(trees.below(old, file), trees.below(now, file)) }
		holdsGitFolders := name == "modules" || name == "worktrees"
		switch {
		case isGitHistory(name), isGitScratch(name), identical(old, now):
		case name == "info":
			if differs("exclude") || differs("attributes") {
				names = append(names, name)
			}
		case holdsGitFolders && old.isDir() && now.isDir():
			// Each of the git folders within gets a description of its own.
		case !trees.deepEqual(old, now):
			names = append(names, name)
		}
	}
	return names
}

// shortID returns the value of a reference for a message, with an object id abbreviated as git
// does.
func shortID(id string) string {
	const digits = 7
	if isObjectID(id) {
		return id[:digits]
	}
	if isBroken(id) {
		return "an invalid value"
	}
	return quoteGitText(id)
}

// quoteGitText quotes text from a repository, so that it cannot pass for termjail's own words.
func quoteGitText(s string) string {
	const maxLength = 100
	return strconv.Quote(text.Clip(s, maxLength))
}
