package explain

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"
)

// NotPublished says that the user cannot reach a port on which a job listens, and how to ask for that.
func (e *Explainer) NotPublished(port uint16) string {
	return unreachable(port) + " yet. " + e.advise("it", publish, strconv.Itoa(int(port)))
}

// CannotPublish takes the place of [Explainer.NotPublished] if publishing would fail with an error.
func CannotPublish(port uint16, cause error) string {
	if errors.Is(cause, syscall.EADDRINUSE) {
		return unreachable(port) + ": another program has that port on the user's side, and the browser would " +
			"show that one. " + useAnotherPort + " Or ask the user to stop theirs, and then call read_job."
	}
	return fmt.Sprintf("%s, as termjail cannot open that port on the user's side (%v). %s",
		unreachable(port), errors.Unwrap(cause), useAnotherPort)
}

// AllowedNotPublished takes the place of [Explainer.NotPublished] for a port that cannot be published, because
// the user has allowed commands to reach their own port of that number.
func AllowedNotPublished(port uint16) string {
	return unreachable(port) + ": that port is set aside for a server of the user's (" + allowPort.name() + "). " +
		useAnotherPort
}

const useAnotherPort = "To show it to the user, start the server on another port."

func unreachable(port uint16) string {
	return fmt.Sprintf("A job listens on port %d in the jail, and the user's browser cannot reach it", port)
}
