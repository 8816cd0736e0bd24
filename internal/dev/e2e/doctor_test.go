package e2e

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

const onWindowsHost = runtime.GOOS == "windows"

// contentsOf returns what is in a folder, by path. A subfolder has no content.
func contentsOf(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			contents[path] = string(content)
		}
		return err
	}))
	return contents
}

// expectedWork returns the state that each check of doctor --work must have in a world.
func expectedWork(t *testing.T, w *harness.World) map[string]string {
	want := map[string]string{}
	for _, check := range []string{"shell", "edit", "loopback", "proxy", "terminal", "clean_up"} {
		want[check] = "works"
	}
	python := "python3"
	if onWindowsHost {
		python = "python"
	}
	for program, checks := range map[string][]string{
		"git": {"git", "git_clone"}, "node": {"node", "npm"}, python: {"python", "python_venv", "python_asyncio"},
	} {
		state := "works"
		if !w.Has(program) {
			state = "absent"
			if harness.Required(program) {
				t.Errorf("this machine lacks %s, which E2E_REQUIRE demands", program)
			}
		}
		for _, check := range checks {
			want[check] = state
		}
	}
	if w.Mode.Name == harness.NoBroker.Name {
		want["loopback"], want["proxy"] = "absent", "absent"
	}
	return want
}

func statesOf(report harness.Report) map[string]string {
	states := map[string]string{}
	for name, result := range report.Work {
		states[name] = result.State
	}
	return states
}

func expectNoPrivatePath(t *testing.T, w *harness.World, report string) {
	t.Helper()
	// No other text has the name of the folder that holds all worlds.
	for _, name := range []string{filepath.Base(filepath.Dir(w.Root)), "private-client", "private-token"} {
		if strings.Contains(report, name) {
			t.Errorf("the report names %s:\n%s", name, report)
		}
	}
}

// TestDoctorWork runs beside a server with a job, in a project with work in progress.
func TestDoctorWork(t *testing.T) {
	// The checks have a time limit, so they get the machine to themselves.
	var oneAtATime sync.Mutex
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		w.Write("package.json", `{"name": "app", "type": "module", "workspaces": ["*", ".*/*"]}`)
		w.Write(".vscode/settings.json", "{}")
		if w.Has("git") {
			w.MustOutside("git init -q && git add package.json && git commit -qm first")
		}
		s := w.Serve()
		devServer := s.Call("run_command", harness.Args{Command: harness.Child("sleep"), WaitSecs: 1})
		before := contentsOf(t, w.Workspace)

		flags := []string{"--work", "--allow-loopback"}
		want := expectedWork(t, w)
		if onWindowsHost {
			flags = append(flags, "--shell", "cmd")
		}
		if onWindowsHost && want["git"] == "works" && w.Mode != harness.JobOnly {
			want["git_clone"] = "fails" // git starts Git Bash for it
		}
		report, code := w.Doctor(flags...)
		if !maps.Equal(statesOf(report), want) || (code == 0) != (want["git_clone"] != "fails") {
			t.Errorf("exit status %d\ngot  %+v\nwant %v", code, report.Work, want)
		}

		s.Call("stop_job", json.RawMessage(`{"job": "`+devServer.Job+`"}`))
		if r := s.Run("echo next"); !r.OK() || r.Noted(".termjail-work") {
			t.Errorf("the server beside it: %v", r)
		}
		if after := contentsOf(t, w.Workspace); !maps.Equal(before, after) {
			t.Errorf("the workspace had %d files and folders, and now has %d", len(before), len(after))
		}
	})
}

// plantProgram makes a program that prints where it is and fails, and returns the flag that puts it first
// on the PATH. The program also creates the file "ran-NAME" in the workspace.
func plantProgram(w *harness.World, dir, name string) []string {
	marker := w.Path("ran-" + name)
	if onWindowsHost {
		w.Write(filepath.Join(dir, name+".cmd"),
			"@echo broken: %0 in %CD% for %USERPROFILE% with %TOKEN%\r\n@echo x> "+marker+"\r\n@exit /b 3\r\n")
	} else {
		w.WriteProgram(filepath.Join(dir, name),
			"#!/bin/sh\necho \"broken: $0 in $PWD for $HOME with $TOKEN\" >&2\n: > "+harness.Quote(marker)+"\nexit 3\n")
	}
	return []string{"--env", "PATH=" + dir + string(filepath.ListSeparator) + w.Getenv("PATH")}
}

// withoutSlowTools is plantProgram for npm and Python, which then fail at once.
func withoutSlowTools(w *harness.World, dir string) []string {
	plantProgram(w, dir, "npm")
	plantProgram(w, dir, "python")
	return plantProgram(w, dir, "python3")
}

func TestDoctorWorkNamesABrokenTool(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	tools := filepath.Join(w.Out, "private-client", "bin")
	withoutSlowTools(w, tools)
	flags := append(plantProgram(w, tools, "git"), "--work", "--env", "TOKEN=private-token")

	report, code := w.Doctor(flags...)
	git := report.Work["git"]
	const named = "git init: exit status 3\nbroken: "
	if code != 1 || git.State != "fails" || !strings.HasPrefix(git.Output, named) || report.Work["shell"].State != "works" {
		t.Errorf("exit status %d: %+v", code, report.Work)
	}
	if !strings.Contains(git.Output, " in <workspace>") {
		t.Errorf("the program's folder is given as: %s", git.Output)
	}
	printed := w.CLI(append([]string{"doctor"}, w.Flags(flags...)...)...)
	if !strings.Contains(printed.Stdout, "Some work fails: ") || !strings.Contains(printed.Stdout, "| broken: ") {
		t.Error(printed)
	}
	encoded, _ := json.Marshal(report)
	expectNoPrivatePath(t, w, string(encoded)+printed.Stdout+printed.Stderr)
}

func TestDoctorWorkInAReadOnlyWorkspace(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("git")
	report, _ := w.Doctor(append(withoutSlowTools(w, w.Out), "--work", "--read-only")...)
	if report.Work["git"].State != "works" || len(contentsOf(t, w.Workspace)) != 1 {
		t.Errorf("%+v, and the workspace holds %v", report.Work, contentsOf(t, w.Workspace))
	}
	for path := range contentsOf(t, w.State) {
		if strings.Contains(path, ".termjail-work") {
			t.Fatalf("%s is left", path)
		}
	}
}

// A program that hangs keeps the scratch folder in place for this test.
func TestDoctorWorkThatIsKilled(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	tools := filepath.Join(w.Home, "tools")
	flags := append(withoutSlowTools(w, tools), "--work")
	hanging := w.WriteProgram(filepath.Join(tools, "git"), "#!/bin/sh\n"+harness.Child("sleep")+"\n")
	if onWindowsHost {
		hanging = w.Write(hanging+".cmd", "@"+harness.ChildPath()+" sleep\r\n")
	}
	lookalike := ".termjail-work-" + strings.Repeat("A", 26)
	s := w.Serve()
	// Undo records what changes while a command runs, so the scratch folder must appear during one.
	s.MustRun("echo first")
	job := s.Call("run_command", harness.Args{Command: harness.Child("sleep"), WaitSecs: 1}).Job

	doctor := w.Command(w.Binary, append([]string{"doctor"}, w.Flags(flags...)...)...)
	w.Background(doctor)
	var scratch []string
	harness.Eventually(t, "the scratch folder is there", func() bool {
		scratch, _ = filepath.Glob(w.Path(".termjail-work-*/git"))
		return len(scratch) > 0
	})
	stopped := s.Call("stop_job", jobArgs{Job: job})
	r := s.Run("mkdir " + lookalike + " && echo x > " + lookalike + "/file")
	must(t, doctor.Process.Kill())
	_, _ = doctor.Process.Wait()
	history := w.CLI("history", "--workspace", w.Workspace).Stdout
	if name := filepath.Base(filepath.Dir(scratch[0])); strings.Contains(stopped.Text+r.Text+history, name) {
		t.Errorf("undo has recorded the scratch folder: %v\n%v\n%s", stopped, r, history)
	}
	if !strings.Contains(r.Text, lookalike+"/file") {
		t.Errorf("a command has hidden its change under a name like the scratch folder's: %v", r)
	}

	must(t, os.Rename(hanging, filepath.Join(tools, "unused")))
	w.Doctor(flags...)
	if w.Exists(filepath.Dir(scratch[0])) || !w.Exists(lookalike) {
		t.Errorf("after the next run, the workspace holds %v", slices.Collect(maps.Keys(contentsOf(t, w.Workspace))))
	}
}

func TestSandboxInfoRunsNoHookOfTheAssistant(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("git")
	w.WriteProgram("hooks/post-commit", "#!/bin/sh\n: > "+harness.Quote(w.Path("ran-hook"))+"\n")
	s := w.Serve(withoutSlowTools(w, filepath.Join(w.Home, "tools"))...)
	s.MustRun("git config --global core.hooksPath " + harness.Quote(w.Path("hooks")))
	r := s.Call("sandbox_info", json.RawMessage(`{"work": true}`))
	if !strings.Contains(r.Text, `"git":{"state":"works"}`) || w.Exists("ran-hook") {
		t.Errorf("the hook ran: %t; %v", w.Exists("ran-hook"), r)
	}
	s.Run("git init -q && git commit -q --allow-empty -m x")
	if !onWindowsHost && !w.Exists("ran-hook") {
		t.Error("the control: a command's commit does not run the hook either")
	}
}

func TestSandboxInfoTriesWork(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Env = append(w.Env, withoutSlowTools(w, filepath.Join(w.Home, "tools"))[1])
	want := expectedWork(t, w)
	const repository = "https://code.test/private-team/app.git"
	s := w.Serve(append(plantProgram(w, w.Path("bin"), "git"),
		"--allow-loopback", "--allow-write", w.Out, "--git-remote", repository)...)
	r := s.Call("sandbox_info", json.RawMessage(`{"work": true}`))
	if strings.Contains(r.Text+string(r.Structured), "private-team") {
		t.Errorf("the bug report names the user's repository: %v", r)
	}
	var report harness.Report
	must(t, json.Unmarshal(r.Structured, &report))
	for _, check := range []string{"shell", "git", "proxy", "terminal"} {
		if got := report.Work[check]; got.State != want[check] {
			t.Errorf("%s: got %+v, want %s", check, got, want[check])
		}
	}
	expectNoPrivatePath(t, w, r.Text+string(r.Structured))
	if w.Exists("ran-git") {
		t.Error("a read-only tool started a program from the workspace")
	}
	s.Run("git")
	if !w.Exists("ran-git") {
		t.Error("the control: a command does not start that program either")
	}
	plain := s.Call("sandbox_info", json.RawMessage(`{}`))
	if strings.Contains(plain.Text, `"work"`) || strings.Contains(plain.Text, "allow_domain") {
		t.Errorf("afterwards: %v", plain)
	}
	if !strings.Contains(plain.Text, repository) {
		t.Errorf("the control: the plain report lacks the repository too: %v", plain)
	}

	listed := w.Serve("--whitelist", "echo").Call("sandbox_info", json.RawMessage(`{"work": true}`))
	if !strings.HasPrefix(listed.Text, "Blocked: ") || !strings.Contains(listed.Text, "doctor --work") {
		t.Errorf("with a whitelist: %v", listed)
	}
}
