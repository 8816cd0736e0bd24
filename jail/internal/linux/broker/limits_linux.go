package broker

import (
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// limitRoutes has the call that can set the resource limits of a process which it names. The filter must decide
// first the calls that only read a limit, and those for a limit that no command may set.
var limitRoutes = []route{
	{call: unix.SYS_PRLIMIT64, only: []seccomp.Test{seccomp.IsNot(0, 0)}, handle: (*broker).setLimit},
}

// setLimit handles prlimit(pid, ...), and allows it for the calling process. That cannot lose its id meanwhile.
// Any other process can, and prlimit takes no pidfd, so the call could reach a later process with the same id.
func (b *broker) setLimit(c *call) answer {
	target := c.intArg(0)
	if target == c.thread() || target == c.process() {
		return continueCall
	}
	b.jail.Refused(c.thread(), RefusedLimit, strconv.Itoa(target))
	return unix.EPERM
}
