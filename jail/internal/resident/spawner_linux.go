package resident

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/linux/caps"
	"github.com/termjail/termjail/jail/internal/linux/cgroup"
	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/wire"
)

// A spawner is the one confined thread of the resident process. A command is
// forked from it, and so is confined before its first instruction, at no cost.
type spawner struct {
	work chan func()
	// seccompListener is the descriptor for the broker, or -1 if the filter sends it no calls.
	seccompListener int
}

// newSpawner confines a new thread. ruleset and group may be nil.
func newSpawner(p plan.Plan, ruleset *os.File, group *cgroup.Group) (*spawner, error) {
	s := &spawner{work: make(chan func())}
	confined := make(chan error)
	go func() {
		// The thread is never unlocked. Go's runtime makes no thread from a locked one, so the
		// confinement does not spread to the rest of the process.
		runtime.LockOSThread()
		err := s.confine(p, ruleset, group)
		confined <- err
		if err != nil {
			return
		}
		for do := range s.work {
			do()
		}
	}()
	return s, <-confined
}

// confine gives the calling thread the limits of a command.
func (s *spawner) confine(p plan.Plan, ruleset *os.File, group *cgroup.Group) (err error) {
	if group != nil {
		if err := group.Join(); err != nil {
			return fmt.Errorf("joining the cgroup: %w", err)
		}
	}
	// This also sets no_new_privs, which Landlock and seccomp both require.
	if err := caps.DropAll(); err != nil {
		return err
	}
	if ruleset != nil {
		if err := ll.LandlockRestrictSelf(int(ruleset.Fd()), 0); err != nil {
			return fmt.Errorf("applying Landlock: %w", err)
		}
	}
	// The filter comes last, since a call that it sends to the broker hangs until the broker runs.
	s.seccompListener, err = newFilter(p, os.Getpid(), unix.Gettid()).Install()
	return err
}

// start starts a program in a process group of its own. files are its descriptors, from 0.
//
// Only a program on a terminal leads a session. Any other stays in that of the resident process, which has no
// terminal. As a leader it would take the first terminal that it opens for its own, and be hung up with it.
func (s *spawner) start(command *wire.Start, env []string, files []uintptr) (pid int, err error) {
	attr := &syscall.ProcAttr{
		Dir:   command.Dir,
		Env:   env,
		Files: files,
		Sys: &syscall.SysProcAttr{
			Setsid: command.OnTerminal, Setctty: command.OnTerminal, Setpgid: !command.OnTerminal,
			Pdeathsig: unix.SIGKILL,
		},
	}
	done := make(chan struct{})
	s.work <- func() {
		pid, err = forkExec(command.Args, attr)
		close(done)
	}
	<-done
	return pid, err
}

// forkExec finds and starts a program as execvp(3) would. It runs on the confined
// thread, so it sees what the command will see.
func forkExec(args []string, attr *syscall.ProcAttr) (int, error) {
	var lastErr error
	for _, path := range searchPath(args[0], attr) {
		pid, err := syscall.ForkExec(path, args, attr)
		if err == nil {
			return pid, nil
		}
		lastErr = err
		if !errors.Is(err, unix.EACCES) {
			break
		}
	}
	return 0, startError(args[0], attr.Dir, lastErr)
}

// startError says why a program did not start. execErr is nil if no file was found to try.
func startError(program, dir string, execErr error) error {
	// A failure to enter the folder gives the same errors as one to execute the program.
	if err := unix.Access(dir+"/.", unix.X_OK); err != nil {
		return fmt.Errorf("%w: %q: %w", child.ErrDir, dir, err)
	}
	switch {
	case execErr == nil, errors.Is(execErr, unix.ENOENT), errors.Is(execErr, unix.ENOTDIR):
		return fmt.Errorf("%w in the jail: %q", child.ErrNotFound, program)
	case errors.Is(execErr, unix.EAGAIN), errors.Is(execErr, unix.ENOMEM):
		return fmt.Errorf("no process can be started now, at the cap on processes or memory: %w", execErr)
	default:
		return fmt.Errorf("%w: %q: %w", child.ErrNotExecutable, program, execErr)
	}
}

// searchPath returns the files that a program's name may stand for, in the order of the command's PATH.
func searchPath(program string, attr *syscall.ProcAttr) []string {
	if strings.Contains(program, "/") {
		return []string{program}
	}
	var found []string
	for _, dir := range filepath.SplitList(child.LookupEnv(attr.Env, "PATH")) {
		path := filepath.Join(dir, program)
		if !filepath.IsAbs(path) {
			path = filepath.Join(attr.Dir, path)
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			found = append(found, path)
		}
	}
	return found
}
