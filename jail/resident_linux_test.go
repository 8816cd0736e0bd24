package jail

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A mischief is what a command might do to the process that holds its jail.
var mischiefs = map[string]func(){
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
				_, _, _ = unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(id), uintptr(sig+1), uintptr(unsafe.Pointer(&info)))
				_ = errors.Join(unix.Kill(id, sig+1), unix.Tgkill(os.Getppid(), id, sig+1))
			}
		}
		fmt.Print(len(threads) > 1)
	},
	"hoard in a memfd": func() {
		fd, _ := unix.MemfdCreate("hoard", 0)
		_ = unix.Fallocate(fd, 0, 0, 96<<20)
		time.Sleep(time.Minute)
	},
}

func mischief(t *testing.T, j *Jail, name string) *Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := j.Command(self)
	cmd.Env = []string{"PLAY=" + name, "GOMAXPROCS=2"}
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

func TestNoSignalFellsTheResident(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		if plan := linux(j).plan; plan.claimTreeKill().State == Partial {
			t.Skip("needs namespaces, Landlock ABI 6 or the broker")
		}
		var out strings.Builder
		cmd := mischief(t, j, "signal the resident")
		cmd.Stdout = &out
		if _, err := cmd.Run(t.Context()); err != nil || out.String() != "true" {
			t.Errorf("got %v, %q", err, &out)
		}
	})
}

func TestStoppingEveryNewProcessDoesNotHangTheJail(t *testing.T) {
	j := open(t, testPolicy(t))
	if !linux(j).plan.Namespaces {
		t.Skip("needs namespaces")
	}
	stopper := mischief(t, j, "stop everything")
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
		if exit, err := mischief(t, open(t, p), "hoard in a memfd").Run(t.Context()); exit.Limit != Memory {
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
		if out := sh(t, j, "touch ../beside 2>/dev/null && echo beside; touch inside 2>/dev/null && echo inside"); out != "beside\n" {
			t.Errorf("wrote %q", out)
		}
	})
}
