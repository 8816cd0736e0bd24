package writes

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
)

const testCommand = 1

// A testRecorder records one command in one folder, and this process stands for the jail.
type testRecorder struct {
	*Recorder
	looks []Look
}

func newTestRecorder(folder string) *testRecorder {
	r := &testRecorder{}
	look := func(_ uint32, l Look) { r.looks = append(r.looks, l) }
	r.Recorder = NewRecorder(look, func() []int { return []int{os.Getpid()} })
	r.Begin(testCommand, Settings{Folders: []string{folder}, Since: time.Now(), LargeSize: 1000})
	return r
}

func (r *testRecorder) make(c change.Change) {
	c.Command = testCommand
	r.Before(&c)
	r.After(&c)
}

func oldFile(size int64) change.File {
	return change.File{Exists: true, Inode: 1, Size: size, Changed: 1}
}

func newFile(size int64) change.File {
	return change.File{Exists: true, Size: size, Changed: time.Now().UnixNano()}
}

func TestLooksAreOnlyAtWhatTheCallerMayLack(t *testing.T) {
	r := newTestRecorder("/w")
	r.make(change.Change{Kind: change.Open, Path: "/w/stored", Old: oldFile(1)})
	r.make(change.Change{Kind: change.Open, Path: "/w/emptied", Old: oldFile(1000)})
	r.make(change.Change{Kind: change.Open, Path: "/w/own"})
	r.make(change.Change{Kind: change.Remove, Path: "/w/own", Old: newFile(1000)})
	r.make(change.Change{Kind: change.Remove, Path: "/w2/outside", Old: newFile(1000)})
	r.make(change.Change{Kind: change.Open, Path: "/w/saved", Old: newFile(1)})
	r.make(change.Change{Kind: change.Open, Path: "/w/saved", Old: newFile(2)})
	r.make(change.Change{Kind: change.Remove, Path: "/w/large", Old: oldFile(1000)})
	want := []Look{{Path: "/w/saved", IsRecent: true}, {Path: "/w/large", IsRemoval: true}}
	if !slices.Equal(r.looks, want) {
		t.Errorf("the looks are %v, want %v", r.looks, want)
	}
}

func TestLogsOfOneCommandAreTakenApart(t *testing.T) {
	r := newTestRecorder("/a")
	r.Begin(testCommand, Settings{Folders: []string{"/a"}, Since: time.Now()}, Settings{Folders: []string{"/b"}})
	r.make(change.Change{Kind: change.Remove, Path: "/a/file", Old: oldFile(1)})
	r.make(change.Change{Kind: change.Remove, Path: "/b/file", Old: newFile(1)})
	if want := []Look{{Path: "/b/file", IsRecent: true, IsRemoval: true, Log: 1}}; !slices.Equal(r.looks, want) {
		t.Errorf("the looks are %v, want %v", r.looks, want)
	}
	if got := r.Take(testCommand, 1, time.Now()); len(got) != 1 || got[0].Path != "/b/file" {
		t.Errorf("the second log has %v", got)
	}
	if got := r.End(testCommand); len(got[0]) != 1 || got[0][0].Path != "/a/file" || len(got[1]) != 0 {
		t.Errorf("the logs end with %v", got)
	}
}

func TestTemporaryFilesTakeNoMemory(t *testing.T) {
	r := newTestRecorder("/w")
	for i := range maxEntries + 1 {
		draft := fmt.Sprint("/w/draft", i)
		r.make(change.Change{Kind: change.Open, Path: draft})
		r.make(change.Change{Kind: change.Rename, From: draft, Source: newFile(1), Path: "/w/a", Old: oldFile(1)})
	}
	if got := r.End(testCommand)[0]; len(got) != 1 || got[0].Path != "/w/a" || got[0].IsSubtree {
		t.Errorf("there are %d writes, and the first is %+v", len(got), got[0])
	}
}

func TestTooManyPathsCollapseToTheirFolder(t *testing.T) {
	r := newTestRecorder("/w")
	for i := range 2 * maxEntries {
		r.make(change.Change{Kind: change.MakeSymlink, Path: fmt.Sprint("/w/many/", i)})
	}
	folder := change.File{Exists: true, Mode: fs.ModeDir}
	r.make(change.Change{Kind: change.Rename, From: "/w/many/a", Source: folder, Path: "/w/many/b"})
	got := r.End(testCommand)[0]
	if last := got[len(got)-1]; len(got) > maxEntries || !last.IsSubtree || last.Path != "/w/many" {
		t.Errorf("there are %d writes, and the last is %+v", len(got), last)
	}
}

func TestAFileIsTheCommandsUntilItIsClosedAndUnmapped(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "database")
	f, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	mapping, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	r := newTestRecorder(dir)
	r.make(change.Change{Kind: change.Open, Path: path, Flags: unix.O_RDWR})
	isOpenAfterPolls := func() bool {
		time.Sleep(handOverTime)
		r.pollOpenFiles()
		r.pollOpenFiles()
		return slices.ContainsFunc(r.Take(testCommand, 0, time.Now()), func(w Write) bool { return w.Until.IsZero() })
	}
	if !isOpenAfterPolls() {
		t.Fatal("the open file counts as closed")
	}
	if err := f.Close(); err != nil || !isOpenAfterPolls() {
		t.Fatal("the mapped file counts as closed", err)
	}
	if err := unix.Munmap(mapping); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(10 * time.Second); isOpenAfterPolls(); {
		if time.Now().After(deadline) {
			t.Fatal("the file still counts as open")
		}
	}
}

func BenchmarkRecordANewFile(b *testing.B) {
	const files = 10_000
	paths := make([]string, files)
	for i := range paths {
		paths[i] = fmt.Sprintf("/home/me/project/src/package%d/file%d.go", i/20, i)
	}
	var r *testRecorder
	for i := 0; b.Loop(); i++ {
		if i%files == 0 {
			r = newTestRecorder("/home/me/project")
		}
		r.make(change.Change{Kind: change.MakeNode, Path: paths[i%files]})
	}
}
