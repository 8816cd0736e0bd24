package guard

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Names in the scratch folder.
const (
	fileMask   = "file-mask"
	folderMask = "folder-mask"
)

// A mounter changes what commands see at a path: its front.
type mounter struct {
	scratch *os.File
	files   *files
	masks   map[identity]bool
	serial  int
}

func newMounter(scratch *os.File, files *files) (*mounter, error) {
	m := &mounter{scratch: scratch, files: files, masks: map[identity]bool{}}
	err := errors.Join(create(fd(scratch), fileMask, version{}), unix.Mkdirat(fd(scratch), folderMask, 0))
	for _, name := range []string{fileMask, folderMask} {
		info, statErr := statAt(fd(scratch), name)
		m.masks[info.id], err = true, errors.Join(err, statErr)
	}
	return m, err
}

func (m *mounter) newName(prefix string) string {
	m.serial++
	return prefix + "-" + strconv.Itoa(m.serial)
}

func front(name string) (*os.File, error) { return openBeneath(unix.AT_FDCWD, name, unix.O_PATH) }

// bind mounts a copy of the tree at source (and name, if not empty) on target.
func bind(source *os.File, name string, target *os.File, readOnly bool) (*os.File, error) {
	n, err := unix.OpenTree(fd(source), name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW)
	if err != nil {
		return nil, fmt.Errorf("open_tree: %w", err)
	}
	mount := os.NewFile(uintptr(n), "mount")
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID, Propagation: unix.MS_PRIVATE}
	if readOnly {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	if err = unix.MountSetattr(n, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err == nil {
		err = unix.MoveMount(n, "", fd(target), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	if err != nil {
		closeQuietly(mount)
		return nil, fmt.Errorf("mounting: %w", err)
	}
	return mount, nil
}

// unbind removes the top mount at an open file. One that has fallen off, as it
// does when the file is replaced from outside, needs nothing more.
func unbind(mount *os.File) { _ = unix.Unmount(procPath(mount), unix.MNT_DETACH) }

// cover mounts an entry of the scratch folder on the front of name.
func (m *mounter) cover(name, with string, readOnly bool) (*os.File, error) {
	target, err := front(name)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(target)
	return bind(m.scratch, with, target, readOnly)
}

// freeze makes the front of name read-only, with the masks in it.
func (m *mounter) freeze(name string) (*os.File, error) {
	target, err := front(name)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(target)
	return bind(target, "", target, true)
}

// setMask hides or shows name. A mask moves with its file's folder, so nothing
// but the front itself says whether one is there.
func (m *mounter) setMask(name string, hide bool) error {
	target, err := front(name)
	if err != nil {
		return err
	}
	defer closeQuietly(target)
	info, err := statAt(fd(target), "")
	if err != nil || m.masks[info.id] == hide {
		return err
	}
	if !hide {
		unbind(target)
		return nil
	}
	mask := fileMask
	if info.isDir() {
		mask = folderMask
	}
	mount, err := bind(m.scratch, mask, target, true)
	closeQuietly(mount)
	return err
}

// A pin keeps a folder from being renamed or removed. The kernel refuses both
// for what is a mount point anywhere in the caller's namespace. So the folder is
// mounted in the scratch folder, and once more on top of that. Commands meet no
// mount boundary, across which rename and link would fail.
type pin struct {
	id   identity
	slot string
}

func (m *mounter) pin(name string) (*pin, error) {
	source, err := m.files.handle(name)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(source)
	info, err := statAt(fd(source), "")
	if err != nil || !info.isDir() {
		return nil, errors.Join(err, unix.ENOTDIR)
	}
	p := &pin{id: info.id, slot: m.newName("pin")}
	err = unix.Mkdirat(fd(m.scratch), p.slot, 0o700)
	for i := 0; i < 2 && err == nil; i++ {
		var slot, mount *os.File
		if slot, err = openBeneath(fd(m.scratch), p.slot, unix.O_PATH); err == nil {
			mount, err = bind(source, "", slot, true)
		}
		closeQuietly(mount)
		closeQuietly(slot)
	}
	if err != nil {
		m.unpin(p)
		return nil, err
	}
	return p, nil
}

func (m *mounter) unpin(p *pin) {
	for range 2 {
		_ = unix.Unmount(procPath(m.scratch)+"/"+p.slot, unix.MNT_DETACH) // the upper falls off with its folder
	}
	_ = unix.Unlinkat(fd(m.scratch), p.slot, unix.AT_REMOVEDIR)
}
