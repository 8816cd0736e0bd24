package held

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/termjail/termjail/internal/base/paths"
)

// A fixture is a guard's state folder and a workspace.
type fixture struct {
	t     *testing.T
	state *os.Root
	dir   string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	state, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = state.Close() })
	return fixture{t: t, state: state, dir: paths.Real(t.TempDir())}
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) path(name string) string { return filepath.Join(f.dir, name) }

// save holds a change, and returns it as it is loaded.
func (f fixture) save(files ...File) Change {
	f.t.Helper()
	id, err := Save(f.state, files)
	f.must(err)
	c, err := Load(f.state, id)
	f.must(err)
	return c
}

func (f fixture) setAge(name string, age time.Duration) {
	f.t.Helper()
	then := time.Now().Add(-age)
	f.must(f.state.Chtimes(name, then, then))
}

func (f fixture) ids() (ids []string) {
	for _, s := range List(f.state) {
		ids = append(ids, s.ID)
	}
	return ids
}

func sameFile(a, b File) bool {
	samePaths := a.Path == b.Path && a.Index == b.Index && a.Tracked == b.Tracked
	return samePaths && a.Base.Equal(b.Base) && a.Wanted.Equal(b.Wanted)
}

func TestAChangeIsLoadedAsItWasSavedOrNotAtAll(t *testing.T) {
	f := newFixture(t)
	versions := rapid.Ptr(rapid.Custom(func(t *rapid.T) Version {
		modes := []fs.FileMode{0, 0o644, 0o755, fs.ModeSetuid | 0o755, fs.ModeSymlink | 0o777}
		data := rapid.SliceOf(rapid.Byte()).Draw(t, "data")
		return Version{Mode: rapid.SampledFrom(modes).Draw(t, "mode"), Data: data}
	}), true)
	files := rapid.Custom(func(t *rapid.T) File {
		name := rapid.SliceOf(rapid.SampledFrom([]byte("a \n\"\xff\x1b"))).Draw(t, "name")
		return File{
			Path: f.path("x" + string(name)), Base: versions.Draw(t, "base"), Wanted: versions.Draw(t, "wanted"),
			Index: rapid.String().Draw(t, "index"), Tracked: string(name),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		saved := rapid.SliceOfNDistinct(files, 1, 5, func(f File) string { return f.Path }).Draw(t, "files")
		c := f.save(saved...)
		if !slices.EqualFunc(c.Files, saved, sameFile) {
			t.Fatalf("loaded %+v", c.Files)
		}

		name := path.Join(folder, c.ID)
		stored, err := f.state.ReadFile(name)
		f.must(err)
		at := rapid.IntRange(0, len(stored)-1).Draw(t, "damage")
		if isContent := at > bytes.IndexByte(stored, '\n'); isContent && rapid.Bool().Draw(t, "flips") {
			stored[at]++
		} else {
			stored = stored[:at]
		}
		f.must(f.state.WriteFile(name, stored, 0o600))
		if _, err := Load(f.state, c.ID); !errors.Is(err, ErrDamaged) {
			t.Fatalf("a damaged change gives %v", err)
		}
		f.must(Remove(f.state, c.ID))
	})
}

func TestSaveRefusesWhatCouldNotBeApplied(t *testing.T) {
	f := newFixture(t)
	file := File{Path: f.path("a"), Wanted: &Version{Mode: 0o644}}
	for name, files := range map[string][]File{
		"no files":        nil,
		"a relative path": {{Path: "a", Wanted: &Version{Mode: 0o644}}},
		"an unclean path": {{Path: f.dir + "/../a", Wanted: &Version{Mode: 0o644}}},
		"a path twice":    {file, file},
		"too much":        {{Path: file.Path, Wanted: &Version{Data: make([]byte, MaxSize)}}},
	} {
		if id, err := Save(f.state, files); err == nil {
			t.Errorf("a change with %s is held as %s", name, id)
		}
	}
}

func TestAnIDNamesNoOtherFile(t *testing.T) {
	f := newFixture(t)
	f.save(File{Path: f.path("a"), Wanted: &Version{Mode: 0o644}})
	f.must(f.state.WriteFile("other", nil, 0o600))
	f.must(Remove(f.state, "../other"))
	if _, err := Load(f.state, "../other"); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
	_, err := f.state.Stat("other")
	f.must(err)
}

func TestChangesExpireAndWhatIsAsideDoesNot(t *testing.T) {
	f := newFixture(t)
	f.must(f.state.MkdirAll("aside/old", 0o700))
	f.setAge("aside/old", 2*Lifetime)
	file := File{Path: f.path("a"), Wanted: &Version{Mode: 0o644}}
	expired, waiting := f.save(file), f.save(file)
	f.setAge(path.Join(folder, expired.ID), Lifetime+time.Hour)
	f.setAge(path.Join(folder, waiting.ID), Lifetime-time.Hour)

	if _, err := Load(f.state, expired.ID); !errors.Is(err, fs.ErrNotExist) {
		t.Error("loading an expired change gives", err)
	}
	if got := f.ids(); !slices.Equal(got, []string{waiting.ID}) {
		t.Error("listed:", got)
	}
	if _, err := f.state.Stat(path.Join(folder, expired.ID)); err == nil {
		t.Error("the expired change still takes room")
	}
	_, err := f.state.Stat("aside/old")
	f.must(err)
}

func TestTheOldestChangesMakeRoom(t *testing.T) {
	for name, c := range map[string]struct {
		count int
		size  int64
	}{"too many": {maxChanges, 1 << 10}, "too large": {4, maxTotalSize / 4}} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			file := File{Path: f.path("a"), Wanted: &Version{Mode: 0o644}}
			var ids []string
			for i := range c.count {
				id := f.save(file).ID
				f.must(os.Truncate(filepath.Join(f.state.Name(), folder, id), c.size))
				f.setAge(path.Join(folder, id), time.Duration(c.count-i)*time.Minute)
				ids = append(ids, id)
			}
			want := slices.Concat(ids[1:], []string{f.save(file).ID})
			if got := f.ids(); !slices.Equal(got, want) {
				t.Errorf("%d changes wait, from %s; want %d, from %s", len(got), got[0], len(want), want[0])
			}
		})
	}
}
