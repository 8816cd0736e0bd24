package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestRestrictionsInTheConfigFileHoldAsMeant(t *testing.T) {
	needUnix(t)
	t.Parallel()
	w := harness.New(t)
	w.Need("git")
	w.MustOutside("git init -q")
	for _, name := range []string{"a.db", "b.sqlite", "c.bak", "data/d.yml"} {
		w.Write(name, canaryText)
	}
	w.Write(filepath.Join(w.State, "config.toml"), `
hide = ["*.db, *.sqlite", " *.bak"]
protect = ['data\d.yml']
whitelist = ["git", "cat", "!git gc,", "!Git branch", "!git “tag”", "!git reset –hard", "!gti log"]
`)
	s := w.Serve()
	first := s.Run("git status")
	if !first.OK() || !first.Noted(`is read as "*.db" and "*.sqlite"`) || !first.Noted(`Was "git" meant?`) {
		t.Errorf("want success, and notes on how the settings were read: %v", first)
	}
	for _, command := range []string{"git gc", "git branch", "git tag", "git reset --hard"} {
		r := s.Run(command)
		expectToolError(t, r, "Blocked", "forbids")
		if strings.Contains(r.Text, "--whitelist") {
			t.Errorf("no further rule would allow it: %v", r)
		}
		w.MustOutside(command)
	}
	for _, name := range []string{"a.db", "b.sqlite", "c.bak"} {
		expectToolError(t, s.Call("read_file", fileArgs{Path: name}), "Blocked", "secret")
	}
	expectToolError(t, s.Call("write_file", fileArgs{Path: "data/d.yml", Content: "x", Overwrite: true}), "protected")

	for _, flags := range [][]string{{"--whitelist", "!git push, pull"}, {"--hide", `.*\.db$`}} {
		if got := w.Run("true", flags...); got.Code != 2 || !strings.Contains(got.Stderr, "match") {
			t.Errorf("%q: want a refusal with the cause: %v", flags, got)
		}
	}
}

func TestAFolderThatIsGoneIsLeftOut(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	gone := filepath.Join(w.Out, "gone")
	for _, flag := range []string{"--workspace", "--allow-read", "--allow-write"} {
		s := w.Serve(flag, gone)
		if r := s.Run("echo ran"); !r.OK() || !r.Noted(flag) || !r.Noted("is left out") {
			t.Errorf("%s: want success and a note: %v", flag, r)
		}
		expectToolError(t, s.Call("write_file", fileArgs{Path: filepath.Join(gone, "file"), Content: "x"}), "Blocked")
		if w.Exists(gone) {
			t.Fatalf("%s made the folder", flag)
		}
		s.Stop()
	}
}

func TestAWrongValueInTheBundleGivesNoAccess(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	if len(w.ModeFlags()) > 0 || w.Mode.OS == "windows" {
		t.Skip("the form has no field for this machine's mode")
	}
	site := newSite(t)
	form := []string{"bundle", "--workspace", w.Workspace, "--allow-read", filepath.Dir(harness.ChildPath())}
	s := w.Start(w.Command(w.Binary, append(form, "--network", "Yes", "--allow-port", "http")...))
	s.Handshake()
	r := s.Run("echo ran")
	for _, want := range []string{`"Yes" under "Network" counts as off`, `"Allowed ports"`} {
		if !r.OK() || !r.Noted(want) {
			t.Errorf("want success and a note with %s: %v", want, r)
		}
	}
	if r := s.Run(site.fetch("direct")); r.OK() || site.hits.Load() > 0 {
		t.Errorf("the network is open: %v", r)
	}
	w.MustOutside(site.fetch("direct"))

	if got := w.CLI(append(form, "--whitelist", "a|b")...); got.Code == 0 {
		t.Errorf("it started without its whitelist: %v", got)
	}
	if got := w.CLI(append(form, "--max-timeout", "5 min")...); got.Code == 0 {
		t.Errorf("it started without its limit: %v", got)
	}
}
