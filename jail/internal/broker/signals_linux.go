package broker

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/seccomp"
)

func addSignalHandlers(all map[seccomp.Call]handler) {
	target := func(arg int) handler {
		return func(b *broker, c *call) answer { return b.signal(c, c.int(arg)) }
	}
	all[unix.SYS_KILL] = target(0)
	all[unix.SYS_TKILL] = target(0)
	all[unix.SYS_RT_SIGQUEUEINFO] = target(0)
	all[unix.SYS_TGKILL] = target(1)
	all[unix.SYS_RT_TGSIGQUEUEINFO] = target(1)
	all[unix.SYS_FCNTL] = target(2) // F_SETOWN names who gets SIGIO
}

// signal judges a target as kill(2) takes it.
func (b *broker) signal(c *call, pid int) answer {
	switch {
	case pid == 0, // the caller's own group, in a session that the jail began
		pid > 0 && b.jail.Owns(pid),
		pid < -1 && b.jail.OwnsGroup(-pid):
		return proceed
	case errors.Is(unix.Kill(pid, 0), unix.ESRCH):
		return unix.ESRCH
	}
	b.jail.Refused(c.thread(), RefusedSignal, strconv.Itoa(pid))
	return unix.EPERM
}
