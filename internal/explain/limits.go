package explain

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/termjail/termjail/jail"
)

// TimedOut is the note for a command that outlived the user's timeout.
func TimedOut(after time.Duration) string {
	return KilledAfter(after) + " The user can allow more time by " + timeout.raised() + "."
}

// HitMaxTimeout is the note for a command that outlived the longest timeout that a call may ask for.
func HitMaxTimeout(after time.Duration) string {
	return KilledAfter(after) + " No call may ask for more; the user can allow it by " + maxTimeout.raised() + "."
}

// HitOnlyTimeout is [HitMaxTimeout] for a profile in which the usual timeout is also the longest.
func HitOnlyTimeout(after time.Duration) string {
	return KilledAfter(after) + " No call may ask for more; the user can allow it by " + timeout.raised() +
		", and a higher " + maxTimeout.name() + " if that is given."
}

// KilledAfter is the note for a command that outlived a timeout which the call itself chose.
func KilledAfter(d time.Duration) string {
	return fmt.Sprintf("The command and all that it started were killed after the timeout of %g s.", d.Seconds())
}

// WillBeKilled is the note for processes that a command has left running, and that have so much of its
// timeout left.
func WillBeKilled(timeout, left time.Duration, backgroundHelps bool) string {
	note := fmt.Sprintf("What the command has left running will be killed in %.0f s, at its timeout of %g s.",
		max(left, 0).Seconds(), timeout.Seconds())
	if backgroundHelps {
		note += " To keep a server running, start it with background and no timeout_secs."
	}
	return note
}

// JobTimedOut tells of a job that was killed while no call waited for it.
func JobTimedOut(id, command string) string {
	return fmt.Sprintf("Job %s has reached its timeout, so all that it started was killed: %q.", id, command)
}

// JobHitLimit is like [JobTimedOut], for the caps on memory and processes.
func JobHitLimit(id, command string) string {
	return fmt.Sprintf("Job %s has reached the cap on memory or processes, so it was killed: %q.", id, command)
}

// OutputDropped is the note for a stream of which only the first stored bytes and the end were kept.
// limit is the user's limit on one stream, or zero for none.
func OutputDropped(stream string, stored, limit int64) string {
	text := fmt.Sprintf("Only the first %s and the end of %s are stored. ", Size(stored), stream)
	if limit == 0 || stored < limit {
		return text + "There was no room on disk for more."
	}
	return text + "Redirect it to a file to keep it all, or the user can have more stored by " +
		maxOutput.raised() + "."
}

// limitNote is the note for a command that reached the cap on memory or on processes. For any other
// guarantee it returns "".
func (e *Explainer) limitNote(reached jail.Guarantee) string {
	memoryScope := "which all commands and the files in /tmp share"
	processScope := "processes and threads, which all commands share"
	switch runtime.GOOS {
	case "windows":
		memoryScope = "which each command has"
		processScope = "processes, which each command has"
	case "darwin":
		memoryScope = "which all commands share"
		processScope = "processes, which all commands share"
	}
	switch reached {
	case jail.Memory:
		return fmt.Sprintf("The jail stopped the command at the memory cap of %s, %s. The user can allow more by %s.",
			Size(e.Policy.MaxMemory), memoryScope, maxMemory.raised())
	case jail.Processes:
		return fmt.Sprintf("The command reached the jail's cap of %d %s. The user can allow more by %s.",
			e.Policy.MaxProcesses, processScope, maxProcesses.raised())
	default:
		return ""
	}
}

// Size words a number of bytes, such as "12 bytes" or "1.5 MiB".
func Size(n int64) string {
	if n == 1 {
		return "1 byte"
	}
	value := float64(n)
	unit := "bytes"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if value < 1024 {
			break
		}
		value /= 1024
		unit = larger
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + unit
}
