// Package clients drives the built binary with other people's MCP clients. It
// stands apart because their imports slow every program that a test binary plays.
package clients

import (
	"os"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/internal/e2e/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

func TestProtocolVersions(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	for _, version := range mcp.ValidProtocolVersions {
		t.Run(version, func(t *testing.T) {
			ctx := harness.Context(t)
			stdio := transport.NewStdio(w.Binary, w.Env, w.Flags()...)
			c := client.NewClient(stdio)
			if err := c.Start(ctx); err != nil {
				t.Fatal(err)
			}
			defer func() { _ = c.Close() }()
			greeting, err := c.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
				ProtocolVersion: version, ClientInfo: mcp.Implementation{Name: "test", Version: "1"},
			}})
			if err != nil || greeting.ProtocolVersion != version || !strings.Contains(greeting.Instructions, "real terminal") {
				t.Fatalf("got %+v, %v", greeting, err)
			}
			if list, err := c.ListTools(ctx, mcp.ListToolsRequest{}); err != nil || len(list.Tools) == 0 {
				t.Fatalf("got %+v, %v", list, err)
			}
			result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "run_command", Arguments: harness.Args{Command: "echo hi"}}})
			if err != nil || result.IsError || !strings.Contains(string(result.RawStructuredContent), `"stdout":"hi\n"`) {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
}
