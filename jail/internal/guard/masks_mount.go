package guard

import (
	"fmt"
	"os"
	"path"

	"github.com/termjail/termjail/internal/base/files"
)

// A mounter changes what commands see at a path. The guard itself goes on seeing the real files,
// through [Root.Back]. Only Linux has one.
type mounter interface {
	// hide has commands see a read-only file with some content at name. With [noFile], they see an empty file
	// or folder that nobody can open.
	hide(name string, content version) error
	// hideAgain gives name the mount that it last had, if it has none now, and reports whether it had none.
	hideAgain(name string) (wasUncovered bool)
	// emptyStandIn empties the file that hide has mounted on name, and opens it for writing.
	emptyStandIn(name string) (*os.File, error)
	// describe returns what commands find out about name.
	describe(name string) (files.Info, error)
	// reveal removes the mount that hide has put on name, if there is one.
	reveal(name string) error
	// makeReadOnly mounts name on itself read-only, with the mounts that are in it.
	makeReadOnly(name string) (*os.File, error)
	// unmount removes the top mount at an open file.
	unmount(mount *os.File)

	pin(name string) (*pin, error)
	unpin(p *pin)
}

// A mountMask is the read-only mount on one of the user's protected files or folders.
type mountMask struct {
	// id is that of the real file.
	id    files.ID
	mount *os.File
}

// mountMasks keeps the mounts on protected files, and the pins on the folders above them.
type mountMasks struct {
	*enforcement
	// mounter is nil where the guard may not mount.
	mounter mounter

	masks     map[string]*mountMask
	pins      map[string]*pin
	pinsStale bool
}

func (ms *mountMasks) available() bool { return ms.mounter != nil }

// protects reports whether name, or a folder around it, has a mask.
func (ms *mountMasks) protects(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		if ms.masks[name] != nil {
			return true
		}
	}
	return false
}

// protect mounts a mask on a file or folder, unless it has one.
func (ms *mountMasks) protect(name string) error {
	info, err := ms.files.lstat(name)
	if err != nil {
		return err
	}
	old := ms.masks[name]
	isCurrent := old != nil && old.id == info.ID
	if isCurrent || ms.protects(path.Dir(name)) {
		return nil
	}

	if old != nil {
		ms.unprotect(name) // The user has replaced the file.
	}
	mount, err := ms.mounter.makeReadOnly(name)
	if err != nil {
		return err
	}
	ms.masks[name] = &mountMask{id: info.ID, mount: mount}
	ms.noteChange()
	ms.markGuarded(name)
	return nil
}

// unprotect removes the mask of name.
func (ms *mountMasks) unprotect(name string) {
	m := ms.masks[name]
	ms.mounter.unmount(m.mount)
	closeQuietly(m.mount)
	delete(ms.masks, name)
	ms.noteChange()
}

// noteChange is called when a mask has come or gone.
func (ms *mountMasks) noteChange() {
	ms.baseline.unsaved = true
	ms.pinsStale = true
}

// maskSingleFiles masks the roots that are files. Each is a mount of its own, which nothing can
// replace, so this is done only once.
func (ms *mountMasks) maskSingleFiles() error {
	for _, root := range ms.cfg.Roots {
		info, err := files.Stat(root.Back, "")
		switch as := ms.singleFileStatus(root); {
		case err != nil, info.IsDir():
		case as == Secret:
			ms.hidden[root.Path] = true
			if ms.isUsable(root.Path) {
				err = ms.protect(root.Path)
			} else {
				err = ms.mounter.hide(root.Path, noFile)
			}
		case as == Protected:
			err = ms.protect(root.Path)
		}
		if err != nil {
			return fmt.Errorf("guarding %s: %w", root.Path, err)
		}
	}
	return nil
}
