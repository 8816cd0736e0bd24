package jail

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/wire"
)

// startCommand has the resident process start a command.
func (r *residentClient) startCommand(spec *commandSpec, progress *progress) (processTree, error) {
	if len(spec.files) > wire.MaxFiles {
		return nil, fmt.Errorf("a command can be given at most %d files", wire.MaxFiles)
	}
	start := wire.Start{
		Args:       spec.args,
		Env:        slices.Concat(r.forwarder.ProxyEnv(), spec.env),
		Dir:        spec.dir,
		FileCount:  len(spec.files),
		OnTerminal: spec.terminal != nil,
	}
	r.forwarder.SyncHostPorts()
	if r.spec.Plan.OfflineOnHostNetwork() {
		start.Reachable = r.forwarder.Reachable()
		r.group.shareReachable(r, start.Reachable)
	}
	var fds []int
	for i, f := range spec.files {
		if f != nil {
			start.SentFiles = append(start.SentFiles, i)
			fds = append(fds, int(f.Fd())) // Fd also makes the file blocking, as programs expect
		}
	}

	id, err := r.addCommand(progress)
	if err != nil {
		return nil, err
	}
	start.Writes = r.followWrites(id, progress.writes)
	started, err := r.call(&wire.Request{Op: wire.OpStart, Command: id, Start: start}, fds...)
	if err != nil {
		progress.writes.end(nil, nil)
		r.removeCommand(id)
		return nil, err
	}
	return &linuxTree{resident: r, id: id, done: progress.done, firstPID: started.PID}, nil
}

// addCommand registers a command before it starts, since its ending may arrive before the reply.
func (r *residentClient) addCommand(progress *progress) (id tree.ID, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.commands == nil {
		return 0, errJailDied
	}
	// An ID has only 32 bits, so the numbers come round again. Zero means no command.
	for id == 0 || r.commands[id] != nil {
		r.lastID++
		id = tree.ID(r.lastID)
	}
	r.commands[id] = progress
	return id, nil
}

func (r *residentClient) removeCommand(id tree.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.commands, id)
}

// A linuxTree is the [processTree] of a command in a resident process.
type linuxTree struct {
	resident *residentClient
	id       tree.ID
	// done is closed when the last process is gone.
	done     <-chan struct{}
	firstPID int
}

func (t *linuxTree) pid() int { return t.firstPID }

func (t *linuxTree) signal(sig os.Signal) error {
	number, ok := sig.(unix.Signal)
	if !ok {
		return fmt.Errorf("sending %v: %w", sig, errors.ErrUnsupported)
	}
	return wire.Send(t.resident.conn, &wire.Request{Op: wire.OpSignal, Command: t.id, Signal: number})
}

func (t *linuxTree) kill() {
	go t.resident.killProcessUnless(t.done)
	// Sending fails only if the jail has died, and its commands with it.
	_ = wire.Send(t.resident.conn, &wire.Request{Op: wire.OpKill, Command: t.id})
}

func (t *linuxTree) usage() Usage {
	answer, err := t.resident.call(&wire.Request{Op: wire.OpUsage, Command: t.id})
	if err != nil {
		return Usage{}
	}
	return Usage{Processes: answer.Usage.Processes, Memory: answer.Usage.Memory, CPU: answer.Usage.CPU}
}
