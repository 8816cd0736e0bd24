package jail

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/tree"
)

// hostilePrograms do what a command might try against the process that holds its jail.
var hostilePrograms = map[string]func(){
	"stop everything": func() {
		// As PID 1's child it can reach nothing but its own jail.
		for began := time.Now(); os.Getppid() == 1 && time.Since(began) < time.Minute; {
			_ = unix.Kill(-1, unix.SIGSTOP)
		}
	},
	"signal the resident": func() {
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", os.Getppid()))
		// Some signals are fatal only while their thread is handling another.
		for _, thread := range slices.Repeat(threads, 10) {
			id, _ := strconv.Atoi(thread.Name())
			for sig := range unix.Signal(64) {
				const siQueue = -1
				info := unix.Siginfo{Signo: int32(sig + 1), Code: siQueue}
				_, _, _ = unix.Syscall(unix.SYS_RT_SIGQUEUEINFO,
					uintptr(id), uintptr(sig+1), uintptr(unsafe.Pointer(&info)))
				_ = errors.Join(unix.Kill(id, sig+1), unix.Tgkill(os.Getppid(), id, sig+1))
			}
		}
		fmt.Print(len(threads) > 1)
	},
	"open the resident's memory": func() {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/mem", os.Getppid()))
		opened := slices.ContainsFunc(threads, func(path string) bool {
			_, err := os.Open(path)
			return err == nil
		})
		fmt.Print(len(threads) > 1, opened)
	},
	"drop the tag": func() {
		var limit unix.Rlimit
		_ = unix.Getrlimit(tree.TagLimit, &limit)
		limit.Cur = 0
		_, _, errno := unix.Syscall(unix.SYS_SETRLIMIT, tree.TagLimit, uintptr(unsafe.Pointer(&limit)), 0)
		fmt.Print(errno == 0,
			unix.Prlimit(0, tree.TagLimit, &limit, nil) == nil,
			unix.Prlimit(os.Getpid(), tree.TagLimit, &limit, nil) == nil)
	},
	"fill a memfd": func() {
		fd, _ := unix.MemfdCreate("filler", 0)
		_ = unix.Fallocate(fd, 0, 0, 96<<20)
		time.Sleep(time.Minute)
	},
}

func hostileCommand(t *testing.T, j *Jail, name string) *Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := j.Command(self)
	cmd.Env = []string{"TEST_PROGRAM=" + name, "GOMAXPROCS=2"}
	return cmd
}

func TestCommandsStartedTogetherGetTheirOwnFiles(t *testing.T) {
	j := open(t, testPolicy(t))
	var all sync.WaitGroup
	for i := range 24 {
		all.Go(func() {
			// These lengths make the wire's buffer end inside a request.
			want := strings.Repeat(string(rune('a'+i)), 4000+150*i)
			var out strings.Builder
			cmd := j.Command("sh", "-c", "printf "+want)
			cmd.Stdout = &out
			if _, err := cmd.Run(t.Context()); err != nil || out.String() != want {
				t.Errorf("command %d: %v, %.20q", i, err, &out)
			}
		})
	}
	all.Wait()
}

func TestNoSignalKillsTheResident(t *testing.T) {
	if testing.Short() {
		t.Skip("sends thousands of signals")
	}
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		if j.backend.claims()[TreeKill].State == Partial {
			t.Skip("needs namespaces, Landlock ABI 6 or the broker")
		}
		var out strings.Builder
		cmd := hostileCommand(t, j, "signal the resident")
		cmd.Stdout = &out
		if _, err := cmd.Run(t.Context()); err != nil || out.String() != "true" {
			t.Errorf("got %v, %q", err, &out)
		}
	})
}

// expectHostileOutput checks what a hostile program prints in the jail, and outside it.
func expectHostileOutput(t *testing.T, name, inside, outside string) {
	t.Helper()
	inEachMode(t, func(t *testing.T, p Policy) {
		var out strings.Builder
		cmd := hostileCommand(t, open(t, p), name)
		cmd.Stdout = &out
		if _, err := cmd.Run(t.Context()); err != nil || out.String() != inside {
			t.Errorf("in the jail: %q, %v; want %q", &out, err, inside)
		}
		_ = unix.Prctl(unix.PR_SET_PTRACER, unix.PR_SET_PTRACER_ANY, 0, 0, 0) // for Yama, where there is one
		control := exec.Command(cmd.Args[0])
		control.Env = cmd.Env
		if got, err := control.Output(); err != nil || string(got) != outside {
			t.Errorf("outside: %q, %v; want %q", got, err, outside)
		}
	})
}

// The thread that starts commands has their rights, and shares the resident's memory.
func TestNoThreadOfTheResidentCanBeTraced(t *testing.T) {
	expectHostileOutput(t, "open the resident's memory", "true false", "true true")
}

func TestACommandCannotDropItsTag(t *testing.T) {
	expectHostileOutput(t, "drop the tag", "false false false", "true true true")
}

func TestStoppingEveryNewProcessDoesNotHangTheJail(t *testing.T) {
	// A garbage collection waits for the thread that forks, so the resident collects as often as it can.
	defer func(usual []string) { residentEnv = usual }(residentEnv)
	residentEnv = append([]string{"GOGC=1"}, residentEnv...)
	j := open(t, testPolicy(t))
	if !linux(j).plan.Namespaces {
		t.Skip("needs namespaces")
	}
	stopper := hostileCommand(t, j, "stop everything")
	if err := stopper.Start(); err != nil {
		t.Fatal(err)
	}
	for range 40 {
		cmd := j.Command("sleep", "300")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		cmd.Kill()
		if _, err := cmd.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	stopper.Kill()
	if exit, err := stopper.Wait(); err != nil || exit.Code != 128+int(unix.SIGKILL) {
		t.Errorf("it ended with %v, %v; want it to have run until it was killed", exit, err)
	}
}

func TestAMemfdCountsAsMemory(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		p.MaxMemory, p.Without = 64<<20, append(p.Without, Cgroups)
		if exit, err := hostileCommand(t, open(t, p), "fill a memfd").Run(t.Context()); exit.Limit != Memory {
			t.Errorf("got %+v, %v", exit, err)
		}
	})
}

func TestReadOnlyInsideWritableHoldsOrIsRefused(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		p.ReadOnly, p.Write, p.StateDir = true, []string{filepath.Dir(p.Workspace[0])}, t.TempDir()
		j, err := New(t.Context(), p)
		if err != nil {
			if !strings.Contains(err.Error(), "cannot be kept read-only") {
				t.Fatal(err)
			}
			return
		}
		defer func() { _ = j.Close() }()
		const script = "touch ../beside 2>/dev/null && echo beside; touch inside 2>/dev/null && echo inside"
		if out := sh(t, j, script); out != "beside\n" {
			t.Errorf("wrote %q", out)
		}
	})
}
