package jail

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/relay"
	"github.com/termjail/termjail/jail/internal/linux/sockdiag"
	"github.com/termjail/termjail/jail/internal/wire"
)

// The kernel chooses a port from this range, which is that of every new network namespace. See
// ip_local_port_range in ip(7).
const firstEphemeralPort, lastEphemeralPort = 32768, 60999

var _ loopbackBackend = (*linuxBackend)(nil)

func (b *linuxBackend) unpublished(isKnown func(port uint16) bool) []Listener {
	resident := b.group.newest()
	if resident == nil || !b.plan.HasOwnNetwork() {
		return nil
	}
	forwarder := b.group.currentForwarder()
	isNew := func(port uint16) bool { return !isKnown(port) && !forwarder.Forwards(port) }
	// The gate sees every bind, which mostly saves asking the resident process.
	if resident.hasGate && !slices.ContainsFunc(b.group.ports.askedFor(), isNew) {
		return nil
	}
	answer, err := resident.call(&wire.Request{Op: wire.OpTCPListeners})
	if err != nil {
		return nil
	}
	sockets := slices.DeleteFunc(answer.TCPListeners, func(socket sockdiag.Listener) bool {
		ip := socket.Address.Addr()
		isOnLocalhost := ip.IsUnspecified() || slices.Contains(relay.Loopbacks, ip)
		return !isOnLocalhost || !isNew(socket.Address.Port())
	})
	return b.group.ports.listeners(sockets)
}

// A portHistory knows which ports commands have asked for by number, and how old each listener is.
type portHistory struct {
	mu sync.Mutex
	// bound has the time at which a command last asked for each port.
	bound map[uint16]time.Time
	// since has [Listener.Since] for the cookie of each socket that was last found listening.
	since map[uint64]time.Time
}

func (h *portHistory) recordBind(port uint16) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.bound == nil {
		h.bound = map[uint16]time.Time{}
	}
	h.bound[port] = time.Now()
}

func (h *portHistory) askedFor() []uint16 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.bound))
}

// listeners returns the oldest listener of each port that a command has asked for.
func (h *portHistory) listeners(sockets []sockdiag.Listener) (found []Listener) {
	h.mu.Lock()
	defer h.mu.Unlock()
	since := map[uint64]time.Time{}
	for _, socket := range sockets {
		port := socket.Address.Port()
		bound, isAskedFor := h.bound[port]
		if !isAskedFor && port >= firstEphemeralPort && port <= lastEphemeralPort {
			continue
		}
		since[socket.Cookie] = cmp.Or(h.since[socket.Cookie], bound, time.Now())
		found = append(found, Listener{Port: port, Since: since[socket.Cookie]})
	}
	h.since = since
	slices.SortFunc(found, func(a, b Listener) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), a.Since.Compare(b.Since))
	})
	return slices.CompactFunc(found, func(a, b Listener) bool { return a.Port == b.Port })
}
