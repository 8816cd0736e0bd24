// Package forward has what every use of a credential shares: the way to the user's programs and to the
// network, the record of the use, and the answer to a command that is refused.
package forward

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential/remote"
	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/internal/record/audit"
)

const (
	handshakeTimeout = 15 * time.Second
	idleTimeout      = 30 * time.Second
	minUnusualBytes  = 16
	// maxIdlePerHost is as many connections as npm opens to its registry.
	maxIdlePerHost = 16
)

// A UseError says why a command did not get the use of a credential.
type UseError struct {
	// Text is whole sentences for the assistant.
	Text string
	// Need is set if a grant would have helped.
	Need remote.Need
}

func (e *UseError) Error() string { return e.Text }

// Fail returns a [*UseError] with which no grant helps.
func Fail(sentences ...string) error { return &UseError{Text: strings.Join(sentences, " ")} }

// An Outside is what lies outside the jail. All its exported fields but Log must be set.
type Outside struct {
	// User returns the user's programs and settings, as they are now.
	User func(context.Context) (*hostenv.User, error)
	// Dial connects to a target if the user's rules allow it, or one of the further rules does.
	Dial func(ctx context.Context, t proxy.Target, further ...proxy.Rule) (net.Conn, error)
	// Allows reports whether the user's rules let any command connect to a target.
	Allows func(proxy.Target) bool
	// Explain keeps a failure for the notes of the commands that are running.
	Explain func(UseError)
	// BlankInResults is given the values that are read.
	BlankInResults func([]blank.Value)
	Log            *audit.Log

	// values has those of the credentials alone, so that no other text changes in a response.
	values blank.Set
}

// Hide has a value blanked from now on, also where it stands in Base64.
func (o *Outside) Hide(name, value string) {
	values := []blank.Value{{Name: name, Text: value}}
	for _, text := range base64Forms(value) {
		values = append(values, blank.Value{Name: name, Text: text})
	}
	o.values.Add(values)
	// A short password may be an ordinary word, which results and files must go on showing.
	if len(value) >= minUnusualBytes {
		o.BlankInResults(values)
	}
}

// Blank returns a text without any value that was given to [Outside.Hide].
func (o *Outside) Blank(text string) string { return o.values.String(text) }

// base64Forms returns the characters that a value gives in Base64, whatever stands before and after it.
// They depend on its offset within a group of three bytes.
func base64Forms(value string) (forms []string) {
	const bitsPerByte, bitsPerCharacter = 8, 6
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			first := (offset*bitsPerByte + bitsPerCharacter - 1) / bitsPerCharacter
			end := (offset + len(value)) * bitsPerByte / bitsPerCharacter
			forms = append(forms, encoded[first:max(first, end)])
		}
	}
	return forms
}

// Report keeps an error for the notes, and returns its text for the command.
func (o *Outside) Report(err error) string {
	failure := UseError{Text: err.Error()}
	if known, isKnown := errors.AsType[*UseError](err); isKnown {
		failure = *known
	}
	failure.Text = o.Blank(failure.Text)
	// The proxy has a note of its own for a host that it refuses.
	if !errors.As(err, new(*proxy.RefusalError)) && !errors.Is(err, context.Canceled) {
		o.Explain(failure)
	}
	return "termjail: " + failure.Text
}

// Refuse answers a request that is not sent on. Clients neither repeat such a request nor ask for a password.
func (o *Outside) Refuse(w http.ResponseWriter, err error) {
	http.Error(w, o.Report(err), http.StatusForbidden)
}

// A Client sends requests to the hosts that one kind of rule allows. It follows no redirect.
type Client struct {
	outside   *Outside
	transport *http.Transport
}

// NewClient returns a client that may reach what the user's rules allow, and what further returns rules for.
func (o *Outside) NewClient(further func(proxy.Target) []proxy.Rule) *Client {
	dial := func(ctx context.Context, _, address string) (net.Conn, error) {
		t, err := proxy.ParseTarget(address)
		if err != nil {
			return nil, err
		}
		return o.Dial(ctx, t, further(t)...)
	}
	dialTLS := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		secure, err := o.handshake(ctx, conn, address)
		if err != nil {
			_ = conn.Close()
		}
		return secure, err
	}
	return &Client{outside: o, transport: &http.Transport{
		DialContext: dial, DialTLSContext: dialTLS, IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: maxIdlePerHost,
	}}
}

// Trusted gives a client any host that it is sent to, even at a private address.
func Trusted(t proxy.Target) []proxy.Rule { return []proxy.Rule{proxy.TrustedRule(t)} }

func (o *Outside) handshake(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	user, err := o.User(ctx)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // it has been dialled
	secure := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: user.Authorities(host)})
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	return secure, secure.HandshakeContext(ctx)
}

// Close closes the connections that are kept for further requests.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Do sends a request of termjail's own.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, unreachable(request, err)
	}
	return response, nil
}

func unreachable(request *http.Request, err error) error {
	if errors.As(err, new(*proxy.RefusalError)) || errors.Is(err, context.Canceled) {
		return err
	}
	text := request.URL.Host + " cannot be reached: " + err.Error() + "."
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		return Fail(text, "If the user trusts its certificate, they can name its authority in SSL_CERT_FILE "+
			"where termjail is started, or in http.sslCAInfo of their global git settings.")
	}
	return Fail(text)
}

// OnlyHeaders returns the named ones of some headers, each with its first value.
func OnlyHeaders(all http.Header, names ...string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if value := all.Get(name); value != "" {
			kept.Set(name, value)
		}
	}
	return kept
}

// A Reply says how a response is passed back.
type Reply struct {
	// Check, if set, may change the response, or refuse it with an error.
	Check func(*http.Response) error
	// IsExact keeps the body of a success from being blanked. It is for content that has a checksum.
	IsExact bool
	// IsArchive, with IsExact, also keeps the body from being unpacked. Some servers give a .tar.gz the
	// Content-Encoding gzip.
	IsArchive bool
}

// Send sends a command's request to its URL, and passes the response back as it arrives. The request is
// framed anew, so no second one can hide in its body.
func (c *Client) Send(w http.ResponseWriter, request *http.Request, reply Reply) {
	// A server may answer before it has read the whole request.
	_ = http.NewResponseController(w).EnableFullDuplex()
	// The transport now chooses a compression that it can undo, so that the body can be blanked.
	request.Header.Del("Accept-Encoding")
	if reply.IsArchive {
		request.Header.Set("Accept-Encoding", "identity")
	}
	request.Header.Del("Upgrade")
	// The client is told to continue when its body is first read, and must not be told twice.
	request.Header.Del("Expect")
	request.Trailer = nil

	blanking := newBlankingWriter(w, &c.outside.values)
	defer blanking.finish()
	relay := httputil.ReverseProxy{
		Transport: c.transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.Host, r.Out.URL = "", request.URL },
		ModifyResponse: func(response *http.Response) error {
			blanking.keepsBody = reply.IsExact && response.StatusCode/100 == 2
			if reply.Check != nil {
				if err := reply.Check(response); err != nil {
					return err
				}
			}
			return blanking.prepare(response)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.As(err, new(*UseError)) || errors.As(err, new(*proxy.RefusalError)) {
				c.outside.Refuse(w, err)
			} else {
				http.Error(w, c.outside.Report(unreachable(request, err)), http.StatusBadGateway)
			}
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	relay.ServeHTTP(blanking, request)
}
