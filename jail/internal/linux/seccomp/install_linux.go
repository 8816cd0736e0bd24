package seccomp

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Install applies the filter for good to the calling thread, and to all that the thread starts. The
// thread must have no_new_privs set. The listener is -1 unless a rule has the action [Notify].
func (f *Filter) Install() (listener int, err error) {
	raw, err := bpf.Assemble(f.compile())
	if err != nil {
		return -1, fmt.Errorf("assembling the seccomp filter: %w", err)
	}
	code := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		code[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	if !f.notifies {
		_, err = install(code, 0)
		return -1, err
	}
	// A signal can interrupt a call that the listener has already received. The call then starts again,
	// and its work is done twice (seccomp_unotify(2), "Interaction with SA_RESTART signal handlers").
	// WAIT_KILLABLE_RECV prevents that, but kernels before 5.19 do not know the flag.
	listener, err = install(code, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errors.Is(err, unix.EINVAL) {
		return install(code, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	return listener, err
}

func install(code []unix.SockFilter, flags uintptr) (int, error) {
	program := unsafe.Pointer(&unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]})
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(program))
	if errno != 0 {
		return -1, fmt.Errorf("installing the seccomp filter: %w", errno)
	}
	return int(fd), nil
}

// ReceivedCallsWait reports whether no signal can interrupt a call that a listener has received.
func ReceivedCallsWait() bool {
	// The kernel checks the flags first, and then fails to read the missing program.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, 0)
	return errno == unix.EFAULT
}
