package undo

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/workspace"
)

// An applier is the [editor] that changes the workspace. After a failure it goes on with other
// paths. It skips the remaining files of the same git folder, because there the later edits depend
// on the earlier ones.
type applier struct {
	*undoRun
	// tempPaths gives, for each move, the path at which the entry waits until its new path is free.
	tempPaths map[*move]string
	// failures names each path that could not be edited, with the cause.
	failures []string
	// gitFolder is the outermost git folder that is being edited, or empty.
	gitFolder string
	// hasGitFailed says that an edit within gitFolder has failed.
	hasGitFailed bool
	// restoredKept has the kept files that are back in the workspace.
	restoredKept []string
}

// ownerAccess lets the owner list and change a folder.
const ownerAccess = 0o700

// noteFailure records that the edit of path has failed, unless err is nil.
func (a *applier) noteFailure(path string, err error) {
	if err != nil {
		err = workspace.ExplainEPERM(path, err)
		a.failures = append(a.failures, a.journal.formatPaths([]string{path})+" ("+err.Error()+")")
		a.hasGitFailed = a.gitFolder != ""
	}
}

// moveAside gives a temporary path to every entry that is to be renamed, the deepest first. If one
// cannot be moved, it moves the others back.
func (a *applier) moveAside(all moves) error {
	sorted := slices.SortedFunc(maps.Values(all.from), func(a, b *move) int { return cmp.Compare(b.from, a.from) })
	prefix := "termjail-undo-" + rand.Text()[:8] + "-"
	a.tempPaths = map[*move]string{}
	for i, m := range sorted {
		holdsIt := func(folder string) bool { return paths.Within(m.from, folder) }
		folder := a.journal.folders[slices.IndexFunc(a.journal.folders, holdsIt)]
		a.tempPaths[m] = join(folder, prefix+strconv.Itoa(i))
		a.unlock(m.from, m.from)
		err := a.restorer.Rename(m.from, a.tempPaths[m])
		if err == nil {
			continue
		}
		err = workspace.ExplainEPERM(m.from, err)
		for _, done := range slices.Backward(sorted[:i]) {
			err = errors.Join(err, a.restorer.Rename(a.tempPaths[done], done.from))
		}
		return fmt.Errorf("%s cannot be renamed (%w)", a.journal.formatPaths([]string{m.from}), err)
	}
	return nil
}

// finishMove renames an entry from its temporary path to its new one, or else back to its old one.
func (a *applier) finishMove(m *move) {
	err := a.restorer.Rename(a.tempPaths[m], m.to)
	if err != nil && a.restorer.Rename(a.tempPaths[m], m.from) != nil {
		err = fmt.Errorf("%w; it lies at %s", err, a.journal.displayPath(a.tempPaths[m]))
	}
	a.noteFailure(m.to, err)
}

// enter makes a folder, or lets the owner change one that exists.
func (a *applier) enter(path string, now, want entry) {
	if a.gitFolder == "" && isRepository(a.trees.children(want)) {
		a.gitFolder = path
	}
	a.unlock(path, path)
	switch {
	case !now.exists():
		a.noteFailure(path, a.restorer.Mkdir(path))
	case now.mode&ownerAccess != ownerAccess:
		_ = a.restorer.Chmod(path, now.mode|ownerAccess) // if this fails, the edits within report it
	}
}

// leave gives a folder its final mode, or removes it.
func (a *applier) leave(path string, now, want entry) {
	if path == a.gitFolder {
		a.leaveGitFolder()
	}
	if want.exists() {
		wasMadeAccessible := now.mode&ownerAccess != ownerAccess
		if want.mode != now.mode || wasMadeAccessible {
			a.noteFailure(path, a.restorer.Chmod(path, want.mode))
		}
		return
	}
	err := a.restorer.RemoveFolder(path)
	// A folder stays if it still holds something that snapshots leave out, such as a socket.
	if errors.Is(err, fs.ErrExist) {
		err = a.restorer.Chmod(path, now.mode)
	}
	a.noteFailure(path, err)
}

// leaveGitFolder reports it if the rest of the git folder was skipped after a failure.
func (a *applier) leaveGitFolder() {
	if a.hasGitFailed {
		a.noteFailure(a.gitFolder, errors.New("the rest of it is left as it is"))
	}
	a.gitFolder = ""
	a.hasGitFailed = false
}

var errRaced = errors.New("it has just changed again")

func (a *applier) replace(path, oldPath string, now, want entry) {
	if a.hasGitFailed {
		return
	}
	a.unlock(path, oldPath)
	// Only the version that has been stored may be removed or replaced.
	expect := func(info files.Info, err error) error {
		if err != nil {
			return nil // there is no file to lose
		}
		if !now.exists() || stampOf(info).identity() != now.identity() {
			return errRaced
		}
		return nil
	}
	if !want.exists() {
		a.noteFailure(path, a.restorer.RemoveFile(path, expect))
		return
	}
	if !a.trees.isStored(want) {
		a.noteFailure(path, a.restoreKept(path, want, expect))
		return
	}
	write := func(w io.Writer) error { return a.trees.copy(w, want.hash) }
	version := workspace.Version{Mode: want.mode, Sparse: want.has(flagSparse), Write: write}
	a.noteFailure(path, a.restorer.Put(path, version, expect))
}

// restoreKept brings back a file that is kept whole. That takes no room and no time, unless the store is
// on another file system.
func (a *applier) restoreKept(path string, want entry, expect workspace.Expectation) error {
	kept := a.journal.store.keptFile(want)
	// The file may have had several names, so the kept one stays until all edits are made.
	spare := kept + "-" + rand.Text()
	defer func() { _ = os.Remove(spare) }() // it is gone unless the rename has failed
	err := errors.Join(os.Link(kept, spare), os.Chmod(spare, want.mode.Perm()))
	if err == nil {
		err = a.restorer.Adopt(spare, path, expect)
	}
	if errors.Is(err, syscall.EXDEV) {
		write := func(w io.Writer) error {
			f, err := os.Open(kept)
			if err != nil {
				return err
			}
			defer f.Close()
			_, err = io.Copy(w, f)
			return err
		}
		err = a.restorer.Put(path, workspace.Version{Mode: want.mode, Write: write}, expect)
	}
	if err == nil {
		a.restoredKept = append(a.restoredKept, kept)
	}
	return err
}
