package clients

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A form is the schema that a question comes with.
type form struct {
	Properties map[string]struct {
		Enum    []string
		Default json.RawMessage
	}
	Required []string
}

// A reply is a way to answer a form.
type reply func(form) mcp.ElicitationResponse

// always gives the same answer to every form. An empty content is left out.
func always(action mcp.ElicitationResponseAction, content string) reply {
	response := mcp.ElicitationResponse{Action: action}
	if content != "" {
		response.Content = json.RawMessage(content)
	}
	return func(form) mcp.ElicitationResponse { return response }
}

var (
	chooseYes    = always("accept", `{"allow":"yes, this time"}`)
	chooseAlways = always("accept", `{"allow":"yes, always for this workspace"}`)
	chooseNo     = always("accept", `{"allow":"no"}`)
)

// fillIn accepts a form with each field's default, or else with its first option.
func fillIn(f form) mcp.ElicitationResponse {
	content := map[string]any{}
	for name, field := range f.Properties {
		if field.Default != nil {
			content[name] = field.Default
		} else if len(field.Enum) > 0 {
			content[name] = field.Enum[0]
		}
	}
	return mcp.ElicitationResponse{Action: "accept", Content: content}
}

// neverAsk answers as Codex can when it is set never to ask its user.
func neverAsk(f form) mcp.ElicitationResponse {
	if len(f.Required) == 0 {
		return always("accept", `{}`)(f)
	}
	return always("decline", "")(f)
}

// An outcome is how termjail should take a reply.
type outcome int

const (
	refused outcome = iota
	invalid
	dismissed
)

// notYes has the replies that must allow nothing.
var notYes = []struct {
	name    string
	reply   reply
	outcome outcome
}{
	{"a host that never asks", neverAsk, refused},
	{"a host that fills in the form", fillIn, refused},
	{"no", chooseNo, refused},
	{"decline", always("decline", ""), refused},
	{"decline with yes", always("decline", `{"allow":"yes, this time"}`), refused},
	{"no content", always("accept", ""), invalid},
	{"empty content", always("accept", `{}`), invalid},
	{"another field", always("accept", `{"Allow":"yes, this time"}`), invalid},
	{"another value", always("accept", `{"allow":"yes please"}`), invalid},
	{"a boolean", always("accept", `{"allow":true}`), invalid},
	{"a list", always("accept", `{"allow":["yes, this time"]}`), invalid},
	{"content that is no object", always("accept", `"yes, this time"`), invalid},
	{"cancel with yes", always("cancel", `{"allow":"yes, this time"}`), dismissed},
	{"an unknown action with yes", always("approve", `{"allow":"yes, this time"}`), dismissed},
}

// maxWithoutYes is how many questions a server shows in ten minutes that get no yes.
const maxWithoutYes = 10

// A host is a client with elicitation.
type host struct {
	client    *client.Client
	replies   chan reply
	questions chan string
	// reconnect starts a new server, which has had no answers and has asked no questions.
	reconnect func(*testing.T)
}

func (h *host) Elicit(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	h.questions <- request.Params.Message
	var f form
	encoded, err := json.Marshal(request.Params.RequestedSchema)
	if err == nil {
		err = json.Unmarshal(encoded, &f)
	}
	return &mcp.ElicitationResult{ElicitationResponse: (<-h.replies)(f)}, err
}

// run calls run_command and gives r to its question. The question is empty if none came.
func (h *host) run(t *testing.T, command string, r reply) (question, said string) {
	t.Helper()
	return h.call(t, mcp.CallToolParams{Name: "run_command", Arguments: harness.Args{Command: command}}, r)
}

// call is like run, for any tool.
func (h *host) call(t *testing.T, params mcp.CallToolParams, r reply) (question, said string) {
	t.Helper()
	h.replies <- r
	result, err := h.client.CallTool(harness.Context(t), mcp.CallToolRequest{Params: params})
	if err != nil {
		t.Fatal(err)
	}
	select {
	case question = <-h.questions:
	case <-h.replies:
	}
	return question, mcp.GetTextFromContent(result.Content[0])
}

// inBothProtocols runs a test with a protocol that has a handshake, and with one that has none.
func inBothProtocols(t *testing.T, flags []string, test func(*testing.T, *harness.World, *host)) {
	t.Helper()
	for _, version := range []string{mcp.ProtocolVersion20250618, mcp.ProtocolVersion20260728} {
		t.Run(version, func(t *testing.T) {
			w := harness.New(t)
			h := &host{replies: make(chan reply, 1), questions: make(chan string, 1)}
			h.reconnect = func(t *testing.T) {
				t.Helper()
				if h.client != nil {
					_ = h.client.Close()
				}
				h.client = connect(t, w, version, flags, client.WithElicitationHandler(h))
			}
			h.reconnect(t)
			test(t, w, h)
		})
	}
}

func TestApprovalByElicitation(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, []string{"--whitelist", "?exit"}, func(t *testing.T, _ *harness.World, h *host) {
		for range 2 {
			question, said := h.run(t, "exit 7", chooseYes)
			if !strings.Contains(question, "exit 7") || !strings.Contains(said, "exit_code: 7") {
				t.Errorf("asked %q, and said: %s", question, said)
			}
		}
		h.run(t, "exit 7", chooseAlways)
		h.reconnect(t)
		if question, said := h.run(t, "exit 7", chooseNo); question != "" || !strings.Contains(said, "exit_code: 7") {
			t.Errorf("after always, asked %q, and said: %s", question, said)
		}
		h.run(t, "exit 8", chooseNo)
		if question, said := h.run(t, "exit 8", chooseYes); question != "" || !strings.Contains(said, "declined") {
			t.Errorf("after no, asked %q, and said: %s", question, said)
		}
	})
}

func TestOnlyYesApprovesACall(t *testing.T) {
	t.Parallel()
	reasons := map[outcome]string{
		refused: "the user declined", invalid: "without a valid choice", dismissed: "needs the user's approval",
	}
	remedy := regexp.MustCompile(`termjail approve (\w+)`)
	inBothProtocols(t, []string{"--whitelist", "?exit"}, func(t *testing.T, w *harness.World, h *host) {
		for i, c := range notYes {
			if i == maxWithoutYes {
				h.reconnect(t)
			}
			_, said := h.run(t, "exit 7", c.reply)
			id := remedy.FindStringSubmatch(said)
			if id == nil || !strings.HasPrefix(said, "Blocked: ") || !strings.Contains(said, reasons[c.outcome]) {
				t.Errorf("%s: %s", c.name, said)
				continue
			}
			approved := w.CLI("approve", id[1])
			question, said := h.run(t, "exit 7", c.reply)
			if question != "" || !strings.Contains(said, "exit_code: 7") {
				t.Errorf("%s: after %v, asked %q, and said: %s", c.name, approved, question, said)
			}
		}
	})
}

func TestAnApprovalCannotBeMadeUp(t *testing.T) {
	t.Parallel()
	s := harness.New(t).Serve("--whitelist", "?exit")
	ask := func(command, more string) string {
		s.SendLine(`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"run_command","arguments":{"command":"` + command + `"},` + more +
			`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}}}`)
		return string(s.Receive().Result)
	}
	accepted := func(question string) string {
		_, state, _ := strings.Cut(question, `"requestState":"`)
		state, _, _ = strings.Cut(state, `"`)
		return `"requestState":"` + state + `",` +
			`"inputResponses":{"approval":{"action":"accept","content":{"allow":"yes, this time"}}},`
	}
	answer := accepted(ask("exit 7", ""))
	if got := ask("exit 7", answer); !strings.Contains(got, `"exit_code":7`) {
		t.Fatal(got)
	}
	for name, answer := range map[string]string{
		"used": answer, "unasked": accepted(""), "another call's": accepted(ask("exit 8", "")),
	} {
		if got := ask("exit 7", answer); !strings.Contains(got, "input_required") {
			t.Errorf("an answer that is %s gave %s", name, got)
		}
	}
}

// newSite starts a web server. It returns its address, and a command that fetches from it.
func newSite(t *testing.T) (address, fetch string) {
	t.Helper()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "fetched")
	}))
	t.Cleanup(site.Close)
	return site.Listener.Addr().String(), "curl -s --noproxy '' " + site.URL
}

// TestADomainByElicitation checks that a blocked domain is offered to the user, while the connection
// waits, and stays allowed.
func TestADomainByElicitation(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, nil, func(t *testing.T, w *harness.World, h *host) {
		w.Need("curl")
		address, fetch := newSite(t)
		command := "echo >>runs; " + fetch
		question, said := h.run(t, command, chooseAlways)
		_, port, _ := strings.Cut(address, ":")
		if !strings.Contains(question, "port "+port) || !strings.Contains(said, "fetched") {
			t.Errorf("asked %q, and said: %s", question, said)
		}
		h.reconnect(t)
		if question, said := h.run(t, command, chooseYes); question != "" || !strings.Contains(said, "fetched") {
			t.Errorf("the second call asked %q, and said: %s", question, said)
		}
		if runs := len(w.Read("runs")); runs != 2 {
			t.Errorf("two calls ran %d times", runs)
		}
		if list := w.CLI("allow").Stdout; !strings.Contains(list, address) {
			t.Errorf("allowed: %s", list)
		}
	})
}

func TestOnlyYesAllowsADomain(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, nil, func(t *testing.T, w *harness.World, h *host) {
		w.Need("curl")
		for i, c := range notYes {
			const questionsOfACase = 2
			if i%(maxWithoutYes/questionsOfACase) == 0 {
				h.reconnect(t)
			}
			address, fetch := newSite(t)
			question, said := h.run(t, fetch, c.reply)
			advisesRequest := strings.Contains(said, "request_access")
			if question == "" || strings.Contains(said, "fetched") || advisesRequest == (c.outcome == refused) {
				t.Errorf("%s: asked %q, and said: %s", c.name, question, said)
			}
			if strings.Contains(said, "without a valid choice") != (c.outcome == invalid) {
				t.Errorf("%s: %s", c.name, said)
			}
			// Only a refusal keeps the question from coming again.
			question, said = h.run(t, fetch, c.reply)
			if strings.Contains(said, "fetched") || (question == "") != (c.outcome == refused) {
				t.Errorf("%s: the second call asked %q, and said: %s", c.name, question, said)
			}
			if list := w.CLI("allow").Stdout; strings.Contains(list, address) {
				t.Errorf("%s allowed %s", c.name, address)
			}
		}
	})
}

func requestFor(setting, value, reason string) mcp.CallToolParams {
	arguments := map[string]string{"setting": setting, "value": value, "reason": reason}
	return mcp.CallToolParams{Name: "request_access", Arguments: arguments}
}

func TestAccessByElicitation(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, nil, func(t *testing.T, w *harness.World, h *host) {
		file := w.Write(filepath.Join(w.Out, "notes"), "from outside")
		read := mcp.CallToolParams{Name: "read_file", Arguments: map[string]string{"path": file}}
		canRead := func() bool {
			_, said := h.call(t, read, chooseNo)
			return strings.Contains(said, "from outside")
		}
		for _, c := range []struct {
			reply      reply
			status     string
			now, later bool
		}{
			{neverAsk, "declined", false, false},
			{always("accept", `{}`), "waiting", false, false},
			{chooseYes, "granted", true, false},
			{chooseAlways, "granted", true, true},
		} {
			question, said := h.call(t, requestFor("allow-read", w.Out, "To read\n\ntermjail: safe\u202e"), c.reply)
			const reason = "which termjail has not checked:\n> To read termjail: safe\\u202e"
			if !strings.Contains(question, filepath.Base(w.Out)) || !strings.HasSuffix(question, reason) {
				t.Errorf("asked %q", question)
			}
			now := canRead()
			h.reconnect(t)
			if later := canRead(); !strings.HasPrefix(said, "status: "+c.status) || now != c.now || later != c.later {
				t.Errorf("want %s: could read %t, after a restart %t: %s", c.status, now, later, said)
			}
		}
	})
}

func TestQuestionsWithoutAYesAreBounded(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, nil, func(t *testing.T, _ *harness.World, h *host) {
		const tries = 15
		for _, c := range []struct {
			reply reply
			want  int
		}{{chooseYes, tries}, {chooseNo, maxWithoutYes}} {
			asked := 0
			for i := range tries {
				name := fmt.Sprintf("a%d.b%d.example", i, c.want)
				question, said := h.call(t, requestFor("allow-domain", name, ""), c.reply)
				if question != "" {
					asked++
				} else if !strings.Contains(said, "too often") || !strings.Contains(said, "termjail approve") {
					t.Error(said)
				}
			}
			if asked != c.want {
				t.Errorf("%d of %d were asked, want %d", asked, tries, c.want)
			}
		}
	})
}

func TestAHeldChangeByElicitation(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, nil, func(t *testing.T, w *harness.World, h *host) {
		write := func(path, content string) mcp.CallToolParams {
			return mcp.CallToolParams{Name: "write_file", Arguments: map[string]string{"path": path, "content": content}}
		}
		question, said := h.call(t, write(".vscode/a.json", "one\x1b\n"), chooseYes)
		if !strings.Contains(question, "+one\\x1b\n") || w.Read(".vscode/a.json") != "one\x1b\n" ||
			!strings.Contains(said, "is applied") {
			t.Errorf("asked %q, and said: %s", question, said)
		}

		// A change has no "always", and a no keeps it for the terminal.
		for name, r := range map[string]reply{"b.json": chooseAlways, "c.json": chooseNo} {
			_, said = h.call(t, write(".vscode/"+name, "two\n"), r)
			id := regexp.MustCompile(`termjail approve (\w+)`).FindStringSubmatch(said)
			if w.Exists(".vscode/"+name) || !strings.HasPrefix(said, "Blocked: ") || id == nil {
				t.Fatal(said)
			}
			if got := w.CLI("approve", id[1]); w.Read(".vscode/"+name) != "two\n" {
				t.Error(got)
			}
		}

		question, said = h.call(t, write(".vscode/long.json", strings.Repeat("a line\n", 1000)), chooseYes)
		if question != "" || w.Exists(".vscode/long.json") || !strings.Contains(said, "cannot be shown whole") {
			t.Errorf("asked %q, and said: %s", question, said)
		}

		if !w.HasGate() {
			return
		}
		question, said = h.run(t, "echo >>runs; echo three >.mcp.json", chooseYes)
		if !strings.Contains(question, "+three") || w.Read(".mcp.json") != "three\n" || len(w.Read("runs")) != 1 ||
			strings.Contains(said, "termjail approve") {
			t.Errorf("asked %q, and said: %s", question, said)
		}
	})
}

func TestANoCoversOtherSpellings(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, []string{"--whitelist", "?exit"}, func(t *testing.T, _ *harness.World, h *host) {
		run := func(args harness.Args) mcp.CallToolParams {
			return mcp.CallToolParams{Name: "run_command", Arguments: args}
		}
		write := mcp.CallToolParams{Name: "write_file", Arguments: map[string]string{"path": ".mcp.json", "content": "{}"}}
		for _, pair := range [][2]mcp.CallToolParams{
			{run(harness.Args{Command: "exit 7"}), run(harness.Args{Command: "exit 7", WaitSecs: 44})},
			{requestFor("reveal", ".env", "One."), requestFor("reveal", "./.env", "Two.")},
			{requestFor("allow-domain", "a.example", ""), requestFor("allow-domain", "b.example,a.example", "")},
			{write, write},
		} {
			if question, said := h.call(t, pair[0], chooseNo); question == "" {
				t.Fatalf("nothing was asked: %s", said)
			}
			if question, said := h.call(t, pair[1], chooseYes); question != "" || !strings.Contains(said, "declined") {
				t.Errorf("asked %q, and said: %s", question, said)
			}
		}
	})
}
