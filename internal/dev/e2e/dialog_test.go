//go:build linux || windows

package e2e

import (
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// dialogReadingTime is how long a dialog has to be open before termjail takes an answer.
const dialogReadingTime = 2 * time.Second

// requestInDialog asks to read a folder outside, and returns the call and a command that reads a canary there.
func requestInDialog(w *harness.World, s *harness.Server) (call *harness.Pending, read string) {
	read = harness.Quote("cat", w.Write(w.Out+"/data/canary", canaryText))
	return s.Begin("request_access", map[string]string{
		"setting": "allow-read", "value": w.Path(w.Out + "/data"), "reason": "<b>It</b> has the &data.",
	}), read
}

func expectRequestStatus(t *testing.T, call *harness.Pending, want string) {
	t.Helper()
	if got := call.Result(); got.Status != want {
		t.Fatalf("want the status %s: %v", want, got)
	}
}
