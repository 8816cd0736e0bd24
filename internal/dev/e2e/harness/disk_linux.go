package harness

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	// on-small-disk DIR KIB PROGRAM ARG... runs in a mount namespace of its own.
	Register("on-small-disk", func(args []string) error {
		if err := unix.Mount("tmpfs", args[0], "tmpfs", 0, "size="+args[1]+"k"); err != nil {
			return err
		}
		return unix.Exec(args[2], args[2:], os.Environ())
	})
}

// ServeOnSmallDisk starts a server that sees a disk of so many KiB mounted at dir. It also returns the path by
// which the test reaches that disk.
func (w *World) ServeOnSmallDisk(dir string, kib int, flags ...string) (s *Server, disk string) {
	w.t.Helper()
	if !w.Machine.Namespaces {
		SkipMissing(w.t, "namespaces")
	}
	args := []string{"on-small-disk", dir, strconv.Itoa(kib), w.Binary}
	cmd := w.Command(ChildPath(), append(args, w.Flags(flags...)...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	s = w.Start(cmd)
	s.Handshake()
	return s, fmt.Sprintf("/proc/%d/root%s", s.PID(), dir)
}
