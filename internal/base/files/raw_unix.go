//go:build unix

package files

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// A Raw is a file that is open for reading. Opening and closing one costs much less than with an
// [os.File], which matters when thousands are read.
type Raw struct{ fd int }

// OpenRaw opens an entry of dir for reading, unless it is a link. The name must have only one part.
func OpenRaw(dir *os.File, name string) (Raw, error) {
	for {
		n, err := unix.Openat(fd(dir), name, purposeFlags[Reading]|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if !errors.Is(err, unix.EINTR) {
			return Raw{n}, err
		}
	}
}

// Stat describes the file. It sets only Mode, Size, and the ID without its Born.
func (r Raw) Stat() (Info, error) {
	var s unix.Stat_t
	err := unix.Fstat(r.fd, &s)
	//nolint:unconvert,nolintlint // the types differ between systems
	return Info{ID: ID{Device: uint64(s.Dev), Inode: s.Ino}, Mode: UnixMode(uint32(s.Mode)), Size: s.Size}, err
}

// Read implements [io.Reader].
func (r Raw) Read(p []byte) (int, error) {
	for {
		switch n, err := unix.Read(r.fd, p); {
		case errors.Is(err, unix.EINTR):
		case n == 0 && len(p) > 0:
			return 0, io.EOF
		default:
			return max(n, 0), err
		}
	}
}

// Close closes the file. It must be called exactly once.
func (r Raw) Close() { _ = unix.Close(r.fd) }
