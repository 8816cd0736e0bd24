package server

// A job can start to listen while no call waits for it. The next result of any tool tells of that.

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/termjail/termjail/server/internal/command"
)

// addListenerNotes adds the notes about unpublished ports to a result. A command's has them from [Server.report].
func (s *Server) addListenerNotes(ctx context.Context, result *mcp.CallToolResult) {
	if _, isOfCommand := result.StructuredContent.(*command.Result); isOfCommand {
		return
	}
	for _, note := range s.session.TakeListenerNotes(ctx, nil) {
		result.Content = append(result.Content, mcp.NewTextContent("["+note+"]"))
		// Some hosts show the model only the structured result, if there is one.
		if fields, isObject := asJSONValue(result.StructuredContent).(map[string]any); isObject {
			notes, _ := fields["notes"].([]any)
			fields["notes"] = append(notes, note)
			result.StructuredContent = fields
		}
	}
}
