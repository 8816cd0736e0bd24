package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxQueued is the default of fs.inotify.max_queued_events, in inotify(7).
	maxQueued = 16384
	// maxReads ends a drain during a flood of events. So many reads empty a full queue.
	maxReads       = 80
	readBufferSize = 64 << 10
	// gatherTime is how long events gather in the kernel after some have been handed on. To wake for
	// each would cost a program that writes many files more time than the writing does.
	gatherTime = 5 * time.Millisecond
)

var (
	// mu guards current, and all in an [instance] or a [subscription].
	mu sync.Mutex
	// current is the instance of this process, or nil while it has no watcher.
	current *instance
)

// An instance is an inotify descriptor, and the subscriptions that share it.
type instance struct {
	fd int
	// stop is an eventfd that ends the pump. It is zero until that runs.
	stop          int
	buffer        []byte
	subscriptions map[*subscription]bool
}

// A subscription is one watcher's share of an [instance].
type subscription struct {
	instance *instance
	// masks has the events that are wanted, by watch descriptor.
	masks map[int32]uint32
	queue []rawEvent
	// lost says that events are missing from the queue.
	lost bool
	// arrived is signalled when queue or lost has news, and closed with the subscription.
	arrived chan struct{}
}

// A rawEvent is a struct inotify_event, of inotify(7).
type rawEvent struct {
	watch int32
	mask  uint32
	name  string
}

func subscribe() (*subscription, error) {
	mu.Lock()
	defer mu.Unlock()
	if current == nil {
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			return nil, err
		}
		current = &instance{
			fd:            fd,
			buffer:        make([]byte, readBufferSize),
			subscriptions: map[*subscription]bool{},
		}
	}
	s := &subscription{instance: current, masks: map[int32]uint32{}, arrived: make(chan struct{}, 1)}
	current.subscriptions[s] = true
	return s, nil
}

// add watches a path, and returns the watch descriptor. An inode has the same one under every name.
func (s *subscription) add(path string, mask uint32) (int32, error) {
	mu.Lock()
	defer mu.Unlock()
	if !s.instance.subscriptions[s] {
		return 0, os.ErrClosed
	}
	watch, err := unix.InotifyAddWatch(s.instance.fd, path, mask|unix.IN_MASK_ADD)
	if err != nil {
		return 0, err
	}
	s.masks[int32(watch)] = mask
	return int32(watch), nil
}

func (s *subscription) remove(watch int32) {
	mu.Lock()
	defer mu.Unlock()
	s.removeLocked(watch)
}

// removeLocked gives a watch back to the kernel, unless another subscription has it too.
func (s *subscription) removeLocked(watch int32) {
	if s.masks[watch] == 0 {
		return
	}
	delete(s.masks, watch)
	for other := range s.instance.subscriptions {
		if other.masks[watch] != 0 {
			return
		}
	}
	_, _ = unix.InotifyRmWatch(s.instance.fd, uint32(watch)) // it fails if the file is gone
}

// take returns the events of every change that is complete.
func (s *subscription) take() (events []rawEvent, lost bool) {
	mu.Lock()
	defer mu.Unlock()
	if !s.instance.subscriptions[s] {
		return nil, true
	}
	emptied := s.instance.read()
	events, lost = s.queue, s.lost || !emptied
	s.queue, s.lost = nil, false
	select {
	case <-s.arrived:
	default:
	}
	return events, lost
}

// wait blocks until there is something to take. It returns false once the subscription is closed.
func (s *subscription) wait() bool {
	mu.Lock()
	if in := s.instance; in.subscriptions[s] && in.stop == 0 {
		// Without an eventfd, which is then -1, the pump ends at its next event.
		in.stop, _ = unix.Eventfd(0, unix.EFD_CLOEXEC)
		go in.pump()
	}
	mu.Unlock()
	_, isOpen := <-s.arrived
	return isOpen
}

func (s *subscription) close() {
	mu.Lock()
	defer mu.Unlock()
	in := s.instance
	if !in.subscriptions[s] {
		return
	}
	delete(in.subscriptions, s)
	close(s.arrived)
	if len(in.subscriptions) > 0 {
		s.removeAllLocked()
		return
	}
	current, s.masks = nil, nil
	// Closing takes the kernel some milliseconds.
	if in.stop != 0 {
		_, _ = unix.Write(in.stop, binary.NativeEndian.AppendUint64(nil, 1)) // An eventfd takes any count.
	} else {
		go unix.Close(in.fd)
	}
}

// removeAllLocked gives back every watch. Each raises an IN_IGNORED, so the kernel's queue is
// emptied as they go. If it overflowed, the other subscriptions would lose events.
func (s *subscription) removeAllLocked() {
	const removalsPerRead = 1000
	for watch := range s.masks {
		s.removeLocked(watch)
		if len(s.masks)%removalsPerRead == 0 {
			s.instance.read()
		}
	}
}

// pump hands events to the subscriptions as they arrive, until the instance is closed.
// Without it they stay in the kernel, and an idle process is not woken for them.
//
// It does not use Go's poller, which wakes a thread for every event even while nothing waits for one.
func (in *instance) pump() {
	defer unix.Close(in.fd)
	defer unix.Close(in.stop)
	watched := []unix.PollFd{{Fd: int32(in.fd), Events: unix.POLLIN}, {Fd: int32(in.stop), Events: unix.POLLIN}}
	for {
		_, _ = unix.Poll(watched, -1) // After EINTR there is just nothing to read.
		mu.Lock()
		if len(in.subscriptions) == 0 {
			mu.Unlock()
			return
		}
		emptied := in.read()
		mu.Unlock()
		if emptied {
			time.Sleep(gatherTime)
		}
	}
}

// read hands the waiting events to the subscriptions, and reports whether none is left.
func (in *instance) read() (emptied bool) {
	// These are the offsets in a struct inotify_event.
	const maskAt, lengthAt, nameAt = 4, 12, unix.SizeofInotifyEvent
	for range maxReads {
		size, err := unix.Read(in.fd, in.buffer)
		if err != nil {
			return errors.Is(err, unix.EAGAIN)
		}
		for rest := in.buffer[:size]; len(rest) >= nameAt; {
			end := nameAt + int(binary.NativeEndian.Uint32(rest[lengthAt:]))
			event := rawEvent{
				watch: int32(binary.NativeEndian.Uint32(rest)),
				mask:  binary.NativeEndian.Uint32(rest[maskAt:]),
				name:  string(bytes.TrimRight(rest[nameAt:end], "\x00")),
			}
			for s := range in.subscriptions {
				s.receive(event)
			}
			rest = rest[end:]
		}
	}
	return false
}

// receive queues an event, if the subscription has asked for it.
func (s *subscription) receive(event rawEvent) {
	// The kernel sends these without being asked.
	const unasked = unix.IN_IGNORED | unix.IN_UNMOUNT
	wanted := s.masks[event.watch]
	switch {
	case event.mask&unix.IN_Q_OVERFLOW != 0:
		s.lost = true
	case wanted == 0 || event.mask&(wanted|unasked) == 0:
		return
	case len(s.queue) > 0 && s.queue[len(s.queue)-1] == event:
		return
	case len(s.queue) >= maxQueued:
		s.lost = true
	default:
		s.queue = append(s.queue, event)
	}
	if event.mask&unix.IN_IGNORED != 0 {
		delete(s.masks, event.watch)
	}
	select {
	case s.arrived <- struct{}{}:
	default:
	}
}
