package question

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/held"
)

func TestTheDiffOfAHeldChangeHidesNothing(t *testing.T) {
	text := func(content string) *held.Version { return &held.Version{Mode: 0o644, Data: []byte(content)} }
	large := text(strings.Repeat("\x00", maxShownBinary+1))
	for name, c := range map[string]struct {
		base, wanted *held.Version
		want         string
	}{
		"an edit":           {text("a\nb\n"), text("a\nc\n"), "change /f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		"a removal":         {text("a\n"), nil, "remove /f (a file, mode 644)\n@@ -1,1 +0,0 @@\n-a\n"},
		"an empty file":     {nil, text(""), "create /f (a file, mode 644)\n"},
		"a mode":            {text("a"), &held.Version{Mode: 0o755, Data: []byte("a")}, "executable file, mode 755)"},
		"a link":            {text("a"), &held.Version{Mode: fs.ModeSymlink, Data: []byte("a\nb")}, `link to a\nb)`},
		"an escape":         {nil, text("x\x1b[2K\u009b\n"), `+x\x1b[2K\u009b` + "\n"},
		"a return":          {nil, text("evil\rgood\r\nb\n"), `+evil\rgood\r` + "\n"},
		"CRLF throughout":   {text("a\r\n"), text("b\r\nc\r"), "CRLF)\n@@ -1,1 +1,2 @@\n-a\n+b\n+c\\r\n"},
		"a change to CRLF":  {text("a\n"), text("a\r\n"), "-a\n+a\\r\n"},
		"hidden characters": {nil, text("é\u202e\u200b\u3164\ufe0f\xff\n"), `+é\u202e\u200b\u3164\ufe0f\xff` + "\n"},
		"a NUL in a script": {nil, text("#\x00\nevil\n"), "+#\\x00\n+evil\n"},
		"a large binary":    {nil, large, "NOT SHOWN: 65537 bytes"},
		"text for a binary": {large, text("a\n"), "+a\n"},
	} {
		got := showChange(held.Change{Files: []held.File{{Path: "/f", Base: c.base, Wanted: c.wanted}}}, Unpainted)
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: want %q in %q", name, c.want, got)
		}
	}
}
