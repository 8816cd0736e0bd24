package jail

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/probe"
)

// makeFolders makes folders in a new one, and returns the real path of that.
func makeFolders(t *testing.T, names ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if err := os.Mkdir(filepath.Join(top, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func testPolicy(t *testing.T) Policy {
	t.Helper()
	top := makeFolders(t, "ws", "out")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Policy{
		Workspace: []string{filepath.Join(top, "ws")},
		System:    []string{"/usr", "/bin", "/lib", "/lib64", "/etc", "/nix", self},
		Env:       []string{"PATH=/usr/bin:/bin"},
		StateDir:  filepath.Join(top, "state"),
		MaxMemory: 256 << 20, MaxProcesses: 100,
	}
}

// open starts a jail, and skips the test if this machine cannot confine files.
func open(t *testing.T, p Policy) *Jail {
	t.Helper()
	j, err := New(t.Context(), p)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = j.Close() })
	if !linux(j).plan.ConfinesFiles() {
		t.Skipf("needs namespaces or Landlock: %v", j.backend.missing())
	}
	return j
}

func linux(j *Jail) *linuxBackend {
	backend, _ := j.backend.(*linuxBackend)
	return backend
}

// inEachMode runs a test with the machine's best, and as on stock Ubuntu 24.04.
func inEachMode(t *testing.T, test func(t *testing.T, p Policy)) {
	t.Helper()
	t.Run("best", func(t *testing.T) { test(t, testPolicy(t)) })
	t.Run("without namespaces", func(t *testing.T) {
		p := testPolicy(t)
		p.Without = []Mechanism{Namespaces}
		p.LandlockABI = plan.ABITCP
		test(t, p)
	})
}

func sh(t *testing.T, j *Jail, script string) string {
	t.Helper()
	var out strings.Builder
	cmd := j.Command("sh", "-c", script)
	cmd.Stdout, cmd.Stderr = &out, &out
	if _, err := cmd.Run(t.Context()); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return out.String()
}

func await(t *testing.T, what string, c <-chan struct{}) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(time.Minute):
		t.Fatalf("still waiting for %s", what)
	}
}

func TestCommandGetsItsStreamsFolderAndEnvironment(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		var stdout, stderr strings.Builder
		cmd := open(t, p).Command("sh", "-c", `cat; echo "$A $HOME $(pwd)"; echo oops >&2; exit 7`)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = strings.NewReader("in "), &stdout, &stderr, []string{"A=b"}
		exit, err := cmd.Run(t.Context())
		want := "in b " + p.Home() + " " + p.Workspace[0] + "\n"
		if err != nil || exit.Code != 7 || stdout.String() != want || stderr.String() != "oops\n" {
			t.Errorf("got %v, %v, %q, %q; want 7, %q and oops", exit, err, &stdout, &stderr, want)
		}
	})
}

func TestAttachIsUnsupportedAndLeavesTheCommandUsable(t *testing.T) {
	cmd := open(t, testPolicy(t)).Command("true")
	if path, err := cmd.Attach(".sh", []byte("true")); path != "" || !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %q, %v", path, err)
	}
	if exit, err := cmd.Run(t.Context()); err != nil || exit.Code != 0 {
		t.Errorf("the command gave %v, %v", exit, err)
	}
}

func TestStartErrors(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		sh(t, j, "echo > plain")
		elsewhere := j.Command("sh")
		elsewhere.Dir = filepath.Join(p.Workspace[0], "absent")
		for cmd, want := range map[*Cmd]error{
			j.Command("no-such-program"): ErrNotFound,
			j.Command("./plain"):         ErrNotExecutable,
			elsewhere:                    ErrDir,
		} {
			if err := cmd.Start(); !errors.Is(err, want) {
				t.Errorf("%v: error = %v, want %v", cmd.Args, err, want)
			}
		}
		must(t, j.Close())
		if err := j.Command("sh").Start(); !errors.Is(err, ErrClosed) {
			t.Errorf("after Close: error = %v", err)
		}
	})
}

func TestAProcessTreeOutlivesItsFirstProcessUntilItIsKilled(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		cmd, neighbour := j.Command("sh", "-c", "setsid sleep 300 & exit 3"), j.Command("sleep", "300")
		if err := errors.Join(cmd.Start(), neighbour.Start()); err != nil {
			t.Fatal(err)
		}
		if exit, err := cmd.Exit(); exit.Code != 3 || err != nil {
			t.Fatalf("Exit = %v, %v", exit, err)
		}
		if u := cmd.Usage(); u.Processes == 0 {
			t.Errorf("usage = %+v, want the sleep in it", u)
		}
		cmd.Kill()
		await(t, "the tree to die", cmd.Done())
		if err := neighbour.Signal(unix.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if exit, err := neighbour.Wait(); exit.Code != 128+int(unix.SIGTERM) || err != nil {
			t.Errorf("the neighbour ended with %v, %v; want its own SIGTERM", exit, err)
		}
	})
}

func TestKillCatchesAProcessThatKeepsChangingItsID(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		sh(t, j, `echo 'echo $1 > count; [ $1 -lt 20000 ] && setsid sh hop $(($1+1)) &' > hop`)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		// Run returns only when nothing holds the output's pipe any more.
		cmd := j.Command("sh", "-c", "sh hop 0; until [ 0$(cat count) -gt 20 ]; do :; done")
		cmd.Stdout = &strings.Builder{}
		if _, err := cmd.Run(ctx); err != nil {
			t.Fatal(err)
		}
		if count := sh(t, j, "cat count"); count == "20000\n" {
			t.Error("the process hopped to its end")
		}
	})
}

func TestAJailThatDiesTakesItsCommandsAndIsReplaced(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		cmd := j.Command("sh", "-c", "setsid sleep 300 &")
		cmd.Stdout = &strings.Builder{} // Wait returns only when the sleep lets go of it
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		await(t, "the shell", cmd.Exited())
		linux(j).resident.killProcess()
		waited := make(chan struct{})
		go func() {
			defer close(waited)
			if _, err := cmd.Wait(); !errors.Is(err, errJailDied) {
				t.Errorf("error = %v", err)
			}
		}()
		await(t, "the sleep to die", waited)
		if out := sh(t, j, "echo again"); out != "again\n" {
			t.Errorf("the next command printed %q", out)
		}
	})
}

func TestANewJailUndoesWhatADeadOneMissed(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		p.Protected.Match = []string{"planted"}
		p.Without = append(p.Without, Gate)
		j := open(t, p)
		cmd := j.Command("sleep", "300")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// Stopped, it cannot see the file before it dies.
		resident, planted := linux(j).resident.process, filepath.Join(p.Workspace[0], "planted")
		must(t, resident.Signal(unix.SIGSTOP))
		must(t, os.WriteFile(planted, nil, 0o600))
		must(t, resident.Kill())
		await(t, "the jail to die", cmd.Done())
		if out := sh(t, j, "ls"); out != "" {
			t.Errorf("the workspace holds %q", out)
		}
		if notices := cmd.Notices(); len(notices) != 2 || notices[0].Kind != MovedAside || notices[1].Kind != Held {
			t.Errorf("notices = %v", notices)
		}
	})
}

func TestAJailFollowsAWorkspaceThatIsReplaced(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		must(t, os.Remove(p.Workspace[0]))
		if err := j.Command("sh").Start(); !errors.Is(err, ErrDir) {
			t.Errorf("in a deleted workspace: error = %v", err)
		}
		if err := os.Mkdir(p.Workspace[0], 0o700); err != nil {
			t.Fatal(err)
		}
		out := sh(t, j, "touch new")
		if _, err := os.Stat(filepath.Join(p.Workspace[0], "new")); err != nil {
			t.Errorf("%v; the command said %q", err, out)
		}
	})
}

func TestDeniedPathsStayOutOfReach(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		tools := makeFolders(t, "keys")
		write := func(names ...string) {
			for _, name := range names {
				must(t, os.WriteFile(tools+"/new", []byte(name+"\n"), 0o600))
				must(t, os.Rename(tools+"/new", tools+"/"+name))
			}
		}
		write("tool", "token", "keys/key")
		p.System, p.Deny = append(p.System, tools), []string{tools + "/token", tools + "/keys", tools + "/later"}
		j := open(t, p)
		for range 2 {
			if out := sh(t, j, "cd '"+tools+"'; cat tool token keys/key later 2>/dev/null"); out != "tool\n" {
				t.Errorf("read %q, want the tool alone", out)
			}
			write("token", "later") // as a login outside the jail would
		}
	})
}

func TestEveryClaimPassesItsTrial(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the whole self-test twice")
	}
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		report, err := j.Report(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for g, claim := range j.backend.claims() {
			if got := report.Guarantees[g]; got.State != claim.State {
				t.Errorf("%s: %+v, but the claim was %s", g, got, claim.State)
			}
		}
	})
}

// unconfined starts commands with no jail at all, under another's claims.
type unconfined struct{ backend }

func (u unconfined) openScratch(context.Context, *Policy) (backend, error) { return u, nil }

func (unconfined) close() error { return nil }

func (unconfined) start(spec *commandSpec, progress *progress) (processTree, error) {
	p, err := os.StartProcess(spec.args[0], spec.args, &os.ProcAttr{Dir: spec.dir, Files: spec.files})
	if err != nil {
		return nil, err
	}
	go func() {
		state, err := p.Wait()
		progress.ended(ending{exit: Exit{Code: state.ExitCode()}, treeGone: true, err: err})
	}()
	return loneProcess{p}, nil
}

type loneProcess struct{ *os.Process }

func (p loneProcess) signal(sig os.Signal) error { return p.Signal(sig) }
func (p loneProcess) kill()                      { _ = p.Kill() }
func (loneProcess) usage() Usage                 { return Usage{} }
func (p loneProcess) pid() int                   { return p.Pid }

func TestEveryTrialFailsWithoutAJail(t *testing.T) {
	j := open(t, testPolicy(t))
	j = &Jail{policy: j.policy, backend: unconfined{j.backend}}
	for g, fault := range map[Guarantee]string{
		Writes: "could change", Reads: "could read", Secrets: "could read", Protected: "stayed changed",
		Net: "could connect", Sockets: "could connect", TreeKill: "survived",
		Memory: "stayed above", Processes: "stayed above",
	} {
		t.Run(string(g), func(t *testing.T) {
			scratch, err := newScratchJail(t.Context(), &j.policy, j.backend.openScratch)
			if err != nil {
				t.Fatal(err)
			}
			defer scratch.dir.Remove()
			// The last three can only fail by running out of time.
			for limit := 200 * time.Millisecond; ; limit *= 2 {
				ctx, cancel := context.WithTimeout(t.Context(), limit)
				err = trials[g](ctx, scratch)
				cancel()
				if err == nil || !strings.Contains(err.Error(), "could not be tried") || limit > probe.Timeout {
					break
				}
			}
			if err == nil || !strings.Contains(err.Error(), fault) {
				t.Errorf("the trial found %v, want %q", err, fault)
			}
		})
	}
}

func TestTrialWhoseProbeCannotRunFindsAFault(t *testing.T) {
	j := open(t, testPolicy(t))
	scratch, err := newScratchJail(t.Context(), &j.policy, j.backend.openScratch)
	must(t, err)
	defer func() { must(t, scratch.close()) }()
	must(t, scratch.run(t.Context(), trials[Writes]))
	for _, executable := range []string{"no-such-program", "true", "false"} {
		scratch.executable = executable
		fault := scratch.run(t.Context(), trials[Writes])
		if fault == nil || !strings.Contains(fault.Error(), "could not be tried") {
			t.Errorf("with %s as the probe, the trial found %v", executable, fault)
		}
	}
}

func TestNewRefusesAnOpenGuaranteeThatIsRequired(t *testing.T) {
	p := testPolicy(t)
	p.Without, p.Require = []Mechanism{Namespaces, Landlock}, []Guarantee{Writes, TreeKill}
	_, err := New(t.Context(), p)
	if open, ok := errors.AsType[*OpenError](err); !ok || len(open.Open) != 1 || open.Open[0] != Writes {
		t.Errorf("error = %v, want writes to be open", err)
	}
}
