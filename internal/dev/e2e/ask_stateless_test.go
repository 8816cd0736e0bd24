package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A statelessCall is a run_command of a host that has forms and made no handshake.
type statelessCall struct {
	t       *testing.T
	s       *harness.Server
	command string
	// nonce is that of the form with which the call was last answered, or "" once it has its result.
	nonce string
}

// send sends the call, with a choice for its form if it has one, and returns what comes back.
func (c *statelessCall) send(choice string) string {
	c.t.Helper()
	var answer string
	if c.nonce != "" {
		answer = `"requestState":"` + c.nonce + `",` +
			`"inputResponses":{"approval":{"action":"accept","content":{"allow":"` + choice + `"}}},`
	}
	reply := c.s.Ask("tools/call", json.RawMessage(`{"name":"run_command","arguments":`+commandOf(c.command)+`,`+answer+
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",`+
		`"io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}`))
	var result struct{ RequestState string }
	if err := json.Unmarshal(reply.Result, &result); err != nil {
		c.t.Fatalf("%s: %v", reply.Line, err)
	}
	c.nonce = result.RequestState
	return string(reply.Result)
}

func TestTwoStatelessCallsAskTheSame(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Serve("--whitelist", "?exit")
	first, second := &statelessCall{t: t, s: s, command: "exit 7"}, &statelessCall{t: t, s: s, command: "exit 7"}
	first.send("")
	second.send("")
	if got := first.send("yes, this time"); !strings.Contains(got, `"exit_code":7`) {
		t.Errorf("the first answer is lost: %s", got)
	}
	// That approval is used up, so the other call needs one of its own.
	if got := second.send("yes, this time"); second.nonce == "" {
		t.Fatalf("the second call is not asked about: %s", got)
	}
	if got := second.send("yes, this time"); !strings.Contains(got, `"exit_code":7`) {
		t.Error(got)
	}
}

func TestAStatelessCallThatTheHostHasDroppedNeverRuns(t *testing.T) {
	t.Parallel()
	w := withChildOnPath(harness.New(t))
	s := w.Serve("--whitelist", "?child")
	dropped := &statelessCall{t: t, s: s, command: "child write dropped"}
	dropped.send("")
	id, _, _ := strings.Cut(runApprove(t, w).Stdout, " ")
	runApprove(t, w, id)

	// The server looks for answers several times a second, and this takes longer.
	control := &statelessCall{t: t, s: s, command: "child write control"}
	control.send("")
	time.Sleep(time.Second)
	control.send("yes, this time")
	if w.Exists("dropped") || !w.Exists("control") {
		t.Fatal("only the call that was sent again must have run")
	}
	resent := &statelessCall{t: t, s: s, command: dropped.command}
	if got := resent.send(""); !w.Exists("dropped") {
		t.Errorf("the approval is lost: %s", got)
	}
}
