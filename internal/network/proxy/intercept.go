package proxy

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/termjail/termjail/internal/base/relay"
)

// ErrNoProxyRequest is the answer to a request that is addressed to the proxy itself.
var ErrNoProxyRequest = errors.New("this is a proxy; send CONNECT, or a request for a whole http:// URL")

// An Interceptor answers some connections itself. It reaches their targets with [Proxy.Connect].
type Interceptor interface {
	// Claim returns the function that serves a connection, or nil to leave it to the proxy.
	Claim(Connection) func(context.Context, *Conn)
	// ServeDirect serves a connection whose request is addressed to the proxy itself.
	ServeDirect(context.Context, *Conn)
}

// A Connection is what a client has said of itself.
type Connection struct {
	Target Target
	// Login and Password are what it has logged in to the proxy with, if anything.
	Login, Password string
	// IsFromJail is set for a connection to an allowed port, which no other user of the machine can have made.
	IsFromJail bool
}

// A Conn is a connection that an [Interceptor] serves. It starts with the client's first byte for the target.
type Conn struct {
	net.Conn
	in *bufio.Reader
}

func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

// CloseWrite tells the client that nothing more will be sent.
func (c *Conn) CloseWrite() error { return relay.HalfClose(c.Conn) }

// StartsTLS waits for the client's first byte, and reports whether that is the start of a TLS handshake.
func (c *Conn) StartsTLS(timeout time.Duration) bool {
	const handshakeRecord = 0x16
	_ = c.SetReadDeadline(time.Now().Add(timeout))
	first, err := c.in.Peek(1)
	_ = c.SetReadDeadline(time.Time{})
	return err == nil && first[0] == handshakeRecord
}

// claim returns nil if the proxy is to serve a connection itself.
func (p *Proxy) claim(c Connection) func(context.Context, *Conn) {
	if p.Interceptor == nil {
		return nil
	}
	return p.Interceptor.Claim(c)
}

func connectionOf(request *http.Request, t Target) Connection {
	asLogin := http.Request{Header: http.Header{"Authorization": request.Header["Proxy-Authorization"]}}
	login, password, _ := asLogin.BasicAuth()
	return Connection{Target: t, Login: login, Password: password}
}

// Connect connects to a target for an [Interceptor], if the rules allow it, or one of the further rules does.
func (p *Proxy) Connect(ctx context.Context, t Target, further ...Rule) (net.Conn, error) {
	out, err := p.connect(ctx, t, Tunnel, further...)
	return out.Conn, err
}
