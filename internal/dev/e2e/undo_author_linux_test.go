package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// These tests have the user work beside a command, which passes the write gate.

// A pausedCommand is a command that has done its first part, and waits to do the rest.
type pausedCommand struct {
	w    *harness.World
	name string
	call *harness.Pending
}

// pauseScript returns a script that runs first, waits, and runs rest. It makes the folder name.begun
// meanwhile, and goes on once that is gone.
func pauseScript(name, first, rest string) string {
	return fmt.Sprintf("{ %s; } && mkdir %s.begun && while [ -e %[2]s.begun ]; do sleep 0.05; done && { %s; }",
		first, name, rest)
}

func beginPaused(t *testing.T, w *harness.World, s *harness.Server, name, first, rest string) pausedCommand {
	t.Helper()
	call := s.Begin("run_command", harness.Args{Command: pauseScript(name, first, rest), WaitSecs: 50})
	harness.Eventually(t, "the command has paused", func() bool { return w.Exists(name + ".begun") })
	// A file's change time can lag one tick behind the clock. A save within that tick counts as the command's.
	const longestTick = 10 * time.Millisecond
	time.Sleep(2 * longestTick)
	return pausedCommand{w, name, call}
}

func (c pausedCommand) finish(t *testing.T) harness.Result {
	t.Helper()
	c.w.MustOutside("rmdir " + c.name + ".begun")
	r := c.call.Result()
	if !r.OK() {
		t.Fatal(r)
	}
	return r
}

// letFilesSettle waits until the jail has noticed which files a command has closed. Nothing shows that
// from outside.
func letFilesSettle() { time.Sleep(1500 * time.Millisecond) }

// expectChanges checks a result's created, modified and deleted paths, apart from the folder of a pause.
func expectChanges(t *testing.T, r harness.Result, want string) {
	t.Helper()
	c := changesOf(r)
	c.Created = slices.DeleteFunc(c.Created, func(name string) bool { return strings.HasSuffix(name, ".begun") })
	if got := fmt.Sprint(c.Created, c.Modified, c.Deleted); got != want || len(c.NotUndoable) > 0 {
		t.Errorf("the changes are %s, want %s: %v", got, want, r)
	}
}

// filesIn lists the workspace's files as name=content, in order.
func filesIn(w *harness.World) string {
	const list = `find . -type f | sort | while read -r f; do printf '%s=%s ' "${f#./}" "$(cat "$f")"; done`
	return strings.TrimSpace(w.MustOutside(list))
}

func expectFiles(t *testing.T, w *harness.World, want string) {
	t.Helper()
	if got := filesIn(w); got != want {
		t.Errorf("the workspace has\n%s\nand should have\n%s", got, want)
	}
}

func TestUndoTakesBackOnlyTheCommandsChanges(t *testing.T) {
	t.Parallel()
	// The command runs first and rest, and the user works between them.
	cases := map[string]struct{ first, user, rest, changes, undone string }{
		"other files": {
			"echo c >a; echo c >new", "echo u >b; echo u >mine; rm d/f", "rm d/g",
			"[new] [a] [d/g]", "a=0 b=u d/g=0 mine=u",
		},
		"a save in the command's folder": {
			"mkdir -p n/m; echo c >n/m/c", "echo u >n/m/u", "true",
			"[n/m/c] [] []", "a=0 b=0 d/f=0 d/g=0 n/m/u=u",
		},
		"saves around the rename of a folder": {
			"mv d t; echo c >t/g; mv t e", "echo u >e/f; echo u >e/new", "true",
			"[e/f e/g e/new] [] [d/f d/g d/new]", "a=0 b=0 d/f=u d/g=0 d/new=u",
		},
		"a save that is overwritten": {
			"true", "echo u >a; echo u >t; mv t b", "echo c >>a; sed -i s/u/c/ b",
			"[] [a b] []", "a=u b=u d/f=0 d/g=0",
		},
		"a save that is removed or renamed": {
			"true", "echo u >a; echo u >d/new; mkdir d/sub; ln -s ../f d/sub/link", "rm -r d; mv a z; echo c >z",
			"[z] [] [a d/f d/g d/new d/sub/link]", "a=u b=0 d/f=0 d/g=0 d/new=u",
		},
		"a save between two writes": {
			"echo c >a", "echo u >a", "echo c >a",
			"[] [a] []", "a=u b=0 d/f=0 d/g=0",
		},
		"a removal that is written over": {
			"true", "rm a", "echo c >a",
			"[a] [] []", "b=0 d/f=0 d/g=0",
		},
		"a folder that the user has renamed": {
			"true", "mv d e", "echo c >e/f",
			"[] [e/f] []", "a=0 b=0 e/f=0 e/g=0",
		},
		"a save after a change of mode": {
			"chmod +x b; touch -c d/f", "echo u >b; echo u >d/f", "true",
			"[] [b] []", "a=0 b=u d/f=u d/g=0",
		},
		"folders that leave the workspace": {
			"mkdir n; mv d n/d; echo c >n/d/f", "echo u >b", "mv n $TMPDIR/n",
			"[] [] [d/f d/g]", "a=0 b=u d/f=0 d/g=0",
		},
		"a file that is only opened": {
			": >>a; echo c >b", "true", "true",
			"[] [b] []", "a=0 b=0 d/f=0 d/g=0",
		},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			eachGatedMode(t, func(t *testing.T, w *harness.World) {
				w.MustOutside("mkdir d; for f in a b d/f d/g; do echo 0 >$f; done")
				s := w.Serve()
				command := beginPaused(t, w, s, "one", test.first, test.rest)
				if strings.Contains(test.first, "echo c >a") {
					letFilesSettle()
				}
				w.MustOutside(test.user)
				expectChanges(t, command.finish(t), test.changes)
				after := describeFolder(w.Workspace)
				mustUndo(t, s, undoArgs{})
				expectFiles(t, w, test.undone)
				mustUndo(t, s, undoArgs{})
				expectWorkspace(t, w, after)
			})
		})
	}
}

func TestUndoRefusesToLoseAnEditMadeAfterTheCommandsOwn(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside("for f in a b c; do echo 0 >$f; done")
		s := w.Serve()
		command := beginPaused(t, w, s, "one", "echo c >a; echo c >b; echo c >new; rm c", "true")
		letFilesSettle()
		w.MustOutside("echo u >a; echo u >new; echo u >c")
		expectChanges(t, command.finish(t), "[new] [a b] [c]")
		c := undoClient{w: w, server: s}
		c.expectRefused(t, selection{}, "changed since step 1: a, c, new")
		c.expectUndone(t, selection{Paths: []string{"b"}})
		expectFiles(t, w, "a=u b=0 c=u new=u")
		c.expectUndone(t, selection{ID: "1", Force: true})
		expectFiles(t, w, "a=0 b=0 c=0")
	})
}

func TestOverlappingCommandsHaveStepsOfTheirOwn(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Write("shared", "0")
		s := w.Serve()
		one := beginPaused(t, w, s, "one", "echo 1 >a1", "echo 1 >a2; echo 1 >shared")
		two := beginPaused(t, w, s, "two", "echo 2 >b1", "echo 2 >b2; echo 2 >shared")
		expectChanges(t, s.Run("echo 3 >c"), "[c] [] []")
		w.Write("mine", "u")
		first := one.finish(t)
		expectChanges(t, first, "[a1 a2] [shared] []")
		second := two.finish(t)
		expectChanges(t, second, "[b1 b2] [shared] []")
		expectNoPhrases(t, first.Text+second.Text, "overlapped")
		undoClient{w: w, server: s}.expectUndone(t, selection{Since: "1"})
		expectFiles(t, w, "mine=u shared=0")
	})
}

func TestACommandKeepsOneStepAcrossOtherCalls(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		const pause = "touch paused; until [ -e go ]; do sleep 0.05; done; rm paused"
		call := s.Begin("run_command", harness.Args{Command: "echo 1 >a; " + pause + "; echo 2 >>a; echo 1 >b"})
		harness.Eventually(t, "the command has paused", func() bool { return w.Exists("paused") })
		runAsStep(t, s, "echo x >other")
		w.Write("go", "u")
		r := call.Result()
		expectChanges(t, r, "[a b] [] []")
		mustUndo(t, s, undoArgs{ID: changesOf(r).ID})
		expectFiles(t, w, "go=u other=x")
	})
}

// readToEnd waits for a job's end, and returns the last result.
func readToEnd(t *testing.T, s *harness.Server, job string) harness.Result {
	t.Helper()
	r := s.Call("read_job", jobArgs{Job: job, WaitSecs: 50})
	if r.Status != "exited" {
		t.Fatal(r)
	}
	return r
}

func TestAJobsStepHasOnlyItsOwnChanges(t *testing.T) {
	t.Parallel()
	const work = "until [ -e go ]; do sleep 0.05; done; echo late >&3; echo j >by-job"
	starts := map[string]jobArgs{
		"job":      {Command: "exec 3>log; echo ready; " + work + "; exit 1", Background: true},
		"terminal": {Command: "exec 3>log; echo ready; " + work, Background: true, TTY: true},
		"daemon":   {Command: "exec 3>log; setsid sh -c '" + work + "' >/dev/null 2>&1 & echo ready"},
	}
	for name, start := range starts {
		t.Run(name, func(t *testing.T) {
			eachGatedMode(t, func(t *testing.T, w *harness.World) {
				s := w.Serve()
				job := s.Call("run_command", start).Job
				harness.Eventually(t, "the log is open", func() bool { return w.Exists("log") })
				s.Call("read_job", jobArgs{Job: job})
				w.Write("saved", "u")
				expectCalls(t, s, expectedCall{"write_file", `{"path":"tool/file","content":"t"}`, "Created.*"})
				letFilesSettle()
				w.Write("go", "u")
				harness.Eventually(t, "the job has written", func() bool { return w.Exists("by-job") })
				r := readToEnd(t, s, job)
				expectChanges(t, r, "[by-job] [log] []")

				c := undoClient{w: w, server: s}
				expectNoPhrases(t, c.history(selection{}).Text, "may be the user's", "saved")
				c.expectUndone(t, selection{})
				expectFiles(t, w, "by-job=j go=u log=late saved=u")
				c.expectUndone(t, selection{ID: changesOf(r).ID})
				expectFiles(t, w, "go=u log= saved=u")
			})
		})
	}
}

func TestUndoBesideADevServer(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		c := undoClient{w: w, server: s}
		first := runAsStep(t, s, "echo c >a")
		const serve = "until [ -e go ]; do sleep 0.05; done; while sleep 0.01; do echo request; done >>dev.log"
		job := s.Call("run_command", jobArgs{Command: serve, Background: true}).Job
		w.Write("go", "u")
		harness.Eventually(t, "there is a log", func() bool { return w.Exists("dev.log") })
		for _, client := range []undoClient{c, {w: w}} {
			expectPhrases(t, client.undo(selection{}).Text, "nothing was undone", "a job that is still running")
		}
		expectChanges(t, s.Run("echo c >b; sleep 0.1"), "[b] [] []")
		expectNoPhrases(t, c.expectUndone(t, selection{}), "dev.log")
		expectPhrases(t, c.expectUndone(t, selection{Since: first}), "their job is still running")
		expectEntries(t, w.Workspace, "dev.log", "go")

		s.Call("stop_job", jobArgs{Job: job})
		c.expectUndone(t, selection{Since: first})
		expectEntries(t, w.Workspace, "go")
	})
}

func TestRunRecordsOnlyItsCommandsChanges(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		done := make(chan harness.Output)
		go func() { done <- w.Run(pauseScript("one", "echo c >a", "echo c >b")) }()
		harness.Eventually(t, "the command has paused", func() bool { return w.Exists("one.begun") })
		w.MustOutside("echo u >b; echo u >mine; rmdir one.begun")
		if got := <-done; got.Code != 0 {
			t.Fatal(got)
		}
		undoClient{w: w}.expectUndone(t, selection{})
		expectFiles(t, w, "b=u mine=u")
	})
}

func TestTheStepOfAKilledServerSaysThatItMayBeTheUsers(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		beginPaused(t, w, s, "one", "echo c >a", "true")
		w.Write("mine", "u")
		s.Kill()
		expectPhrases(t, undoClient{w: w}.history(selection{}).Text, "some changes may be the user's", "killed")
	})
}

// TestUndoOfManyOperationsInOneCommand runs random scripts, in which renames of folders are frequent.
func TestUndoOfManyOperationsInOneCommand(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		const seeds, operations = 20, 25
		templates := []string{
			"mkdir -p A", "echo N >A", "echo N >>A", "rm -rf A", "mv -T A B", "mv -T A B", "cp -rT A B", "chmod 700 A",
			"ln -s N A", "mv A $TMPDIR/N && mv -T $TMPDIR/N B", "mkdir -p A && echo N >A/a", "mv A B", "ln A B",
		}
		s := w.Serve()
		for seed := range uint64(seeds) {
			w.MustOutside("rm -rf ./*; for d in a/a a/b b/a c; do mkdir -p $d; echo $d >$d/c; done; echo top >a/c")
			random := rand.New(rand.NewPCG(seed, 0))
			path := func() string {
				parts := make([]string, 1+random.IntN(2+int(seed%2)))
				for i := range parts {
					parts[i] = string(rune('a' + random.IntN(3)))
				}
				return strings.Join(parts, "/")
			}
			script := fmt.Sprintf("echo %d >seed\n", seed)
			for i := range operations {
				filled := strings.NewReplacer("A", path(), "B", path(), "N", fmt.Sprint(seed, "-", i))
				script += filled.Replace(templates[random.IntN(len(templates))]) + "\n"
			}
			before := describeFolder(w.Workspace)
			runAsStep(t, s, script+"true")
			after := describeFolder(w.Workspace)
			said := s.Call("undo", undoArgs{})
			if got := describeFolder(w.Workspace); got != before {
				t.Fatalf("from\n%s\nthe script\n%s\nwas undone to\n%s\n%v", before, script, got, said)
			}
			mustUndo(t, s, undoArgs{})
			expectWorkspace(t, w, after)
		}
	})
}

// TestUndoOfAJobThatWritesDuringSnapshots has changes happen while the workspace is being scanned.
func TestUndoOfAJobThatWritesDuringSnapshots(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		const rounds = "for i in $(seq 150); do "
		w.MustOutside(rounds + "mkdir d$i; for f in edited removed replaced; do echo $i >d$i/$f; done; done")
		s, before := w.Serve(), describeFolder(w.Workspace)
		const work = rounds + "echo c >>d$i/edited; rm d$i/removed; echo c >d$i/t; mv d$i/t d$i/replaced; " +
			"mv d$i e$i; echo c >e$i/new; echo $i >>log; done"
		r := s.Call("run_command", jobArgs{Command: work, Background: true})
		for r.Status != "exited" {
			s.MustRun("true")
			r = s.Call("read_job", jobArgs{Job: r.Job, WaitSecs: 0.001})
		}
		undoClient{w: w, server: s}.expectUndone(t, selection{Since: "1"})
		expectWorkspace(t, w, before)
	})
}

func TestUndoRestoresTheSetgidAndStickyBitsOfAFolder(t *testing.T) {
	t.Parallel()
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.MustOutside("mkdir shared && chmod 3775 shared && echo 0 >shared/f")
		s := w.Serve()
		for _, command := range []string{"rm -r shared", "chmod g-s,o-t,o-r shared"} {
			s.MustRun(command)
			mustUndo(t, s, undoArgs{})
			if mode := strings.TrimSpace(w.MustOutside("stat -c %a shared")); mode != "3775" {
				t.Errorf("after the undo of %q, the folder has the mode %s", command, mode)
			}
		}
	})
}
