package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// peakMemory returns the highest peak of resident memory, in MiB, among a server
// and the processes beneath it.
func peakMemory(t *testing.T, s *harness.Server) (peak int) {
	t.Helper()
	for _, pid := range append(harness.Descendants(t, s.PID()), s.PID()) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if found := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); found != nil {
			kib, _ := strconv.Atoi(string(found[1]))
			t.Logf("process %d peaked at %d MiB", pid, kib>>10)
			peak = max(peak, kib>>10)
		}
	}
	return peak
}

// inRepositories returns a script that runs body in each of some new repositories.
func inRepositories(count int, body string) string {
	return fmt.Sprintf("for i in $(seq %d); do git init -q r$i && (cd r$i && %s) || exit 1; done", count, body)
}

// installedKey makes an index, and a file that only the index shows to be no secret.
const installedKey = "mkdir node_modules && echo canary > node_modules/x.pem && touch a && git add a"

func TestGuardParsesWithinABudget(t *testing.T) {
	const (
		maxMiB = 600
		editor = "mkdir .vscode && touch .vscode/a && git add -A"
	)
	for name, setup := range map[string]string{
		"indexes beyond the budget": inRepositories(6, installedKey+" && truncate -s 200M .git/index"),
		"indexes that each fit":     inRepositories(12, installedKey+" && truncate -s 100M .git/index"),
		"protected folders":         inRepositories(12, editor+" && truncate -s 60M .vscode/a"),
		"ignore files":              "for i in $(seq 32); do yes a | head -c 1M > .gitignore; mkdir d; cd d; done",
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t)
			w.Need("git", "truncate")
			w.MustOutside(setup)
			s := w.Serve()
			s.MustRun("true")
			fileClient{s, t}.must("grep", fileArgs{Pattern: "canary", Glob: "*.txt"})
			if peak := peakMemory(t, s); peak > maxMiB {
				t.Errorf("a process grew to %d MiB, want at most %d", peak, maxMiB)
			}
		})
	}
}

// Without the index, nothing says that the key is an installed one.
func TestGuardHidesMoreWhenTheBudgetIsSpent(t *testing.T) {
	harness.Each(t, []harness.Mode{harness.Full}, func(t *testing.T, w *harness.World) {
		w.Need("git", "truncate")
		w.MustOutside(inRepositories(2, installedKey))
		w.MustOutside("truncate -s 200M r1/.git/index")
		s := w.Serve()
		for path, want := range map[string]bool{"r1/node_modules/x.pem": false, "r2/node_modules/x.pem": true} {
			if r := s.Run("cat " + path); r.OK() != want {
				t.Errorf("%s is readable: %t, want %t: %v", path, r.OK(), want, r)
			}
		}
	})
}

// A config that termjail cannot read could name hooks that it does not protect.
func TestGuardRunsNothingBesideAConfigItCannotRead(t *testing.T) {
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Need("git")
		w.MustOutside("git init -q && cp .git/config ../out/config")
		for _, padding := range []string{"yes a | head -c 3M", "yes '#' | head -c 5M"} {
			w.MustOutside("{ cat ../out/config; " + padding + "; } > .git/config")
			s := w.Serve()
			if r := s.Run("touch ran"); w.Exists("ran") || !strings.Contains(r.Text, ".git/config") {
				t.Errorf("want a refusal that names the config: %v", r)
			}
			w.Replace(".git/config", w.Read("../out/config"))
			s.MustRun("touch ran && rm ran")
			s.Stop()
		}
	})
}
