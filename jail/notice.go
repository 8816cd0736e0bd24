package jail

import (
	"slices"
	"sync"

	"github.com/termjail/termjail/jail/internal/guard"
)

// A Notice is something that the jail blocked or undid, and knows of for
// certain. Most refusals come straight from the kernel and leave no notice;
// [Jail.Access] helps to explain those.
type Notice struct {
	Kind NoticeKind
	// Subject is the path, address or process id concerned. A command chose
	// it, so it may hold any bytes.
	Subject string
	// Detail depends on Kind.
	Detail string
}

// NoticeKind tells notices apart. Later versions may add kinds.
type NoticeKind int

const (
	// MovedAside means that a protected file appeared at Subject, and is now at Detail.
	MovedAside NoticeKind = iota + 1
	// Reverted means that the protected file Subject was changed and has been put back.
	// The changed version is at Detail, unless the file was deleted.
	Reverted
	// ConfigRefused means that the git settings listed in Detail are not known to be
	// harmless, and were kept out of the config file Subject.
	ConfigRefused
	// Hidden means that a secret file appeared at Subject, and is hidden from now on.
	Hidden
	// Diverged means that git has staged another version of the protected or secret file
	// Subject, which stays as it was. Detail is a clause that says what commands see.
	Diverged
	// NetworkBlocked means that a connection to the IP address Subject was refused.
	NetworkBlocked
	// SocketBlocked means that a connection to the unix socket Subject was refused.
	SocketBlocked
	// WriteBlocked means that a change to the mode, owner, times or attributes of
	// Subject was refused.
	WriteBlocked
	// SignalBlocked means that a signal to the process Subject, outside the jail, was
	// refused.
	SignalBlocked
	// Switched means that the protected file Subject has been changed or removed, to be
	// as one of the user's own branches has it.
	Switched
	// Held means that a change to the protected file Subject is not in effect, and waits for the
	// user's answer under the id in Detail. While a command runs, a later notice may bring a new id
	// that replaces this one.
	Held
	// DatagramBlocked means that UDP to or at the address Subject was refused, in a jail without namespaces.
	DatagramBlocked
	// StandInRefused means that git was kept from storing the stand-in of the secret file Subject.
	StandInRefused
	// StandInCopied means that a command has written the stand-in of a secret file to the file Subject.
	StandInCopied
	// SecretStaged means that git has staged the secret file Subject, in a jail that cannot hide it.
	SecretStaged
	// LimitBlocked means that another process was kept from setting a resource limit of the process Subject.
	LimitBlocked

	// exposed is never returned as a notice; see [Jail.ExposedSecrets].
	exposed NoticeKind = -1
)

var guardNoticeKinds = map[guard.EventKind]NoticeKind{
	guard.MovedAside:     MovedAside,
	guard.Reverted:       Reverted,
	guard.ConfigRefused:  ConfigRefused,
	guard.Hidden:         Hidden,
	guard.Diverged:       Diverged,
	guard.Switched:       Switched,
	guard.Held:           Held,
	guard.StandInRefused: StandInRefused,
	guard.SecretStaged:   SecretStaged,
	guard.Exposed:        exposed,
	guard.StandInCopied:  StandInCopied,
}

func guardNotice(e guard.Event) Notice {
	return Notice{Kind: guardNoticeKinds[e.Kind], Subject: e.Path, Detail: e.Detail}
}

// maxNotices bounds a [noticeQueue]. Later notices are dropped. Those of kind [Held] are counted apart.
const maxNotices = 64

// A noticeQueue holds distinct notices until they are taken.
type noticeQueue struct {
	mu      sync.Mutex
	pending []Notice
	held    []Notice
	// exposed holds the subjects of the notices of that kind, which are never taken.
	exposed []string
}

func (q *noticeQueue) add(n Notice) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case n.Kind == Held:
		q.addHeld(n)
	case n.Kind == exposed:
		if len(q.exposed) < maxExposed && !slices.Contains(q.exposed, n.Subject) {
			q.exposed = append(q.exposed, n.Subject)
		}
	case len(q.pending) < maxNotices && !slices.Contains(q.pending, n):
		q.pending = append(q.pending, n)
	}
}

// maxExposed bounds the paths that [Jail.ExposedSecrets] returns.
const maxExposed = 1000

func (q *noticeQueue) exposedPaths() []string {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.exposed)
}

// addHeld never drops the new notice, whose id may have replaced the earlier ones. To make room it
// keeps one notice for each id, and then drops the oldest.
func (q *noticeQueue) addHeld(n Notice) {
	if slices.Contains(q.held, n) {
		return
	}
	if len(q.held) == maxNotices {
		q.held = slices.CompactFunc(q.held, func(a, b Notice) bool { return a.Detail == b.Detail })
	}
	if len(q.held) == maxNotices {
		q.held = slices.Delete(q.held, 0, 1)
	}
	q.held = append(q.held, n)
}

func (q *noticeQueue) take() []Notice {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := slices.Concat(q.pending, q.held)
	q.pending = nil
	q.held = nil
	return taken
}
