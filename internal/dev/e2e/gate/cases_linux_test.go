package gate

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func init() { harness.Register("case", runCase) }

// cases run in the workspace, each in a process and a folder of its own. Each returns what it has seen.
var cases = map[string]func() string{
	"writers wait for a FIFO":          writersWaitForAFIFO,
	"a signal ends the wait":           signalEndsTheWait,
	"a killed writer is gone":          killedWriterIsGone,
	"a lease holds nothing up":         leaseHoldsNothingUp,
	"no descriptor is free":            noDescriptorIsFree,
	"a thread's own folder and umask":  threadsOwnFolderAndUmask,
	"a child's umask":                  childsUmask,
	"a default ACL replaces the umask": defaultACL,
	"an unnamed file gets a name":      unnamedFileGetsAName,
	"a path at the end of a page":      pathAtTheEndOfAPage,
	"a chain of links":                 chainOfLinks,
	"a socket takes connections":       socketTakesConnections,
	"the events of inotify":            inotifyEvents,
	"a shell's redirections":           shellRedirections,
}

const (
	endOfCase = "\nend of the case\n"
	hangs     = "it hangs"
)

func TestCases(t *testing.T) {
	t.Parallel()
	names := slices.Sorted(maps.Keys(cases))
	var commands []string
	for _, name := range names {
		commands = append(commands, harness.Child("case", name))
	}
	script := strings.Join(commands, " && ")
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		direct := strings.Split(mustRun(t, w, script, withoutGate...), endOfCase)
		gated := strings.Split(mustRun(t, w, script), endOfCase)
		for i, name := range names {
			if direct[i] == hangs {
				t.Errorf("%s: %s without the gate", name, hangs)
			} else if gated[i] != direct[i] {
				t.Errorf("%s, %s", name, firstDifference(direct[i], gated[i]))
			}
		}
	})
}

// runCase runs a case on another thread than the first, and prints what it has seen.
func runCase(args []string) error {
	if err := errors.Join(os.Mkdir(args[0], 0o755), os.Chdir(args[0])); err != nil {
		return err
	}
	seen := make(chan string)
	go func() {
		runtime.LockOSThread()
		seen <- cases[args[0]]()
	}()
	select {
	case text := <-seen:
		fmt.Print(text, endOfCase)
	case <-time.After(harness.Timeout / 4):
		fmt.Print(hangs, endOfCase)
	}
	return nil
}

// settle is the time that a call gets to start waiting. If it takes longer, a case shows less, but the same.
const settle = 100 * time.Millisecond

func outcomes(errs ...error) string {
	var texts []string
	for _, err := range errs {
		texts = append(texts, describeError(err))
	}
	return strings.Join(texts, " ") + " "
}

func tryOpen(path string, flags int) error {
	fd, err := unix.Open(path, flags, 0o666)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

func create(path string) error { return tryOpen(path, unix.O_WRONLY|unix.O_CREAT) }

func tree() string { return describeTree(unix.AT_FDCWD, ".", "") }

func shell(script string) string {
	output, err := exec.Command("sh", "-c", script).CombinedOutput()
	return string(output) + outcomes(err)
}

// writersWaitForAFIFO shows that the writers wait, and that other calls do not wait for them.
func writersWaitForAFIFO() string {
	const writers = 40
	seen := outcomes(unix.Mkfifo("fifo", 0o644), tryOpen("fifo", unix.O_WRONLY|unix.O_NONBLOCK))
	done := make(chan error, writers)
	for range writers {
		go func() { done <- os.WriteFile("fifo", []byte("x"), 0o644) }()
	}
	time.Sleep(settle)
	seen += outcomes(create("meanwhile")) + strconv.Itoa(len(done))
	reader, err := os.OpenFile("fifo", os.O_RDWR, 0)
	if err != nil {
		return err.Error()
	}
	_, err = io.ReadFull(reader, make([]byte, writers))
	for range writers {
		err = errors.Join(err, <-done)
	}
	return seen + outcomes(err)
}

func signalEndsTheWait() string {
	signal.Notify(make(chan os.Signal, 1), unix.SIGALRM)
	return outcomes(unix.Mkfifo("fifo", 0o644), interruptCallsOn(unix.SIGALRM), signalThisThread(unix.SIGALRM, settle),
		tryOpen("fifo", unix.O_WRONLY))
}

// killedWriterIsGone shows whether a reader meets a writer that was killed as it waited.
func killedWriterIsGone() string {
	seen := shell("mkfifo fifo; echo x > fifo & sleep 0.1; kill -9 $!; wait 2> /dev/null; sleep 0.3")
	reader, err := unix.Open("fifo", unix.O_RDONLY|unix.O_NONBLOCK, 0)
	// The reader is told of a hang-up only if a writer has come and gone.
	events := []unix.PollFd{{Fd: int32(reader), Events: unix.POLLIN}}
	time.Sleep(settle)
	_, pollErr := unix.Poll(events, 0)
	return seen + outcomes(err, pollErr) + strconv.Itoa(int(events[0].Revents))
}

// leaseHoldsNothingUp shows that other files can be changed while an open waits for a lease. The jail may
// also refuse the lease.
func leaseHoldsNothingUp() string {
	signal.Ignore(unix.SIGIO)
	seen := outcomes(create("f"))
	time.Sleep(settle)
	holder, err := unix.Open("f", unix.O_RDONLY, 0)
	_, _ = unix.FcntlInt(uintptr(holder), unix.F_SETLEASE, unix.F_RDLCK)
	opened := make(chan error)
	go func() { opened <- tryOpen("f", unix.O_WRONLY) }()
	time.Sleep(settle)
	return seen + outcomes(err, create("meanwhile"), unix.Close(holder), <-opened)
}

func noDescriptorIsFree() string {
	var limit unix.Rlimit
	return outcomes(unix.Getrlimit(unix.RLIMIT_NOFILE, &limit),
		unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: limit.Max}),
		create("new"), unix.Mkdir("d", 0o755), unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) + tree()
}

func threadsOwnFolderAndUmask() string {
	seen := outcomes(unix.Mkdir("d", 0o777), create("before"))
	done := make(chan string)
	go func() {
		runtime.LockOSThread() // the thread ends with this function
		err := unix.Unshare(unix.CLONE_FS)
		unix.Umask(0o077)
		done <- outcomes(err, unix.Chdir("d"), create("relative"),
			create("/proc/thread-self/cwd/of the thread"), create("/proc/self/cwd/of the process"))
	}()
	return seen + <-done + outcomes(create("after")) + tree()
}

func childsUmask() string {
	return shell(`: > a; umask 077; : > b; (: > c; umask 027; mkdir d; sh -c ': > e'); : > f`) +
		outcomes(create("g")) + tree()
}

func defaultACL() string {
	// This is version 2 of the format, and gives all rights to the owner, the group and others.
	const acl = "\x02\x00\x00\x00" +
		"\x01\x00\x07\x00\xff\xff\xff\xff" + "\x04\x00\x07\x00\xff\xff\xff\xff" + "\x20\x00\x07\x00\xff\xff\xff\xff"
	unix.Umask(0o077)
	return outcomes(unix.Setxattr(".", "system.posix_acl_default", []byte(acl), 0),
		create("f"), unix.Mkdir("d", 0o777), unix.Mkfifo("fifo", 0o666)) + tree()
}

func unnamedFileGetsAName() string {
	seen := ""
	for i, flags := range []int{0, unix.O_EXCL} {
		fd, err := unix.Open(".", unix.O_TMPFILE|unix.O_WRONLY|flags, 0o666)
		_, writeErr := unix.Write(fd, []byte("content"))
		name := strconv.Itoa(i)
		linkByPath := func(name string) error {
			return unix.Linkat(unix.AT_FDCWD, fdPath(fd), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
		}
		seen += outcomes(err, writeErr, unix.Fchmod(fd, 0o640), linkByPath(name+" by path"))
		err = unix.Linkat(fd, "", unix.AT_FDCWD, name+" by descriptor", unix.AT_EMPTY_PATH)
		if errors.Is(err, unix.ENOENT) { // before Linux 6.10, that takes a capability
			err = linkByPath(name + " by descriptor")
		}
		seen += outcomes(err)
	}
	return seen + tree()
}

func pathAtTheEndOfAPage() string {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err.Error()
	}
	mkdirAt := func(offset int, name string) error {
		copy(pages[offset:], name)
		dir := unix.AT_FDCWD
		_, _, errno := unix.Syscall(unix.SYS_MKDIRAT, uintptr(dir), uintptr(unsafe.Pointer(&pages[offset])), 0o755)
		return errno
	}
	return outcomes(mkdirAt(size-3, "across\x00"), unix.Mprotect(pages[size:], unix.PROT_NONE),
		mkdirAt(size-5, "ends\x00"), mkdirAt(size-7, "endless")) + tree()
}

// chainOfLinks goes to the kernel's limit of 40 links in a path, and one beyond.
func chainOfLinks() string {
	var err error
	for i := 1; i <= 41; i++ {
		err = errors.Join(err, os.Symlink(strconv.Itoa(i-1), strconv.Itoa(i)))
	}
	return outcomes(err, create("41"), create("40"), unix.Truncate("41", 1), unix.Truncate("40", 2)) + tree()
}

func socketTakesConnections() string {
	seen := outcomes(unix.Mkdir("d", 0o755))
	here, _ := os.Getwd()
	for _, name := range []string{"socket", "d/socket", here + "/absolute"} {
		address := &unix.SockaddrUnix{Name: name}
		server, serverErr := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		client, clientErr := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		seen += outcomes(serverErr, clientErr, unix.Bind(server, address), unix.Listen(server, 1),
			unix.Connect(client, address)) + strings.ReplaceAll(describeSocket(server), here, "") + " "
	}
	return seen + tree()
}

// inotifyEvents shows what a program that watches the folder is told of changes.
func inotifyEvents() string {
	const changes = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE |
		unix.IN_MOVE | unix.IN_DELETE
	watcher, initErr := unix.InotifyInit1(unix.IN_NONBLOCK)
	_, addErr := unix.InotifyAddWatch(watcher, ".", changes)
	seen := outcomes(initErr, addErr)
	for _, change := range []func() error{
		func() error { return create("a") },
		func() error { return os.WriteFile("a", []byte("x"), 0o644) },
		func() error { return unix.Chmod("a", 0o600) },
		func() error { return unix.Rename("a", "b") },
		func() error { return unix.Mkdir("d", 0o777) },
		func() error { return unix.Unlink("b") },
	} {
		seen += outcomes(change())
		time.Sleep(settle / 5)
		events := make([]byte, 4096)
		n, _ := unix.Read(watcher, events)
		for offset := 0; offset < n; {
			event := (*unix.InotifyEvent)(unsafe.Pointer(&events[offset]))
			seen += fmt.Sprintf("%#x ", event.Mask)
			offset += unix.SizeofInotifyEvent + int(event.Len)
		}
	}
	return seen
}

func shellRedirections() string {
	return shell(`(echo a > /dev/stderr; echo b >> /dev/stderr) 2> stderr
		echo c | tee /dev/stdout /dev/null >> stdout
		exec 3> three; rm three; echo d > /dev/fd/3; cat /dev/fd/3
		exec 4> four; echo e | tee /proc/$$/fd/4 /proc/$$/cwd/five
		(echo f > /dev/stdout) | cat
		set -C; (echo g > four) 2> /dev/null || echo kept`) + tree()
}
