package page

// How the page is offered to hosts with MCP Apps, and kept from all others.

import (
	"context"
	_ "embed"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/termjail/termjail/server/internal/stdio"
)

// ToolName is the tool for whose results hosts show the page.
const ToolName = "list_changes"

const (
	extension = "io.modelcontextprotocol/ui"
	mediaType = "text/html;profile=mcp-app"
	uri       = "ui://termjail/changes"
)

//go:embed page.html
var html string

// IsShown reports whether the client of a request has declared that it shows pages.
func IsShown(ctx context.Context) bool {
	settings, _ := stdio.Capabilities(ctx).Extensions[extension].(map[string]any)
	types, _ := settings["mimeTypes"].([]any)
	return slices.Contains(types, any(mediaType))
}

// Offer adds the page to a server as a resource, and adds hooks that tell of it and of its tools. hooks must
// already have one that takes those tools out of tools/list.
func (s *Set) Offer(server *mcpserver.MCPServer, hooks *mcpserver.Hooks) {
	server.AddResource(mcp.NewResource(uri, "Changes", mcp.WithMIMEType(mediaType)), readResource)
	hooks.AddAfterInitialize(func(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
		declare(ctx, &result.Capabilities)
	})
	hooks.AddAfterDiscover(func(ctx context.Context, _ any, _ *mcp.DiscoverRequest, result *mcp.DiscoverResult) {
		declare(ctx, &result.Capabilities)
	})
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		if IsShown(ctx) {
			result.Tools = s.withPage(result.Tools)
		}
	})
}

// readResource names no domain in the page's metadata, so a host gives the page no network.
func readResource(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	meta := map[string]any{"ui": map[string]any{"prefersBorder": true}}
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: mediaType, Text: html, Meta: meta}}, nil
}

// declare names the extension to a host that has it. Other hosts are not told of resources, for which some
// would give the model further tools.
func declare(ctx context.Context, capabilities *mcp.ServerCapabilities) {
	if !IsShown(ctx) {
		capabilities.Resources = nil
		return
	}
	capabilities.Extensions = map[string]any{extension: map[string]any{}}
}

// withPage names the page in the listing of its tool, and appends the page's own tools. Their listings leave
// out the arguments, which the page knows, to keep tools/list small.
func (s *Set) withPage(listed []mcp.Tool) []mcp.Tool {
	for i := range listed {
		if listed[i].Name == ToolName {
			listed[i].Meta = uiMeta("resourceUri", uri)
		}
	}
	for _, t := range s.Tools() {
		listing := t.Listing()
		listing.RawInputSchema = []byte(`{"type":"object"}`)
		listing.Meta = uiMeta("visibility", []string{"app"})
		listed = append(listed, listing)
	}
	return listed
}

func uiMeta(name string, value any) *mcp.Meta {
	return &mcp.Meta{AdditionalFields: map[string]any{"ui": map[string]any{name: value}}}
}
