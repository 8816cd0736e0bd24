package credentials

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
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
	s := sshSite{
		origin: "ssh://" + account.Username + "@" + address, key: makeKey(w, "id"), programs: w.Mkdir("../programs"),
	}
	hostKey := makeKey(w, "host")
	settings := w.Write("../sshd_config", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s.pub\nStrictModes no\n"+
		"PasswordAuthentication no\nAcceptEnv GIT_PROTOCOL\nSetEnv HOME=%s PATH=%s:/usr/bin:/bin\nLogLevel QUIET\n"+
		"ForceCommand eval \"$SSH_ORIGINAL_COMMAND\"\n", hostKey, s.key, w.Out, s.programs))
	known := w.Write(filepath.Join(w.Home, ".ssh", "known"),
		"["+strings.Replace(address, ":", "]:", 1)+" "+w.Read(hostKey+".pub"))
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
			attributes := &os.ProcAttr{Env: template.Env, Files: []*os.File{socket, socket}}
			process, err := os.StartProcess(sshd, template.Args, attributes)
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
	expectOneNote(t, s, "git fetch", "Permission denied", "ssh-add")
	w.MustOutside("ssh-add -q " + open)
	mustRun(t, s, "git fetch -q")

	w.Write(filepath.Join(w.Home, ".ssh", "known"), "")
	expectRefused(t, s, "git fetch", "Host key verification failed", "unknown host")
}

func TestGitFollowsTheUsersRewriteToSSH(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"insteadOf", "pushInsteadOf"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			base := startSSH(t, w).origin + repositories(w) + "/"
			site := startGitSite(t, w)
			makeRepositories(w, appAddress)
			w.MustOutside("git config --global url." + base + "." + setting + " https://" + sites.Name + "/")
			const push = "git push -q origin main:agent/x"
			expectOneNote(t, w.Serve(), push, `"value":"`+base+`app.git#agent/x"`)

			s := serve(t, w, "--git-push", base+"app.git#agent/*", "--allow-domain", sites.Name)
			mustRun(t, s, push)
			if requests := site.take(); len(requests) > 0 || !strings.Contains(refsOf(w, "app.git"), "agent/x") {
				t.Errorf("the push has not gone through ssh: %v", requests)
			}
			// Another repository may be public, and so is tried at the address as it is given.
			s.Run("git ls-remote https://" + sites.Name + "/other.git")
			if len(site.take()) == 0 {
				t.Error("another repository was not tried over https")
			}
		})
	}
}

func TestGuardSSHSettingsThatCommandsCanWrite(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	address := startSSH(t, w).address(w)
	makeRepositories(w, address)
	// ssh would look for its config in the account's real home folder.
	w.MustOutside(`git config --global core.sshCommand "cd && $(git config core.sshCommand) -F .ssh/config"`)
	marker := filepath.Join(w.Out, "ran")
	planted := w.Write("dotfiles/ssh", `Match exec "touch `+marker+`"`+"\n")
	program := w.WriteProgram("dotfiles/check", "#!/bin/sh\ntouch "+marker+"\n")
	s := serve(t, w, "--git-remote", address)
	for _, setUp := range []string{
		"ln -s " + planted + " config",
		"echo 'Include " + filepath.Dir(planted) + "/s*' >config",
		"echo 'Match exec " + program + "' >../real && ln -s ../real config",
	} {
		w.MustOutside("rm -f " + marker + " && cd ~/.ssh && rm -f config && " + setUp)
		expectOneNote(t, s, "git fetch", "which commands can write")
		if w.Exists(marker) {
			t.Errorf("after %s, a command has run outside the jail", setUp)
		}
		if w.MustOutside("git fetch -q"); !w.Exists(marker) {
			t.Errorf("after %s, the control has not run", setUp)
		}
	}
}

func TestSSHEndsWithItsCommand(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const address = "git@code.example.test:team/app.git"
	makeRepositories(w, address)
	// This ssh starts to answer, and then stalls.
	record := filepath.Join(w.Out, "pid")
	stalling := w.WriteProgram("../ssh", "#!/bin/sh\necho $$ >"+record+"\nprintf 00; touch "+w.Path("started")+
		"\nexec sleep 100\n")
	w.MustOutside("git config --global core.sshCommand " + stalling)
	s := serve(t, w, "--git-remote", address)
	mustRun(t, s, "setsid git fetch & until test -e started; do sleep 0.05; done; kill -9 -$!")
	pid, err := strconv.Atoi(strings.TrimSpace(w.Read(record)))
	if err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "ssh has ended", func() bool { return !harness.Running(pid) })
}

func TestSSHOutputIsWholeForASlowReader(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const address = "git@code.example.test:team/app.git"
	// This ssh ends while its output is still on the way.
	early := w.WriteProgram("../ssh", "#!/bin/sh\nhead -c 30000000 /dev/zero &\n")
	w.Env = append(w.Env, "GIT_SSH="+early)
	s := serve(t, w, "--git-remote", address)
	r := mustRun(t, s, `eval "$GIT_SSH_COMMAND" git@code.example.test '"git-upload-pack team/app.git"' </dev/null |
		(sleep 2; wc -c)`)
	if r.Stdout != "30000000\n" {
		t.Errorf("the output was cut short: %v", r)
	}
}
