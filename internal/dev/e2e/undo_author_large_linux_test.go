package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// These tests have a command remove files that do not fit in the undo store.

// keptFiles lists the files that undo keeps whole.
func keptFiles(w *harness.World) (kept []string) {
	for _, store := range undoStoresOf(w) {
		found, _ := filepath.Glob(filepath.Join(store, "kept", "*"))
		kept = append(kept, found...)
	}
	return kept
}

func TestUndoBringsBackARemovedFileOfAnySize(t *testing.T) {
	t.Parallel()
	commands := map[string]string{
		"removed":             "rm data/large",
		"with its folder":     "rm -r data",
		"replaced":            "echo small >new && mv new data/large",
		"renamed and removed": "mv data/large other && rm other",
		"compressed":          "gzip data/large",
	}
	for name, command := range commands {
		t.Run(name, func(t *testing.T) {
			eachGatedMode(t, func(t *testing.T, w *harness.World) {
				w.Need("gzip")
				w.Write("data/large", incompressible(1, 3<<20))
				before, identity := describeFolder(w.Workspace), identityOf(w, "data/large")
				s := w.Serve("--undo-size", "2M")
				r := s.Run(command)
				if len(changesOf(r).NotUndoable) > 0 || !r.Noted("data/large is kept for undo") {
					t.Error(r)
				}
				s.Stop()
				undoClient{w: w, flags: []string{"--undo-size", "2M"}}.expectUndone(t, selection{})
				expectWorkspace(t, w, before)
				if !os.SameFile(identity, identityOf(w, "data/large")) || len(keptFiles(w)) > 0 {
					t.Errorf("the file was copied, or is still kept as %q", keptFiles(w))
				}
			})
		})
	}
}

func TestUndoBringsBackALargeFileThatTheUserHasJustSaved(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve("--undo-size", "2M")
		command := beginPaused(t, w, s, "one", "true", "rm removed; : >emptied")
		w.Write("removed", incompressible(1, 3<<20))
		w.Write("emptied", incompressible(2, 3<<20))
		expectChanges(t, command.finish(t), "[] [emptied] [removed]")
		mustUndo(t, s, undoArgs{})
		if w.Read("removed") != incompressible(1, 3<<20) || w.Read("emptied") != incompressible(2, 3<<20) {
			t.Error("the files have other contents")
		}
	})
}

func TestUndoKeepsNoFileThatItDoesNotNeed(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		w.Write("stored", incompressible(1, 2<<20))
		w.Write("package.json", "{}")
		w.Write("node_modules/a/binary", incompressible(2, 2<<20))
		s := w.Serve()
		r := s.Run("cp stored own && rm -r own stored node_modules")
		if kept := keptFiles(w); len(kept) > 0 || r.Noted("is kept") {
			t.Errorf("%q is kept: %v", kept, r)
		}
		mustUndo(t, s, undoArgs{})
		if w.Read("stored") != incompressible(1, 2<<20) {
			t.Error("the stored file has another content")
		}
	})
}

func TestKeptFilesGiveWayToNewerOnes(t *testing.T) {
	eachGatedMode(t, func(t *testing.T, w *harness.World) {
		names := []string{"a", "b", "c"}
		for i, name := range names {
			w.Write(name, incompressible(byte(i), 3<<20))
		}
		s := w.Serve("--undo-size", "2M", "--undo-total-size", "4M")
		for _, name := range names {
			runAsStep(t, s, "rm "+name)
		}
		c := undoClient{w: w, server: s}
		c.expectRefused(t, selection{ID: "1"}, "not stored: a")
		c.expectUndone(t, selection{Since: "2"})
		expectEntries(t, w.Workspace, "b", "c")
	})
}
