package credentials

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
)

// A busyWorld has a repository to push to, an API, a granted folder and a protected file of the user's.
type busyWorld struct {
	*harness.World
	t     *testing.T
	flags []string
	// commands counts those that [busyWorld.begin] has sent, and finished those that [busyWorld.work] has seen succeed.
	commands, finished int
}

func newBusyWorld(t *testing.T, w *harness.World) *busyWorld {
	t.Helper()
	w.Need("curl")
	makeRepositories(w, appAddress)
	git := sites.Git(repositories(w), canary, nil)
	site := startSite(t, w, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if request.Host == sites.OtherName {
			echo(response, request)
		} else {
			git.ServeHTTP(response, request)
		}
	}))
	storeLogin(w, site, canary)
	w.MustOutside("git config --global credential.helper store; mkdir .vscode; echo mine >.mcp.json")
	w.Env = append(w.Env, "API_KEY="+canary)
	w.Write("../out/granted/file", "granted\n")
	w.CLI("allow", "--allow-read", w.Path("../out/granted"), "--git-push", appAddress+"#agent/*")
	return &busyWorld{World: w, t: t, flags: []string{"--credential", "API_KEY=" + sites.OtherName}}
}

// begin sends commands that each push, call the API, use a grant, write a file and make a held change.
func (b *busyWorld) begin(s *harness.Server, count int) (pending []*harness.Pending) {
	for range count {
		b.commands++
		script := fmt.Sprintf(`set -e; echo %[1]d >.vscode/%[1]d.json; echo %[1]d >file-%[1]d; cat ../out/granted/file
			%s https://%s | grep -q 'Bearer .hidden'; git push -q origin HEAD:refs/heads/agent/%[1]d`,
			b.commands, curl+withKey, sites.OtherName)
		pending = append(pending, s.Begin("run_command", harness.Args{Command: script, WaitSecs: 600}))
	}
	return pending
}

// work waits for the commands of begin, which must succeed.
func (b *busyWorld) work(pending []*harness.Pending) {
	b.t.Helper()
	for _, p := range pending {
		if r := p.Result(); !r.OK() || r.Stdout != "granted\n" || !r.Noted("is held") {
			b.t.Fatal(r)
		}
		b.finished++
	}
}

// changeGrants gives and takes back a folder, as the user may at any time. A command must follow each change.
func (b *busyWorld) changeGrants(s *harness.Server) {
	b.t.Helper()
	b.Write("../out/more/file", "")
	for _, flags := range [][]string{nil, {"--remove"}} {
		if got := b.CLI(append([]string{"allow", "--allow-read", b.Path("../out/more")}, flags...)...); got.Code != 0 {
			b.t.Fatal(got)
		}
		isGranted := flags == nil
		if r := s.Run("cat ../out/more/file"); r.OK() != isGranted {
			b.t.Fatalf("with the grant: %t; %v", isGranted, r)
		}
	}
}

// approveAll checks that no held change has reached its file, and that each can. It returns their number.
func (b *busyWorld) approveAll() int {
	b.t.Helper()
	b.MustOutside(`test -z "$(ls .vscode)" && test "$(cat .mcp.json)" = mine`)
	ids := regexp.MustCompile(`(?m)^([a-z0-9]{8})  `).FindAllStringSubmatch(b.CLI("approve").Stdout, -1)
	for _, id := range ids {
		if got := b.CLI("approve", id[1]); got.Code != 0 {
			b.t.Error(got)
		}
	}
	return len(ids)
}

func TestLoadWithCredentialsHeldChangesAndGrants(t *testing.T) {
	const rounds, atOnce = 3, 12
	eachMode(t, func(t *testing.T, w *harness.World) {
		b := newBusyWorld(t, w)
		s := serve(t, w, b.flags...)
		countDescriptors := func() int {
			entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.PID()))
			return len(entries)
		}
		s.MustRun("true")
		before := countDescriptors()
		for range rounds {
			pending := b.begin(s, atOnce)
			b.changeGrants(s)
			b.work(pending)
		}
		// The server keeps a connection to each of the two hosts for every command that ran at once.
		if after := countDescriptors(); before == 0 || after > before+2*atOnce+8 {
			t.Errorf("the server had %d descriptors, and now has %d", before, after)
		}
		pushed := strings.Count(refsOf(w, "app.git"), "refs/heads/agent/")
		if approved := b.approveAll(); pushed != b.commands || approved != b.commands {
			t.Errorf("%d commands have left %d branches and %d held changes", b.commands, pushed, approved)
		}
		w.MustOutside(fmt.Sprintf("for i in $(seq %d); do cmp file-$i .vscode/$i.json || exit; done", b.commands))
	})
}

// killResidents kills the server's children, which are its resident processes.
func killResidents(t *testing.T, s *harness.Server) {
	t.Helper()
	for _, pid := range harness.Descendants(t, s.PID()) {
		if parent, _ := (&process.Process{Pid: int32(pid)}).Ppid(); int(parent) == s.PID() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // that of an earlier policy may have ended
		}
	}
}

func TestKillsWithCredentialsHeldChangesAndGrants(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		b, random := newBusyWorld(t, w), rand.New(rand.NewPCG(5, 6))
		for round := range 8 {
			s := serve(t, w, b.flags...)
			b.work(b.begin(s, 1))
			b.changeGrants(s)
			// The sleep is sure to be running when the kill comes.
			pending := append(b.begin(s, 3), s.Begin("run_command", harness.Args{Command: "touch up; sleep 600"}))
			harness.Eventually(t, "the commands run", func() bool { return os.Remove(w.Path("up")) == nil })
			time.Sleep(time.Duration(random.IntN(1<<random.IntN(9))) * time.Millisecond)
			if round%2 == 0 {
				killResidents(t, s)
				for _, p := range pending {
					if r := p.Result(); r.Status == "running" {
						t.Fatal("a command has outlived the resident process:", r)
					}
				}
				b.work(b.begin(s, 1))
				b.begin(s, 1)
			}
			below := harness.Descendants(t, s.PID())
			s.Kill()
			harness.Eventually(t, "the server's processes are gone", func() bool {
				return !slices.ContainsFunc(below, harness.Running)
			})
		}
		s := serve(t, w, b.flags...)
		b.work(b.begin(s, 1))
		s.Stop()
		if approved := b.approveAll(); approved < b.finished {
			t.Errorf("%d commands have reported a held change, and only %d are held", b.finished, approved)
		}
		w.MustOutside("git fsck && git -C " + repositories(w) + "/app.git fsck")
		for name := range filesIn(w.State) {
			if strings.Contains(name, "certificates-") {
				t.Errorf("%s is left", name)
			}
		}
	})
}

func TestHeldChangeOnAFullDisk(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	b := newBusyWorld(t, w)
	s, disk := w.ServeOnSmallDisk(w.State, 1000, append(b.flags, "--undo-size", "0", "--git-push", appAddress+"#agent/*",
		"--allow-read", w.Path("../out/granted"))...)
	b.work(b.begin(s, 1))
	filler := fill(t, disk)
	// Credentials need no more room, and the assistant must hear that its change is not kept.
	r := b.begin(s, 1)[0].Result()
	if !r.OK() || r.Noted("Nothing is lost") || !r.Noted("2.json") || w.Exists(".vscode/2.json") {
		t.Error(r)
	}
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	b.work(b.begin(s, 1))
}

// fill returns the file with which it has filled a small disk.
func fill(t *testing.T, disk string) string {
	t.Helper()
	filler := filepath.Join(disk, "filler")
	if os.WriteFile(filler, make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	return filler
}

// With a full disk, the user needs commands that free some of it.
func TestCommandsRunWhenCertificatesCannotBeWritten(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	site := startGitSite(t, w)
	s, disk := w.ServeOnSmallDisk(w.State, 256, "--git-remote", appAddress, "--undo-size", "0")
	s.Call("sandbox_info", struct{}{}) // which waits for the jail
	filler := fill(t, disk)
	if r := s.Run("rm file"); !r.OK() || w.Exists("file") || !r.Noted("no space left") {
		t.Error(r)
	}
	if expectRefused(t, s, "git fetch", "cannot use the user's credentials", "no space left"); site.hasGotCanary() {
		t.Error("the site has got the login")
	}
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	mustRun(t, s, "git fetch")
}
