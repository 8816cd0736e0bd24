package explain

import (
	"strings"
	"testing"

	"github.com/termjail/termjail/jail"
)

func TestWindowsFailures(t *testing.T) {
	for want, r := range map[string]Run{
		"Git Bash":   {Stderr: "0 [main] sh (12) C:\\Git\\usr\\bin\\sh.exe: *** fatal error - CreateFileMapping S-1-5-21.1, Win32 error 5.  Terminating."},
		"Store apps": {Exit: jail.Exit{Code: 0xC0000142}},
	} {
		if got := new(Explainer).windowsFailure(r); !strings.Contains(got, want) {
			t.Errorf("%+v: %q", r, got)
		}
	}
	if got := new(Explainer).windowsFailure(Run{Exit: jail.Exit{Code: 1}, Stderr: "fatal error: no input"}); got != "" {
		t.Errorf("an ordinary failure: %q", got)
	}
}
