package jail

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A shellJob is a shell that keeps running, and takes one line at a time.
type shellJob struct {
	*Cmd
	t      *testing.T
	input  *os.File
	output *bufio.Reader
}

func startShellJob(t *testing.T, j *Jail) shellJob {
	t.Helper()
	stdin, input, err := os.Pipe()
	must(t, err)
	output, stdout, err := os.Pipe()
	must(t, err)
	cmd := j.Command("sh")
	cmd.Stdin, cmd.Stdout = stdin, stdout
	must(t, cmd.Start())
	must(t, errors.Join(stdin.Close(), stdout.Close()))
	t.Cleanup(func() { must(t, errors.Join(input.Close(), output.Close())) })
	return shellJob{Cmd: cmd, t: t, input: input, output: bufio.NewReader(output)}
}

// ask returns the first line that a script prints.
func (job shellJob) ask(script string) string {
	job.t.Helper()
	fmt.Fprintf(job.input, "echo \"$(%s)\"\n", script)
	line, err := job.output.ReadString('\n')
	must(job.t, err)
	return strings.TrimSpace(line)
}

// withCanary returns p with the grant of a folder, and the path of a file there that holds "canary".
func withCanary(t *testing.T, p Policy, folder string) (granted Policy, canary string) {
	t.Helper()
	canary = filepath.Join(folder, "file")
	must(t, os.WriteFile(canary, []byte("canary"), 0o600))
	p.Read = []string{folder}
	return p, canary
}

func outsideOf(p Policy) string { return filepath.Join(filepath.Dir(p.Workspace[0]), "out") }

func TestEachCommandKeepsThePolicyThatItStartedWith(t *testing.T) {
	inEachMode(t, func(t *testing.T, plain Policy) {
		granted, canary := withCanary(t, plain, outsideOf(plain))
		j := open(t, plain)
		before := startShellJob(t, j)
		must(t, j.SetPolicy(t.Context(), granted))
		during := startShellJob(t, j)
		must(t, j.SetPolicy(t.Context(), plain))
		after := startShellJob(t, j)
		for job, want := range map[shellJob]string{before: "", during: "canary", after: ""} {
			if got := job.ask("cat " + canary); got != want {
				t.Errorf("a job read %q, want %q", got, want)
			}
		}
		if got := j.Access(canary); got != AccessNone {
			t.Errorf("the access is %v", got)
		}
		must(t, j.Close())
		await(t, "the end of the oldest job", before.Done())
		await(t, "the end of the next", during.Done())
	})
}

func TestALaterPolicyGivesCommandsNoMoreRights(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		const script = `grep -E '^(Cap|NoNewPrivs|Seccomp|SigBlk|SigIgn|Uid|Gid)' /proc/self/status; ls /proc/self/fd`
		j := open(t, p)
		first := sh(t, j, script)
		must(t, j.SetPolicy(t.Context(), p))
		if later := sh(t, j, script); later != first || !strings.Contains(first, "CapEff") {
			t.Errorf("got\n%s\nand at first\n%s", later, first)
		}
	})
}

func TestTheTemporaryFolderOutlastsAPolicy(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		first := linux(j).resident
		job := startShellJob(t, j)
		must(t, j.SetPolicy(t.Context(), p))
		job.ask(`echo shared > "$TMPDIR/file"`)
		job.Kill()
		await(t, "the end of the first resident process", first.gone)
		must(t, j.SetPolicy(t.Context(), p))
		if got := sh(t, j, `cat "$TMPDIR/file"`); got != "shared\n" {
			t.Errorf("got %q", got)
		}
		must(t, j.Close())
		if _, err := os.Stat(first.spec.Temp); err == nil {
			t.Error("the folder outlasts the jail")
		}
	})
}

func TestAnEarlierCommandCannotMoveTheMountOfALaterGrant(t *testing.T) {
	p := testPolicy(t)
	folder, err := os.MkdirTemp("/tmp", "granted-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(folder)) })
	granted, canary := withCanary(t, p, folder)
	j := open(t, p)
	if !linux(j).plan.Namespaces {
		t.Skip("needs namespaces")
	}
	job := startShellJob(t, j)
	must(t, j.SetPolicy(t.Context(), granted))
	if got := job.ask("mkdir -p " + folder + " && mv " + folder + " /tmp/moved && echo moved"); got != "moved" {
		t.Fatalf("the job printed %q", got)
	}
	if got := sh(t, j, "cat /tmp/moved/file 2>/dev/null; echo -n then; cat "+canary); got != "thencanary" {
		t.Errorf("got %q", got)
	}
}

func TestOverlaysOutlastAPolicy(t *testing.T) {
	p := testPolicy(t)
	cache := Cache{Source: outsideOf(p), Place: "cache"}
	p.Caches = []Cache{cache}
	j := open(t, p)
	if !j.Overlays(cache) {
		t.Skip("needs overlays")
	}
	job := startShellJob(t, j)
	must(t, j.SetPolicy(t.Context(), p))
	must(t, j.SetPolicy(t.Context(), p))
	job.ask("echo shared > ~/cache/file")
	job.Kill()
	await(t, "the end of the job", job.Done())
	if got := sh(t, j, "cat ~/cache/file"); got != "shared\n" || !j.Overlays(cache) {
		t.Errorf("got %q", got)
	}
	if got := sh(t, open(t, p), "ls ~/cache"); got != "" {
		t.Errorf("another jail uses the same changes: %q", got)
	}
}

func TestNoCommandStartsAfterAFailedChangeOfPolicy(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		job := startShellJob(t, j)
		bad := p
		bad.Read = []string{filepath.Join(outsideOf(p), "missing")}
		if j.SetPolicy(t.Context(), bad) == nil || j.Command("true").Start() == nil {
			t.Error("a command has started")
		}
		must(t, j.SetPolicy(t.Context(), p))
		if got := job.ask("echo old") + sh(t, j, "echo new"); got != "oldnew\n" {
			t.Errorf("got %q", got)
		}
	})
}

func TestThePoliciesInUseAreBounded(t *testing.T) {
	p := testPolicy(t)
	j := open(t, p)
	oldest := startShellJob(t, j)
	first := linux(j).resident
	for range maxGenerations - 1 {
		must(t, j.SetPolicy(t.Context(), p))
		startShellJob(t, j)
	}
	if err := j.SetPolicy(t.Context(), p); !errors.Is(err, ErrTooManyPolicies) {
		t.Fatalf("got %v", err)
	}
	oldest.Kill()
	await(t, "the end of the first resident process", first.gone)
	must(t, j.SetPolicy(t.Context(), p))
}

func TestACrashEndsOnlyTheCommandsOfOnePolicy(t *testing.T) {
	inEachMode(t, func(t *testing.T, p Policy) {
		j := open(t, p)
		var jobs []shellJob
		var residents []*residentClient
		for range 3 {
			must(t, j.SetPolicy(t.Context(), p))
			jobs, residents = append(jobs, startShellJob(t, j)), append(residents, linux(j).resident)
		}
		for _, i := range []int{0, 2} {
			residents[i].killProcess()
			await(t, "the end of a job", jobs[i].Done())
		}
		jobs[1].ask(`echo shared > "$TMPDIR/file"`)
		if got := sh(t, j, `cat "$TMPDIR/file"`); got != "shared\n" {
			t.Errorf("got %q", got)
		}
	})
}
