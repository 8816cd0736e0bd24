package access

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/config"
	_ "github.com/termjail/termjail/internal/dev/seeded"
)

// A machine is a scratch folder with a home folder, in which the workspace is ~/code/app.
type machine struct {
	root, home, ws string
	cfg            *config.Config
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newMachine(t *testing.T, flags ...string) *machine {
	m := &machine{root: paths.Real(t.TempDir())}
	m.home = filepath.Join(m.root, "home")
	m.ws = filepath.Join(m.home, "code", "app")
	for _, name := range []string{
		".ssh/config", ".aws/credentials", ".config/gh/hosts.yml", ".config/app/a", ".config/autostart/a", ".bashrc",
		".Xauthority", ".cursor/mcp.json", ".cache/tool/a", "Documents/a.txt", "Documents/a b/c", "Desktop/a",
		"Downloads/cloud.pem", "tools/bin/a", "code/app/.env", "code/app/api/.env", "code/app/[id]/.env",
		"code/app/.git/config", "code/app/.vscode/settings.json", "code/app/sub/.git/config", "code/lib/.git/hooks/a",
		"code/lib/.github/a", ".codex/worktrees/a/.git", "private/a", "keys/deploy", "../run/bus", "../own/config.toml",
	} {
		file := filepath.Join(m.home, name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		content := ""
		if slices.Contains([]string{"keys/deploy", "Downloads/cloud.pem"}, name) {
			content = "-----BEGIN " + "PRIVATE KEY-----\n"
		}
		must(t, os.WriteFile(file, []byte(content), 0o644))
	}
	for name, value := range map[string]string{
		"HOME": m.home, "USERPROFILE": m.home, "TERMJAIL_HOME": filepath.Join(m.root, "own"),
		"DISPLAY":         "localhost:12.0",
		"XDG_RUNTIME_DIR": filepath.Join(m.root, "run"), "DBUS_SESSION_BUS_ADDRESS": "tcp:host=localhost,port=4711",
		"PATH": os.Getenv("PATH") + string(filepath.ListSeparator) + filepath.Join(m.home, "tools", "bin"),
	} {
		t.Setenv(name, value)
	}
	var err error
	m.cfg, err = config.Load(append([]string{"--workspace", m.ws, "--hide", "~/private"}, flags...))
	must(t, err)
	return m
}

func (m *machine) check(request string) ([]config.Grant, error) {
	setting, value, _ := strings.Cut(request, " ")
	return Check(m.cfg, m.ws, setting, value)
}

func harmOf(err error) Harm {
	if refusal := new(RefusalError); errors.As(err, &refusal) {
		return refusal.Harm
	}
	return 0
}

func TestWhatCanBeAskedFor(t *testing.T) {
	m := newMachine(t)
	for request, want := range map[string]string{
		"--allow-read ~/Documents":           "allow-read HOME/Documents",
		"Allow_Write  ~/Documents/a b\n":     "allow-write HOME/Documents/a b",
		"allow-write ~/Documents":            "allow-write HOME/Documents",
		"allow-write ~/Downloads":            "allow-write HOME/Downloads",
		"allow-write ~/Desktop/":             "allow-write HOME/Desktop",
		"allow-write ../lib":                 "allow-write HOME/code/lib",
		"workspace ../lib":                   "workspace HOME/code/lib",
		"workspace ~/Documents":              "workspace HOME/Documents",
		"allow-write ~/code":                 "allow-write HOME/code",
		"allow-write ~/.cache/tool":          "allow-write HOME/.cache/tool",
		"allow-write ~/.codex/worktrees/a":   "allow-write HOME/.codex/worktrees/a",
		"allow-read ~/.config/app":           "allow-read HOME/.config/app",
		"allow-read ~/tools":                 "allow-read HOME/tools",
		"use-secret .env":                    "use-secret .env",
		"use-secret ~/code/app/api/.env":     "use-secret ./api/.env",
		"use-secret [id]/.env":               `use-secret ./\[id\]/.env`,
		"reveal *.pem":                       "reveal *.pem",
		"unprotect .vscode/settings.json":    "unprotect .vscode/settings.json",
		"unprotect .idea":                    "unprotect ./.idea",
		"publish http://localhost:5173/a":    "publish 5173",
		"allow-port 127.0.0.1:6006":          "allow-domain localhost:6006",
		"allow-domain https://Example.com/a": "allow-domain example.com",
		"allow-domain example.com:8080/a":    "allow-domain example.com:8080",
		"allow-domain *.example.co.uk":       "allow-domain *.example.co.uk",
	} {
		grants, err := m.check(request)
		if err != nil || len(grants) != 1 {
			t.Errorf("%q: got %v, %v", request, grants, err)
			continue
		}
		got := grants[0].Setting + " " + grants[0].Value
		if rest, inHome := strings.CutPrefix(grants[0].Value, m.home); inHome {
			got = grants[0].Setting + " HOME" + filepath.ToSlash(rest)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", request, got, want)
		}
	}
}

func TestWhatNoQuestionGrants(t *testing.T) {
	m := newMachine(t)
	program, err := os.Executable()
	must(t, err)
	for harm, requests := range map[Harm][]string{
		TooBroad: {
			"allow-read ~", "workspace ~", "allow-read /", "allow-read ~/..", "allow-read ~/.config",
			"allow-write ../..", "reveal *e*",
			"reveal *", "reveal **/*", "use-secret .*", "use-secret *.*", "reveal [a-z]*", "reveal {.env,*}",
			"unprotect *", "unprotect .vs*", "unprotect sub", "allow-domain *.com", "allow-domain *.co.uk",
		},
		Credentials: {
			"allow-read ~/.ssh", "allow-read ~/.ssh/missing", "allow-read ~/.config/gh", "allow-read ~/.cursor",
			"allow-read ~/keys", "allow-read ~/Downloads/cloud.pem", "allow-read .env",
		},
		OffLimits: {"allow-read ~/../own/config.toml", "allow-read " + m.cfg.StateDir, "allow-read ~/private/a"},
		WayOut: {
			"allow-read ~/.Xauthority", "allow-read ~/../run/bus", "allow-write ~/.bashrc",
			"allow-write ~/.config/autostart", "allow-write " + filepath.Dir(program), "allow-write ../lib/.git/hooks",
			"allow-write ../lib/.github", "allow-port 6000", "allow-port 6012", "allow-domain example.com:6012",
			"allow-port 80,4711",
		},
		Unjudged: {
			"allow-write ~/.config/app", "unprotect .git/hooks", "unprotect .vscode", "unprotect a/.MCP.json",
			"allow-port 2375", "allow-write ~/tools",
		},
	} {
		for _, request := range requests {
			if _, err := m.check(request); harmOf(err) != harm {
				t.Errorf("%q: got the harm %d (%v), want %d", request, harmOf(err), err, harm)
			}
		}
	}
}

func TestAGlobDoesNotOpenCredentialsInAGrantedFolder(t *testing.T) {
	m := newMachine(t, "--allow-read", "~")
	for request, want := range map[string]Harm{
		"reveal .ssh": Credentials, "use-secret cred*": Credentials, "reveal ~/.aws/credentials": Credentials,
		"reveal .config": Credentials, "reveal .env": 0, "allow-read ~": 0, "allow-write ~": TooBroad,
	} {
		if _, err := m.check(request); harmOf(err) != want {
			t.Errorf("%q: got %v, want the harm %d", request, err, want)
		}
	}
}

func TestAFolderWithASocketIsLeftToTheUser(t *testing.T) {
	if onWindows {
		t.Skip("Windows keeps its services' pipes in no folder")
	}
	m := newMachine(t)
	t.Chdir(filepath.Join(m.home, "Documents", "a b")) // a socket's path must be short
	_, err := m.check("allow-write ~/Documents/a b")
	must(t, err)
	listener, err := net.Listen("unix", "tmux")
	must(t, err)
	defer listener.Close()
	for value, want := range map[string]Harm{"~/Documents/a b": Unjudged, "~/Documents/a b/tmux": OffLimits} {
		if _, err := m.check("allow-write " + value); harmOf(err) != want {
			t.Errorf("%s: got %v, want the harm %d", value, err, want)
		}
	}
}

func TestALinkedStartUpFileClosesItsFolder(t *testing.T) {
	m := newMachine(t)
	if err := os.Symlink(filepath.Join(m.home, "Desktop", "a"), filepath.Join(m.home, ".zshrc")); err != nil {
		t.Skip("no symbolic links:", err)
	}
	if !paths.Exists(filepath.Join(m.home, ".zshrc")) {
		t.Skip("no symbolic links")
	}
	if _, err := m.check("workspace ~/Desktop"); harmOf(err) != WayOut {
		t.Error(err)
	}
}

func TestSpellingsOfWindows(t *testing.T) {
	if !onWindows {
		t.Skip("these are paths of Windows")
	}
	m := newMachine(t)
	drive := filepath.VolumeName(m.home)
	for value, want := range map[string]Harm{
		drive + `\`: TooBroad, `\\?\` + drive + `\`: TooBroad, strings.ToUpper(m.home): TooBroad,
		`\\?\` + m.home: TooBroad, `~\.SSH`: Credentials, `~\.ssh.`: Credentials, `~\.ssh::$INDEX_ALLOCATION`: Unjudged,
		`\\localhost\c$\Users`: Unjudged, `\\.\C:`: Unjudged, `~\Documents\PowerShell`: WayOut,
	} {
		if _, err := m.check("allow-write " + value); harmOf(err) != want {
			t.Errorf("%s: got %v, want the harm %d", value, err, want)
		}
	}
}

func TestAGrantOfDocumentsLeavesPowerShellsProfileProtected(t *testing.T) {
	if !onWindows {
		t.Skip("only Windows keeps a profile there")
	}
	policy, err := newMachine(t, "--allow-write", "~/Documents").cfg.Policy(t.Context())
	must(t, err)
	protected, err := classify.CompileProtected(policy.Protected.Match, policy.Protected.Except)
	must(t, err)
	if !protected.Match("WindowsPowerShell/profile.ps1", false) || protected.Match("a.txt", false) {
		t.Errorf("the protected globs are %q", policy.Protected.Match)
	}
}

func TestAMistakeIsNoRefusal(t *testing.T) {
	m := newMachine(t)
	for request, want := range map[string]string{
		"network on": "one of workspace, allow-read", "allow-read  ": "empty", "allow-read missing": "that exists",
		"allow-read a\x00": "NUL", "publish x": "a port is a number", "allow-port example.com:80": "a port is a number",
		"publish 1,2,3,4,5,6,7,8,9,10,11": "at most 10", "reveal " + strings.Repeat("a", 2000): "bytes long",
		"allow-domain example.com for the docs": "several words",
	} {
		if _, err := m.check(request); err == nil || harmOf(err) != 0 || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", request, err, want)
		}
	}
}

func TestIsGivenOnceStored(t *testing.T) {
	m := newMachine(t)
	for _, c := range [][]string{
		// What is granted, what that includes, and what it does not.
		{"allow-read ~/Documents", "allow-read ~/Documents/a.txt", "allow-write ~/Documents"},
		{"allow-write ~/Desktop", "allow-read ~/Desktop/a", "allow-read ~/Downloads"},
		{"workspace ../lib", "allow-write ../lib", "workspace ~/Downloads"},
		{"use-secret .env", "use-secret api/.env", "reveal .env"},
		{"unprotect .idea", "unprotect .idea/a.xml", "unprotect a/.idea"},
		{"publish 5173", "publish 5173", "publish 5174"},
		{"allow-domain *.example.com", "allow-domain *.a.example.com", "allow-domain a.example.com:8080"},
		{"allow-port 5432", "allow-domain 127.0.0.1:5432", "allow-port 5433"},
	} {
		grantFor := func(request string) config.Grant {
			grants, err := m.check(request)
			must(t, err)
			return grants[0]
		}
		before := IsGiven(m.cfg, grantFor(c[0]))
		must(t, m.cfg.Allow(grantFor(c[0])))
		m.cfg = m.cfg.WithCurrentGrants()
		got := []bool{before}
		for _, request := range c {
			got = append(got, IsGiven(m.cfg, grantFor(request)))
		}
		if !slices.Equal(got, []bool{false, true, true, false}) {
			t.Errorf("%q: before, and each after: %v", c, got)
		}
	}
}

func TestDescribe(t *testing.T) {
	m := newMachine(t)
	for request, want := range map[string]string{
		"allow-write ../lib":         show(filepath.Join(m.home, "code", "lib")) + "\nIts changes there cannot",
		"use-secret .env":            show(filepath.Join(m.ws, "api", ".env")),
		"reveal a\u202eb\x1b\nc":     `"a\u202eb\x1b\nc",`,
		"allow-domain bücher.de":     "xn--bcher-kva.de, on ports 80 and 443",
		"allow-domain *.example.com": "every site whose name ends in .example.com",
		"allow-port 5432":            "port 5432 of your own computer",
		"publish 5173":               "http://localhost:5173",
	} {
		grants, err := m.check(request)
		must(t, err)
		if got := Describe(m.cfg, grants[0]); !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", request, got, want)
		}
	}
}

// holds asks the system itself whether file lies in dir, and so shares no code with the rule.
func holds(dir, file string) bool {
	wanted, _ := os.Stat(dir)
	for file, _ = filepath.EvalSymlinks(file); ; file = filepath.Dir(file) {
		if info, _ := os.Stat(file); os.SameFile(info, wanted) {
			return true
		}
		if file == filepath.Dir(file) {
			return false
		}
	}
}

func TestNoSpellingLeadsToAClosedPlace(t *testing.T) {
	m := newMachine(t)
	links := map[string]string{"up": "..", "ssh": "../.ssh", "state": "../../own/state", "lib": "../code/lib"}
	for link, target := range links {
		if err := os.Symlink(filepath.FromSlash(target), filepath.Join(m.home, "Documents", link)); err != nil {
			t.Log("without links:", err)
		}
	}
	closedPlaces := inFolder(m.home, []string{".ssh", ".aws", ".config/gh", ".Xauthority", "../own", "../run"})
	outcomes := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SampledFrom([]string{"~", "~/Documents", "~/Documents/up", m.home, "../.."}).Draw(t, "start")
		for range rapid.IntRange(0, 4).Draw(t, "depth") {
			names := []string{"..", ".", "", "DOCUME~1", ".SSH"}
			entries, _ := os.ReadDir(absolute(m.ws, value))
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
			next := value + "/" + rapid.SampledFrom(names).Draw(t, "name")
			if paths.Within(paths.Real(absolute(m.ws, next)), m.root) {
				value = next
			}
		}
		grants, err := Check(m.cfg, m.ws, rapid.SampledFrom([]string{allowRead, allowWrite}).Draw(t, "setting"), value)
		outcomes[err == nil]++
		for _, g := range grants {
			for _, closed := range closedPlaces {
				if holds(g.Value, closed) || holds(closed, g.Value) {
					t.Fatalf("%q gives %s, which reaches %s", value, g, closed)
				}
			}
		}
	})
	if outcomes[true] < 10 || outcomes[false] < 10 {
		t.Errorf("too few cases of one kind: granted or not: %v", outcomes)
	}
}
