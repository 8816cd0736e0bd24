package credential

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"testing"

	"github.com/termjail/termjail/internal/network/proxy"
)

func TestAnAuthorityIsLimitedToItsHost(t *testing.T) {
	for _, host := range []string{"api.example.com", "10.0.0.5", "localhost", "2001:db8::1"} {
		id, err := newIdentity(proxy.Target{Host: host, Port: 443})
		if err != nil {
			t.Fatal(err)
		}
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(id.authority)
		leaf, _ := x509.ParseCertificate(id.config.Certificates[0].Certificate[0])
		if _, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots}); err != nil {
			t.Errorf("%s: %v",
				host, err)
		}
		block, rest := pem.Decode(id.authority)
		authority, _ := x509.ParseCertificate(block.Bytes)
		isLimited := len(authority.PermittedIPRanges) > 0 && len(authority.PermittedDNSDomains) == 1 &&
			slices.Contains([]string{host, "invalid"}, authority.PermittedDNSDomains[0])
		if !isLimited || len(rest) > 0 || len(leaf.AuthorityKeyId) == 0 {
			t.Errorf("%s: the authority allows %q and %v",
				host, authority.PermittedDNSDomains, authority.PermittedIPRanges)
		}
	}
}
