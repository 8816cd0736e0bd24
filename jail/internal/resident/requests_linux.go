package resident

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/sockdiag"
	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/wire"
)

// A request is one that has been received, with the descriptors that came with it.
type request struct {
	*wire.Request
	descriptors []int
}

// serve answers requests, in order, until the caller hangs up or dies.
func (r *resident) serve() {
	const maxWaiting = 1024
	requests := make(chan request, maxWaiting)
	go r.receive(requests)
	for req := range requests {
		r.answer(req)
	}
}

// receive queues the requests. It deals at once with those that a change may be waiting for, because an
// earlier request may in turn be waiting for that change. OpTCPListeners too must not wait for a command's start.
func (r *resident) receive(requests chan<- request) {
	defer close(requests)
	defer close(r.writes.looked)
	for {
		req, err := wire.Receive[wire.Request](r.conn)
		switch {
		case err != nil:
			return
		case req.Op == wire.OpLooked:
			r.finishLook(req.Look)
		case req.Op == wire.OpListenerFound:
			r.listenerFound(req.Listener)
		case req.Op == wire.OpWrites, req.Op == wire.OpPauseWrites, req.Op == wire.OpListens,
			req.Op == wire.OpTCPListeners:
			r.answer(request{Request: req})
		default:
			requests <- request{req, r.conn.TakeDescriptors(len(req.Start.SentFiles))}
		}
	}
}

func (r *resident) answer(req request) {
	reply := wire.Message{ReplyTo: req.ID}
	var fds []int
	switch req.Op {
	case wire.OpStart:
		pid, err := r.startCommand(req.Command, &req.Start, req.descriptors)
		reply.PID = pid
		reply.Failure = wire.NewFailure(err)
	case wire.OpSignal:
		r.supervisor.Signal(req.Command, req.Signal)
	case wire.OpKill:
		r.supervisor.Kill(req.Command)
	case wire.OpUsage:
		reply.Usage = r.supervisor.Usage(req.Command)
	case wire.OpStatus:
		reply.Gaps = r.guard.Gaps()
		if req.Path != "" {
			reply.Status = r.guard.Status(req.Path)
		}
	case wire.OpPauseWrites:
		r.writes.recorder.Pause()
	case wire.OpWrites:
		r.writes.sending.Lock()
		defer r.writes.sending.Unlock()
		reply.Writes = r.writes.recorder.Take(uint32(req.Command), req.Log, req.Since)
	case wire.OpListens:
		reply.Listens = r.listeners.Has(req.Listener.Socket)
	case wire.OpTCPListeners:
		listeners, err := sockdiag.Listeners()
		reply.TCPListeners = listeners
		reply.Failure = wire.NewFailure(err)
	case wire.OpReachable:
		r.reachable.Store(&req.Start.Reachable)
	case wire.OpInheritance:
		r.answerInheritance(req)
		return
	case wire.OpTemp:
		reply.Descriptors = 1
		fds = []int{r.rootFS.temp.fd()}
	case wire.OpSocket:
		socket, err := unix.Socket(req.AddressFamily, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		reply.Failure = wire.NewFailure(err)
		if err == nil {
			defer unix.Close(socket)
			reply.Descriptors = 1
			fds = []int{socket}
		}
	}
	if req.ID != 0 {
		r.send(&reply, fds...)
	}
}

// startCommand brings the jail up to date with the user's files, and starts a command's first process.
func (r *resident) startCommand(id tree.ID, start *wire.Start, descriptors []int) (pid int, err error) {
	files := slices.Repeat([]uintptr{r.devNull.Fd()}, start.FileCount)
	for i, fd := range descriptors {
		defer unix.Close(fd)
		files[start.SentFiles[i]] = uintptr(fd)
	}
	r.reachable.Store(&start.Reachable)
	if r.rootFS != nil {
		r.overlays.refresh()
		if err := r.rootFS.maskDeniedFiles(); err != nil {
			return 0, err
		}
	}
	if err := r.guard.Begin(); err != nil {
		return 0, layout.GuardFailure(err)
	}
	env := child.MergeEnv(r.env, append([]string{"PWD=" + start.Dir}, start.Env...)...)
	env = child.WithJavaOptions(env)
	r.writes.recorder.Begin(uint32(id), start.Writes...)
	err = r.supervisor.Start(id, func() (_ int, err error) {
		pid, err = r.spawner.start(start, env, files)
		return pid, err
	})
	if err != nil {
		r.writes.recorder.End(uint32(id))
		return 0, errors.Join(err, r.guard.End())
	}
	return pid, nil
}

// commandEnded lets the guard catch up, and only then tells the caller of an ending.
func (r *resident) commandEnded(e tree.Ending) {
	if e.Code != 0 {
		r.overlays.mayBeStale.Store(true)
	}
	r.gate.Settle(uint32(e.ID), e.Gone)
	catchUp := r.guard.Sync
	if e.Gone {
		catchUp = r.guard.End
	}
	m := wire.Message{Command: e.ID, Ending: &e}
	if err := catchUp(); err != nil {
		m.Failure = wire.NewFailure(layout.GuardFailure(err))
		r.supervisor.Kill(e.ID)
	}
	if e.Gone {
		r.writes.sending.Lock()
		defer r.writes.sending.Unlock()
		m.LastWrites = r.writes.recorder.End(uint32(e.ID))
	}
	r.send(&m)
}
