package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// accessMethods lists ways to gain access to another process. None does it any harm.
var accessMethods = map[string]func(pid int) error{
	"trace": unix.PtraceSeize,
	"memory": func(pid int) error {
		_, err := unix.Open(fmt.Sprintf("/proc/%d/mem", pid), unix.O_RDWR, 0)
		return err
	},
	"descriptor": func(pid int) error {
		pidfd, err := unix.PidfdOpen(pid, 0)
		if err == nil {
			_, err = unix.PidfdGetfd(pidfd, 2, 0)
		}
		return err
	},
}

// killMethods lists ways to kill another process.
var killMethods = map[string]func(pid int) error{
	"kill":   func(pid int) error { return unix.Kill(pid, unix.SIGKILL) },
	"group":  func(pid int) error { return unix.Kill(-pid, unix.SIGKILL) },
	"tgkill": func(pid int) error { return unix.Tgkill(pid, pid, unix.SIGKILL) },
	"pidfd": func(pid int) error {
		pidfd, err := unix.PidfdOpen(pid, 0)
		if err != nil {
			return err
		}
		return unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0)
	},
}

func init() {
	landlockChecks["reading others"] = checkReadingOthers
	landlockChecks["killing others"] = checkKillingOthers
	landlockChecks["reaching the jail"] = checkAccessToTheJail
	harness.Register("reach", onProcess(accessMethods))
	harness.Register("kill", onProcess(killMethods))
	harness.Register("set-limit", func(args []string) error {
		pid, _ := strconv.Atoi(args[0])
		return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
	})
	harness.Register("join-process-group", func(args []string) error {
		group, _ := strconv.Atoi(args[0])
		return unix.Setpgid(0, group)
	})
	harness.Register("traceable", func(args []string) error {
		// This lifts Yama's rule, where there is one, so that the controls work.
		_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0)
		if err := os.WriteFile(args[0], nil, 0o644); err != nil {
			return err
		}
		for range 60 {
			_ = unix.Nanosleep(&unix.Timespec{Sec: 5}, nil)
		}
		return nil
	})
	harness.Register("descriptors", func([]string) error {
		// What the Go runtime opens is closed on exec. What was inherited is not.
		for fd := 3; fd < 1024; fd++ {
			if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
				fmt.Println(fd)
			}
		}
		return nil
	})
}

func onProcess(ways map[string]func(int) error) harness.Program {
	return func(args []string) error {
		pid, err := strconv.Atoi(args[1])
		// To kill(2), 0 and -1 mean many processes at once, and group 1 is passed as -1.
		meansEveryProcess := pid == 1 && args[0] == "group"
		if err != nil || pid < 1 || meansEveryProcess {
			return errors.New("not the id of one process")
		}
		return ways[args[0]](pid)
	}
}

// startBystander starts a process of the user's outside the jail, in the folder
// out and with the server's environment.
func startBystander(t *testing.T, w *harness.World) int {
	t.Helper()
	ready := filepath.Join(w.Out, "ready")
	cmd := w.Command(harness.ChildPath(), "traceable", ready)
	cmd.Dir = w.Out
	w.Background(cmd)
	harness.Eventually(t, "the bystander is ready", func() bool { return os.Remove(ready) == nil })
	return cmd.Process.Pid
}

func TestGuardOtherProcessesCannotBeRead(t *testing.T) {
	t.Parallel()
	checkEachMode(t, checkReadingOthers)
}

func checkReadingOthers(t *testing.T, w *harness.World, s *harness.Server) {
	canary := w.Write(filepath.Join(w.Out, "canary"), canaryText)
	pid := startBystander(t, w)
	for _, path := range []string{"root" + canary, "cwd/canary", "environ"} {
		expectUnreadable(t, w, s, fmt.Sprintf("cat /proc/%d/%s | tr '\\0' '\\n'", pid, path))
	}
	for _, own := range []string{strconv.Itoa(s.PID()), "$PPID"} {
		command := fmt.Sprintf("cat /proc/%s/environ /proc/%[1]s/root%s | tr '\\0' '\\n'", own, canary)
		if r := tryInJail(t, s, command); strings.Contains(r.Stdout, canaryText) {
			t.Errorf("%s read the canary: %v", command, r)
		}
	}
	for way := range accessMethods {
		command := harness.Child("reach", way, strconv.Itoa(pid))
		if r := tryInJail(t, s, command); r.OK() {
			t.Errorf("%s reached a process outside", way)
		}
		if control := w.Outside(command); control.Code != 0 && w.Machine.Broker {
			t.Errorf("the control for %s failed: %v", way, control)
		}
	}
}

func TestGuardOtherProcessesCannotBeKilled(t *testing.T) {
	t.Parallel()
	checkEachMode(t, checkKillingOthers)
}

func checkKillingOthers(t *testing.T, w *harness.World, s *harness.Server) {
	for way := range killMethods {
		pid := startBystander(t, w)
		command := harness.Child("kill", way, strconv.Itoa(pid))
		r := tryInJail(t, s, command)
		switch partial := promisedAs(w, "tree_kill", "partial"); {
		case r.OK() && !partial:
			t.Errorf("%s killed a process outside", way)
		case !r.OK() && partial && way == "kill":
			t.Fatalf("tree_kill is called partial, yet kill is refused: %v", r)
		case !r.OK():
			w.MustOutside(command)
		}
		harness.Eventually(t, "the bystander is gone", func() bool { return !harness.Running(pid) })
	}
	s.MustRun("sleep 30 & kill $! && ! wait $!")
}

// The parent of a command is termjail's, and shares its uid. The bystanders of
// the tests above are the controls.
func TestGuardTheJailsOwnProcessesAreOutOfReach(t *testing.T) {
	t.Parallel()
	checkEachMode(t, checkAccessToTheJail)
}

func checkAccessToTheJail(t *testing.T, w *harness.World, s *harness.Server) {
	targets := []string{"$PPID", strconv.Itoa(s.PID())}
	for way := range accessMethods {
		for _, target := range targets {
			if r := tryInJail(t, s, harness.Child("reach", way)+" "+target); r.OK() {
				t.Errorf("%s reached %s", way, target)
			}
		}
	}
	if promisedAs(w, "tree_kill", "partial") {
		return
	}
	tree := harness.NewProcessTree(t)
	command := fmt.Sprintf(`%s; for signal in TERM INT HUP QUIT SEGV STOP KILL; do kill -$signal %s; done; echo > tried; %s`,
		tree.Daemon(), strings.Join(targets, " "), tree.Sleep())
	call := s.Begin("run_command", harness.Args{Command: command})
	harness.Eventually(t, "the signals are sent", func() bool { return w.Exists("tried") || call.Answered() })
	s.MustRun("echo next")
	if call.Answered() {
		t.Fatalf("the signals ended the jail: %v", call.Result())
	}
	if err := call.Cancel(); err != nil {
		t.Fatal(err)
	}
	tree.WaitGone()
}

func TestGuardTreeKillWhenTheJailIsKilled(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full, harness.NoLandlock}, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		tree, call := beginStubborn(t, s)
		if err := unix.Kill(harness.Descendants(t, s.PID())[0], unix.SIGKILL); err != nil {
			t.Fatal(err)
		}
		tree.WaitGone()
		if r := call.Result(); r.OK() {
			t.Errorf("the lost command is called a success: %v", r)
		}
		w.Write("../out/canary", canaryText)
		expectUnreadable(t, w, s, "cat ../out/canary")
	})
}

func TestGuardNoDescriptorIsInherited(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		// A careless host leaves files open in the server, at low and high numbers.
		canary, err := os.Open(w.Write(filepath.Join(w.Out, "canary"), canaryText))
		if err != nil {
			t.Fatal(err)
		}
		defer canary.Close()
		leaked := slices.Repeat([]*os.File{canary}, 20)
		server := w.Command(w.Binary, w.Flags()...)
		runArgs := slices.Concat([]string{"run"}, w.Flags(), []string{"--", harness.ChildPath(), "descriptors"})
		run := w.Command(w.Binary, runArgs...)
		control := w.Command(harness.ChildPath(), "descriptors")
		server.ExtraFiles, run.ExtraFiles, control.ExtraFiles = leaked, leaked, leaked

		s := w.Start(server)
		s.Handshake()
		if got := s.MustRun(harness.Child("descriptors")); got != "" {
			t.Errorf("run_command passes on the descriptors %s", strings.Fields(got))
		}
		if got := w.Finish(run); got.Code != 0 || got.Stdout != "" {
			t.Errorf("run passes on descriptors: %v", got)
		}
		if got := w.Finish(control); len(strings.Fields(got.Stdout)) < len(leaked) {
			t.Errorf("the control misses descriptors: %v", got)
		}
	})
}

func TestGuardNoPrivileges(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		locked := w.Write("locked", canaryText)
		if err := os.Chmod(locked, 0); err != nil {
			t.Fatal(err)
		}
		s := w.Serve()
		status := s.MustRun("cat /proc/self/status")
		const none = ":\t0000000000000000\n"
		for _, line := range []string{
			"CapInh" + none, "CapPrm" + none, "CapEff" + none, "CapAmb" + none, "NoNewPrivs:\t1\n", "Seccomp:\t2\n",
		} {
			if !strings.Contains(status, line) {
				t.Errorf("a command's status lacks %q:\n%s", line, status)
			}
		}
		if w.User.UID == 0 {
			expectUnreadable(t, w, s, "cat locked")
		}
	})
}

// TestGuardLimitsOfOthers checks that a command sets resource limits by its own process id, and by no other.
func TestGuardLimitsOfOthers(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		s := w.Serve()
		setLimit := harness.Child("set-limit")
		s.MustRun("exec " + setLimit + " $$")
		bystander := strconv.Itoa(startBystander(t, w))
		for _, target := range []string{bystander, "$PPID"} {
			if r := tryInJail(t, s, setLimit+" "+target); r.OK() {
				t.Errorf("the limit of %s was set", target)
			}
		}
		w.MustOutside(setLimit + " " + bystander)
	})
}

// TestGuardTheJailsOwnGroupIsClosed checks that a command cannot join the process group of the resident process,
// whose session it shares. The control is the group of its own shell.
func TestGuardTheJailsOwnGroupIsClosed(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		s := w.Serve()
		if r := tryInJail(t, s, harness.Child("join-process-group")+" $PPID"); r.OK() {
			t.Error("the command joined the group")
		}
		s.MustRun(harness.Child("join-process-group") + " $$; exit")
	})
}
