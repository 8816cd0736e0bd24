package held

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// lockTimeout bounds the wait for git to finish writing an index.
const lockTimeout = 2 * time.Second

const lockSuffix = ".lock"

var errLocked = errors.New("git has locked it")

// Unmark makes git look at the marked files of a change again, and returns those files. It leaves
// the mark of an entry for which a later change waits, since the index has that later version.
func Unmark(state *os.Root, c Change) (unmarked []File, err error) {
	later := marksSince(state, c.Time)
	byIndex := map[string][]string{}
	for _, f := range c.Files {
		if f.Index != "" && !later[mark{f.Index, f.Tracked}] {
			byIndex[f.Index] = append(byIndex[f.Index], f.Tracked)
			unmarked = append(unmarked, f)
		}
	}
	for index, tracked := range byIndex {
		if err := unmarkEntries(index, tracked); err != nil {
			return nil, fmt.Errorf("%s: %w", index, err)
		}
	}
	return unmarked, nil
}

// ClearOutdatedMarks makes git look again at the marked files of which it has since checked out another
// version. Git then clears only one of the two flags of a mark. It does the same for edits whose stash is gone,
// and drops their change. An index that is locked stays as it is.
func ClearOutdatedMarks(state *os.Root) (err error) {
	budget := gitfs.NewBudget(gitfs.BudgetSize)
	byIndex := map[string][]string{}
	for m := range marksSince(state, time.Time{}) {
		entries, err := budget.Index(repositoryOf(m.index))
		if err == nil && entries.IsSkipped(m.tracked) && !entries.IsMarked(m.tracked) {
			byIndex[m.index] = append(byIndex[m.index], m.tracked)
		}
	}
	for _, m := range unstashedEdits(state, budget) {
		byIndex[m.index] = append(byIndex[m.index], m.tracked)
	}
	for index, tracked := range byIndex {
		if _, lockErr := os.Lstat(index + lockSuffix); lockErr == nil {
			err = errors.Join(err, errLocked)
		} else {
			err = errors.Join(err, unmarkEntries(index, tracked))
		}
	}
	if err != nil {
		return err // The changes stay, since only they tell which entries are marked.
	}
	return dropEndedStashes(state)
}

// ClearOutdatedMarksIn is [ClearOutdatedMarks] for the state folder of a workspace, which may be missing.
func ClearOutdatedMarksIn(stateDir string) {
	if state, err := Open(stateDir); err == nil {
		_ = ClearOutdatedMarks(state) // The next command tries again.
		_ = state.Close()
	}
}

// UnmarkUnheld makes git look at an entry of an index again, unless a change waits for which it was marked.
func UnmarkUnheld(state *os.Root, index, tracked string) error {
	if HasMark(state, index, tracked) {
		return nil
	}
	return unmarkEntries(index, []string{tracked})
}

// A mark names an entry of an index.
type mark struct{ index, tracked string }

func (m mark) hidesFileIn(entries *gitfs.Index) bool {
	return entries.IsMarked(m.tracked) || entries.IsSkipped(m.tracked)
}

// HasMark reports whether a change waits for which an entry of an index was marked.
func HasMark(state *os.Root, index, tracked string) bool {
	return marksSince(state, time.Time{})[mark{index, tracked}]
}

// marksSince returns the marks of the changes that were held after a time.
func marksSince(state *os.Root, since time.Time) map[mark]bool {
	marks := map[mark]bool{}
	for _, info := range slices.Backward(stored(state)) {
		if !info.ModTime().After(since) {
			break
		}
		for _, m := range marksOf(state, info.Name()) {
			marks[m] = true
		}
	}
	return marks
}

// marksOf returns the marks of a change, however old that is, by the paths of their files.
func marksOf(state *os.Root, id string) map[string]mark {
	file, err := state.Open(path.Join(folder, id))
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	h, _ := readHeader(bufio.NewReader(io.LimitReader(file, MaxSize))) // A damaged change has no marks.
	return h.marks()
}

func (h header) marks() map[string]mark {
	marks := map[string]mark{}
	for _, f := range h.Files {
		if len(f.Index) > 0 {
			marks[string(f.Path)] = mark{string(f.Index), string(f.Tracked)}
		}
	}
	return marks
}

// hidesFiles reports whether git still passes over a file that was marked for a change.
func hidesFiles(state *os.Root, id string) bool {
	budget := gitfs.NewBudget(gitfs.BudgetSize)
	return slices.ContainsFunc(slices.Collect(maps.Values(marksOf(state, id))), func(m mark) bool {
		entries, err := budget.Index(repositoryOf(m.index))
		return err == nil && m.hidesFileIn(entries)
	})
}

// IsMarked reports whether git still passes over the file for a change.
func (f File) IsMarked() bool {
	entries, err := gitfs.NewBudget(gitfs.BudgetSize).Index(repositoryOf(f.Index))
	return err == nil && entries.IsMarked(f.Tracked)
}

// isOutdated reports whether git had checked out the wanted version, and now has another or none, or has lost the
// stash that it made. later has the marks of the changes that were held since.
func (f File) isOutdated(later map[mark]bool) bool {
	if f.IsStashed && !f.isInStash() {
		return true
	}
	if f.Index == "" || f.Wanted == nil {
		return false
	}
	repo := repositoryOf(f.Index)
	entries, err := gitfs.NewBudget(gitfs.BudgetSize).Index(repo)
	if err != nil {
		return false
	}
	if entries.IsMarked(f.Tracked) && !later[mark{f.Index, f.Tracked}] {
		return false // The mark is this change's own.
	}
	isStaged := repo.IsBlob(string(entries.ID(f.Tracked)), f.Wanted.Data)
	// A version that git lacks is a command's own edit to a marked file.
	return !isStaged && repo.HasBlob(f.Wanted.Data)
}

// PassedOver returns the paths of the change that git passes over until the user answers.
func (s Summary) PassedOver() (paths []string) {
	budget := gitfs.NewBudget(gitfs.BudgetSize)
	for _, path := range s.Paths {
		m, found := s.marks[path]
		if !found {
			continue
		}
		if entries, err := budget.Index(repositoryOf(m.index)); err == nil && m.hidesFileIn(entries) {
			paths = append(paths, path)
		}
	}
	return paths
}

// IsUnmerged reports whether git has a conflict in the file that is yet to be resolved.
func (f File) IsUnmerged() bool {
	entries, err := gitfs.NewBudget(gitfs.BudgetSize).Index(repositoryOf(f.Index))
	return err == nil && entries.IsUnmerged(f.Tracked)
}

func repositoryOf(index string) *gitfs.Repository {
	return gitfs.Open(openForReading, gitfs.Slashed(filepath.Dir(index)))
}

// unmarkEntries rewrites an index as git does: into index.lock, which then takes its place. An index
// that is gone needs nothing.
func unmarkEntries(index string, tracked []string) error {
	dir, err := files.Root(filepath.Dir(index))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	name := filepath.Base(index)
	lockName := name + lockSuffix
	lock, err := takeLock(dir, lockName)
	if err != nil {
		return err
	}
	content, err := unmarkedIndex(index, tracked)
	if err == nil {
		_, err = lock.Write(content)
	}
	err = errors.Join(err, lock.Sync(), lock.Close())
	if err == nil && content != nil {
		if err = files.Replace(dir, lockName, dir, name); err == nil {
			return nil
		}
	}
	return errors.Join(err, files.Remove(dir, lockName))
}

func takeLock(dir *os.File, name string) (*os.File, error) {
	const pause = 20 * time.Millisecond
	for deadline := time.Now().Add(lockTimeout); time.Now().Before(deadline); time.Sleep(pause) {
		if lock, err := files.Open(dir, name, files.Publishing); !errors.Is(err, fs.ErrExist) {
			return lock, err
		}
	}
	return nil, fmt.Errorf("%w; wait for git to end, or remove %s if none runs", errLocked, name)
}

// unmarkedIndex returns the new content of an index, or nil if it is gone or has none of the entries.
func unmarkedIndex(index string, tracked []string) ([]byte, error) {
	repo := repositoryOf(index)
	entries, err := gitfs.NewBudget(gitfs.BudgetSize).Index(repo)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return repo.Recheck(entries, tracked), nil
}

// openForReading is a [gitfs.Opener] that follows no link.
func openForReading(slashed string) (*os.File, error) {
	path := gitfs.Native(slashed)
	dir, err := files.Root(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return files.Open(dir, filepath.Base(path), files.Reading)
}
