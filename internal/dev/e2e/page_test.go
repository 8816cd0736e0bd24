package e2e

// These tests call the tools of the page as a model could. .ci/page-check.mjs uses the page itself.

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/explain"
)

// A pageClient is a server whose host has declared MCP Apps.
type pageClient struct {
	*harness.Server
	t *testing.T
	// project is the key of the first project.
	project string
}

type pageArgs = map[string]any

// A pageFile is an entry in the page's list of changed files.
type pageFile struct{ Key, Folder, Name string }

func serveWithPage(t *testing.T, w *harness.World, flags ...string) *pageClient {
	t.Helper()
	p := &pageClient{Server: w.Start(w.Command(w.Binary, w.Flags(flags...)...)), t: t}
	p.Ask("initialize", json.RawMessage(`{"protocolVersion":"2025-11-25","clientInfo":{"name":"test","version":"1"},`+
		`"capabilities":{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}}`))
	var overview struct{ Current string }
	p.decode(p.read("overview", nil), &overview)
	p.project = overview.Current
	return p
}

func (p *pageClient) read(view string, args pageArgs) harness.Result {
	all := pageArgs{"view": view, "project": p.project}
	maps.Copy(all, args)
	return p.Call("page_read", all)
}

// undo undoes a step with force.
func (p *pageClient) undo(id string) harness.Result {
	return p.Call("page_act", pageArgs{"action": "undo", "project": p.project, "id": id, "force": true})
}

func (p *pageClient) decode(r harness.Result, into any) {
	p.t.Helper()
	if r.IsError || json.Unmarshal([]byte(r.Text), into) != nil {
		p.t.Fatal(r)
	}
}

func (p *pageClient) files(id string) []pageFile {
	p.t.Helper()
	var outline struct{ Files []pageFile }
	p.decode(p.read("files", pageArgs{"id": id}), &outline)
	return outline.Files
}

// everything returns all that the page can fetch about a step, with the bytes of its pictures decoded.
func (p *pageClient) everything(id string) string {
	p.t.Helper()
	all := p.read("timeline", nil).Text
	for _, file := range p.files(id) {
		for _, by := range []string{"id", "since"} {
			all += p.read("diff", pageArgs{by: id, "key": file.Key}).Text
		}
		for _, after := range []bool{false, true} {
			var part struct{ Data []byte }
			if r := p.read("picture", pageArgs{"id": id, "key": file.Key, "after": after}); !r.IsError {
				p.decode(r, &part)
			}
			all += string(part.Data)
		}
	}
	return all
}

const pngStart = "\x89PNG\r\n\x1a\n\x00\x00"

func TestOnlyHostsWithAppsGetThePage(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	listed := string(serveWithPage(t, w).Ask("tools/list", nil).Line)
	if len(listed) >= 18_000 || !strings.Contains(listed, "ui://") || !strings.Contains(listed, "page_act") {
		t.Errorf("%d bytes: %s", len(listed), listed)
	}

	s := w.Serve()
	told := string(s.Ask("tools/list", nil).Line) + string(s.Initialized.Capabilities)
	for _, word := range []string{"ui://", "page_", "resources", "extensions"} {
		if strings.Contains(told, word) {
			t.Errorf("a host without the extension is told of %s", word)
		}
	}
	expectCalls(t, s, expectedCall{"page_act", `{"action":"undo","id":"1"}`, "Error: .*this host does not show"})
}

func TestThePageOffersOnlyWhatTheFlagsAllow(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("from.png", pngStart+canaryText)
	control := serveWithPage(t, w)
	id := changesOf(control.Run("cp from.png to.png")).ID
	if !strings.Contains(control.everything(id), canaryText) {
		t.Fatal("control: the picture is not shown")
	}
	if strings.Contains(serveWithPage(t, w, "--tools", "undo").everything(id), canaryText) {
		t.Error("a picture is shown without read_file")
	}

	for flags, want := range map[string]string{
		"--tools list_changes": "Blocked: nothing was undone, because this server does not offer undo",
		"--read-only":          "Error: no changes are recorded, because",
	} {
		p := serveWithPage(t, w, strings.Fields(flags)...)
		if r := p.undo(id); !strings.HasPrefix(r.Text, want) || !w.Exists("to.png") {
			t.Errorf("%s: %v", flags, r)
		}
	}
	if r := control.undo(id); w.Exists("to.png") {
		t.Errorf("control: %v", r)
	}
}

func TestGuardThePageShowsNoSecret(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("private/notes.txt", canaryText)
	w.Write("private/scan.png", pngStart+canaryText)
	p := serveWithPage(t, w)
	// The step is made before the files are hidden, so that it can change them in every mode.
	id := changesOf(p.Run("echo more >>private/notes.txt; echo more >>private/scan.png")).ID
	if got := strings.Count(p.everything(id), canaryText); got < 4 {
		t.Fatalf("control: the content is shown %d times", got)
	}
	p.Stop()
	if shown := serveWithPage(t, w, "--hide", "private/*").everything(id); strings.Contains(shown, canaryText) {
		t.Error(shown)
	}
}

// TestGuardThePageKeepsARenamedSecretHidden has the files under names that do not look secret.
func TestGuardThePageKeepsARenamedSecretHidden(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("config/db.yml", canaryText)
	p := serveWithPage(t, w, "--hide", "config/*.yml")
	moved := changesOf(p.Run("mv config moved")).ID
	if moved == "" {
		t.Skip("this jail does not let the folder of a secret file be renamed")
	}
	var undone struct{ Steps []struct{ ID string } }
	p.decode(p.undo(moved), &undone)
	if shown := p.everything(moved); strings.Contains(shown, canaryText) || !strings.Contains(shown, `"secret"`) {
		t.Error(shown)
	}

	again := p.undo(undone.Steps[0].ID)
	if !strings.HasPrefix(again.Text, "Blocked: ") || w.Exists("moved") {
		t.Error(again)
	}
	w.CLI("undo")
	if w.Read("moved/db.yml") != canaryText {
		t.Error("control: the user cannot bring it back either")
	}
}

// TestThePageBlanksValues uses a value that JSON escapes, and puts it where a long line is cut.
func TestThePageBlanksValues(t *testing.T) {
	t.Parallel()
	const value = canaryText + "&<0123456789>"
	w := harness.New(t)
	w.Write(".env", "KEY='"+value+"'\n")
	w.Write("from/long.txt", strings.Repeat("x", 1980)+value+"\n")
	w.Write("from/scan.png", pngStart+value)
	p := serveWithPage(t, w, "--use-secret", ".env")
	id := changesOf(p.Run("cp from/* . # " + value)).ID
	if shown := p.everything(id); strings.Contains(shown, canaryText) || !strings.Contains(shown, "[hidden: KEY]") {
		t.Error(shown)
	}
	p.Stop()
	if got := strings.Count(serveWithPage(t, w, "--reveal", ".env").everything(id), canaryText); got < 4 {
		t.Errorf("control: the value is shown %d times", got)
	}
}

func TestThePageComparesFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	saved := map[string]string{
		"bom":    "\ufeffa\n\u00e9\n",
		"crlf":   "a\r\n\u00e9\r\n",
		"latin":  "a\n\xe9\n",
		"no-end": "a\n\u00e9",
		"utf-16": "\xff\xfea\x00\r\x00\n\x00\xe9\x00\r\x00\n\x00",
	}
	for name, content := range saved {
		w.Write(name, "a\nb\n")
		w.Write("from/"+name, content)
	}
	p := serveWithPage(t, w)
	id := changesOf(p.Run("cp from/* .")).ID
	files := p.files(id)
	for _, file := range files {
		var diff struct {
			Lines []struct {
				Number     int
				Sign, Text string
			}
		}
		p.decode(p.read("diff", pageArgs{"id": id, "key": file.Key}), &diff)
		if got := fmt.Sprint(diff.Lines); got != "[{1   a} {2 - b} {2 + \u00e9}]" {
			t.Errorf("%s: %s", file.Name, got)
		}
	}
	if len(files) != len(saved) {
		t.Error(files)
	}
}

// TestThePagesAnswersFitClaudeDesktop uses the characters that JSON makes longest.
func TestThePagesAnswersFitClaudeDesktop(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("from", strings.Repeat(strings.Repeat(`<"\`, 600)+"\n", 500))
	p := serveWithPage(t, w)
	id := changesOf(p.Run("cp from to")).ID
	for shown := 0; shown < 500; {
		r := p.read("diff", pageArgs{"id": id, "key": p.files(id)[0].Key, "skip": shown})
		var diff struct{ Lines []json.RawMessage }
		p.decode(r, &diff)
		if sent, _ := json.Marshal(r.Text); len(sent) > 900_000 || len(diff.Lines) == 0 {
			t.Fatalf("from line %d: %d lines in %d bytes", shown, len(diff.Lines), len(sent))
		}
		shown += len(diff.Lines)
	}
}

func TestThePageUndoesAWholeCallOrNamesTheRest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("f", "old\n")
	p := serveWithPage(t, w)
	other := t.TempDir()
	w.CLI("allow", "--add-workspace", other)
	write := "echo new >f; echo new >" + filepath.ToSlash(other) + "/f"
	preview := func(first string) (undo pageArgs, isLeft bool) {
		var outline struct {
			Seen   string
			Others []struct{ IsLeft bool }
		}
		p.decode(p.read("files", pageArgs{"since": first}), &outline)
		if len(outline.Others) != 1 {
			t.Fatal(outline)
		}
		undo = pageArgs{"action": "undo", "project": p.project, "since": first, "seen": outline.Seen}
		return undo, outline.Others[0].IsLeft
	}

	p.Run(write)
	undo, isLeft := preview("1")
	if r := p.Call("page_act", undo); isLeft || r.IsError {
		t.Errorf("left: %v; %v", isLeft, r)
	}
	expectEntries(t, other)

	// After the later step, a range in the other project would take one that is none of these calls'.
	p.Run(write)
	undo, _ = preview("3")
	p.Run("echo later >" + filepath.ToSlash(other) + "/g")
	expectToolError(t, p.Call("page_act", undo), "Error", "further work")
	undo, isLeft = preview("3")
	if r := p.Call("page_act", undo); !isLeft || !strings.Contains(r.Text, "That part stays") {
		t.Errorf("left: %v; %v", isLeft, r)
	}
	expectContent(t, w, "f", "old\n")
	expectEntries(t, other, "f", "g")
}

// A pageQuestion is an entry in the page's list of what waits.
type pageQuestion struct {
	ID    string
	Files []pageFile
}

func (p *pageClient) waiting() (questions []pageQuestion) {
	p.t.Helper()
	p.decode(p.read("waiting", nil), &questions)
	return questions
}

// heldDiffs returns all that the page can fetch about the held changes.
func (p *pageClient) heldDiffs() (all string) {
	p.t.Helper()
	for _, q := range p.waiting() {
		for _, file := range q.Files {
			all += p.read("held", pageArgs{"question": q.ID, "key": file.Key}).Text
		}
	}
	return all
}

func TestGuardThePageShowsNoSecretInAHeldChange(t *testing.T) {
	t.Parallel()
	const settings = ".vscode/settings.json"
	w := harness.New(t)
	w.Write(".env", "KEY="+canaryText+"\n")
	w.Write(settings, canaryText+"\n")
	control := serveWithPage(t, w, "--reveal", ".env")
	write := pageArgs{"path": settings, "content": "wanted\n", "overwrite": true}
	control.Call("write_file", write)
	if shown := control.heldDiffs(); !strings.Contains(shown, canaryText) {
		t.Fatalf("control: %q", shown)
	}

	for _, flags := range [][]string{
		{"--hide", settings}, {"--tools", "undo", "write_file"}, {"--use-secret", ".env"},
	} {
		p := serveWithPage(t, w, flags...)
		p.Call("write_file", write)
		if shown := p.heldDiffs(); shown == "" || strings.Contains(shown, canaryText) {
			t.Errorf("%s: %q", flags, shown)
		}
		p.Stop()
	}
	// What the user has since taken out of the file is no longer the model's to read.
	w.Replace(settings, "{}\n")
	if shown := control.heldDiffs(); !strings.Contains(shown, "withheld") {
		t.Error(shown)
	}
}

func TestGuardThePageWithholdsAChangeThatWasHeldElsewhere(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("linux")
	w.Write(".env", "KEY="+canaryText+"\n")
	w.Write(".vscode/tasks.json", "{}\n")
	p := serveWithPage(t, w)
	w.CLI("run", "--use-secret", ".env", "--", "sh", "-c", "cat .env >>.vscode/tasks.json")
	if shown := p.heldDiffs(); strings.Contains(shown, canaryText) || !strings.Contains(shown, "withheld") {
		t.Fatalf("%q", shown)
	}
	if said := w.CLI("approve", p.waiting()[0].ID); !strings.Contains(said.Stdout, canaryText) {
		t.Errorf("control: the change does not have the secret: %v", said)
	}
	p.Run("echo wanted >.vscode/launch.json")
	if shown := p.heldDiffs(); strings.Contains(shown, canaryText) || !strings.Contains(shown, "wanted") {
		t.Errorf("control: the server's own change: %q", shown)
	}
}

// TestGuardThePageWithholdsAChangeThatMayBeTheUsers has the user save a file where the jail cannot tell who did.
func TestGuardThePageWithholdsAChangeThatMayBeTheUsers(t *testing.T) {
	t.Parallel()
	w := harness.NewAs(t, harness.NoBroker, harness.Users()[0])
	w.Write(".vscode/settings.json", "{}\n")
	p := serveWithPage(t, w)
	p.Call("run_command", jobArgs{Command: "touch started; " + untilFile("never"), Background: true})
	harness.Eventually(t, "the job runs", func() bool { return w.Exists("started") })
	w.Replace(".vscode/settings.json", canaryText)
	harness.Eventually(t, "the save is taken back", func() bool { return len(p.waiting()) > 0 })
	if shown := p.heldDiffs(); strings.Contains(shown, canaryText) || !strings.Contains(shown, "withheld") {
		t.Error(shown)
	}
	if said := w.CLI("approve", p.waiting()[0].ID); !strings.Contains(said.Stdout, canaryText) {
		t.Errorf("control: the user is not shown it either: %v", said)
	}
}

func TestThePageLeavesTheModelItsNotes(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write(".env", "KEY="+canaryText+"\n")
	p := serveWithPage(t, w, "--use-secret", ".env")
	w.Write("from", canaryText)
	id := changesOf(p.Run("cp from to")).ID
	if shown := p.everything(id); !strings.Contains(shown, "[hidden: KEY]") {
		t.Fatal(shown)
	}
	if r := p.Call("read_file", pageArgs{"path": "to"}); !strings.Contains(r.Text, explain.Marker("[hidden: KEY]")) {
		t.Errorf("the model is not told what a marker is: %v", r)
	}
}
