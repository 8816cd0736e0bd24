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
const suiteTimeout = "900"

// A suite is someone else's tests.
type suite struct {
	// prepare puts what the suite needs into the world, and returns the script that runs it.
	prepare func(w *harness.World) string
	// passed matches each line that reports a test as passed. Its group is the name of the test.
	passed *regexp.Regexp
	// skipUnreadable, if set, ends the script with arguments that leave out the tests that walk over an
	// unreadable folder. Without namespaces these come out either way, since the guard opens such a folder
	// for a moment to look into it.
	skipUnreadable string
}

//go:embed testdata/run_cpython.py
var cpythonRunner string

// cpythonSuite returns modules or classes of the tests in Debian's package libpython3.11-testsuite.
func cpythonSuite(t *testing.T, names ...string) suite {
	t.Helper()
	const python = "/usr/bin/python3"
	if exec.Command(python, "-B", "-c", "import test.test_glob").Run() != nil {
		harness.SkipMissing(t, "cpython-tests")
	}
	return suite{
		prepare: func(w *harness.World) string {
			return harness.Quote(append([]string{python, "-B", w.Write("run_cpython.py", cpythonRunner)}, names...)...)
		},
		passed: regexp.MustCompile(`(?m)^passed: (\S+)$`),
	}
}

// goSuite returns the tests of a package of Go's standard library, which run in a copy of its source folder.
func goSuite(t *testing.T, pkg string, args ...string) suite {
	t.Helper()
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	source := filepath.Join(strings.TrimSpace(string(goroot)), "src", pkg)
	if tests, _ := filepath.Glob(filepath.Join(source, "*_test.go")); err != nil || len(tests) == 0 {
		harness.SkipMissing(t, "go-tests")
	}
	program := filepath.Join(filepath.Dir(harness.ChildPath()), strings.ReplaceAll(t.Name(), "/", "-")+".test")
	if !testing.Short() {
		build := exec.Command("go", "test", "-c", "-vet=off", "-o", program, pkg)
		if output, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building the tests: %v\n%s", err, output)
		}
	}
	return suite{
		prepare: func(w *harness.World) string {
			copyFolder(t, w, source, pkg)
			return "cd " + pkg + " && " + harness.Quote(append([]string{program, "-test.v"}, args...)...)
		},
		passed: regexp.MustCompile(`(?m)^ *--- PASS: (\S+)`),
	}
}

func TestCPythonLosesNoTest(t *testing.T) {
	t.Parallel()
	const atLeast = 1400
	s := cpythonSuite(t,
		"test_os", "test_posix", "test_shutil", "test_tempfile", "test_pathlib", "test_fileio", "test_glob",
		"test_file", "test_stat", "test_posixpath", "test_genericpath", "test_fcntl", "test_mmap",
		"test_filecmp", "test_py_compile", "test_subprocess")
	s.skipUnreadable = "--skip '[Ww]alkTests'"
	expectNoTestLost(t, atLeast, s)
}

func TestGoLosesNoTest(t *testing.T) {
	t.Parallel()
	const atLeast = 3000
	s := goSuite(t, "os", "-test.short")
	s.skipUnreadable = "-test.skip RootConsistency/unreadable_directory"
	expectNoTestLost(t, atLeast, s)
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
// lost gets one more try, since some depend on timing. atLeast is how many must pass without the gate.
func expectNoTestLost(t *testing.T, atLeast int, s suite) {
	t.Helper()
	user := harness.Users()[len(harness.Users())-1]
	for _, mode := range harness.EverydayModes() {
		t.Run(mode.Name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewAs(t, mode, user)
			needGate(t, w)
			lost, directOutput := s.run(t, w, withoutGate...)
			direct := len(lost)
			if direct < atLeast {
				t.Fatalf("only %d tests pass without the gate, want %d:\n%s", direct, atLeast, lastPart(directOutput))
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
	flags = append(w.Flags(flags...), "--timeout", suiteTimeout)
	args := slices.Concat([]string{"run"}, flags, []string{"--", harness.ShellPath(), "-c", s.script(w)})
	return s.outcome(w.Command(w.Binary, args...))
}

// runOutside is like [suite.run], with no jail.
func (s suite) runOutside(t *testing.T, w *harness.World) (map[string]bool, string) {
	t.Helper()
	w = w.Fresh(t)
	// The second command keeps the suite from taking the shell's place as the leader of the session.
	return s.outcome(w.Command(harness.ShellPath(), "-c", s.script(w)+"; true"))
}

func (s suite) script(w *harness.World) string {
	script := "export TMPDIR=" + harness.Quote(w.Mkdir("tmp")) + " && " + s.prepare(w)
	if !w.Mode.Namespaces {
		script += " " + s.skipUnreadable
	}
	return script
}

func (s suite) outcome(cmd *exec.Cmd) (map[string]bool, string) {
	output, _ := cmd.CombinedOutput() // some tests fail anywhere
	passed := map[string]bool{}
	for _, match := range s.passed.FindAllSubmatch(output, -1) {
		passed[string(match[1])] = true
	}
	return passed, string(output)
}
