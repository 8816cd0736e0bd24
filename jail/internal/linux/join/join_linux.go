// Package join starts a process in the namespaces of another.
//
// Only a process with a single thread can enter a user namespace (setns(2)). A Go program never is
// one, and package os has no way to do it between fork and exec. So this package forks by itself. The
// copy has none of the runtime's threads, so it only makes system calls that were prepared before.
package join

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Process is a program to start as a child of this process, in a session of its own and in the
// folder /. It has the null device as its input and output, and the standard error of this process.
// Unlike with package os, it inherits the soft limit on open files that Go has raised.
type Process struct {
	Path      string
	Args, Env []string
	// File becomes descriptor 3.
	File *os.File
	// Namespaces are entered in order, so the user namespace comes first.
	Namespaces []*os.File
	// Cloneflags names the namespaces to make anew, inside those.
	Cloneflags uintptr
	// AmbientCaps are the capabilities that the program keeps.
	AmbientCaps []uintptr
}

const (
	fileDescriptor = 3
	// signalSetSize is that of the kernel's sigset_t.
	signalSetSize = 8
)

// A call is the number of a system call, and its arguments.
type call [5]uintptr

// A report is what the forked processes write to a pipe: the id of the new process, or an error.
type report struct{ PID, Errno int32 }

// A script is all that the forked processes do. The first enters the namespaces, and forks the second,
// since a new PID namespace holds only the children of the process that has made it.
type script struct {
	enter, execute []call
	cloneflags     uintptr
	// reportPipe is where report is written.
	reportPipe uintptr
	report     report
	// signalMask is the calling thread's, from before it blocked all signals.
	signalMask unix.Sigset_t
	// pinner holds the memory that the calls point to.
	pinner runtime.Pinner
}

// Start starts the process.
func (p *Process) Start() (*os.Process, error) {
	reports, reportEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reports.Close()
	first, err := p.fork(reportEnd)
	_ = reportEnd.Close()
	if err != nil {
		return nil, err
	}
	defer reap(first)
	pid, err := readReports(reports)
	if err != nil {
		reap(pid)
		return nil, err
	}
	return os.FindProcess(pid)
}

// fork starts the first of the two processes, and returns its id.
func (p *Process) fork(reportEnd *os.File) (pid int, err error) {
	devNull, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer devNull.Close()
	// The copies lie above the descriptors that the script replaces.
	var copies [3]uintptr
	for i, file := range []*os.File{devNull, p.File, reportEnd} {
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, fileDescriptor+1)
		if err != nil {
			return 0, err
		}
		defer unix.Close(fd)
		copies[i] = uintptr(fd)
	}
	s := &script{cloneflags: p.Cloneflags, reportPipe: copies[2]}
	defer s.pinner.Unpin()
	s.pinner.Pin(s)
	s.planEntry(p)
	if err := s.planExecution(p, copies[0], copies[1]); err != nil {
		return 0, err
	}

	// Signals are blocked, because the runtime's handlers must not run in a copy.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	syscall.ForkLock.Lock()
	defer syscall.ForkLock.Unlock()
	allSignals := unix.Sigset_t{Val: [16]uint64{math.MaxUint64}}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &allSignals, &s.signalMask); err != nil {
		return 0, err
	}
	forked, errno := s.run()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &s.signalMask, nil) // the call above has shown that this works
	runtime.KeepAlive(p)
	if errno != 0 {
		return 0, os.NewSyscallError("clone", errno)
	}
	return int(forked), nil
}

// address pins what a pointer leads to, and returns it as the argument of a call.
func address[T any](s *script, pointer *T) uintptr {
	s.pinner.Pin(pointer)
	return uintptr(unsafe.Pointer(pointer))
}

func (s *script) planEntry(p *Process) {
	for _, namespace := range p.Namespaces {
		s.enter = append(s.enter, call{unix.SYS_SETNS, namespace.Fd()})
	}
	// An ambient capability must be inheritable first. Each set holds 32 of them. See capabilities(7).
	var sets [2]unix.CapUserData
	for _, capability := range p.AmbientCaps {
		set := &sets[capability/32]
		set.Permitted |= 1 << (capability % 32)
		set.Effective, set.Inheritable = set.Permitted, set.Permitted
	}
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	s.enter = append(s.enter, call{unix.SYS_CAPSET, address(s, header), address(s, &sets)})
	for _, capability := range p.AmbientCaps {
		s.enter = append(s.enter, call{unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, capability})
	}
}

func (s *script) planExecution(p *Process, devNull, file uintptr) error {
	names, namesErr := syscall.SlicePtrFromStrings([]string{"/", p.Path})
	args, argsErr := syscall.SlicePtrFromStrings(p.Args)
	env, envErr := syscall.SlicePtrFromStrings(p.Env)
	if err := errors.Join(namesErr, argsErr, envErr); err != nil {
		return err
	}
	s.execute = []call{
		{unix.SYS_SETSID},
		{unix.SYS_CHDIR, address(s, names[0])},
		{unix.SYS_DUP3, devNull, 0},
		{unix.SYS_DUP3, devNull, 1},
		{unix.SYS_DUP3, file, fileDescriptor},
		{unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(s, &s.signalMask), 0, signalSetSize},
		{unix.SYS_EXECVE, address(s, names[1]), address(s, &args[0]), address(s, &env[0])},
	}
	return nil
}

// run forks, and returns only in the calling process. It and what it calls must not grow the stack,
// allocate, or enter the runtime in any other way.
//
//go:nosplit
//go:norace
func (s *script) run() (pid uintptr, errno syscall.Errno) {
	pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 || pid != 0 {
		return pid, errno
	}
	if errno = makeCalls(s.enter); errno == 0 {
		flags := s.cloneflags | unix.CLONE_PARENT | uintptr(unix.SIGCHLD)
		pid, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, flags, 0, 0, 0, 0, 0)
	}
	if errno != 0 {
		pid = 0
	} else if pid == 0 {
		errno = makeCalls(s.execute)
	}
	s.report = report{PID: int32(pid), Errno: int32(errno)}
	content := uintptr(unsafe.Pointer(&s.report))
	_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, s.reportPipe, content, unsafe.Sizeof(s.report), 0, 0, 0)
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}

// makeCalls stops at the first call that fails.
//
//go:nosplit
//go:norace
func makeCalls(calls []call) (errno syscall.Errno) {
	for i := 0; i < len(calls) && errno == 0; i++ {
		c := &calls[i]
		_, _, errno = syscall.RawSyscall6(c[0], c[1], c[2], c[3], c[4], 0, 0)
	}
	return errno
}

// readReports waits until both processes have ended or executed. It returns the id of the second,
// if there is one, even with an error.
func readReports(pipe io.Reader) (pid int, failure error) {
	for {
		var r report
		err := binary.Read(pipe, binary.NativeEndian, &r)
		switch {
		case err != nil && pid == 0 && failure == nil:
			return 0, fmt.Errorf("the process that enters the namespaces has died: %w", err)
		case err != nil:
			return pid, failure
		case r.Errno != 0:
			failure = fmt.Errorf("starting a process in the jail's namespaces: %w", syscall.Errno(r.Errno))
		default:
			pid = int(r.PID)
		}
	}
}

// reap waits for a child that is ending. It does nothing for the id 0.
func reap(pid int) {
	if pid == 0 {
		return
	}
	if process, err := os.FindProcess(pid); err == nil {
		_, _ = process.Wait()
	}
}
