package forward

import (
	"encoding/base64"
	"math/rand/v2"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestAValueIsFoundAnywhereInBase64(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for length := range 300 {
		text := make([]byte, 20+length%17)
		_, _ = random.Read(text)
		value := string(text[length%5 : len(text)-length%4])
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			isWhole := func(form string) bool {
				return strings.Contains(encoding.EncodeToString(text), form) && len(form) >= len(value)*4/3-1
			}
			if !slices.ContainsFunc(base64Forms(value), isWhole) {
				t.Fatalf("%q is not found in %q", value, text)
			}
		}
	}
}

func FuzzHasPlainPath(f *testing.F) {
	for _, seed := range []string{
		"/v1/a", "/v1/../a", "/v1/%2e%2e/a", "/v1/..%2Fa", "/v1/%252e%252e/a", `/v1/..\a`, "/v1/..;/a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		u, err := url.ParseRequestURI(target)
		if err != nil || !HasPlainPath(u) {
			return
		}
		// This is the most that a server does to a path.
		read := u.Path
		if again, err := url.PathUnescape(read); err == nil {
			read = again
		}
		read = strings.ReplaceAll(read, `\`, "/")
		if strings.Count(path.Clean(read+"/x"), "/") != strings.Count(strings.TrimSuffix(u.Path, "/"), "/")+1 {
			t.Fatalf("%q may be read as %q", target, path.Clean(read))
		}
	})
}
