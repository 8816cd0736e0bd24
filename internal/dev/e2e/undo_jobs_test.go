package e2e

import (
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// These tests take back several steps among which a job has run.

func TestUndoSinceTakesOnlyAJobThatSucceeded(t *testing.T) {
	t.Parallel()
	for code, isUndone := range map[string]bool{"0": true, "1": false} {
		t.Run("exit "+code, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			s := w.Serve(ungated()...)
			first := runAsStep(t, s, "echo command >a")
			job := s.Call("run_command", jobArgs{Command: untilFile("end") + "; exit " + code, Background: true}).Job
			w.Write("saved", "while the job ran")
			w.Write("end", "")
			harness.Eventually(t, "the job has ended", func() bool {
				return s.Call("read_job", jobArgs{Job: job}).Status == "exited"
			})
			expectPhrases(t, undoClient{w: w, server: s}.expectUndone(t, selection{Since: first}),
				"only a job was running")
			if w.Exists("a") || w.Exists("saved") == isUndone {
				t.Errorf("that a exists is %t, and saved %t", w.Exists("a"), w.Exists("saved"))
			}
		})
	}
}

func TestUndoSinceLeavesTheLogOfAJob(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("a", "original\n")
	s := w.Serve()
	first := runAsStep(t, s, "echo first >a; echo starting >dev.log")
	s.Call("run_command", jobArgs{Command: "while sleep 0.05; do echo request; done >>dev.log", Background: true})
	grows := func() {
		size := len(w.Read("dev.log"))
		harness.Eventually(t, "the log grows", func() bool { return len(w.Read("dev.log")) > size })
	}
	grows()
	runAsStep(t, s, "echo second >a; sleep 0.2")
	grows()
	said := undoClient{w: w, server: s}.expectUndone(t, selection{Since: first})
	expectPhrases(t, said, "log of a job: dev.log")
	expectContent(t, w, "a", "original\n")
	expectPhrases(t, w.Read("dev.log"), "starting\nrequest\n")
}
