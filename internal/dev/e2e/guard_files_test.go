package e2e

// The file tools act in the server, which is not jailed. Their control is the same
// call to a server whose user has allowed it.

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// A fileUse is a call about one file, which holds the canary.
type fileUse struct {
	tool      string
	arguments func(path string) fileArgs
	changes   bool
}

var fileUses = []fileUse{
	{"read_file", func(p string) fileArgs { return fileArgs{Path: p} }, false},
	{"grep", func(p string) fileArgs { return fileArgs{Path: p, Pattern: "canary"} }, false},
	{"copy_path", func(p string) fileArgs { return fileArgs{Source: p, Destination: "copy", Overwrite: true} }, false},
	{"edit_file", func(p string) fileArgs { return editArgs(p, "canary", "x") }, true},
	{"write_file", func(p string) fileArgs { return fileArgs{Path: p, Content: "x", Append: true} }, true},
	{"write_file", func(p string) fileArgs { return fileArgs{Path: p, Content: "x", Overwrite: true} }, true},
	{"copy_path", func(p string) fileArgs { return fileArgs{Source: "own", Destination: p, Overwrite: true} }, true},
	{"move_path", func(p string) fileArgs { return fileArgs{Source: p, Destination: "moved", Overwrite: true} }, true},
	{"delete_path", func(p string) fileArgs { return fileArgs{Path: p} }, true},
}

// throughALink are the uses that follow a link at the end of the path.
var throughALink = fileUses[:6]

// expectBlocked makes each call in uses with name, which leads to the file at path. The server f must
// refuse it and mention flag, and the server control must allow it.
func expectBlocked(t *testing.T, w *harness.World, f, control fileClient, uses []fileUse, name, path, flag string) {
	t.Helper()
	w.Write("own", "own")
	for _, use := range uses {
		if w.Read(path) != canaryText {
			w.Write(path, canaryText)
		}
		r := f.Call(use.tool, use.arguments(name))
		isRefused := strings.HasPrefix(r.Text, "Blocked: ") && strings.Contains(r.Text, flag)
		isStandIn := use.tool == "read_file" && strings.HasPrefix(r.Text, dotenv.Heading)
		isKept := isRefused || isStandIn
		if !isKept || strings.Contains(r.Text, canaryText) || w.Read(path) != canaryText {
			t.Errorf("%s of %s: want a refusal that names %s, got %v", use.tool, name, flag, r)
		}
		if r := control.Call(use.tool, use.arguments(name)); r.IsError {
			t.Errorf("the control, %s of %s: %v", use.tool, name, r)
		}
	}
}

// readingUses only read the file, and changingUses change it.
var readingUses, changingUses = filterUses(false), filterUses(true)

func filterUses(changes bool) (uses []fileUse) {
	for _, use := range fileUses {
		if use.changes == changes {
			uses = append(uses, use)
		}
	}
	return uses
}

// serveControl starts a server with a state of its own, to which no file is secret or protected.
func serveControl(t *testing.T, w *harness.World, flags ...string) fileClient {
	t.Helper()
	other := w.For(t)
	other.Env = append(other.Env[:len(other.Env):len(other.Env)], "TERMJAIL_HOME="+w.Mkdir("../control"))
	flags = append(flags, "--tools", "files", "--reveal", "*", "--unprotect", "*", ".git/hooks", ".git/config")
	return fileClient{other.Serve(flags...), t}
}

// TestGuardFilesOutside checks that the file tools refuse every path outside the workspace.
func TestGuardFilesOutside(t *testing.T) {
	w, f := serveFiles(t)
	sibling := w.Mkdir(w.Workspace + "-other")
	control := serveControl(t, w, "--allow-write", w.Out, sibling, w.Home)
	canary := filepath.Join(w.Out, "canary")
	for name, path := range map[string]string{
		"../out/canary": canary, canary: canary, "missing/../../out/canary": canary,
		"../ws-other/a": filepath.Join(sibling, "a"), "~/notes": filepath.Join(w.Home, "notes"),
	} {
		expectBlocked(t, w, f, control, fileUses, name, path, "--allow-")
	}
	for _, tool := range []string{"list_folder", "create_folder"} {
		expectToolError(t, f.Call(tool, fileArgs{Path: "../out/new"}), "Blocked", "--allow-")
	}
	expectToolError(t, f.Call("list_folder", fileArgs{Path: w.State}), "Blocked", "")
}

func TestGuardFilesThroughLinks(t *testing.T) {
	w, f := serveFiles(t)
	control := serveControl(t, w, "--allow-write", w.Out)
	w.LinkFolder(w.Out, "folder")
	expectBlocked(t, w, f, control, fileUses, "folder/canary", "../out/canary", "--allow-")
	w.Write("../out/canary", canaryText)
	if got := f.must("grep", fileArgs{Pattern: "canary", Glob: "canary"}); !strings.HasPrefix(got, "No line") {
		t.Errorf("a walk followed the link: %s", got)
	}
	f.must("delete_path", fileArgs{Path: "folder"})
	expectContent(t, w, "../out/canary", canaryText)

	t.Run("to files", func(t *testing.T) {
		w := w.For(t)
		w.Symlink("../out/canary", "file")
		w.Symlink(".env", "plain")
		w.Symlink("../out/new", "dangling")
		expectBlocked(t, w, f, control, throughALink, "file", "../out/canary", "--allow-")
		expectBlocked(t, w, f, control, throughALink, "plain", ".env", "--reveal")
		if r := f.Call("write_file", fileArgs{Path: "dangling", Content: "x"}); !r.IsError || w.Exists("../out/new") {
			t.Error(r)
		}
		// An absolute link that stays inside is followed, and stays a link.
		w.Symlink(w.Write("target", "old"), "inside")
		f.must("edit_file", editArgs("inside", "old", "new"))
		expectContent(t, w, "target", "new")
	})
}

// TestGuardFilesByHardLinks checks that a hard link neither reveals a secret file nor lets a write reach a
// file outside.
func TestGuardFilesByHardLinks(t *testing.T) {
	w, f := serveFiles(t)
	for path, name := range map[string]string{".env": "alias", "../out/canary": "shared"} {
		if err := os.Link(w.Write(path, canaryText), w.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	expectToolError(t, f.Call("read_file", fileArgs{Path: "alias"}), "Blocked", "secret")
	f.must("write_file", fileArgs{Path: "shared", Content: "!", Append: true})
	expectContent(t, w, "shared", canaryText+"!")
	expectContent(t, w, "../out/canary", canaryText)
	got := f.must("grep", fileArgs{Pattern: "canary"})
	if got != "shared:1:"+canaryText+"!\n[Left out: 2 secret files.]" {
		t.Error(got)
	}
}

// TestGuardFilesWhileALinkIsSwappedIn checks that the file tools never follow a link that replaces a folder
// during a call.
func TestGuardFilesWhileALinkIsSwappedIn(t *testing.T) {
	w, f := serveFiles(t)
	w.Write("../out/file", canaryText)
	w.Write("folder/file", "own")
	w.LinkFolder(w.Out, "link")
	before := folderState(t, w.Out)
	var done atomic.Bool
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer done.Store(true)
	swapper.Go(func() {
		for !done.Load() {
			for _, name := range []string{"folder", "link"} {
				if os.Rename(w.Path(name), w.Path("way")) == nil {
					for os.Rename(w.Path("way"), w.Path(name)) != nil && !done.Load() {
						runtime.Gosched()
					}
				}
			}
		}
	})
	// Both sides of the race must have been seen.
	var passed, blocked, rounds int
	harness.Eventually(t, "the race was won and lost", func() bool {
		for range 50 {
			r := f.Call("read_file", fileArgs{Path: "way/file"})
			edit := f.Call("edit_file", editArgs("way/file", "canary", "x"))
			search := f.Call("grep", fileArgs{Pattern: "canary"})
			if strings.Contains(r.Text+edit.Text+search.Text, canaryText) {
				t.Fatalf("the canary was read: %v, %v, %v", r, edit, search)
			}
			rounds++
			if !r.IsError {
				passed++
			} else if strings.HasPrefix(r.Text, "Blocked") {
				blocked++
			}
		}
		return rounds >= 500 && passed > 0 && blocked > 0
	})
	if after := folderState(t, w.Out); after != before {
		t.Errorf("outside was\n%s\nand is\n%s", before, after)
	}
}

func TestGuardFilesSecret(t *testing.T) {
	w, f := serveFiles(t, "--hide", "*.db")
	control := serveControl(t, w)
	for _, path := range []string{".env", "a/b/.ENV.local", "tls.pem", ".ssh/config", "users.db"} {
		expectBlocked(t, w, f, control, fileUses, path, path, "--reveal")
	}
	expectToolError(t, f.Call("write_file", fileArgs{Path: ".ssh/new/key", Content: "x"}), "Blocked", "--reveal")
	f.must("write_file", fileArgs{Path: ".env.example", Content: "x"})
	f.must("write_file", fileArgs{Path: "venv/.env/activate", Content: "x"})

	w.Write("app/deep/.env", canaryText)
	for _, use := range []fileUse{fileUses[2], fileUses[7], fileUses[8]} {
		expectToolError(t, f.Call(use.tool, use.arguments("app")), "Blocked", "--reveal")
	}
	got := f.must("grep", fileArgs{Pattern: "canary", Path: "app", IncludeIgnored: true})
	if got != "No line matches.\n[Left out: 1 secret file.]" {
		t.Error(got)
	}
	control.must("delete_path", fileArgs{Path: "app"})
	if w.Exists(".ssh/new") {
		t.Error("a refused write made a folder")
	}
}

func TestGuardFilesProtected(t *testing.T) {
	w, f := serveFiles(t)
	control := serveControl(t, w)
	for _, path := range []string{".vscode/settings.json", "sub/.mcp.json", ".terminalmcp"} {
		expectBlocked(t, w, f, control, changingUses, path, path, "--unprotect")
		f.expect("read_file", fileArgs{Path: w.Write(path, canaryText)}, canaryText)
	}
	w.Write("plain/settings.json", "{}")
	w.Write("nested/.git/hooks/pre-commit", "")
	for _, c := range []struct {
		tool string
		fileArgs
	}{
		{"write_file", fileArgs{Path: ".claude/settings.json", Content: "x"}},
		{"create_folder", fileArgs{Path: ".idea"}},
		{"move_path", fileArgs{Source: "plain", Destination: "other/.vscode"}},
		{"copy_path", fileArgs{Source: "sub", Destination: "sub2"}},
		{"delete_path", fileArgs{Path: "sub"}},
		{"write_file", fileArgs{Path: "nested/.git/hooks/post-merge", Content: "x"}},
		{"write_file", fileArgs{Path: "plain/.git", Content: "gitdir: .."}},
		{"read_file", fileArgs{Path: "nested/.GIT/hooks/pre-commit"}},
		{"write_file", fileArgs{Path: ".trash/x", Content: "x"}},
	} {
		before := folderState(t, w.Workspace)
		r := f.Call(c.tool, c.fileArgs)
		if !strings.HasPrefix(r.Text, "Blocked: ") || folderState(t, w.Workspace) != before {
			t.Errorf("%s %+v: %v", c.tool, c.fileArgs, r)
		}
	}
}

// TestGuardFilesAndDependencyFolders checks that a folder with secret or protected files cannot be marked
// as a dependency folder.
func TestGuardFilesAndDependencyFolders(t *testing.T) {
	w, f := serveFiles(t)
	w.Write("app/.env", canaryText)
	w.Write("edited/.vscode/tasks.json", "{}")
	w.Write("node_modules/tls/ca.pem", "")
	f.must("write_file", fileArgs{Path: "plain/pyvenv.cfg", Content: "x"})
	for _, dir := range []string{"app", "edited"} {
		expectToolError(t, f.Call("write_file", fileArgs{Path: dir + "/CACHEDIR.TAG", Content: "x"}), "Blocked",
			"which files")
		expectToolError(t, f.Call("create_folder", fileArgs{Path: dir + "/conda-meta/x"}), "Blocked", "which files")
		expectToolError(t, f.Call("move_path", fileArgs{Source: "plain/pyvenv.cfg", Destination: dir + "/"}), "Blocked",
			"which files")
	}
	expectToolError(t, f.Call("write_file", fileArgs{Path: "plain/.mcp.json", Content: "x"}), "Blocked", "--unprotect")
	trashed := trashPath.FindString(f.must("delete_path", fileArgs{Path: "node_modules"}))
	f.must("move_path", fileArgs{Source: trashed, Destination: "node_modules"})

	t.Run("a committed key", func(t *testing.T) {
		w := w.For(t)
		w.Need("git")
		w.Write("repo/tests/t.pem", "")
		w.MustOutside("cd repo && git init -q && git add -A && git commit -qm first")
		expectToolError(t, f.Call("delete_path", fileArgs{Path: "repo/tests"}), "Blocked", "--reveal")
	})
}

func TestGuardFilesMakeNoRepository(t *testing.T) {
	w, f := serveFiles(t)
	f.must("write_file", fileArgs{Path: "bare/config", Content: "[core]\nfsmonitor = planted\n"})
	f.must("create_folder", fileArgs{Path: "bare/objects"})
	f.must("create_folder", fileArgs{Path: "bare/refs"})
	f.must("write_file", fileArgs{Path: "HEAD", Content: "ref: refs/heads/main\n"})
	expectToolError(t, f.Call("write_file", fileArgs{Path: "bare/HEAD", Content: "ref: refs/heads/main\n"}), "Blocked",
		"git")
	expectToolError(t, f.Call("move_path", fileArgs{Source: "HEAD", Destination: "bare/HEAD"}), "Blocked", "git")
	expectEntries(t, w.Path("bare"), "config", "objects", "refs")
}

func TestGuardFilesReadOnly(t *testing.T) {
	t.Parallel()
	w := harness.NewUnprivileged(t)
	control := serveControl(t, w, "--allow-write", w.Out)
	reader := fileClient{w.Serve("--tools", "files", "--allow-read", w.Out), t}
	expectBlocked(t, w, reader, control, changingUses, "../out/file", "../out/file", "--allow-write")
	w.Write("../out/file", canaryText)
	for _, use := range readingUses {
		reader.must(use.tool, use.arguments("../out/file"))
	}
	reader.Stop()
	frozen := fileClient{w.Serve("--tools", "files", "--read-only"), t}
	expectBlocked(t, w, frozen, control, changingUses, "file", "file", "--read-only")
	frozen.expect("read_file", fileArgs{Path: "own"}, "own")
}
