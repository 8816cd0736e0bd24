// Package sites has web servers on loopback that want a login, for the tests and the benchmark of credentials.
package sites

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/termjail/termjail/internal/base/relay"
)

// These are names that no DNS server has. A site's proxy leads each to the site.
const (
	Name      = "code.example.test"
	OtherName = "files.example.test"
)

// A Site is an HTTPS server on loopback.
type Site struct {
	// Local is its host and port, as in localhost:1234.
	Local string
	// Authority is the certificate to trust, in PEM.
	Authority string
	// Proxy is the URL of a proxy that leads every CONNECT to the site, and nowhere else.
	Proxy string

	server, proxy *httptest.Server
}

// Start starts a site and its proxy.
func Start(handler http.Handler) (*Site, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"A test " + rand.Text()}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: []string{Name, OtherName, "localhost"}, IPAddresses: []net.IP{{127, 0, 0, 1}},
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature, IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	s := &Site{Authority: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))}
	s.server = httptest.NewUnstartedServer(handler)
	s.server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	s.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.server.StartTLS()
	_, port, _ := net.SplitHostPort(s.server.Listener.Addr().String())
	s.Local = "localhost:" + port
	s.proxy = httptest.NewServer(http.HandlerFunc(s.tunnel))
	s.Proxy = s.proxy.URL
	return s, nil
}

func (s *Site) tunnel(w http.ResponseWriter, request *http.Request) {
	site, err := net.Dial("tcp", s.server.Listener.Addr().String())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer site.Close()
	if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		relay.Join(request.Context(), client, site)
	}
}

// Close stops the site and its proxy.
func (s *Site) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
	s.proxy.Close()
}
