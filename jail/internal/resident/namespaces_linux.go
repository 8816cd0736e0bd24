package resident

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/plan"
)

// baseMounts are the new file systems that every [rootFS] has, whatever its policy.
type baseMounts struct {
	root, proc, pts mount
	// temp holds /tmp and /dev/shm.
	temp mount
	// isTempInherited says that temp is that of another resident process, and has both already.
	isTempInherited bool
	// shared is for sharedDir, and resident for residentDir.
	shared, resident mount
}

// prepareNamespaces does all that a machine may forbid in a new user namespace, and nothing that
// depends on the user's files. A failure here leads to a jail without namespaces, so it must not
// be one that a command could bring about for the next start.
func prepareNamespaces(p plan.Plan, maxMemory int64) (baseMounts, error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return baseMounts{}, fmt.Errorf("a new user namespace may not mount: %w", err)
	}
	base, err := newBaseMounts(maxMemory)
	if err != nil {
		return baseMounts{}, err
	}
	// This changes nothing, but finds a kernel without mount_setattr(2), which came with Linux 5.12.
	if err := base.root.restrict(noSuidOrDevices); err != nil {
		return baseMounts{}, err
	}
	if p.HasOwnNetwork() {
		if err := bringUpLoopback(); err != nil {
			return baseMounts{}, fmt.Errorf("starting the jail's loopback: %w", err)
		}
	}
	return base, nil
}

func newBaseMounts(maxMemory int64) (base baseMounts, err error) {
	if base.root, err = newFS("tmpfs", noSuidOrDevices, "mode=755"); err != nil {
		return base, err
	}
	if base.proc, err = newFS("proc", noSuidOrDevices|unix.MOUNT_ATTR_NOEXEC|procTimeAttributes()); err != nil {
		return base, err
	}
	const ptsAttributes = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC
	if base.pts, err = newFS("devpts", ptsAttributes, "ptmxmode=666", "mode=620", "max=256"); err != nil {
		return base, err
	}
	if base.temp, err = newFS("tmpfs", noSuidOrDevices, tempOptions(maxMemory)...); err != nil {
		return base, err
	}
	if base.shared, err = newFS("tmpfs", noSuidOrDevices, "mode=700", "size=32m", "nr_inodes=16k"); err != nil {
		return base, err
	}
	base.resident, err = newFS("tmpfs", noSuidOrDevices, "mode=700")
	return base, err
}

// tempOptions limits the tmpfs of /tmp to half of the memory cap. Its content counts as memory,
// and a full /tmp must leave room to run rm.
func tempOptions(maxMemory int64) []string {
	options := []string{"mode=755"}
	if maxMemory > 0 {
		const memoryPerInode, minInodes = 8 << 10, 1024
		options = append(options,
			fmt.Sprintf("size=%d", maxMemory/2),
			fmt.Sprintf("nr_inodes=%d", max(maxMemory/memoryPerInode, minInodes)))
	}
	return options
}

// procTimeAttributes returns how the host's /proc keeps access times. The kernel
// refuses a user namespace a /proc that differs.
func procTimeAttributes() (attributes int) {
	var host unix.Statfs_t
	if unix.Statfs("/proc", &host) != nil {
		return 0
	}
	if host.Flags&unix.ST_NOATIME != 0 {
		attributes = unix.MOUNT_ATTR_NOATIME
	} else if host.Flags&unix.ST_RELATIME == 0 {
		attributes = unix.MOUNT_ATTR_STRICTATIME
	}
	if host.Flags&unix.ST_NODIRATIME != 0 {
		attributes |= unix.MOUNT_ATTR_NODIRATIME
	}
	return attributes
}

func bringUpLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// A pivotError is a refusal to change the root, as on an initramfs. Like the errors of
// prepareNamespaces, it comes from the machine and leads to a jail without namespaces.
type pivotError struct{ error }

// pivotRoot makes root the root, and detaches the host's mounts for good.
func pivotRoot(root mount) error {
	if err := replaceRoot(root); err != nil {
		return pivotError{fmt.Errorf("changing to a new root: %w", err)}
	}
	return os.Chdir("/")
}

// replaceRoot needs no folder for the old root: pivot_root(".", ".") stacks it on the new one,
// from where it is unmounted. See NOTES in pivot_root(2).
func replaceRoot(root mount) error {
	if err := root.attach("/"); err != nil {
		return err
	}
	if err := unix.Fchdir(root.fd()); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}
