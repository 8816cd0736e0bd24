package broker

// To give a command a descriptor, the broker wakes the calling thread, and that wakes the broker again.
// The kernel moves a woken thread to an idle CPU, which takes longer than opening a file. So while one
// thread makes all the calls, both are kept on one CPU. If that fails, it costs only time.

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A placement decides where the broker's thread runs. Only that thread may use it.
type placement struct {
	// thread has made the last few calls, and calls counts them.
	thread, calls int
	// isPinned says that the broker is kept on the CPU in here. allowed has those that it could use before.
	isPinned      bool
	here, allowed unix.CPUSet
	pinnedAt      time.Time
}

// noteCall is called for each call that is received.
func (p *placement) noteCall(thread int) {
	if p.thread != thread {
		p.thread, p.calls = thread, 0
		p.unpin()
	}
	p.calls++
	// Unpinning now and then lets the kernel move the broker off a CPU that has become busy.
	const longestPin = 5 * time.Millisecond
	if time.Since(p.pinnedAt) > longestPin {
		p.unpin()
	}
}

func (p *placement) unpin() {
	if p.isPinned {
		_ = unix.SchedSetaffinity(0, &p.allowed)
		p.isPinned = false
	}
}

// pinBroker keeps the broker on the CPU that it is on, and reports whether that has worked.
func (p *placement) pinBroker() bool {
	if !p.isPinned && unix.SchedGetaffinity(0, &p.allowed) == nil {
		var cpu uint32
		_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
		p.here.Zero()
		p.here.Set(int(cpu))
		p.isPinned = unix.SchedSetaffinity(0, &p.here) == nil
		p.pinnedAt = time.Now()
	}
	return p.isPinned
}

// pinCaller keeps the calling thread on the broker's CPU. unpin must come before the call is answered,
// or the thread's children would inherit the one CPU.
//
// It does nothing while several threads are making calls, since those are better off on all CPUs.
func (p *placement) pinCaller() (unpin func()) {
	const manyCalls = 8
	thread := p.thread
	var callers unix.CPUSet
	if p.calls < manyCalls || unix.SchedGetaffinity(thread, &callers) != nil || callers.Count() == 1 {
		return nothingPinned
	}
	if !p.pinBroker() || unix.SchedSetaffinity(thread, &p.here) != nil {
		return nothingPinned
	}
	return func() { _ = unix.SchedSetaffinity(thread, &callers) }
}

func nothingPinned() {}
