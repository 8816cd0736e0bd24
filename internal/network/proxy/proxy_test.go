package proxy

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	_ "github.com/termjail/termjail/internal/dev/seeded"
)

func rulesOf(t testing.TB, texts string) (rules Rules) {
	t.Helper()
	for _, text := range strings.Fields(texts) {
		r, err := ParseRule(text)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, r)
	}
	return rules
}

// An offlineProxy has a fake network, on which every dial fails.
type offlineProxy struct {
	Proxy
	// asked has the names that were looked up, and the addresses that were dialled.
	asked []string
}

// newOfflineProxy returns a proxy for which every name resolves to the addresses.
func newOfflineProxy(rules Rules, addresses ...string) *offlineProxy {
	p := &offlineProxy{}
	p.Proxy = Proxy{
		Rules:   func() Rules { return rules },
		AskUser: func(context.Context, *RefusalError) bool { return false },
		Record:  func(Target, error) error { return nil },
		Network: Network{
			Resolve: func(_ context.Context, name string) (found []netip.Addr, _ error) {
				p.asked = append(p.asked, name)
				for _, a := range addresses {
					found = append(found, netip.MustParseAddr(a))
				}
				return found, nil
			},
			Dial: func(_ context.Context, address string) (net.Conn, error) {
				p.asked = append(p.asked, address)
				return nil, errors.New("nothing is there")
			},
			OwnAddresses: func() []netip.Addr { return []netip.Addr{netip.MustParseAddr("203.0.113.9")} },
			Upstream:     func(Target, Kind) (*url.URL, error) { return nil, nil },
		},
	}
	return p
}

// send returns the proxy's answer to a client that sends these bytes.
func (p *offlineProxy) send(request string) string {
	ours, theirs := net.Pipe()
	go func() {
		_, _ = io.WriteString(ours, request)
	}()
	go func() {
		p.Serve(context.Background(), theirs)
		_ = theirs.Close()
	}()
	all, _ := io.ReadAll(ours)
	return string(all)
}

func TestNames(t *testing.T) {
	rules := rulesOf(t, "Example.COM. *.wide.org api.test:8080 bücher.de 10.0.0.5:22 [::1]:5432")
	for target, want := range map[string]bool{
		"example.com:443": true, "EXAMPLE.com.:80": true, "a.wide.org:443": true, "a.b.wide.org:80": true,
		"api.test:8080": true, "xn--bcher-kva.de:443": true, "10.0.0.5:22": true, "[::ffff:10.0.0.5]:22": true,
		"localhost:5432": true, "127.0.0.1:5432": true,

		"example.com:22": false, "www.example.com:443": false, "notexample.com:443": false,
		"example.com.evil.org:443": false, "example.com..:443": false, "wide.org:443": false, "awide.org:443": false,
		".wide.org:443": false, "a/.wide.org:443": false, "api.test:443": false, "10.0.0.5:80": false,
		"167772165:22": false, "127.0.0.2:5432": false, "localhost:80": false, "ex\u212Aample.com:443": false,
	} {
		host, port, _ := net.SplitHostPort(target)
		if to, err := NewTarget(host, port); (err == nil && rules.Allow(to)) != want {
			t.Errorf("%s: want %t (%v)", target, want, err)
		}
	}
	for _, text := range []string{
		"", "*", "*.", "a*.org", "a.*.org", "*.10.0.0.1", "a.org:0", "a.org:", "a.org:65536",
		"a.org/b", "http://a.org", "a b", "0x7f.1", "10.0.0.0/8",
	} {
		if r, err := ParseRule(text); err == nil {
			t.Errorf("%q passes as %s", text, r)
		}
	}
}

func TestAddresses(t *testing.T) {
	try := func(rules Rules, addresses ...string) string {
		p := newOfflineProxy(rules, addresses...)
		_, _ = p.connect(t.Context(), Target{"a.test", 443}, Tunnel)
		return strings.Join(p.asked, " ")
	}
	named := rulesOf(t, "a.test")
	trusted := Rules{TrustedRule(Target{"a.test", 443})}
	for _, address := range strings.Fields(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 192.168.1.1
		100.64.0.1 169.254.169.254 168.63.129.16 224.0.0.1 255.255.255.255 203.0.113.9
		:: ::1 fd00::1 fe80::1%lo fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::`) {
		if got := try(named, address); got != "a.test" {
			t.Errorf("for %s, it asked for: %s", address, got)
		}
	}
	for _, c := range []struct {
		rules           Rules
		addresses, want string
	}{
		{named, "10.0.0.1 198.51.100.1 2001:db8::1", "a.test 198.51.100.1:443 [2001:db8::1]:443"},
		{rulesOf(t, "b.test"), "198.51.100.1", ""},
		{rulesOf(t, "a.test 10.0.0.1:443"), "10.0.0.2 10.0.0.1", "a.test 10.0.0.1:443"},
		{rulesOf(t, "a.test 10.0.0.1:444"), "10.0.0.1", "a.test"},
		{rulesOf(t, "a.test localhost:443"), "127.0.0.1", "a.test 127.0.0.1:443"},
		{trusted, "169.254.169.254 10.0.0.1", "a.test 10.0.0.1:443"},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := try(c.rules, strings.Fields(c.addresses)...); got != c.want {
				t.Errorf("%v at %s: asked for %q, want %q", c.rules, c.addresses, got, c.want)
			}
		})
	}
}

func TestRequestsAreBounded(t *testing.T) {
	padding := strings.Repeat("a", maxRequestHead)
	for name, c := range map[string]struct{ request, answer string }{
		"silent":        {"", ""},
		"slow":          {"CONNECT a.test:443 HTTP/1.1\r\nHost", "HTTP/1.1 400"},
		"slow in SOCKS": {"\x05\x01\x00\x05\x01\x00\x03\x06a.t", "\x05\x00\x05\x01"},
		"oversized":     {"CONNECT a.test:443 HTTP/1.1\r\nA: " + padding + "\r\n\r\n", "HTTP/1.1 400"},
		"no port":       {"CONNECT a.test HTTP/1.1\r\n\r\n", "HTTP/1.1 400"},
		"no whole URL":  {"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n", "HTTP/1.1 400"},
		"a false Host":  {"GET http://a.test@b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", "HTTP/1.1 403"},
		"TRACE":         {"TRACE http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", "HTTP/1.1 400"},
		"UDP":           {"\x05\x01\x00\x05\x03\x00\x03\x06a.test\x01\xbb", "\x05\x00\x05\x07"},
		"a password":    {"\x05\x01\x02", "\x05\xff"},
	} {
		// Under synctest, the timeouts pass at once.
		synctest.Test(t, func(t *testing.T) {
			p := newOfflineProxy(rulesOf(t, "a.test"), "198.51.100.1")
			began := time.Now()
			answer := p.send(c.request)
			took := time.Since(began)
			if !strings.HasPrefix(answer, c.answer) || len(p.asked) > 0 || took > requestTimeout+time.Second {
				t.Errorf("%s: after %v, it answered %.80q and asked for %q", name, took, answer, p.asked)
			}
		})
	}
}

func TestNothingIsDialledUnrecorded(t *testing.T) {
	p := newOfflineProxy(rulesOf(t, "198.51.100.1"))
	p.Record = func(Target, error) error { return errors.New("the disk is full") }
	if _, err := p.connect(t.Context(), Target{"198.51.100.1", 443}, Tunnel); err == nil || len(p.asked) > 0 {
		t.Error(err, p.asked)
	}
}

func TestARemedyAllowsItsTarget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const hosts = `([a-cA-C_-]{1,3}\.){0,3}[a-c0-9]{1,3}\.?|localhost|::[0-9a-f]{1,3}|10\.0\.0\.[0-9]`
		host := rapid.StringMatching(hosts).Draw(t, "host")
		target, err := NewTarget(host, rapid.SampledFrom([]string{"80", "443", "1", "65535"}).Draw(t, "port"))
		if err != nil {
			return
		}
		if rule, err := ParseRule(ruleFor(target).String()); err != nil || !rule.Allows(target) {
			t.Fatalf("%s: %v, %v", target, rule, err)
		}
	})
}

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		"CONNECT a.test:443 HTTP/1.1\r\nHost: b.test\r\n\r\n",
		"POST http://A.test./x HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
		"CONNECT [::1]:443 HTTP/1.0\n\n",
		"\x05\x01\x00\x05\x01\x00\x03\x06a.test\x01\xbb",
		"\x05\x02\x02\x00\x05\x01\x00\x01\x7f\x00\x00\x01\x00\x50",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, request string) {
		synctest.Test(t, func(t *testing.T) {
			p := newOfflineProxy(rulesOf(t, "a.test:443"), "198.51.100.1")
			p.send(request)
			if len(p.asked) > 0 && strings.Join(p.asked, " ") != "a.test 198.51.100.1:443" {
				t.Errorf("it asked for %q", p.asked)
			}
		})
	})
}

func FuzzRule(f *testing.F) {
	for _, seed := range []string{"*.Example.com.:80", "[::1]:1", "::ffff:1.2.3.4", "bücher.de"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRule(text); err == nil {
			if again, err := ParseRule(r.String()); again != r {
				t.Errorf("%q is %s, which reads back as %s (%v)", text, r, again, err)
			}
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nconnection: keep-alive\r\nA: b\r\n\r\nbody")
	f.Add("HTTP/\n\n")
	f.Fuzz(func(t *testing.T, answer string) {
		status, headers, err := readResponseHead(bufio.NewReader(strings.NewReader(answer)))
		if err != nil {
			return
		}
		code := statusCode(status)
		if head := strings.ToLower("\n" + strings.Join(headers, "\n")); strings.Contains(head, "\nconnection:") {
			t.Errorf("after %s, it kept %q", code, headers)
		}
	})
}
