package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func TestFilesSayThatAHardLinkIsBroken(t *testing.T) {
	w, f := serveFiles(t)
	w.Write("../out/store", "old")
	w.MustOutside("ln ../out/store edited; ln ../out/store written")
	for tool, args := range map[string]any{
		"edit_file":  editArgs("edited", "old", "new"),
		"write_file": fileArgs{Path: "written", Content: "new", Overwrite: true},
	} {
		if r := f.Call(tool, args); r.IsError || !strings.Contains(r.Text, "was a hard link") {
			t.Errorf("%s: %v", tool, r)
		}
	}
	expectContent(t, w, "edited", "new")
	expectContent(t, w, "../out/store", "old")
	if r := f.Call("edit_file", editArgs("edited", "new", "newer")); strings.Contains(r.Text, "hard link") {
		t.Error(r)
	}
}

func TestFilesWithATailInUTF16(t *testing.T) {
	w, f := serveFiles(t)
	const tail = "t\x00w\x00o\x00\r\x00\n\x00"
	w.Write("mixed", "one\n"+tail)
	if r := f.Call("read_file", fileArgs{Path: "mixed"}); !strings.HasPrefix(r.Text, "one\ntwo\n") ||
		!strings.Contains(r.Text, "partly UTF-16") {
		t.Error(r)
	}
	f.must("edit_file", editArgs("mixed", "one", "1"))
	f.must("edit_file", editArgs("mixed", "two", "2"))
	f.must("write_file", fileArgs{Path: "mixed", Content: "3\n", Append: true})
	expectContent(t, w, "mixed", "1\n2\x00\r\x00\n\x003\n")
	f.must("write_file", fileArgs{Path: "mixed", Content: "all\n", Overwrite: true})
	expectContent(t, w, "mixed", "all\n")
}

func TestFilesMoveAcrossAMount(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	s, disk := w.ServeOnSmallDisk(w.Mkdir("data/disk"), 256, "--tools", "files")
	f := fileClient{s, t}
	f.must("write_file", fileArgs{Path: "data/disk/sub/a", Content: "a"})
	f.must("write_file", fileArgs{Path: "data/disk/b", Content: "b"})
	f.expectError("move_path", fileArgs{Source: "data/disk", Destination: "whole"}, "the original stays too")
	r := f.Call("move_path", fileArgs{Source: "data/disk/sub", Destination: "moved"})
	if r.IsError || !strings.Contains(r.Text, "the original went to data/disk/.trash/") {
		t.Error(r)
	}
	expectContent(t, w, "moved/a", "a")
	f.must("delete_path", fileArgs{Path: "data/disk/b"})
	expectEntries(t, disk, ".trash")
	expectEntries(t, w.Path("data"), "disk")

	deleted := must(filepath.Glob(disk + "/.trash/*/b"))[0]
	f.must("move_path", fileArgs{Source: "data/disk" + strings.TrimPrefix(deleted, disk), Destination: "data/disk/b"})
	expectContent(t, w, disk+"/b", "b")
}
