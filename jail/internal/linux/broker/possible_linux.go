package broker

import (
	"errors"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/caps"
	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// Possible returns the duties that a broker can take on here. If those are not all, the error says
// why, unless the kernel is merely too old for the duty Writes.
// hasPtrace says whether this process has CAP_SYS_PTRACE over the jail.
func Possible(hasPtrace bool) (Duties, error) {
	if err := <-onOwnThread(tryListener); err != nil {
		return Duties{}, err
	}
	// Signals are decided from registers alone. Every other duty reads the command's memory.
	duties := Duties{Signals: true}
	if err := checkPtraceScope(hasPtrace); err != nil {
		return duties, err
	}
	self := &call{notification: notification{Thread: uint32(os.Getpid())}, threads: threadCache{}}
	if _, err := self.readMemory(uint64(uintptr(unsafe.Pointer(&readableByte))), 1); err != nil {
		return duties, os.NewSyscallError("process_vm_readv", err)
	}
	duties.Metadata = true

	// The remaining duties act on the command's descriptors.
	fd, err := self.dup(unix.Stdin)
	self.threads.forget(os.Getpid())
	if err != nil {
		return duties, os.NewSyscallError("pidfd_getfd", err)
	}
	duties = Duties{Signals: true, Metadata: true, IP: true, Unix: true, Terminals: true}
	duties.Writes = seccomp.ReceivedCallsWait()
	return duties, unix.Close(fd)
}

// readableByte gives [Possible] something to read at an address that does not move.
var readableByte byte

// tryListener gives the calling thread a filter with a listener, and so spoils it for other use.
//
// A thread can have only one listener (seccomp(2), EBUSY). Some container runtimes already use it, and
// so does WSL2 with mirrored networking (https://github.com/microsoft/WSL/issues/9548).
func tryListener() error {
	if err := caps.DropAll(); err != nil {
		return err
	}
	var f seccomp.Filter
	f.On(unix.SYS_ACCT, seccomp.Notify) // any call will do that the thread never makes
	listener, err := f.Install()
	if err != nil {
		return err
	}
	return unix.Close(listener)
}

// checkPtraceScope fails if Yama would keep the broker from the memory of commands. Trying it on this
// process would not show that, since a process may always read itself. The values are from ptrace(2).
func checkPtraceScope(hasPtrace bool) error {
	const adminOnly, noAttach = "2", "3"
	content, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // the file is missing without Yama
	scope := strings.TrimSpace(string(content))
	lacksCapability := scope == adminOnly && !hasPtrace
	if lacksCapability || scope == noAttach {
		return errors.New("kernel.yama.ptrace_scope is " + scope)
	}
	return nil
}
