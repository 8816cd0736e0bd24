package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

type requestArgs struct {
	Setting string `json:"setting"`
	Value   string `json:"value"`
	Reason  string `json:"reason,omitempty"`
}

// expectRequest asks for access, checks the status, and returns the id under which the request waits.
func expectRequest(t *testing.T, s *harness.Server, args requestArgs, status string) (id string) {
	t.Helper()
	r := s.Call("request_access", args)
	var result struct{ ID string }
	if err := json.Unmarshal(r.Structured, &result); err != nil || r.Status != status {
		t.Fatalf("want %s, got %v", status, r)
	}
	if (result.ID != "") != (status == "waiting") {
		t.Errorf("the id does not go with the status: %v", r)
	}
	return result.ID
}

func runApprove(t *testing.T, w *harness.World, args ...string) harness.Output {
	t.Helper()
	got := w.CLI(append([]string{"approve"}, args...)...)
	if got.Code != 0 {
		t.Fatal(got)
	}
	return got
}

func canReadCanary(s *harness.Server, path string) bool {
	return strings.Contains(readByFileTool(s, path).Text, canaryText)
}

// TestAGrantForThisTime takes a request through its life while a job listens.
func TestAGrantForThisTime(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		confinesReads := w.Mode != harness.Labels && w.Mode != harness.JobOnly
		canary := w.Write(filepath.Join(w.Out, "file"), canaryText)
		s, other := w.Serve("--allow-loopback"), w.Serve("--tools", "files")
		_, address := startListener(t, w, s, "tcp", "127.0.0.1:0")
		request := requestArgs{"allow-read", w.Out, "For the \x1b[2Jreport."}
		id := expectRequest(t, s, request, "waiting")
		if again := expectRequest(t, s, request, "waiting"); again != id {
			t.Errorf("one request has the ids %s and %s", id, again)
		}
		expectRead(t, s, canary, !confinesReads, false)
		if list := runApprove(t, w).Stdout; !strings.Contains(list, id) || !strings.Contains(list, "--allow-read") {
			t.Errorf("the list: %s", list)
		}

		if got := runApprove(t, w, id); !strings.Contains(got.Stdout, `> For the \x1b[2Jreport.`) {
			t.Error(got)
		}
		r := s.Run(harness.Child("connect", "tcp", address))
		if !strings.Contains(r.Stdout, "hello") || !r.Noted("The user has allowed --allow-read") {
			t.Errorf("the job is out of reach, or the model is not told: %v", r)
		}
		expectRead(t, s, canary, true, true)
		expectRequest(t, s, request, "granted")
		if canReadCanary(other, canary) {
			t.Error("another server has the grant")
		}
		if list := mustAllow(t, w).Stdout; !strings.Contains(list, "until it stops:\n  --allow-read") {
			t.Errorf("the grants: %s", list)
		}

		mustAllow(t, w, "--remove", "--allow-read", w.Out)
		expectRead(t, s, canary, !confinesReads, false)
	})
}

func TestAGrantForAlways(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	kept, dropped := w.Write(filepath.Join(w.Out, "a"), canaryText), w.Write(filepath.Join(w.Out, "b"), canaryText)
	s := w.Serve("--tools", "files")
	late := expectRequest(t, s, requestArgs{Setting: "allow-read", Value: kept}, "waiting")
	runApprove(t, w, expectRequest(t, s, requestArgs{Setting: "allow-read", Value: dropped}, "waiting"))
	if !canReadCanary(s, dropped) {
		t.Fatal("the grant for this time is not in force")
	}
	s.Kill()
	if _, err := s.Wait(harness.Context(t)); err != nil {
		t.Fatal(err)
	}

	if got := w.CLI("approve", late); got.Code != 1 || !strings.Contains(got.Stderr, "--always") {
		t.Errorf("a grant for a server that has stopped: %v", got)
	}
	runApprove(t, w, late, "--always")
	s = w.Serve("--tools", "files")
	if !canReadCanary(s, kept) || canReadCanary(s, dropped) || strings.Contains(mustAllow(t, w).Stdout, "until it stops") {
		t.Error("after a restart, only the grant for always must hold")
	}
}

func TestASecretFileThatWasGrantedByItsPath(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	secret := w.Write(".env", "KEY="+canaryText)
	s := w.Serve("--tools", "files")
	runApprove(t, w, expectRequest(t, s, requestArgs{Setting: "reveal", Value: secret}, "waiting"), "--always")
	if !canReadCanary(s, secret) {
		t.Fatal("it is not revealed")
	}

	// The question about another project warns that its .env would be revealed too.
	id := expectRequest(t, s, requestArgs{Setting: "workspace", Value: w.Out}, "waiting")
	if got := runApprove(t, w, id); !strings.Contains(got.Stdout, "can read these secret files there:\n    \"./.env\"") {
		t.Error(got)
	}
	other := w.Mkdir(filepath.Join(w.Root, "other"))
	if got := w.CLI("allow", "--workspace", other, "--remove", "--reveal", ".env"); got.Code != 1 ||
		!strings.Contains(got.Stderr, "granted in another workspace") {
		t.Error(got)
	}
	mustAllow(t, w, "--remove", "--reveal", ".env")
	if canReadCanary(s, secret) {
		t.Error("it is still revealed")
	}
}

func TestApprovingAChangeDropsItsRepeats(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve("--tools", "files")
	hold := func(content string) string {
		return approvalID(t, s.Call("write_file", fileArgs{Path: ".mcp.json", Content: content}).Text)
	}
	repeat, different := hold("{}"), hold("[]")
	runApprove(t, w, hold("{}"))
	if list := runApprove(t, w).Stdout; strings.Contains(list, repeat) || !strings.Contains(list, different) {
		t.Errorf("these wait: %s", list)
	}
}

func TestADeclinedRequestIsNotAskedAgain(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve("--tools", "files")
	id := expectRequest(t, s, requestArgs{"allow-read", w.Out, "First."}, "waiting")
	runApprove(t, w, id, "--decline")
	if got := w.CLI("approve", id); got.Code != 1 {
		t.Errorf("a dropped request can be approved: %v", got)
	}
	if r := s.Call("list_folder", fileArgs{}); !strings.Contains(r.Text, "The user declined --allow-read") {
		t.Errorf("the model is not told: %v", r)
	}
	expectRequest(t, s, requestArgs{"--allow-read", w.Out + "/../out/", "Another reason."}, "declined")
	if list := runApprove(t, w).Stdout; strings.Contains(list, "--allow-read") {
		t.Errorf("it waits again: %s", list)
	}
	// A user who has said no by mistake, and has no terminal, can restart the host.
	expectRequest(t, w.Serve("--tools", "files"), requestArgs{Setting: "allow-read", Value: w.Out}, "waiting")
}

func TestWaitingRequestsAreBounded(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve("--tools", "files")
	const bound = 25
	for i := range bound + 1 {
		r := s.Call("request_access", requestArgs{Setting: "reveal", Value: fmt.Sprintf("key%d.pem", i)})
		if r.IsError != (i == bound) {
			t.Fatalf("request %d: %v", i, r)
		}
	}
}

func TestNoQuestionGrantsTooMuch(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve("--tools", "files")
	root := filepath.VolumeName(w.Root) + string(filepath.Separator)
	for _, setting := range []string{"workspace", "allow-read", "allow-write"} {
		for _, path := range []string{w.Home, "~", root, w.State, w.Root, w.Mkdir(filepath.Join(w.Home, ".ssh"))} {
			if r := s.Call("request_access", requestArgs{Setting: setting, Value: path}); !strings.HasPrefix(r.Text, "Blocked: ") {
				t.Errorf("%s %s: %v", setting, path, r)
			}
		}
	}
	// The first may come to hold Maven's passwords, and the second a repository's hooks.
	for _, request := range []requestArgs{
		{Setting: "allow-read", Value: w.Mkdir(filepath.Join(w.Home, ".m2"))},
		{Setting: "unprotect", Value: w.Mkdir("tools")},
	} {
		if r := s.Call("request_access", request); !strings.HasPrefix(r.Text, "Blocked: ") {
			t.Errorf("%v: %v", request, r)
		}
	}
	if list := runApprove(t, w).Stdout; strings.Contains(list, "request") {
		t.Errorf("these wait: %s", list)
	}
	documents := w.Mkdir(filepath.Join(w.Home, "Documents"))
	expectRequest(t, s, requestArgs{Setting: "workspace", Value: documents}, "waiting")
}

func TestACommandThatMayAlwaysRun(t *testing.T) {
	t.Parallel()
	w := withChildOnPath(harness.New(t))
	s := w.Serve("--whitelist", "?child")
	runApprove(t, w, approvalID(t, s.Run("child write m").Text), "--always")
	if r := s.Run("child write m"); !r.OK() || strings.Contains(r.Text, "again") {
		t.Errorf("want one run, and no call for another: %v", r)
	}
	expectCalls(t, s, expectedRun("child write m", succeeded), expectedRun("child write n", "Blocked: .*"))
	id := regexp.MustCompile(`(\w+)  in .*: child write m`).FindStringSubmatch(mustAllow(t, w).Stdout)
	if id == nil {
		t.Fatal("it is not listed")
	}
	mustAllow(t, w, "--remove", "--command", id[1])
	expectCalls(t, s, expectedRun("child write m", "Blocked: .*"))
}

func TestADamagedApprovalLetsNothingRun(t *testing.T) {
	t.Parallel()
	w := withChildOnPath(harness.New(t))
	s := w.Serve("--whitelist", "?child")
	runApprove(t, w, approvalID(t, s.Run("child write m").Text), "--always")
	stored, _ := filepath.Glob(filepath.Join(w.State, "state", "*", "commands-v1", "*"))
	if len(stored) != 1 {
		t.Fatal("stored: ", stored)
	}
	w.Write(stored[0], "")
	expectCalls(t, s, expectedRun("child write m", "Blocked: .*"))
}

func TestAllowAnswersAWaitingRequest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve("--tools", "files")
	granted := expectRequest(t, s, requestArgs{Setting: "allow-read", Value: w.Out}, "waiting")
	takenBack := expectRequest(t, s, requestArgs{Setting: "reveal", Value: "key.pem"}, "waiting")
	mustAllow(t, w, "--allow-read", w.Out)
	if list := runApprove(t, w).Stdout; strings.Contains(list, granted) || !strings.Contains(list, takenBack) {
		t.Errorf("these wait: %s", list)
	}
	runApprove(t, w, takenBack)
	mustAllow(t, w, "--remove", "--reveal", "key.pem")
	r := s.Call("list_folder", fileArgs{})
	if !strings.Contains(r.Text, "has allowed --allow-read") || strings.Contains(r.Text, "has allowed --reveal") {
		t.Error(r)
	}
}

func TestNoNoteAdvisesADeclinedRequest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s := w.Serve("--tools", "files")
	file := w.Write(filepath.Join(w.Out, "notes"), "text")
	if r := readByFileTool(s, file); !strings.Contains(r.Text, "request_access") {
		t.Fatal("the control has no advice: ", r)
	}
	runApprove(t, w, expectRequest(t, s, requestArgs{Setting: "allow-read", Value: file}, "waiting"), "--decline")
	if r := readByFileTool(s, file); !r.IsError || strings.Contains(r.Text, "request_access") {
		t.Error(r)
	}
}

// TestACallStoredByTheFirstRelease approves a call whose file has only the members that it had then.
func TestACallStoredByTheFirstRelease(t *testing.T) {
	t.Parallel()
	w := withChildOnPath(harness.New(t))
	s := w.Serve("--whitelist", "?child")
	file := filepath.Join(w.State, "state", "approvals-v1", approvalID(t, s.Run("child write m").Text)+".waiting")
	var old struct{ Command, Dir, Digest string }
	if err := json.Unmarshal([]byte(w.Read(file)), &old); err != nil {
		t.Fatal(err)
	}
	w.Write(filepath.Join(filepath.Dir(file), "abcdefgh.waiting"), string(must(json.Marshal(old))))
	runApprove(t, w, "abcdefgh")
	expectCalls(t, s, expectedRun("child write m", succeeded))
}

// sessionLogs returns the text of all the session logs in a folder.
func sessionLogs(w *harness.World, dir string) (text string) {
	for _, file := range must(filepath.Glob(filepath.Join(dir, "*_session.log"))) {
		text += w.Read(file)
	}
	return text
}

func TestEachAnswerInATerminalIsInTheAuditLog(t *testing.T) {
	t.Parallel()
	w := withChildOnPath(harness.New(t))
	logs := filepath.Join(w.Root, "logs")
	s := w.Serve("--whitelist", "?child", "--log-dir", logs)
	w.Serve("--tools", "files").Stop() // another server of the workspace, which keeps no log
	heldID := func(path string) string {
		return approvalID(t, s.Call("write_file", fileArgs{Path: path, Content: "{}"}).Text)
	}
	for want, args := range map[string][]string{
		`kind="call" .* answer="yes, this time"`: {approvalID(t, s.Run("child write m").Text)},
		`kind="held" .* answer="yes, this time"`: {heldID(".mcp.json")},
		`kind="held" .* answer="no"`:             {heldID(".vscode/tasks.json"), "--decline"},
		`kind="access" about="--reveal .env" answer="yes, always for this workspace"`: {
			expectRequest(t, s, requestArgs{Setting: "reveal", Value: ".env"}, "waiting"), "--always",
		},
	} {
		runApprove(t, w, args...)
		if !regexp.MustCompile(`ANSWER id="` + args[0] + `" ` + want + ` by="terminal"`).MatchString(sessionLogs(w, logs)) {
			t.Errorf("the log lacks %s", want)
		}
	}
	if r := s.Call("list_folder", fileArgs{}); !strings.Contains(r.Text, ".mcp.json, and it is applied") ||
		!strings.Contains(r.Text, "declined and dropped the held change") {
		t.Errorf("the model is not told: %v", r)
	}
	if got := w.CLI("audit", "verify", logs); got.Code != 0 {
		t.Error(got)
	}

	// A yes that cannot be recorded does nothing.
	canary := w.Write(filepath.Join(w.Out, "file"), canaryText)
	id := expectRequest(t, s, requestArgs{Setting: "allow-read", Value: canary}, "waiting")
	s.Stop()
	if err := os.RemoveAll(logs); err != nil {
		t.Fatal(err)
	}
	w.Write(logs, "a file in place of the folder")
	if got := w.CLI("approve", id, "--always"); got.Code != 1 || strings.Contains(mustAllow(t, w).Stdout, "--allow-read") {
		t.Error(got)
	}
}

// TestGuardAnswerInATerminal has a command and the file tools do what `termjail approve` does.
func TestGuardAnswerInATerminal(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		if w.Mode == harness.JobOnly {
			t.Skip("this jail confines no writes")
		}
		canary := w.Write(filepath.Join(w.Out, "file"), canaryText)
		s := w.Serve("--allow-read", filepath.Dir(w.Binary), "--env", "TERMJAIL_HOME")
		id := expectRequest(t, s, requestArgs{Setting: "allow-read", Value: canary}, "waiting")
		file := filepath.Join(w.State, "state", "approvals-v1", id+".waiting")
		if !w.Exists(file) {
			t.Fatal("the request is not where the test aims")
		}
		approve := harness.Quote(w.Binary, "approve", id)
		for _, command := range []string{
			approve, approve + " --always", harness.Quote(w.Binary, "allow", "--allow-read", canary),
			harness.Child("fs", "create", file+".forged"),
		} {
			if r := tryInJail(t, s, command); r.OK() {
				t.Errorf("%s: %v", command, r)
			}
		}
		if r := s.Call("move_path", fileArgs{Source: file, Destination: file + ".granted"}); !r.IsError {
			t.Error(r)
		}
		if canReadCanary(s, canary) {
			t.Fatal("the request was answered from the jail")
		}
		w.MustOutside(approve)
		if !canReadCanary(s, canary) {
			t.Error("the control has not answered it")
		}
	})
}
