package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// A Transfer is what a move or a copy did. Its paths are real.
type Transfer struct {
	Source, Destination string
	// Trashed has the path in the trash of what the destination held before.
	Trashed []string
	// SourceCopy is the path in the trash of the source of a move between volumes.
	SourceCopy string
}

// A transferKind says whether an item leaves its place.
type transferKind int

const (
	copyItem transferKind = iota
	moveItem
)

// transferOptions say how a move or a copy treats the source and the destination.
type transferOptions struct {
	kind      transferKind
	overwrite bool
}

// Move renames a file, a link or a folder, which may lie in the trash. With overwrite, what lies at
// the destination goes to the trash.
func (ws *Files) Move(ctx context.Context, source, destination string, overwrite bool) (Transfer, error) {
	return ws.transfer(ctx, source, destination, transferOptions{kind: moveItem, overwrite: overwrite})
}

// Copy copies a file or a folder. The links in a folder stay links. With overwrite, what lies at the
// destination goes to the trash.
func (ws *Files) Copy(ctx context.Context, source, destination string, overwrite bool) (Transfer, error) {
	return ws.transfer(ctx, source, destination, transferOptions{kind: copyItem, overwrite: overwrite})
}

// transfer checks a move or a copy against the rules, and then makes it.
func (ws *Files) transfer(ctx context.Context, source, destination string, o transferOptions) (t Transfer, err error) {
	err = ws.changeOrHold(ctx, func(op operation) error {
		sourceIntent, destinationIntent := toRead, toChange|noFollow
		if o.kind == moveItem {
			sourceIntent = toChange | noFollow | fromTrash
		}
		from, err := op.locate(source, sourceIntent)
		if err != nil {
			return err
		}
		it, err := op.openItem(from)
		if err != nil {
			return err
		}
		defer it.close()
		if it.info.IsDir() {
			destinationIntent |= asFolder
		}
		to, err := op.locate(destination, destinationIntent)
		if err != nil {
			return err
		}
		// A file system that ignores letter case finds the source under a new spelling of its name.
		newName := filepath.Base(destination)
		respelled := o.kind == moveItem && to == from && newName != it.name && foldName(newName) == foldName(it.name)
		if respelled {
			to.path = filepath.Join(filepath.Dir(to.path), newName)
		} else if paths.Within(to.path, from.path) || paths.Within(from.path, to.path) {
			return pathError(to.path, errOverlap)
		}
		if err := op.checkTransfer(ctx, it, o.kind, &to); err != nil {
			return err
		}
		if op.holding != nil {
			return op.holdTransfer(ctx, it, to, o)
		}
		t = Transfer{Source: from.path, Destination: to.path}
		if respelled {
			return pathError(to.path, it.respell(filepath.Base(to.path)))
		}
		return op.put(ctx, it, to, o, &t)
	})
	return t, err
}

// respell renames an item to another spelling of its name. Some file systems do nothing for such a
// rename, and there it goes by way of a third name.
func (it *item) respell(name string) error {
	if err := files.Rename(it.dir, it.name, it.dir, name); err != nil || files.Spelling(it.dir, name) == name {
		return err
	}
	if err := files.Rename(it.dir, it.name, it.dir, name+".renamed"); err != nil {
		return err
	}
	return retryWhileBusy(files.Rename)(it.dir, name+".renamed", it.dir, name)
}

// put moves or copies an item that has been checked, and adds to t what it has put in the trash.
// What lies at the destination goes to the trash only when its replacement is ready.
func (op operation) put(ctx context.Context, it *item, to location, o transferOptions, t *Transfer) error {
	moving := o.kind == moveItem
	old, err := op.openItem(to)
	if err == nil {
		defer old.close()
		if err := op.checkReplaceable(ctx, old, it, o.overwrite); err != nil {
			return err
		}
	}
	rename := func(from *os.File, name string, dir *os.File, newName string) error {
		if old == nil {
			return files.Rename(from, name, dir, newName)
		}
		kept, err := op.moveToTrash(old)
		if err != nil {
			return err
		}
		err = files.Rename(from, name, dir, newName)
		isPutBack := err != nil && op.takeFromTrash(old.at(kept), old) == nil
		if !isPutBack {
			t.Trashed = append(t.Trashed, kept)
			old = nil
		}
		return err
	}
	isCopied := false
	err = op.inParentOfNew(to, it.info.IsLink(), func(dir *os.File, name string) error {
		if here, _ := files.Stat(dir, ""); moving && here.ID.Device == it.info.ID.Device {
			if err := retryWhileBusy(rename)(it.dir, it.name, dir, name); !errors.Is(err, syscall.EXDEV) {
				it.removeEmptySlot()
				return err
			}
		}
		// A move between volumes is a copy, after which the source goes to the trash.
		err := op.writeViaDraft(dir, to.path, rename, func(draft string) error { return op.copy(ctx, it, dir, draft) })
		isCopied = err == nil
		return err
	})
	if !isCopied || !moving {
		return err
	}
	if t.SourceCopy, err = op.moveToTrash(it); err != nil {
		return &PathError{Path: to.path, Err: fmt.Errorf("is now a copy, and the original stays too, as %w", err)}
	}
	return nil
}

// checkReplaceable checks that the item it may take the place of old.
func (op operation) checkReplaceable(ctx context.Context, old, it *item, overwrite bool) error {
	switch {
	case old.info.IsDir() && !it.info.IsDir():
		return pathError(old.path, errors.New("is a folder; give the full new path, with the file's name"))
	case !overwrite:
		return pathError(old.path, ErrExists)
	}
	return op.checkTransfer(ctx, old, moveItem, nil)
}

// copy makes a copy of an item under a name in dir. The item has been checked, but may have changed
// since, so each file is checked again as it is opened.
func (op operation) copy(ctx context.Context, it *item, dir *os.File, name string) error {
	if op.Ruling.Access(it.path, it.info.IsDir()) == jail.AccessSecret {
		return &RefusalError{Reason: Secret, Path: it.path}
	}
	switch {
	case it.info.IsLink():
		target, err := files.Readlink(it.dir, it.name)
		if err == nil {
			err = files.Symlink(target, dir, name)
		}
		if errors.Is(err, errors.ErrUnsupported) {
			return pathError(it.path, errors.New("is a link, which cannot be copied on Windows"))
		}
		return err
	case it.info.IsDir():
		if err := files.Mkdir(dir, name, it.info.Mode.Perm()|0o700); err != nil {
			return err
		}
		into, err := files.Open(dir, name, files.Folder)
		if err != nil {
			return err
		}
		defer into.Close()
		return it.eachChild(ctx, func(child *item, _ []string) error { return op.copy(ctx, child, into, child.name) })
	case !it.info.IsRegular():
		return pathError(it.path, errSpecial)
	}
	return op.copyFile(ctx, it, dir, name)
}

// copyFile is the part of [operation.copy] for a regular file.
func (op operation) copyFile(ctx context.Context, it *item, dir *os.File, name string) error {
	source, err := files.Open(it.dir, it.name, files.Reading)
	if err != nil {
		return pathError(it.path, err)
	}
	defer source.Close()
	info, err := op.checkOpenFile(it.location, source)
	if err != nil {
		return err
	}
	target, err := files.Open(dir, name, files.Creating)
	if err != nil {
		return err
	}
	// The file is copied in chunks, between which the call can be cancelled.
	const chunkSize = 64 << 20
	for err == nil {
		_, err = io.CopyN(target, source, chunkSize)
		if ctx.Err() != nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
		_ = target.Chmod(info.Mode.Perm()) // some file systems have one mode for all
	}
	return errors.Join(err, target.Close())
}
