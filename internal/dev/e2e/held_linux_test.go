package e2e

import (
	"fmt"
	"testing"
)

func TestHeldAsksOnATerminal(t *testing.T) {
	w, f := serveFiles(t)
	id := approvalID(t, f.Call("write_file", fileArgs{Path: ".mcp.json", Content: "new"}).Text)
	for _, typed := range []string{"\n", "y\n"} {
		control, terminal := openTerminal(t)
		cmd := w.Command(w.Binary, "approve", id)
		cmd.Stdin = terminal
		must(fmt.Fprint(control, typed))
		got := w.Finish(cmd)
		terminal.Close()
		expectStdout(t, got, "+new\n", "[y/N]")
		if w.Exists(".mcp.json") != (typed == "y\n") {
			t.Fatalf("after %q: %v", typed, got)
		}
	}
}
