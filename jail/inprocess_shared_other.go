//go:build !linux

package jail

// This file is what the backends of one jail's policies share: the temporary folder and the forwarder.

import "github.com/termjail/termjail/jail/internal/portforward"

// startForwarder starts the forwarder, unless the backend has that of an earlier policy.
func (b *inProcessBackend) startForwarder(config portforward.Config) (err error) {
	if b.forwarder == nil {
		b.forwarder, err = portforward.Start(config)
	}
	return err
}

func (b *inProcessBackend) publish(ports []uint16) error { return b.forwarder.PublishMore(ports) }

func (b *inProcessBackend) isIdle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.running) == 0
}

// handOverTo leaves it to the backend of the next policy to free what the two share.
func (b *inProcessBackend) handOverTo(next *inProcessBackend) {
	next.freesShared.Store(b.freesShared.Swap(false))
}

// freeShared follows [inProcessBackend.shutDown] when the backend is closed.
func (b *inProcessBackend) freeShared() {
	if b.freesShared.Swap(false) {
		b.forwarder.Close()
		b.firstRunDir.Remove()
	}
}
