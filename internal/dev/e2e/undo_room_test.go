package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
	"github.com/termjail/termjail/internal/undo"
)

// incompressible returns bytes that take their full size in any store. Each seed gives others.
func incompressible(seed byte, size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content) // it never fails
	return string(content)
}

// undoStoresOf returns the undo stores of all workspaces that share the world's state.
func undoStoresOf(w *harness.World) []string {
	return must(filepath.Glob(filepath.Join(w.State, "state", "*", "undo-v2")))
}

// historyHolds reports whether a step in any of the world's stores can give the content back.
func historyHolds(w *harness.World, content string) bool {
	return slices.ContainsFunc(undoStoresOf(w), func(store string) bool {
		return undo.CanRestore(filepath.Dir(store), []byte(content))
	})
}

// bytesBelow adds up the sizes of the files in a folder. A missing folder has none.
func bytesBelow(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return total
}

// identityOf returns what os.SameFile compares. Windows reads that on first use, so it is used once here.
func identityOf(w *harness.World, name string) fs.FileInfo {
	info := must(os.Stat(w.Path(name)))
	os.SameFile(info, info)
	return info
}

func TestUndoOfAFileOf101MB(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("export.csv", strings.Repeat("1,2,3,4\n", 101<<20/8))
	w.Write("data.csv", "small\n")
	s, before := w.Serve(), listingOf(w)
	for _, command := range []string{"mv export.csv data.csv", "rm export.csv"} {
		r := s.Call("run_command", harness.Args{Command: command, WaitSecs: 50})
		if !r.OK() || len(changesOf(r).NotUndoable) > 0 {
			t.Error(r)
		}
		undoClient{w: w, server: s}.expectUndone(t, selection{})
		expectListing(t, w, before)
	}
}

func TestUndoOfARenameRenames(t *testing.T) {
	t.Parallel()
	// The file is over the cap, so only a rename can bring it back. Beside it lie the other files.
	cases := map[string]struct {
		file, command string
		others        []string
	}{
		"a file":              {"export.csv", "mv export.csv data.csv", nil},
		"over a small file":   {"export.csv", "mv export.csv data.csv", []string{"data.csv"}},
		"into a new folder":   {"export.csv", "mkdir -p new/in; mv export.csv new/in", nil},
		"out of a folder":     {"old/export.csv", "mv old/export.csv .; rm -r old", []string{"old/small"}},
		"name used again":     {"export.csv", "mv export.csv export.old; echo new >export.csv", nil},
		"a swap":              {"a", "mv a spare; mv b a; mv spare b", []string{"b"}},
		"a folder":            {"assets/in/film", "mv assets media", []string{"assets/small"}},
		"a folder and a file": {"assets/film", "mv assets media; echo new >media/small", []string{"assets/small"}},
		"a plain vendor":      {"vendor/lib/large", "mv vendor third_party", []string{"vendor/small"}},
		"Go's vendor":         {"vendor/lib/large", "mv vendor third_party", []string{"vendor/modules.txt", "go.mod"}},
		"node_modules":        {"node_modules/a/large", "mv node_modules old_modules", []string{"package.json"}},
		"to node_modules":     {"lib/a/large", "mv lib node_modules", []string{"package.json", "lib/small"}},
		"a whole project":     {"app/node_modules/a/large", "mv app web", []string{"app/package.json"}},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Write(test.file, incompressible(1, 3<<20))
			for _, other := range test.others {
				w.Write(other, "content of "+other)
			}
			s, before, identity := w.Serve("--undo-size", "2M"), listingOf(w), identityOf(w, test.file)
			c := undoClient{w: w, server: s}
			if r := s.Run(test.command); !r.OK() || len(changesOf(r).NotUndoable) > 0 {
				t.Error(r)
			}
			after := listingOf(w)
			c.expectUndone(t, selection{})
			expectListing(t, w, before)
			if !os.SameFile(identity, identityOf(w, test.file)) {
				t.Errorf("%s came back as a copy", test.file)
			}
			c.expectUndone(t, selection{})
			expectListing(t, w, after)
		})
	}
}

func TestUndoStoresWhatItRemovesEvenOverTheCap(t *testing.T) {
	t.Parallel()
	large := incompressible(1, 3<<20)
	// The user writes the large content to replaced, if the case names one.
	cases := map[string]struct{ command, replaced string }{
		"a new file":             {"cat ../out/large >new", ""},
		"a file that grew":       {"cat ../out/large >small", ""},
		"the user's replacement": {"echo command >small", "small"},
		"the user's new file":    {"rm small", "small"},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Write("small", "original\n")
			w.Write(filepath.Join(w.Out, "large"), large)
			s, before := w.Serve("--undo-size", "2M", "--allow-read", w.Out), listingOf(w)
			c := undoClient{w: w, server: s}
			id := runAsStep(t, s, test.command)
			if test.replaced != "" {
				w.Write(test.replaced, large)
				c.expectRefused(t, selection{}, test.replaced)
			}
			after := listingOf(w)
			c.expectUndone(t, selection{ID: id, Force: test.replaced != ""})
			expectListing(t, w, before)
			if !historyHolds(w, large) {
				t.Error("the store lacks the file that the undo removed")
			}
			s.MustRun("true")
			c.expectUndone(t, selection{})
			expectListing(t, w, after)
		})
	}
}

func TestDependencyFoldersNeedEvidence(t *testing.T) {
	t.Parallel()
	const signature = "Signature: 8a477f597d28d172789f06886806bc55\n"
	type files map[string]string
	cases := map[string]struct {
		folder     string
		files      files
		dependency bool
	}{
		"contracts":          {"docs/vendor", nil, false},
		"Go's vendor":        {"vendor", files{"vendor/modules.txt": "# a.b v1.0.0\n", "go.mod": "module m\n"}, true},
		"node_modules alone": {"node_modules", nil, false},
		"npm's folder":       {"node_modules", files{"package.json": "{}\n"}, true},
		"a false tag":        {"notes", files{"notes/CACHEDIR.TAG": "to do\n"}, false},
		"a signed tag":       {"target", files{"target/CACHEDIR.TAG": signature}, true},
		"a stray pyvenv.cfg": {"project", files{"project/pyvenv.cfg": "", "project/main.py": ""}, false},
		"a venv": {"env", files{
			"env/pyvenv.cfg":                        "home = /usr/bin\nversion = 3.11.2\n",
			"env/bin/activate":                      "",
			"env/bin/python":                        "",
			"env/lib/python3.11/site-packages/a.py": "",
		}, true},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Write(test.folder+"/lib/file", "content\n")
			for name, content := range test.files {
				w.Write(name, content)
			}
			s, before := w.Serve(), listingOf(w)
			r := s.Run("rm -r " + test.folder)
			if slices.Contains(changesOf(r).NotUndoable, test.folder) != test.dependency {
				t.Fatal(r)
			}
			if !test.dependency {
				undoClient{w: w, server: s}.expectUndone(t, selection{})
				expectListing(t, w, before)
			}
		})
	}
}

func TestBareUndoSaysThatTheLastChangeCannotBeUndone(t *testing.T) {
	t.Parallel()
	const overwrite = `{"path":"large","content":"x","overwrite":true}`
	cases := map[string]expectedCall{
		"a dependency folder": expectedRun("rm -r node_modules", succeeded+"cannot be undone.*"),
		"a dependency's file": expectedRun("echo new >node_modules/a/index.js", succeeded),
		"a file over the cap": expectedRun(": >large", succeeded+"cannot be undone.*"),
		"a file tool":         {"write_file", overwrite, ".*cannot be undone.*"},
	}
	for name, last := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Write("package.json", "{}\n")
			w.Write("node_modules/a/index.js", "old\n")
			w.Write("large", incompressible(1, 3<<20))
			s := w.Serve("--undo-size", "2M")
			c := undoClient{w: w, server: s}
			expectCalls(t, s, expectedCall{"write_file", `{"path":"report.md","content":"report"}`, "Created.*"}, last)
			c.expectError(t, selection{}, "he last change cannot be undone")
			undoClient{w: w, flags: []string{"--undo-size", "2M"}}.expectError(t, selection{}, "cannot be undone")
			c.expectUndone(t, selection{ID: "1"})
			if w.Exists("report.md") {
				t.Error("control: the earlier step cannot be undone by its id")
			}
		})
	}
}

func writeSources(w *harness.World) {
	for i := range 30 {
		w.Write(fmt.Sprintf("src/%d.c", i), strings.Repeat(fmt.Sprintf("int a%d;\n", i), 1000))
	}
}

func TestUndoStoresSmallFilesFirst(t *testing.T) {
	t.Parallel()
	// One folder of media sorts before src, and one after it.
	for _, media := range []string{"assets", "videos"} {
		t.Run(media, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			for i := range byte(30) {
				w.Write(fmt.Sprintf("%s/%d.mp4", media, i), incompressible(i, 200<<10))
			}
			writeSources(w)
			s, before := w.Serve("--undo-size", "4M"), listingOf(w)
			id := runAsStep(t, s, "rm -r src")
			runAsStep(t, s, "echo x >note")
			undoClient{w: w, server: s}.expectUndone(t, selection{ID: id})
			w.MustOutside("rm note")
			expectListing(t, w, before)
		})
	}
}

func TestPollingAJobCostsNoHistory(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	writeSources(w)
	w.Write("log", incompressible(1, 1<<20))
	s, sources := w.Serve("--undo-size", "8M"), describeFolder(w.Path("src"))
	id := runAsStep(t, s, "rm -r src")
	job, waitForMore := startLogging(t, w, s)
	for range 39 {
		waitForMore()
		if r := s.Call("read_job", jobArgs{Job: job, WaitSecs: 0.01}); r.Status != "running" {
			t.Fatal(r)
		}
	}
	undoClient{w: w, server: s}.expectUndone(t, selection{ID: id})
	if describeFolder(w.Path("src")) != sources {
		t.Error("src is not back")
	}
}

// A storedProject is one of several workspaces that share a state folder.
// Its step 1 has removed a file of 2 MiB.
type storedProject struct {
	undoClient
	store, content string
}

func newStoredProject(t *testing.T, shared *harness.World, seed byte) storedProject {
	t.Helper()
	w, known := shared.For(t), undoStoresOf(shared)
	w.Workspace = w.Mkdir(filepath.Join(w.Root, fmt.Sprint("project", seed)))
	content := incompressible(seed, 2<<20)
	w.Write("file", content)
	s := w.Serve()
	runAsStep(t, s, "rm file")
	added := slices.DeleteFunc(undoStoresOf(w), func(store string) bool { return slices.Contains(known, store) })
	if len(added) != 1 {
		t.Fatalf("the workspace should have one new store, and has %q", added)
	}
	return storedProject{undoClient{w: w, server: s}, added[0], content}
}

func (p storedProject) hasContentOnDisk() bool { return bytesBelow(p.store) >= int64(len(p.content)) }

func TestUndoStoresShareATotalCap(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	running := newStoredProject(t, w, 0)
	var idle []storedProject
	for seed := range byte(3) {
		p := newStoredProject(t, w, seed+1)
		p.server.Stop()
		idle = append(idle, p)
	}
	usedAgain, longestUnused, newest := idle[0], idle[1], idle[2]
	s := usedAgain.w.Serve()
	runAsStep(t, s, "echo x >note")
	s.Stop()

	// The four stores hold 8 MiB, so one has to go.
	s = w.Serve("--undo-total-size", "7M")
	s.MustRun("true")
	harness.Eventually(t, "the longest unused store is gone", func() bool { return !longestUnused.hasContentOnDisk() })
	s.Stop()
	if !historyHolds(w, usedAgain.content) || !historyHolds(w, newest.content) {
		t.Error("more stores were removed than the cap demands")
	}

	// A store in use stays, whatever the cap.
	s = w.Serve("--undo-total-size", "1M")
	s.MustRun("true")
	harness.Eventually(t, "the idle stores are gone", func() bool {
		return !slices.ContainsFunc(idle, storedProject.hasContentOnDisk)
	})
	s.Stop()
	running.expectUndone(t, selection{})
	expectContent(t, running.w, "file", running.content)
}

func TestTotalCapSparesWhatAnUndoStoredOverTheCap(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	other := w.For(t)
	other.Workspace = w.Mkdir(filepath.Join(w.Root, "other"))
	control := newStoredProject(t, w, 0)
	control.server.Stop()

	large := incompressible(1, 3<<20)
	s := w.Serve("--undo-size", "2M")
	runAsStep(t, s, "echo command >file")
	w.Write("file", large)
	undoClient{w: w, server: s}.expectUndone(t, selection{Force: true})
	s.Stop()

	s = other.Serve("--undo-total-size", "1M")
	s.MustRun("true")
	s.Stop()
	if control.hasContentOnDisk() || !historyHolds(w, large) {
		t.Errorf("the other store is kept: %t; the only copy is kept: %t", control.hasContentOnDisk(),
			historyHolds(w, large))
	}
}

// backdate sets the modification time of a file, or of a folder and all within it.
func backdate(t *testing.T, root string, days int) {
	t.Helper()
	then := time.Now().AddDate(0, 0, -days)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, then, then)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestUndoStepsExpire(t *testing.T) {
	t.Parallel()
	p := newStoredProject(t, harness.New(t), 1)
	p.w.Write("recent", "recent\n")
	runAsStep(t, p.server, "rm recent")
	p.server.Stop()
	if !historyHolds(p.w, p.content) {
		t.Fatal("control: the store lacks the file before its step has expired")
	}
	backdate(t, filepath.Join(p.store, "steps", "1"), 31)
	backdate(t, filepath.Join(p.store, "steps", "2"), 29)

	p.server = p.w.Serve()
	p.server.MustRun("true")
	harness.Eventually(t, "the expired content is gone", func() bool { return !p.hasContentOnDisk() })
	if historyHolds(p.w, p.content) {
		t.Error("the history still claims the expired content")
	}
	expectNoPhrases(t, p.history(selection{}).Text, "step 1,")
	p.expectError(t, selection{ID: "1"}, "there is no step")
	p.expectUndone(t, selection{ID: "2"})
	expectEntries(t, p.w.Workspace, "recent")
}

func TestUndoStoreOfADeletedWorkspaceExpires(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	old, recent := newStoredProject(t, w, 1), newStoredProject(t, w, 2)
	old.server.Stop()
	recent.server.Stop()
	if err := os.RemoveAll(old.w.Workspace); err != nil {
		t.Fatal(err)
	}
	backdate(t, old.store, 31)
	backdate(t, recent.store, 29)

	s := w.Serve()
	s.MustRun("true")
	harness.Eventually(t, "the expired store is gone", func() bool { return !old.hasContentOnDisk() })
	s.Stop()
	undoClient{w: recent.w}.expectUndone(t, selection{})
	expectContent(t, recent.w, "file", recent.content)
}
