package broker

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif, from seccomp_unotify(2).
type notification struct {
	ID     uint64
	Thread uint32
	_      uint32 // flags
	Number uint32
	_      uint32 // architecture, which the filter has checked
	_      uint64 // instruction pointer
	Args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	ID    uint64
	Value int64
	Errno int32
	Flags uint32
}

// addFDRequest is struct seccomp_notif_addfd.
type addFDRequest struct {
	ID                              uint64
	Flags, Source, Target, NewFlags uint32
}

// A call is a system call whose thread waits for the broker's answer.
type call struct {
	notification
	listener int
	jail     Jail
	// threads may be used only while a handler runs.
	threads threadCache
	// mayDuplicate says that [call.dup] works here.
	mayDuplicate bool
	// temp is [Substitutes.Temp], or empty.
	temp string
}

// wakeOnSameCPU makes the round trip to the broker quicker. Kernels before 6.6 refuse, which is harmless.
func wakeOnSameCPU(listener int) {
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
}

// receive waits for the next call.
func (b *broker) receive(listener int) (*call, error) {
	for {
		c := &call{listener: listener, jail: b.jail, threads: b.threads, temp: b.substitutes.Temp}
		c.mayDuplicate = b.duties.Writes || b.duties.Terminals
		switch errno := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification)); errno {
		case 0:
			b.placement.noteCall(c.thread())
			return c, nil
		case unix.EINTR, unix.ENOENT: // ENOENT means that the calling thread was killed meanwhile
		default:
			return nil, fmt.Errorf("reading the seccomp listener: %w", errno)
		}
	}
}

// answer ends the call.
func (c *call) answer(a answer) {
	r := response{ID: c.ID, Errno: -int32(a)}
	if a == continueCall {
		r = response{ID: c.ID, Flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	}
	c.respond(r)
}

func (c *call) respond(r response) {
	// Any other failure means that the thread no longer waits for the answer.
	for ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) == unix.EINTR {
		continue
	}
}

// answerWithDescriptor gives the calling process a duplicate of fd, and ends the call with the number
// of that duplicate as its result. The flags are O_CLOEXEC or zero. The handler returns what this does.
func (c *call) answerWithDescriptor(fd, flags int) answer {
	add := addFDRequest{ID: c.ID, Flags: unix.SECCOMP_ADDFD_FLAG_SEND, Source: uint32(fd), NewFlags: uint32(flags)}
	if errno := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&add)); errno != 0 {
		return errno
	}
	return handlerAnswers
}

// addDescriptor gives the calling process a duplicate of fd, and returns its number. The call goes on waiting.
func (c *call) addDescriptor(fd, flags int) (int, error) {
	add := addFDRequest{ID: c.ID, Source: uint32(fd), NewFlags: uint32(flags)}
	number, _, errno := unix.Syscall(unix.SYS_IOCTL,
		uintptr(c.listener), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&add)))
	if errno != 0 {
		return -1, errno
	}
	return int(number), nil
}

// isWaiting reports whether the calling thread still waits. If it does, then all that was read by its
// thread id so far was its own, and not that of a process which has since been given the id. See
// seccomp_unotify(2), SECCOMP_IOCTL_NOTIF_ID_VALID.
func (c *call) isWaiting() bool {
	for {
		errno := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.ID))
		if errno != unix.EINTR {
			return errno == 0
		}
	}
}

func (c *call) thread() int { return int(c.Thread) }

func ioctl(fd int, request uintptr, arg unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(arg))
	return errno
}
