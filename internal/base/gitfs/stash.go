package gitfs

import (
	"slices"
	"strings"
)

// maxStashes is how many of the latest stashes are looked at.
const maxStashes = 20

// autostashFiles name the stash that a rebase or a merge has made for itself.
var autostashFiles = []string{"rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"}

// HasStashed reports whether a stash has this content for a path, as an edit or as an untracked file.
func (r *Repository) HasStashed(path string, content []byte) bool {
	hasIt := func(commit string) bool {
		file, _ := r.FileAt(commit, path) // What cannot be read has no file.
		return r.IsBlob(file.ID, content)
	}
	// A stash is a commit of the work tree. Its parents are HEAD, the index, and any untracked files; see
	// "Discussion" in git-stash(1).
	const head, untracked = 0, 2
	return slices.ContainsFunc(r.stashes(), func(stash string) bool {
		parents := r.parents(stash)
		if len(parents) > untracked && hasIt(parents[untracked]) {
			return true
		}
		return len(parents) > head && hasIt(stash) && !hasIt(parents[head])
	})
}

// stashes returns the commits of the latest stashes, in hexadecimal.
func (r *Repository) stashes() (commits []string) {
	log, _ := r.open.ReadFile(r.Common+"/logs/refs/stash", MaxText) // There is none without a stash.
	for line := range strings.Lines(string(log)) {
		// A line starts with the old and the new value of the reference.
		if fields := strings.Fields(line); len(fields) > 1 {
			commits = append(commits, fields[1])
		}
	}
	for _, name := range autostashFiles {
		if text, err := r.open.ReadFile(r.Dir+"/"+name, maxRef); err == nil {
			commits = append(commits, trimLineEnd(text))
		}
	}
	return commits[max(0, len(commits)-maxStashes):]
}

// parents returns those of a commit, in hexadecimal. A commit that cannot be read has none.
func (r *Repository) parents(commit string) (parents []string) {
	content, _ := r.readCommit(commit)
	headers, _, _ := strings.Cut(string(content), "\n\n")
	for line := range strings.SplitSeq(headers, "\n") {
		if parent, isParent := strings.CutPrefix(line, "parent "); isParent {
			parents = append(parents, parent)
		}
	}
	return parents
}
