//go:build unix

package config

import (
	"strings"
	"testing"
)

func TestReadingsOfAGlob(t *testing.T) {
	const both = "*.db|*.sqlite"
	for text, want := range map[string]string{
		"*.db, *.sqlite": both, "*.db;*.sqlite;": both, "*.db *.sqlite": both, "*.db\r\n*.sqlite\r\n": both,
		`["*.db", "*.sqlite"]`: both, "*.{db, sqlite}": "*.{db,sqlite}",
		" *.db": "*.db", "*.db\u00a0": "*.db", "\u200b*.db": "*.db", "“*.db”": "*.db", "*.db # data": "*.db",
		`data\prod.yml`: "data/prod.yml", `data\*.db`: "data/*.db", "$HOME/notes": "~/notes",
		// These mean what they say.
		"My Documents": "My Documents", "*.{db,sqlite}": "*.{db,sqlite}", `app/\[id\]`: `app/\[id\]`,
		"[a,b].txt": "[a,b].txt", "~$*.docx": "~$*.docx", `a\,b`: `a\,b`,
		// These are refused.
		`.*\.db$`: "", "${workspaceFolder}/data": "", "%APPDATA%/data": "",
	} {
		globs, err := readingsOf(text)
		if got := strings.Join(globs, "|"); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}
