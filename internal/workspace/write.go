package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/lease"
)

const (
	// busyTimeout bounds the wait for a virus scanner, or the like, to let go of a file.
	busyTimeout = time.Second
	// changeLockFile, in the state folder, is the lease by which servers take turns to change files.
	changeLockFile = "files.lock"
	// anyWrite are the permissions that let anybody write a file.
	anyWrite = 0o222
)

// withChangeLock calls do while no other call, of any server for this workspace, changes a file.
func (ws *Files) withChangeLock(ctx context.Context, do func(op operation) error) error {
	select {
	case ws.changeLock <- struct{}{}:
		defer func() { <-ws.changeLock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// The call goes on without the lease if need be. A full disk, or a file system without locks,
	// must not keep a file from being deleted.
	for _, path := range ws.latest.Load().changeLocks {
		if lock, err := lease.Acquire(ctx, path); err == nil {
			defer lock.Close()
		}
	}
	op, err := ws.begin()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	return do(op)
}

// An OldFile is the present state of a file that is about to be written.
type OldFile struct {
	// Path is the file's real path.
	Path   string
	Exists bool
	Size   int64
	// OtherNames counts the file's other hard links, which a write does not reach.
	OtherNames int
	// Content is empty for a new file.
	Content io.Reader
}

// Write sets a file's content to what compose returns, or with appending, adds that at the end. It
// makes the file and its folders if they are missing; compose can prevent that by returning
// [ErrMissing]. After an error the file is as it was.
func (ws *Files) Write(ctx context.Context, path string, appending bool, compose func(OldFile) ([]byte, error)) error {
	return ws.changeOrHold(ctx, func(op operation) error {
		loc, err := op.locate(path, toChange)
		if err != nil {
			return err
		}
		old, info, err := op.openFile(loc)
		if errors.Is(err, ErrMissing) {
			missing := err // it may suggest another name
			data, err := compose(OldFile{Path: loc.path, Content: bytes.NewReader(nil)})
			if errors.Is(err, ErrMissing) {
				return missing
			} else if err != nil {
				return err
			}
			if err := op.noteOwnContent(loc, bytes.NewReader(data), loc.path); err != nil {
				return err
			}
			return op.create(loc, data)
		} else if err != nil {
			return err
		}
		defer old.Close()
		oldContent := func() io.Reader { return io.NewSectionReader(old, 0, info.Size) }
		data, err := compose(OldFile{
			Path: loc.path, Exists: true, Size: info.Size, OtherNames: max(int(info.Links)-1, 0), Content: oldContent(),
		})
		newContent := func() io.Reader {
			if appending {
				return io.MultiReader(oldContent(), bytes.NewReader(data))
			}
			return bytes.NewReader(data)
		}
		if err == nil {
			err = op.noteOwnContent(loc, newContent(), loc.path)
		}
		switch {
		case err != nil:
			return err
		case op.holding != nil:
			return op.holdWrite(loc, data, appending)
		case info.Mode&anyWrite == 0:
			err = errReadOnly
		// A file with several hard links is never written in place, since another may lie outside.
		case appending && info.Links == 1:
			err = loc.appendTo(info, data)
		default:
			err = op.replace(loc, old, info, newContent())
		}
		return pathError(loc.path, err)
	})
}

// create makes a new file, and fails if something has taken its name meanwhile.
func (op operation) create(loc location, data []byte) error {
	if op.holding != nil {
		op.holdCreation(loc, data)
		return nil
	}
	return op.inParentOfNew(loc, notLink, func(dir *os.File, _ string) error {
		return op.writeViaDraft(dir, loc.path, files.Rename, func(draft string) error {
			return writeNewFile(dir, draft, files.Publishing, bytes.NewReader(data), nil)
		})
	})
}

// replace puts a new file in the place of the open file old, whose attributes it inherits. It fails
// if the file at loc is no longer as info describes it.
func (op operation) replace(loc location, old *os.File, info files.Info, content io.Reader) error {
	// A rename needs no permission to write the file that it replaces, so that permission is tested
	// first.
	probe, err := loc.open(files.Writing)
	if err == nil {
		_ = probe.Close()
	} else if errors.Is(err, fs.ErrPermission) {
		return err
	}
	dir, name, err := loc.openParent()
	if err != nil {
		return err
	}
	defer dir.Close()
	return op.writeViaDraft(dir, loc.path, files.Replace, func(draft string) error {
		inherit := func(f *os.File) error { return files.Inherit(f, old) }
		if err := writeNewFile(dir, draft, files.Creating, content, inherit); err != nil {
			return err
		}
		_ = old.Close() // some file systems cannot replace an open file
		now, err := files.Stat(dir, name)
		if err != nil || now.ID != info.ID || now.Size != info.Size || !now.Modified.Equal(info.Modified) {
			return errRaced
		}
		return nil
	})
}

// appendTo appends data in place to the file that info describes. If only a part could be written,
// it cuts that off again, unless another program has written meanwhile.
func (loc location) appendTo(info files.Info, data []byte) error {
	f, err := loc.open(files.Appending)
	if err != nil {
		return err
	}
	defer f.Close()
	before, err := files.Stat(f, "")
	if err != nil || before.ID != info.ID {
		return errRaced
	}
	n, err := f.Write(data)
	if err == nil || n == 0 {
		return err
	}
	if whole, openErr := loc.open(files.Writing); openErr == nil {
		defer whole.Close()
		if now, _ := files.Stat(whole, ""); now.ID == info.ID && now.Size == before.Size+int64(n) {
			_ = whole.Truncate(before.Size)
		}
	}
	return err
}

// A renameFunc renames the entry name of one open folder to newName in another.
type renameFunc func(from *os.File, name string, to *os.File, newName string) error

// retryWhileBusy returns a rename that, on Windows, waits a little for a file that is in use.
// Windows may report such a file as denied.
func retryWhileBusy(rename renameFunc) renameFunc {
	const firstWait = 5 * time.Millisecond
	return func(from *os.File, name string, to *os.File, newName string) error {
		for wait := firstWait; ; wait *= 2 {
			err := rename(from, name, to, newName)
			mayBeInUse := files.IsBusy(err) || errors.Is(err, fs.ErrPermission)
			if runtime.GOOS != "windows" || !mayBeInUse {
				return err
			}
			if wait > busyTimeout/2 {
				return errInUse
			}
			time.Sleep(wait)
		}
	}
}

// writeNewFile makes a file, and waits until its content is on the disk. If finish is not nil, it
// is called once the content is written.
func writeNewFile(
	dir *os.File, name string, purpose files.Purpose, content io.Reader, finish func(*os.File) error,
) error {
	f, err := files.Open(dir, name, purpose)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err == nil && finish != nil {
		err = finish(f)
	}
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// inParentOfNew calls do with the open folder and the name for a new entry. It makes the folders
// that are missing, and removes them again if do fails.
func (op operation) inParentOfNew(loc location, isLink bool, do func(dir *os.File, name string) error) error {
	if op.WouldProtectOthers(loc.path, isLink) || op.changesRules(context.Background(), loc) {
		return refuseChange(ChangesRules, loc.path)
	}
	dir, name, err := loc.openParent()
	if err == nil {
		defer dir.Close()
		return pathError(loc.path, do(dir, name))
	}
	above := loc.at(filepath.Dir(loc.path))
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(loc.rel(), "/") {
		return pathError(above.path, err)
	}
	return op.inParentOfNew(above, notLink, func(outer *os.File, folder string) error {
		if err := files.Mkdir(outer, folder, 0o777); err != nil {
			return err
		}
		dir, err := files.Open(outer, folder, files.Folder)
		if err == nil {
			err = pathError(loc.path, do(dir, name))
			_ = dir.Close()
		}
		if err != nil {
			_ = files.Rmdir(outer, folder)
		}
		return err
	})
}

// CreateFolder makes a folder and its parents. It returns the folder's real path, and whether it
// existed.
func (ws *Files) CreateFolder(ctx context.Context, path string) (made string, existed bool, err error) {
	err = ws.withChangeLock(ctx, func(op operation) error {
		loc, err := op.locate(path, toChange|asFolder)
		if err != nil {
			return err
		}
		made = loc.path
		if dir, err := loc.open(files.Folder); err == nil {
			existed = true
			return dir.Close()
		}
		if loc.private == nil {
			if err := op.NoteOwnFolder(loc.path); err != nil {
				return wrapOwnError(err)
			}
		}
		return op.inParentOfNew(loc, notLink, func(dir *os.File, name string) error {
			return files.Mkdir(dir, name, 0o777)
		})
	})
	return made, existed, err
}
