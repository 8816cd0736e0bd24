package guard

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/files"
)

// openState opens the state folder. In a jail with mounts, its path on the host leads nowhere.
func openState(cfg Config) (*os.Root, error) {
	if cfg.State == nil {
		return os.OpenRoot(cfg.StatePath)
	}
	return os.OpenRoot(procPath(cfg.State))
}

// bootTime returns when the machine started, or zero if that is not known.
func bootTime() time.Time {
	var up unix.Timespec
	if unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) != nil {
		return time.Time{}
	}
	return time.Now().Add(-time.Duration(up.Nano()))
}

// handle opens a file, or a link itself, without access to its content.
func (f *rootFiles) handle(name string) (*os.File, error) {
	root := f.rootOf(name)
	if root == nil {
		return nil, fs.ErrNotExist
	}
	return files.Handle(root.Back, relative(name, root.Path))
}

func fd(f *os.File) int { return int(f.Fd()) }

// procPath names an open file for the calls that take no descriptor.
func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(fd(f)) }

// tryReadLease takes a read lease and gives it back. That fails with EAGAIN if any process has the file
// open for writing; see "Leases" in fcntl(2).
func tryReadLease(f *os.File) error {
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return err
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return err
}

// isBeingWritten reports whether some process is known to have a regular file open for writing.
func (f *rootFiles) isBeingWritten(name string) bool {
	file, err := f.reader(name)
	if err != nil {
		return false
	}
	defer closeQuietly(file)
	return isOpenForWriting(file)
}

// isOpenForWriting is [rootFiles.isBeingWritten] for a file that is open for reading.
func isOpenForWriting(f *os.File) bool { return errors.Is(tryReadLease(f), unix.EAGAIN) }
