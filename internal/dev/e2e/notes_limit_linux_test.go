package e2e

import (
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestNoteOnTheLimitsOfAnotherProcess(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		w.Need("prlimit")
		const ofTheShell = "prlimit --pid $$ --nofile=100:100; ulimit -n"
		expectOutside(t, w, ofTheShell, "100")
		s := w.Serve()
		expectOneNote(t, s.Run(ofTheShell), "only its own resource limits")
		expectSuccess(t, s, "ulimit -n 100; sh -c 'ulimit -n'", "100")
		expectSuccess(t, s, "prlimit --nofile=100 sh -c 'ulimit -n'", "100")
	})
}
