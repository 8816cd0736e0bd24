package gate

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A child program starts on the first thread of its process, and no other goroutine runs there. So the
// same calls come from that thread in every run.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

var withoutGate = []string{"--without", "gate"}

// eachGatedMode runs test in each everyday mode, if the machine can have the gate.
func eachGatedMode(t *testing.T, test func(t *testing.T, w *harness.World)) {
	t.Helper()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		needGate(t, w)
		test(t, w)
	})
}

// needGate skips the test on a machine that cannot have the gate.
func needGate(t *testing.T, w *harness.World) {
	t.Helper()
	if !w.HasGate() {
		harness.SkipMissing(t, "gate")
	}
}

// lastPart shortens a long output.
func lastPart(output string) string {
	const shown = 2000
	return output[max(0, len(output)-shown):]
}

// mustRun runs a script in the jail of a fresh world, and returns its stdout. The script can read the
// folder "out" beside the workspace, which holds the file "f".
func mustRun(t *testing.T, w *harness.World, script string, flags ...string) string {
	t.Helper()
	w = w.Fresh(t)
	w.Write("../out/f", "outside")
	output := w.Run(script, slices.Concat(flags, []string{"--allow-read", w.Out})...)
	if output.Code != 0 {
		output.Stdout = lastPart(output.Stdout)
		t.Fatalf("%s with the flags %q: %v", script, flags, output)
	}
	return output.Stdout
}
