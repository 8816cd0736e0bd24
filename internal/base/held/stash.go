package held

// `git stash` in the jail cannot take the user's edit out of a protected file. So that `git stash pop` works
// all the same, the gate gives the file's entry in the index the stat data of the edited file. Git then takes
// the file for unchanged, and would overwrite it. That is safe only for as long as a stash has the edit.

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/gitfs"
)

// dropEndedStashes removes the changes of `git stash` whose stash is gone. Approving one would remove the only
// copy of the user's edit.
func dropEndedStashes(state *os.Root) (err error) {
	for _, s := range List(state) {
		if !s.IsStash {
			continue
		}
		if c, loadErr := Load(state, s.ID); loadErr == nil && !slices.ContainsFunc(c.Files, File.isInStash) {
			err = errors.Join(err, Remove(state, s.ID))
		}
	}
	return err
}

// isInStash reports whether a stash has the version that the real file had.
func (f File) isInStash() bool {
	if f.Base == nil {
		return false
	}
	for top := filepath.Dir(f.Path); top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			repo := gitfs.Open(openForReading, gitfs.Opener(openForReading).GitFolder(gitfs.Slashed(top)))
			path, _ := filepath.Rel(top, f.Path) // top is above it
			return repo.HasStashed(filepath.ToSlash(path), f.Base.Data)
		}
	}
	return false
}

// unstashedEdits returns the entries by which git passes over an edit of the user's that no stash has any more.
func unstashedEdits(state *os.Root, budget *gitfs.Budget) (marks []mark) {
	for _, info := range stored(state) {
		for path, m := range marksOf(state, info.Name()) {
			repo := repositoryOf(m.index)
			entries, err := budget.Index(repo)
			if err != nil || m.hidesFileIn(entries) || !entries.HasStat(m.tracked) {
				continue
			}
			actual, _ := readPath(path) // What cannot be read counts as missing.
			if actual == nil {
				continue
			}
			isStaged := repo.IsBlob(string(entries.ID(m.tracked)), actual.Data)
			if !isStaged && !repo.HasStashed(m.tracked, actual.Data) {
				marks = append(marks, m)
			}
		}
	}
	return marks
}
