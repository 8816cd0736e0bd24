package jail

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// residentAttr returns how the resident process is started.
func (p plan) residentAttr() *syscall.SysProcAttr {
	// A session of its own keeps the terminal's signals from it.
	attr := &syscall.SysProcAttr{Setsid: true}
	if !p.Namespaces {
		return attr
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	if p.ownNetwork() {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	uid, gid := os.Geteuid(), os.Getegid()
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	// These hold only in the new namespaces, and over the user's own files.
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER,
	}
	return attr
}

// kernelFS holds the file systems that every root has.
type kernelFS struct{ root, proc, pts, temp, shared, backstage mount }

// enterNamespaces does all that a machine may forbid in a new user namespace,
// and nothing that depends on the user's files. Only a failure here leads to a
// jail without namespaces, so no command can bring one about for the next start.
func enterNamespaces(p plan, maxMemory int64) (fs kernelFS, err error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fs, fmt.Errorf("a new user namespace may not mount: %w", err)
	}
	tempOptions := []string{"mode=755"}
	if maxMemory > 0 {
		// A full /tmp counts as memory, and must leave room to run `rm`.
		tempOptions = append(tempOptions, fmt.Sprintf("size=%d", maxMemory/2), fmt.Sprintf("nr_inodes=%d", max(maxMemory>>13, 1024)))
	}
	for _, want := range []struct {
		mount      *mount
		kind       string
		attributes int
		options    []string
	}{
		{&fs.root, "tmpfs", inert, []string{"mode=755"}},
		{&fs.proc, "proc", inert | unix.MOUNT_ATTR_NOEXEC | procTimeAttributes(), nil},
		{&fs.pts, "devpts", unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC, []string{"ptmxmode=666", "mode=620", "max=256"}},
		{&fs.temp, "tmpfs", inert, tempOptions},
		{&fs.shared, "tmpfs", inert, []string{"mode=700", "size=32m", "nr_inodes=16k"}},
		{&fs.backstage, "tmpfs", inert, []string{"mode=700"}},
	} {
		if *want.mount, err = newFS(want.kind, want.attributes, want.options...); err != nil {
			return fs, err
		}
	}
	if err := fs.root.set(inert, 0); err != nil { // mount_setattr came with Linux 5.12
		return fs, err
	}
	if p.ownNetwork() {
		if err := raiseLoopback(); err != nil {
			return fs, fmt.Errorf("starting the jail's loopback: %w", err)
		}
	}
	return fs, nil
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

func raiseLoopback() error {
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

// A pivotError is a refusal of pivot_root, as on an initramfs. Like the errors
// of enterNamespaces, it is the machine's doing.
type pivotError struct{ error }

// pivot makes root the root, and lets go of the host's mounts for good.
func pivot(root mount) error {
	err := root.attach("/")
	if err == nil {
		err = unix.Fchdir(root.fd())
	}
	if err == nil {
		err = unix.PivotRoot(".", ".") // stacks the old root on the new one
	}
	if err == nil {
		err = unix.Unmount(".", unix.MNT_DETACH)
	}
	if err != nil {
		return pivotError{fmt.Errorf("changing to a new root: %w", err)}
	}
	return os.Chdir("/")
}
