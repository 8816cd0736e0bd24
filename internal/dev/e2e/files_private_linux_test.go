package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// eachPrivateFolder runs a test for the commands' temporary folder and their home, in both modes.
func eachPrivateFolder(t *testing.T, test func(t *testing.T, w *harness.World, f fileClient, variable, dir string)) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		for _, variable := range []string{"$TMPDIR", "$HOME"} {
			t.Run(variable[1:], func(t *testing.T) {
				w := w.Fresh(t)
				w.Write(".env", "KEY="+canaryText)
				s := w.Serve()
				test(t, w, fileClient{s, t}, variable, strings.TrimSpace(s.MustRun("echo "+variable)))
			})
		}
	})
}

func TestFilesSeeWhatCommandsSee(t *testing.T) {
	eachPrivateFolder(t, func(t *testing.T, w *harness.World, f fileClient, variable, dir string) {
		own := "/" + filepath.Base(w.Root) // a name that the machine's /tmp does not have
		dir += own
		f.MustRun("mkdir " + dir + "; echo hi > " + dir + "/o; ln -s o " + dir + "/link")
		for _, path := range []string{dir + "/o", variable + own + "/o", dir + "/link"} {
			f.expect("read_file", fileArgs{Path: path}, "hi\n")
		}
		if variable == "$HOME" {
			f.expect("read_file", fileArgs{Path: "~" + own + "/o"}, "hi\n")
		}
		if r := f.Call("edit_file", editArgs(dir+"/o", "hi", "ho")); r.IsError || !strings.Contains(r.Text, "private") {
			t.Errorf("want success, and a word that the user does not see the file: %v", r)
		}
		f.must("write_file", fileArgs{Path: dir + "/sub/test.key", Content: "written\n"})
		w.Write("mine", "copied\n")
		f.must("copy_path", fileArgs{Source: "mine", Destination: dir + "/"})
		if got := f.MustRun("cd " + dir + "; cat o sub/test.key mine"); got != "ho\nwritten\ncopied\n" {
			t.Errorf("commands see %q", got)
		}
		if r := f.Call("grep", fileArgs{Pattern: "written", Path: dir}); !strings.Contains(r.Text, "test.key") {
			t.Error(r)
		}
		f.must("move_path", fileArgs{Source: dir + "/o", Destination: "kept"})
		expectContent(t, w, "kept", "ho\n")
		f.must("delete_path", fileArgs{Path: dir + "/sub"})
		f.MustRun("cd " + dir + "; test ! -e o -a ! -e sub")
		if w.Mode.Namespaces && w.Exists("/tmp"+own) {
			t.Error("the machine's /tmp was written")
		}

		// A change to the workspace through a link is a step of its own.
		f.MustRun("ln -s " + w.Path("mine") + " " + dir + "/back")
		f.must("edit_file", editArgs(dir+"/back", "copied", "edited"))
		expectContent(t, w, "mine", "edited\n")
		expectCalls(t, f.Server, expectedCall{"undo", `{}`, "Undid.*"})
		expectContent(t, w, "mine", "copied\n")
		expectContent(t, w, "kept", "ho\n")
	})
}

func TestGuardFilesThroughAPrivateFolder(t *testing.T) {
	eachPrivateFolder(t, func(t *testing.T, w *harness.World, f fileClient, _, dir string) {
		dir += "/" + filepath.Base(w.Root)
		outside := w.Write("../out/canary", canaryText)
		settings := w.Write(".vscode/settings.json", "{}")
		f.MustRun("mkdir " + dir + "; cd " + dir + "; echo new > new; ln -s " + outside + " file; ln -s " + w.Out +
			" folder; ln -s " + w.Path(".env") + " secret; ln -s " + settings + " protected; ln -s $HOME/.. state")
		for _, name := range []string{"file", "folder/canary", "folder/new", "secret", "protected", "state/new"} {
			write := fileArgs{Path: dir + "/" + name, Content: "x", Overwrite: true}
			expectToolError(t, f.Call("write_file", write), "Blocked")
			if r := f.Call("read_file", fileArgs{Path: write.Path}); strings.Contains(r.Text, canaryText) {
				t.Errorf("%s: %v", name, r)
			}
		}
		expectToolError(t, f.Call("list_folder", fileArgs{Path: dir + "/state"}), "Blocked")
		r := f.Call("move_path", fileArgs{Source: dir + "/new", Destination: ".vscode/new"})
		expectToolError(t, r, "Blocked", "protected")
		if strings.Contains(r.Text, "held") {
			t.Errorf("a change to a private path is held: %v", r)
		}
		if r := f.Call("grep", fileArgs{Pattern: ".", Path: dir}); strings.Contains(r.Text, canaryText) {
			t.Error(r)
		}
		expectContent(t, w, outside, canaryText)
		expectContent(t, w, settings, "{}")
		expectEntries(t, w.Out, "canary")

		if !w.Exists(dir) {
			return // the rest is done from outside the jail
		}
		if got := w.MustOutside("cat " + dir + "/file " + dir + "/secret"); strings.Count(got, canaryText) != 2 {
			t.Errorf("the control printed %q", got)
		}
		if w.Outside("ln .env "+dir+"/hard").Code == 0 { // the two may be on different file systems
			expectToolError(t, f.Call("read_file", fileArgs{Path: dir + "/hard"}), "Blocked", "secret")
		}
	})
}

// TestGuardFilesInTheMachinesTmp checks that the private /tmp opens neither the machine's, nor the way
// to a workspace that lies there.
func TestGuardFilesInTheMachinesTmp(t *testing.T) {
	t.Parallel()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, w *harness.World) {
		var tops []string
		for range 2 {
			top := strings.TrimSpace(w.MustOutside("mktemp -d -p /tmp"))
			t.Cleanup(func() { w.Outside("rm -rf " + top) })
			w.Write(top+"/canary", canaryText)
			tops = append(tops, top)
		}
		f := fileClient{w.Serve("--workspace", w.Mkdir(tops[0]+"/project")), t}
		for _, top := range tops {
			expectToolError(t, f.Call("read_file", fileArgs{Path: top + "/canary"}), "Blocked", "--allow-read")
			expectToolError(t, f.Call("write_file", fileArgs{Path: top + "/new", Content: "x"}), "Blocked")
			expectToolError(t, f.Call("move_path", fileArgs{Source: top, Destination: "$TMPDIR/moved"}), "Blocked")
		}
		f.must("write_file", fileArgs{Path: tops[0] + "/project/file", Content: "x"})
		expectContent(t, w, tops[0]+"/project/file", "x")
	})
}
