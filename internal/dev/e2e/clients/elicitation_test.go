package clients

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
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

var chooseYes = always("accept", `{"allow":"yes"}`)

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
	{"no", always("accept", `{"allow":"no"}`), refused},
	{"decline", always("decline", ""), refused},
	{"decline with yes", always("decline", `{"allow":"yes"}`), refused},
	{"no content", always("accept", ""), invalid},
	{"empty content", always("accept", `{}`), invalid},
	{"another field", always("accept", `{"Allow":"yes"}`), invalid},
	{"another value", always("accept", `{"allow":"yes please"}`), invalid},
	{"a boolean", always("accept", `{"allow":true}`), invalid},
	{"a list", always("accept", `{"allow":["yes"]}`), invalid},
	{"content that is no object", always("accept", `"yes"`), invalid},
	{"cancel with yes", always("cancel", `{"allow":"yes"}`), dismissed},
	{"an unknown action with yes", always("approve", `{"allow":"yes"}`), dismissed},
}

// A host is a client with elicitation.
type host struct {
	client    *client.Client
	replies   chan reply
	questions chan string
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
	h.replies <- r
	params := mcp.CallToolParams{Name: "run_command", Arguments: harness.Args{Command: command}}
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
			h.client = connect(t, w, version, flags, client.WithElicitationHandler(h))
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
	})
}

func TestOnlyYesApprovesACall(t *testing.T) {
	t.Parallel()
	reasons := map[outcome]string{
		refused: "the user declined", invalid: "without a valid choice", dismissed: "needs the user's approval",
	}
	remedy := regexp.MustCompile(`termjail approve (\w+)`)
	inBothProtocols(t, []string{"--whitelist", "?exit"}, func(t *testing.T, w *harness.World, h *host) {
		for _, c := range notYes {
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
			`"inputResponses":{"approval":{"action":"accept","content":{"allow":"yes"}}},`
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

// TestADomainByElicitation checks that a blocked domain is offered to the user, and stays allowed after a
// yes.
func TestADomainByElicitation(t *testing.T) {
	t.Parallel()
	inBothProtocols(t, nil, func(t *testing.T, w *harness.World, h *host) {
		w.Need("curl")
		address, fetch := newSite(t)
		command := "echo >>runs; " + fetch
		if question, _ := h.run(t, command, chooseYes); !strings.Contains(question, address) {
			t.Errorf("asked %q", question)
		}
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
		for _, c := range notYes {
			address, fetch := newSite(t)
			question, said := h.run(t, fetch, c.reply)
			if question == "" || strings.Contains(said, "fetched") || !strings.Contains(said, "request_access") {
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
