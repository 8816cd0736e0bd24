package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestNoteOnAMirrorOnLocalhost(t *testing.T) {
	eachModeWithPrograms(t, nil, func(t *testing.T, w *harness.World) {
		if w.Outside("python3 -m pip --version").Code != 0 {
			harness.SkipMissing(t, "pip")
		}
		w.Write("../out/simple/greet/index.html", `<a href="greet-1.0-py3-none-any.whl">greet-1.0-py3-none-any.whl</a>`)
		mirror := httptest.NewServer(http.FileServer(http.Dir(w.Out)))
		t.Cleanup(mirror.Close)
		port := strings.TrimPrefix(mirror.URL, "http://127.0.0.1:")
		w.Write(w.Home+"/.pip/pip.conf", "[global]\nindex-url=http://localhost:"+port+"/simple\n")
		const pip = "python3 -m pip --retries 0 --disable-pip-version-check "

		s := w.Serve()
		for _, command := range []string{pip + "download greet", pip + "download -q greet 2>&1 | tail"} {
			expectOneNote(t, s.Run(command), `{"setting":"allow-port","value":"`+port+`"}`)
		}
		runQuietly(t, s, "cat ~/.pip/pip.conf")

		mustAllow(t, w, "localhost:"+port)
		expectSuccess(t, s, pip+"index versions greet", "greet (1.0)")
		if r := s.Run(pip + "download missing"); r.OK() || len(r.Notes) > 0 {
			t.Error(r)
		}
	})
}
