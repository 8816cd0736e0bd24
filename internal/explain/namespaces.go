package explain

// These notes are for what fails on Linux only because the jail has no namespaces.

import (
	"slices"
	"strings"

	"github.com/termjail/termjail/jail"
)

// namespaceErrors lists what programs print. A line must have one of the subjects, and one of the
// failures if there are any. The phrases are in lower case.
var namespaceErrors = []struct {
	subjects, failures []string
	cause              string
}{
	{
		subjects: []string{"unable to open socket file", "could not self-attach to current vm"},
		cause: "Nothing can attach to a JVM in this jail, because the socket for that is always in /tmp. " +
			"An agent such as Mockito's can be loaded with -javaagent instead.",
	},
	{
		subjects: []string{"semget", "semaphore", "msgget", "message queue", "mq_open"},
		failures: []string{"function not implemented", "enosys"},
		cause:    "This jail has no System V semaphores and no message queues.",
	},
	{
		subjects: []string{"shmget", "shared memory segment", "create share memory"},
		failures: []string{"function not implemented", "enosys"},
		cause:    noSharedMemory,
	},
	{subjects: []string{"_multiprocessing.semlock("}, cause: noSharedMemory},
}

const noSharedMemory = "Without the write gate, this jail has no shared memory or semaphores."

func (d *diagnosis) explainNamespaces(l line) string {
	for _, known := range namespaceErrors {
		hasFailed := len(known.failures) == 0 || l.has(known.failures...)
		isProvided := known.cause == noSharedMemory && d.HasGate
		if !l.has(known.subjects...) || !hasFailed || isProvided {
			continue
		}
		if wayOut := d.howToGetFullJail(); wayOut != "" {
			return known.cause + wayOut
		}
	}
	return ""
}

func (e *Explainer) datagramNote() string {
	return "The jail refused UDP. To other machines, that takes " + network.name() + " on. " +
		"Without it, this jail has no UDP on localhost either." + e.howToGetFullJail()
}

// howToGetFullJail returns sentences that begin with a space, or "" for a jail that lacks no namespaces.
func (e *Explainer) howToGetFullJail() string {
	const better = " The full jail has no such limit. "
	if e.NamespacesFix == nil {
		return ""
	}
	switch fix := e.NamespacesFix(); {
	case fix == "":
		return ""
	case slices.Contains(e.Policy.Without, jail.Namespaces):
		return better + "The user gets it by leaving namespaces out of --without, and on Ubuntu by also running " +
			Command("setup") + " with sudo."
	default:
		return better + "Tell the user: " + strings.ReplaceAll(fix, "\n ", "")
	}
}
