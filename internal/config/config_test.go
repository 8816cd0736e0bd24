package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A scratch is a temporary folder with the user's home, termjail's own folder
// "own", and the current folder "ws".
type scratch struct {
	t    testing.TB
	root string
}

func newScratch(t testing.TB) scratch {
	s := scratch{t, paths.Real(t.TempDir())}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, variablePrefix) || strings.HasPrefix(name, "XDG_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("SMART_TERMINAL_ROOT", "")
	t.Setenv("HOME", s.mkdir("home"))
	t.Setenv("USERPROFILE", s.path("home"))
	t.Setenv("TERMJAIL_HOME", s.path("own"))
	t.Chdir(s.mkdir("ws"))
	return s
}

func (s scratch) path(name string) string { return filepath.Join(s.root, name) }

func (s scratch) mkdir(name string) string {
	check(s.t, os.MkdirAll(s.path(name), 0o755))
	return s.path(name)
}

func (s scratch) write(name, content string) string {
	s.mkdir(filepath.Dir(name))
	check(s.t, os.WriteFile(s.path(name), []byte(content), 0o644))
	return s.path(name)
}

func (s scratch) link(name, target string) string {
	if err := os.Symlink(s.path(target), s.path(name)); err != nil || !paths.Taken(s.path(name)) {
		s.t.Skip("symbolic links cannot be made:", err)
	}
	return s.path(name)
}

func (s scratch) load(args ...string) *Config {
	s.t.Helper()
	c, err := Load(args)
	check(s.t, err)
	c.grants = grantState{} // it says which source each value came from, and tests compare the results
	return c
}

func (s scratch) refuses(want string, args ...string) {
	s.t.Helper()
	if _, err := Load(args); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		s.t.Errorf("%q gives the error %q, want one line with %q", args, err, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestDefaults(t *testing.T) {
	s := newScratch(t)
	c := s.load()
	equal(t, "workspace", c.Workspace, []string{s.path("ws")})
	equal(t, "timeouts", []time.Duration{c.Timeout, c.MaxTimeout}, []time.Duration{10 * time.Minute, 0})
	equal(t, "output", c.MaxOutputSize, 64<<20)
	equal(t, "required", c.policy.Require, []jail.Guarantee{jail.Writes, jail.TreeKill})
	if c.MaxMemory == 0 || c.Shell.Path == "" || c.TimeoutGiven || c.Network != jail.NetworkOff || len(c.Notices) > 0 {
		t.Errorf("got %+v", c)
	}
}

func TestEverySettingWorksFromEverySource(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	samples := map[string]string{
		"workspace": "~/new", "allow-read": "~", "allow-write": "~", "read-only": "true",
		"open-folder": "~", "hide": "a", "reveal": "a", "use-secret": "a",
		"protect": "a", "unprotect": "a", "network": "on", "env": "A=b",
		"shell": self, "tools": "terminal", "timeout": "5", "max-timeout": "5", "max-output-size": "1",
		"max-memory": "1G", "max-processes": "9", "require": "reads", "accept-open": "writes",
		"max-wait": "55", "without": "landlock", "landlock-abi": "2", "log-level": "debug", "log-dir": "~/logs",
		"profile": "classic", "allow-python": "true", "open-with": "code", "whitelist": "git status",
		"whitelist-file": "~/rules", "no-discover": "true", "no-dialogs": "true",
		"git-remote": "git@example.com:app", "git-push": "agent/*", "sign-commits": "true",
		"credential": "KEY=example.com", "allow-domain": "*.example.com",
		"allow-loopback": "true", "allow-port": "5432", "publish": "3000", "undo-size": "0", "undo-total-size": "1G",
	}
	for _, name := range settingNames() {
		if slices.Contains([]string{"config", "transport", "mode", "host", "port"}, name) {
			continue // none shows in a Config
		}
		t.Run(name, func(t *testing.T) {
			s := newScratch(t)
			s.write("home/rules", "ls")
			s.write("ws/.terminalmcp", "pwd")
			fromFlag := s.load("--" + name + "=" + samples[name])
			if reflect.DeepEqual(fromFlag, s.load()) {
				t.Error("the flag changes nothing")
			}
			t.Setenv(variableFor(name), samples[name])
			equal(t, "variable", s.load(), fromFlag)
			t.Setenv(variableFor(name), "")
			s.write("own/config.toml", name+" = '"+samples[name]+"'")
			equal(t, "file", s.load(), fromFlag)
		})
	}
}

func TestUndoTotalSize(t *testing.T) {
	s := newScratch(t)
	for flags, want := range map[string]int64{
		"":                                     10 << 30,
		"--undo-size 20G":                      20 << 30,
		"--undo-size -1":                       unlimitedUndoSize,
		"--undo-total-size -1":                 unlimitedUndoSize,
		"--undo-total-size 1G --undo-size 20G": 1 << 30,
	} {
		equal(t, flags, s.load(strings.Fields(flags)...).UndoTotalSize, want)
	}
}

func TestPrecedenceAndMerging(t *testing.T) {
	s := newScratch(t)
	s.write("own/config.toml", `
workspace = ["../from-file"]
hide = ["file"]
timeout = 1
max_processes = 1_000
log-level = "error"
read-only = true`)
	equal(t, "the file's workspace", s.load().Workspace, []string{s.path("from-file")})

	t.Setenv("TERMJAIL_WORKSPACE", "../from-variable")
	t.Setenv("TERMJAIL_HIDE", `["variable", "[ab]"]`)
	t.Setenv("TERMJAIL_REVEAL", "[ab].txt")
	t.Setenv("TERMJAIL_TIMEOUT", "2")
	t.Setenv("TERMJAIL_MAX_PROCESSES", "2")
	equal(t, "the variable's workspace", s.load().Workspace, []string{s.path("from-variable")})

	c := s.load("--hide", "one", "two", "--timeout", "-1", "--hide=three", "--read-only=false",
		"--workspace", ".", "~", ".")
	equal(t, "workspace", c.Workspace, []string{s.path("ws"), s.path("home")})
	equal(t, "hide", c.policy.Secret.Match, []string{"file", "variable", "[ab]", "one", "two", "three"})
	equal(t, "reveal", c.policy.Secret.Except, []string{"[ab].txt"})
	equal(t, "timeout", c.Timeout, 0)
	equal(t, "processes", c.MaxProcesses, 2)
	equal(t, "level", c.LogLevel, slog.LevelError)
	equal(t, "read-only", c.ReadOnly, false)
	equal(t, "under a ceiling", s.load("--timeout", "-1", "--max-timeout", "7").Timeout, 7*time.Second)
}

func TestRequiredGuarantees(t *testing.T) {
	s := newScratch(t)
	for args, want := range map[string][]jail.Guarantee{
		"--network off":                                  {jail.Writes, jail.TreeKill, jail.Net},
		"--network packages":                             {jail.Writes, jail.TreeKill, jail.Net},
		"--allow-domain example.com":                     {jail.Writes, jail.TreeKill, jail.Net},
		"--allow-port 5432":                              {jail.Writes, jail.TreeKill},
		"--network off --network on":                     {jail.Writes, jail.TreeKill},
		"--accept-open network --network off":            {jail.Writes, jail.TreeKill},
		"--require reads,writes --accept-open tree-kill": {jail.Writes, jail.Reads},
	} {
		equal(t, args, s.load(strings.Fields(args)...).policy.Require, want)
	}
}

func TestPathsAsGlobs(t *testing.T) {
	s := newScratch(t)
	link := s.link("link", "ws")
	c := s.load("--hide", s.path("ws/a.txt"), "./b", filepath.Join(link, "sub", "*.db"),
		s.write("ws/app/[id]", ""), "~/notes", "--reveal", "~/.ssh")
	equal(t, "globs", c.policy.Secret.Match, []string{"./a.txt", "./b", "./sub/*.db", `./app/\[id\]`})
	if !slices.Contains(c.policy.Deny, s.path("home/notes")) {
		t.Errorf("a hidden path outside is not denied: %q", c.policy.Deny)
	}
	if len(c.policy.Secret.Except) > 0 || len(c.Notices) != 1 || !strings.Contains(c.Notices[0], "--allow-read") {
		t.Errorf("revealing a path outside gives %q and the notices %q", c.policy.Secret.Except, c.Notices)
	}
	if filepath.IsAbs("/app") {
		s.refuses(`write "./app/[id]"`, "--hide", "/app/[id]")
	}
}

func TestHidingAGrantedPathItself(t *testing.T) {
	s := newScratch(t)
	file := s.write("other/[notes].txt", "")
	c := s.load("--allow-read", file, "--hide", file)
	equal(t, "globs", c.policy.Secret.Match, []string{`./\[notes\].txt`})
	s.refuses("a whole granted folder", "--allow-read", s.path("other"), "--hide", s.path("other"))
}

func TestBadFlags(t *testing.T) {
	s := newScratch(t)
	for args, want := range map[string]string{
		"--worksapce x":                        "did you mean --workspace?",
		"--readonly":                           "did you mean --read-only?",
		"--memory 1G":                          "did you mean --max-memory?",
		"-workspace x":                         "did you mean --workspace?",
		"--zzz":                                "termjail --help",
		"--publish 0":                          "a port is a number",
		"--publish 80 --allow-port 80":         "cannot both",
		"--allow-domain https://a.org/b":       `as in "a.org"`,
		"--allow-domain *":                     "no host name",
		"--profile whitelist --workspace none": "there is no such folder",
		"--profile x":                          "the choices are: default, classic",
		"--mode websocket":                     "stdio",
		"--whitelist ls;rm":                    "is no program's name",
		"--whitelist-file none":                "there is no such file",
		"--log-dir logs":                       "commands could change the audit log",
		"--network of":                         "off, packages, on",
		"--timeout":                            "needs a value",
		"--hide --read-only":                   "needs a value",
		"--workspace=":                         "needs a value",
		"--timeout 1 2":                        "takes one value",
		"--read-only true":                     "--read-only=false",
		"--timeout 0":                          "-1 for no limit",
		"--timeout -5":                         "-1 for no limit",
		"--timeout NaN":                        "seconds",
		"--timeout 1e99":                       "seconds",
		"--max-memory 512":                     "512M",
		"--max-memory 4X":                      "512M",
		"--max-processes 1.5":                  "whole number",
		"--landlock-abi 0":                     "--without landlock",
		"--require write":                      "did you mean writes?",
		"--without seatbelt":                   "namespaces, landlock",
		"--transport http":                     "stdio",
		"--env =x":                             "NAME=VALUE",
		"--shell no-such-sh":                   "full path",
		"--hide [a":                            "malformed",
		"--hide ../a":                          "can match nothing",
		"--hide !a":                            "--reveal",
		"--hide ~/*.txt":                       "in full",
		"--config missing":                     "cannot be read",
		"--config .":                           "not a regular file",
		"--workspace / ":                       "system folder",
		"--workspace ${root}":                  "write the path in full",
	} {
		s.refuses(want, strings.Fields(args)...)
	}
	s.refuses("give --workspace and its value as two", "--workspace /a")
	s.refuses("--timeout", "--workspace", "new", "--timeout", "x")
	if left, _ := filepath.Glob(s.path("*/*")); len(left) > 0 {
		t.Errorf("a refused start created %q", left)
	}
}

func TestBadVariables(t *testing.T) {
	for entry, want := range map[string]string{
		"TERMJAIL_TIMEOUT=soon":  `TERMJAIL_TIMEOUT "soon"`,
		`TERMJAIL_HIDE=["a"`:     "JSON array",
		`TERMJAIL_HIDE=['a']`:    "JSON array",
		"TERMJAIL_READONLY=1":    "did you mean TERMJAIL_READ_ONLY?",
		"TERMJAIL_PUBLISH=x":     "a port is a number",
		"TERMJAIL_ENV=A B=hush!": `"A B=…"`,
	} {
		t.Run(entry, func(t *testing.T) {
			s := newScratch(t)
			name, value, _ := strings.Cut(entry, "=")
			t.Setenv(name, value)
			s.refuses(want)
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	s := newScratch(b)
	s.write("own/config.toml", "hide = ['a', 'b']\ntimeout = 5\n")
	for b.Loop() {
		s.load("--allow-read", "~")
	}
}
