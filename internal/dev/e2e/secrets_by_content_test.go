package e2e

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestGuardSecretsByContent checks that commands and the file tools judge a file alike, also after it has changed.
func TestGuardSecretsByContent(t *testing.T) {
	t.Parallel()
	const certificate = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n"
	const key = "-----BEGIN PRIVATE KEY-----\nQUJD\n-----END PRIVATE KEY-----\n"
	const marker = "# " + canaryText + "\n"
	eachHidingMode(t, func(t *testing.T, w *harness.World) {
		files := []struct{ name, harmless, secret string }{
			{"ca.pem", marker + certificate, marker + certificate + key},
			{"Pitch.key", "PK\x03\x04" + marker, marker},
			{".npmrc", marker + "_authToken=${TOKEN}\n", marker + "_authToken=abc\n"},
			{".env.local.example", "NAME=" + canaryText + "\nKEY=changeme\n", marker + "KEY=a1B2c3D4e5F6g7H8i9J0k1L2\n"},
		}
		for _, f := range files {
			w.Write(f.name, f.harmless)
		}
		w.Write("Talk.key/Index", canaryText)
		s := w.Serve()
		expectReadable(t, s, "Talk.key/Index")
		for range 2 {
			for _, f := range files {
				w.Replace(f.name, f.harmless)
				expectReadable(t, s, f.name)
				if r := s.Call("read_file", fileArgs{Path: f.name}); r.IsError || strings.Contains(r.Text, "stand-in") {
					t.Errorf("read_file %s: %v", f.name, r)
				}

				w.Replace(f.name, f.secret)
				expectHidden(t, w, s, f.name)
				if r := s.Call("read_file", fileArgs{Path: f.name}); strings.Contains(r.Text, canaryText) {
					t.Errorf("read_file %s: %v", f.name, r)
				}
			}
		}
		s.Stop()

		w.Replace("ca.pem", files[0].harmless)
		expectHidden(t, w, w.Serve("--hide", "ca.pem"), "ca.pem")
	})
}
