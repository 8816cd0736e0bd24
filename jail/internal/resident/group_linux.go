package resident

// A jail has one resident process for each policy that is in use. This file is what they share.

import (
	"os"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/lease"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/wire"
)

// openInheritance returns new handles on what the next resident process shares with this one. The caller
// closes them, even after an error.
func (r *resident) openInheritance() (shared *wire.Inheritance, handles []*os.File, _ error) {
	namespaces := []string{"user", "ipc"}
	if r.spec.Plan.HasOwnNetwork() {
		namespaces = append(namespaces, "net")
	}
	for _, name := range namespaces {
		namespace, err := os.Open("/proc/self/ns/" + name)
		if err != nil {
			return nil, handles, err
		}
		handles = append(handles, namespace)
	}
	temp, err := r.rootFS.temp.bind("", noSuidOrDevices)
	if err != nil {
		return nil, handles, err
	}
	handles = append(handles, temp.File)

	shared = &wire.Inheritance{Namespaces: len(namespaces)}
	for _, o := range r.overlays.mounts {
		const forLease = 1
		if len(handles)+forLease == wire.MaxFiles {
			break
		}
		if copied, err := o.bind("", noSuidOrDevices); err == nil {
			shared.Caches = append(shared.Caches, o.Cache)
			handles = append(handles, copied.File)
		}
	}
	return shared, handles, nil
}

// answerInheritance is [resident.openInheritance] for a request. The lease of the overlays comes last.
func (r *resident) answerInheritance(req request) {
	shared, handles, err := r.openInheritance()
	var fds []int
	for _, handle := range handles {
		defer handle.Close()
		fds = append(fds, int(handle.Fd()))
	}
	if err != nil {
		r.send(&wire.Message{ReplyTo: req.ID, Failure: wire.NewFailure(err)})
		return
	}
	if len(shared.Caches) > 0 {
		fds = append(fds, int(r.overlays.slotLease.Fd()))
	}
	r.send(&wire.Message{ReplyTo: req.ID, Inheritance: shared, Descriptors: len(fds)}, fds...)
}

// inherit takes the mounts that came with the spec, in place of those in base and of new overlays.
// It reports whether there were overlays among them.
func (r *resident) inherit(base *baseMounts) (hasOverlays bool) {
	shared := r.spec.Inherited
	if shared == nil {
		return false
	}
	take := func() *os.File { return os.NewFile(uintptr(r.conn.TakeDescriptors(1)[0]), "inherited mount") }
	unused := mount{take()}
	if shared.UseTemp {
		base.temp, unused = unused, base.temp
		base.isTempInherited = true
	}
	_ = unused.Close()
	if len(shared.Caches) == 0 {
		return false
	}
	for _, cache := range shared.Caches {
		m := mount{take()}
		if slices.Contains(r.spec.Caches, cache) {
			r.overlays.mounts = append(r.overlays.mounts, overlay{m, cache})
		} else {
			_ = m.Close()
		}
	}
	r.overlays.slotLease = &lease.Lease{File: take()}
	return true
}

// listensElsewhere asks the caller whether the commands of another resident process listen on a socket.
func (r *resident) listensElsewhere(socket broker.SocketID) bool {
	const answerTimeout = 2 * time.Second
	r.send(&wire.Message{Listener: &wire.Listener{Socket: socket}})
	timeout := time.NewTimer(answerTimeout)
	defer timeout.Stop()
	for {
		select {
		case found := <-r.foundListeners:
			if found.Socket == socket {
				return found.InJail
			}
		case <-timeout.C:
			return false
		}
	}
}

// listenerFound passes on the answer for [resident.listensElsewhere], unless too many have come late.
func (r *resident) listenerFound(found wire.Listener) {
	select {
	case r.foundListeners <- found:
	default:
	}
}

// shareListeners lets commands connect to those of the jail's other resident processes.
func (r *resident) shareListeners() {
	const maxLateAnswers = 16
	r.foundListeners = make(chan wire.Listener, maxLateAnswers)
	r.listeners.Elsewhere = r.listensElsewhere
}
