package workspace

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// checkTransfer checks an item and all that it holds against the rules, both where it is and where
// it would be. to is nil if the item goes to the trash.
func (op operation) checkTransfer(ctx context.Context, it *item, kind transferKind, to *location) error {
	if kind == moveItem {
		for _, root := range op.granted {
			if paths.Within(root, it.path) {
				return refuseChange(Granted, root)
			}
		}
		if op.changesRules(ctx, it.location) {
			return refuseChange(ChangesRules, it.path)
		}
	}
	return op.checkTree(ctx, it, to, treeCheck{isMove: kind == moveItem})
}

// changesRules reports whether making or removing an entry would change which files count as secret
// or protected. That is so if the entry marks its folder as a dependency folder, like pyvenv.cfg,
// and the folder holds files with such names.
func (op operation) changesRules(ctx context.Context, loc location) bool {
	above := loc.at(filepath.Dir(loc.path))
	if !classify.IsDependencyMarker(filepath.Base(loc.path)) || above.path == above.root || loc.private != nil {
		return false
	}
	folder, err := op.openItem(above)
	if err != nil {
		return false
	}
	defer folder.close()
	return op.findSensitive(ctx, folder) != nil
}

// A treeCheck is what [operation.checkTree] passes down to the entries of a folder.
type treeCheck struct {
	// isMove says that the item leaves its place.
	isMove bool
	// isInstalled says that the item lies in a dependency folder that goes along, and stays one.
	isInstalled bool
}

// checkTree is the recursive part of [operation.checkTransfer].
func (op operation) checkTree(ctx context.Context, it *item, to *location, c treeCheck) error {
	if err := op.checkSource(it, c); err != nil {
		return err
	}
	if to != nil {
		if err := op.checkDestination(it, *to); err != nil {
			return err
		}
	}
	if !it.info.IsDir() {
		return nil
	}
	isFirst := true
	return it.eachChild(ctx, func(child *item, names []string) error {
		if isFirst && !c.isInstalled && classify.IsDependencyFolder(it.name, names) {
			c.isInstalled = to == nil || classify.IsDependencyFolder(filepath.Base(to.path), names)
		}
		isFirst = false
		if to == nil {
			return op.checkTree(ctx, child, nil, c)
		}
		inner := to.child(child.name)
		if op.WouldProtectOthers(inner.path, notLink, names...) {
			return refuseChange(ChangesRules, to.path)
		}
		return op.checkTree(ctx, child, &inner, c)
	})
}

// checkSource checks that one item may be copied or moved from where it is.
func (op operation) checkSource(it *item, c treeCheck) error {
	isDir := it.info.IsDir()
	access := op.accessAt(it.location, isDir)
	isReadable := access == jail.AccessRead || access == jail.AccessProtected
	switch {
	case op.HidesInode(it.info.ID.Device, it.info.ID.Inode),
		// A committed file with a secret name would be hidden in its new place, and could not come back.
		!c.isInstalled && op.looksSecret(it.location, isDir):
		return &RefusalError{Reason: Secret, Path: it.path, Write: c.isMove}
	case access == jail.AccessWrite, isReadable && !c.isMove:
		return nil
	}
	return &RefusalError{Reason: refusalReasons[access], Path: it.path, Write: c.isMove}
}

// checkDestination checks that one item may lie at the location to.
func (op operation) checkDestination(it *item, to location) error {
	isDir, isLink := it.info.IsDir(), it.info.IsLink()
	access := op.accessAt(to, isDir)
	switch {
	case isReservedName(filepath.Base(to.path)):
		return refuseChange(Reserved, it.path)
	// An installed file may keep a secret name, but not lose it.
	case op.looksSecret(it.location, isDir) && !op.looksSecret(to, isDir):
		return refuseChange(Secret, it.path)
	case access != jail.AccessWrite && access != jail.AccessSecret:
		return refuseChange(refusalReasons[access], to.path)
	case isLink && op.WouldProtectOthers(to.path, isLink):
		return refuseChange(ChangesRules, to.path)
	case to.private == nil && !op.looksSecret(it.location, isDir) && op.SelectsSecret(to.path, isDir):
		return op.noteOwnItem(it, to)
	}
	return nil
}

var errHoldsSensitive = errors.New("holds a file that looks secret or protected")

// findSensitive returns an error if an item is or holds a file that looks secret or protected, or
// if it cannot be listed.
func (op operation) findSensitive(ctx context.Context, it *item) error {
	if op.Looks(it.path, it.info.IsDir()) != jail.AccessNone {
		return errHoldsSensitive
	}
	if !it.info.IsDir() {
		return nil
	}
	return it.eachChild(ctx, func(child *item, _ []string) error { return op.findSensitive(ctx, child) })
}
