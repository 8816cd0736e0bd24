package held

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
)

var (
	// ErrChanged means that a file is no longer as it was when the change to it was held.
	ErrChanged = errors.New("it has changed since the change was held")
	// ErrPartlyApplied comes with the error of [Apply] if some files could not be put back.
	ErrPartlyApplied = errors.New("some files were changed and could not be put back")

	errBlocked = errors.New("a link or a file is in the place of one of its folders")
	errAltered = errors.New("another program altered it while it was being written")
)

// Check returns an error, which names a file, if [Apply] would refuse a change now.
func Check(c Change) error {
	_, err := remaining(c)
	return err
}

// remaining returns the files of a change that are not yet as wanted. Removals come first, since a
// removed file may give way to a folder.
func remaining(c Change) ([]File, error) {
	var removals, writes []File
	for _, f := range c.Files {
		now, err := readPath(f.Path)
		if files.IsGone(err) {
			err = nil
			if !removesFileAbove(c, f.Path) {
				err = errBlocked
			}
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		case now.Equal(f.Wanted):
		case !now.Equal(f.Base):
			return nil, fmt.Errorf("%s: %w", f.Path, ErrChanged)
		case f.Wanted == nil:
			removals = append(removals, f)
		default:
			writes = append(writes, f)
		}
	}
	return slices.Concat(removals, writes), nil
}

func removesFileAbove(c Change, path string) bool {
	return slices.ContainsFunc(c.Files, func(f File) bool {
		return f.Wanted == nil && f.Path != path && paths.Within(path, f.Path)
	})
}

// Apply makes the real files as a change wants them, and makes their missing folders. If any file
// has changed since, it changes none. If a write fails, it puts back the files that it has written.
// A file that is already as wanted is left alone, so an interrupted Apply can be repeated.
func Apply(state *os.Root, c Change) error {
	todo, err := remaining(c)
	if err != nil {
		return err
	}
	removeExpiredRecords(state)
	w := &writer{state: state}
	for _, f := range todo {
		if err := w.change(f); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", f.Path, err), w.rollBack())
		}
	}
	return nil
}

// A writer changes real files, and can take its changes back.
type writer struct {
	state *os.Root
	// steps lists what has been done, in order.
	steps []step
}

// A step is a file that was changed, or else a folder that was made.
type step struct {
	file   File
	folder string
}

func (w *writer) change(f File) error {
	dir, err := openOrMakeFolder(filepath.Dir(f.Path), func(made string) {
		w.steps = append(w.steps, step{folder: made})
	})
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	now, err := ReadVersion(dir, filepath.Base(f.Path))
	if err != nil {
		return err
	}
	if !now.Equal(f.Base) {
		return ErrChanged
	}
	if err := w.put(dir, f.Path, f.Wanted); err != nil {
		return err
	}
	w.steps = append(w.steps, step{file: f})
	if now, err = ReadVersion(dir, filepath.Base(f.Path)); err == nil && !hasSameContent(now, f.Wanted) {
		return errAltered
	}
	return nil
}

func hasSameContent(a, b *Version) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.IsLink() == b.IsLink() && bytes.Equal(a.Data, b.Data)
}

func (w *writer) rollBack() (result error) {
	for _, s := range slices.Backward(w.steps) {
		if s.folder != "" {
			removeEmptyFolder(s.folder)
			continue
		}
		dir, err := files.Root(filepath.Dir(s.file.Path))
		if err == nil {
			err = w.put(dir, s.file.Path, s.file.Base)
			_ = dir.Close()
		}
		if err != nil {
			result = ErrPartlyApplied
		}
	}
	return result
}

// put replaces or removes the file at path, which lies in dir, in one step.
//
// The new version is drafted in the state folder, where no running command can alter it. It is
// drafted beside the file only on another volume, and on Windows, where a file takes its access list
// from the folder in which it is made.
func (w *writer) put(dir *os.File, path string, v *Version) error {
	if v == nil {
		if err := recordApproved(w.state, path, nil); err != nil {
			return err
		}
		return files.Remove(dir, filepath.Base(path))
	}
	draft := files.DraftPrefix + rand.Text()
	if runtime.GOOS != "windows" {
		private, err := w.state.Open(folder)
		if err != nil {
			return err
		}
		defer func() { _ = private.Close() }()
		if err := w.publish(private, draft, dir, path, v); !errors.Is(err, syscall.EXDEV) {
			return err
		}
	}
	if err := recordDraft(w.state, filepath.Join(filepath.Dir(path), draft)); err != nil {
		return err
	}
	return w.publish(dir, draft, dir, path, v)
}

// publish writes v under the name draft in drafts, and renames that to path, which lies in dir.
func (w *writer) publish(drafts *os.File, draft string, dir *os.File, path string, v *Version) error {
	defer func() { _ = files.Remove(drafts, draft) }()
	if err := create(drafts, draft, v); err != nil {
		return err
	}
	info, err := files.Stat(drafts, draft)
	if err != nil {
		return err
	}
	if err := recordApproved(w.state, path, &Version{Mode: info.Mode, Data: v.Data}); err != nil {
		return err
	}
	return files.Replace(drafts, draft, dir, filepath.Base(path))
}
