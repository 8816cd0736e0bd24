package broker

import (
	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// lockRoutes has flock(2), where it does not wait. Such a lock lasts until the last copy of its descriptor
// is closed, and a command can lock and close a file before the gate has closed its own copy. Handlers
// run one at a time, so by the time of this one that copy is gone.
var lockRoutes = []route{
	{
		call:   unix.SYS_FLOCK,
		only:   []seccomp.Test{seccomp.HasAny(1, unix.LOCK_NB)},
		handle: func(_ *broker, c *call) answer { return errnoOf(c.flock()) },
	},
}

// flock handles flock(fd, operation).
func (c *call) flock() error {
	fd, err := c.dup(c.intArg(0))
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if !c.isWaiting() {
		return unix.ESRCH
	}
	return unix.Flock(fd, c.intArg(1))
}
