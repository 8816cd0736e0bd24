package stdio

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"
)

// A writer sends whole messages to the client. To mcp-go it is the session.
type writer struct {
	// queued holds mcp-go's notifications, which go out ahead of the next message.
	queued      chan mcp.JSONRPCNotification
	initialized atomic.Bool
	// failed is closed once err is set.
	failed chan struct{}

	mu  sync.Mutex
	out *json.Encoder
	err error
}

func newWriter(out io.Writer) *writer {
	w := &writer{out: json.NewEncoder(out), queued: make(chan mcp.JSONRPCNotification, 16), failed: make(chan struct{})}
	w.out.SetEscapeHTML(false)
	return w
}

func (w *writer) Initialize()                                         { w.initialized.Store(true) }
func (w *writer) Initialized() bool                                   { return w.initialized.Load() }
func (w *writer) NotificationChannel() chan<- mcp.JSONRPCNotification { return w.queued }

// SessionID is empty, which keeps mcp-go from tracking ids a second time.
func (w *writer) SessionID() string { return "" }

func (w *writer) send(message mcp.JSONRPCMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queued) > 0 {
		w.write(<-w.queued)
	}
	w.write(message)
}

func (w *writer) write(message mcp.JSONRPCMessage) {
	if w.err != nil {
		return
	}
	if err := w.out.Encode(message); err != nil {
		w.err = fmt.Errorf("writing to the client: %w", err)
		close(w.failed)
	}
}

// failure returns why writing failed, if it has, without waiting for a write.
func (w *writer) failure() error {
	select {
	case <-w.failed:
		return w.err
	default:
		return nil
	}
}

// A Progress says how far a request has come.
type Progress struct {
	Token mcp.ProgressToken `json:"progressToken"`
	// Progress must rise from one notification to the next.
	Progress int    `json:"progress"`
	Message  string `json:"message"`
}

// SendProgress notifies the client whose request ctx belongs to.
func SendProgress(ctx context.Context, p Progress) {
	if w, ok := mcpserver.ClientSessionFromContext(ctx).(*writer); ok {
		w.send(struct {
			JSONRPC string   `json:"jsonrpc"`
			Method  string   `json:"method"`
			Params  Progress `json:"params"`
		}{mcp.JSONRPC_VERSION, "notifications/progress", p})
	}
}
