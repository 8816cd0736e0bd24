package guard

import (
	"maps"
	"slices"
)

// An Event is something that the guard did about a command's change. It is plain data, as is
// [Status], because both are sent between processes.
type Event struct {
	Kind         EventKind
	Path, Detail string
	// Command is the tag of the command that made the change, or 0 if that is not known.
	Command uint32
}

// EventKind tells events apart.
type EventKind int

const (
	// MovedAside means that a protected file appeared at Path, and is now at Detail.
	MovedAside EventKind = iota + 1
	// Reverted means that Path was put back. The changed version, if any, is at Detail.
	Reverted
	// ConfigRefused means that the git settings in Detail were kept out of Path.
	ConfigRefused
	// Hidden means that a secret file appeared at Path, and is hidden from now on.
	Hidden
	// Diverged means that git has staged another version of the protected or secret file Path, and the real
	// file stays as it was. Detail is a clause that says what commands see there.
	Diverged
	// Switched means that Path has followed git to one of the user's own branches.
	Switched
	// Held means that a change to Path waits for the user under the id in Detail. If the id is gone
	// from the store, it has been answered, or a later event has a new one.
	Held
	// StandInRefused means that git was kept from storing the stand-in of the secret file Path.
	StandInRefused
	// StandInCopied means that a command has written a stand-in to the file Path.
	StandInCopied
	// SecretStaged means that git has staged the secret file Path, which no mask kept it from.
	SecretStaged
	// Exposed means that the secret file Path had no mask for a moment while commands were running.
	Exposed
)

// Status is how a path is guarded.
type Status int

const (
	// Ordinary paths are not guarded.
	Ordinary Status = iota
	// Secret paths can be neither read nor written.
	Secret
	// Protected paths cannot be changed.
	Protected
	// Pinned folders cannot be renamed or removed.
	Pinned
)

// A gapList collects sentences for the user on what keeps the guard from doing all that it should.
type gapList struct {
	statePath string
	texts     map[string]bool
}

func (l *gapList) add(text string) { l.texts[text] = true }

// noteWrite takes the outcome of a write to the state folder. A failure is a gap, and stops nothing.
func (l *gapList) noteWrite(err error) {
	if err != nil {
		l.add("writing to " + l.statePath + " failed, so files may not be put back or stay hidden after a restart")
	}
}

func (l *gapList) sorted() []string { return sortedKeys(l.texts) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
