package workspace

// A change to a protected file is refused, and held for the user to approve. To find out what the
// change would have been, the operation runs a second time with [operation.holding] set. Every other
// rule applies then as usual, and the last step saves the change in place of making it.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/jail"
)

// maxHeldFiles bounds a held change to what a person can review.
const maxHeldFiles = 200

var (
	errTooManyToHold = fmt.Errorf("it changes over %d files", maxHeldFiles)
	errNothingToHold = errors.New("it changes no file")
)

// changeOrHold is [Files.withChangeLock] for a change that is held if it touches a protected file.
// The refusal then has the id.
func (ws *Files) changeOrHold(ctx context.Context, do func(op operation) error) error {
	return ws.withChangeLock(ctx, func(op operation) error {
		err := do(op)
		refusal, isRefusal := errors.AsType[*RefusalError](err)
		if !isRefusal || !op.isHoldable(refusal) {
			return err
		}
		op.holding = heldFiles{}
		holdErr := do(op)
		if other, isRefused := errors.AsType[*RefusalError](holdErr); isRefused {
			if other.Reason == Secret {
				return other
			}
			return refusal
		}
		if holdErr == nil {
			refusal.HeldID, holdErr = op.saveHeld()
		}
		refusal.Reason = Protected
		refusal.NotHeld = holdErr
		return refusal
	})
}

func (op operation) isHoldable(r *RefusalError) bool {
	if r.Reason == Reserved {
		root, _ := op.Grant(r.Path)
		return op.isHook(location{path: r.Path, root: root})
	}
	return r.Reason == Protected
}

// isHook reports whether a location is a protected entry of .git/hooks. Nothing else in .git is held:
// a refused edit tells something of a file's content, and a config can hold credentials.
func (op operation) isHook(loc location) bool {
	top, isInHooks := strings.CutSuffix(filepath.Dir(loc.path), filepath.FromSlash("/.git/hooks"))
	if !isInHooks || len(top) < len(loc.root) || loc.at(top).isReserved(toChange) {
		return false
	}
	return op.Ruling.Access(loc.path, notDir) == jail.AccessProtected
}

// accessTo returns what the operation may do at a real path.
func (op operation) accessTo(path string, isDir bool) jail.Access {
	access := op.Ruling.Access(path, isDir)
	if op.holding != nil && access == jail.AccessProtected {
		return jail.AccessWrite
	}
	return access
}

// heldFiles collects the files of a change, by path.
type heldFiles map[string]held.File

func (op operation) saveHeld() (id string, err error) {
	var changed []held.File
	for _, path := range slices.Sorted(maps.Keys(op.holding)) {
		if f := op.holding[path]; !f.Base.Equal(f.Wanted) {
			changed = append(changed, f)
		}
	}
	if len(changed) == 0 {
		return "", errNothingToHold
	}
	state, err := held.Open(op.stateDir)
	if err != nil {
		return "", err
	}
	defer state.Close()
	return held.Save(state, changed)
}

// holdCreation holds a new file. A script among git's hooks is made executable, since no tool could
// do that afterwards.
func (op operation) holdCreation(loc location, data []byte) {
	mode := fs.FileMode(0o644)
	if op.isHook(loc) && bytes.HasPrefix(data, []byte("#!")) {
		mode = 0o755
	}
	op.holding[loc.path] = held.File{Path: loc.path, Wanted: &held.Version{Mode: mode, Data: data}}
}

// holdWrite holds new content for a file that exists, or with appending, more content.
func (op operation) holdWrite(loc location, data []byte, appending bool) error {
	it, err := op.openItem(loc)
	if err != nil {
		return err
	}
	defer it.close()
	base, err := op.readItem(it)
	if err != nil {
		return err
	}
	if appending {
		data = slices.Concat(base.Data, data)
	}
	op.holding[loc.path] = held.File{Path: loc.path, Base: base, Wanted: &held.Version{Mode: base.Mode, Data: data}}
	return nil
}

// holdRemoval holds the removal of an item, and of all that is in it.
func (op operation) holdRemoval(ctx context.Context, it *item) error {
	return op.eachFile(ctx, it, func(path string, v *held.Version) {
		op.holding[path] = held.File{Path: path, Base: v}
	})
}

// holdTransfer holds a move or a copy that has been checked.
func (op operation) holdTransfer(ctx context.Context, it *item, to location, o transferOptions) error {
	if old, err := op.openItem(to); err == nil {
		defer old.close()
		if err := op.checkReplaceable(ctx, old, it, o.overwrite); err != nil {
			return err
		}
		if err := op.holdRemoval(ctx, old); err != nil {
			return err
		}
	}
	return op.eachFile(ctx, it, func(path string, v *held.Version) {
		if o.kind == moveItem {
			op.holding[path] = held.File{Path: path, Base: v}
		}
		newPath := to.path + path[len(it.path):]
		op.holding[newPath] = held.File{Path: newPath, Base: op.holding[newPath].Base, Wanted: v}
	})
}

// eachFile calls do for each file or link that an item is or holds, within the bounds of a held change.
func (op operation) eachFile(ctx context.Context, top *item, do func(path string, v *held.Version)) error {
	size := 0
	var visit func(it *item, _ []string) error
	visit = func(it *item, _ []string) error {
		if isReservedName(it.name) {
			return refuseChange(Reserved, it.path)
		}
		if it.info.IsDir() {
			return it.eachChild(ctx, visit)
		}
		v, err := op.readItem(it)
		if err != nil {
			return err
		}
		do(it.path, v)
		size += len(v.Data)
		switch {
		case size > held.MaxSize:
			return held.ErrTooLarge
		case len(op.holding) > maxHeldFiles:
			return errTooManyToHold
		}
		return nil
	}
	err := visit(top, nil)
	for _, bound := range []error{held.ErrTooLarge, errTooManyToHold} {
		if errors.Is(err, bound) {
			return bound // It is not about the file at which the walk stopped.
		}
	}
	return err
}

// readItem reads a file or a link, unless it is secret under any name.
func (op operation) readItem(it *item) (*held.Version, error) {
	if op.looksSecret(it.location, notDir) {
		return nil, &RefusalError{Reason: Secret, Path: it.path}
	}
	if it.info.IsLink() {
		target, err := files.Readlink(it.dir, it.name)
		return &held.Version{Mode: fs.ModeSymlink, Data: []byte(target)}, pathError(it.path, err)
	}
	file, info, err := op.openFile(it.location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size > held.MaxSize {
		return nil, held.ErrTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, info.Size))
	return &held.Version{Mode: info.Mode, Data: data}, pathError(it.path, err)
}
