package proxy

import (
	"context"
	"encoding/binary"
	"io"
	"net/netip"
	"slices"
	"strconv"
)

// These are the numbers of SOCKS5 (RFC 1928). The proxy has no authentication, and no command but CONNECT.
const (
	socksVersion = 5

	socksMethodNoAuthentication = 0
	socksMethodNoneAcceptable   = 0xff

	socksCommandConnect = 1

	socksAddressIPv4 = 1
	socksAddressName = 3
	socksAddressIPv6 = 4

	socksReplySucceeded   = 0
	socksReplyFailed      = 1
	socksReplyForbidden   = 2
	socksReplyUnreachable = 4
	socksReplyUnsupported = 7
)

// serveSOCKS serves one SOCKS5 request.
func (p *Proxy) serveSOCKS(ctx context.Context, c *client) {
	r := &socksReader{from: c.in}
	r.readByte() // the version, which Serve has seen
	methods := r.readCounted()
	if r.err != nil || !slices.Contains(methods, socksMethodNoAuthentication) {
		_, _ = c.Write([]byte{socksVersion, socksMethodNoneAcceptable})
		return
	}
	_, _ = c.Write([]byte{socksVersion, socksMethodNoAuthentication})

	t, reply := r.readRequest()
	if reply != socksReplySucceeded {
		c.sendSOCKSReply(reply)
		return
	}
	c.liftLimits()
	if serve := p.claim(Connection{Target: t}); serve != nil {
		c.sendSOCKSReply(socksReplySucceeded)
		serve(ctx, c.rest())
		return
	}
	out, err := p.connect(ctx, t, Tunnel)
	switch {
	case isRefusal(err):
		c.sendSOCKSReply(socksReplyForbidden)
	case err != nil:
		c.sendSOCKSReply(socksReplyUnreachable)
	default:
		c.sendSOCKSReply(socksReplySucceeded)
		c.join(ctx, out.Conn)
	}
}

// sendSOCKSReply answers a request. It always gives 0.0.0.0:0 as the proxy's own address.
func (c *client) sendSOCKSReply(reply byte) {
	const reserved = 0
	_, _ = c.Write([]byte{socksVersion, reply, reserved, socksAddressIPv4, 0, 0, 0, 0, 0, 0})
}

// A socksReader reads the fields of a message. After an error, which it keeps, every field reads
// as zeroes, so the error need only be checked at the end.
type socksReader struct {
	from io.Reader
	err  error
}

func (r *socksReader) read(n byte) []byte {
	b := make([]byte, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.from, b)
	}
	return b
}

func (r *socksReader) readByte() byte { return r.read(1)[0] }

// readCounted reads a field that starts with its length.
func (r *socksReader) readCounted() []byte { return r.read(r.readByte()) }

// readRequest returns a request's target and socksReplySucceeded, or else the reply that refuses it.
func (r *socksReader) readRequest() (Target, byte) {
	head := r.read(4)
	version, command, addressType := head[0], head[1], head[3]
	var host string
	switch addressType {
	case socksAddressIPv4:
		host = netip.AddrFrom4([4]byte(r.read(4))).String()
	case socksAddressIPv6:
		host = netip.AddrFrom16([16]byte(r.read(16))).String()
	case socksAddressName:
		host = string(r.readCounted())
	}
	port := binary.BigEndian.Uint16(r.read(2))
	t, err := NewTarget(host, strconv.Itoa(int(port)))
	switch {
	case command != socksCommandConnect:
		return Target{}, socksReplyUnsupported
	case r.err != nil || err != nil || version != socksVersion:
		return Target{}, socksReplyFailed
	}
	return t, socksReplySucceeded
}
