package jail

import (
	"errors"

	"github.com/termjail/termjail/jail/internal/portforward"
)

// FailedPort returns the port of [Policy.Published] that is the cause of an error of [New], if one is.
func FailedPort(err error) (port uint16, found bool) {
	if failure, ok := errors.AsType[*portforward.PublishError](err); ok {
		return failure.Port, true
	}
	return 0, false
}
