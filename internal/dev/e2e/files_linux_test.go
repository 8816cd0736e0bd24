package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// TestFilesOnAFullDisk checks that a write that fails leaves the old content and no temporary file.
func TestFilesOnAFullDisk(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	large := strings.Repeat("x", 300<<10)
	w.Write("../out/large", large)
	s, disk := w.ServeOnSmallDisk(w.Workspace, 256, "--tools", "files", "--allow-write", w.Out)
	f := fileClient{s, t}
	f.must("write_file", fileArgs{Path: "file", Content: "old"})
	f.expectError("edit_file", editArgs("file", "old", large), "no space")
	f.expectError("write_file", fileArgs{Path: "file", Content: large, Overwrite: true}, "no space")
	f.expectError("write_file", fileArgs{Path: "file", Content: large, Append: true}, "no space")
	f.expectError("write_file", fileArgs{Path: "new/file", Content: large}, "no space")
	f.expectError("move_path", fileArgs{Source: "../out/large", Destination: "file", Overwrite: true}, "no space")
	expectContent(t, w, disk+"/file", "old")
	expectContent(t, w, "../out/large", large)
	expectEntries(t, disk, "file")

	f.must("move_path", fileArgs{Source: "file", Destination: "../out/moved"})
	expectContent(t, w, "../out/moved", "old")
}

// TestGuardFilesThatAreSpecial checks that the file tools refuse pipes, devices and /proc.
func TestGuardFilesThatAreSpecial(t *testing.T) {
	w, f := serveFiles(t, "--allow-read", "/dev", "/proc")
	w.Mkdir("dir")
	if err := unix.Mkfifo(w.Path("dir/.gitignore"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, use := range throughALink {
		f.expectError(use.tool, use.arguments("dir/.gitignore"), "pipe")
	}
	f.expectError("copy_path", fileArgs{Source: "dir", Destination: "copy"}, "pipe")
	f.expect("list_folder", fileArgs{Path: "dir"}, ".gitignore (special)")
	f.expect("grep", fileArgs{Pattern: "x"}, "No line matches.")
	for _, path := range []string{"/dev/zero", "/dev/stdin", "/proc/self/environ"} {
		expectToolError(t, f.Call("read_file", fileArgs{Path: path}), "Blocked", "outside the workspace")
	}
	expectEntries(t, w.Workspace, "dir")
}

// writeHugeLog makes a file of text that goes on as a hole, which takes no room.
func writeHugeLog(t *testing.T, w *harness.World, size int64) {
	t.Helper()
	log, err := os.OpenFile(w.Write("log", strings.Repeat("text\n", 20_000)), os.O_WRONLY, 0)
	if err == nil {
		defer log.Close()
		_, err = log.WriteAt([]byte("\nthe end\n"), size)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestFilesHugeLogCostsFlatMemory(t *testing.T) {
	w, f := serveFiles(t)
	writeHugeLog(t, w, 3<<30)
	f.expect("read_file", fileArgs{Path: "log", Offset: 20_002}, "the end\n")
	f.expectError("edit_file", editArgs("log", "the end", "x"), "10 MB")
	expectPeakBelow(t, f.Server, 60)
}

func TestUndoStoresAHugeLogInFlatMemory(t *testing.T) {
	w, f := serveFiles(t, "--tools", "undo")
	f.must("create_folder", fileArgs{Path: "before"}) // The first snapshot is over before the log appears.
	writeHugeLog(t, w, 256<<20)
	f.must("create_folder", fileArgs{Path: "after"}) // This stores the log.
	expectPeakBelow(t, f.Server, 60)
	f.must("write_file", fileArgs{Path: "log", Content: "new", Overwrite: true})
	expectCalls(t, f.Server, expectedCall{"undo", `{}`, "Undid.*"})
	f.expect("read_file", fileArgs{Path: "log", Offset: 20_002}, "the end\n")
}

func TestFilesStopOnCancellation(t *testing.T) {
	w, f := serveFiles(t)
	writeHugeLog(t, w, 4<<40)
	isOpen := func() bool {
		dir := fmt.Sprintf("/proc/%d/fd/", f.PID())
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if target, _ := os.Readlink(dir + e.Name()); target == w.Path("log") {
				return true
			}
		}
		return false
	}
	call := f.Begin("read_file", fileArgs{Path: "log", Offset: 20_002})
	harness.Eventually(t, "the log is open", isOpen)
	if err := call.Cancel(); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the log is closed", func() bool { return !isOpen() })
}
