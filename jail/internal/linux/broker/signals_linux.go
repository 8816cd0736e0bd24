package broker

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// signalRoutes are the calls that name the target of a signal in a register.
var signalRoutes = []route{
	{call: unix.SYS_KILL, handle: (*broker).kill},
	{call: unix.SYS_TKILL, handle: targetIn(0)},
	{call: unix.SYS_RT_SIGQUEUEINFO, handle: targetIn(0)},
	{call: unix.SYS_TGKILL, handle: targetIn(1)},
	{call: unix.SYS_RT_TGSIGQUEUEINFO, handle: targetIn(1)},
	// F_SETOWN names the process that gets SIGIO for a descriptor (fcntl(2)).
	{call: unix.SYS_FCNTL, only: []seccomp.Test{seccomp.Is(1, unix.F_SETOWN)}, handle: targetIn(2)},
}

// targetIn returns the handler for a call that has the target of a signal in the given argument.
func targetIn(arg int) handler {
	return func(b *broker, c *call) answer { return b.checkTarget(c, c.intArg(arg)) }
}

// checkTarget decides whether a command may signal a target, which is given as in kill(2).
func (b *broker) checkTarget(c *call, target int) answer {
	switch {
	case target == 0: // the command's own process group, which only commands can be in
		return continueCall
	case target > 0 && b.jail.Owns(target):
		return continueCall
	case target < -1 && b.jail.OwnsGroup(-target):
		return continueCall
	case errors.Is(unix.Kill(target, 0), unix.ESRCH):
		return unix.ESRCH
	}
	b.jail.Refused(c.thread(), RefusedSignal, strconv.Itoa(target))
	return unix.EPERM
}

// exitWaitMillis is how long the answer to a fatal signal waits for the target to exit.
const exitWaitMillis = 10

// kill handles kill(target, signal). It sends SIGTERM and SIGKILL itself, and waits briefly for the
// target to exit before it answers.
//
// The wait is for shells. A signal interrupts a call that the broker has not yet received (the kernel's
// Documentation/userspace-api/seccomp_filter.rst). So when a shell kills several children in a row, the
// SIGCHLD from one would make the call for the next fail with EINTR.
func (b *broker) kill(c *call) answer {
	target := c.intArg(0)
	sig := unix.Signal(c.intArg(1))
	isFatal := sig == unix.SIGTERM || sig == unix.SIGKILL
	if !isFatal || target == c.thread() {
		return b.checkTarget(c, target)
	}
	// The pidfd is opened before the check, so the signal cannot reach a later process with the same id.
	pidfd, err := unix.PidfdOpen(target, 0)
	if err != nil {
		return b.checkTarget(c, target)
	}
	a := b.checkTarget(c, target)
	if a == continueCall {
		a = errnoOf(unix.PidfdSendSignal(pidfd, sig, nil, 0))
	}
	go func() {
		defer unix.Close(pidfd)
		if a == 0 {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, exitWaitMillis)
		}
		c.answer(a)
	}()
	return handlerAnswers
}
