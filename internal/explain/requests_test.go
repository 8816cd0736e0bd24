//go:build unix

package explain

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/network/proxy"
)

func TestANoteLeadsOnlyWithARequestThatWouldBeTaken(t *testing.T) {
	s := newFixture(t)
	must(t, os.MkdirAll(s.root+"/lib/.git", 0o755))
	must(t, os.WriteFile(s.root+"/lib/a", nil, 0o644))
	const read, write = "cat: ../lib/a: Permission denied", "touch: cannot touch '../lib/a': Permission denied"
	s.CanRequest = func(string, string) bool { return true }
	s.check(t, "cat ../lib/a", read, `sight. To ask the user to allow reading it, call request_access with `+
		`{"setting":"allow-read","value":"ROOT/lib/a"} and your reason. `+
		`The user can also allow it by starting termjail with --allow-read ROOT/lib/a.`)
	s.check(t, "touch ../lib/a", write, `{"setting":"workspace","value":"ROOT/lib"}`)
	s.check(t, "ls ../lib", "ls: ../lib: Permission denied", "--workspace ROOT/ws ROOT/lib.")

	s.CanRequest = func(setting, _ string) bool { return setting != "workspace" }
	s.check(t, "touch ../lib/a", write, `{"setting":"allow-write","value":"ROOT/lib/a"}`)

	for _, s.CanRequest = range []func(string, string) bool{nil, func(string, string) bool { return false }} {
		s.check(t, "cat ../lib/a", read, "sight. The user can allow reading it at once with `termjail allow ")
	}
}

func TestHostsAreAskedForTogether(t *testing.T) {
	s := newFixture(t)
	s.CanRequest = func(string, string) bool { return true }
	run := Run{Refusals: []*proxy.RefusalError{{Target: proxy.Target{Host: "localhost", Port: 6000}}}}
	if got := s.Explain(run); len(got) != 1 || !strings.HasSuffix(got[0], leadsOut) {
		t.Errorf("for the display: %q", got)
	}
	for i := range 11 {
		target := proxy.Target{Host: fmt.Sprint("h", i), Port: 443}
		run.Refusals = append(run.Refusals, &proxy.RefusalError{Target: target})
	}
	const want = `"h0, h1, h2, h3, h4, h5, h6, h7, h8, h9"}, then with {"setting":"allow-domain","value":"h10"} and`
	if got := s.Explain(run); len(got) != 1 || !strings.Contains(got[0], want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAValueIsJSONWithNothingInvisible(t *testing.T) {
	const text = "é \"a\" <&>\\\n\u202e\x7f\U000e0041"
	var back string
	must(t, json.Unmarshal([]byte(asJSON(text)), &back))
	if want := `"é \"a\" <&>\\\n\u202e\u007f\udb40\udc41"`; back != text || asJSON(text) != want {
		t.Errorf("got %s, which reads as %q; want %s", asJSON(text), back, want)
	}
}
