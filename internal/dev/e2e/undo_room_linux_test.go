package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func init() {
	// on-15-mib-disk DIR PROGRAM ARG... runs in a mount namespace of its own.
	harness.Register("on-15-mib-disk", func(args []string) error {
		if err := unix.Mount("tmpfs", args[0], "tmpfs", 0, "size=15m"); err != nil {
			return err
		}
		return unix.Exec(args[1], args[1:], os.Environ())
	})
}

func TestUndoStoreLeavesAReserve(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	if !w.Machine.Namespaces {
		harness.SkipMissing(t, "namespaces")
	}
	for i := range byte(100) {
		w.Write(fmt.Sprint("assets/", i), incompressible(i, 256<<10))
	}
	w.Write("small", "mine\n")
	flags := w.Flags("--tools", "files", "undo")
	cmd := w.Command(harness.ChildPath(), append([]string{"on-15-mib-disk", w.State, w.Binary}, flags...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	s := w.Start(cmd)
	s.Handshake()

	// The call waits for the first snapshot.
	r := s.Call("write_file", fileArgs{Path: "small", Content: "new\n", Overwrite: true})
	var disk unix.Statfs_t
	if err := unix.Statfs(fmt.Sprintf("/proc/%d/root%s", s.PID(), w.State), &disk); err != nil {
		t.Fatal(err)
	}
	if disk.Bavail < disk.Blocks/20 {
		t.Errorf("only %d of the disk's %d blocks are free", disk.Bavail, disk.Blocks)
	}
	if r.IsError {
		t.Fatal(r)
	}
	undoClient{w: w, server: s}.expectUndone(t, selection{})
	expectContent(t, w, "small", "mine\n")
}

// allocatedBytes returns the room that a file takes on the disk.
func allocatedBytes(t *testing.T, path string) int64 {
	t.Helper()
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		t.Fatal(err)
	}
	return stat.Blocks * 512
}

func TestUndoKeepsHoles(t *testing.T) {
	t.Parallel()
	const size, little = 32 << 20, 1 << 20
	cases := map[string][]int64{
		"all hole":         nil,
		"data within":      {5 << 20, 20<<20 + 1},
		"data at the ends": {0, size - 4},
	}
	for name, offsets := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			image := must(os.Create(w.Path("image")))
			for _, offset := range offsets {
				must(image.WriteAt([]byte("data"), offset))
			}
			if err := image.Truncate(size); err != nil {
				t.Fatal(err)
			}
			_ = image.Close()
			if allocatedBytes(t, image.Name()) > little {
				harness.SkipMissing(t, "sparse files")
			}
			s, before := w.Serve(), listingOf(w)
			runAsStep(t, s, "rm image")
			var used int
			must(fmt.Sscan(w.MustOutside("du -sk "+w.State+"/state/*/undo-v*"), &used))
			if used<<10 > little {
				t.Errorf("the store takes %d KiB", used)
			}
			undoClient{w: w, server: s}.expectUndone(t, selection{})
			expectListing(t, w, before)
			if got := allocatedBytes(t, image.Name()); got > little {
				t.Errorf("the restored file takes %d bytes", got)
			}
		})
	}
}

// TestUndoOfAFileThatIsOpen checks that undo needs force for a file that a process has open for writing.
func TestUndoOfAFileThatIsOpen(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		redirection string
		refused     bool
	}{
		"for appending":           {"3>>data", true},
		"for reading and writing": {"3<>data", true},
		"for reading":             {"3<data", false},
		"another file":            {"3>>other", false},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Write("data", "original\n")
			s, tree := w.Serve(), harness.NewProcessTree(t)
			c := undoClient{w: w, server: s}
			runAsStep(t, s, "echo command >data")
			w.Background(w.Command(harness.ShellPath(), "-c", "exec "+tree.Sleep()+" "+test.redirection))
			tree.WaitAlive(1)
			if test.refused {
				// The program that holds the file is named child.
				c.expectRefused(t, selection{}, "data", "child", "force")
				undoClient{w: w}.expectRefused(t, selection{}, "data", "child", "force")
			}
			c.expectUndone(t, selection{Force: test.refused})
			expectContent(t, w, "data", "original\n")
		})
	}
}

func TestUndoOfAFileThatAJobHoldsOpen(t *testing.T) {
	harness.Each(t, harness.CommonModes(), func(t *testing.T, w *harness.World) {
		w.Write("data", "original\n")
		s, tree := w.Serve(), harness.NewProcessTree(t)
		c := undoClient{w: w, server: s}
		id := runAsStep(t, s, "echo command >data")
		job := s.Call("run_command", jobArgs{Command: "exec " + tree.Sleep() + " 3>>data", Background: true}).Job
		tree.WaitAlive(1)
		c.expectRefused(t, selection{ID: id}, "data", "child")
		s.Call("stop_job", jobArgs{Job: job})
		tree.WaitGone()
		c.expectUndone(t, selection{ID: id})
		expectContent(t, w, "data", "original\n")
	})
}

func TestUndoUnderAnOpenDatabase(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("python3")
	const (
		connect = "import sqlite3, time; db = sqlite3.connect('app.db', isolation_level=None); "
		fill    = "db.executescript('pragma journal_mode=wal; create table t(x); insert into t values (1), (2)'); "
		stay    = "open('../out/ready', 'w').close(); time.sleep(300)"
	)
	python := func(program string) string { return harness.Quote("python3", "-c", connect+program) }
	application := w.Command(harness.ShellPath(), "-c", "exec "+python(fill+stay))
	w.Background(application)
	harness.Eventually(t, "the database is open", func() bool { return w.Exists("../out/ready") })

	s := w.Serve()
	c := undoClient{w: w, server: s}
	runAsStep(t, s, python("db.execute('delete from t')"))
	c.expectRefused(t, selection{}, "app.db", "python", "force")
	c.expectUndone(t, selection{Force: true})
	_ = application.Process.Kill()
	_ = application.Wait()
	if got := w.MustOutside(python("print(db.execute('select x from t').fetchall())")); got != "[(1,), (2,)]\n" {
		t.Errorf("the rows are %s", got)
	}
}

// TestUndoOfAMappedFile checks that a write through shared memory is restored, or else warned of.
func TestUndoOfAMappedFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	file := must(os.OpenFile(w.Write("mapped", "000"), os.O_RDWR, 0))
	memory := must(unix.Mmap(int(file.Fd()), 0, 3, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	defer func() { _ = unix.Munmap(memory) }()
	_ = file.Close()
	// Only the first write to a page changes the file's times. No write raises an event.
	copy(memory, "old")
	time.Sleep(50 * time.Millisecond) // a file that is this new would be read again anyway
	s := w.Serve()
	s.MustRun("true")
	copy(memory, "new")
	runAsStep(t, s, "rm mapped")
	said := undoClient{w: w, server: s}.expectUndone(t, selection{})
	if got := w.Read("mapped"); got != "new" && !strings.Contains(said, "memory") {
		t.Errorf("the file holds %q, and the undo gave no warning: %s", got, said)
	}
}

// Hashing the holes of this file would take most of an hour.
func TestUndoLeavesAFileWithVastHoles(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	if w.Outside("truncate -s 1T ../out/image").Code != 0 {
		harness.SkipMissing(t, "sparse files")
	}
	w.Write("small", "original\n")
	s := w.Serve()
	r := s.Run("truncate -s 1T image; echo command >small")
	expectPhrases(t, strings.Join(changesOf(r).NotUndoable, " "), "image")
	expectPhrases(t, undoClient{w: w, server: s}.expectUndone(t, selection{}), "left as they are: image")
	expectContent(t, w, "small", "original\n")
}

func TestUndoMovesNoBranchWithoutItsObjects(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Need("git")
	s, disk := w.ServeOnSmallDisk(w.Workspace, 256)
	const commitLarge = "head -c 40000 /dev/urandom >large && git add large && git commit -qm large"
	s.MustRun("git init -q --template= && git commit -q --allow-empty -m first && " + commitLarge + " && rm large")
	id := runAsStep(t, s, "git reset -q --hard HEAD~ && git reflog expire --expire=now --all && git prune")
	// There is room for a reference, and not for the large object.
	undoOnAFullDisk(t, s, disk, id, 30000)
	s.MustRun("git fsck --full")
	undoClient{w: w, server: s}.expectUndone(t, selection{ID: id})
	expectPhrases(t, s.MustRun("git fsck --full && git log --format=%s"), "large")
}

// undoOnAFullDisk leaves some bytes free for an undo that needs more, and then frees the disk again.
func undoOnAFullDisk(t *testing.T, s *harness.Server, disk, id string, free int64) {
	t.Helper()
	filler := disk + "/filler"
	_ = os.WriteFile(filler, make([]byte, 8<<20), 0o600)
	if err := os.Truncate(filler, must(os.Stat(filler)).Size()-free); err != nil {
		t.Fatal(err)
	}
	expectPhrases(t, s.Call("undo", selection{ID: id}).Text, "a part could not be undone", "no space", "undo step "+id)
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
}

// The disk fills up at each of the files of a small git folder in turn.
func TestUndoOfARemovedRepositoryGoesOnAfterAFullDisk(t *testing.T) {
	t.Parallel()
	const page, files = 4096, 10
	for written := range int64(files) - 1 {
		t.Run(fmt.Sprint(written+1), func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.Need("git")
			s, disk := w.ServeOnSmallDisk(w.Workspace, 256)
			c := undoClient{w: w, server: s}
			const state = "git -C r fsck --full && git -C r log --stat && git -C r status"
			before := s.MustRun("git init -q --template= r && echo 1 >r/z && git -C r add z && git -C r commit -qm first && " + state)
			id := runAsStep(t, s, "rm -rf r")
			undoOnAFullDisk(t, s, disk, id, (written+1)*page)
			c.expectUndone(t, selection{ID: id})
			// Undoing the first half must not take its objects out of the repository.
			c.undo(selection{ID: fmt.Sprint(must(strconv.Atoi(id)) + 1)})
			if got := s.MustRun(state); got != before {
				t.Errorf("the repository has\n%s\nand should have\n%s", got, before)
			}
		})
	}
}

// The first undo stores the large file and is then refused, so the second finds it stored.
func TestUndoKeepsWhatAnEarlierTryHasStored(t *testing.T) {
	t.Parallel()
	w := harness.NewUnprivileged(t)
	large := incompressible(1, 3<<20)
	w.Write("closed", "original\n")
	s := w.Serve("--undo-size", "2M")
	id := runAsStep(t, s, "echo command | tee large closed; chmod 0 closed")
	s.Stop()
	w.Write("large", large)
	user := undoClient{w: w, flags: []string{"--undo-size", "2M"}}
	expectPhrases(t, user.undo(selection{ID: id, Force: true}).Text, "nothing was undone", "closed")
	user.expectUndone(t, selection{ID: id, Force: true, Paths: []string{"large"}})

	runAsStep(t, w.Serve("--undo-size", "2M"), "echo later >other")
	if w.Exists("large") || !historyHolds(w, large) {
		t.Error("the store lacks the file that the undo removed")
	}
}
