package harness

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	// on-small-disk DIR PROGRAM ARG... runs in a mount namespace of its own.
	Register("on-small-disk", func(args []string) error {
		if err := unix.Mount("tmpfs", args[0], "tmpfs", 0, "size=256k"); err != nil {
			return err
		}
		return unix.Exec(args[1], args[1:], os.Environ())
	})
}

// ServeOnSmallDisk starts a server that sees a 256 KiB disk mounted at dir. It also returns the path by
// which the test reaches that disk.
func (w *World) ServeOnSmallDisk(dir string, flags ...string) (s *Server, disk string) {
	w.t.Helper()
	if !w.Machine.Namespaces {
		SkipMissing(w.t, "namespaces")
	}
	cmd := w.Command(ChildPath(), append([]string{"on-small-disk", dir, w.Binary}, w.Flags(flags...)...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	s = w.Start(cmd)
	s.Handshake()
	return s, fmt.Sprintf("/proc/%d/root%s", s.PID(), dir)
}
