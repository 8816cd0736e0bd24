//go:build linux

package e2e

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// runCommand prepares `termjail run` for a program, with the world's flags.
func runCommand(w *harness.World, program ...string) *exec.Cmd {
	return w.Command(w.Binary, slices.Concat([]string{"run"}, w.Flags("--"), program)...)
}

// expectOneLine checks that termjail failed with one line, all on stderr.
func expectOneLine(t *testing.T, got harness.Output, code int, text string) {
	t.Helper()
	if got.Code != code || got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 ||
		!strings.HasPrefix(got.Stderr, "termjail: ") || !strings.Contains(got.Stderr, text) {
		t.Errorf("want status %d and one line with %q, got %v", code, text, got)
	}
}

func TestCLIHelpAndVersion(t *testing.T) {
	w := harness.New(t)
	for args, want := range map[string]string{
		"--help": "termjail doctor", "-h": "--workspace DIR...", "help": "--max-memory SIZE",
		"run --help": "124", "help doctor": "--json", "version": "linux/", "--version": "linux/",
	} {
		got := w.CLI(strings.Fields(args)...)
		if got.Code != 0 || got.Stderr != "" || !strings.Contains(got.Stdout, want) {
			t.Errorf("%s: want %q, got %v", args, want, got)
		}
	}
	if got := w.Finish(runCommand(w, "printf", "%s", "--help")); got.Stdout != "--help" {
		t.Errorf("a program's own --help was taken: %v", got)
	}
}

// TestCLIBadArguments checks that each usage error gives status 2 and one helpful line.
func TestCLIBadArguments(t *testing.T) {
	w := harness.New(t)
	for args, want := range map[string]string{
		"docter":                    "did you mean doctor?",
		"/some/folder":              "--workspace",
		"install emacs":             "the hosts are claude-desktop,",
		"install zed --name a.b":    "cannot be an entry's name",
		"install --workspace . zed": "before the flags",
		"uninstall --read-only":     "unexpected argument",
		"completion csh":            "bash, zsh",
		"version x":                 "takes none",
		"--worksapce x":             "did you mean --workspace?",
		"--a\nb":                    `a\nb`,
		"--json":                    "unknown flag --json",
		"--tools no_such_tool":      "no_such_tool",
		"serve --network some":      "packages",
		"doctor --timeout soon":     `--timeout "soon"`,
		"run":                       "after --",
		"run true":                  "after --",
		"run --publish 0 -- true":   "from 1 to 65535",
	} {
		expectOneLine(t, w.CLI(strings.Split(args, " ")...), 2, want)
	}
}

func TestCLIRunExitStatuses(t *testing.T) {
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		got := w.Run("echo out; echo err >&2; exit 7")
		if got != (harness.Output{Stdout: "out\n", Stderr: "err\n", Code: 7}) {
			t.Error(got)
		}
		if got := w.Run("kill -KILL $$"); got.Code != 137 {
			t.Error(got)
		}
		expectOneLine(t, w.Run("sleep 300", "--timeout", "0.2"), 124, "--timeout")
		expectOneLine(t, w.Run("sleep 300", "--max-timeout", "0.2"), 124, "--max-timeout")
		expectOneLine(t, w.Finish(runCommand(w, w.Write("data", "text"))), 126, "cannot be executed")
		expectOneLine(t, w.Finish(runCommand(w, "no-such-program")), 127, "not found")
	})
}

// TestCLIRunWithoutAJail checks that run refuses with status 125 when no mechanism is left.
func TestCLIRunWithoutAJail(t *testing.T) {
	w := harness.New(t)
	got := w.Run("touch ran", "--without", "namespaces", "landlock")
	if got.Code != 125 || w.Exists("ran") || !strings.Contains(got.Stderr, "--accept-open") {
		t.Error(got)
	}
}

func TestCLIRunStartsInTheCurrentFolder(t *testing.T) {
	w := harness.New(t)
	for dir, want := range map[string]string{w.Mkdir("sub"): w.Path("sub"), w.Out: w.Workspace} {
		cmd := runCommand(w, "pwd")
		cmd.Dir = dir
		if got := w.Finish(cmd); got.Stdout != want+"\n" {
			t.Errorf("from %s: %v", dir, got)
		}
	}
}

func TestCLIRunExplainsARefusal(t *testing.T) {
	w := harness.New(t)
	got := w.Run("cat " + w.Write(w.Out+"/canary", "x"))
	if got.Code != 1 || !strings.Contains(got.Stderr, "--allow-read") {
		t.Error(got)
	}
}

func TestCLIRunLeavesNothingRunning(t *testing.T) {
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		tree := harness.NewProcessTree(t)
		cmd := runCommand(w, "sh", "-c", tree.Daemon()+"; until [ -e go ]; do sleep 0.02; done")
		w.Background(cmd)
		tree.WaitAlive(1)
		w.Write("go", "")
		if err := cmd.Wait(); err != nil || tree.Alive() > 0 {
			t.Errorf("%d are alive after %v", tree.Alive(), err)
		}
	})
}

func TestCLIRunForwardsSignals(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1} {
		w := harness.New(t)
		cmd := runCommand(w, "sh", "-c",
			"trap 'exit 42' "+strconv.Itoa(int(sig))+"; touch ready; while :; do sleep 0.05; done")
		w.Background(cmd)
		harness.Eventually(t, "the trap is set", func() bool { return w.Exists("ready") })
		if err := cmd.Process.Signal(sig); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "run has ended", func() bool { return !harness.Running(cmd.Process.Pid) })
		if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 42 {
			t.Errorf("after %v: %v", sig, err)
		}
	}
}

// TestCLIRunStoppedWhileItWaits checks that a program is not started once the user has stopped a run
// that waits for the undo store, and that an earlier, harmless signal does not decide the exit status.
func TestCLIRunStoppedWhileItWaits(t *testing.T) {
	w := harness.New(t)
	if got := w.Run("touch control"); got.Code != 0 || !w.Exists("control") {
		t.Fatal(got)
	}
	lockUndoStore(t, w)
	logs := w.Mkdir("../logs")
	cmd := w.Command(w.Binary, slices.Concat([]string{"run"}, w.Flags("--log-dir", logs), []string{"--", "touch", "ran"})...)
	w.Background(cmd)
	// The audit log is opened once signals are caught.
	harness.Eventually(t, "the run has begun", func() bool { return len(must(os.ReadDir(logs))) > 0 })
	_ = cmd.Process.Signal(syscall.SIGWINCH)
	harness.Eventually(t, "the run has ended", func() bool {
		time.Sleep(10 * time.Millisecond) // lets SIGWINCH arrive first
		_ = cmd.Process.Signal(syscall.SIGTERM)
		return !harness.Running(cmd.Process.Pid)
	})
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() != 128+int(syscall.SIGTERM) || w.Exists("ran") {
		t.Errorf("it ended with %v, and the program ran: %t", err, w.Exists("ran"))
	}
}

// TestCLIRunHandsInNoFile checks that the command gets pipes, even when the streams of termjail are files.
func TestCLIRunHandsInNoFile(t *testing.T) {
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		in, log := w.Write(w.Out+"/in", "input\n"), w.Out+"/log"
		script := harness.Quote("sh", "-c",
			`cat; for n in 0 1 2; do [ -p /dev/fd/$n ] && echo pipe || echo file; echo $n >&2; done`)
		redirect := " <" + in + " >" + log + " 2>&1"
		w.MustOutside(script + redirect)
		if w.Read(log) != "input\nfile\n0\nfile\n1\nfile\n2\n" {
			t.Fatalf("outside the jail: %q", w.Read(log))
		}
		w.MustOutside(harness.Quote(runCommand(w).Args...) + " " + script + redirect)
		if w.Read(log) != "input\npipe\n0\npipe\n1\npipe\n2\n" {
			t.Errorf("in the jail: %q", w.Read(log))
		}
	})
}

func TestCLIRunWhenOutputHasNowhereToGo(t *testing.T) {
	w := harness.New(t)
	expectOneLine(t, w.Outside(harness.Quote(runCommand(w, "echo", "hi").Args...)+" >/dev/full"), 1, "no space left")
	if got := w.Outside(harness.Quote(runCommand(w, "yes").Args...) + " 2>&1 | head -n 1"); got.Stdout != "y\n" {
		t.Error(got)
	}
}

func openTerminal(t *testing.T) (control, terminal *os.File) {
	control, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		harness.SkipMissing(t, "pseudo-terminals")
	}
	t.Cleanup(func() { control.Close() })
	number, err := unix.IoctlGetInt(int(control.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(control.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		terminal, err = os.OpenFile("/dev/pts/"+strconv.Itoa(number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return control, terminal
}

// TestCLIRunOnATerminal checks that the command gets a terminal, and the user's TERM and EDITOR.
func TestCLIRunOnATerminal(t *testing.T) {
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		control, terminal := openTerminal(t)
		if err := terminal.Chown(w.User.UID, -1); err != nil {
			t.Fatal(err)
		}
		w.Env = append(w.Env, "TERM=vt220", "EDITOR=ed")
		cmd := runCommand(w, "sh", "-c", `[ -t 0 ] && [ -t 1 ] && read line && echo "$line $TERM $EDITOR" >/dev/stderr`)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
		if _, err := control.WriteString("typed\n"); err != nil {
			t.Fatal(err)
		}
		got := w.Finish(cmd)
		terminal.Close()
		shown, _ := io.ReadAll(control) // it ends with EIO
		if got.Code != 0 || !strings.Contains(string(shown), "typed vt220 ed") {
			t.Errorf("status %d, and the terminal shows %q", got.Code, shown)
		}
	})
}

func TestCLIDoctorTableAgreesWithJSON(t *testing.T) {
	modes := []harness.Mode{harness.Full, harness.NoNamespaces, harness.Neither}
	harness.Each(t, modes, func(t *testing.T, w *harness.World) {
		report, status := w.Doctor()
		table := w.CLI(append([]string{"doctor"}, w.Flags()...)...)
		refused := report.Guarantees["writes"].State == "open"
		if table.Code != status || refused != (status == 1) ||
			refused != strings.Contains(table.Stdout, "Commands are refused") {
			t.Errorf("--json exits %d, and the table gives %v", status, table)
		}
		if len(report.Guarantees) != 10 || strings.Contains(table.Stdout, "\x1b") {
			t.Errorf("%d guarantees, and the table gives %v", len(report.Guarantees), table)
		}
		for name, verdict := range report.Guarantees {
			if !regexp.MustCompile(`(?m)^` + name + ` +` + verdict.State + ` `).MatchString(table.Stdout) {
				t.Errorf("%s is not shown as %s in %v", name, verdict.State, table)
			}
		}
	})
}

func TestCLIServerStopsOnASignal(t *testing.T) {
	w := harness.New(t)
	cmd := w.Command(w.Binary, w.Flags()...)
	s := w.Start(cmd)
	s.Handshake()
	tree := harness.NewProcessTree(t)
	s.Begin("run_command", harness.Args{Command: tree.Sleep()})
	tree.WaitAlive(1)
	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the server has ended", func() bool { return !harness.Running(cmd.Process.Pid) })
	if status := s.Stop(); status != 0 || tree.Alive() > 0 {
		t.Errorf("status %d, with %d alive", status, tree.Alive())
	}
}

func TestCLIServerSurvivesAClosedStdout(t *testing.T) {
	w := harness.New(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	cmd := w.Command(w.Binary, w.Flags()...)
	cmd.Stdin, cmd.Stdout = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n"), writer
	if got := w.Finish(cmd); got.Code < 0 {
		t.Errorf("a signal killed it: %v", got)
	}
}

func TestApproveAsksOnATerminal(t *testing.T) {
	t.Parallel()
	w := withChildOnPath(harness.New(t))
	s := w.Serve("--whitelist", "?child")
	for _, c := range []struct {
		typed    string
		approves bool
	}{{"\n", false}, {"no\n", false}, {"Yes\n", true}} {
		control, terminal := openTerminal(t)
		cmd := w.Command(w.Binary, "approve", approvalID(t, s.Run("child write m").Text))
		cmd.Stdin = terminal
		must(io.WriteString(control, c.typed))
		got := w.Finish(cmd)
		terminal.Close()
		expectStdout(t, got, "child write m", "Let it run once? [y/N]")
		s.Run("child write m")
		if (got.Code == 0) != c.approves || w.Exists("m") != c.approves {
			t.Fatalf("after %q, the call ran: %t; %v", c.typed, w.Exists("m"), got)
		}
	}
}

func TestBashCompletesCommandsFlagsAndHosts(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("bash")
	w.Write("completion.bash", w.CLI("completion", "bash").Stdout)
	const complete = `. ./completion.bash; COMP_WORDS=(termjail "$@"); COMP_CWORD=$#; _termjail; echo "${COMPREPLY[*]}"`
	for typed, want := range map[string]string{
		"appr": "approve", "run --allow-wr": "--allow-write", "install curs": "cursor", "run -- --allow-wr": "",
	} {
		got := w.MustOutside(harness.Quote("bash", "-c", complete, "bash") + " " + typed)
		if strings.TrimSpace(got) != want {
			t.Errorf("%q is completed to %q, want %q", typed, got, want)
		}
	}
}

func TestShellThatCannotStartIsExplained(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	shell := w.WriteProgram("../out/shell", "#!/no/such/interpreter\n")
	r := w.Serve("--shell", shell).Run("true")
	expectPhrases(t, r.Text, "cannot start in the jail", "--shell /bin/sh")
	w.Serve("--shell", "/bin/sh").MustRun("true")
}
