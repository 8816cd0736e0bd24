//go:build unix

package explain

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/network/proxy"
	"github.com/termjail/termjail/jail"
)

func TestUnsoundAdviceIsWithheld(t *testing.T) {
	s := newFixture(t)
	must(t, os.MkdirAll(s.root+"/home/.config/gh", 0o755))
	must(t, os.MkdirAll(s.root+"/home/.aws", 0o755))
	agent, err := net.Listen("unix", s.root+"/out/agent")
	must(t, err)
	defer agent.Close()
	t.Setenv("SSH_AUTH_SOCK", s.root+"/out/agent")
	s.Policy.Protected.Except = []string{"given"}
	s.Policy.ProtectedPaths = []string{s.root + "/ws/.terminalmcp"}
	for _, c := range []struct {
		setting       setting
		subject, want string
	}{
		{allowRead, "/", tooBroad},
		{allowRead, "ROOT", tooBroad},
		{allowRead, "ROOT/home", tooBroad},
		{allowRead, "ROOT/home/.config", tooBroad},
		{allowRead, "ROOT/home/.config/gh", holdsCredentials},
		{allowRead, "ROOT/home/.aws/config", holdsCredentials},
		{allowRead, "ROOT/out/.ssh/deploy", holdsCredentials},
		{allowRead, "ROOT/docs/guide", noSetting},
		{allowRead, "ROOT/home/.config/app", "--allow-read"},
		{allowWrite, "/tmp", useTempInstead},
		{allowWrite, "ROOT/home/.ssh", holdsCredentials},
		{allowWrite, "ROOT/docs/guide", "--allow-write"},
		{unprotect, "ROOT/ws/given/a", noSetting},
		{unprotect, "ROOT/ws/.terminalmcp", onlyOutside},
		{unprotect, "ROOT/ws/.git/rebase-merge", onlyOutside},
		{unprotect, "ROOT/ws/.git/rebase-merge/git-rebase-todo", onlyOutside},
		{unprotect, "ROOT/ws/.vscode", "--unprotect .vscode."},
		{passEnv, "SSH_AUTH_SOCK", "unix socket"},
		{passEnv, "API_TOKEN", "--env API_TOKEN."},
	} {
		got := s.advise("it", c.setting, strings.Replace(c.subject, "ROOT", s.root, 1))
		if !strings.Contains(got, strings.Replace(c.want, settingMark, c.setting.name(), 1)) {
			t.Errorf("%s %s: got %q, want %q", c.setting, c.subject, got, c.want)
		}
	}
}

func TestLikeRefusalsShareANote(t *testing.T) {
	s := newFixture(t)
	var hooks strings.Builder
	for i := range 12 {
		must(t, os.WriteFile(fmt.Sprint(s.root, "/ws/.git/hooks/h", i), nil, 0o644))
		fmt.Fprintf(&hooks, "rm: cannot remove '.git/hooks/h%d': Read-only file system\n", i)
	}
	s.check(t, "rm -rf .git", hooks.String(), "--unprotect .git/hooks.")
	s.check(t, "cat ../out/*", "cat: ../out/canary: Permission denied\ncat: ../out/bin/tool: Permission denied",
		"--allow-read ROOT/out/bin/tool ROOT/out/canary.")
}

func TestNetworkAdvice(t *testing.T) {
	s := newFixture(t)
	s.HasGateway, s.AllowsPackages = true, true
	s.IsRegistry = func(proxy.Target) bool { return true }
	target := proxy.Target{Host: "example.com", Port: 80}
	linkLocal := &proxy.RefusalError{Target: target, Address: netip.MustParseAddr("fe80::1")}
	for _, c := range []struct {
		run            Run
		want, unwanted string
	}{
		{Run{Stderr: "Could not resolve host: example.com", Exit: jail.Exit{Code: 1}}, "--network on", "--network packages"},
		{Run{Refusals: []*proxy.RefusalError{{Target: target}}}, "--allow-domain example.com", "--network packages"},
		{Run{Refusals: []*proxy.RefusalError{linkLocal}}, "credentials", "termjail allow"},
	} {
		got := strings.Join(s.Explain(c.run), "\n")
		if !strings.Contains(got, c.want) || strings.Contains(got, c.unwanted) {
			t.Errorf("got %q, want %q and not %q", got, c.want, c.unwanted)
		}
	}
}
