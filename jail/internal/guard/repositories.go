package guard

import (
	"errors"
	"path"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// maxCommitted bounds the size of a file that is compared with git's objects.
const maxCommitted = 16 << 20

// repositories answers what git tracks beneath the roots.
type repositories struct {
	files *rootFiles
	gaps  *gapList
	// budget bounds all that is kept in memory of the files' content. What has no room there is
	// guarded more strictly:
	//
	//   - Without an index, no file counts as committed, and no folder as a dependency folder.
	//   - Without the settings of a config, no command runs.
	budget *gitfs.Budget

	// workTrees holds the folders that have an entry named .git.
	workTrees map[string]bool
	// gitFolders holds the folders that git could take for a repository.
	gitFolders map[string]*gitFolder
	// checkouts caches the work trees by their tops, until [repositories.forgetCheckouts].
	checkouts map[string]*checkout
}

// A checkout is a work tree at one moment.
type checkout struct {
	top  string
	repo *gitfs.Repository
	// indexFile describes the index before anything else of the work tree was looked at.
	indexFile files.Info
	budget    *gitfs.Budget
}

// index returns an empty index if the real one cannot be read.
func (c *checkout) index() *gitfs.Index {
	index, err := c.budget.Index(c.repo)
	if err != nil {
		return &gitfs.Index{}
	}
	return index
}

// tracks reports whether the index has the file at rel, a path from the top.
func (c *checkout) tracks(rel string) bool { return c.index().ID(rel) != nil }

// stages reports whether the index has this content for rel.
func (c *checkout) stages(rel, content string) bool {
	return c.repo.IsBlob(string(c.index().ID(rel)), []byte(content))
}

// forgetCheckouts has the work trees and their indexes read anew when they are next needed.
func (r *repositories) forgetCheckouts() {
	clear(r.checkouts)
	r.budget.ForgetIndexes()
}

// open returns the repository of the work tree at top, or nil. Unlike [gitfs.Opener.GitFolder],
// it follows the links that lie beneath the roots.
func (r *repositories) open(top string) *gitfs.Repository {
	dir, _ := r.files.resolve(top + "/.git")
	info, err := r.files.lstat(dir)
	if err != nil {
		return nil
	}
	if !info.IsDir() {
		text, _ := r.files.read(dir, gitfs.MaxText)
		target, isPointer := gitfs.Gitfile(text)
		if !isPointer || len(target) >= gitfs.MaxPath {
			return nil
		}
		dir, _ = r.files.resolve(gitfs.Resolve(top, target))
	}
	return gitfs.Open(r.files.reader, dir)
}

// checkoutOf returns the innermost work tree that holds name, or nil, and the path from its top.
func (r *repositories) checkoutOf(name string) (*checkout, string) {
	for top := path.Dir(name); top != "/"; top = path.Dir(top) {
		if !r.workTrees[top] {
			continue
		}
		c, known := r.checkouts[top]
		if !known {
			if repo := r.open(top); repo != nil {
				c = &checkout{top: top, repo: repo, budget: r.budget}
				c.indexFile, _ = r.files.lstat(repo.Dir + "/" + gitIndexName)
			}
			r.checkouts[top] = c
		}
		if c != nil {
			return c, relative(name, top)
		}
	}
	return nil, ""
}

// noteIndexOf is called before a path is looked at, for the sake of [repositories.isGitAtWork].
func (r *repositories) noteIndexOf(name string) { r.checkoutOf(name) }

// isGitAtWork reports whether git may have been writing the work tree around a path since
// [repositories.noteIndexOf]. Git ends its work by renaming its lock to the index. So the lock is
// looked at first, and a git that ends in between shows in the index.
func (r *repositories) isGitAtWork(name string) bool {
	c, _ := r.trackableIn(name)
	if c == nil {
		return false
	}
	index := c.repo.Dir + "/" + gitIndexName
	if r.files.exists(index + gitLockSuffix) {
		return true
	}
	now, _ := r.files.lstat(index)
	return now != c.indexFile
}

// trackableIn is like [repositories.checkoutOf], but returns nil for the work tree's own .git and
// all in it, which git never tracks.
func (r *repositories) trackableIn(name string) (*checkout, string) {
	c, rel := r.checkoutOf(name)
	if c == nil || within(name, c.top+"/.git") {
		return nil, ""
	}
	return c, rel
}

// stagedID returns the name of the blob that git has staged for a file, or "".
func (r *repositories) stagedID(name string) string {
	c, rel := r.trackableIn(name)
	if c == nil {
		return ""
	}
	return string(c.index().ID(rel))
}

// stages reports whether git has staged this content for a file.
func (r *repositories) stages(name, content string) bool {
	c, rel := r.checkoutOf(name)
	return c != nil && c.stages(rel, content)
}

// holdsBlob reports whether a file in a work tree has the content that id names, or with the id ""
// whether there is no file.
func (r *repositories) holdsBlob(name, id string) bool {
	if id == "" {
		return !r.files.exists(name)
	}
	c, _ := r.checkoutOf(name)
	v, err := r.files.currentVersion(name)
	return c != nil && err == nil && c.repo.IsBlob(id, []byte(v.data))
}

// isCommitted reports whether git has staged a file as it is. It is not enough that git has the content
// somewhere, as it has after the user's `git stash`. A command can forge an entry in the index, but it cannot
// name the blob without knowing the content.
func (r *repositories) isCommitted(name string) bool {
	c, rel := r.checkoutOf(name)
	if c == nil || !c.tracks(rel) {
		return false
	}
	content, err := r.files.read(name, maxCommitted)
	return err == nil && c.stages(rel, string(content))
}

// inLastCommit returns what the commit that is checked out has at a path of a work tree, or nil.
func (c *checkout) inLastCommit(rel string) []byte {
	commit := c.repo.Branch()
	if tip, isBranch := c.repo.Branches()[commit]; isBranch {
		commit = tip
	}
	const regularModes = "100" // how 100644 and 100755 start
	file, err := c.repo.FileAt(commit, rel)
	if err != nil || !strings.HasPrefix(file.Mode, regularModes) {
		return nil
	}
	content, _ := c.repo.Content(file)
	return content
}

// tracksFolder reports whether git tracks a file beneath a folder.
func (r *repositories) tracksFolder(name string) bool {
	c, rel := r.checkoutOf(name)
	return c != nil && c.index().HasFolder(rel)
}

// mayTrackFolder is like [repositories.tracksFolder], but true if the index is too large to tell.
func (r *repositories) mayTrackFolder(name string) bool {
	c, rel := r.checkoutOf(name)
	if c == nil {
		return false
	}
	if _, err := r.budget.Index(c.repo); errors.Is(err, gitfs.ErrTooLarge) {
		r.gaps.add("git's index in " + gitfs.Native(c.top) + " is too large to read, so more files there are guarded")
		return true
	}
	return c.index().HasFolder(rel)
}
