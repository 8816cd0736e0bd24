package broker

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/linux/caps"
	"github.com/termjail/termjail/jail/internal/linux/seccomp"
)

// These tests go through the real kernel. The test binary starts itself as a child, under a filter that
// sends its calls to a broker. The child runs one program, and exits with the errno that it got.

// A program is what a child does with its one argument.
type program func(arg string) error

const (
	programVariable = "BROKER_TEST_PROGRAM"
	// notAnErrno is the exit status of a child that failed in some other way.
	notAnErrno = 255
)

func TestMain(m *testing.M) {
	name, isChild := os.LookupEnv(programVariable)
	if !isChild {
		os.Exit(m.Run())
	}
	programs := map[string]program{}
	for _, group := range []map[string]program{
		metadataCalls, metadataPrograms, signalCalls, signalPrograms, socketPrograms, terminalPrograms,
	} {
		maps.Copy(programs, group)
	}
	err := programs[name](os.Args[1])
	errno, isErrno := errors.AsType[unix.Errno](err)
	if err != nil && !isErrno {
		fmt.Println(err)
		os.Exit(notAnErrno)
	}
	os.Exit(int(errno))
}

// result turns the results of a raw system call into an error.
func result(_, _ uintptr, errno unix.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

type refusal struct {
	what    Refusal
	subject string
}

// A fakeJail allows what its fields name, and records refusals.
type fakeJail struct {
	writable string
	// owned is a process id, and also that of a process group.
	owned  int
	opened netip.AddrPort

	mu       sync.Mutex
	refusals []refusal
}

func (j *fakeJail) Writable(path string) bool              { return paths.Within(path, j.writable) }
func (j *fakeJail) LeadsToGrant(string) bool               { return false }
func (j *fakeJail) Substitutes() Substitutes               { return Substitutes{} }
func (j *fakeJail) PIDs() []int                            { return []int{j.owned} }
func (j *fakeJail) Owns(pid int) bool                      { return pid == j.owned }
func (j *fakeJail) OwnsGroup(group int) bool               { return group == j.owned }
func (j *fakeJail) Opens(to netip.AddrPort) (uint16, bool) { return to.Port(), to == j.opened }

func (j *fakeJail) Binds(uint16) {}

func (j *fakeJail) Refused(_ int, what Refusal, subject string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.refusals = append(j.refusals, refusal{what, subject})
}

// expectRefusals checks the refusals since it was last called.
func (j *fakeJail) expectRefusals(t *testing.T, want ...refusal) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.Equal(j.refusals, want) {
		t.Errorf("the jail was told of the refusals %v, want %v", j.refusals, want)
	}
	j.refusals = nil
}

// A spawner starts children from one thread, whose rights and filter they inherit.
type spawner struct {
	name string
	work chan func()
}

// newSpawner makes a thread without capabilities. The thread is never ended, because a broker cannot
// be stopped, and its listener must keep a user.
func newSpawner(t *testing.T, name string) *spawner {
	t.Helper()
	s := &spawner{name: name, work: make(chan func())}
	go func() {
		runtime.LockOSThread()
		for f := range s.work {
			f()
		}
	}()
	must(t, s.do(caps.DropAll))
	return s
}

func (s *spawner) do(f func() error) error {
	done := make(chan error, 1)
	s.work <- func() { done <- f() }
	return <-done
}

// withoutBroker returns the control, whose children differ only in having no filter.
func withoutBroker(t *testing.T) *spawner {
	t.Helper()
	return newSpawner(t, "without the broker")
}

// withBroker returns a spawner whose children are served by a new broker.
func withBroker(t *testing.T, duties Duties, jail Jail) *spawner {
	t.Helper()
	const hasPtrace = false
	possible, err := Possible(hasPtrace)
	for _, needed := range duties.routes() {
		if !slices.ContainsFunc(possible.routes(), func(r route) bool { return r.call == needed.call }) {
			t.Skipf("this machine lacks a seccomp listener, or access to the memory or descriptors of a child: %v", err)
		}
	}
	var filter seccomp.Filter
	// The Go runtime preempts its threads with SIGURG.
	filter.On(unix.SYS_TGKILL, seccomp.Allow, seccomp.Is(2, uint32(unix.SIGURG)))
	duties.Route(&filter)
	s := newSpawner(t, "with the broker")
	var listener int
	must(t, s.do(func() (err error) {
		listener, err = filter.Install()
		return err
	}))
	failed := Serve(listener, duties, jail, nil, &Listeners{})
	go func() { panic(<-failed) }() // a child would wait for its answer forever
	return s
}

func childCommand(t *testing.T, name, arg string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, arg)
	// The race detector would make each child sleep for a second when it exits.
	cmd.Env = append(os.Environ(), programVariable+"="+name, "GORACE=atexit_sleep_ms=0")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd
}

// run runs a program in a child, and returns its errno.
func (s *spawner) run(t *testing.T, name, arg string) unix.Errno {
	t.Helper()
	cmd := childCommand(t, name, arg)
	must(t, s.do(cmd.Start))
	err := cmd.Wait()
	status := cmd.ProcessState.ExitCode()
	if status < 0 || status == notAnErrno {
		t.Fatalf("%s %q, %s: %v", name, arg, s.name, err)
	}
	return unix.Errno(status)
}

// success is the errno of a program that did not fail.
const success unix.Errno = 0

func (s *spawner) expect(t *testing.T, name, arg string, want unix.Errno) {
	t.Helper()
	if got := s.run(t, name, arg); got != want {
		t.Errorf("%s %q, %s: got %q, want %q", name, arg, s.name, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t *testing.T) string {
	t.Helper()
	// The folders of t.TempDir can be too long for the path of a socket.
	dir, err := os.MkdirTemp("", "broker")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return paths.Real(dir)
}

func TestNoCallHasTwoRoutes(t *testing.T) {
	all := Duties{Signals: true, Metadata: true, IP: true, Unix: true, Terminals: true}
	seen := map[seccomp.Call]bool{}
	for _, r := range all.routes() {
		if seen[r.call] && r.call != seccomp.Absent {
			t.Errorf("system call %d has two routes", r.call)
		}
		seen[r.call] = true
	}
}
