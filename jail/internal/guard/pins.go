package guard

import (
	"path"
	"slices"

	"github.com/termjail/termjail/internal/base/files"
)

// A pin keeps a folder from being renamed or removed. Without it, a command could move the folder
// above a protected file away, mask and all, and make a new one in its place.
//
// The kernel refuses both for what is a mount point anywhere in the caller's namespace; see
// mount_namespaces(7). So the folder is mounted in the scratch folder, and once more on top of
// that. Commands meet no mount boundary, across which rename and link would fail.
type pin struct {
	id files.ID
	// slot is the folder's name in the scratch folder.
	slot string //nolint:unused,nolintlint // Only Linux has pins.
}

// updatePins pins the folders whose renaming would get round a mask, and no others.
func (ms *mountMasks) updatePins() {
	if !ms.pinsStale && !ms.changed.gitFolders {
		return
	}
	ms.pinsStale = false
	ms.changed.gitFolders = false
	wanted := ms.wantedPins()
	for name, p := range ms.pins {
		info, err := ms.files.lstat(name)
		isReplaced := err == nil && info.ID != p.id
		if !wanted[name] || isReplaced || files.IsGone(err) {
			ms.mounter.unpin(p)
			delete(ms.pins, name)
		}
	}
	for name := range wanted {
		if ms.pins[name] == nil {
			ms.try(name+"/.", func() error { return ms.addPin(name) })
		}
	}
}

func (ms *mountMasks) addPin(name string) error {
	p, err := ms.mounter.pin(name)
	if err == nil {
		ms.pins[name] = p
	} else if !files.IsGone(err) {
		ms.pinsStale = true
	}
	return err
}

// wantedPins returns the writable folders above all that must stay where it is.
func (ms *mountMasks) wantedPins() map[string]bool {
	fixed := slices.Concat(ms.cfg.Pinned, ms.cfg.Skip, sortedKeys(ms.masks))
	for _, root := range ms.cfg.Roots {
		fixed = append(fixed, root.Path)
	}
	for name, git := range ms.repos.gitFolders {
		if ms.cfg.Gated {
			break
		}
		if !git.removable && !ms.cfg.Protected.Excepts(relative(name, ms.files.rootOf(name).Path), asFolder) {
			fixed = append(fixed, name+"/HEAD") // Naming an entry has the git folder itself pinned.
		}
	}
	wanted := map[string]bool{}
	for _, name := range fixed {
		for dir := path.Dir(name); dir != "/" && dir != "."; dir = path.Dir(dir) {
			// A root is a mount point already.
			if root := ms.files.rootOf(dir); root != nil && root.Writable && root.Path != dir {
				wanted[dir] = true
			}
		}
	}
	return wanted
}
