package resident

// The functions in this file cover the files and folders that a policy denies.

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// maskDeniedFiles masks each denied file that exists and has no mask. A mask is lost when the
// file is replaced from outside, so this precedes every command.
func (r *rootFS) maskDeniedFiles() error {
	for _, path := range r.deniedFiles {
		if err := r.maskDeniedFile(path); err != nil {
			return fmt.Errorf("hiding %q: %w", path, err)
		}
	}
	return nil
}

func (r *rootFS) maskDeniedFile(path string) (err error) {
	var stat unix.Statx_t
	exists := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &stat) == nil
	isMasked := stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
	fileType := stat.Mode & unix.S_IFMT
	if !exists || isMasked || fileType == unix.S_IFLNK {
		return nil
	}
	var mask mount
	if fileType == unix.S_IFDIR {
		mask, err = newFolderMask()
	} else {
		mask, err = r.residentMount.bind(maskName, unix.MOUNT_ATTR_RDONLY)
	}
	if err != nil {
		return err
	}
	return mask.attachAndClose(path)
}

// newFolderMask makes an empty folder that nobody without capabilities can enter.
func newFolderMask() (mount, error) {
	return newFS("tmpfs", noSuidOrDevices|unix.MOUNT_ATTR_RDONLY, "mode=0")
}
