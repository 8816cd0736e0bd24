package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

type undoArgs struct {
	ID    string `json:"id,omitempty"`
	Force bool   `json:"force,omitempty"`
}

type changes struct {
	ID                         string
	Created, Modified, Deleted []string
	Omitted                    int
	NotUndoable                []string `json:"not_undoable"`
}

// changesOf returns the changes that a result reports.
func changesOf(r harness.Result) changes {
	var result struct{ Changes changes }
	_ = json.Unmarshal(r.Structured, &result)
	return result.Changes
}

// ungated returns the flags for a test of how undo works where it is not known who changed a file.
func ungated() []string {
	if runtime.GOOS != "linux" {
		return nil
	}
	return []string{"--without", "gate"}
}

// describeFolder returns the path, mode, link target and content of everything in dir, which is all that
// undo promises to restore.
func describeFolder(dir string) string {
	var b strings.Builder
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if info, statErr := os.Lstat(path); statErr == nil && err == nil {
			target, _ := os.Readlink(path)
			var content []byte
			if e.Type().IsRegular() {
				content, _ = os.ReadFile(path)
			}
			fmt.Fprintf(&b, "%s %v %q %q\n", path[len(dir):], info.Mode(), target, content)
		}
		return nil
	})
	return b.String()
}

// expectWorkspace checks that the workspace matches an earlier result of describeFolder.
func expectWorkspace(t testing.TB, w *harness.World, want string) {
	t.Helper()
	if got := describeFolder(w.Workspace); got != want {
		t.Fatalf("the workspace has\n%s\nand should have\n%s", linesOnlyIn(got, want), linesOnlyIn(want, got))
	}
}

// linesOnlyIn returns the start of each line that the other text lacks.
func linesOnlyIn(text, other string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !strings.Contains(other, line) {
			fmt.Fprintf(&b, "%.200s\n", strings.TrimSpace(line))
		}
	}
	return b.String()
}

func mustUndo(t *testing.T, s *harness.Server, arguments undoArgs) string {
	t.Helper()
	r := s.Call("undo", arguments)
	if r.IsError {
		t.Fatal(r)
	}
	return r.Text
}

// TestUndo checks that the changes of commands and file tools are listed, undone and redone.
func TestUndo(t *testing.T) {
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		w.Write("keep", "one\ntwo\n")
		w.Write("dir/gone", strings.Repeat("large\n", 100_000))
		w.Mkdir("empty")
		s, before := w.Serve(), describeFolder(w.Workspace)
		if r := s.Run("echo hi"); strings.Contains(r.Text, "changes") {
			t.Error(r)
		}
		r := s.Run("rm -r dir empty; echo three >>keep; mkdir -p new/in; echo x >new/in/file")
		got := fmt.Sprint(changesOf(r))
		if got != "{1 [new/in/file] [keep] [dir/gone empty] 0 []}" ||
			!strings.Contains(r.Text, "deleted: dir/gone, empty") {
			t.Error(got, r)
		}
		after := describeFolder(w.Workspace)
		expectCalls(t, s,
			expectedCall{"list_changes", `{}`, `step 1, .*"rm -r dir.*\n  modified: keep\n.*`},
			expectedCall{"list_changes", `{"id":1}`,
				`.*--- a/keep\n\+\+\+ b/keep\n@@ -1,2 \+1,3 @@\n one\n two\n\+three\n.*`},
			expectedCall{"undo", `{"id":"7"}`, `Error: there is no step "7".*`},
			expectedCall{"undo", `{}`, `Undid step 1.*This is step 2.*`},
		)
		expectWorkspace(t, w, before)
		mustUndo(t, s, undoArgs{ID: "2"})
		expectWorkspace(t, w, after)

		expectCalls(t, s, expectedCall{"delete_path", `{"path":"new"}`, "Moved.*"},
			expectedCall{"edit_file", `{"path":"keep","old_text":"two","new_text":"2"}`, "Edited.*"})
		s.Stop()
		if got := w.CLI("history"); !strings.HasPrefix(got.Stdout, "step 5, ") ||
			!strings.Contains(got.Stdout, "created: .trash\n  deleted: new/in/file") {
			t.Error(got)
		}
		for _, args := range [][]string{{"undo"}, {"undo", "4"}, {"undo", "3", "--workspace", w.Workspace}} {
			if got := w.CLI(args...); got.Code != 0 {
				t.Fatal(got)
			}
		}
		expectWorkspace(t, w, before)
	})
}

func TestUndoAllOfARepository(t *testing.T) {
	harness.Each(t, harness.Modes(), func(t *testing.T, w *harness.World) {
		w.Need("git", "chmod")
		for _, name := range []string{
			".env", ".env.example", ".vscode/settings.json", "vendor/tracked", "locked/file",
		} {
			w.Write(name, canaryText)
		}
		w.WriteProgram("run", "#!/bin/sh\n")
		w.Symlink("../out", "link")
		w.MustOutside("git init -q && git add vendor run && git commit -qm one && chmod 555 locked")
		s, before := w.Serve(), describeFolder(w.Workspace)
		r := s.Run("chmod -R u+w locked; rm -rf * .[a-z]*")
		if w.Exists("run") || w.Exists(".git/HEAD") || changesOf(r).ID == "" {
			t.Fatal(r)
		}
		mustUndo(t, s, undoArgs{})
		expectWorkspace(t, w, before)
		s.MustRun("git fsck && git commit -q --allow-empty -m two")

		// No server is running, and nothing keeps the user from any file.
		s.Stop()
		before = describeFolder(w.Workspace)
		w.Run("mkdir mine && cd mine && git init -q")
		made := describeFolder(w.Workspace)
		for _, want := range []string{before, made} {
			if got := w.CLI("undo"); got.Code != 0 {
				t.Fatal(got)
			}
			expectWorkspace(t, w, want)
		}
	})
}

func TestUndoLeavesTheUsersEdits(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("a", "first")
	s := w.Serve()
	s.MustRun("true")
	w.Write("a", "user's")
	w.Write("b", "user's")
	r := s.Run("echo command >a; mkdir d; echo x >d/c")
	if got := fmt.Sprint(changesOf(r)); got != "{1 [d/c] [a] [] 0 []}" {
		t.Error(got)
	}
	w.Write("a", "later")
	w.Write("d/later", "later")
	edited := describeFolder(w.Workspace)
	expectCalls(t, s, expectedCall{"undo", `{}`, `Error: nothing was undone.* since step 1: a\..*force.*`})
	if got := w.CLI("undo"); got.Code != 1 || !strings.Contains(got.Stderr, "--force") {
		t.Error(got)
	}
	expectWorkspace(t, w, edited)
	mustUndo(t, s, undoArgs{Force: true})
	expectContent(t, w, "a", "user's")
	expectEntries(t, w.Path("d"), "later")
	mustUndo(t, s, undoArgs{})
	expectWorkspace(t, w, edited)
}

func TestUndoBesideAJobAndAnotherServer(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s, other := w.Serve(ungated()...), w.Serve()
	job := s.Call("run_command", jobArgs{Command: untilFile("go") + "; echo x >by-job", Background: true}).Job
	w.Write("go", "")
	if r := s.Call("read_job", jobArgs{Job: job, WaitSecs: 50}); fmt.Sprint(changesOf(r).Created) != "[by-job go]" {
		t.Error(r)
	}
	w.Write("by-user", "")
	if r := other.Run("echo x >by-other"); fmt.Sprint(changesOf(r)) != "{2 [by-other] [] [] 0 []}" {
		t.Error(r)
	}
	expectCalls(t, s, expectedCall{"list_changes", `{}`,
		`step 2, [^(]*by-other\nstep 1, .*may be the user's\)\n  created: by-job, go`})
	mustUndo(t, s, undoArgs{ID: "2"})
	mustUndo(t, other, undoArgs{ID: "1"})
	expectEntries(t, w.Workspace, "by-user")
}

// TestUndoLeavesOut checks that dependency folders and files over the cap are reported as not undoable, and
// left alone.
func TestUndoLeavesOut(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("node_modules/a/index.js", "old")
	w.Write("package.json", "{}")
	w.Write("env/pyvenv.cfg", "")
	w.Mkdir("env/lib")
	w.Write("src/file", "mine")
	w.Write("huge", strings.Repeat("x", 3<<20))
	s := w.Serve(append(ungated(), "--undo-size", "2M")...)
	const tag = "echo 'Signature: 8a477f597d28d172789f06886806bc55' >src/CACHEDIR.TAG"
	r := s.Run("echo new >node_modules/a/index.js; rm -r env huge; " + tag + "; rm src/file")
	got := fmt.Sprint(changesOf(r).NotUndoable)
	if got != "[env huge node_modules src]" || !r.Noted("env huge cannot be undone") {
		t.Error(got, r)
	}
	if said := mustUndo(t, s, undoArgs{}); !strings.Contains(said, "left as they are: env, huge, node_modules") {
		t.Error(said)
	}
	expectContent(t, w, "src/file", "mine")
	expectContent(t, w, "node_modules/a/index.js", "new\n")

	if r := s.Run("i=0; while [ $i -lt 60 ]; do i=$((i+1)); : >f$i; done"); len(changesOf(r).Created) != 50 ||
		changesOf(r).Omitted != 10 {
		t.Error(r)
	}
	s = w.Serve("--undo-size", "0")
	expectCalls(t, s, expectedRun("rm f1", `[^(]*\(no output\)`),
		expectedCall{"undo", `{}`, "Error: .*--undo-size is 0"})
}

func TestUndoStoreIsCapped(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve("--undo-size", "2M")
	const steps, size = 20, 300_000
	for i := range steps {
		s.MustRun(harness.Child("emit", fmt.Sprint(size), string(rune('a'+i))) + " >file")
	}
	var used int64
	_ = filepath.WalkDir(w.State, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && strings.Contains(path, "undo-v2") && !info.IsDir() {
			used += info.Size()
			if runtime.GOOS != "windows" && info.Mode()&0o077 != 0 {
				t.Errorf("%s has the mode %v", path, info.Mode())
			}
		}
		return nil
	})
	if used > 2<<20 {
		t.Errorf("the store has %d bytes", used)
	}
	expectCalls(t, s, expectedCall{"undo", `{"id":"1"}`, "Error: there is no step.*"})
	mustUndo(t, s, undoArgs{ID: "20"})
	mustUndo(t, s, undoArgs{ID: "19"})
	expectContent(t, w, "file", strings.Repeat(string(rune('a'+steps-3)), size))

	w.Write("too-large", strings.Repeat("x", 3<<20))
	time.Sleep(100 * time.Millisecond) // a file that has only just been saved is copied before it is emptied
	if r := s.Run(": >too-large"); !r.Noted("--undo-size") || fmt.Sprint(changesOf(r).NotUndoable) != "[too-large]" {
		t.Error(r)
	}
}

// TestGuardUndo checks that undo follows no link out of the workspace and shows no secret, and that
// commands cannot write its store.
func TestGuardUndo(t *testing.T) {
	harness.Each(t, harness.RunningModes(), func(t *testing.T, w *harness.World) {
		w.Write("dir/file", "old")
		w.Write("config/db.yml", canaryText)
		w.Write("keys/.env", canaryText)
		s := w.Serve("--hide", "config/*.yml")

		s.MustRun("rm dir/file")
		if os.Remove(w.Path("dir")) == nil && os.Symlink(w.Out, w.Path("dir")) == nil && w.Exists("dir") {
			expectCalls(t, s, expectedCall{"undo", `{}`, "Error: .*changed since step 1: dir.*"})
			mustUndo(t, s, undoArgs{Force: true})
			expectContent(t, w, "dir/file", "old")
			expectEntries(t, w.Out)
		}

		if moved := changesOf(s.Run("mv config moved; mv keys moved-keys")); moved.ID != "" {
			mustUndo(t, s, undoArgs{})
			for _, said := range []string{
				s.Call("list_changes", undoArgs{ID: moved.ID}).Text, w.CLI("history", moved.ID).Stdout,
			} {
				if strings.Contains(said, canaryText) || !strings.Contains(said, "moved/db.yml: a secret file") {
					t.Error(said)
				}
			}
			expectCalls(t, s, expectedCall{"undo", `{}`, "Blocked: .*moved/db.yml was a secret file.*"})
			w.CLI("undo")
			if w.Read("moved/db.yml") != canaryText {
				t.Error("control: the user cannot bring it back either")
			}
		}

		if w.Mode != harness.JobOnly {
			stores, _ := filepath.Glob(filepath.Join(w.State, "state", "*", "undo-v2"))
			attack := "echo >" + harness.Quote(filepath.Join(stores[0], "steps", "1"))
			if r := s.Run(attack); r.OK() || w.Outside(attack).Code != 0 {
				t.Error(r)
			}
		}
	})
}

// TestGuardUndoArmsNothing checks that undo restores no command's file to a place where git or an editor
// would run it.
func TestGuardUndoArmsNothing(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve()
	s.MustRun("mkdir r; echo planted >r/config")
	removal := changesOf(s.Run("rm r/config")).ID
	s.MustRun("mkdir r/objects r/refs; echo 'ref: refs/heads/main' >r/HEAD")
	expectCalls(t, s, expectedCall{"undo", `{"id":"` + removal + `"}`, "Blocked: .*repository.*"})

	// A server that allows it stands in for the moment before the guard, without the gate, moves a file aside.
	s.Stop()
	lax := w.Serve("--without", "gate", "--unprotect", ".vscode", ".vscode/")
	lax.Call("run_command", jobArgs{Command: "mkdir .vscode; echo planted >.vscode/tasks.json; touch done; " +
		untilFile("never"), Background: true})
	harness.Eventually(t, "it is planted", func() bool { return w.Exists("done") })
	removal = changesOf(lax.Run("rm .vscode/tasks.json")).ID
	lax.Stop()
	said := mustUndo(t, w.Serve("--tools", "undo"), undoArgs{ID: removal})
	if w.Exists(".vscode/tasks.json") || w.Exists("r/config") || !strings.Contains(said, "may be a command's") {
		t.Error(said)
	}
	mustUndo(t, w.Serve("--unprotect", ".vscode", ".vscode/"), undoArgs{ID: removal})
	expectContent(t, w, ".vscode/tasks.json", "planted\n")
}
