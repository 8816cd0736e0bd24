package guard

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/files"
)

// These entries of the scratch folder are mounted on secret files and folders. Both are empty and
// have the mode 0, so opening them gives EACCES.
const (
	fileMask   = "file-mask"
	folderMask = "folder-mask"
)

// mountsPerPin is 2 because the first mount puts the folder in the scratch folder, and only the
// second makes it a mount point.
const mountsPerPin = 2

// bindMounter is the [mounter] of Linux. It names each mount's source and target by a handle, so
// that no command can put a link in the way.
type bindMounter struct {
	scratch *os.File
	files   *rootFiles
	// maskIDs identifies fileMask and folderMask.
	maskIDs map[files.ID]bool
	// standIns holds the entries of the scratch folder that were made for one secret file each.
	standIns map[files.ID]string
	// lastMasks maps the path of each secret file to the entry that was last mounted there.
	lastMasks map[string]string
	// serial is the number of the last pin or stand-in.
	serial int
}

func newMounter(scratch *os.File, f *rootFiles) (mounter, error) {
	if err := create(scratch, fileMask, version{}); err != nil {
		return nil, err
	}
	if err := unix.Mkdirat(fd(scratch), folderMask, 0); err != nil {
		return nil, err
	}
	m := &bindMounter{scratch: scratch, files: f, maskIDs: map[files.ID]bool{}, standIns: map[files.ID]string{}}
	m.lastMasks = map[string]string{}
	for _, name := range []string{fileMask, folderMask} {
		info, err := files.Stat(scratch, name)
		if err != nil {
			return nil, err
		}
		m.maskIDs[info.ID] = true
	}
	return m, nil
}

// openAsCommands returns a handle on what commands see at a path, which may be a mask.
func openAsCommands(name string) (*os.File, error) { return files.Handle(nil, name) }

// bind mounts an entry of source, or source itself if entry is "", read-only on target. The mounts
// beneath it come along. bind returns a handle on the new mount.
func bind(source *os.File, entry string, target *os.File) (*os.File, error) {
	const flags = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC |
		unix.AT_RECURSIVE | unix.AT_EMPTY_PATH | unix.AT_SYMLINK_NOFOLLOW
	clone, err := unix.OpenTree(fd(source), entry, flags)
	if err != nil {
		return nil, fmt.Errorf("open_tree: %w", err)
	}
	mount := os.NewFile(uintptr(clone), "mount")
	// The attributes are set before the mount is attached, so that it is never seen without them.
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY, Propagation: unix.MS_PRIVATE}
	err = unix.MountSetattr(clone, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr)
	if err == nil {
		err = unix.MoveMount(clone, "", fd(target), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	if err != nil {
		closeQuietly(mount)
		return nil, fmt.Errorf("mounting: %w", err)
	}
	return mount, nil
}

// unmount ignores errors. The kernel has removed the mount already if its file was replaced from
// another namespace; see mount_namespaces(7).
func (*bindMounter) unmount(mount *os.File) { _ = unix.Unmount(procPath(mount), unix.MNT_DETACH) }

func (*bindMounter) makeReadOnly(name string) (*os.File, error) {
	target, err := openAsCommands(name)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(target)
	return bind(target, "", target)
}

// inspect calls do with what commands see at a path. A secret file's mask moves with its folder, so
// only a look at the path tells whether one is there.
func inspect(name string, do func(target *os.File, info files.Info) error) error {
	target, err := openAsCommands(name)
	if err != nil {
		return err
	}
	defer closeQuietly(target)
	info, err := files.Stat(target, "")
	if err != nil {
		return err
	}
	return do(target, info)
}

func (m *bindMounter) hide(name string, content version) error {
	return inspect(name, func(target *os.File, info files.Info) (err error) {
		mask := fileMask
		switch {
		case m.standIns[info.ID] != "":
			m.lastMasks[name] = m.standIns[info.ID]
			return m.setStandIn(m.standIns[info.ID], info.Mode, content)
		case info.IsDir():
			mask = folderMask
		case content != noFile:
			// A file must not be without a mask for an instant, so this goes on top of any that it has.
			if mask, err = m.newStandIn(content); err != nil {
				mask = fileMask
			}
		}
		isSharedMask := mask == fileMask || mask == folderMask
		m.lastMasks[name] = mask
		if m.maskIDs[info.ID] && isSharedMask {
			return nil
		}
		mount, err := bind(m.scratch, mask, target)
		closeQuietly(mount)
		return err
	})
}

func (m *bindMounter) hideAgain(name string) (wasUncovered bool) {
	// After a failure, the check of the path tries again.
	_ = inspect(name, func(target *os.File, info files.Info) error {
		wasUncovered = info.IsRegular() && !m.maskIDs[info.ID] && m.standIns[info.ID] == ""
		if !wasUncovered {
			return nil
		}
		mount, err := bind(m.scratch, cmp.Or(m.lastMasks[name], fileMask), target)
		closeQuietly(mount)
		return err
	})
	return wasUncovered
}

func (m *bindMounter) reveal(name string) error {
	// A stand-in can lie on top of a mask.
	const mostMounts = 2
	var err error
	for i := 0; i < mostMounts && err == nil; i++ {
		err = inspect(name, func(target *os.File, info files.Info) error {
			if m.maskIDs[info.ID] || m.standIns[info.ID] != "" {
				m.unmount(target)
			}
			return nil
		})
	}
	return err
}

func (m *bindMounter) pin(name string) (*pin, error) {
	source, err := m.files.handle(name)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(source)
	info, err := files.Stat(source, "")
	if err != nil || !info.IsDir() {
		return nil, errors.Join(err, unix.ENOTDIR)
	}
	m.serial++
	p := &pin{id: info.ID, slot: "pin-" + strconv.Itoa(m.serial)}
	err = unix.Mkdirat(fd(m.scratch), p.slot, 0o700)
	for i := 0; i < mountsPerPin && err == nil; i++ {
		err = m.bindOnSlot(source, p.slot)
	}
	if err != nil {
		m.unpin(p)
		return nil, err
	}
	return p, nil
}

// bindOnSlot mounts source on an entry of the scratch folder, on top of what is mounted there.
func (m *bindMounter) bindOnSlot(source *os.File, slot string) error {
	target, err := files.Handle(m.scratch, slot)
	if err != nil {
		return err
	}
	defer closeQuietly(target)
	mount, err := bind(source, "", target)
	closeQuietly(mount)
	return err
}

func (m *bindMounter) unpin(p *pin) {
	for range mountsPerPin {
		// The upper mount is gone already if the user has removed the folder.
		_ = unix.Unmount(procPath(m.scratch)+"/"+p.slot, unix.MNT_DETACH)
	}
	_ = unix.Unlinkat(fd(m.scratch), p.slot, unix.AT_REMOVEDIR)
}
