package jail

import (
	"errors"
	"time"

	"github.com/termjail/termjail/jail/internal/portforward"
)

// FailedPort returns the port of [Policy.Published] that is the cause of an error of [New], if one is.
func FailedPort(err error) (port uint16, found bool) {
	if failure, ok := errors.AsType[*portforward.PublishError](err); ok {
		return failure.Port, true
	}
	return 0, false
}

// A Listener is a TCP port on which a command listens.
type Listener struct {
	Port uint16
	// Since is when the command bound the socket. Without the write gate, it is when [Jail.Unpublished]
	// first found the socket.
	Since time.Time
}

// Unpublished returns, sorted by port, the listeners that the host does not reach, and would once their
// ports were published. It returns none for a jail that shares the host's loopback.
//
// It leaves out the ports that isKnown selects, and those that the kernel has chosen for a command that asked
// for port 0. Without the write gate, it leaves out all those from which the kernel chooses.
func (j *Jail) Unpublished(isKnown func(port uint16) bool) []Listener {
	if b, ok := j.currentBackend().(loopbackBackend); ok {
		return b.unpublished(isKnown)
	}
	return nil
}

// CheckPublish returns the error with which publishing a port would fail now, or nil. It listens on the
// host's port for a moment.
func CheckPublish(port uint16) error { return portforward.CheckFree(port) }
