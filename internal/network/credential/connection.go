package credential

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/relay"
)

const (
	headTimeout  = 10 * time.Second
	idleTimeout  = time.Minute
	maxHeadBytes = 64 << 10
)

// serveConn serves HTTP/1.1 on one connection, and returns when that is closed.
func serveConn(ctx context.Context, conn net.Conn, handle http.HandlerFunc) {
	closed := make(chan struct{})
	server := http.Server{
		Handler:           handle,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeadBytes,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	_ = server.Serve(&oneConnection{next: watchedConn{conn, sync.OnceFunc(func() { close(closed) })}})
	<-closed
}

// A oneConnection is a listener that has one connection, and then fails.
type oneConnection struct{ next net.Conn }

func (l *oneConnection) Accept() (net.Conn, error) {
	conn := l.next
	if conn == nil {
		return nil, net.ErrClosed
	}
	l.next = nil
	return conn, nil
}

func (l *oneConnection) Close() error   { return nil }
func (l *oneConnection) Addr() net.Addr { return &net.TCPAddr{} }

// A watchedConn tells when it is closed.
type watchedConn struct {
	net.Conn
	onClose func()
}

func (c watchedConn) Close() error {
	defer c.onClose()
	return c.Conn.Close()
}

// CloseWrite lets the server end its answer before it closes a connection with a request's body unread.
func (c watchedConn) CloseWrite() error { return relay.HalfClose(c.Conn) }
