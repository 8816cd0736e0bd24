// Package resident is the long-lived process that holds a Linux jail. It builds the jail around
// itself, starts the commands, and runs the guard and the broker. Nothing in this package runs
// in the caller, which reaches it only through package wire.
//
// Any executable that links this package becomes the resident process when it is started under
// the name [wire.ResidentName]. That happens in init, so the package must not import anything
// that is slow to initialise.
//
// Start at run in resident_linux.go. The launch sequence is setUp in setup_linux.go, and a
// command gets its confinement from the thread in spawner_linux.go.
package resident

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/termjail/termjail/jail/internal/guard"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/portforward"
	"github.com/termjail/termjail/jail/internal/tempdir"
	"github.com/termjail/termjail/jail/internal/wire"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == wire.ResidentName {
		os.Exit(run())
	}
}

// A resident is the state of the process. The process outlives its caller just long enough to
// kill the commands and to restore protected files. With namespaces it is their PID 1, so that
// if it dies itself, the kernel kills the rest.
type resident struct {
	spec *wire.Spec
	conn *wire.Conn
	// env is the environment that every command starts from.
	env     []string
	devNull *os.File

	rootFS     *rootFS // nil without namespaces
	overlays   overlays
	guard      *guard.Guard
	gate       *guard.Gate // nil without the write gate
	supervisor *tree.Supervisor
	spawner    *spawner
	writes     writeTracking
	listeners  broker.Listeners
	// substitutes is zero unless the broker has the duty of that name.
	substitutes broker.Substitutes
	// foundListeners gets the answers about the listeners of the jail's other resident processes.
	foundListeners chan wire.Listener
	// brokerFailed is nil if there is no broker.
	brokerFailed <-chan error
	// reachable has the addresses outside the jail to which the broker lets commands connect.
	reachable atomic.Pointer[[]portforward.Opening]
}

// run is the process's main function, and returns its exit status.
func run() int {
	conn, err := wire.NewConn(wire.ResidentFD)
	if err != nil {
		return 1
	}
	spec, err := wire.Receive[wire.Spec](conn)
	if err != nil {
		return 1
	}
	releaseTemp := tempdir.Hold(spec.Temp)
	defer releaseTemp()
	defer tempdir.Remove(spec.Shared)
	r := &resident{spec: spec, conn: conn}
	r.trackWrites()
	r.shareListeners()

	var ready wire.Readiness
	if err := r.setUp(&ready); err != nil {
		ready.Failure = err.Error()
		r.send(&wire.Message{Ready: &ready})
		return 1
	}
	if r.rootFS != nil {
		r.send(&wire.Message{Ready: &ready}, int(r.rootFS.devPts.Fd()))
	} else {
		r.send(&wire.Message{Ready: &ready})
	}

	hungUp := make(chan struct{})
	go func() {
		r.serve()
		close(hungUp)
	}()
	var brokerErr error
	select {
	case <-hungUp:
	case brokerErr = <-r.brokerFailed:
	}

	// The commands go first, so that nothing changes a protected file after the guard's last look.
	r.supervisor.Shutdown()
	r.gate.Close()
	guardErr := r.guard.Close()
	if err := errors.Join(brokerErr, guardErr); err != nil {
		fmt.Fprintln(os.Stderr, wire.ResidentName+":", err)
		return 1
	}
	return 0
}

// send ignores a failure, which means that the caller has gone: serve finds that out.
func (r *resident) send(m *wire.Message, fds ...int) { _ = wire.Send(r.conn, m, fds...) }
