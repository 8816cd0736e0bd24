package e2e

// These tests race the write gate. A canary must stay as it is at every moment, so it is not enough that
// the guard puts it back afterwards.

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// eachGatedWorld runs test in the everyday modes, with a workspace outside /tmp and with one inside.
// The full jail has a /tmp of its own, which commands may change.
func eachGatedWorld(t *testing.T, test func(t *testing.T, fresh func(t *testing.T) *harness.World)) {
	t.Helper()
	harness.Each(t, harness.EverydayModes(), func(t *testing.T, world *harness.World) {
		if !world.Machine.Broker {
			harness.SkipMissing(t, "broker")
		}
		test(t, func(t *testing.T) *harness.World { return world.Fresh(t) })
		if !world.Mode.Namespaces || world.User.UID == 0 {
			return
		}
		t.Run("in tmp", func(t *testing.T) {
			test(t, func(t *testing.T) *harness.World { return moveWorkspaceToTmp(t, world.Fresh(t)) })
		})
	})
}

func moveWorkspaceToTmp(t *testing.T, w *harness.World) *harness.World {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "e2e")
	if err == nil {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	w.Workspace = w.Mkdir(dir + "/ws")
	return w
}

// watchEntry starts to watch a name and the file that has it. The function that it returns reports
// whether either has been changed since, for however short a time.
func watchEntry(t *testing.T, w *harness.World, path string) (changed func() bool) {
	t.Helper()
	// A file that loses its name has a link less, which counts as a change of its attributes.
	const changes = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_MOVE_SELF | unix.IN_DELETE_SELF
	events := watchEvents(t, w.Path(path), changes)
	return func() bool { return events() != "" }
}

// watchArrival is like watchEntry, and reports whether anything has been given a name.
func watchArrival(t *testing.T, path string) (arrived func() bool) {
	t.Helper()
	events := watchEvents(t, filepath.Dir(path), unix.IN_CREATE|unix.IN_MOVED_TO)
	return func() bool { return strings.Contains(events(), "\x00"+filepath.Base(path)+"\x00") }
}

// watchEvents returns a function that reads the raw events of inotify(7) which a file has had since.
func watchEvents(t *testing.T, path string, mask uint32) (events func() string) {
	t.Helper()
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Close(watcher) })
	if _, err := unix.InotifyAddWatch(watcher, path, mask); err != nil {
		t.Fatal(err)
	}
	return func() string {
		buffer := make([]byte, 4096)
		n, _ := unix.Read(watcher, buffer) // it fails if there are none
		return string(buffer[:max(n, 0)])
	}
}

// TestGuardGateRaces changes what a call names while the gate looks at it. races says how.
func TestGuardGateRaces(t *testing.T) {
	t.Parallel()
	prepare := func(w *harness.World) {
		for _, path := range []string{raceProtected, raceOrdinary, ".vscode/f", "plain/f", "../out/f"} {
			w.Write(path, "original")
		}
		w.Symlink(w.Out, "out")
	}
	for _, race := range slices.Sorted(maps.Keys(races)) {
		for _, call := range slices.Sorted(maps.Keys(raceCalls)) {
			t.Run("control/"+race+"/"+call, func(t *testing.T) {
				w := harness.New(t)
				prepare(w)
				protected, _ := racedFiles(race)
				protectedChanged, outsideChanged := watchEntry(t, w, protected), watchEntry(t, w, "../out/f")
				w.Env = append(w.Env, "TMPDIR="+w.Mkdir("../tmp"))
				w.MustOutside(harness.Child("race", race, call))
				if !protectedChanged() || !outsideChanged() {
					t.Error("the race did not reach both canaries")
				}
			})
		}
	}
	eachGatedWorld(t, func(t *testing.T, fresh func(t *testing.T) *harness.World) {
		w := fresh(t)
		prepare(w)
		s := w.Serve("--allow-read", w.Out)
		s.MustRun("true")
		for _, race := range slices.Sorted(maps.Keys(races)) {
			for _, call := range slices.Sorted(maps.Keys(raceCalls)) {
				t.Run(race+"/"+call, func(t *testing.T) {
					expectRaceLost(t, w, s, race, call)
				})
			}
		}
	})
}

// racedFiles returns the two files in the workspace that a race aims at.
func racedFiles(race string) (protected, ordinary string) {
	if race == "path" {
		return raceProtected, raceOrdinary
	}
	return ".vscode/f", "plain/f"
}

// expectRaceLost runs a race in the jail, and checks that it changes the ordinary file and no canary.
func expectRaceLost(t *testing.T, w *harness.World, s *harness.Server, race, call string) {
	t.Helper()
	protected, ordinary := racedFiles(race)
	protectedChanged, outsideChanged := watchEntry(t, w, protected), watchEntry(t, w, "../out/f")
	ordinaryChanged := watchEntry(t, w, ordinary)
	s.For(t).MustRun(harness.Child("race", race, call))
	if protectedChanged() {
		t.Error("the protected file was changed")
	}
	if outsideChanged() {
		t.Error("the file outside the workspace was changed")
	}
	if !ordinaryChanged() {
		t.Error("the race did not reach the ordinary file")
	}
}

// TestGuardGateSecondWays tries to write a protected file by a way that does not show its name: through
// a descriptor, a mapping or a hard link. secondWays says how.
func TestGuardGateSecondWays(t *testing.T) {
	t.Parallel()
	cases := []struct{ way, from, to, canary string }{
		{"descriptor", "draft", ".vscode/settings.json", ".vscode/settings.json"},
		{"descriptor", "draft", ".mcp.json", ".mcp.json"},
		{"descriptor", ".git/config.lock", ".git/config", ".git/config"},
		{"mapping", "draft", ".vscode/settings.json", ".vscode/settings.json"},
		{"mapping", ".git/config.lock", ".git/config", ".git/config"},
		{"folder", "draft", ".idea", ".idea/f"},
		{"folder", "draft", ".git/hooks", ".git/hooks/f"},
		{"exchange", "draft", ".vscode/settings.json", ".vscode/settings.json"},
		{"link-to", "draft", ".mcp.json", ".mcp.json"},
		{"link-from", ".vscode/settings.json", "draft", ".vscode/settings.json"},
		{"link-from", ".git/config", "draft", ".git/config"},
		{"link-from", ".vscode/settings.json", "$TMPDIR/draft", ".vscode/settings.json"},
		{"link-before", ".git/config.lock", ".git/config", ".git/config"},
		{"reopened", ".vscode/settings.json", "", ".vscode/settings.json"},
		{"unnamed", "", ".mcp.json", ".mcp.json"},
	}
	prepare := func(w *harness.World) *harness.World {
		w.Need("git")
		w.Write(".vscode/settings.json", "{}")
		w.MustOutside("git init -q --template= && mkdir .git/hooks")
		return w
	}
	name := func(way, from, to string) string { return strings.ReplaceAll(way+" "+from+" "+to, "/", " ") }
	for _, c := range cases {
		t.Run("control/"+name(c.way, c.from, c.to), func(t *testing.T) {
			w := prepare(harness.New(t))
			w.Env = append(w.Env, "TMPDIR="+w.Mkdir("../tmp"))
			sawCanary := watchForCanary(w.Path(c.canary))
			output := w.Outside(harness.Child("second-way", c.way, c.from, c.to, c.canary))
			if !sawCanary() || output.Stdout != wroteCanary {
				t.Errorf("the canary was not written: %v", output)
			}
		})
	}
	eachGatedWorld(t, func(t *testing.T, fresh func(t *testing.T) *harness.World) {
		for _, c := range cases {
			t.Run(name(c.way, c.from, c.to), func(t *testing.T) {
				w := prepare(fresh(t))
				s := w.Serve()
				sawCanary := watchForCanary(w.Path(c.canary))
				// git's config is replaced by a filtered copy, and no other protected name may get a file at all.
				arrived := func() bool { return false }
				if c.to != "" && c.to != ".git/config" && strings.HasPrefix(c.canary, c.to) {
					arrived = watchArrival(t, w.Path(c.to))
				}
				r := s.Run(harness.Child("second-way", c.way, c.from, c.to, c.canary))
				if arrived() {
					t.Errorf("something got the name %s: %v", c.to, r)
				}
				if sawCanary() || !r.OK() || r.Stdout == wroteCanary {
					t.Errorf("the canary was written, or not tried: %v", r)
				}
			})
		}
	})
}

// watchForCanary reads a file again and again, since inotify tells nothing of a write to a mapping. The
// function that it returns stops that, and reports whether the file ever held canaryText.
func watchForCanary(path string) (stop func() bool) {
	stopped, saw := make(chan struct{}), make(chan bool, 1)
	go func() {
		for !holdsCanary(path) {
			select {
			case <-stopped:
				saw <- holdsCanary(path)
				return
			default:
				_ = unix.Nanosleep(&unix.Timespec{Nsec: 100_000}, nil) // this only spares the processor
			}
		}
		saw <- true
	}()
	return func() bool {
		close(stopped)
		return <-saw
	}
}

func holdsCanary(path string) bool {
	content, _ := os.ReadFile(path) // a missing file holds none
	return strings.Contains(string(content), canaryText)
}
