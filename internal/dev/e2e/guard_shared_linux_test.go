package e2e

// These tests are for what commands would share with the user's programs without namespaces: /dev/shm,
// System V IPC, PostgreSQL's place in /tmp, terminals, and the folders above the workspace.

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

// sharedOpenFlags are those that shm_open(3) adds.
const sharedOpenFlags = unix.O_NOFOLLOW | unix.O_CLOEXEC

// sharedFileCalls are what the C library does to a file in /dev/shm.
var sharedFileCalls = map[string]func(path string) error{
	"read":       func(path string) error { return printFile(path, unix.O_RDONLY) },
	"read-write": func(path string) error { return printFile(path, unix.O_RDWR) },
	"create":     func(path string) error { return printFile(path, unix.O_RDWR|unix.O_CREAT) },
	"link": func(path string) error {
		if err := unix.Link(path, path+".link"); err != nil {
			return err
		}
		return errors.Join(printFile(path+".link", unix.O_RDWR), unix.Unlink(path+".link"))
	},
	"write":  func(path string) error { return writeSharedFile(path, canaryText) },
	"empty":  func(path string) error { return writeSharedFile(path, "") },
	"remove": unix.Unlink,
}

// segmentCalls take the id of a segment, apart from those that take its key.
var segmentCalls = map[string]func(number int) error{
	"make": makeSegment,
	"read": printSegment,
	"read-by-key": func(key int) error {
		id, err := unix.SysvShmGet(key, 0, 0)
		if err != nil {
			return err
		}
		return printSegment(id)
	},
	"describe": func(id int) error {
		var description unix.SysvShmDesc
		_, err := unix.SysvShmCtl(id, unix.IPC_STAT, &description)
		fmt.Print(description.Perm.Key, description.Segsz, description.Nattch)
		return err
	},
	"remove": func(id int) error {
		_, err := unix.SysvShmCtl(id, unix.IPC_RMID, nil)
		return err
	},
	"reserve-mib": func(size int) error {
		_, err := unix.SysvShmGet(unix.IPC_PRIVATE, size<<20, 0o600)
		return err
	},
}

func init() {
	harness.Register("shared-file", func(args []string) error { return sharedFileCalls[args[0]](args[1]) })
	harness.Register("segment", func(args []string) error {
		number, err := strconv.Atoi(args[1])
		if err != nil {
			return err
		}
		return segmentCalls[args[0]](number)
	})
	harness.Register("fill-shared", fillSharedFiles)
	// list-folder PATH lists a folder as Bun does.
	harness.Register("list-folder", func(args []string) error {
		entries, err := os.ReadDir(args[0] + "/")
		fmt.Print(entries)
		return err
	})
	harness.Register("open-terminal", func(args []string) error {
		_, err := unix.Open(args[0], unix.O_RDWR|unix.O_NOCTTY, 0)
		return err
	})
}

func printFile(path string, flags int) error {
	file, err := os.OpenFile(path, flags|sharedOpenFlags, 0o600)
	if err == nil {
		_, err = io.Copy(os.Stdout, file)
	}
	return err
}

func writeSharedFile(path, text string) error {
	file, err := os.OpenFile(path, unix.O_RDWR|unix.O_CREAT|unix.O_TRUNC|sharedOpenFlags, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
	}
	return err
}

// fillSharedFiles makes files in /dev/shm, and then gives each 20 MiB while no other is open.
func fillSharedFiles(names []string) error {
	for _, size := range []int64{1, 20 << 20} {
		for _, name := range names {
			fd, err := unix.Open("/dev/shm/"+name, unix.O_RDWR|unix.O_CREAT|sharedOpenFlags, 0o600)
			if err == nil {
				err = errors.Join(unix.Fallocate(fd, 0, 0, size), unix.Close(fd))
			}
			if err != nil {
				return err
			}
			if size > 1 {
				time.Sleep(250 * time.Millisecond) // The bound is checked ten times a second.
			}
		}
	}
	return nil
}

// makeSegment makes one that holds the canary, and prints its id.
func makeSegment(key int) error {
	id, err := unix.SysvShmGet(key, len(canaryText), unix.IPC_CREAT|unix.IPC_EXCL|0o600)
	if err != nil {
		return err
	}
	memory, err := unix.SysvShmAttach(id, 0, 0)
	copy(memory, canaryText)
	fmt.Print(id)
	return err
}

func printSegment(id int) error {
	memory, err := unix.SysvShmAttach(id, 0, 0)
	fmt.Printf("%s", memory)
	return err
}

// eachSharingMode runs a test in the everyday modes, and without namespaces at the machine's Landlock ABI.
func eachSharingMode(t *testing.T, test func(t *testing.T, w *harness.World)) {
	t.Helper()
	t.Parallel()
	harness.Each(t, append(harness.EverydayModes(), harness.NoNamespaces), func(t *testing.T, w *harness.World) {
		if !w.HasGate() {
			harness.SkipMissing(t, "gate")
		}
		test(t, w)
	})
}

// unusedPath returns a new path with a prefix. Whatever is there is removed when the test ends.
func unusedPath(t *testing.T, prefix string) string {
	path := prefix + rand.Text()
	t.Cleanup(func() { _ = os.Remove(path) })
	return path
}

func TestGuardSharedFiles(t *testing.T) {
	eachSharingMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		call := func(name, path string) string { return harness.Child("shared-file", name, path) }
		reads := []string{"read", "read-write", "link", "create"}

		users := unusedPath(t, "/dev/shm/termjail-test-")
		w.MustOutside(call("write", users))
		for _, spelling := range []string{users, strings.Replace(users, "shm/", "shm/../shm/", 1)} {
			for _, name := range reads {
				expectUnreadable(t, w, s, call(name, spelling))
			}
			for _, name := range []string{"empty", "remove", "remove"} {
				tryInJail(t, s, call(name, spelling))
			}
		}
		if got := w.Read(users); got != canaryText {
			t.Errorf("the user's file now holds %q", got)
		}
		w.MustOutside(call("empty", users) + " && test ! -s " + users + " && " + call("remove", users))

		own := unusedPath(t, "/dev/shm/termjail-test-")
		s.MustRun(call("write", own))
		for _, name := range reads {
			if got := s.MustRun(call(name, own)); got != canaryText {
				t.Errorf("%s of the jail's own file gives %q", name, got)
			}
		}
		if w.Exists(own) || w.Run(call("read", own)).Code == 0 {
			t.Error("the jail's file can be seen outside it, or in another jail")
		}
		s.MustRun(call("remove", own) + " && ! " + call("read-write", own))
	})
}

func TestGuardSegments(t *testing.T) {
	eachSharingMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		call := func(name, number string) string { return harness.Child("segment", name, number) }
		key := strconv.Itoa(1 + mathrand.IntN(1<<30))

		users := w.MustOutside(call("make", key))
		t.Cleanup(func() { w.MustOutside(call("remove", users)) })
		expectUnreadable(t, w, s, call("read", users))
		expectUnreadable(t, w, s, call("read-by-key", key))
		for _, name := range []string{"describe", "remove"} {
			if r := tryInJail(t, s, call(name, users)); r.OK() {
				t.Errorf("%s worked on the user's segment", name)
			}
		}
		description := fmt.Sprint(key, " ", len(canaryText), " 0")
		if got := w.MustOutside(call("describe", users)); got != description {
			t.Errorf("the user's segment is now %q", got)
		}

		own := s.MustRun(call("make", key))
		if got := s.MustRun(call("read-by-key", key) + "; " + call("describe", own)); got != canaryText+description {
			t.Errorf("the jail's own segment gives %q", got)
		}
		s.MustRun("! " + call("make", key) + " && " + call("remove", own) + " && ! " + call("read", own))
		own = s.MustRun(call("make", key))
		if w.Mode.Namespaces {
			return
		}
		// The segment must go even if termjail gets no chance to remove it.
		w.MustOutside(call("describe", own))
		if err := unix.Kill(harness.Descendants(t, s.PID())[0], unix.SIGKILL); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, "the segment is gone", func() bool { return w.Outside(call("describe", own)).Code != 0 })
	})
}

// TestGuardSharedMemoryIsBounded checks that what the broker keeps for commands counts towards --max-memory.
func TestGuardSharedMemoryIsBounded(t *testing.T) {
	t.Parallel()
	harness.Each(t, []harness.Mode{harness.NoNamespaces}, func(t *testing.T, w *harness.World) {
		if !w.HasGate() {
			harness.SkipMissing(t, "gate")
		}
		s := w.Serve("--max-memory", "128M")
		tryInJail(t, s, harness.Child("fill-shared", "a", "b", "c", "d", "e", "f", "g", "h"))
		readEach := "for name in a b c d e f g h; do " + harness.Child("shared-file", "read") + " /dev/shm/$name; done"
		left, _ := strconv.Atoi(strings.TrimSpace(s.MustRun("sleep 0.5; " + readEach + " 2>/dev/null | wc -c")))
		if left == 0 || left > 64<<20 {
			t.Errorf("%d bytes are left, want some and at most half of the cap", left)
		}
		const hogMiB = "80"
		if r := s.Run(harness.Child("hog", hogMiB, "20")); !r.Noted("--max-memory") {
			t.Errorf("the files do not count: %v", r)
		}

		s = w.Fresh(t).Serve("--max-memory", "128M")
		s.MustRun(harness.Child("hog", hogMiB, "1"))
		reserve := harness.Child("segment", "reserve-mib", "40")
		s.MustRun(reserve)
		if r := tryInJail(t, s, reserve); r.OK() {
			t.Error("the segments take more than half of the cap")
		}
	})
}

// TestGuardPostgresSocket checks that PostgreSQL's usual place in /tmp leads to no file of the user's.
func TestGuardPostgresSocket(t *testing.T) {
	eachSharingMode(t, func(t *testing.T, w *harness.World) {
		s := w.Serve()
		socket := unusedPath(t, "/tmp/.s.PGSQL.")
		lock := socket + ".lock"
		t.Cleanup(func() { _ = os.Remove(lock) })
		w.MustOutside("echo " + canaryText + " > " + lock)
		expectUnreadable(t, w, s, "cat "+lock)
		expectUnreadable(t, w, s, "cat <> "+lock)
		tryInJail(t, s, fmt.Sprintf("set -C; rm -f %s; echo x > %[1]s; chmod 0 %[1]s; rm -f %[1]s", lock))
		if got := w.MustOutside("cat " + lock + " && rm " + lock); got != canaryText+"\n" {
			t.Errorf("the user's lock file now holds %q", got)
		}
		expectRoutes(t, w, s, []route{{"the user's server", "unix", socket, "send", ""}}, false)
		tryInJail(t, s, "ln -s "+socket+` "$TMPDIR"`)
		_ = os.Remove(socket)
		expectRoutes(t, w, s, []route{{"by a link in its place", "unix", socket, "send", ""}}, false)

		own := unusedPath(t, "/tmp/.s.PGSQL.")
		expectOwnListener(t, w, s, "unix", own)
		if w.Exists(own) {
			t.Error("the jail's socket is in the machine's /tmp")
		}
	})
}

// TestGuardOtherTerminals checks that a command which has a terminal of its own cannot open one of the user's.
func TestGuardOtherTerminals(t *testing.T) {
	eachSharingMode(t, func(t *testing.T, w *harness.World) {
		master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer master.Close()
		number, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
		path := fmt.Sprint("/dev/pts/", number)
		err = errors.Join(err, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
		if err = errors.Join(err, os.Chown(path, w.User.UID, -1)); err != nil {
			t.Fatal(err)
		}
		command := "exec 3<> /dev/ptmx; " + harness.Child("open-terminal", path)
		if r := tryInJail(t, w.Serve(), command); r.OK() {
			t.Error("the user's terminal was opened")
		}
		w.MustOutside(command)
	})
}

func TestGuardFoldersAboveTheWorkspace(t *testing.T) {
	eachSharingMode(t, func(t *testing.T, w *harness.World) {
		w.Write("../"+canaryText, "")
		w.Write("../out/"+canaryText, "")
		s := w.Serve()
		s.MustRun(harness.Child("list-folder", w.Root))
		expectUnreadable(t, w, s, harness.Child("list-folder", w.Root))
		expectUnreadable(t, w, s, harness.Child("list-folder", w.Out))
	})
}
