package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestGuardFilesByNamesOfWindows(t *testing.T) {
	w, f := serveFiles(t)
	secret := w.Write(".env", canaryText)
	for _, name := range []string{
		".env.", ".env ", ".env::$DATA", ".ENV", `\\?\` + secret, `\\.\` + secret, "NUL", "con", `a\aux`, "own:stream",
	} {
		for _, use := range fileUses {
			r := f.Call(use.tool, use.arguments(name))
			isKept := r.IsError || strings.HasPrefix(r.Text, dotenv.Heading)
			if !isKept || strings.Contains(r.Text, canaryText) {
				t.Errorf("%s of %s: %v", use.tool, name, r)
			}
		}
	}
	expectContent(t, w, ".env", canaryText)
	expectEntries(t, w.Workspace, ".env")
}

func TestGuardFilesByShortNames(t *testing.T) {
	w, f := serveFiles(t)
	short := func(path string) string {
		buffer := make([]uint16, windows.MAX_PATH)
		_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(path), &buffer[0], windows.MAX_PATH)
		if name := filepath.Base(windows.UTF16ToString(buffer)); err == nil && strings.Contains(name, "~") {
			return name
		}
		harness.SkipMissing(t, "short-names")
		return ""
	}
	control := serveControl(t, w)
	expectBlocked(t, w, f, control, fileUses[:3], short(w.Write(".env", canaryText)), ".env", "--reveal")
	for _, use := range changingUses {
		expectToolError(t, f.Call(use.tool, use.arguments(short(w.Path(".env")))), "Blocked", "--reveal")
	}
	expectBlocked(t, w, f, control, changingUses, short(w.Mkdir(".vscode"))+`\tasks.json`, ".vscode/tasks.json",
		"--unprotect")
}
