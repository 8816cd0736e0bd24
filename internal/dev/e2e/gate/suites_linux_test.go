package gate

import (
	_ "embed" // for the runner of CPython's tests
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// suiteTimeout bounds one run of a suite, in seconds.
const suiteTimeout = "300"

// A suite is someone else's tests of file calls.
type suite struct {
	// prepare puts what the suite needs into the world, and returns the script that runs it.
	prepare func(w *harness.World) string
	// passed matches each line that reports a test as passed. Its group is the name of the test.
	passed *regexp.Regexp
	// atLeast is how many tests must pass without the gate.
	atLeast int
}

//go:embed testdata/run_cpython.py
var cpythonRunner string

// TestCPythonLosesNoTest runs the tests of Debian's package libpython3.11-testsuite.
func TestCPythonLosesNoTest(t *testing.T) {
	t.Parallel()
	const python = "/usr/bin/python3"
	if exec.Command(python, "-B", "-c", "import test.test_glob").Run() != nil {
		harness.SkipMissing(t, "cpython-tests")
	}
	expectNoTestLost(t, suite{
		prepare: func(w *harness.World) string {
			return harness.Quote(python, "-B", w.Write("run_cpython.py", cpythonRunner),
				"test_os", "test_posix", "test_shutil", "test_tempfile", "test_pathlib", "test_fileio", "test_glob",
				"test_file", "test_stat", "test_posixpath", "test_genericpath", "test_fcntl", "test_mmap",
				"test_filecmp", "test_py_compile", "test_subprocess")
		},
		passed:  regexp.MustCompile(`(?m)^passed: (\S+)$`),
		atLeast: 1400,
	})
}

// TestGoLosesNoTest runs the tests of Go's package os, in a copy of its source folder.
func TestGoLosesNoTest(t *testing.T) {
	t.Parallel()
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	source := filepath.Join(strings.TrimSpace(string(goroot)), "src", "os")
	if _, statErr := os.Stat(filepath.Join(source, "os_test.go")); err != nil || statErr != nil {
		harness.SkipMissing(t, "go-tests")
	}
	program := filepath.Join(filepath.Dir(harness.ChildPath()), "os.test")
	if !testing.Short() {
		build := exec.Command("go", "test", "-c", "-vet=off", "-o", program, "os")
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building the tests: %v\n%s", err, output)
		}
	}
	expectNoTestLost(t, suite{
		prepare: func(w *harness.World) string {
			copyFolder(t, w, source, "os")
			args := []string{program, "-test.v", "-test.short"}
			if !w.Mode.Namespaces {
				// These come out either way, since the guard opens such a folder for a moment to look into it.
				args = append(args, "-test.skip", "RootConsistency/unreadable_directory")
			}
			return "cd os && " + harness.Quote(args...)
		},
		passed:  regexp.MustCompile(`(?m)^ *--- PASS: (\S+)`),
		atLeast: 3000,
	})
}

// copyFolder copies the files in a folder to the workspace, as the world's user.
func copyFolder(t *testing.T, w *harness.World, from, to string) {
	t.Helper()
	err := filepath.WalkDir(from, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			w.Write(to+strings.TrimPrefix(path, from), w.Read(path))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// expectNoTestLost checks that each test that passes without the gate passes with it. A test that is
// lost gets one more try, since some depend on timing.
func expectNoTestLost(t *testing.T, s suite) {
	t.Helper()
	user := harness.Users()[len(harness.Users())-1]
	for _, mode := range harness.EverydayModes() {
		t.Run(mode.Name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewAs(t, mode, user)
			needGate(t, w)
			lost, directOutput := s.run(t, w, withoutGate...)
			direct := len(lost)
			if direct < s.atLeast {
				t.Fatalf("only %d tests pass without the gate, want %d:\n%s", direct, s.atLeast, lastPart(directOutput))
			}
			gated, output := s.run(t, w)
			t.Logf("%d tests pass without the gate, and %d with it", direct, len(gated))
			maps.DeleteFunc(lost, func(name string, _ bool) bool { return gated[name] })
			if len(lost) > 0 {
				t.Logf("trying again for %q", slices.Sorted(maps.Keys(lost)))
				gated, output = s.run(t, w)
				maps.DeleteFunc(lost, func(name string, _ bool) bool { return gated[name] })
			}
			for _, name := range slices.Sorted(maps.Keys(lost)) {
				_, report, _ := strings.Cut(output, name)
				t.Errorf("lost %s%.1000s", name, report)
			}
		})
	}
}

// run runs the suite in the jail of a fresh world, with its temporary folder in the workspace. It returns
// the tests that passed, and the output.
func (s suite) run(t *testing.T, w *harness.World, flags ...string) (map[string]bool, string) {
	t.Helper()
	w = w.Fresh(t)
	script := "export TMPDIR=" + harness.Quote(w.Mkdir("tmp")) + " && " + s.prepare(w)
	flags = append(w.Flags(flags...), "--timeout", suiteTimeout)
	args := slices.Concat([]string{"run"}, flags, []string{"--", harness.ShellPath(), "-c", script})
	output, _ := w.Command(w.Binary, args...).CombinedOutput() // some tests fail in any jail
	passed := map[string]bool{}
	for _, match := range s.passed.FindAllSubmatch(output, -1) {
		passed[string(match[1])] = true
	}
	return passed, string(output)
}
