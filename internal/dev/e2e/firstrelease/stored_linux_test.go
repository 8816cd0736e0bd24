package firstrelease

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

const (
	// root is fixed, since the stored files hold paths and their hashes.
	root = "/var/tmp/termjail-first-release"
	// storedFile has the content of each file beneath root, by its path.
	storedFile = "testdata/stored.json"

	hostFile = root + "/home/.cursor/mcp.json"
	// hostText has no table of servers, so only its backup tells that uninstall must remove that too.
	hostText = "{\n  // mine\n  \"theme\": \"dark\"\n}\n"
	config   = "hide = ['*.sqlite']\nenv = ['NODE_ENV=development']\nmax_timeout = 3456\nundo-size = '0'\n"

	script = `{"name":"greet","description":"Greets","script":"echo hello $WHO",` +
		`"parameters":[{"name":"WHO","required":true}]}`
	asked   = "touch approved"
	planted = "planted\n"
)

var askFirst = []string{"--whitelist", "?touch"}

// emptyWorld returns a world in root, whose program is a copy of binary.
func emptyWorld(t *testing.T, binary string) *harness.World {
	t.Helper()
	w := harness.New(t)
	w.MustOutside("rm -rf " + root + "/*; cp " + harness.Quote(binary) + " " + root + "/termjail")
	w.Binary, w.Workspace, w.Home, w.State = root+"/termjail", w.Mkdir(root+"/ws"), root+"/home", root+"/own"
	w.Env = append(w.Env, "HOME="+w.Home, "TERMJAIL_HOME="+w.State)
	return w
}

// writeStored has the first release store one of each kind of thing. Its last server is killed.
func writeStored(t *testing.T) {
	t.Helper()
	w := emptyWorld(t, oldBinary)
	w.Write(w.State+"/config.toml", config)
	w.Write(hostFile, hostText)
	w.MustOutside("echo old >old; echo private >data.sqlite; echo '{}' >.mcp.json")
	w.MustOutside(w.Binary + " allow example.com '*.example.org:8080' && " + w.Binary + " install cursor --workspace .")
	s := w.Serve(askFirst...)
	s.Run(asked)
	s.Stop()
	s = w.Serve()
	s.Call("store_script", json.RawMessage(script))
	s.Call("delete_path", json.RawMessage(`{"path":"old"}`))
	s.Run("mkdir .vscode; echo task >.vscode/tasks.json")
	s.Stop()

	// Without namespaces, a command can change a protected file. Here the guard dies before it can put that back.
	s = w.Serve("--without", "namespaces")
	s.Call("run_command", json.RawMessage(`{"command":"sleep 600","background":true}`))
	below := harness.Descendants(t, s.PID())
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range append([]int{s.PID()}, below...) {
			_ = syscall.Kill(pid, signal)
		}
	}
	w.Write(".mcp.json", planted)

	// Each start writes these anew, from the machine's own settings.
	isRewritten := regexp.MustCompile(`/defaults/|/login\.json$|/termjail$`).MatchString
	files := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !isRewritten(path) {
			files[strings.TrimPrefix(path, root+"/")] = w.Read(path)
		}
		return err
	})
	content, _ := json.MarshalIndent(files, "", "\t") // strings always can be
	if err != nil {
		t.Fatal(err)
	}
	writeFixture(t, storedFile, string(content))
}

// only returns the one path that matches a pattern.
func only(t *testing.T, pattern string) string {
	t.Helper()
	matches, _ := filepath.Glob(pattern)
	if len(matches) != 1 {
		t.Fatalf("%s matches %q", pattern, matches)
	}
	return matches[0]
}

// takeRoot waits until no other run of the test uses root, and makes that folder.
func takeRoot(t *testing.T) {
	t.Helper()
	parent, err := os.Open(filepath.Dir(root))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = os.RemoveAll(root)
		_ = parent.Close()
	})
	if err := errors.Join(syscall.Flock(int(parent.Fd()), syscall.LOCK_EX), os.MkdirAll(root, 0o755)); err != nil {
		t.Fatal(err)
	}
}

func TestStored(t *testing.T) {
	takeRoot(t)
	if oldBinary != "" {
		writeStored(t)
	}
	w := emptyWorld(t, harness.Binary(t))
	var files map[string]string
	if err := json.Unmarshal([]byte(readFixture(t, storedFile)), &files); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		w.Write(filepath.Join(root, name), content)
	}
	// The guard takes the time of its files for the time up to which its commands ran.
	w.MustOutside("touch " + w.State + "/state/*/guard/sessions-v1/*/*")
	if w.Read(".mcp.json") != planted {
		t.Fatal("the protected file is not the one that a command has left")
	}
	expect := func(what, got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Errorf("%s: want %q in\n%s", what, want, got)
		}
	}

	s := w.Serve()
	expect("the config's variable", s.MustRun("echo $NODE_ENV"), "development")
	expect("the config's secret", s.Call("read_file", json.RawMessage(`{"path":"data.sqlite"}`)).Text, "Blocked: ")
	expect("the script", s.Call("run_script", json.RawMessage(`{"name":"greet","parameters":["WHO=you"]}`)).Stdout,
		"hello you")
	info := s.Call("sandbox_info", struct{}{}).Text
	expect("the config's limit", info, "3456")
	expect("a domain", info, "example.com")
	expect("a domain with a port", info, "*.example.org:8080")
	s.Call("move_path", json.RawMessage(`{"source":"`+only(t, w.Path(".trash/*/old"))+`","destination":"old"}`))
	expect("the trash", w.Read("old"), "old\n")
	s.Stop()
	expect("the protected file", w.Read(".mcp.json"), "{}\n")
	expect("the file that was moved aside", w.Read(only(t, w.State+"/state/*/guard/aside/*/tasks.json")), "task\n")

	id := strings.TrimSuffix(filepath.Base(only(t, w.State+"/state/approvals-v1/*.waiting")), ".waiting")
	expect("the waiting call", w.CLI("approve", id).Stdout, asked)
	if r := w.Serve(askFirst...).Run(asked); !r.OK() {
		t.Error("the approved call:", r)
	}

	var host struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	if err := json.Unmarshal([]byte(strings.Replace(w.Read(hostFile), "// mine", "", 1)), &host); err != nil {
		t.Fatal(err)
	}
	entry := w.Start(w.Command(host.Servers["termjail"].Command, host.Servers["termjail"].Args...))
	entry.Handshake()
	expect("the host's entry", entry.MustRun("pwd"), w.Workspace)
	entry.Stop()
	if got := w.CLI("uninstall", "cursor"); w.Read(hostFile) != hostText {
		t.Errorf("%v\nThe host's file is now %q", got, w.Read(hostFile))
	}
}
