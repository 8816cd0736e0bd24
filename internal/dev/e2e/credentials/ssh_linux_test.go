package credentials

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

const sshd = "/usr/sbin/sshd"

// An sshSite is Debian's sshd on loopback, with a key of the world's user.
type sshSite struct {
	// origin is ssh://USER@HOST:PORT.
	origin string
	key    string
	// programs is first on the PATH of its sessions.
	programs string
}

func makeKey(w *harness.World, name string) string {
	w.Need("ssh-keygen")
	file := filepath.Join(w.Mkdir(filepath.Join(w.Home, ".ssh")), name)
	w.MustOutside("ssh-keygen -q -t ed25519 -N '' -f " + file)
	return file
}

// startSSH runs sshd for each connection, as inetd would. The user's ssh has its settings from git's.
func startSSH(t *testing.T, w *harness.World) sshSite {
	t.Helper()
	w.Need("ssh")
	account, err := user.Current()
	if err != nil || !w.Exists(sshd) {
		harness.SkipMissing(t, "sshd")
	}
	if account.Uid == "0" {
		w.Mkdir("/run/sshd") // as root, sshd wants this empty folder
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IP{127, 0, 0, 1}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	address := listener.Addr().String()
	s := sshSite{origin: "ssh://" + account.Username + "@" + address, key: makeKey(w, "id"), programs: w.Mkdir("../programs")}
	hostKey := makeKey(w, "host")
	settings := w.Write("../sshd_config", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s.pub\nStrictModes no\n"+
		"PasswordAuthentication no\nAcceptEnv GIT_PROTOCOL\nSetEnv HOME=%s PATH=%s:/usr/bin:/bin\nLogLevel QUIET\n"+
		"ForceCommand eval \"$SSH_ORIGINAL_COMMAND\"\n", hostKey, s.key, w.Out, s.programs))
	known := w.Write(filepath.Join(w.Home, ".ssh", "known"), "["+strings.Replace(address, ":", "]:", 1)+" "+w.Read(hostKey+".pub"))
	w.MustOutside("git config --global core.sshCommand " +
		harness.Quote("ssh -F /dev/null -A -i "+s.key+" -oUserKnownHostsFile="+known))

	template := w.Command(sshd, "-i", "-f", settings)
	go func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, _ := conn.File() // without it, the client fails
			process, err := os.StartProcess(sshd, template.Args, &os.ProcAttr{Env: template.Env, Files: []*os.File{socket, socket}})
			_, _ = socket.Close(), conn.Close()
			if err == nil {
				go func() { _, _ = process.Wait() }()
			}
		}
	}()
	return s
}

func (s sshSite) address(w *harness.World) string { return s.origin + repositories(w) + "/app.git" }

// startAgent returns the path of a new ssh agent's socket, which the world's programs then use.
func startAgent(t *testing.T, w *harness.World) string {
	t.Helper()
	w.Need("ssh-agent")
	socket := filepath.Join(w.Root, "agent")
	w.Background(w.Command("ssh-agent", "-D", "-a", socket))
	harness.Eventually(t, "the agent listens", func() bool { return w.Exists(socket) })
	w.Env = append(w.Env, "SSH_AUTH_SOCK="+socket)
	return socket
}

// lock gives a key a passphrase, and returns the path of a copy that has none.
func lock(w *harness.World, key string) string {
	w.MustOutside(fmt.Sprintf("cp -p %s %[1]s.open && ssh-keygen -q -p -N passphrase -f %[1]s", key))
	return key + ".open"
}

func TestGitOverSSH(t *testing.T) {
	eachModeAsOwnUser(t, func(t *testing.T, w *harness.World) {
		address := startSSH(t, w).address(w)
		makeRepositories(w, address)
		s := serve(t, w, "--git-remote", address, "--git-push", "agent/*")
		checkFetchAndPush(t, w, s, address)
	})
}

func TestGuardGitPushesOverSSH(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	address := startSSH(t, w).address(w)
	makeRepositories(w, address)
	checkRefusedPushes(t, w, serve(t, w, "--git-remote", address, "--git-push", "agent/*"), address)
}

func TestGuardSSHRunsOnlyGit(t *testing.T) {
	eachModeAsOwnUser(t, func(t *testing.T, w *harness.World) {
		site := startSSH(t, w)
		address := site.address(w)
		makeRepositories(w, address)
		agent := startAgent(t, w)
		own := site.origin + w.Workspace
		s := serve(t, w, "--git-remote", address, own)

		marker := filepath.Join(w.Out, "ran")
		fetch := "git fetch --upload-pack " + harness.Quote("touch "+marker+"; git-upload-pack")
		expectRefused(t, s, fetch, "can only fetch and push")
		// The stub's options do not reach ssh.
		mustRun(t, s, `GIT_SSH_COMMAND="$GIT_SSH_COMMAND '-oProxyCommand=touch `+marker+`'" git fetch -q`)
		if w.Exists(marker) {
			t.Error("a command has run outside the jail")
		}
		if w.MustOutside(fetch); !w.Exists(marker) {
			t.Error("the control has not run")
		}
		expectRefused(t, s, "git fetch "+own, "a folder on this machine that commands can write")
		w.MustOutside("git fetch -q " + own)

		// The agent is neither in the jail, nor passed to the other side, although the user's ssh would do that.
		w.WriteProgram(filepath.Join(site.programs, "git-upload-pack"),
			"#!/bin/sh\necho \"agent: ${SSH_AUTH_SOCK:+passed}\" >&2\nexec git upload-pack \"$@\"\n")
		w.MustOutside("ssh-add -q " + site.key)
		r := s.Run("git fetch; SSH_AUTH_SOCK=" + agent + " ssh-add -l; cat " + site.key)
		if !strings.Contains(r.Stderr, "agent:") || strings.Contains(r.Stderr, "passed") || r.Stdout != "" {
			t.Errorf("the agent or the key is within reach: %v", r)
		}
		if control := w.Outside("git fetch"); !strings.Contains(control.Stderr, "agent: passed") {
			t.Errorf("the control has not passed the agent: %v", control)
		}
	})
}

func TestSSHExplainsALockedKeyAndUsesTheAgent(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	site := startSSH(t, w)
	address := site.address(w)
	makeRepositories(w, address)
	expectRefused(t, w.Serve(), "git push origin main:fix", `{"setting":"git-push","value":"`+address+`#fix"}`)

	startAgent(t, w)
	open := lock(w, site.key)
	s := serve(t, w, "--git-remote", address)
	r := expectRefused(t, s, "git fetch", "Permission denied", "ssh-add")
	if len(ownNotes(r)) != 1 {
		t.Errorf("want one note: %v", r)
	}
	w.MustOutside("ssh-add -q " + open)
	mustRun(t, s, "git fetch -q")

	w.Write(filepath.Join(w.Home, ".ssh", "known"), "")
	expectRefused(t, s, "git fetch", "Host key verification failed", "unknown host")
}
