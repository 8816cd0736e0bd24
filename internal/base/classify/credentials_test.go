package classify

import (
	"strings"
	"testing"
	"unicode/utf16"
)

func pem(label string) string {
	return "-----BEGIN " + label + "-----\n" + strings.Repeat("QUJD", 16) + "\n-----END " + label + "-----\n"
}

// savedForms returns a text as editors save it.
func savedForms(text string) [][]byte {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return [][]byte{[]byte(text), []byte("\ufeff" + text), []byte(strings.ReplaceAll(text, "\n", "\r\n")), wide}
}

func TestHoldsCredential(t *testing.T) {
	const random = "a1B2c3D4e5F6g7H8i9J0k1L2"
	for _, c := range []struct {
		name, content string
		want          bool
	}{
		{"ca.pem", pem("CERTIFICATE"), false},
		{"bundle.PEM", "# Issuer: Example\n" + pem("CERTIFICATE") + "Second\n======\n" + pem("CERTIFICATE"), false},
		{"public.key", pem("PUBLIC KEY"), false},
		{"dh.pem", pem("DH PARAMETERS"), false},
		{"both.pem", pem("CERTIFICATE") + pem("EC PRIVATE KEY"), true},
		{"cut.pem", pem("CERTIFICATE") + "-----BEGIN SOMETHING-----\nQUJD", true},
		{"after.pem", pem("CERTIFICATE") + random + random + "\n", true},
		{"ta.key", "-----BEGIN OpenVPN Static key V1-----\n00\n-----END OpenVPN Static key V1-----\n", true},
		{"master.key", "0123456789abcdef0123456789abcdef", true},

		{".npmrc", "", false},
		{".npmrc", "engine-strict=true\n@a:registry=https://example.com/npm/@a/\n", false},
		{".npmrc", "//example.com/:_authToken=${NPM_TOKEN}\nalways-auth=true\n", false},
		{".npmrc", "//example.com/:_authToken=abc\n", true},
		{".npmrc", "; _password = \"abc\"\n", true},
		{".npmrc", "registry=https://me:abc@example.com/\n", true},

		{".env.local.example", "API_KEY=your-key-here\nDB=postgres://app:postgres@localhost/app\n", false},
		{".env.example", "TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx\nCOMMIT=" + random + "\n", false},
		{".env.example", "KEY=\"-----BEGIN PRIVATE KEY-----\\n...\\n-----END PRIVATE KEY-----\"\n", false},
		{".env.example", "API_KEY=" + random + "\n", true},
		{".env.sample", "DB=postgres://app:" + random + "@db/app\n", true},
		{".env.dist", "# ghp_" + random + "\n", true},
		{".env.template", "K=\"" + pem("RSA PRIVATE KEY") + "\"\n", true},

		{".env", "", true},
	} {
		for _, content := range savedForms(c.content) {
			if got := HoldsCredential(c.name, content); got != c.want {
				t.Errorf("%s with %q: got %t", c.name, content, got)
			}
		}
	}
}

func TestHoldsCredentialOfLargeFiles(t *testing.T) {
	padding := strings.Repeat("\n", MaxJudged)
	if HoldsCredential("Pitch.key", []byte("PK\x03\x04"+padding)) {
		t.Error("a presentation is taken for a key")
	}
	if !HoldsCredential("ca.pem", []byte(pem("CERTIFICATE")+padding)) {
		t.Error("a file is judged by its start alone")
	}
}
