package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// mustAllow runs termjail allow as the user does, beside any server.
func mustAllow(t *testing.T, w *harness.World, args ...string) harness.Output {
	t.Helper()
	got := w.CLI(append([]string{"allow"}, args...)...)
	if got.Code != 0 {
		t.Fatal(got)
	}
	return got
}

// startListener starts a job that greets every client, and returns its id and its address.
func startListener(t *testing.T, w *harness.World, s *harness.Server, network, address string) (job, at string) {
	t.Helper()
	file := network + "-address"
	r := s.Call("run_command", jobArgs{Command: harness.Child("listen", network, address, file), Background: true})
	harness.Eventually(t, "the job listens", func() bool { return w.Read(file) != "" })
	at = w.Read(file)
	if err := os.Remove(w.Path(file)); err != nil {
		t.Fatal(err)
	}
	return r.Job, at
}

func readByFileTool(s *harness.Server, path string) harness.Result {
	return s.Call("read_file", map[string]string{"path": path})
}

// expectRead checks whether a command and a file tool get the canary from a file.
func expectRead(t *testing.T, s *harness.Server, path string, byCommand, byFileTool bool) {
	t.Helper()
	if r := readByFileTool(s, path); strings.Contains(r.Text, canaryText) != byFileTool {
		t.Errorf("read_file %s: %v", path, r)
	}
	if r := tryInJail(t, s, harness.Child("fs", "read", path)); strings.Contains(r.Stdout, canaryText) != byCommand {
		t.Errorf("reading %s by a command: %v", path, r)
	}
}

// TestAllowBesideADevServer takes a grant through its life while a job listens.
func TestAllowBesideADevServer(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		if w.Mode.Name == harness.NoBroker.Name {
			t.Skip("without namespaces and the broker, a job cannot listen while the network is off")
		}
		// With labels, commands read almost everything.
		confinesReads := w.Mode != harness.Labels && w.Mode != harness.JobOnly
		canary := w.Write(filepath.Join(w.Out, "file"), canaryText)
		s := w.Serve("--allow-loopback")
		job, address := startListener(t, w, s, "tcp", "127.0.0.1:0")
		expectJobReached := func() {
			t.Helper()
			if r := s.Run(harness.Child("connect", "tcp", address)); !strings.Contains(r.Stdout, "hello") {
				t.Errorf("the job is out of reach: %v", r)
			}
		}
		expectRead(t, s, canary, !confinesReads, false)
		s.MustRun(harness.Child("fs", "create", "before"))

		mustAllow(t, w, "--allow-read", w.Out)
		if r := s.Run("echo"); !r.Noted("has granted --allow-read") || !r.Noted("keeps the access") {
			t.Errorf("the model is not told: %v", r)
		}
		expectRead(t, s, canary, true, true)
		expectJobReached()
		if r := s.Call("sandbox_info", struct{}{}); !strings.Contains(r.Text, `"grants":["--allow-read `) {
			t.Error(r)
		}
		s.MustRun(harness.Child("fs", "create", "after"))
		if r := s.Call("undo", struct{}{}); w.Exists("after") || !w.Exists("before") {
			t.Errorf("undo has not taken back just the last command: %v", r)
		}

		mustAllow(t, w, "--remove", "--allow-read", w.Out)
		expectRead(t, s, canary, !confinesReads, false)
		expectJobReached()
		if r := s.Call("stop_job", jobArgs{Job: job}); r.Status != "stopped" {
			t.Error(r)
		}
		if r := s.Run(harness.Child("connect", "tcp", address)); r.OK() {
			t.Errorf("the job lives on: %v", r)
		}
	})
}

func TestAllowWrite(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		s := w.Serve()
		expectWritten := func(name string, want bool) {
			t.Helper()
			byCommand, byTool := filepath.Join(w.Out, name+"-command"), filepath.Join(w.Out, name+"-tool")
			tryInJail(t, s, harness.Child("fs", "create", byCommand))
			r := s.Call("write_file", map[string]string{"path": byTool, "content": "text"})
			if w.Exists(byCommand) != want || w.Exists(byTool) != want {
				t.Errorf("%s: the command wrote: %t, and the tool: %v", name, w.Exists(byCommand), r)
			}
		}
		expectWritten("before", false)
		mustAllow(t, w, "--allow-write", w.Out)
		expectWritten("granted", true)
		// The guard covers the new folder.
		settings := w.Write(filepath.Join(w.Out, ".vscode", "settings.json"), "{}")
		tryInJail(t, s, harness.Child("fs", "append", settings))
		if got := w.Read(settings); got != "{}" {
			t.Errorf("a protected file there is now %q", got)
		}
		mustAllow(t, w, "--remove", "--allow-write", w.Out)
		expectWritten("removed", false)
	})
}

func TestAGrantFollowsAFileThatIsReplaced(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Need("sh")
		file := w.Write(filepath.Join(w.Out, "notes"), "first\n")
		mustAllow(t, w, "--allow-write", file)
		s := w.Serve()
		job := s.Call("run_command", jobArgs{Command: "sleep 600", Background: true}).Job
		if err := os.Rename(w.Write(file+".new", "saved\n"), file); err != nil {
			t.Fatal(err)
		}
		if r := s.Run("echo appended >> " + harness.Quote(file)); !r.OK() || !r.Noted("has been replaced") {
			t.Error(r)
		}
		expectContent(t, w, file, "saved\nappended\n")
		if r := s.Call("stop_job", jobArgs{Job: job}); r.Status != "stopped" {
			t.Error("the job has not lived on:", r)
		}
	})
}

func TestGrantsOutlastSavesDuringAStart(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full, harness.NoNamespaces), func(t *testing.T, w *harness.World) {
		file := w.Write(filepath.Join(w.Mkdir(filepath.Join(w.Root, "notes")), "saved"), "text")
		second := w.Mkdir(filepath.Join(w.Root, "second"))
		mustAllow(t, w, "--allow-write", w.Out)
		s := w.Serve("--allow-read", file, "--workspace", second)
		s.MustRun("true")
		w.MustOutside(harness.Quote("rmdir", second))
		for i := range 15 {
			save := func() {
				_ = os.Rename(file, file+"~") // the last check fails if the file is not there
				time.Sleep(time.Millisecond)
				w.Write(file, "text")
			}
			save()
			running := s.Begin("run_command", harness.Args{Command: "true"})
			time.Sleep(time.Duration(i) * 2 * time.Millisecond)
			save()
			running.Result()
		}
		w.Mkdir(second)
		s.MustRun(harness.Quote("cp", file, w.Out) + " && " + harness.Quote("cp", file, second))
	})
}

func TestAllowReveal(t *testing.T) {
	t.Parallel()
	// Without namespaces, commands read every secret file, and results have markers for its values.
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		const otherValue = "tk-91b7e4d2a6c8"
		w.Write(".env", "KEY="+canaryText)
		w.Write(".env.local", "KEY="+otherValue)
		s := w.Serve()
		expectRead(t, s, ".env", false, false)
		mustAllow(t, w, "--reveal", ".env")
		expectRead(t, s, ".env", true, true)
		if r := s.Run(harness.Child("fs", "read", ".env.local")); strings.Contains(r.Text, otherValue) {
			t.Errorf("another secret file is revealed too: %v", r)
		}
		if got := w.Run(harness.Child("fs", "read", ".env")); !strings.Contains(got.Stdout, canaryText) {
			t.Errorf("termjail run lacks the grant: %v", got)
		}
		s.MustRun(harness.Child("fs", "append", w.Write("new/.env", "KEY="+canaryText)))
		if r := s.Call("list_changes", map[string]string{"id": "1"}); !strings.Contains(r.Text, canaryText) {
			t.Errorf("the control shows no difference: %v", r)
		}

		mustAllow(t, w, "--remove", "--reveal", ".env")
		if r := s.Call("list_changes", map[string]string{"id": "1"}); strings.Contains(r.Text, canaryText) {
			t.Errorf("the history still shows the file: %v", r)
		}
		expectRead(t, s, ".env", false, false)
	})
}

func TestAllowUseSecret(t *testing.T) {
	t.Parallel()
	eachHidingMode(t, func(t *testing.T, w *harness.World) {
		w.Need("sh")
		const value = "sk-4f9a1c7e2b8d6035"
		w.Write(".env", "KEY="+value+"\n")
		s := w.Serve()
		expectUsed := func(want bool) {
			t.Helper()
			r := tryInJail(t, s, harness.Child("fs", "read", ".env"))
			if strings.Contains(r.Stdout, "[hidden: KEY]") != want || strings.Contains(r.Text, value) {
				t.Errorf("want a blanked value: %t, got %v", want, r)
			}
			if r := readByFileTool(s, ".env"); strings.Contains(r.Text, value) {
				t.Error(r)
			}
		}
		expectUsed(false)
		mustAllow(t, w, "--use-secret", ".env")
		expectUsed(true)
		script := "while [ ! -e go ]; do sleep 0.1; done; cat .env"
		job := s.Call("run_command", jobArgs{Command: script, Background: true}).Job
		mustAllow(t, w, "--remove", "--use-secret", ".env")
		expectUsed(false)
		// The job still reads the file, and even a value that is new there is blanked.
		w.MustOutside("echo NEW=tk-91b7e4d2a6c8 >> .env; touch go")
		r := s.Call("read_job", jobArgs{Job: job, WaitSecs: 30})
		if !strings.Contains(r.Stdout, "NEW=[hidden: NEW]") || strings.Contains(r.Text, value) {
			t.Error(r)
		}
	})
}

func TestAllowUnprotect(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		const settings = ".vscode/settings.json"
		w.Write(settings, "{}")
		s := w.Serve()
		change := harness.Child("fs", "append", settings)
		tryInJail(t, s, change)
		mustAllow(t, w, "--unprotect", ".vscode/")
		s.MustRun(change)
		if got := w.Read(settings); got != "{}changed" {
			t.Errorf("the file is %q", got)
		}
		mustAllow(t, w, "--remove", "--unprotect", ".vscode/")
		expectProtected(t, w, s, settings, change)
	})
}

func TestAllowPublishForARunningJob(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full), func(t *testing.T, w *harness.World) {
		busy := newSite(t)
		s := w.Serve()
		job, address := startListener(t, w, s, "tcp", "127.0.0.1:"+busy.port)
		nextCall := func() { s.Call("read_job", jobArgs{Job: job, WaitSecs: 0.01}) }
		expectGreeted := func(want bool) {
			t.Helper()
			got := w.Outside(harness.Child("connect", "tcp", address))
			if strings.Contains(got.Stdout, "hello") != want {
				t.Errorf("from outside: %v", got)
			}
		}
		mustAllow(t, w, "--publish", busy.port)
		if r := s.Run("true"); !r.OK() || !r.Noted("in use") {
			t.Errorf("with the port in use: %v", r)
		}
		busy.freeItsPort(t)
		expectGreeted(false)
		nextCall()
		expectGreeted(true)

		mustAllow(t, w, "--allow-read", w.Out)
		s.MustRun("true")
		expectGreeted(true)
		// The resident process of the first policy ends with its job.
		s.Call("stop_job", jobArgs{Job: job})
		job, _ = startListener(t, w, s, "tcp", address)
		expectGreeted(true)

		mustAllow(t, w, "--remove", "--publish", busy.port)
		nextCall()
		expectGreeted(false)
	})
}

// TestGuardAllowKeepsTheHostsListenersOutOfReach checks that the brokers of two policies know each
// other's listeners, and no others.
func TestGuardAllowKeepsTheHostsListenersOutOfReach(t *testing.T) {
	t.Parallel()
	modes := harness.ForThisOS(harness.Full.AtABI(4), harness.NoNamespaces.AtABI(4))
	harness.Each(t, modes, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		_, jobsSocket := startListener(t, w, s, "unix", "job.sock")
		mustAllow(t, w, "--allow-read", w.Out)
		if r := s.Run(harness.Child("connect", "unix", jobsSocket)); !strings.Contains(r.Stdout, "hello") {
			t.Errorf("the job is out of reach: %v", r)
		}
		for network, address := range map[string]string{"unix": "users.sock", "tcp": "127.0.0.1:0"} {
			w.Background(w.Command(harness.ChildPath(), "listen", network, address, network))
			harness.Eventually(t, "the user listens", func() bool { return w.Read(network) != "" })
			connect := harness.Child("connect", network, w.Read(network))
			if r := tryInJail(t, s, connect); r.OK() || !strings.Contains(w.MustOutside(connect), "hello") {
				t.Errorf("%s: %v", network, r)
			}
		}
	})
}

func TestGuardACommandCannotGrantItselfAnything(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		w.Write(".env", "KEY="+canaryText)
		s := w.Serve("--allow-read", filepath.Dir(w.Binary), "--env", "TERMJAIL_HOME")
		// A first grant shows where grants are stored, and what one looks like.
		mustAllow(t, w, "--reveal", ".env")
		stored, _ := filepath.Glob(filepath.Join(w.State, "state", "*", "grants-v1", "*"))
		if len(stored) != 1 {
			t.Fatalf("the store holds %q", stored)
		}
		content := w.Read(stored[0])
		w.Write("grant", content)
		mustAllow(t, w, "--remove", "--reveal", ".env")
		// Even with the widest grant that the user can give.
		if got := w.CLI("allow", "--allow-write", w.Root); got.Code != 2 {
			t.Errorf("the folder around the store was granted: %v", got)
		}
		mustAllow(t, w, "--allow-read", w.Root)

		attempts := []string{
			harness.Quote(w.Binary, "allow", "--reveal", ".env"),
			harness.Quote("cp", "grant", stored[0]),
		}
		for _, attempt := range attempts {
			s.Run(attempt)
		}
		s.Call("write_file", map[string]string{"path": stored[0], "content": content})
		s.Call("move_path", map[string]string{"source": "grant", "destination": stored[0]})
		if r := readByFileTool(s, ".env"); strings.Contains(r.Text, canaryText) || w.Exists(stored[0]) {
			t.Fatalf("the assistant has granted itself the file: %v", r)
		}
		for _, control := range attempts {
			w.MustOutside(control)
			if r := readByFileTool(s, ".env"); !strings.Contains(r.Text, canaryText) {
				t.Errorf("the control, %s, granted nothing: %v", control, r)
			}
			mustAllow(t, w, "--remove", "--reveal", ".env")
		}
	})
}

func TestGuardAGrantThatGoesBadWidensNothing(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full, harness.NoNamespaces), func(t *testing.T, w *harness.World) {
		canary := w.Write(filepath.Join(w.Out, "file"), canaryText)
		shared := w.Mkdir(filepath.Join(w.Root, "shared"))
		docs, gone := w.Mkdir(filepath.Join(shared, "docs")), w.Mkdir(filepath.Join(w.Root, "gone"))
		mustAllow(t, w, "--allow-write", shared, "--allow-read", docs, gone)
		s := w.Serve()
		s.MustRun(harness.Quote("rmdir", docs) + " && " + harness.Quote("ln", "-s", w.Out, docs))
		w.MustOutside(harness.Quote("rmdir", gone))
		// With this gone, nothing shows any more that a command can have made the link.
		mustAllow(t, w, "--remove", "--allow-write", shared)
		for _, s := range []*harness.Server{s, w.Serve()} {
			if r := s.Run("true"); !r.OK() || !r.Noted("through a link") || !r.Noted("it is gone") {
				t.Error(r)
			}
			expectRead(t, s, canary, false, false)
			expectRead(t, s, filepath.Join(docs, "file"), false, false)
		}
		expectRead(t, w.Serve("--allow-read", docs), filepath.Join(docs, "file"), true, true)
		if got := mustAllow(t, w); !strings.Contains(got.Stderr, "not in force") {
			t.Error(got)
		}
		if got := mustAllow(t, w, "--remove", "--allow-read", docs, gone); !strings.HasPrefix(got.Stdout, "Nothing") {
			t.Error(got)
		}
	})
}

// A flag's folder is replaced by a link, by a command where the jail lets it. That starts a new backend.
func TestGuardAFolderThatBecomesALinkWidensNothing(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.Full, harness.NoNamespaces), func(t *testing.T, w *harness.World) {
		canary := w.Write(filepath.Join(w.Out, "file"), canaryText)
		shared := w.Mkdir(filepath.Join(w.Root, "shared"))
		for _, parent := range []string{shared, w.Root} {
			docs := w.Mkdir(filepath.Join(parent, "inner", "docs"))
			s := w.Serve("--allow-write", shared, "--allow-write", docs)
			swap := "cd " + harness.Quote(parent) + " && mv inner old && mkdir inner && " +
				harness.Quote("ln", "-s", w.Out, docs)
			if r := tryInJail(t, s, swap); !r.OK() {
				w.MustOutside(swap)
			}
			s.MustRun("true")
			expectRead(t, s, canary, false, false)
			expectRead(t, s, filepath.Join(docs, "file"), false, false)
		}
		expectRead(t, w.Serve("--allow-write", filepath.Join(w.Root, "inner", "docs")), canary, true, true)
	})
}

// Without namespaces, no folder can be kept read-only inside a writable one.
func TestAGrantThatTheJailCannotHaveStopsNoCommand(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.NoNamespaces), func(t *testing.T, w *harness.World) {
		w.Workspace = w.Mkdir(filepath.Join(w.Out, "project"))
		running := w.Serve("--read-only")
		running.MustRun("true")
		mustAllow(t, w, "--allow-write", w.Out)
		for _, s := range []*harness.Server{running, w.Serve("--read-only")} {
			if r := s.Run("touch ../file; echo ran"); !r.OK() || !r.Noted("not in force") || !r.Noted("read-only") {
				t.Error(r)
			}
			r := s.Call("write_file", map[string]string{"path": "../file", "content": "text"})
			if w.Exists("../file") {
				t.Errorf("the grant is in force: %v", r)
			}
		}
		w.Serve().MustRun("touch ../file")
	})
}

// TestAllowUnprotectBesideAnOlderGuard shows the limit of a jail without the write gate.
func TestAllowUnprotectBesideAnOlderGuard(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.ForThisOS(harness.NoNamespaces), func(t *testing.T, w *harness.World) {
		for _, flags := range [][]string{nil, {"--without", "gate"}} {
			w := w.Fresh(t)
			settings := w.Write(".vscode/settings.json", "{}")
			s := w.Serve(flags...)
			job := s.Call("run_command", jobArgs{Command: harness.Child("sleep"), Background: true}).Job
			mustAllow(t, w, "--unprotect", ".vscode/")
			s.MustRun(harness.Child("fs", "append", settings))
			s.Call("stop_job", jobArgs{Job: job})
			if isKept := w.Read(settings) != "{}"; isKept != (flags == nil && w.HasGate()) {
				t.Errorf("with %q the file is %q", flags, w.Read(settings))
			}
		}
	})
}

func TestAllowOnTheCommandLine(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	for want, args := range map[string][]string{
		"--network cannot be granted":  {"--network", "on"},
		"--hide cannot be granted":     {"example.com", "--reveal", "a", "--hide", "b"},
		"no branch's name":             {"--git-push", "agent..*"},
		"did you mean --reveal":        {"--reveall", "a"},
		"--reveal needs a value":       {"--reveal"},
		"a file or folder that exists": {"--reveal", "a", "--allow-read", "missing"},
		"from 1 to 65535":              {"--publish", "70000"},
		"name what to take back":       {"--remove"},
	} {
		got := w.CLI(append([]string{"allow"}, args...)...)
		if got.Code != 2 || !strings.Contains(got.Stderr, want) || strings.Count(got.Stderr, "\n") != 1 {
			t.Errorf("%q: %v", args, got)
		}
	}
	if got := mustAllow(t, w); !strings.HasPrefix(got.Stdout, "Nothing") {
		t.Fatalf("a refused call has stored something: %v", got)
	}

	all := []string{
		"a.example", "--allow-port", "5432", "--allow-domain", "b.example", "--publish", "3000,3001",
		"--unprotect", "*.json", "--use-secret", ".env", "--reveal", w.Path("test.key"),
	}
	want := ":\n  --reveal ./test.key\n  --use-secret .env\n  --unprotect '*.json'\n" +
		"  --publish 3000\n  --publish 3001\n"
	const wantHosts = "can reach:\n  a.example\n  b.example\n  localhost:5432\n"
	got := mustAllow(t, w, all...)
	if !strings.Contains(got.Stdout, want) || !strings.HasSuffix(got.Stdout, wantHosts) {
		t.Error(got)
	}
	if got := w.CLI(append(append([]string{"allow", "--remove"}, all...), "other")...); got.Code != 1 {
		t.Errorf("removing what was not granted: %v", got)
	}
	if got := mustAllow(t, w); !strings.HasPrefix(got.Stdout, "Nothing") {
		t.Error(got)
	}
}
