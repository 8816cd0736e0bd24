package harness

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func init() {
	Register("mount-tmpfs", func(args []string) error { return unix.Mount("tmpfs", args[0], "tmpfs", 0, "") })
}

// detectMachine finds out which mechanisms the system offers. It runs in a child process, because on Linux
// it leaves a seccomp filter behind.
func detectMachine() Machine {
	return Machine{
		Namespaces:  hasNamespaces(),
		LandlockABI: landlockABI(),
		CallsWait:   callsWait(),
		Broker:      canTakeDescriptors() && hasListener(),
	}
}

func hasNamespaces() bool {
	cmd := exec.Command(os.Args[0], "mount-tmpfs", "/tmp")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return cmd.Run() == nil
}

func landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(abi)
}

// canTakeDescriptors reports whether pidfd_getfd can copy a descriptor of a child process.
func canTakeDescriptors() bool {
	cmd := exec.Command(os.Args[0], "sleep")
	if cmd.Start() != nil {
		return false
	}
	defer killAndWait(cmd)
	pidfd, err := unix.PidfdOpen(cmd.Process.Pid, 0)
	if err == nil {
		_, err = unix.PidfdGetfd(pidfd, 0, 0)
	}
	return err == nil
}

// callsWait reports whether the kernel knows the flag for that. If so, it goes on to miss the filter.
func callsWait() bool {
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, 0)
	return errno == unix.EFAULT
}

// hasListener reports whether a seccomp filter with a listener can be installed. The filter stays.
func hasListener() bool {
	runtime.LockOSThread()
	if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
		return false
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	allowAll := unix.SockFprog{Len: 1, Filter: &allow}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER,
		uintptr(unsafe.Pointer(&allowAll)))
	return errno == 0
}
