package credential

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/termjail/termjail/internal/network/proxy"
)

// certificateLifetime is within the 398 days that Apple's systems allow.
const certificateLifetime = 390 * 24 * time.Hour

// An identity lets the server answer in the name of one host, to the commands that are told to trust it.
type identity struct {
	// authority is the certificate to trust, in PEM. It is valid for that host alone, and its key is
	// dropped once it has signed the host's certificate.
	authority []byte
	config    *tls.Config
}

func newIdentity(t proxy.Target) (*identity, error) {
	host := &x509.Certificate{
		Subject:     pkix.Name{Organization: []string{"termjail"}},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(certificateLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	switch address := net.ParseIP(t.Host); {
	case t.IsLocalhost():
		host.DNSNames, host.IPAddresses = []string{"localhost"}, []net.IP{{127, 0, 0, 1}, net.IPv6loopback}
	case address != nil:
		host.IPAddresses = []net.IP{address}
	default:
		host.DNSNames = []string{t.Host}
	}

	authority := authorityFor(host)
	authorityKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	authorityDER, err := x509.CreateCertificate(rand.Reader, authority, authority, authorityKey.Public(), authorityKey)
	if err != nil {
		return nil, err
	}
	// Only the parsed certificate has the id of its key, which Python wants to find in the host's.
	if authority, err = x509.ParseCertificate(authorityDER); err != nil {
		return nil, err
	}
	hostKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	hostDER, err := x509.CreateCertificate(rand.Reader, host, authority, hostKey.Public(), authorityKey)
	if err != nil {
		return nil, err
	}
	return &identity{
		authority: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER}),
		config: &tls.Config{
			Certificates: []tls.Certificate{{Certificate: [][]byte{hostDER}, PrivateKey: hostKey}},
			NextProtos:   []string{"http/1.1"},
		},
	}, nil
}

// authorityFor returns the template of an authority that is limited to the names of host. A kind of name
// without any limit would be allowed whole, so each kind gets one. See RFC 5280, 4.2.1.10.
func authorityFor(host *x509.Certificate) *x509.Certificate {
	authority := &x509.Certificate{
		// OpenSSL finds an authority by its name, so no two may share one.
		Subject:               pkix.Name{Organization: []string{"termjail"}, CommonName: "termjail " + rand.Text()},
		NotBefore:             host.NotBefore,
		NotAfter:              host.NotAfter,
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
		PermittedDNSDomains:   host.DNSNames,

		PermittedDNSDomainsCritical: true,
	}
	if len(host.DNSNames) == 0 {
		authority.PermittedDNSDomains = []string{"invalid"}
	}
	addresses := host.IPAddresses
	if len(addresses) == 0 {
		addresses = []net.IP{net.IPv4zero}
	}
	for _, address := range addresses {
		if short := address.To4(); short != nil {
			address = short
		}
		bits := 8 * len(address)
		only := &net.IPNet{IP: address, Mask: net.CIDRMask(bits, bits)}
		authority.PermittedIPRanges = append(authority.PermittedIPRanges, only)
	}
	return authority
}
