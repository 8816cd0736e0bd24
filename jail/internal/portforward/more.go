package portforward

import (
	"errors"
	"slices"
)

// PublishMore sets the ports that are published besides those of the [Config]. The error names those
// that cannot be, which the next call tries again.
//
// It does nothing for a jail that shares the host's loopback, where a command that has started to listen
// holds the host's port already.
func (f *Forwarder) PublishMore(ports []uint16) (err error) {
	if f == nil || f.config.JailLoopback == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if isClosed := f.hostPorts == nil; isClosed {
		return nil
	}
	for port, listeners := range f.morePublished {
		if !slices.Contains(ports, port) {
			listeners.close()
			delete(f.morePublished, port)
		}
	}
	for _, port := range ports {
		if !f.isPublished(port) {
			err = errors.Join(err, f.publishOneMore(port))
		}
	}
	return err
}

// Forwards reports whether the forwarder carries the connections to a port, into the jail or out of it.
func (f *Forwarder) Forwards(port uint16) bool {
	if f == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.isPublished(port) || f.hostPorts[port] != nil || port == f.proxy.Port()
}

func (f *Forwarder) isPublished(port uint16) bool {
	return f.morePublished[port] != nil || slices.Contains(f.config.Published, port)
}

func (f *Forwarder) publishOneMore(port uint16) error {
	// The two listeners would lead to each other.
	if toHost := f.hostPorts[port]; toHost != nil {
		toHost.close()
		delete(f.hostPorts, port)
	}
	listeners := &listenerGroup{}
	if err := listeners.listen(listenOnHost, port, f.intoJail(port)); err != nil {
		listeners.close()
		return publishError(port, err)
	}
	f.morePublished[port] = listeners
	return nil
}
