package credentials

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/dev/e2e/sites"
	"github.com/termjail/termjail/internal/install/mcpclient"
)

const appAddress = "https://" + sites.Name + "/app.git"

// eachMode runs a test in each everyday mode.
func eachMode(t *testing.T, test func(t *testing.T, w *harness.World)) {
	t.Helper()
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), test)
}

// eachModeAsOwnUser is eachMode for the user who runs the tests, since ssh and ssh-keygen need an account.
func eachModeAsOwnUser(t *testing.T, test func(t *testing.T, w *harness.World)) {
	t.Helper()
	t.Parallel()
	for _, mode := range harness.EverydayModes() {
		t.Run(mode.Name, func(t *testing.T) { test(t, harness.NewAs(t, mode, harness.Users()[0])) })
	}
}

func repositories(w *harness.World) string { return filepath.Join(w.Root, "repositories") }

// makeRepositories makes app.git and other.git, each with one commit on main, and a workspace that is a clone of the
// first from this address.
func makeRepositories(w *harness.World, address string) {
	w.Need("git")
	w.MustOutside(fmt.Sprintf(`set -e; git init -q -b main; echo one >file; git add file; git commit -qm one
		for name in app other; do git clone -q --bare -c core.sharedRepository=0666 . %s/$name.git; done
		git remote add origin %s; git config branch.main.remote origin; git config branch.main.merge refs/heads/main`,
		w.Mkdir(repositories(w)), address))
}

// startGitSite gives the user a stored login at a site that serves the world's repositories.
func startGitSite(t *testing.T, w *harness.World) *site {
	t.Helper()
	s := startSite(t, w, sites.Git(repositories(w), canary, nil))
	storeLogin(w, s, canary)
	w.MustOutside("git config --global credential.helper store")
	return s
}

func storeLogin(w *harness.World, s *site, password string) {
	w.Write(filepath.Join(w.Home, ".git-credentials"),
		fmt.Sprintf("https://me:%s@%s\nhttps://me:%[1]s@%[3]s\n", password, sites.Name, s.Local))
}

func refsOf(w *harness.World, name string) string {
	return w.MustOutside("git -C " + filepath.Join(repositories(w), name) + " for-each-ref")
}

// expectOneNote is expectRefused for a command that may have no other note.
func expectOneNote(t *testing.T, s *harness.Server, command string, phrases ...string) {
	t.Helper()
	if r := expectRefused(t, s, command, phrases...); len(ownNotes(r)) != 1 {
		t.Errorf("%s: want one note: %v", command, r)
	}
}

// checkFetchAndPush does a day's work with a remote that is granted with the branches agent/*.
func checkFetchAndPush(t *testing.T, w *harness.World, s *harness.Server, address string) {
	t.Helper()
	mustRun(t, s, "git clone -q "+address+` "$TMPDIR/clone" && git clone -q --depth 1 `+address+` "$TMPDIR/shallow"`)
	w.MustOutside(fmt.Sprintf(`set -e; git clone -q %s/app.git %s/theirs; cd %[2]s/theirs
		echo two >theirs; git add theirs; git commit -qm two; git push -q`, repositories(w), w.Out))
	// Git sends a push of over a megabyte in another way.
	mustRun(t, s, `set -e; head -c 3000000 /dev/urandom >large; git add large; git commit -qm large
		git pull -q --no-rebase --no-edit; test -f theirs; git switch -qc agent/fix/one; git push -qu origin HEAD`)
	head := strings.TrimSpace(w.MustOutside("git rev-parse HEAD"))
	if refs := refsOf(w, "app.git"); !strings.Contains(refs, head+" commit\trefs/heads/agent/fix/one") {
		t.Errorf("the push has not arrived:\n%s", refs)
	}
	expectLogged(t, w, `service="git-receive-pack"`, head+" refs/heads/agent/fix/one", `outcome="ok"`)
	mustRun(t, s, `cd "$TMPDIR/shallow" && git commit -qm more --allow-empty && git push -q origin HEAD:agent/shallow`)
}

// checkRefusedPushes tries what a grant of agent/* does not allow. Each push succeeds outside the jail.
func checkRefusedPushes(t *testing.T, w *harness.World, s *harness.Server, address string) {
	t.Helper()
	w.MustOutside(`set -e; git -C ` + repositories(w) + `/app.git config receive.advertisePushOptions true
		head -c 2000000 /dev/urandom >new; git add new; git commit -qm new; git tag v1
		git push -q origin HEAD:refs/heads/agent/old`)
	other := strings.Replace(address, "app.git", "other.git", 1)
	for _, push := range []struct{ operands, note string }{
		{"origin HEAD:main", `"value":"` + address + `#main"`},
		{"origin HEAD:refs/heads/agent/allowed HEAD:refs/heads/release", "the branch release of " + address},
		{"origin HEAD:refs/heads/agent-x", "the branch agent-x of"},
		{"origin :agent/old", "would delete refs/heads/agent/old"},
		{"origin v1", "refs/tags/v1 is no branch"},
		{"-o merge_request.create origin HEAD:refs/heads/agent/options", "has options"},
		{other + " HEAD:refs/heads/agent/x", `"value":"` + other + `#agent/x"`},
	} {
		before := refsOf(w, "app.git") + refsOf(w, "other.git")
		expectOneNote(t, s, "git push "+push.operands, push.note)
		if after := refsOf(w, "app.git") + refsOf(w, "other.git"); after != before {
			t.Errorf("git push %s has changed\n%s to\n%s", push.operands, before, after)
		}
		w.MustOutside("git push -q " + push.operands)
		if after := refsOf(w, "app.git") + refsOf(w, "other.git"); after == before {
			t.Errorf("the control, git push %s, has changed nothing", push.operands)
		}
	}
	expectLogged(t, w, "refs/heads/agent/allowed", "refs/heads/release", `outcome="blocked"`)

	// The repository's own config does not decide where the login goes.
	w.MustOutside("git remote set-url origin " + other + " && git fetch -q")
	expectRefused(t, s, "git fetch", `{"setting":"git-remote","value":"`+other+`"}`)
}

func TestGitOverHTTPS(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		makeRepositories(w, appAddress)
		startGitSite(t, w)
		s := serve(t, w, "--git-remote", appAddress, "--git-push", "agent/*")
		checkFetchAndPush(t, w, s, appAddress)
		expectLogged(t, w, `method="GET" path="/app.git/info/refs" service="git-upload-pack"`)

		// Neither git's output nor the user's history shows the way through termjail.
		r := mustRun(t, s, "git remote get-url origin; git log -1 --format=%s")
		if want := appAddress + "\nMerge branch 'main' of https://" + sites.Name + "/app\n"; r.Stdout != want {
			t.Errorf("got %q, want %q", r.Stdout, want)
		}
	})
}

func TestEachRefOfAPushIsLogged(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	startGitSite(t, w)
	long := "refs/heads/agent/" + strings.Repeat("x", 200)
	mustRun(t, serve(t, w, "--git-push", appAddress+"#agent/*"), "git push -q origin $(seq -f HEAD:"+long+"%g 50)")
	expectLogged(t, w, long+`1"`, long+`50"`, `outcome="ok"`)
}

func TestGitOnLocalhostAndWithTheNetworkOn(t *testing.T) {
	t.Parallel()
	for _, network := range []string{"off", "on"} {
		w := harness.New(t)
		site := startGitSite(t, w)
		address := map[string]string{"off": "https://" + site.Local + "/app.git", "on": appAddress}[network]
		makeRepositories(w, address)
		checkFetchAndPush(t, w, serve(t, w, "--network", network, "--git-push", address+"#agent/*"), address)
	}
}

func TestGuardGitPushesOverHTTPS(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		makeRepositories(w, appAddress)
		startGitSite(t, w)
		checkRefusedPushes(t, w, serve(t, w, "--git-remote", appAddress, "--git-push", "agent/*"), appAddress)
	})
}

// TestGuardGitLoginGoesNowhereElse has curl ask in git's name for what git never would.
func TestGuardGitLoginGoesNowhereElse(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		w.Need("curl")
		makeRepositories(w, appAddress)
		site := startGitSite(t, w)
		// The host is open to all, so that each request arrives.
		s := serve(t, w, "--git-remote", appAddress, "--allow-domain", sites.Name)
		const asGit = `curl -sS --path-as-is -x "$(git config --get-urlmatch http.proxy ` + appAddress + `)" ` +
			`--cacert "$GIT_SSL_CAINFO" https://` + sites.Name
		const refs = "/info/refs?service=git-upload-pack"
		mustRun(t, s, asGit+"/app.git"+refs+" | grep -a refs/heads/main")
		if !site.hasGotCanary() {
			t.Error("the control has not got the login")
		}
		for _, path := range []string{
			"/other.git" + refs, "/app.git/../other.git" + refs, "/app.git/%2e%2e/other.git" + refs, "//app.git" + refs,
			"/app.git.old" + refs, "/app.git/config", "/app.git/info/refs", "/app.git" + refs + "&x=1", "/api/user",
		} {
			s.Run(asGit + harness.Quote(path))
			if requests := site.take(); len(requests) != 1 || requests[0].Header.Get("Authorization") != "" {
				t.Errorf("%s: want one request without a login, got %v", path, requests)
			}
		}

		// Without the key, as from another program on the same localhost, there is no login.
		s.Run("curl -sS " + appAddress + refs + `; curl -sS -H "Termjail-Key: x" $HTTP_PROXY/git/https/` +
			sites.Name + "/app.git" + refs)
		if site.hasGotCanary() {
			t.Error("a request without the key has got the login")
		}
	})
}

func TestGuardGitLoginIsOutOfSight(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		makeRepositories(w, appAddress)
		startGitSite(t, w)
		s := serve(t, w, "--git-remote", appAddress)
		// The output is reversed, so that blanking cannot hide a value that a command has got.
		for _, look := range []string{
			"GIT_TRACE=1 GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git fetch",
			`printf 'url=` + appAddress + `\n\n' | git credential fill`,
			"cat " + filepath.Join(w.Home, ".git-credentials"),
		} {
			if r := s.Run("(" + look + "; env; git config --list) 2>&1 | rev"); showsCanary(reverseLines(r.Stdout)) {
				t.Errorf("%s shows the login: %v", look, r)
			}
			if control := w.Outside(look); !showsCanary(control.Stdout + control.Stderr) {
				t.Errorf("the control, %s, does not show the login: %v", look, control)
			}
		}
	})
}

func TestGitExplainsALoginThatFails(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	site := startGitSite(t, w)
	s := serve(t, w, "--git-remote", appAddress)

	storeLogin(w, site, "an-expired-password")
	expectRefused(t, s, "git fetch", "has not accepted the user's login", "expired")
	if !strings.Contains(w.Read(filepath.Join(w.Home, ".git-credentials")), "an-expired-password") {
		t.Error("the user's stored login was erased")
	}
	marker := filepath.Join(w.Out, "ran")
	planted := w.WriteProgram("helper", "#!/bin/sh\ntouch "+marker+"\n")
	w.MustOutside("git config credential.helper " + planted + "; git config --global core.askPass " + planted)
	for _, failure := range []struct{ helper, note string }{
		{"", "no credential helper"},
		{"!read answer </dev/tty", "no credential helper"},
		{planted, "which commands can write"},
		{"!sleep 100; :", "has not answered within 8 seconds"},
	} {
		w.MustOutside("git config --global credential.helper " + harness.Quote(failure.helper))
		expectRefused(t, s, "git fetch", "needs the user's login", failure.note)
	}
	if w.Exists(marker) {
		t.Error("a program in the workspace has run outside the jail")
	}
	storeLogin(w, site, canary)
	// This helper leaves a program running, as one that starts an agent does.
	const helper = "!sleep 5 >/dev/null & git credential-store"
	w.MustOutside("git config --global credential.helper '" + helper + "'; git config --unset credential.helper")
	mustRun(t, s, "git fetch -q")
}

func TestGitNamesTheAddressThatItWouldUse(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	startGitSite(t, w)
	const other = "https://" + sites.Name + "/other.git"
	w.MustOutside("git config --global url.https://" + sites.Name + "/.insteadOf site: && " +
		"git remote add fork site:app.git && git config remote.fork.pushurl site:other.git")
	s := serve(t, w, "--allow-domain", sites.Name)
	expectOneNote(t, s, "git fetch fork", `"value":"`+appAddress+`"`)
	expectOneNote(t, s, "git push fork", `"value":"`+other+`#main"`)
	expectOneNote(t, s, "git config remote.pushDefault fork; git push", `"value":"`+other+`#main"`)
}

func TestGitOnTheHostOfAToken(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("curl")
	makeRepositories(w, appAddress)
	startGitSite(t, w)
	w.Env = append(w.Env, "API_KEY=another-value")
	s := serve(t, w, "--credential", "API_KEY="+sites.Name+"/app.git")
	expectOneNote(t, s, "git fetch", `"value":"`+appAddress+`"`)
	// The token is advised only where it would be sent.
	expectOneNote(t, s, curl+appAddress, "Send the variable API_KEY")
	if r := s.Run(curl + apiAddress + "/elsewhere"); r.OK() || len(r.Notes) > 0 {
		t.Errorf("want a failure without a note: %v", r)
	}
	w.CLI("allow", "--git-remote", appAddress)
	mustRun(t, s, "git fetch")
}

type request struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
}

type command struct {
	Command string `json:"command"`
}

// answerForm checks that the next message is a question with all the phrases, and answers it.
func answerForm(t *testing.T, s *harness.Server, choice string, phrases ...string) {
	t.Helper()
	form := s.Receive()
	if form.Method != "elicitation/create" || !hasAll(string(form.Line), phrases...) {
		t.Fatalf("want a question with %q, got %s", phrases, form.Line)
	}
	const answer = `{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":{"allow":%q}}}`
	s.SendLine(fmt.Sprintf(answer, form.ID, choice))
}

func serveWithForms(w *harness.World) *harness.Server {
	s := w.Start(w.Command(w.Binary, w.Flags()...))
	s.Ask("initialize", json.RawMessage(`{"protocolVersion":"`+mcpclient.Version+
		`","capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}`))
	return s
}

func TestGitLeadsToOneQuestion(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	startGitSite(t, w)
	s := serveWithForms(w)

	// With no grant at all, the note of a push names one for the repository and the branch together.
	const push = "git switch -qC fix && git push -q origin HEAD"
	expectRefused(t, s, push, `{"setting":"git-push","value":"`+appAddress+`#fix"}`)
	asking := s.Begin("request_access", request{"git-push", appAddress + "#fix"})
	answerForm(t, s, "yes, this time", appAddress, `the branch \"fix\"`)
	if r := asking.Result(); r.Status != "granted" {
		t.Fatal(r)
	}
	mustRun(t, s, push)

	// Otherwise git waits for the answer, and goes on.
	const other = "https://" + sites.Name + "/other.git"
	for _, step := range []struct {
		command, choice string
		phrases         []string
	}{
		{"git push -q origin HEAD:refs/heads/next", "yes, this time", []string{appAddress, `the branch \"next\"`}},
		{"git push -q origin HEAD:refs/heads/never", "no", []string{appAddress, `the branch \"never\"`}},
		{"git clone -q " + other + " $TMPDIR/other", "yes, this time", []string{"can fetch", other}},
	} {
		running := s.Begin("run_command", command{step.command})
		answerForm(t, s, step.choice, step.phrases...)
		if r := running.Result(); r.OK() != (step.choice != "no") {
			t.Errorf("%s, after %q: %v", step.command, step.choice, r)
		}
	}
	if refs := refsOf(w, "app.git"); !hasAll(refs, "heads/fix", "heads/next") || strings.Contains(refs, "never") {
		t.Errorf("the repository has\n%s", refs)
	}
}

func TestGitFollowsAllow(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	site := startGitSite(t, w)
	local := "https://" + site.Local + "/app.git"
	makeRepositories(w, appAddress)
	s := serve(t, w, "--allow-domain", sites.Name)
	allow := func(args ...string) {
		t.Helper()
		if output := w.CLI(append([]string{"allow"}, args...)...); output.Code != 0 {
			t.Fatal(output)
		}
	}
	for _, address := range []string{appAddress, local} {
		push := "git push -q " + address + " main:agent/x"
		expectRefused(t, s, "git fetch "+address, `{"setting":"git-remote","value":"`+address+`"}`)
		expectRefused(t, s, push, `{"setting":"git-push","value":"`+address+`#agent/x"}`)
		allow("--git-remote", address, "--git-push", "agent/*")
		mustRun(t, s, push)
		allow("--remove", "--git-remote", address, "--git-push", "agent/*")
		expectRefused(t, s, "git fetch "+address, "git-remote")
	}
}

// A jail starts anew in a workspace that is replaced, and its proxy gets another port.
func TestGitInAWorkspaceThatIsReplaced(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		makeRepositories(w, appAddress)
		startGitSite(t, w)
		s := serve(t, w, "--git-remote", appAddress)
		mustRun(t, s, "git fetch -q")
		w.MustOutside(fmt.Sprintf("mv %s %[1]s.old && git clone -q %s %[1]s", w.Workspace, appAddress))
		if r := s.Run("git fetch -q"); !r.OK() {
			t.Error(r)
		}
	})
}

func TestGitInAScriptIsToldTheRepositorysGrant(t *testing.T) {
	eachMode(t, func(t *testing.T, w *harness.World) {
		makeRepositories(w, appAddress)
		startGitSite(t, w)
		w.Write("update.sh", "git fetch -q\n")
		w.Write("later.sh", "while test ! -e granted; do sleep 0.05; done; sh update.sh\n")
		s := serve(t, w)
		early := s.Begin("run_command", command{"touch started; sh later.sh"})
		harness.Eventually(t, "the script runs", func() bool { return w.Exists("started") })
		expectOneNote(t, s, "sh update.sh", `{"setting":"git-remote","value":"`+appAddress+`"}`)

		w.CLI("allow", "--git-remote", appAddress)
		w.Write("granted", "")
		if r := early.Result(); !r.OK() {
			t.Errorf("a command that is older than the grant: %v", r)
		}
		w.CLI("allow", "--remove", "--git-remote", strings.TrimSuffix(appAddress, ".git"))
		expectRefused(t, s, "sh update.sh", "has not let git use")
	})
}

func TestUndoSaysThatAPushStays(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	makeRepositories(w, appAddress)
	startGitSite(t, w)
	s := serve(t, w, "--git-push", appAddress+"#agent/*")
	mustRun(t, s, "git push -q origin HEAD:refs/heads/agent/x")
	r := s.Call("undo", struct{}{})
	if !strings.Contains(r.Text, "a push stays pushed") || !strings.Contains(refsOf(w, "app.git"), "agent/x") {
		t.Error(r)
	}
}
