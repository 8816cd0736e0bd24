package gate

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

var wholeSuites = flag.Bool("whole", false, "run TestWholeSuites, which takes many minutes")

// cpythonModules has CPython's tests of processes, signals and multiprocessing.
var cpythonModules = []string{
	"test_multiprocessing_fork", "test_multiprocessing_forkserver", "test_multiprocessing_spawn",
	"test_concurrent_futures", "test_multiprocessing_main_handling", "test_subprocess", "test_signal",
	"test_threadsignals", "test_eintr", "test_os", "test_posix", "test_popen", "test_pty", "test_openpty",
	"test_resource", "test_fork1", "test_wait3", "test_wait4",
}

var goPackages = []string{"os", "os/exec", "os/exec/internal/fdtest", "os/signal", "os/user"}

// TestProcessSuitesPassAsOutside runs the quick parts of CPython's tests that need the broker.
func TestProcessSuitesPassAsOutside(t *testing.T) {
	t.Parallel()
	names := []string{"test_pty", "test_openpty", "test_resource"}
	for _, method := range []string{"fork", "spawn"} {
		for _, class := range []string{"Lock", "Semaphore", "Value", "Array", "SharedCTypes"} {
			names = append(names, "test_multiprocessing_"+method+".WithProcessesTest"+class)
		}
	}
	names = append(names, "test_multiprocessing_fork.WithProcessesTestSharedMemory.test_shared_memory_across_processes")
	const atLeast = 40
	passing, lost := compareWithOutside(t, cpythonSuite(t, names...))
	if passing < atLeast {
		t.Errorf("only %d tests pass outside, want %d", passing, atLeast)
	}
	for mode, count := range lost {
		if count > 0 {
			t.Errorf("%s loses %d of %d tests", mode, count, passing)
		}
	}
}

// TestWholeSuites measures the figures in docs/linux.md, which has the command.
func TestWholeSuites(t *testing.T) {
	if !*wholeSuites {
		t.Skip("runs only with -whole")
	}
	t.Run("CPython", func(t *testing.T) {
		measure(t, cpythonModules, func(t *testing.T, name string) suite { return cpythonSuite(t, name) })
	})
	t.Run("Go", func(t *testing.T) {
		measure(t, goPackages, func(t *testing.T, name string) suite { return goSuite(t, name) })
	})
}

// measure runs the parts of a suite side by side, and checks the share of its tests that each mode keeps.
func measure(t *testing.T, parts []string, newPart func(t *testing.T, name string) suite) {
	t.Parallel()
	var mu sync.Mutex
	total, lost := 0, map[string]int{}
	for _, name := range parts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			passing, lostHere := compareWithOutside(t, newPart(t, name))
			mu.Lock()
			defer mu.Unlock()
			total += passing
			for mode, count := range lostHere {
				lost[mode] += count
			}
		})
	}
	t.Cleanup(func() {
		const leastPercent = 99.5
		for mode, count := range lost {
			percent := 100 * float64(total-count) / float64(total)
			t.Logf("%s: %d of %d pass, %.2f%%", mode, total-count, total, percent)
			if percent < leastPercent {
				t.Errorf("%s is below %.1f%%", mode, leastPercent)
			}
		}
	})
}

// compareWithOutside returns how many tests pass outside the jail, and how many of those each mode loses. It
// logs the lost ones. A suite that loses a test runs once more, since some depend on timing.
func compareWithOutside(t *testing.T, s suite) (passing int, lostByMode map[string]int) {
	t.Helper()
	user := harness.Users()[len(harness.Users())-1]
	var outside map[string]bool
	lostByMode = map[string]int{}
	for _, mode := range harness.EverydayModes() {
		w := harness.NewAs(t, mode, user)
		needGate(t, w)
		var output string
		if outside == nil {
			if outside, output = s.runOutside(t, w); len(outside) == 0 {
				t.Fatalf("no test passes outside:\n%s", lastPart(output))
			}
		}
		lost := maps.Clone(outside)
		const tries = 2
		for try := 0; try < tries && len(lost) > 0; try++ {
			var passed map[string]bool
			passed, output = s.run(t, w)
			maps.DeleteFunc(lost, func(name string, _ bool) bool { return passed[name] })
		}
		for _, name := range slices.Sorted(maps.Keys(lost)) {
			_, report, _ := strings.Cut(output, name)
			t.Logf("%s loses %s%.1000s", mode.Name, name, report)
		}
		lostByMode[mode.Name] = len(lost)
	}
	return len(outside), lostByMode
}
