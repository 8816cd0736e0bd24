// Package broker decides the system calls that Landlock cannot. It receives them from a seccomp
// listener, and makes the allowed ones on the command's behalf.
//
// While a thread waits for the broker's answer, the other threads of its process can change its
// memory and its descriptors. So the broker copies the arguments, checks the copies, and makes the
// call itself with those same copies. It lets the command's own call continue only if the decision
// rests on nothing but registers, or if Landlock will check that call again. See seccomp_unotify(2),
// "Design goals; use of SECCOMP_USER_NOTIF_FLAG_CONTINUE".
//
// Start with routes_linux.go, which says which calls come here and how to add one. The handlers are
// in the files for the gate, metadata, signals, limits, connect, listen, datagram, terminal and
// substitutes. They are built from call_linux.go (receiving and answering), arguments_linux.go
// (memory and descriptors) and place_linux.go (paths).
package broker

import (
	"math"
	"net/netip"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/caps"
	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// A Refusal is the kind of call that a broker has refused.
type Refusal int

// The refusals.
const (
	RefusedIP Refusal = iota
	RefusedUnix
	RefusedMetadata
	RefusedSignal
	RefusedDatagram
	RefusedLimit
)

// A Jail tells a broker what commands may do, and is told what it refuses.
type Jail interface {
	// Writable reports whether commands may change the file at a real path.
	Writable(path string) bool
	// LeadsToGrant reports whether commands may not read a folder, but may read something beneath it.
	LeadsToGrant(path string) bool
	// Substitutes is called once, and only for the duty of that name.
	Substitutes() Substitutes
	// Owns reports whether a process or thread is in the jail.
	Owns(pid int) bool
	// PIDs lists the jail's processes.
	PIDs() []int
	// OwnsGroup reports whether a process group is in the jail.
	OwnsGroup(group int) bool
	// Opens reports whether commands may connect to an address outside the jail, and to which of its ports
	// they are then connected.
	Opens(to netip.AddrPort) (port uint16, isOpen bool)
	// Binds is called before a command binds a socket to a port other than 0, and only for the duty Writes.
	// The command can still change the port, so no guard may rely on it.
	Binds(port uint16)
	// Refused is called before the thread that was refused gets its error. The subject is the
	// address, path or process id that the thread named.
	Refused(thread int, what Refusal, subject string)
}

// maxBlocked bounds the threads that wait in a call for commands.
const maxBlocked = 256

// A broker is the state that the handlers share. Handlers run one at a time, on one thread.
type broker struct {
	duties Duties
	jail   Jail
	// gate is nil without the duty Writes.
	gate Gate
	// substitutes is zero without the duty Substitutes.
	substitutes Substitutes
	// blocked is a semaphore that counts the threads of [broker.answerLater].
	blocked chan struct{}

	listeners *Listeners
	threads   threadCache
	placement placement
}

// Serve answers the calls that arrive at a seccomp listener, for as long as the process lives. The
// listener's filter must have got its rules from d.Route. gate is needed only for the duty Writes.
// If the broker fails, the channel yields why.
func Serve(listener int, d Duties, jail Jail, gate Gate, listeners *Listeners) <-chan error {
	b := &broker{duties: d, jail: jail, blocked: make(chan struct{}, maxBlocked), threads: threadCache{}}
	b.listeners = listeners
	if d.Writes {
		b.gate = gate
	}
	if d.Substitutes {
		b.substitutes = jail.Substitutes()
	}
	wakeOnSameCPU(listener)
	return onOwnThread(func() error { return b.serve(listener) })
}

func (b *broker) serve(listener int) error {
	handlers := map[seccomp.Call]handler{}
	for _, r := range b.duties.routes() {
		handlers[r.call] = r.handle
	}
	if err := prepareThread(); err != nil {
		return err
	}
	// The gate takes on each command's umask and working folder, which threads otherwise share.
	if b.gate != nil {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return os.NewSyscallError("unshare", err)
		}
	}
	for {
		c, err := b.receive(listener)
		if err != nil {
			return err
		}
		if a := b.handle(handlers[seccomp.Call(c.Number)], c); a != handlerAnswers {
			c.answer(a)
		}
	}
}

func (b *broker) handle(h handler, c *call) answer {
	if b.gate != nil {
		b.gate.Enter()
		defer b.gate.Leave()
	}
	return h(b, c)
}

// answerLater has a call answered by work that may block, on a thread of its own. It calls release
// after the work, and before the call is answered.
func (b *broker) answerLater(c *call, release func(), work func() answer) answer {
	select {
	case b.blocked <- struct{}{}:
	default:
		release()
		return unix.EAGAIN
	}
	onOwnThread(func() error {
		defer func() { <-b.blocked }()
		a := errnoOf(prepareThread())
		if a == 0 {
			a = work()
		}
		release()
		if a != handlerAnswers {
			c.answer(a)
		}
		return nil
	})
	return handlerAnswers
}

// prepareThread readies the calling thread to act for commands. It drops the thread's capabilities, so
// that it has no more rights over files and sockets than they do. It also blocks the thread's signals,
// since those that the Go runtime sends would interrupt its calls.
func prepareThread() error {
	if err := caps.KeepPtrace(); err != nil {
		return err
	}
	allSignals := unix.Sigset_t{Val: [16]uint64{math.MaxUint64}}
	return unix.PthreadSigmask(unix.SIG_BLOCK, &allSignals, nil)
}

// onOwnThread runs f on a thread that ends with it, so f may change the thread for good.
func onOwnThread(f func() error) <-chan error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		done <- f()
	}()
	return done
}
