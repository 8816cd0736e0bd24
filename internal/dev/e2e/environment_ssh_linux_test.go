package e2e

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestEnvironmentSSHReadsRootsIncludes gives an ordinary user an /etc/ssh and an account, in a mount
// namespace of the test's own.
func TestEnvironmentSSHReadsRootsIncludes(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		harness.SkipMissing(t, "root")
	}
	remote, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer remote.Close()
	for _, mode := range harness.EverydayModes() {
		w := harness.NewAs(t, mode, harness.Users()[1])
		w.Need("git", "ssh", "setpriv", "mount")
		for name, content := range map[string]string{
			"passwd":                  fmt.Sprintf("tester:x:%d:%[1]d::%s:/bin/sh\n", w.User.UID, w.Home),
			"ssh/ssh_config":          "include = /etc/ssh/ssh_config.d/*.conf\r\n",
			"ssh/ssh_config.d/a.conf": "User first\nInclude nested\n",
			"ssh/nested":              "Port 2222\n",
			"ssh/linked":              "ConnectTimeout 7\n",
		} {
			if err := os.Chown(w.Write(w.Out+"/"+name, content), 0, 0); err != nil {
				t.Fatal(err)
			}
		}
		w.Symlink("../linked", w.Out+"/ssh/ssh_config.d/b.conf")
		w.Write(w.Home+"/.ssh/known_hosts", "")

		// asUser runs a program outside the jail, with those files.
		asUser := func(args ...string) harness.Output {
			script := fmt.Sprintf(`mount --bind %s/ssh /etc/ssh && mount --bind %[1]s/passwd /etc/passwd &&
				exec setpriv --reuid %d --regid %[2]d --clear-groups "$@"`, w.Out, w.User.UID)
			cmd := w.Command("sh", slices.Concat([]string{"-c", script, "sh"}, args)...)
			// With this flag, Go also makes all mounts of the new namespace private.
			cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
			return w.Finish(cmd)
		}
		inJail := func(script string) harness.Output {
			return asUser(slices.Concat([]string{w.Binary, "run"}, w.Flags(), []string{"--", "sh", "-c", script})...)
		}
		const settings = "ssh -TG localhost | grep -E '^(user|port|connecttimeout) '"
		want := asUser("sh", "-c", settings).Stdout
		if got := inJail(settings); got.Stdout != want || want != "user first\nport 2222\nconnecttimeout 7\n" {
			t.Errorf("%s: outside, %q, and in the jail: %v", mode.Name, want, got)
		}
		if got := inJail("chmod u+w /etc/ssh/nested; echo 'Port 1' >/etc/ssh/nested; " + settings); got.Stdout != want {
			t.Errorf("%s: the copy could be changed: %v", mode.Name, got)
		}

		got := inJail("git ls-remote ssh://git@" + remote.Addr().String() + "/r")
		if !strings.Contains(got.Stderr, "ssh keys stay outside") || strings.Contains(got.Stderr, "--allow-read") {
			t.Errorf("%s: %v", mode.Name, got)
		}
	}
}
