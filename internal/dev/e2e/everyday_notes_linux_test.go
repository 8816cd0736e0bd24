package e2e

import (
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestNotesPointToTheFullJail runs what cannot work without namespaces, and then follows the note's advice.
func TestNotesPointToTheFullJail(t *testing.T) {
	t.Parallel()
	python := func(program string) string { return harness.Quote("python3", "-c", program) }
	const udp = "import socket; s = socket.socket(type=socket.SOCK_DGRAM); "
	const attach = `class Attach {
		public static void main(String[] args) throws Exception {
			com.sun.tools.attach.VirtualMachine.attach("" + ProcessHandle.current().pid()).detach();
		}
	}`
	const java = "java -XX:TieredStopAtLevel=1 -Djdk.attach.allowAttachSelf -Dsun.tools.attach.attachTimeout=3000"
	withoutGate := []string{"--without", "gate"}
	for _, c := range []struct {
		name, program, command, cause string
		flags                         []string
	}{
		{"send", "python3", python(udp + "s.bind(('127.0.0.1', 0)); s.sendto(b'', s.getsockname())"), "UDP", nil},
		{"bind", "python3", python(udp + "s.bind(('127.0.0.1', 4567))"), "UDP", nil},
		{"tmp", "sh", "echo > " + unusedPath(t, "/tmp/termjail-test-"), "$TMPDIR", nil},
		{"semaphore", "ipcmk", "ipcmk -S 1", "System V semaphores", nil},
		{"attach", "java", java + " Attach.java", "-javaagent", nil},
		{"segment", "ipcmk", "ipcmk -M 1", "write gate", withoutGate},
		{"lock", "python3", python("import multiprocessing; multiprocessing.Lock()"), "write gate", withoutGate},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			run := func(mode harness.Mode) harness.Result {
				w := harness.NewAs(t, mode, harness.Users()[0])
				w.Need(c.program)
				if !w.HasGate() {
					harness.SkipMissing(t, "gate")
				}
				w.Write("Attach.java", attach)
				return w.Serve(c.flags...).Run(c.command)
			}
			r := run(harness.NoNamespaces)
			if r.OK() || len(r.Notes) != 1 || !r.Noted(c.cause) || !r.Noted("termjail setup") {
				t.Errorf("without namespaces: %v", r)
			}
			if r := run(harness.Full); !r.OK() || len(r.Notes) > 0 {
				t.Errorf("in the full jail: %v", r)
			}
		})
	}
}
