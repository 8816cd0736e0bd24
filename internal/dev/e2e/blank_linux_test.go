package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

const (
	blankedKey      = "zq_7Hx2Lw9Rt4Vb8Nc3Md6Kf1Jg5Ps0Yu"
	blankedPassword = "Tr0ub4dor"
	keyMarker       = "[hidden: API_KEY]"
	blankedEnv      = "PORT=3000\nNODE_ENV=development\nSESSION_SECRET=from-the-template\nAPI_KEY=" + blankedKey +
		"\nDATABASE_URL=postgres://app:" + blankedPassword + "@db.example.com/app\n"
	// printKey sets $k to the key in a shell.
	printKey = ". ./.env; k=$API_KEY; "
)

// A blankedServer is a server whose commands can read .env. It checks each result for parts of the values.
type blankedServer struct {
	*harness.Server
	t *testing.T
}

// eachBlanking runs a test in the full jail with --use-secret, and without namespaces with no flag.
func eachBlanking(t *testing.T, test func(t *testing.T, w *harness.World, serve func(...string) blankedServer)) {
	t.Helper()
	harness.Each(t, []harness.Mode{harness.Full, harness.NoNamespaces}, func(t *testing.T, w *harness.World) {
		w.Write(".env", blankedEnv)
		test(t, w, func(flags ...string) blankedServer {
			if w.Mode.Namespaces {
				flags = append(flags, "--use-secret", ".env")
			}
			return blankedServer{w.Serve(flags...), t}
		})
	})
}

func expectNoPartOfAValue(t *testing.T, text string) {
	t.Helper()
	const partLength = 6
	for _, value := range []string{blankedKey, blankedPassword} {
		for i := range len(value) - partLength + 1 {
			if part := value[i : i+partLength]; strings.Contains(text, part) {
				t.Errorf("%q is in:\n%.2000s", part, text)
				return
			}
		}
	}
}

// expect calls a tool, whose result must have the wanted text and no part of a value.
func (s blankedServer) expect(tool string, arguments map[string]any, want string) harness.Result {
	s.t.Helper()
	r := s.Call(tool, arguments)
	expectNoPartOfAValue(s.t, r.Text+string(r.Structured))
	if !strings.Contains(r.Text, want) {
		s.t.Errorf("%s %v lacks %q: %.2000v", tool, arguments, want, r)
	}
	return r
}

func (s blankedServer) run(command, want string) harness.Result {
	s.t.Helper()
	return s.expect("run_command", map[string]any{"command": command}, want)
}

func TestBlankResultsAndLogs(t *testing.T) {
	t.Parallel()
	eachBlanking(t, func(t *testing.T, w *harness.World, serve func(...string) blankedServer) {
		w.Need("git")
		w.Write(".env.example", "SESSION_SECRET=from-the-template\nAPI_KEY=\n")
		w.MustOutside("git init -q && git add .env.example && git commit -qm first")
		if got := w.MustOutside("cat .env"); got != blankedEnv {
			t.Fatalf("the control printed %q", got)
		}
		logs := filepath.Join(filepath.Dir(w.Path(".")), "logs")
		s := serve("--log-dir", logs)
		// The user may have pasted the value into the chat, even before the first call.
		s.run("test "+blankedKey+" = $("+printKey+"echo $k) && echo same", "same")

		r := s.run("cat .env", "stands for a value from a secret file")
		const want = "PORT=3000\nNODE_ENV=development\nSESSION_SECRET=from-the-template\nAPI_KEY=" + keyMarker +
			"\nDATABASE_URL=[hidden: DATABASE_URL]\n"
		if r.Stdout != want {
			t.Errorf("cat .env gives %v", r)
		}
		if r := s.run("grep -o 'app:[^@]*' .env >&2", "app:[hidden: DATABASE_URL]"); len(r.Notes) > 0 {
			t.Errorf("the marker was explained again: %v", r)
		}
		s.run("grep --color=always 'API_KEY=zq_' .env", keyMarker)
		s.run("head -c "+fmt.Sprint(strings.Index(blankedEnv, blankedKey)+20)+" .env", "API_KEY="+keyMarker)
		s.run(printKey+"touch $k", keyMarker) // in the list of changes
		s.expect("list_folder", map[string]any{"path": "."}, keyMarker)
		s.expect("read_file", map[string]any{"path": blankedKey + "/a"}, "Error: "+keyMarker)

		s.Stop()
		files, _ := filepath.Glob(filepath.Join(logs, "*"))
		var recorded []byte
		for _, file := range files {
			content, _ := os.ReadFile(file)
			recorded = append(recorded, content...)
		}
		expectNoPartOfAValue(t, string(recorded))
		if !strings.Contains(string(recorded), "API_KEY="+keyMarker) {
			t.Errorf("the audit log lacks the output: %s", recorded)
		}
	})
}

func TestBlankAcrossChunksPagesAndRows(t *testing.T) {
	t.Parallel()
	eachBlanking(t, func(t *testing.T, _ *harness.World, serve func(...string) blankedServer) {
		s := serve("--max-output-size", "1")
		s.run(printKey+`echo $k | fold -w 3 | while read p; do printf $p; sleep 0.01; done; echo`, keyMarker+"\n")
		// The result, and what is stored, are cut within one long line of values.
		job := s.run(printKey+`yes $k | head -n 100000 | tr -d '\n'`, "left out").Job
		s.expect("read_job", map[string]any{"job": job, "offset": 1, "column": 4}, keyMarker)

		// The job waits in the middle of the value.
		job = s.expect("run_command", map[string]any{
			"command":    printKey + `printf 'a %.20s' $k; read go; echo "${k#????????????????????} b"; read go`,
			"background": true,
		}, "").Job
		s.expect("read_job", map[string]any{"job": job, "offset": 1, "wait_for": "hidden"}, "a "+keyMarker)
		s.expect("write_job", map[string]any{"job": job, "input": "\n"}, " b")

		for _, onTerminal := range []bool{false, true} {
			job = s.expect("run_command", map[string]any{
				"command": "sleep 0.3; printf 'Prefix: zq_'; read go", "background": true, "tty": onTerminal,
			}, "").Job
			r := s.expect("read_job", map[string]any{"job": job, "offset": 1, "wait_for": "zq_$"}, "Prefix: zq_")
			if r.DurationMS > 20_000 {
				t.Errorf("the prompt was held back: %v", r)
			}
		}

		const wraps = `printf '%110s%s.\n' '' $k; `
		s.expect("run_command", map[string]any{"command": printKey + wraps, "tty": true}, keyMarker+".")
		const fullScreen = `printf '\033[?1049h'; `
		job = s.expect("run_command", map[string]any{
			"command": printKey + fullScreen + wraps + "read go", "tty": true,
		}, "").Job
		s.expect("read_job", map[string]any{"job": job, "wait_for": "hidden"}, keyMarker+"\n.")
	})
}

func TestBlankFollowsTheUsersEdits(t *testing.T) {
	t.Parallel()
	eachBlanking(t, func(t *testing.T, w *harness.World, serve func(...string) blankedServer) {
		w.Write(".env", "OLD_TOKEN="+blankedPassword+"\n")
		s := serve()
		job := s.expect("run_command", map[string]any{
			"command":    "cp .env old; until grep -s API_KEY .env; do sleep 0.05; done; touch printed",
			"background": true,
		}, "").Job
		harness.Eventually(t, "the copy", func() bool { return w.Exists("old") && w.Read("old") != "" })
		w.Replace(".env", "API_KEY="+blankedKey+"\n")
		// No call is made until the job has printed the new value. A page that starts within it shows what is stored.
		harness.Eventually(t, "the job's output", func() bool { return w.Exists("printed") })
		s.expect("read_job", map[string]any{"job": job, "offset": 1, "column": 12}, "API_KEY]")
		s.run("cat old", "OLD_TOKEN=[hidden: OLD_TOKEN]")
	})
}

func TestBlankInTheFileTools(t *testing.T) {
	t.Parallel()
	eachBlanking(t, func(t *testing.T, w *harness.World, serve func(...string) blankedServer) {
		type args = map[string]any
		source := "key = '" + blankedKey + "'\nport = 1\n"
		w.Write("app.py", source)
		s := serve()
		s.expect("read_file", args{"path": "app.py"}, "key = '"+keyMarker+"'\nport = 1\n")
		s.expect("read_file", args{"path": "app.py", "column": 12}, "API_KEY]")
		s.expect("grep", args{"pattern": "zq_."}, "No line matches")
		s.expect("read_file", args{"path": ".env"}, "secret")
		s.expect("copy_path", args{"source": ".env", "destination": "copy"}, "Blocked: ")
		s.expect("write_file", args{"path": ".env", "content": "A=1\n", "append": true}, "Blocked: ")

		s.run("cp .env copy", "")
		if got := w.Read("copy"); got != blankedEnv {
			t.Errorf("a command has read %q", got)
		}
		s.expect("read_file", args{"path": "copy"}, "API_KEY="+keyMarker)
		s.expect("grep", args{"pattern": "API_KEY=", "context": 1}, "API_KEY="+keyMarker)
		s.expect("list_changes", args{"id": "1"}, "+API_KEY="+keyMarker)
		s.expect("edit_file", args{"path": "copy", "old_text": "=zq_", "new_text": "= "}, "is not in the file")
		s.expect("edit_file", args{"path": "copy", "old_text": "_", "new_text": " ", "replace_all": true},
			"reaches into")

		withMarker := "key = '" + keyMarker + "'\nport = 2\n"
		s.expect("write_file", args{"path": "app.py", "content": withMarker, "overwrite": true}, "Blocked: ")
		serve().run("cat > app.py <<'END'\n"+withMarker+"END", "Blocked: ") // as a new server's first call
		s.expect("edit_file", args{"path": "app.py", "old_text": "port = 1", "new_text": "port = 2"}, keyMarker)
		if got := w.Read("app.py"); got != strings.Replace(source, "port = 1", "port = 2", 1) {
			t.Errorf("the user's file is now %q", got)
		}
		if got := w.Read(".env"); got != blankedEnv {
			t.Errorf(".env is now %q", got)
		}
	})
}

func TestBlankWithPythonDotenv(t *testing.T) {
	t.Parallel()
	eachBlanking(t, func(t *testing.T, w *harness.World, serve func(...string) blankedServer) {
		if w.Outside("/usr/bin/python3 -c 'import dotenv'").Code != 0 {
			harness.SkipMissing(t, "python-dotenv")
		}
		w.Write("app.py", "import dotenv, os\ndotenv.load_dotenv()\nkey = os.environ['API_KEY']\n"+
			"print(len(key), os.environ['PORT'], flush=True)\nraise ValueError(key)\n")
		if control := w.Outside("/usr/bin/python3 app.py"); !strings.Contains(control.Stderr, blankedKey) {
			t.Fatalf("the control did not print the key: %v", control)
		}
		r := serve().run("/usr/bin/python3 app.py", "ValueError: "+keyMarker)
		if r.Stdout != fmt.Sprintln(len(blankedKey), 3000) {
			t.Errorf("the program did not get the real values: %v", r)
		}
	})
}

func TestBlankIsReportedTruly(t *testing.T) {
	t.Parallel()
	eachBlanking(t, func(t *testing.T, w *harness.World, serve func(...string) blankedServer) {
		w.Need("git", "base64")
		w.MustOutside("git init -q")
		s := serve("--use-secret", ".env")
		// This is the gap that is reported.
		if r := s.Run("base64 -w0 .env"); r.Stdout != w.MustOutside("base64 -w0 .env") {
			t.Errorf("an encoded value was not shown: %v", r)
		}
		if w.Mode.Namespaces {
			s.expect("sandbox_info", nil, `"secrets":{"state":"partial"`)
			r := s.run("echo A=1 >> .env", "")
			if !r.Noted("lets no command change") || w.Read(".env") != blankedEnv {
				t.Errorf("a write to .env gives %v", r)
			}
		} else {
			s.expect("sandbox_info", nil, "commands can read secret files")
		}
		s.run("echo a > a && git add -A && git ls-files", "")
		if staged := w.MustOutside("git ls-files"); staged != "a\n" {
			t.Errorf("git has staged %q", staged)
		}
		if r := w.Run("cat .env", "--use-secret", ".env"); r.Stdout != blankedEnv {
			t.Errorf("termjail run gives %v", r)
		}
	})
}

// TestBlankLeavesHiddenFilesOut checks that the values of a file that commands cannot read are not
// blanked. A marker would tell that a guess is right.
func TestBlankLeavesHiddenFilesOut(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		w.Write(".env", blankedEnv)
		w.Write(".env.test", "TEST_TOKEN=only-for-tests\n")
		got := w.Serve("--use-secret", "*.test").MustRun("echo " + blankedKey + "; cat .env.test")
		if want := blankedKey + "\nTEST_TOKEN=[hidden: TEST_TOKEN]\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
