package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/termjail/termjail/internal/base/files"
)

// trashName is the folder, at the top of each granted folder and of each mount in one, that receives
// what is deleted or replaced.
const trashName = ".trash"

// Delete moves a file, a link or a folder to the trash, as .trash/TIME/NAME.
func (ws *Files) Delete(ctx context.Context, path string) (Transfer, error) {
	return ws.delete(ctx, path, timeInFolder)
}

// DeleteFlat is like Delete, but the item ends up as .trash/TIME_NAME.
func (ws *Files) DeleteFlat(ctx context.Context, path string) (Transfer, error) {
	return ws.delete(ctx, path, timeInName)
}

// A trashNaming says where the time of deletion stands in the path of an item in the trash.
type trashNaming int

const (
	timeInFolder trashNaming = iota
	timeInName
)

func (ws *Files) delete(ctx context.Context, path string, naming trashNaming) (t Transfer, err error) {
	err = ws.changeOrHold(ctx, func(op operation) error {
		loc, err := op.locate(path, toChange|noFollow)
		if err != nil {
			return err
		}
		it, err := op.openItem(loc)
		if err != nil {
			return err
		}
		defer it.close()
		if err := op.checkTransfer(ctx, it, moveItem, nil); err != nil {
			return err
		}
		if op.holding != nil {
			return op.holdRemoval(ctx, it)
		}
		t.Source = loc.path
		t.Destination, err = op.moveToTrash(it)
		if err == nil && naming == timeInName {
			t.Destination = op.flatten(loc.at(t.Destination))
		}
		return err
	})
	return t, err
}

// errOtherMount is the cause of a [PathError] for an item that no rename can take to a trash.
var errOtherMount = errors.New("is on another mount than the trash")

// moveToTrash moves an item into the trash of its granted folder, and returns its path there. An item on
// a mount within that folder goes to a trash at the top of the mount.
func (op operation) moveToTrash(it *item) (kept string, err error) {
	top := it.at(it.root)
	for name := range strings.SplitSeq(it.rel(), "/") {
		if kept, err = op.moveToTrashIn(top, it); !errors.Is(err, errOtherMount) {
			break
		}
		top = top.child(name)
	}
	return kept, err
}

func (op operation) moveToTrashIn(top location, it *item) (string, error) {
	trash := top.child(trashName)
	root, name, err := trash.openParent()
	if err != nil {
		return "", pathError(trash.path, err)
	}
	defer root.Close()
	isNew := files.Mkdir(root, name, 0o777) == nil
	dir, err := files.Open(root, name, files.Folder)
	if files.IsGone(err) && !isNew {
		return "", pathError(trash.path, errors.New("is in the way, as it is no folder; the user must move it"))
	} else if err != nil {
		return "", pathError(trash.path, err)
	}
	defer dir.Close()
	slot, err := makeTrashSlot(dir)
	var into *os.File
	if err == nil {
		into, err = files.Open(dir, slot, files.Folder)
	}
	if err == nil {
		err = retryWhileBusy(files.Rename)(it.dir, it.name, into, it.name)
		_ = into.Close()
	}
	if err != nil {
		_ = files.Rmdir(dir, slot)
		if isNew {
			_ = files.Rmdir(root, name)
		}
		if errors.Is(err, syscall.EXDEV) {
			err = errOtherMount
		}
		return "", pathError(it.path, err)
	}
	// This keeps the trash out of git. It fails when the file exists already, as it mostly does.
	_ = writeNewFile(dir, ".gitignore", files.Publishing, strings.NewReader("*\n"), nil)
	return filepath.Join(trash.path, slot, it.name), nil
}

// makeTrashSlot makes a folder in the trash that is named after the present time. Each item gets
// such a folder to itself, and so can keep its name.
func makeTrashSlot(trash *os.File) (name string, err error) {
	stamp := time.Now().Format("20060102_150405")
	name = stamp
	for i := 2; ; i++ {
		if err := files.Mkdir(trash, name, 0o777); !errors.Is(err, fs.ErrExist) {
			return name, err
		}
		name = stamp + "_" + strconv.Itoa(i)
	}
}

// flatten renames an item in the trash from TIME/NAME to TIME_NAME if it can, and returns its path.
func (op operation) flatten(kept location) string {
	flat := kept.at(filepath.Dir(kept.path) + "_" + filepath.Base(kept.path))
	dir, name, err := flat.openParent()
	if err != nil {
		return kept.path
	}
	defer dir.Close()
	if op.takeFromTrash(kept, &item{dir: dir, name: name}) != nil {
		return kept.path
	}
	return flat.path
}

// takeFromTrash renames the item at kept, in the trash, to the folder and the name of to.
func (op operation) takeFromTrash(kept location, to *item) error {
	it, err := op.openItem(kept)
	if err != nil {
		return err
	}
	defer it.close()
	defer it.removeEmptySlot()
	return files.Rename(it.dir, it.name, to.dir, to.name)
}

// removeEmptySlot removes the folder in the trash that held the item, if that has become empty.
func (it *item) removeEmptySlot() {
	slot := it.at(filepath.Dir(it.path))
	if filepath.Base(filepath.Dir(slot.path)) != trashName || slot.path == it.root || it.path == it.root {
		return
	}
	if dir, name, err := slot.openParent(); err == nil {
		_ = files.Rmdir(dir, name)
		_ = dir.Close()
	}
}
