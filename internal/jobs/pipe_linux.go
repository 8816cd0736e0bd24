package jobs

import (
	"os"

	"golang.org/x/sys/unix"
)

// openPipe returns a pipe of which our end does not block. Unlike os.Pipe, it
// puts neither end in the runtime's poller.
func openPipe() (ours, theirs *os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	ours, theirs = os.NewFile(uintptr(fds[0]), "|0"), os.NewFile(uintptr(fds[1]), "|1")
	if _, err := unix.FcntlInt(uintptr(fds[0]), unix.F_SETFL, unix.O_NONBLOCK); err != nil {
		_, _ = ours.Close(), theirs.Close()
		return nil, nil, os.NewSyscallError("fcntl", err)
	}
	return ours, theirs, nil
}

// growPipe makes a pipe hold one read. A larger one falls out of the cache.
func growPipe(fd uintptr) {
	_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, readSize) // a small pipe is only slower
}
