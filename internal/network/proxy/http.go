package proxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/relay"
)

// maxResponseHead bounds the status line and headers of a response, in bytes.
const maxResponseHead = 256 << 10

const tunnelIsOpen = "HTTP/1.1 200 Connection established\r\n\r\n"

// hopHeaders are about one connection, and are not passed on.
var hopHeaders = []string{"Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authorization", "Upgrade"}

// serveHTTP serves a CONNECT, or one request for an http:// URL.
func (p *Proxy) serveHTTP(ctx context.Context, c *client) {
	request, t, err := readRequest(c.in)
	if errors.Is(err, ErrNoProxyRequest) && p.Interceptor != nil {
		c.liftLimits()
		p.Interceptor.ServeDirect(ctx, c.whole())
		return
	}
	if err != nil {
		c.sendError(http.StatusBadRequest, err)
		return
	}
	c.liftLimits()
	kind := PlainHTTP
	if request.Method == http.MethodConnect {
		kind = Tunnel
	}
	if serve := p.claim(connectionOf(request, t)); serve != nil {
		conn := c.whole()
		if kind == Tunnel {
			_, _ = io.WriteString(c, tunnelIsOpen)
			conn = c.rest()
		}
		serve(ctx, conn)
		return
	}
	out, err := p.connect(ctx, t, kind)
	switch {
	case isRefusal(err):
		c.sendError(http.StatusForbidden, err)
	case err != nil:
		c.sendError(http.StatusBadGateway, fmt.Errorf("%s cannot be reached: %w", t, err))
	case kind == PlainHTTP:
		c.roundTrip(ctx, request, out)
	default:
		_, _ = io.WriteString(c, tunnelIsOpen)
		c.join(ctx, out.Conn)
	}
}

// readRequest reads the head of a request. The target comes from its URL, never from its Host header.
func readRequest(in *bufio.Reader) (*http.Request, Target, error) {
	request, err := http.ReadRequest(in)
	if err != nil {
		return nil, Target{}, errors.New("the request is malformed, slow or over 64 KiB")
	}
	var t Target
	switch {
	case strings.EqualFold(request.Method, http.MethodTrace):
		// The response would echo the request, with the password of the user's own proxy in it.
		err = errors.New("TRACE is not passed on")
	case request.Method == http.MethodConnect:
		t, err = NewTarget(request.URL.Hostname(), request.URL.Port())
	case request.URL.Scheme != "http":
		err = ErrNoProxyRequest
	default:
		t, err = TargetOf(request.URL)
	}
	return request, t, err
}

// sendError answers the client with a status, and with the cause as text.
func (c *client) sendError(status int, cause error) {
	const format = "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
	body := "termjail: " + cause.Error() + "\n"
	_ = c.SetWriteDeadline(time.Now().Add(errorTimeout))
	fmt.Fprintf(c, format, status, http.StatusText(status), len(body), body)

	// Closing with a body unread would reset the connection, and the client would lose the answer.
	_ = relay.HalfClose(c.Conn)
	_ = c.SetReadDeadline(time.Now().Add(errorTimeout))
	_, _ = io.Copy(io.Discard, c.Conn)
}

// roundTrip passes on one request and its response, and closes out. A second request might be
// for another host, so both ends are told that the connection closes.
func (c *client) roundTrip(ctx context.Context, request *http.Request, out outbound) {
	defer func() { _ = out.Close() }()
	stop := context.AfterFunc(ctx, func() { _ = out.Close() })
	defer stop()

	// The two directions run at once, since a server may answer before it has read the whole body.
	go c.sendRequest(request, out)
	c.returnResponse(out)
}

// sendRequest writes the request to out. It then waits for the client to stop sending, and passes that on.
func (c *client) sendRequest(request *http.Request, out outbound) {
	for _, name := range hopHeaders {
		request.Header.Del(name)
	}
	request.Header.Set("User-Agent", request.UserAgent()) // if it were missing, net/http would add its own
	request.Close = true
	keepRawPath(request, out)
	write := request.Write
	if out.httpProxy != nil {
		setProxyAuthorization(request.Header, out.httpProxy)
		write = request.WriteProxy
	}

	err := write(out)
	if errors.As(err, new(*net.OpError)) {
		return // a server that has stopped reading may still answer
	}
	_, err = io.Copy(io.Discard, c.in)
	if err == nil {
		err = relay.HalfClose(out.Conn)
	}
	if err != nil {
		_ = out.Close()
	}
}

// keepRawPath makes a request go out with its path spelt as the client sent it. Otherwise net/http
// would escape the path anew.
func keepRawPath(request *http.Request, out outbound) {
	hostAndPath, _, _ := strings.Cut(request.RequestURI[len("http:"):], "?")
	_, path, hasPath := strings.Cut(strings.TrimPrefix(hostAndPath, "//"), "/")
	if !hasPath {
		return
	}
	if out.httpProxy != nil {
		request.URL.Opaque = "//" + request.URL.Host + "/" + path
	} else if !strings.HasPrefix(path, "/") { // net/url would take a leading // for the start of a host
		request.URL.Opaque = "/" + path
	}
}

// returnResponse passes the server's response to the client, after any interim (1xx) responses.
// The body is not parsed: it ends when the server closes the connection.
func (c *client) returnResponse(out outbound) {
	in := bufio.NewReader(out)
	for isFinal := false; !isFinal; {
		status, headers, err := readResponseHead(in)
		if err != nil {
			_, _ = io.WriteString(c, "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
			return
		}
		isFinal = !strings.HasPrefix(statusCode(status), "1")
		if isFinal {
			headers = append(headers, "Connection: close")
		}
		_, _ = io.WriteString(c, strings.Join(append([]string{status}, headers...), "\r\n")+"\r\n\r\n")
	}
	bodyStart, _ := in.Peek(in.Buffered())
	_, _ = c.Write(bodyStart)
	_ = relay.Copy(c.Conn, out.Conn) // after a failure, the client sees that the response is cut short
}

// readResponseHead returns the status line and the header lines of a response, less the hopHeaders.
func readResponseHead(in *bufio.Reader) (status string, headers []string, err error) {
	var head []byte
	for !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")) {
		part, err := in.ReadSlice('\n')
		head = append(head, part...)
		isCutShort := err != nil && !errors.Is(err, bufio.ErrBufferFull)
		if isCutShort || len(head) > maxResponseHead {
			return "", nil, errors.New("the answer is cut short, or its head is too long")
		}
	}
	lines := strings.FieldsFunc(string(head), func(r rune) bool { return r == '\r' || r == '\n' })
	if len(lines) == 0 || !strings.HasPrefix(lines[0], "HTTP/") {
		return "", nil, errors.New("the answer is not HTTP")
	}
	return lines[0], slices.DeleteFunc(lines[1:], isHopHeader), nil
}

func isHopHeader(line string) bool {
	name, _, _ := strings.Cut(line, ":")
	return slices.Contains(hopHeaders, http.CanonicalHeaderKey(name))
}

// statusCode returns the "200" of "HTTP/1.1 200 OK", or "" if the line has no code.
func statusCode(status string) string {
	if fields := strings.Fields(status); len(fields) > 1 {
		return fields[1]
	}
	return ""
}
