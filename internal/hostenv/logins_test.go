package hostenv

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// loginsIn returns "PREFIX SECRET" for each login at a host of example.test that a home folder's files have.
func loginsIn(t *testing.T, files map[string]string, isWritable bool) (logins []string) {
	t.Helper()
	a := &account{home: t.TempDir(), env: environment{"TOKEN": "from-variable"}}
	if isWritable {
		resolved, _ := filepath.EvalSymlinks(a.home) // the folder exists
		a.writable = []string{resolved}
	}
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(a.inHome(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(a.inHome(name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, login := range (&User{account: a}).RegistryLogins() {
		scheme, secret, _ := strings.Cut(login.Authorization, " ")
		if decoded, _ := base64.StdEncoding.DecodeString(secret); scheme == "Basic" {
			secret = string(decoded)
		}
		if place, isOurs := strings.CutPrefix(login.Prefix.String(), "https://example.test"); isOurs {
			logins = append(logins, place+" "+secret)
		}
	}
	return logins
}

func TestRegistryLogins(t *testing.T) {
	const (
		registry = "registry=https://example.test/npm/\n"
		at       = "//example.test/npm/:"
		pip      = ".config/pip/pip.conf"
		index    = "[global]\nindex-url = https://example.test/py/simple/\n"
	)
	npmrc := func(content string) map[string]string { return map[string]string{".npmrc": content} }
	netrc := func(content string) map[string]string { return map[string]string{pip: index, ".netrc": content} }
	for _, test := range []struct {
		name  string
		files map[string]string
		want  []string
	}{
		{"token", npmrc(registry + at + "_authToken=t"), []string{"/npm/ t"}},
		{"from Windows", npmrc("\ufeff" + registry + at + "_authToken = \"t#1\"\r\n"), []string{"/npm/ t#1"}},
		{"comments", npmrc(registry + at + "_authToken=t ; new\n;" + at + "_authToken=old"), []string{"/npm/ t"}},
		{"variable", npmrc(registry + at + "_authToken=${TOKEN}"), []string{"/npm/ from-variable"}},
		{"unset variable", npmrc(registry + at + "_authToken=${UNSET}"), nil},
		{"token before password", npmrc(registry + at + "_auth=bWU6cA==\n" + at + "_authToken=t"), []string{"/npm/ t"}},
		{"_auth", npmrc(registry + at + "_auth=bWU6cA=="), []string{"/npm/ me:p"}},
		{"_password", npmrc(registry + at + "username=me\n" + at + "_password=cA=="), []string{"/npm/ me:p"}},
		{"scope", npmrc("@team:" + registry + at + "_authToken=t"), []string{"/npm/ t"}},
		{"no registry", npmrc(at + "_authToken=t"), nil},
		{"whole host", npmrc(registry + "//example.test/:_authToken=t"), []string{"/npm/ t"}},
		{
			"whole host and path", npmrc(registry + "//example.test/:_authToken=wide\n" + at + "_authToken=t"),
			[]string{"/npm/ t", "/npm/ wide"},
		},
		{
			"password in the index", map[string]string{pip: strings.Replace(index, "//", "//me:p%40ss@", 1)},
			[]string{"/py me:p@ss"},
		},
		{"index in a comment", map[string]string{pip: "# index-url = https://me:p@example.test/simple"}, nil},
		{
			"host whose certificate is not checked",
			map[string]string{pip: strings.Replace(index, "//", "//me:p@", 1) + "trusted-host =\n  example.test\n"}, nil,
		},
		{"netrc", netrc("machine example.test login me password p\nmachine b password y"), []string{"/py me:p"}},
		{
			"netrc with comments and quotes",
			netrc("machine b login default password y # an old one\n" +
				"machine example.test\n login me\n password \"p #q\""),
			[]string{"/py me:p #q"},
		},
		{"netrc's default", netrc("machine example.test\ndefault login me password p"), nil},
	} {
		if got := loginsIn(t, test.files, false); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
		if got := loginsIn(t, test.files, true); got != nil {
			t.Errorf("%s: got %q from files that commands can write", test.name, got)
		}
	}
}
