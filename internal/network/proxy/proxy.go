// Package proxy lets a jail reach the hosts that the user allows. One port speaks HTTP, CONNECT
// and SOCKS5. The proxy judges where a connection goes, and not what is sent on it. An
// [Interceptor] takes the connections that get one of the user's credentials.
//
// Start at [Proxy.Serve]. http.go and socks.go read a client's request, and both then call
// Proxy.connect. That checks the target (rule.go) and its addresses (address.go), and dials it
// directly (network.go) or through the user's own proxy (upstream.go).
package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/relay"
)

const (
	// A client has requestTimeout and maxRequestHead bytes to say where it wants to connect.
	requestTimeout = 10 * time.Second
	maxRequestHead = 64 << 10
	// errorTimeout is how long a client has to take an error message.
	errorTimeout = time.Second
	// connectTimeout bounds the look-up of a name, and separately the dialling.
	connectTimeout = 30 * time.Second
)

// A Proxy serves the connections of one jail, several at once. All its functions must be set.
type Proxy struct {
	Network
	// Rules returns the rules in force. It is called for each connection.
	Rules func() Rules
	// AskUser is given each refusal, and reports whether the user has changed the rules because of it.
	AskUser func(context.Context, *RefusalError) bool
	// Record is given each verdict before any connection is made: nil, a [*RefusalError] or the
	// failure of a look-up. If it returns an error, no connection is made.
	Record func(t Target, verdict error) error
	// Interceptor may be nil.
	Interceptor Interceptor
	// AllowsAll takes the place of the rules, for a jail whose commands could connect anywhere by themselves.
	AllowsAll bool
}

// A Kind says how a client wants to talk to its target.
type Kind int

const (
	// Tunnel carries bytes of any protocol, as CONNECT and SOCKS5 ask.
	Tunnel Kind = iota
	// PlainHTTP carries one request for an http:// URL.
	PlainHTTP
)

// Serve serves one request, and leaves conn for the caller to close.
func (p *Proxy) Serve(ctx context.Context, conn net.Conn) {
	c := newClient(conn)
	first, err := c.in.Peek(1)
	if err != nil {
		return
	}
	if first[0] == socksVersion {
		p.serveSOCKS(ctx, c)
	} else {
		p.serveHTTP(ctx, c)
	}
}

// Forward joins conn to a port of localhost, if the rules allow that.
func (p *Proxy) Forward(ctx context.Context, conn net.Conn, port uint16) {
	t := Target{localhost, port}
	if serve := p.claim(Connection{Target: t, IsFromJail: true}); serve != nil {
		serve(ctx, &Conn{Conn: conn, in: bufio.NewReader(conn)})
	} else if out, err := p.connect(ctx, t, Tunnel); err == nil {
		relay.Join(ctx, conn, out.Conn)
	}
}

// connect checks a target, records the verdict and dials. Every outgoing connection is made here.
func (p *Proxy) connect(ctx context.Context, t Target, kind Kind, further ...Rule) (outbound, error) {
	if p.AllowsAll {
		further = []Rule{TrustedRule(t)}
	}
	r, verdict := p.findRoute(ctx, slices.Concat(p.Rules(), further), t, kind)
	if refusal, isRefused := errors.AsType[*RefusalError](verdict); isRefused && p.AskUser(ctx, refusal) {
		r, verdict = p.findRoute(ctx, slices.Concat(p.Rules(), further), t, kind)
	}
	recordErr := p.Record(t, verdict)
	if err := cmp.Or(verdict, recordErr); err != nil {
		return outbound{}, err
	}

	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if r.upstream != nil {
		return p.dialUpstream(ctx, r.upstream, t, kind)
	}
	conn, err := p.dialAny(ctx, r.addresses, t.Port)
	return outbound{Conn: conn}, err
}

// A client is a connection from a command to the proxy.
type client struct {
	net.Conn
	// in reads the connection through limit.
	in    *bufio.Reader
	limit *io.LimitedReader
	// start has all that was read within the limits.
	start *bytes.Buffer
}

// newClient limits the size of the request, and the time that it may take.
func newClient(conn net.Conn) *client {
	start := new(bytes.Buffer)
	limit := &io.LimitedReader{R: io.TeeReader(conn, start), N: maxRequestHead}
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
	// Writing gets longer, so that a client that was too slow can be told so.
	_ = conn.SetWriteDeadline(time.Now().Add(requestTimeout + errorTimeout))
	return &client{Conn: conn, in: bufio.NewReader(limit), limit: limit, start: start}
}

// liftLimits ends the limits of newClient, once the client has said where it wants to connect.
func (c *client) liftLimits() {
	*c.limit = io.LimitedReader{R: c.Conn, N: math.MaxInt64}
	_ = c.SetDeadline(time.Time{})
}

// rest returns the connection from the end of the client's request on.
func (c *client) rest() *Conn { return &Conn{Conn: c.Conn, in: c.in} }

// whole returns the connection from its first byte on.
func (c *client) whole() *Conn {
	return &Conn{Conn: c.Conn, in: bufio.NewReader(io.MultiReader(c.start, c.Conn))}
}

// join relays between the client and out, starting with what was read past the request.
func (c *client) join(ctx context.Context, out net.Conn) {
	if early, _ := c.in.Peek(c.in.Buffered()); len(early) > 0 {
		_, _ = out.Write(early) // the relay meets the same failure
	}
	relay.Join(ctx, c.Conn, out)
}
