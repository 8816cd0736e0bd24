package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/linux/cgroup"
	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/portforward"
	_ "github.com/termjail/termjail/jail/internal/resident" // lets this executable become the resident process
	"github.com/termjail/termjail/jail/internal/tty"
	"github.com/termjail/termjail/jail/internal/wire"
)

// residentTimeout is how long a resident process gets to kill a command, or to exit,
// before it is killed itself.
const residentTimeout = 10 * time.Second

var errJailDied = errors.New("the jail's resident process died, and its commands were killed with it")

// A residentClient is the caller's connection to one resident process.
type residentClient struct {
	spec    *wire.Spec
	process *os.Process
	conn    *wire.Conn
	// notices gets the notices that belong to no one command.
	notices   *noticeQueue
	terminals tty.Pool
	// overlaid has the sources of the caches that are mounted.
	overlaid []string
	// hasGate says that the process makes the commands' changes to files.
	hasGate bool
	// forwarder is set before any command starts. The backend closes it.
	forwarder *portforward.Forwarder
	group     *residentGroup

	// exitedCleanly receives, when the process ends, whether it did so in good order.
	exitedCleanly chan bool
	// gone is closed when the process and all its commands are gone.
	gone chan struct{}
	// onCrash is called if the process dies while commands run.
	onCrash func()

	mu sync.Mutex
	// crashed is set if the process has hung up while commands ran.
	crashed bool
	// lastID numbers both requests and commands.
	lastID uint64
	// commands has the running commands. It is nil once the process has hung up.
	commands map[tree.ID]*progress
	// awaiting has a channel for each request that is yet to get its reply.
	awaiting map[uint64]chan reply
}

// A reply answers a request.
type reply struct {
	*wire.Message
	// descriptors are those that came with the message.
	descriptors []int
}

// startResident starts a resident process, which then waits for [residentClient.buildJail].
// It enters the given namespaces, if any, in place of new ones.
func startResident(spec *wire.Spec, namespaces []*os.File, notices *noticeQueue) (*residentClient, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	residentEnd := os.NewFile(uintptr(ends[1]), "wire")
	defer residentEnd.Close()
	conn, err := wire.NewConn(ends[0])
	if err != nil {
		return nil, err
	}
	process, err := startResidentProcess(spec.Plan, namespaces, residentEnd)
	if err != nil {
		conn.Close()
		return nil, err
	}
	r := &residentClient{
		spec:          spec,
		process:       process,
		conn:          conn,
		notices:       notices,
		exitedCleanly: make(chan bool, 1),
		gone:          make(chan struct{}),
		commands:      map[tree.ID]*progress{},
		awaiting:      map[uint64]chan reply{},
	}
	go r.waitForExit()
	return r, nil
}

// waitForExit ends the connection when the process ends. The socket alone would not show that: a
// child between fork and exec holds the other end too, and may wait for ever for the dead broker.
func (r *residentClient) waitForExit() {
	state, err := r.process.Wait()
	r.exitedCleanly <- err == nil && state.Success()
	r.conn.StopReading()
}

// createCgroup puts the process in a new cgroup, and records in the spec whether that worked.
func (r *residentClient) createCgroup(ctx context.Context) (err error) {
	r.spec.Cgroup, err = cgroup.Create(ctx, r.process.Pid, r.spec.MaxMemory, r.spec.MaxProcesses)
	r.spec.Plan.Cgroup = err == nil
	return err
}

// buildJail has the process build its jail. If that fails, the process is gone on return.
func (r *residentClient) buildJail(ctx context.Context, inherited []*os.File) (wire.Readiness, error) {
	stopWatching := context.AfterFunc(ctx, r.killProcess)
	defer stopWatching()
	if !r.spec.Plan.Namespaces {
		dev, _ := layout.OpenReal("/dev") // without it, the jail has no terminals
		r.terminals.SetDir(dev)
		r.spec.Terminals = r.terminals.Reserve()
	}
	ready, err := r.sendSpec(ctx, inherited)
	if err != nil {
		r.killProcess()
		r.cleanUp()
		return ready, err
	}
	if r.spec.Plan.Namespaces {
		r.terminals.SetDir(os.NewFile(uintptr(r.conn.TakeDescriptors(1)[0]), "/dev/pts"))
	}
	r.overlaid = ready.Overlaid
	r.hasGate = ready.Plan.Duties().Writes
	go r.receiveMessages()
	return ready, nil
}

// sendSpec returns the process's answer, and an error unless that says the jail is built.
func (r *residentClient) sendSpec(ctx context.Context, inherited []*os.File) (wire.Readiness, error) {
	var ready *wire.Readiness
	var fds []int
	for _, file := range inherited {
		fds = append(fds, int(file.Fd()))
	}
	err := wire.Send(r.conn, r.spec, fds...)
	for err == nil && ready == nil {
		var m *wire.Message
		if m, err = wire.Receive[wire.Message](r.conn); err == nil {
			ready = m.Ready
			r.dispatch(m)
		}
	}
	switch {
	case ctx.Err() != nil:
		return wire.Readiness{}, ctx.Err()
	case err != nil:
		return wire.Readiness{}, fmt.Errorf("the jail's resident process died while it started: %w", err)
	case ready.Failure != "":
		return *ready, errors.New(ready.Failure)
	default:
		return *ready, nil
	}
}

func (r *residentClient) receiveMessages() {
	for {
		m, err := wire.Receive[wire.Message](r.conn)
		if err != nil {
			r.cleanUp()
			return
		}
		r.dispatch(m)
	}
}

var limitGuarantees = map[tree.Limit]Guarantee{tree.MemoryLimit: Memory, tree.TaskLimit: Processes}

var refusalNoticeKinds = map[broker.Refusal]NoticeKind{
	broker.RefusedIP:       NetworkBlocked,
	broker.RefusedUnix:     SocketBlocked,
	broker.RefusedMetadata: WriteBlocked,
	broker.RefusedSignal:   SignalBlocked,
	broker.RefusedDatagram: DatagramBlocked,
	broker.RefusedLimit:    LimitBlocked,
}

// dispatch hands a message to the request or the command that it is for.
func (r *residentClient) dispatch(m *wire.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	command := r.commands[m.Command]
	switch {
	case m.ReplyTo != 0:
		r.awaiting[m.ReplyTo] <- reply{Message: m, descriptors: r.conn.TakeDescriptors(m.Descriptors)}
		delete(r.awaiting, m.ReplyTo)
	case m.GuardEvent != nil && command != nil:
		command.notices.add(guardNotice(*m.GuardEvent))
	case m.GuardEvent != nil:
		r.notices.add(guardNotice(*m.GuardEvent))
	case m.Refusal != nil:
		queue := r.notices
		if command != nil {
			queue = &command.notices
		}
		queue.add(Notice{Kind: refusalNoticeKinds[m.Refusal.Kind], Subject: m.Refusal.Subject})
	case m.BoundPort != 0:
		r.group.ports.recordBind(m.BoundPort)
	case m.Look != nil:
		go r.answerLook(command, *m.Look)
	case m.Listener != nil:
		go r.group.answerListener(r, m.Listener.Socket)
	case m.Ending != nil:
		if m.Ending.Gone {
			command.writes.end(m.LastWrites, nil)
			delete(r.commands, m.Command)
		}
		exit := Exit{Code: m.Ending.Code, Limit: limitGuarantees[m.Ending.Limit]}
		command.ended(ending{exit: exit, treeGone: m.Ending.Gone, err: m.Failure.Err()})
	}
}

// cleanUp follows the end of the connection, whether the process exited or crashed.
func (r *residentClient) cleanUp() {
	r.mu.Lock()
	orphans := r.commands
	r.commands = nil
	r.crashed = len(orphans) > 0
	r.mu.Unlock()

	// With namespaces, the kernel has killed the commands and dropped their /tmp.
	if exitedCleanly := <-r.exitedCleanly; !exitedCleanly && !r.spec.Plan.Namespaces {
		r.spec.Family.Kill()
		discardSpec(r.spec)
	}
	if r.spec.Cgroup != "" {
		cgroup.Remove(r.spec.Cgroup)
	}
	r.conn.Close()
	r.terminals.Close()
	close(r.gone)
	if len(orphans) > 0 {
		go r.onCrash()
	}
	const killed = 128 + int(unix.SIGKILL)
	for _, command := range orphans {
		command.writes.end(nil, errJailDied)
		command.ended(ending{exit: Exit{Code: killed}, treeGone: true, err: errJailDied})
	}
}

func (r *residentClient) hasCrashed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.crashed
}

func (r *residentClient) isConnected() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.commands != nil
}

// call sends a request and waits for its reply.
func (r *residentClient) call(req *wire.Request, fds ...int) (reply, error) {
	replied := make(chan reply, 1)
	r.mu.Lock()
	r.lastID++
	req.ID = r.lastID
	r.awaiting[req.ID] = replied
	r.mu.Unlock()
	if err := wire.Send(r.conn, req, fds...); err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.awaiting, req.ID)
		return reply{}, fmt.Errorf("writing to the jail's resident process: %w", err)
	}
	select {
	case answer := <-replied:
		return answer, answer.Failure.Err()
	case <-r.gone:
		return reply{}, errJailDied
	}
}

// killProcess kills the resident process, and so the whole jail.
func (r *residentClient) killProcess() { _ = r.process.Kill() }

// killProcessUnless kills the resident process unless done is closed within [residentTimeout].
func (r *residentClient) killProcessUnless(done <-chan struct{}) {
	select {
	case <-done:
	case <-time.After(residentTimeout):
		r.killProcess()
	}
}

// close asks the process to end the jail, and waits until it has.
func (r *residentClient) close() {
	go r.killProcessUnless(r.gone)
	r.conn.HangUp()
	<-r.gone
}
