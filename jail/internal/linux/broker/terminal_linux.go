package broker

import (
	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

var terminalRoutes = []route{
	{call: unix.SYS_IOCTL, only: []seccomp.Test{seccomp.Is(1, unix.TIOCGPTPEER)}, handle: (*broker).openPeer},
}

// openPeer handles ioctl(master, TIOCGPTPEER, flags), which opens the other end of a pseudo-terminal
// (ioctl_tty(2)). Landlock would refuse that, since it cannot tell a command's terminals in /dev/pts
// from the user's. Holding the master end shows that this terminal is the command's own.
func (b *broker) openPeer(c *call) answer {
	master, err := c.dup(c.intArg(0))
	if err != nil {
		return errnoOf(err)
	}
	defer unix.Close(master)
	if !c.isWaiting() {
		return unix.ESRCH
	}
	asked := c.intArg(2)
	peer, err := peerOf(master, asked)
	if err != nil {
		return errnoOf(err)
	}
	defer unix.Close(peer)
	return c.answerWithDescriptor(peer, asked&unix.O_CLOEXEC)
}

// peerOf opens the other end of a pseudo-terminal, with the flags that a command has asked for.
func peerOf(master, asked int) (int, error) {
	// The terminal must not become this process's controlling terminal, nor pass to what it starts.
	flags := asked&(unix.O_ACCMODE|unix.O_NONBLOCK) | unix.O_NOCTTY | unix.O_CLOEXEC
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, uintptr(flags))
	if errno != 0 {
		return -1, errno
	}
	return int(peer), nil
}
