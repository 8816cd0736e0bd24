package broker

// Without namespaces, commands share /dev/shm, /tmp and System V IPC with the user's programs, and may use
// none of them. The duty Substitutes answers the calls that common programs make there with things of the
// jail's own. No handler of this duty opens or changes what the call names.

import (
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/seccomp"
	"github.com/termjail/termjail/jail/internal/linux/shm"
)

// Substitutes are what commands get in place of the machine's own.
type Substitutes struct {
	Memory *shm.Store
	// Temp is the real path of the commands' temporary folder.
	Temp string
	// EmptyFolder is the path of a folder that commands cannot change.
	EmptyFolder string
}

// The only flags with which opening for reading comes to the broker.
const (
	// sharedReadFlags are those of shm_open(3).
	sharedReadFlags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	// parentReadFlags are those with which Bun opens a folder. opendir(3) adds O_NONBLOCK.
	parentReadFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
)

var readingRoutes = []route{readingRoute(sharedReadFlags), readingRoute(parentReadFlags)}

func readingRoute(flags uint32) route {
	const workingFolder = unix.AT_FDCWD & (1<<32 - 1)
	return gateRoute(unix.SYS_OPENAT, pathInDir, (*broker).open, seccomp.Is(0, workingFolder), seccomp.Is(2, flags))
}

// openSubstitute answers an open call that has a substitute. It returns nil for any other.
func (b *broker) openSubstitute(c *call, name string, o opening) error {
	if !b.duties.Substitutes {
		return nil
	}
	if file, isShared := b.sharedFile(name); isShared {
		return b.openSharedFile(c, file, o)
	}
	if o.flags == parentReadFlags && strings.HasSuffix(name, "/") && b.jail.LeadsToGrant(path.Clean(name)) {
		return b.openEmptyFolder(c, o)
	}
	if o.has(unix.O_CREAT | unix.O_EXCL) {
		c.removeStaleLock(name)
	}
	return nil
}

// openEmptyFolder answers for a folder above the workspace. Bun 1.3 and older list each of those, with a slash
// at the end of its path, and give up if one is refused. Landlock could allow that only for all beneath it too.
func (b *broker) openEmptyFolder(c *call, o opening) error {
	fd, err := unix.Open(b.substitutes.EmptyFolder, parentReadFlags, 0)
	if err != nil {
		return errContinue
	}
	return c.handOver(fd, o, nothingPinned)
}
