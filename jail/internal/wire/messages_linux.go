package wire

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/guard"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/linux/sockdiag"
	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/linux/writes"
	"github.com/termjail/termjail/jail/internal/portforward"
)

// A Spec describes the jail that the resident process is to build. Its paths are the host's.
type Spec struct {
	Plan   plan.Plan
	Layout *layout.Layout
	Guard  layout.GuardSettings
	// Family tags the jail's processes, so that the caller can kill them if the resident process dies.
	Family tree.Family

	// Env is the policy's environment for every command.
	Env []string
	// MaxMemory, in bytes, and MaxProcesses are zero for no cap.
	MaxMemory    int64
	MaxProcesses int
	// Cgroup is the folder of the cgroup that the resident process is in, if any.
	Cgroup string

	// Home is the commands' home folder.
	Home string
	// Temp is the commands' temporary folder, which is removed at the end. It is empty for a jail
	// with namespaces, which has a /tmp of its own.
	Temp string
	// Shared is like Temp, for the folder in which the guard keeps settings for git. Commands only read it.
	Shared string
	// Caches are to be mounted as overlays, whose changes are kept beneath OverlayDir.
	Caches     []Cache
	OverlayDir string

	// Terminals lists the host's terminals that are reserved for the jail.
	Terminals []string
	// Reachable lists the addresses outside the jail that commands may reach at first.
	Reachable []portforward.Opening

	// Inherited is set if mounts of another resident process come with the spec.
	Inherited *Inheritance
}

// An Inheritance describes the descriptors that a resident process gives for the one of the jail's next policy.
// They are the namespaces, the mount of the temporary folders, one overlay for each of the caches, and
// then, if there are caches, the lease on their changes. The new process is sent all but the namespaces.
type Inheritance struct {
	Namespaces int
	Caches     []Cache
	// UseTemp is set by the caller, unless the new process is to make temporary folders of its own.
	UseTemp bool
}

// A Cache is the user's folder Source, which commands see at the path Place in their home folder.
type Cache struct{ Source, Place string }

// A Readiness answers a [Spec]. If a jail with namespaces was built, a descriptor for its
// /dev/pts comes with the message.
type Readiness struct {
	// Plan is the spec's, less what the broker cannot do on this machine. NoBroker says why it cannot.
	Plan     plan.Plan
	NoBroker string
	// Overlaid has the sources of the caches that are mounted.
	Overlaid []string
	// Failure says why there is no jail. If NoNamespaces is set, a jail without them may work.
	Failure      string
	NoNamespaces bool
}

// An Op is what a [Request] asks for.
type Op int

const (
	// OpStart starts a command. The reply has its PID, or a Failure.
	OpStart Op = iota + 1
	// OpSignal sends a signal to a command's processes.
	OpSignal
	// OpKill kills a command's processes.
	OpKill
	// OpUsage asks for the Usage of a command's processes.
	OpUsage
	// OpStatus asks for the guard's Gaps, and if a path is given, for its Status.
	OpStatus
	// OpSocket asks for a new TCP socket in the jail's network namespace.
	OpSocket
	// OpWrites asks for the Writes so far in one log of a command.
	OpWrites
	// OpPauseWrites makes all changes to files wait until the next OpWrites, or for a short time.
	OpPauseWrites
	// OpLooked says that the caller has finished a [Look].
	OpLooked
	// OpInheritance asks for an [Inheritance]. It needs namespaces.
	OpInheritance
	// OpListens asks whether a command listens on a socket.
	OpListens
	// OpListenerFound answers a message with a [Listener].
	OpListenerFound
	// OpReachable sets Start.Reachable, and starts nothing.
	OpReachable
	// OpTemp asks for the mount that holds the temporary folders. It needs namespaces.
	OpTemp
	// OpTCPListeners asks for the TCPListeners of the jail's network namespace.
	OpTCPListeners
)

// A Request is what the caller sends after the [Spec].
type Request struct {
	Op Op
	// ID, unless it is zero, asks for a reply.
	ID uint64
	// Command is the one to start, signal, kill or measure. The caller chooses the number.
	Command tree.ID

	Start         Start       // for OpStart
	Signal        unix.Signal // for OpSignal
	Path          string      // for OpStatus
	AddressFamily int         // for OpSocket
	Since         time.Time   // for OpWrites
	Log           int         // for OpWrites
	Look          uint64      // for OpLooked
	Listener      Listener    // for OpListens and OpListenerFound
}

// A Listener is a socket to which a command wants to connect. The resident process asks about one that
// it does not know, since the jail's other resident processes may.
type Listener struct {
	Socket broker.SocketID
	InJail bool
}

// Start describes a command to start.
type Start struct {
	Args []string
	// Env overrides the environment of the [Spec].
	Env []string
	Dir string
	// FileCount is how many descriptors the command gets. SentFiles has the numbers of those that
	// come with the request, in order. The others are the null device.
	FileCount int
	SentFiles []int
	// OnTerminal says that the command's descriptor 0 is to be its controlling terminal.
	OnTerminal bool
	// Reachable lists the addresses outside the jail that all commands may reach from now on.
	Reachable []portforward.Opening
	// Writes has an entry for each log in which the command's changes to files are recorded.
	Writes []writes.Settings
}

// A Message is what the resident process sends: a reply if ReplyTo is set, and otherwise exactly
// one of Ready, Ending, GuardEvent, Refusal, Look, Listener and BoundPort. Guard events can come before Ready.
type Message struct {
	// ReplyTo is the ID of a request.
	ReplyTo uint64
	// Command is the one that an ending or a refusal belongs to, if that is known.
	Command tree.ID
	// Failure says why a request failed, or what was wrong when a command ended.
	Failure *Failure

	PID         int          // for OpStart
	Usage       tree.Usage   // for OpUsage
	Status      guard.Status // for OpStatus
	Gaps        []string     // for OpStatus
	Listens     bool         // for OpListens
	Inheritance *Inheritance // for OpInheritance
	// TCPListeners answers OpTCPListeners.
	TCPListeners []sockdiag.Listener
	// Descriptors counts those that come with a reply, for OpSocket, OpInheritance and OpTemp.
	Descriptors int
	// Writes answers OpWrites. LastWrites, which has those of each log, comes with a command's last Ending.
	Writes     []writes.Write
	LastWrites [][]writes.Write

	Ready      *Readiness
	Ending     *tree.Ending
	GuardEvent *guard.Event
	Refusal    *Refusal
	Look       *Look
	Listener   *Listener
	// BoundPort is a port to which a command is about to bind a socket.
	BoundPort uint16
}

// A Look is a file whose change waits until the caller has sent [OpLooked] with the ID.
type Look struct {
	ID   uint64
	File writes.Look
}

// A Refusal is a system call that the broker refused, and the path, address or process that it named.
type Refusal struct {
	Kind    broker.Refusal
	Subject string
}

// A Failure carries an error across the socket. It keeps the error's text, and whether it is one
// of the errors of package child.
type Failure struct {
	// Kind is one more than an index of startErrors, or zero.
	Kind int
	Text string
}

var startErrors = []error{child.ErrNotFound, child.ErrNotExecutable, child.ErrDir}

// NewFailure returns nil if err is nil.
func NewFailure(err error) *Failure {
	if err == nil {
		return nil
	}
	f := &Failure{Text: err.Error()}
	for i, kind := range startErrors {
		if errors.Is(err, kind) {
			f.Kind = i + 1
		}
	}
	return f
}

// Err returns the error that f carries, or nil if f is nil.
func (f *Failure) Err() error {
	if f == nil {
		return nil
	}
	return receivedError(*f)
}

type receivedError Failure

func (e receivedError) Error() string { return e.Text }

func (e receivedError) Is(target error) bool { return e.Kind > 0 && startErrors[e.Kind-1] == target }
