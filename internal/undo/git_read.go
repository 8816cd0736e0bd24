package undo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// This file reads references, reflogs and the index from a git folder in a snapshot.

// The names of references; see gitrepository-layout(5).
const (
	headRef      = "HEAD"
	stashRef     = "refs/stash"
	branchPrefix = "refs/heads/"
	remotePrefix = "refs/remotes/"
	tagPrefix    = "refs/tags/"
	// logsPrefix leads to the reflog of each reference.
	logsPrefix = "logs/"
	// symbolicPrefix starts the value of a reference that names another.
	symbolicPrefix = "ref: "
	// brokenPrefix, followed by the file's hash, stands for the value of a reference whose file is
	// secret, or names neither an object nor a reference.
	brokenPrefix = "broken "
	// keptPrefix is where an undo keeps the commits that it takes off a branch.
	keptPrefix = "refs/termjail/undone/"
)

const (
	// maxGitText bounds the list of packed references, and a reflog.
	maxGitText = 16 << 20
	// maxIndex bounds an index that is read. It is enough for about 400,000 files.
	maxIndex = 48 << 20
	// maxRef bounds the file of one reference.
	maxRef = 4 << 10
)

// A repository is a git folder in a snapshot, with its references parsed.
type repository struct {
	folder entry
	// refs maps HEAD and each reference to an object id, or to [symbolicPrefix] and a reference.
	refs map[string]string
	// isIncomplete says that a file with references is not stored.
	isIncomplete bool
}

// repository parses the references of a git folder, apart from those under [keptPrefix].
func (trees *treeReader) repository(folder entry) repository {
	repo := repository{folder: folder, refs: map[string]string{}}
	packed := trees.below(folder, "packed-refs")
	list, isRead := trees.content(packed, maxGitText)
	repo.isIncomplete = packed.isFile() && !isRead
	for line := range strings.Lines(string(list)) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); isObjectID(id) && isRefName(name) {
			repo.refs[name] = id
		}
	}
	var readLoose func(name string, e entry)
	readLoose = func(name string, e entry) {
		for _, inner := range trees.children(e) {
			readLoose(name+"/"+inner.name, inner)
		}
		if e.isFile() && !isLock(name) {
			repo.refs[name] = trees.refValue(e)
			repo.isIncomplete = repo.isIncomplete || !trees.isStored(e) || !e.mode.IsRegular()
		}
	}
	readLoose(headRef, trees.below(folder, headRef))
	readLoose("refs", trees.below(folder, "refs"))
	maps.DeleteFunc(repo.refs, func(name, _ string) bool { return strings.HasPrefix(name, keptPrefix) })
	return repo
}

// refValue returns what the file of one reference says.
func (trees *treeReader) refValue(file entry) string {
	content, _ := trees.content(file, maxRef)
	value := strings.TrimSpace(string(content))
	target, isSymbolic := strings.CutPrefix(value, symbolicPrefix)
	namesRef := isSymbolic && isRefName(target)
	if namesRef || isObjectID(value) {
		return value
	}
	return brokenPrefix + file.hash.String()
}

func isBroken(value string) bool { return strings.HasPrefix(value, brokenPrefix) }

// isRefName reports whether a name from a list of references is safe to use as a path
// within the git folder; see git-check-ref-format(1).
func isRefName(name string) bool {
	isBadPart := func(part string) bool { return part == "" || part[0] == '.' || isLock(part) }
	isBadRune := func(r rune) bool { return r <= ' ' || strings.ContainsRune(`\:*?`, r) }
	return strings.HasPrefix(name, "refs/") && !strings.ContainsFunc(name, isBadRune) &&
		!slices.ContainsFunc(strings.Split(name, "/"), isBadPart)
}

func isLock(name string) bool { return strings.HasSuffix(name, ".lock") }

// isObjectID reports whether id is a full SHA-1 or SHA-256 in hexadecimal.
func isObjectID(id string) bool {
	const sha1Digits, sha256Digits = 40, 64
	if len(id) != sha1Digits && len(id) != sha256Digits {
		return false
	}
	_, err := hex.DecodeString(id)
	return err == nil
}

// branch returns the reference that is checked out, or "".
func (repo repository) branch() string {
	if name, isSymbolic := strings.CutPrefix(repo.refs[headRef], symbolicPrefix); isSymbolic {
		return name
	}
	return ""
}

// head returns the commit that is checked out, or "".
func (repo repository) head() string {
	if repo.branch() != "" {
		return repo.refs[repo.branch()]
	}
	return repo.refs[headRef]
}

// changedRefs returns the names of the references that differ, sorted.
func changedRefs(a, b repository) (names []string) {
	for _, refs := range []map[string]string{a.refs, b.refs} {
		for name := range refs {
			if a.refs[name] != b.refs[name] {
				names = append(names, name)
			}
		}
	}
	return sortedSet(names)
}

// sameStaged reports whether two index files stage the same contents, ignoring their cached file
// times. It returns false if the files differ and one is not stored, or is too large to read.
func (trees *treeReader) sameStaged(a, b entry) bool {
	if shallowEqual(a, b) {
		return true
	}
	var digests [2][sha256.Size]byte
	for i, index := range []entry{a, b} {
		if !index.exists() {
			digests[i] = sha256.Sum256(nil) // as for an index without entries
			continue
		}
		raw, ok := trees.content(index, maxIndex)
		if !ok {
			return false
		}
		digests[i] = gitfs.Staged(raw, usesSHA256(raw))
	}
	return digests[0] == digests[1]
}

// usesSHA256 tells the kind of hash of a repository from its index, which ends with its own hash.
func usesSHA256(index []byte) bool {
	body := index[:max(len(index)-sha256.Size, 0)]
	sum := sha256.Sum256(body)
	return bytes.Equal(sum[:], index[len(body):])
}

// indexToRestore returns an earlier index, less the marks of held changes that the user has since answered.
func (trees *treeReader) indexToRestore(before, now entry) entry {
	if !before.isFile() || !now.isFile() {
		return before
	}
	earlier, _ := trees.content(before, maxIndex) // An index that cannot be read is restored as it is.
	current, _ := trees.content(now, maxIndex)
	if unmarked := gitfs.WithoutEndedMarks(earlier, current, usesSHA256(earlier)); unmarked != nil {
		return trees.newFile(before.name, before.mode, unmarked)
	}
	return before
}

// A logEntry is a line of a reflog.
type logEntry struct{ id, message string }

func (e logEntry) isUndo() bool { return strings.HasPrefix(e.message, undoMessage) }

// textLines returns the lines of a reflog or a similar file of git's, each with its line end.
func (trees *treeReader) textLines(log entry) []string {
	content, _ := trees.content(log, maxGitText) // a log that is not stored tells nothing
	return slices.Collect(strings.Lines(string(content)))
}

// linesMissing returns the lines that others lacks. Each line of others accounts for only one of
// lines, because git logs an action that is repeated within a second with the very same line. White
// space around a line is ignored, since git gc rewrites it.
func linesMissing(lines, others []string) (missing []string) {
	unmatched := map[string]int{}
	for _, line := range others {
		unmatched[strings.TrimSpace(line)]++
	}
	for _, line := range lines {
		if trimmed := strings.TrimSpace(line); unmatched[trimmed] > 0 {
			unmatched[trimmed]--
		} else {
			missing = append(missing, line)
		}
	}
	return missing
}

// logSince returns the entries that a reference's reflog has in later and not in earlier.
func (trees *treeReader) logSince(earlier, later repository, ref string) (added []logEntry) {
	old, now := trees.below(earlier.folder, logsPrefix+ref), trees.below(later.folder, logsPrefix+ref)
	for _, line := range linesMissing(trees.textLines(now), trees.textLines(old)) {
		// A line has the old and the new id, the author and the time, a tab, and the message.
		fields, message, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if ids := strings.SplitN(fields, " ", 3); len(ids) == 3 && isObjectID(ids[1]) {
			added = append(added, logEntry{ids[1], message})
		}
	}
	return added
}

// isGitHistory reports whether an entry of a git folder holds its objects, references, reflogs or
// index.
func isGitHistory(name string) bool {
	switch name {
	case headRef, "refs", "packed-refs", "index", "logs", shallowFile:
		return true
	}
	return holdsObjects(name)
}

// isGitScratch reports whether an entry of a git folder is one that git rewrites as a side effect,
// and that an undo leaves alone.
func isGitScratch(name string) bool {
	switch name {
	case "FETCH_HEAD", "ORIG_HEAD", "AUTO_MERGE", "gc.log", "gc.pid", "gitk.cache":
		return true
	}
	return isLock(name) || strings.HasSuffix(name, "_EDITMSG") || strings.HasPrefix(name, "fsmonitor")
}

// isDotGit reports whether the last name of a path is .git, in any letter case.
func isDotGit(path string) bool { return classify.IsDotGit(filepath.Base(path)) }

// isRepository reports whether git could take a folder with these entries for a git folder.
func isRepository(t tree) bool {
	var shape classify.Shape
	for _, e := range t {
		shape |= classify.ShapeOf(e.name)
	}
	return shape.IsGitFolder()
}

// isGitData reports whether an entry of a git folder is mere data, which cannot make git run
// anything.
func isGitData(name string) bool {
	switch name {
	case "objects", "refs", "logs", "index", "packed-refs", "reftable", "shallow", "description", "lfs":
		return true
	}
	return strings.HasSuffix(name, "HEAD") || strings.HasSuffix(name, "MSG") ||
		strings.HasPrefix(name, "sharedindex.")
}

// gitFolderOf returns the git folder that a file named .git points to, or "" if that is not
// certain.
func gitFolderOf(file string, content []byte) string {
	target, isPointer := gitfs.Gitfile(content)
	// After a link, ".." would lead elsewhere than it seems to.
	if !isPointer || path.Clean(target) != target {
		return ""
	}
	return resolve(filepath.Dir(file), target)
}

// resolve returns the absolute form of a path that a link or one of git's files names, relative to
// folder.
func resolve(folder, target string) string {
	return gitfs.Native(gitfs.Resolve(gitfs.Slashed(folder), target))
}

// hasHistory reports whether a git folder has any history left. The folder itself may remain
// without one, because a command in the jail cannot remove its protected files.
func hasHistory(t tree) bool {
	return t.find(headRef).exists() || t.find("objects").exists() || t.find("refs").exists()
}
