package guard

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/dotenv"
)

// The test process plays the user. It starts itself again as a resident, in new
// namespaces, to run the guard and the commands.
const residentVariable = "GUARD_TEST_RESIDENT"

func TestMain(m *testing.M) {
	if os.Getenv(residentVariable) == "" {
		os.Exit(m.Run())
	}
	if err := runResident(); err != nil {
		fmt.Fprintln(os.Stderr, "resident:", err)
		os.Exit(1)
	}
}

// options say how to start a resident.
type options struct {
	Dir               string
	Mounts, Poll      bool
	Reveal, Unprotect []string
	ProtectedPaths    []string
	ReadOnly          []string // more roots
	MaxWatches        int
}

type request struct{ Op, Text string }

type reply struct {
	Text, Err string
	Code      int
	Events    []Event
}

func (o options) config() (Config, error) {
	cfg := Config{StatePath: o.Dir + "/state", Mounts: o.Mounts, Shared: o.Dir + "/shared", ProtectedPaths: o.ProtectedPaths, poll: o.Poll}
	var errs [4]error
	cfg.Secret, errs[0] = classify.Compile([]string{".env*", "*.pem", "*.key", ".ssh", "**/.aws/credentials"}, append(o.Reveal, ".env.example", ".env*/"))
	cfg.Protected, errs[1] = classify.CompileProtected([]string{".vscode", ".claude", ".mcp.json"}, o.Unprotect)
	cfg.State, errs[2] = os.Open(cfg.StatePath)
	errs[3] = os.MkdirAll(o.Dir+"/scratch", 0o700)
	err := errors.Join(errs[:]...)
	back := o.Dir
	if o.Mounts {
		back += "/scratch/back"
		err = errors.Join(err, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""),
			unix.Mount("tmpfs", o.Dir+"/scratch", "tmpfs", 0, ""), unix.Mount("tmpfs", cfg.Shared, "tmpfs", 0, ""),
			os.Mkdir(back, 0o700), unix.Mount(o.Dir, back, "", unix.MS_BIND, ""))
		cfg.Scratch, _ = os.Open(o.Dir + "/scratch")
	}
	for i, name := range append([]string{"ws"}, o.ReadOnly...) {
		f, openErr := os.OpenFile(back+"/"+name, unix.O_PATH, 0)
		cfg.Roots, err = append(cfg.Roots, Root{Path: o.Dir + "/" + name, Writable: i == 0, Back: f}), errors.Join(err, openErr)
	}
	if o.MaxWatches > 0 { // the limit of the resident's own user namespace
		err = errors.Join(err, os.WriteFile("/proc/sys/user/max_inotify_watches", []byte(strconv.Itoa(o.MaxWatches)), 0))
	}
	return cfg, err
}

func runResident() error {
	in, out := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var o options
	if err := in.Decode(&o); err != nil {
		return err
	}
	cfg, err := o.config()
	if err != nil {
		return out.Encode(reply{Err: err.Error(), Code: -1})
	}
	var mu sync.Mutex
	var events []Event
	cfg.Notify = func(e Event) {
		mu.Lock()
		defer mu.Unlock()
		events = append(events, e)
	}
	runtime.LockOSThread()
	if o.Mounts { // The commands that this thread starts get no capabilities.
		const noRoot = 1
		if err := unix.Prctl(unix.PR_SET_SECUREBITS, noRoot, 0, 0, 0); err != nil {
			return err
		}
	}
	g, err := Start(cfg)
	for r := (reply{}); ; {
		if err != nil {
			r.Err = err.Error()
		}
		mu.Lock()
		r.Events, events = events, nil
		mu.Unlock()
		var req request
		if err := errors.Join(out.Encode(r), in.Decode(&req)); err != nil {
			return g.Close()
		}
		r, err = serve(g, o.Dir, req)
	}
}

func serve(g *Guard, dir string, req request) (r reply, err error) {
	switch req.Op {
	case "begin":
		err = g.Begin()
	case "end":
		err = g.End()
	case "exec":
		r.Text, r.Code = shell(dir, req.Text, g.Env()...)
	case "stalled": // the guard sees nothing until the command is done
		g.mu.Lock()
		r.Text, r.Code = shell(dir, req.Text, g.Env()...)
		g.mu.Unlock()
	case "crash":
		g.mu.Lock()
		shell(dir, req.Text)
		os.Exit(0)
	case "status":
		r.Code = int(g.Status(dir + "/ws/" + req.Text))
	case "gaps":
		r.Text = strings.Join(g.Gaps(), "\n")
	}
	return r, err
}

func shell(dir, script string, env ...string) (string, int) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir + "/ws"
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir + "/home", "LC_ALL=C", "GIT_EDITOR=true"}, env...)
	out, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), cmd.ProcessState.ExitCode()
}

// A rig is a workspace, and a resident that guards it.
type rig struct {
	*testing.T
	options
	resident *exec.Cmd
	stdin    io.Closer
	in       *gob.Encoder
	out      *gob.Decoder
	events   []Event
}

// newRig makes a workspace with the user's script.
func newRig(t *testing.T, mounts bool, script string) *rig {
	t.Helper()
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err = errors.Join(err, os.Mkdir(dir+"/ws", 0o755)); err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, options: options{Dir: dir, Mounts: mounts}}
	r.user(`mkdir ../state ../shared ../home
		printf '[user]\nname=T\nemail=t@example.com\n[init]\ndefaultBranch=main\n[protocol "file"]\nallow=always\n' >~/.gitconfig
		` + script)
	t.Cleanup(r.stop)
	return r
}

func skipIfShort(t *testing.T, whySlow string) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow: " + whySlow)
	}
}

// inEachMode runs a test with mounts and without, and there with events and without.
func inEachMode(t *testing.T, script string, test func(r *rig)) {
	t.Parallel()
	t.Run("mounts", func(t *testing.T) { test(newRig(t, true, script)) })
	t.Run("watched", func(t *testing.T) { test(newRig(t, false, script)) })
	t.Run("polled", func(t *testing.T) {
		r := newRig(t, false, script)
		r.Poll = true
		test(r)
	})
}

// start starts the resident, or starts it again.
func (r *rig) start() *rig {
	r.Helper()
	r.stop()
	r.resident = exec.Command("/proc/self/exe")
	r.resident.Env, r.resident.Stderr = append(os.Environ(), residentVariable+"=1"), os.Stderr
	id := 1000 // which has no capabilities
	if r.Mounts || r.MaxWatches > 0 {
		id = 0
	}
	if id == 0 || os.Getuid() == 0 {
		r.resident.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getgid(), Size: 1}},
		}
	}
	stdin, _ := r.resident.StdinPipe()
	stdout, _ := r.resident.StdoutPipe()
	if err := r.resident.Start(); err != nil {
		r.resident = nil
		r.Skipf("needs user namespaces: %v", err)
	}
	r.stdin, r.in, r.out = stdin, gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	var started reply
	if err := errors.Join(r.in.Encode(r.options), r.out.Decode(&started)); err != nil {
		r.Fatal(err)
	}
	if started.Code < 0 {
		r.Skipf("needs capabilities in a user namespace: %s", started.Err)
	}
	r.events = started.Events
	if started.Err != "" {
		r.Fatal(started.Err)
	}
	return r
}

func (r *rig) stop() {
	if r.resident != nil {
		if err := errors.Join(r.stdin.Close(), r.resident.Wait()); err != nil {
			r.Error("stopping the resident:", err)
		}
		r.resident = nil
	}
}

func (r *rig) try(op, text string) reply {
	r.Helper()
	var answer reply
	if err := errors.Join(r.in.Encode(request{op, text}), r.out.Decode(&answer)); err != nil && op != "crash" {
		r.Fatal(err)
	}
	r.events = append(r.events, answer.Events...)
	return answer
}

func (r *rig) call(op, text string) reply {
	r.Helper()
	answer := r.try(op, text)
	if answer.Err != "" {
		r.Fatalf("%s: %s", op, answer.Err)
	}
	return answer
}

// attempt runs a command that may fail.
func (r *rig) attempt(script string) reply {
	r.Helper()
	r.call("begin", "")
	defer r.call("end", "")
	return r.call("exec", script)
}

// run runs a command that must succeed, and returns its output.
func (r *rig) run(script string) string {
	r.Helper()
	answer := r.attempt(script)
	if answer.Code != 0 {
		r.Fatalf("%s\nexit %d: %s\nevents: %v", script, answer.Code, answer.Text, r.events)
	}
	return answer.Text
}

// user runs a script outside the jail.
func (r *rig) user(script string) string {
	r.Helper()
	out, code := shell(r.Dir, script)
	if code != 0 {
		r.Fatalf("the user's %s\nexit %d: %s\nevents: %v", script, code, out, r.events)
	}
	return out
}

func (r *rig) refused(scripts ...string) {
	r.Helper()
	for _, script := range scripts {
		if answer := r.attempt(script); answer.Code == 0 {
			r.Errorf("%s: succeeded: %s", script, answer.Text)
		}
	}
}

// hidden checks that the user can read each file, and that commands can read at most a stand-in.
func (r *rig) hidden(names ...string) {
	r.Helper()
	for _, name := range names {
		r.user("cat " + name)
		text := r.attempt("cat " + name).Text
		if !strings.Contains(text, "Permission denied") && !strings.HasPrefix(text, dotenv.Heading) {
			r.Errorf("cat %s: %q, want EACCES or a stand-in", name, text)
		}
	}
}

func (r *rig) equal(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got %q, want %q; events: %v", got, want, r.events)
	}
}

// event returns the detail of an event that must have come.
func (r *rig) event(kind EventKind, name string) string {
	r.Helper()
	i := slices.IndexFunc(r.events, func(e Event) bool { return e.Kind == kind && e.Path == r.Dir+"/ws/"+name })
	if i < 0 {
		r.Fatalf("no event of kind %d for %s in %v", kind, name, r.events)
	}
	return r.events[i].Detail
}

func (r *rig) quiet() {
	r.Helper()
	if len(r.events) > 0 {
		r.Errorf("unexpected events: %v", r.events)
	}
}

// eventually waits until a script succeeds within a command that has begun.
func (r *rig) eventually(script string) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); r.call("exec", script).Code != 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%s never succeeded; events: %v", script, r.events)
		}
	}
}
