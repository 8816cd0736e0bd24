package broker

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// Duties are the kinds of call that a broker takes on.
type Duties struct {
	// Signals lets signals reach only the jail's processes.
	Signals bool
	// Metadata lets modes, owners, times, attributes and lengths change only in writable folders.
	Metadata bool
	// IP lets TCP connections reach only the jail's listeners, and lets only loopback reach those.
	IP bool
	// Unix lets connections reach only the jail's Unix sockets. With IP set and Unix not, Landlock must
	// check Unix sockets, and must also refuse every TCP connection that a command makes itself.
	Unix bool
	// Terminals gives a command the other end of a pseudo-terminal that it has made.
	Terminals bool
	// Writes is the write gate: the broker makes every change to a writable folder for the commands.
	// Their Landlock domain must allow them no such change.
	Writes bool
	// Limits lets a process set its own resource limits by its id.
	Limits bool
	// Substitutes gives commands shared memory of their own, and a place for PostgreSQL's socket. It needs Writes.
	Substitutes bool
	// Datagrams gives commands UDP sockets that can neither send nor receive. It needs Writes and IP.
	Datagrams bool
}

// A route sends one system call to its handler. Both the seccomp rules and the dispatch are made
// from the routes, so to broker another call, write a handler and add a route to the list of its duty.
// All routes of one call must have the same handler.
type route struct {
	call seccomp.Call
	// only narrows the route to calls that pass all these tests. The broker never sees the others.
	only   []seccomp.Test
	handle handler
}

func (d Duties) routes() []route {
	var routes []route
	if d.Signals {
		routes = append(routes, signalRoutes...)
	}
	if d.Metadata || d.Writes {
		routes = append(routes, modeRoutes...)
	}
	if d.Metadata {
		routes = append(routes, ownerAndTimeRoutes...)
	}
	if d.Writes {
		routes = slices.Concat(routes, openRoutes, entryRoutes, bindRoutes)
	}
	if d.Limits {
		routes = append(routes, limitRoutes...)
	}
	if d.Substitutes {
		routes = slices.Concat(routes, readingRoutes, segmentRoutes)
	}
	if d.Datagrams {
		routes = append(routes, datagramRoutes...)
	}
	if d.IP || d.Unix || d.Substitutes {
		routes = append(routes, socketRoutes...)
	}
	if d.Terminals {
		routes = append(routes, terminalRoutes...)
	}
	return routes
}

// Route adds the rules that send the calls of these duties to the listener.
func (d Duties) Route(f *seccomp.Filter) {
	for _, r := range d.routes() {
		f.On(r.call, seccomp.Notify, r.only...)
	}
}

// A handler decides a call. One that acts for the command takes these steps:
//
//  1. Copy each argument once, with [call.readMemory], [call.readString], [call.dup] or [call.open].
//  2. Confirm with [call.isWaiting] that the copies came from the right process.
//  3. Check the copies, and tell [Jail.Refused] of a refusal.
//  4. Make the call with the copies.
//
// Step 3 may come earlier, but step 2 must follow the last copy and precede step 4.
//
// No other call is handled while a handler runs. Work that can block belongs in [broker.answerLater].
type handler func(b *broker, c *call) answer

// An answer is the errno with which a call fails, zero for success, or one of the constants below.
type answer = unix.Errno

// These answers lie beyond every errno.
const (
	// continueCall has the kernel make the command's own call. The package comment says when that is safe.
	continueCall = 1 << 16
	// handlerAnswers says that the handler has answered the call itself, or will do so later.
	handlerAnswers = 1 << 17
)

// errnoOf turns the result of a call that the broker made into an answer.
func errnoOf(err error) answer {
	if err == nil {
		return 0
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return errno
	}
	return unix.EPERM
}
