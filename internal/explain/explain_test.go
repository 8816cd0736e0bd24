//go:build unix

package explain

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

// A fixture is a host with a workspace, and a jail's view of it.
type fixture struct {
	*Explainer
	root string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	// A socket's path must be short.
	root, err := os.MkdirTemp("", "notes")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	for _, file := range []string{
		"ws/.env", "ws/.git/config", "ws/sub/a", "ws/mine", "out/canary", "out/a b", "out/bin/tool", "docs/guide",
		"home/.config/app", "home/.ssh/id", "home/.ssh/id_rsa", "ws/.git/hooks/old", "state/home/.keep", "tmp/hosts", "system/bin/sh",
	} {
		path := filepath.Join(root, file)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, nil, 0o755))
	}
	t.Setenv("HOME", root+"/home")
	t.Setenv("PATH", root+"/out/bin")
	t.Setenv("API_TOKEN", "value")
	t.Setenv("PASSED", "value")
	policy := &jail.Policy{
		Workspace: []string{root + "/ws"}, Read: []string{root + "/docs"}, StateDir: root + "/state",
		Env: []string{"PASSED=value"}, MaxMemory: 512 << 20, MaxProcesses: 64, Secret: jail.Patterns{Match: []string{".ssh/", "id_rsa", ".env*"}},
	}
	return fixture{root: root, Explainer: &Explainer{Policy: policy, Access: func(path string) jail.Access {
		existing := nearestExisting(path)
		target, _ := filepath.EvalSymlinks(existing)
		if path = filepath.Join(target, relativeTo(path, existing)); path == root+"/ws/.git" {
			return jail.AccessPinned
		}
		for _, rule := range []struct {
			folder string
			access jail.Access
		}{
			{"ws/.env", jail.AccessSecret}, {"ws/-a.key", jail.AccessSecret},
			{"ws/.git/config", jail.AccessProtected}, {"ws/.git/hooks", jail.AccessProtected},
			{"ws", jail.AccessWrite}, {"docs", jail.AccessRead}, {"system", jail.AccessSystem}, {"tmp", jail.AccessPrivate},
			{"state/home", jail.AccessPrivate}, {"state", jail.AccessDenied},
		} {
			if isWithin(path, filepath.Join(root, rule.folder)) {
				return rule.access
			}
		}
		return jail.AccessNone
	}}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// check explains a failed command, and wants one note that holds want, or none
// if that is empty. ROOT stands for the fixture's folder.
func (s fixture) check(t *testing.T, command, stderr, want string) {
	t.Helper()
	expand := strings.NewReplacer("ROOT", s.root).Replace
	got := s.Explain(Run{Command: expand(command), Dir: s.root + "/ws", Stderr: expand(stderr), Exit: jail.Exit{Code: 1}})
	isRight := len(got) == 0
	if want != "" {
		isRight = len(got) == 1 && strings.Contains(got[0], expand(want))
	}
	if !isRight {
		t.Errorf("%s\n%s\ngot  %q\nwant %q", command, stderr, got, want)
	}
}

func TestDenials(t *testing.T) {
	const read, write = "--allow-read ROOT/out/canary.", "--allow-write ROOT/out."
	s := newFixture(t)
	for _, c := range [][3]string{
		{"cat ../out/canary", "cat: ../out/canary: No such file or directory", read},
		{"cat ../out/canary", "cat: ../out/canary: Permission denied", read},
		{"cat ../out/canary", "cat: can't open '../out/canary': No such file or directory", read},
		{"cat ../out/canary 2>/dev/null", "", read},
		{"cd sub && cat ../../out/canary", "cat: ../../out/canary: Permission denied", read},
		{"sh -c 'cd sub && cat ../../out/canary'", "cat: ../../out/canary: Permission denied", read},
		{"grep cd sub; cat ../out/canary", "cat: ../out/canary: Permission denied", read},
		{"cd ../out", "bash: line 1: cd: ../out: No such file or directory", "--allow-read ROOT/out."},
		{"cd ../out", "sh: 1: cd: can't cd to ../out", "--allow-read ROOT/out."},
		{"ls ../out", "ls: cannot access ‘../out’: No such file or directory", "--allow-read ROOT/out."},
		{"cat ../out/a*", "cat: ../out/a b: Permission denied", "--allow-read 'ROOT/out/a b'."},
		{"python3 x.py", "FileNotFoundError: [Errno 2] No such file or directory: 'ROOT/out/canary'", read},
		{"node x.js", "Error: EACCES: permission denied, open '../out/canary'", read},
		{"go run .", "open ROOT/out/canary: no such file or directory", read},
		{"git -C ../out status", "fatal: cannot change to '../out': No such file or directory", "--allow-read ROOT/out."},
		{"rustprog ../out/canary", "Error: Permission denied (os error 13)", read},
		{"tool", "bash: line 1: tool: command not found", "--allow-read ROOT/out/bin/tool."},
		{"cat ~/.config/app", "cat: ROOT/state/home/.config/app: No such file or directory", "--allow-read ROOT/home/.config/app."},
		{"cat ~/.ssh/id", "cat: ROOT/state/home/.ssh/id: No such file or directory", holdsCredentials},
		{"cat ~/.ssh/id_rsa", "cat: ROOT/state/home/.ssh/id_rsa: No such file or directory", holdsCredentials},
		{"git -C ../out log", "fatal: not a git repository (or any of the parent directories): .git", "--allow-read ROOT/out."},
		{"cp mine ../out/", "cp: cannot create regular file '../out/': Not a directory", write},
		{"cat ROOT/tmp/hosts", "cat: ROOT/tmp/hosts: No such file or directory", "private folder"},
		{"ls ROOT/state", "ls: ROOT/state: Permission denied", "No setting"},

		{"echo x > ../out/m", "ROOT/system/bin/sh: line 1: ../out/m: No such file or directory", write},
		{"echo x > ../out/m", "sh: 1: cannot create ../out/m: Directory nonexistent", write},
		{"echo x > ../out/m", "sh: can't create ../out/m: nonexistent directory", write},
		{"echo x >>'../out/canary'", "bash: ../out/canary: Permission denied", "--allow-write ROOT/out/canary."},
		{"mv mine ../out/m", "mv: cannot move 'mine' to '../out/m': No such file or directory", write},
		{`python3 -c "open('../out/m', 'w')"`, "FileNotFoundError: [Errno 2] No such file or directory: '../out/m'", write},
		{"node x.js", "Error: ENOENT: no such file or directory, open '../out/m'\n    at Object.writeFileSync (node:fs:2380:20)", write},
		{"go run .", "open ../out/m: no such file or directory", write},
		{"tar czf ../out/m mine", "tar: ../out/m: Cannot open: No such file or directory", write},
		{"make", "ld: cannot open output file ../out/m: No such file or directory", write},
		{"sort -o ../out/m mine", "sort: open failed: ../out/m: No such file or directory", write},
		{"make install", "touch: cannot touch '/usr/bin/m': Read-only file system", "No setting"},
		{"go run .", "mkdir ../out/d: permission denied", write},
		{"make install", "ROOT/system/bin/sh: ROOT/system/x: Read-only file system", "--allow-write ROOT/system."},
		{"touch ROOT/home/x", "touch: ROOT/home/x: Permission denied", "after creating it, at once with `termjail allow --allow-write ROOT/home/x "},
		{"prog", "PermissionError: [Errno 13] Permission denied: '../docs/guide'", "--allow-write ROOT/docs/guide."},

		{"cat .env", "cat: .env: Permission denied", "--use-secret .env."},
		{"echo > .git/hooks/old", "bash: .git/hooks/old: Read-only file system", "--unprotect .git/hooks/old."},
		{"echo > .git/hooks/new", "bash: .git/hooks/new: Read-only file system", "--unprotect .git/hooks."},
		{"git remote add a b", "error: could not write config file .git/config: Device or resource busy", "--unprotect .git/config."},
		{"mv .git x", "mv: cannot move '.git' to 'x': Device or resource busy", "holds a protected file"},
		{"dd of=ROOT/tmp/big", "dd: error writing 'ROOT/tmp/big': No space left on device", "--max-memory"},
		{"yes > ROOT/tmp/big", "yes: standard output: No space left on device", "--max-memory"},

		{"curl x", "curl: (6) Could not resolve host: example.com", "--network on"},
		{"npm i", "npm error request failed, reason: getaddrinfo EAI_AGAIN example.com", "--network on"},
		{"go get x", "dial tcp: lookup example.com on [::1]:53: read udp [::1]:4->[::1]:53: read: connection refused", "--network on"},
		{"curl x", "curl: (7) Failed to connect to 192.0.2.1 port 80 after 0 ms: Couldn't connect to server", "--network on"},
		{"prog", "dial tcp 192.0.2.1:80: connect: permission denied", "--network on"},
		{"systemctl status", "Failed to connect to bus: No such file or directory", "D-Bus"},
		{"sudo id", `sudo: The "no new privileges" flag is set, which prevents sudo from running as root.`, "root's powers"},
		{"sudo id", "sh: sudo: not found", "root's powers"},
		{"make -j", "bash: fork: retry: Resource temporarily unavailable", "--max-processes"},
		{"read a </dev/tty", "bash: line 1: /dev/tty: No such device or address", "no tty"},
		{"git commit", "error: There was a problem with the editor 'vi'.", "no tty"},
		{`test -n "$API_TOKEN"`, "", "--env API_TOKEN."},
		{"python3 x.py", "KeyError: 'API_TOKEN'", "--env API_TOKEN."},
	} {
		s.check(t, c[0], c[1], c[2])
	}
}

func TestOrdinaryFailuresGetNoNote(t *testing.T) {
	s := newFixture(t)
	for _, c := range [][2]string{
		{"false", ""},
		{"ROOT/system/bin/sh -c false", ""},
		{"gti status", "bash: line 1: gti: command not found"},
		{"git log", "fatal: not a git repository (or any of the parent directories): .git"},
		{"cat typo", "cat: typo: No such file or directory"},
		{"cat ../out/typo", "cat: ../out/typo: No such file or directory"},
		{"tar xf ../out/typo", "tar: ../out/typo: Cannot open: No such file or directory"},
		{"cat /nonexistent", "cat: can't open '/nonexistent': No such file or directory"},
		{"cat ~/typo", "cat: ROOT/state/home/typo: No such file or directory"},
		{"python3 x.py", "FileNotFoundError: [Errno 2] No such file or directory: '../out/typo'"},
		{"echo x > nowhere/m", "ROOT/system/bin/sh: line 1: nowhere/m: No such file or directory"},
		{"echo x > ../nowhere/m", "bash: line 1: ../nowhere/m: No such file or directory"},
		{"./mine", "ROOT/system/bin/sh: line 1: ./mine: Permission denied"},
		{"cat ROOT/system/shadow", "cat: ROOT/system/shadow: Permission denied"},
		{"cp a b", "cp: error writing 'b': No space left on device"},
		{"go test", "--- FAIL: TestOpen\n    open_test.go:9: got nil, want permission denied\nFAIL\tROOT/out/canary"},
		{"curl localhost:1", "curl: (7) Failed to connect to localhost port 1 after 0 ms: Couldn't connect to server"},
		{"docker ps", "Cannot connect to the Docker daemon at unix://ROOT/out/docker.sock. Is the docker daemon running?"},
		{`test "$PASSED" = "$NOWHERE$HOME"`, ""},
		{`API_TOKEN=x; test -z $API_TOKEN`, ""},
	} {
		s.check(t, c[0], c[1], "")
	}
}

func TestSuccessIsExplainedOnlyByItsErrors(t *testing.T) {
	s := newFixture(t)
	denial := "cat: " + s.root + "/out/canary: Permission denied\n"
	for _, c := range []struct {
		run  Run
		want int
	}{
		{Run{Command: "cat x; true", Stderr: denial}, 1},
		{Run{Command: "cat x 2>&1 | head", Stdout: denial}, 1},
		{Run{Command: "echo $API_TOKEN", Stdout: "\n"}, 1},
		{Run{Command: "echo '$API_TOKEN'", Stdout: "$API_TOKEN\n"}, 0},
		{Run{Command: "cat log", Stdout: denial}, 0},
	} {
		if got := s.Explain(c.run); len(got) != c.want {
			t.Errorf("%s: %q", c.run.Command, got)
		}
	}
}

func TestThePolicyChoosesTheSetting(t *testing.T) {
	s := newFixture(t)
	s.Policy.Network, s.Policy.ReadOnly = jail.NetworkOn, true
	s.Access = func(string) jail.Access { return jail.AccessRead }
	s.check(t, "curl x", "curl: (6) Could not resolve host: example.com", "")
	s.check(t, "touch new", "touch: new: Read-only file system", "ROOT/ws/new, because the workspace is read-only")
}

func TestListenersOutside(t *testing.T) {
	s := newFixture(t)
	socket, err := net.Listen("unix", s.root+"/out/docker.sock")
	must(t, err)
	defer socket.Close()
	s.check(t, "docker ps", "Cannot connect to the Docker daemon at unix://ROOT/out/docker.sock. Is it running?", "socket ROOT/out/docker.sock,")

	s.check(t, "curl --unix-socket ../out/docker.sock x", "curl: (7) Failed to connect to x port 80: Couldn't connect to server", "unix socket")

	s.check(t, "python3 x.py ../out/docker.sock", "FileNotFoundError: [Errno 2] No such file or directory", "unix socket")

	if runtime.GOOS != "linux" {
		t.Skip("needs /proc/net/tcp")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	refused := "dial tcp 127.0.0.1:" + port + ": connect: connection refused"
	s.check(t, "prog", refused, "port "+port+" outside")
	s.check(t, "python3 x.py "+port, "ConnectionRefusedError: [Errno 111] Connection refused", "--network on")
	must(t, listener.Close())
	s.check(t, "prog", refused, "")
}

func TestNotesForLimitsAndNotices(t *testing.T) {
	s := newFixture(t)
	config := s.root + "/ws/.git/config"
	for _, c := range []struct {
		run  Run
		want string
	}{
		{Run{Exit: jail.Exit{Code: 137, Limit: jail.Memory}}, "512 MiB"},
		{Run{Exit: jail.Exit{Code: 137, Limit: jail.Processes}}, "--max-processes"},
		{Run{Notices: []jail.Notice{{Kind: jail.MovedAside, Subject: s.root + "/ws/[a]/.idea", Detail: "/x"}}}, `--unprotect '\[a\]/.idea'`},
		{Run{Notices: []jail.Notice{{Kind: jail.Reverted, Subject: config, Detail: "/x"}}}, "--unprotect .git/config"},
		{Run{Notices: []jail.Notice{{Kind: jail.ConfigRefused, Subject: config, Detail: "core.pager"}}}, "core.pager"},
		{Run{Notices: []jail.Notice{{Kind: jail.Hidden, Subject: s.root + "/ws/-a.key"}}}, "--use-secret=-a.key"},
		{Run{Notices: []jail.Notice{{Kind: jail.Hidden, Subject: s.root + "/ws/.env"}}, Dir: s.root + "/ws", Stderr: "cat: .env: Permission denied"}, "from now on"},
		{Run{Notices: []jail.Notice{{Kind: jail.NetworkBlocked, Subject: "192.0.2.1:80"}}, Stderr: "Network is unreachable"}, "192.0.2.1:80"},
		{Run{Notices: []jail.Notice{{Kind: jail.SocketBlocked, Subject: "/run/a\nb"}}}, `$'/run/a\012b'`},
		{Run{Notices: []jail.Notice{{Kind: jail.WriteBlocked, Subject: s.root + "/out/canary"}}}, "--allow-write"},
		{Run{Notices: []jail.Notice{{Kind: jail.SignalBlocked, Subject: "12"}}}, "process 12"},
	} {
		if got := s.Explain(c.run); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%+v: got %q, want %q", c.run, got, c.want)
		}
	}
}

func TestRefusal(t *testing.T) {
	open := jail.Verdict{State: jail.Open, By: "the reason", Fix: "the fix"}
	got := CannotRunCommands(&jail.OpenError{
		Open:   []jail.Guarantee{jail.Writes, jail.Reads},
		Report: &jail.Report{Guarantees: map[jail.Guarantee]jail.Verdict{jail.Writes: open, jail.Reads: open}},
	})
	if !strings.Contains(got, "the reason") || strings.Count(got, "the fix") != 1 || !strings.Contains(got, "--accept-open writes reads") {
		t.Error(got)
	}
}

func isInvisible(r rune) bool { return !strconv.IsPrint(r) }

func randomText(random *rand.Rand, bits []string, most int) string {
	var b strings.Builder
	for range random.IntN(most) {
		b.WriteString(bits[random.IntN(len(bits))])
	}
	return b.String()
}

func TestQuoteGivesTheShellOneWord(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("needs bash")
	}
	random := rand.New(rand.NewPCG(1, 2))
	bits := []string{"a", "7", " ", "'", `"`, `\`, "$x", "$(echo)", "`", ";", "~", "*", "!", "#", "\n", "\x1b", "\u202e", "é", "\xff"}
	script, want := `printf '%s\0'`, ""
	for range 500 {
		text := randomText(random, bits, 8)
		if strings.ContainsFunc(quote.Display(text), isInvisible) {
			t.Fatalf("Display(%q) = %q", text, quote.Display(text))
		}
		script, want = script+" "+quote.Display(text), want+text+"\x00"
	}
	if got, err := exec.Command(bash, "-c", script).Output(); string(got) != want {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func TestAnyOutputGivesFewPlainNotes(t *testing.T) {
	s := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	bits := []string{
		"\n", ": ", ":", " ", "'", `"`, "‘", ">", "cd ", "../out/", "canary", ".env", "~/", "/", "İ", "\xff", "\x1b", "\r", "$API_TOKEN",
		"Permission denied", "Read-only file system", "No such file", ": not found", "connection refused", "open ", "8080",
	}
	for range 1000 {
		run := Run{Command: randomText(random, bits, 8), Dir: s.root + "/ws", Stderr: randomText(random, bits, 30), Exit: jail.Exit{Code: 1}}
		if got := s.Explain(run); len(got) > maxNotes || strings.ContainsFunc(strings.Join(got, ""), isInvisible) {
			t.Fatalf("%+v gave %q", run, got)
		}
	}
}
