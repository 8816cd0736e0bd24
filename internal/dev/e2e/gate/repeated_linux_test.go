package gate

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func init() {
	harness.Register("write-and-run", writeAndRun)
	harness.Register("lock-and-close", lockAndClose)
	harness.Register("make-together", makeTogether)
	harness.Register("under-timer", underTimer)
}

// expectSuccess runs a child program without the gate, as a control, and then with it.
func expectSuccess(t *testing.T, program string, args ...string) {
	t.Helper()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		mustRun(t, w, harness.Child(program, args...), withoutGate...)
		if said := mustRun(t, w, harness.Child(program, args...)); said != "" {
			t.Log(said)
		}
	})
}

// A program cannot be run while any descriptor has it open for writing, even the broker's.
func TestAProgramRunsAsSoonAsItIsWritten(t *testing.T) {
	t.Parallel()
	expectSuccess(t, "write-and-run")
}

func writeAndRun([]string) error {
	for i := range 60 {
		if err := os.WriteFile("program", []byte("#!/bin/sh\n"), 0o755); err != nil {
			return err
		}
		if err := exec.Command("./program").Run(); err != nil {
			return fmt.Errorf("try %d: %w", i, err)
		}
		// This file is no program, so the exec fails, and it can follow the close with no fork between.
		for range 20 {
			if err := os.WriteFile("empty", nil, 0o755); err != nil {
				return err
			}
			if err := unix.Exec("./empty", []string{"empty"}, nil); !errors.Is(err, unix.ENOEXEC) {
				return fmt.Errorf("try %d, with no fork: %w", i, err)
			}
		}
	}
	return nil
}

// A lock of flock(2) lasts until the last copy of its descriptor is closed, even the broker's.
func TestALockEndsWithItsDescriptor(t *testing.T) {
	t.Parallel()
	expectSuccess(t, "lock-and-close")
}

func lockAndClose([]string) error {
	reader, err := unix.Open("lock", unix.O_RDONLY|unix.O_CREAT, 0o644)
	if err != nil {
		return err
	}
	const lockNow = unix.LOCK_EX | unix.LOCK_NB
	for i := range 500 {
		writer, err := unix.Open("lock", unix.O_WRONLY, 0)
		if err != nil {
			return err
		}
		err = errors.Join(unix.Flock(writer, lockNow), unix.Close(writer),
			unix.Flock(reader, lockNow), unix.Flock(reader, unix.LOCK_UN))
		if err != nil {
			return fmt.Errorf("try %d: %w", i, err)
		}
	}
	return nil
}

// A call that a signal interrupts is made again, by the kernel or by the program. If the broker had
// made it already, it would now fail.
func TestNoCallIsMadeTwiceUnderSignals(t *testing.T) {
	t.Parallel()
	t.Run("restarted", func(t *testing.T) { expectSuccess(t, "under-timer", "restart") })
	t.Run("interrupted", func(t *testing.T) { expectSuccess(t, "under-timer", "interrupt") })
}

func underTimer(args []string) error {
	alarms := make(chan os.Signal, 100)
	signal.Notify(alarms, unix.SIGALRM)
	if args[0] == "interrupt" {
		if err := interruptCallsOn(unix.SIGALRM); err != nil {
			return err
		}
	}
	if err := signalThisThread(unix.SIGALRM, 200*time.Microsecond); err != nil {
		return err
	}
	calls, interrupted := 0, 0
	deadline := time.Now().Add(harness.Timeout / 2)
	for i := 0; i < 200 || len(alarms) < cap(alarms); i++ {
		if time.Now().After(deadline) {
			return fmt.Errorf("only %d calls were made, and %d signals seen", calls, len(alarms))
		}
		for step, makeCall := range unrepeatableCalls(strconv.Itoa(i)) {
			err := makeCall()
			for errors.Is(err, unix.EINTR) && args[0] == "interrupt" {
				interrupted++
				err = makeCall()
			}
			if err != nil {
				return fmt.Errorf("try %d, step %d: %w", i, step, err)
			}
			calls++
		}
	}
	fmt.Printf("%d calls, and %d times EINTR\n", calls, interrupted)
	return nil
}

// unrepeatableCalls returns a series of calls, each of which fails if it is made twice.
func unrepeatableCalls(dir string) []func() error {
	return []func() error{
		func() error { return unix.Mkdir(dir, 0o755) },
		func() error {
			fd, err := unix.Open(dir+"/a", unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, 0o644)
			if err != nil {
				return err
			}
			if fd <= unix.Stderr {
				return fmt.Errorf("open returned %d", fd)
			}
			return unix.Close(fd)
		},
		func() error { return unix.Link(dir+"/a", dir+"/b") },
		func() error { return unix.Unlink(dir + "/a") },
		func() error { return unix.Symlink("b", dir+"/a") },
		func() error { return unix.Rename(dir+"/a", dir+"/b") },
		func() error { return unix.Unlink(dir + "/b") },
		func() error { return unix.Rmdir(dir) },
	}
}

// signalThisThread starts a timer that signals the calling thread again and again.
func signalThisThread(sig unix.Signal, interval time.Duration) error {
	const toThread = 4 // SIGEV_THREAD_ID in sigevent(3type)
	event := struct {
		_                   uint64
		signal, how, thread int32
		_                   [44]byte
	}{signal: int32(sig), how: toThread, thread: int32(unix.Gettid())}
	var timer int32
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_MONOTONIC,
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	if errno != 0 {
		return errno
	}
	period := unix.NsecToTimespec(interval.Nanoseconds())
	times := unix.ItimerSpec{Interval: period, Value: period}
	_, _, errno = unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(timer), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// interruptCallsOn takes SA_RESTART off the handler that Go has installed for a signal.
func interruptCallsOn(sig unix.Signal) error {
	const restart, maskSize = 0x10000000, 8 // SA_RESTART in sigaction(2)
	var action struct{ handler, flags, restorer, mask uint64 }
	address := unsafe.Pointer(&action)
	_, _, errno := unix.Syscall6(unix.SYS_RT_SIGACTION, uintptr(sig), 0, uintptr(address), maskSize, 0, 0)
	if errno != 0 {
		return errno
	}
	action.flags &^= restart
	_, _, errno = unix.Syscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(address), 0, maskSize, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// Between the gate's look at a path and the kernel's, another thread may make what was missing. A call
// that the gate had left to the kernel would then be refused.
func TestThreadsMakeTheSameFolders(t *testing.T) {
	t.Parallel()
	expectSuccess(t, "make-together")
}

// makeTogether makes folders as npm does, by trying the deepest first.
func makeTogether([]string) error {
	const threads = 6
	var makeFolder func(name string) error
	makeFolder = func(name string) error {
		err := unix.Mkdir(name, 0o755)
		if errors.Is(err, unix.ENOENT) {
			return errors.Join(makeFolder(filepath.Dir(name)), makeFolder(name))
		} else if errors.Is(err, unix.EEXIST) {
			return nil
		}
		return err
	}
	for i := range 100 {
		done := make(chan error, threads)
		for thread := range threads {
			go func() {
				name := fmt.Sprintf("%d/a/b/%d", i, thread)
				err := create(name + ".file")
				if errors.Is(err, unix.ENOENT) {
					err = nil
				}
				done <- errors.Join(err, makeFolder(name))
			}()
		}
		for range threads {
			if err := <-done; err != nil {
				return fmt.Errorf("try %d: %w", i, err)
			}
		}
	}
	return nil
}
