package e2e

import (
	"encoding/json"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/jobs"
)

// jobArgs holds the arguments of the job tools, and of a command that is a job.
type jobArgs struct {
	Command    string  `json:"command,omitempty"`
	Background bool    `json:"background,omitempty"`
	TTY        bool    `json:"tty,omitempty"`
	Job        string  `json:"job,omitempty"`
	WaitSecs   float64 `json:"wait_secs,omitempty"`
	WaitFor    string  `json:"wait_for,omitempty"`
	Offset     int     `json:"offset,omitempty"`
	MaxLines   int     `json:"max_lines,omitempty"`
}

type pathArgs struct {
	Path string `json:"path"`
}

// expectToolError checks a refusal's prefix, and that it says each of the words.
func expectToolError(t *testing.T, r harness.Result, prefix string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !r.IsError || !strings.HasPrefix(r.Text, prefix+": ") || !strings.Contains(r.Text, word) {
			t.Errorf("want %s with %q, got %v", prefix, word, r)
		}
	}
}

func TestToolResultsFitTheirSchemas(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Serve()
	var list struct {
		Tools []struct {
			Name         string
			OutputSchema *jsonschema.Schema
		}
	}
	if err := json.Unmarshal(s.Ask("tools/list", nil).Result, &list); err != nil {
		t.Fatal(err)
	}
	start := func() string {
		return s.Call("run_command", jobArgs{Command: untilFile("never"), Background: true}).Job
	}
	job := start()
	calls := map[string][]any{
		"run_command":      {harness.Args{Command: "read a </dev/tty"}, harness.Args{Command: untilFile("never"), TimeoutSecs: 0.01}},
		"read_job":         {nil, jobArgs{Job: job}},
		"write_job":        {writeJobArgs{Job: start(), Input: "x", WaitSecs: 0.01}},
		"stop_job":         {jobArgs{Job: job}},
		"change_directory": {pathArgs{"."}},
		"sandbox_info":     {nil},
	}
	for _, tool := range list.Tools {
		for _, arguments := range calls[tool.Name] {
			resolved, err := tool.OutputSchema.Resolve(nil)
			if err != nil {
				t.Fatal(err)
			}
			var value any
			r := s.Call(tool.Name, arguments)
			if json.Unmarshal(r.Structured, &value) != nil || r.Text == "" {
				t.Errorf("%s: %v", tool.Name, r)
			} else if err := resolved.Validate(value); err != nil {
				t.Errorf("%s: %v", tool.Name, err)
			}
		}
		delete(calls, tool.Name)
	}
	if len(calls) > 0 {
		t.Errorf("not listed: %v", calls)
	}
}

func TestToolListIsShort(t *testing.T) {
	t.Parallel()
	if size := len(harness.New(t).Serve().Ask("tools/list", nil).Line); size >= 18_000 {
		t.Errorf("tools/list takes %d bytes of every chat", size)
	}
}

func TestEveryToolHasATitleInItsAnnotations(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	servers := []*harness.Server{serveWithPage(t, w).Server}
	for _, profile := range []string{"classic", "smart-terminal", "whitelist", "terminal-execute"} {
		servers = append(servers, w.Serve("--profile", profile))
	}
	script := json.RawMessage(`{"name":"greet","description":"Greets.","script":"echo hello"}`)
	if r := servers[0].Call("store_script", script); r.IsError {
		t.Fatal(r)
	}
	for _, s := range servers {
		var list struct {
			Tools []struct {
				Name, Title string
				Annotations struct{ Title string }
			}
		}
		if err := json.Unmarshal(s.Ask("tools/list", nil).Result, &list); err != nil || len(list.Tools) == 0 {
			t.Fatalf("no tools: %v", err)
		}
		for _, tool := range list.Tools {
			if tool.Title == "" || tool.Annotations.Title != tool.Title {
				t.Errorf("%+v", tool)
			}
		}
	}
}

// TestToolArguments checks that loosely typed arguments are accepted, and that wrong ones are refused by
// name.
func TestToolArguments(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve()
	r := s.Call("run_command", json.RawMessage(`{"command":"for i in 1 2 3 4 5 6 7 8 9; do echo $i; done","max_lines":"2","timeout_secs":30.0,"cwd":"","stdin":null,"background":"false"}`))
	if !r.OK() || !strings.HasPrefix(r.Stdout, "1\n[...") {
		t.Error(r)
	}
	for arguments, word := range map[string]string{
		`{"command":"touch ran","timeout":5}`:           `"timeout"`,
		`{"command":"touch ran","timeout_secs":"soon"}`: `"timeout_secs"`,
		`{"command":"touch ran","max_lines":-2}`:        `"max_lines"`,
		`{"command":"touch ran","cwd":"nowhere"}`:       "does not exist",
		`{"command":"touch ran\u0000"}`:                 "NUL",
		`{"command":["touch","ran"]}`:                   `"command"`,
		`{"command":" "}`:                               `"command"`,
		`"touch ran"`:                                   "object",
	} {
		expectToolError(t, s.Call("run_command", json.RawMessage(arguments)), "Error", word)
	}
	if w.Exists("ran") {
		t.Error("a refused command ran")
	}
	expectToolError(t, s.Call("read_job", jobArgs{Job: r.Job, WaitFor: "("}), "Error", "wait_for")
	expectToolError(t, s.Call("stop_job", jobArgs{Job: "j99"}), "Error", "j99", "read_job")
}

func TestToolsThatAreLeftOutCannotBeCalled(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Serve("--tools", "sandbox_info")
	s.SendLine(runFrame("a", "true"))
	if s.Receive().Error == nil || strings.Contains(string(s.Ask("tools/list", nil).Result), `"run_command"`) {
		t.Error("run_command is still there")
	}
}

func TestToolChangeDirectory(t *testing.T) {
	needUnix(t)
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		deep, docs := w.Mkdir("a b/é"), w.Mkdir(filepath.Join(w.Root, "docs"))
		w.Symlink(deep, "inside")
		w.Symlink(w.Out, "outside")
		w.Write("file", "")
		s := w.Serve("--allow-read", docs)
		for _, step := range [][2]string{
			{"inside", deep}, {"..", filepath.Dir(deep)}, {docs + "/", docs}, {"../ws/.", w.Workspace},
		} {
			r := s.Call("change_directory", pathArgs{step[0]})
			if r.Cwd != step[1] || s.MustRun("pwd") != step[1]+"\n" {
				t.Errorf("%s: %v", step[0], r)
			}
		}
		for path, want := range map[string]string{
			"..": "--allow-read", "outside": `{"setting":"workspace",`, "~": "--allow-read",
			"outside/nothing": "finds nothing there", "/usr": "with cd",
		} {
			expectToolError(t, s.Call("change_directory", pathArgs{path}), "Blocked", want, w.Workspace)
			expectToolError(t, s.Call("run_command", harness.Args{Command: "true", Cwd: path}), "Blocked", want)
		}
		expectToolError(t, s.Call("change_directory", pathArgs{"file"}), "Error", "not a")
		r := s.Call("run_command", harness.Args{Command: "pwd", Cwd: "inside"})
		if r.Stdout != deep+"\n" || r.Cwd != deep || s.Run("cd /").Cwd != w.Workspace {
			t.Error(r)
		}

		s.Call("change_directory", json.RawMessage(`{"folder":"inside"}`))
		s.MustRun("cd ../.. && rm -r 'a b'")
		expectToolError(t, s.Run("touch ran"), "Error", "deleted", "It is now "+w.Workspace+";")
		if got := s.MustRun("pwd"); got != w.Workspace+"\n" || w.Exists("ran") {
			t.Errorf("after the folder was deleted: %s", got)
		}
	})
}

func TestToolSandboxInfo(t *testing.T) {
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		r := w.Serve("--max-processes", "500", "--timeout", "30").Call("sandbox_info", nil)
		var info struct {
			Shell      string
			Guarantees map[string]struct{ State string }
			Limits     map[string]float64
		}
		err := json.Unmarshal([]byte(r.Text), &info)
		if err != nil || r.Text != string(r.Structured) || r.Cwd != w.Workspace || info.Shell == "" ||
			len(info.Guarantees) != 10 || info.Limits["max_processes"] != 500 || info.Limits["timeout_secs"] != 30 {
			t.Fatalf("%v: %v", err, r)
		}
		if open := info.Guarantees["secrets"].State == "open"; open == w.Mode.Namespaces {
			t.Errorf("secrets: %v", r)
		}
	})
}

func TestToolTimeoutSettings(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Serve("--timeout", "1", "--max-timeout", "2")
	endless := untilFile("never")
	usual := s.Begin("run_command", harness.Args{Command: endless})
	greedy := s.Begin("run_command", harness.Args{Command: endless, TimeoutSecs: 999})
	background := s.Begin("run_command", jobArgs{Command: endless, Background: true, WaitSecs: 50})
	for call, flag := range map[*harness.Pending]string{
		usual: "--timeout", greedy: "--max-timeout", background: "--max-timeout",
	} {
		if r := call.Result(); !r.TimedOut || !r.Noted(flag) {
			t.Errorf("want a note with %s: %v", flag, r)
		}
	}
}

// TestToolJobs checks that a background job can be waited for, read in pages, listed and stopped.
func TestToolJobs(t *testing.T) {
	needUnix(t)
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		s := w.Serve()
		job := s.Call("run_command", jobArgs{Background: true, Command: "trap 'echo tidy; exit 5' TERM; " +
			untilFile("go") + "; seq 100000; echo ready >&2; " + untilFile("never")}).Job

		abandoned := s.Begin("read_job", jobArgs{Job: job, WaitSecs: 50})
		if err := abandoned.Cancel(); err != nil {
			t.Fatal(err)
		}
		w.Write("go", "")
		r := s.Call("read_job", jobArgs{Job: job, WaitFor: "^rea.y$"})
		if r.Status != "running" || r.Stderr != "ready\n" || !strings.HasSuffix(r.Stdout, "\n100000\n") {
			t.Errorf("waiting for a line: %v", r)
		}
		page := s.Call("read_job", jobArgs{Job: job, Offset: 50_000, MaxLines: 2})
		if !strings.HasPrefix(page.Stdout, "50000\n50001\n[... ") {
			t.Errorf("a page: %v", page)
		}
		if r := s.Call("read_job", nil); !strings.Contains(r.Text, job+": running") ||
			!strings.Contains(r.Text, "seq 100000") || strings.Contains(r.Text, "processes: 0") {
			t.Errorf("the list: %v", r)
		}
		if r := s.Call("stop_job", jobArgs{Job: job}); r.Status != "stopped" || r.Stdout != "tidy\n" ||
			*r.ExitCode != 5 {
			t.Errorf("a gentle stop: %v", r)
		}

		s.Kill()
		_ = filepath.WalkDir(w.State, func(path string, _ fs.DirEntry, _ error) error {
			if info, err := os.Stat(path); err == nil && info.Size() > 100_000 {
				t.Errorf("output was left in %s", path)
			}
			return nil
		})
	})
}

func TestToolReadJobWithinALine(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve()
	job := s.Call("run_command", jobArgs{Background: true,
		Command: "printf 'on port '; " + untilFile("go") + "; echo 80; " +
			harness.Child("emit", "50000", "a") + "; echo end; " + untilFile("never")}).Job
	s.Call("read_job", jobArgs{Job: job, WaitFor: "port", Offset: 1, WaitSecs: 600})
	s.Call("read_job", jobArgs{Job: job})
	w.Write("go", "")
	s.Call("read_job", jobArgs{Job: job, WaitFor: `^on port \d+`, WaitSecs: 600})
	expectCalls(t, s, expectedCall{"read_job", `{"job":"` + job +
		`","wait_for":"aend","wait_secs":600,"offset":2,"column":49999}`, "status: running.*\naaend"})
}

func TestToolJobsAreBounded(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Serve()
	var ids []string
	for range jobs.MaxRunning {
		ids = append(ids, s.Call("run_command", jobArgs{Command: "sleep 300", Background: true}).Job)
	}
	expectToolError(t, s.Run("true"), "Error", "64 jobs", "stop_job")
	for _, id := range ids[1:] {
		s.Call("stop_job", jobArgs{Job: id})
	}
	s.MustRun("true")
	expectToolError(t, s.Call("read_job", jobArgs{Job: ids[1]}), "Error", "no job")
	for id, want := range map[string]string{ids[0]: "running", ids[len(ids)-1]: "stopped"} {
		if r := s.Call("read_job", jobArgs{Job: id}); r.Status != want {
			t.Errorf("%s: %v", id, r)
		}
	}
}

func TestToolRetriesAFailedStart(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	first := w.Serve()
	home := first.MustRun(`printf %s "$HOME"`)
	first.Stop()
	// A file stands where the jail wants its home folder.
	if !strings.HasPrefix(home, w.State) || os.RemoveAll(home) != nil {
		t.Fatalf("the jail's home, %s, cannot be replaced", home)
	}
	w.Write(home, "")
	s := w.Serve()
	expectToolError(t, s.Run("true"), "Error", "did not start")
	if err := os.Remove(home); err != nil {
		t.Fatal(err)
	}
	s.MustRun("true")
}

// TestToolNotes checks that each kind of refusal gives exactly one note, with the flag and its value.
func TestToolNotes(t *testing.T) {
	needUnix(t)
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		canary, own := w.Write(filepath.Join(w.Out, "a b"), "x"), w.Write(filepath.Join(w.Home, "notes"), "x")
		w.Env = append(w.Env, "SERVICE_TOKEN=x")
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				_ = conn.Close()
			}
		}()
		s := w.Serve()
		connect := harness.Child("connect", "tcp", listener.Addr().String())
		for command, want := range map[string]string{
			"cat '../out/a b'":             "--allow-read '" + canary + "'.",
			"cat '../out/a b'; echo after": "--allow-read '" + canary + "'.",
			"cd ../out && ls":              "--allow-read " + w.Out + ".",
			"echo x > ../out/new":          "--allow-write " + w.Out + ".",
			"cat ~/notes":                  "--allow-read " + own + ".",
			`test -n "$SERVICE_TOKEN"`:     "--env SERVICE_TOKEN.",
			connect:                        "--allow-port",
		} {
			r := s.Run(command)
			if r.OK() && r.Stderr == "" && command == connect {
				continue // this mode leaves the network open, and says so
			}
			if len(r.Notes) != 1 || !r.Noted(want) || !strings.Contains(r.Text, "note: "+r.Notes[0]) {
				t.Errorf("%s: want a note with %s, got %v", command, want, r)
			}
		}
	})
}
