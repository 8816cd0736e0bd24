package hostenv

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// Only known keys reach commands, and no value that may hold a password.
func FuzzNpmrc(f *testing.F) {
	f.Add("\ufeffregistry = \"https://a.example\"\r\n@b:registry=https://b.example\ncache=~/c\nsave-exact=true")
	f.Add("//a.example/:_authToken=t\nregistry=https://u:p@a.example\nsave-prefix=${T}\ncafile=''")
	f.Add("@a\r_authToken t\r@b:registry=https://b.example")
	f.Add("00000000\n0\x00")
	harmless := regexp.MustCompile(`^(` + strings.Join(npmKeys, "|") + `|@[^=\r\n]*:registry)=[^@$?\r\n]+$`)
	user := &account{home: f.TempDir()}
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(user.inHome(".npmrc"), []byte(text+"\nsave-exact = 'last'"), 0o600); err != nil {
			t.Fatal(err)
		}
		lines := user.npmSettings().lines
		for _, line := range lines {
			if !harmless.MatchString(line) {
				t.Fatalf("commands get %q", line)
			}
		}
		// A NUL makes it a binary file or one in UTF-16, of which the last line is no part.
		isPlain := utf8.ValidString(text) && !strings.Contains(text, "\x00")
		if isPlain && len(text) < maxSmallFile/2 && !slices.Contains(lines, "save-exact=last") {
			t.Fatalf("the last line is missing from %q", lines)
		}
	})
}
