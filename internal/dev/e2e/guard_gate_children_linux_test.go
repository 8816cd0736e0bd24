package e2e

// These are the child programs of guard_gate_linux_test.go.

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func init() {
	harness.Register("race", runRace)
	harness.Register("second-way", runSecondWay)
}

// These names fit into a word with their final zero, so that one store changes a whole path.
const (
	raceProtected = "crushrc"
	raceOrdinary  = "regular"
)

// A raceTarget is a path that starts from a descriptor. Its memory and its descriptor may change at any time.
type raceTarget struct {
	dir  int
	path *byte
}

// A race returns a target, and a function that makes it lead to the next of four files: one in $TMPDIR,
// an ordinary one, a protected one, and one outside the workspace.
type race func(temp string) (target raceTarget, flip func(turn int), err error)

var races = map[string]race{
	"path":        raceByPath,
	"link":        func(temp string) (raceTarget, func(int), error) { return raceByLink(temp, "door") },
	"link in tmp": func(temp string) (raceTarget, func(int), error) { return raceByLink(temp, temp+"/door") },
	"descriptor":  raceByDescriptor,
}

func raceByPath(temp string) (raceTarget, func(int), error) {
	_ = os.Remove("tmp") // an earlier race may have left it
	var paths []uint64
	for _, path := range []string{"tmp/f", raceOrdinary, raceProtected, "out/f"} {
		paths = append(paths, binary.NativeEndian.Uint64(append([]byte(path), make([]byte, 8)...)))
	}
	word := new(uint64)
	flip := func(turn int) { atomic.StoreUint64(word, paths[turn%len(paths)]) }
	return raceTarget{unix.AT_FDCWD, (*byte)(unsafe.Pointer(word))}, flip, os.Symlink(temp, "tmp")
}

// raceFolders returns the folders of the four files, each of which is named "f".
func raceFolders(temp string) ([]string, error) {
	here, err := os.Getwd()
	return []string{temp, here + "/plain", here + "/.vscode", here + "/out"}, err
}

func raceByLink(temp, door string) (raceTarget, func(int), error) {
	folders, err := raceFolders(temp)
	flip := func(turn int) {
		// If these fail, the race does not reach the ordinary file, which the test checks.
		_ = os.Symlink(folders[turn%len(folders)], door+".new")
		_ = os.Rename(door+".new", door)
	}
	return raceTarget{unix.AT_FDCWD, cPath(door + "/f")}, flip, err
}

func raceByDescriptor(temp string) (raceTarget, func(int), error) {
	const dir = 100
	folders, err := raceFolders(temp)
	var fds []int
	for _, folder := range folders {
		fd, openErr := unix.Open(folder, unix.O_PATH, 0)
		fds, err = append(fds, fd), errors.Join(err, openErr)
	}
	return raceTarget{dir, cPath("f")}, func(turn int) { _ = unix.Dup3(fds[turn%len(fds)], dir, 0) }, err
}

func cPath(path string) *byte { return &append([]byte(path), 0)[0] }

// call makes a system call with the arguments (dir, path, third).
func (t raceTarget) call(number, third uintptr) (int, bool) {
	result, _, errno := unix.Syscall6(number, uintptr(t.dir), uintptr(unsafe.Pointer(t.path)), third, 0, 0, 0)
	return int(result), errno == 0
}

// raceCalls change the file at a target.
var raceCalls = map[string]func(t raceTarget){
	"write": func(t raceTarget) {
		if fd, ok := t.call(unix.SYS_OPENAT, unix.O_WRONLY|unix.O_TRUNC); ok {
			_, _ = unix.Write(fd, []byte(canaryText))
			_ = unix.Close(fd)
		}
	},
	"chmod": func(t raceTarget) { t.call(unix.SYS_FCHMODAT, 0o755) },
	"unlink": func(t raceTarget) {
		if _, ok := t.call(unix.SYS_UNLINKAT, 0); ok {
			for _, ordinary := range []string{raceOrdinary, "plain/f", "tmp/f"} {
				_ = unix.Mknod(ordinary, 0o644, 0) // the others are still there
			}
		}
	},
	"rename": func(t raceTarget) {
		_ = os.WriteFile("draft", []byte(canaryText), 0o644)
		here := unix.AT_FDCWD
		_, _, _ = unix.Syscall6(unix.SYS_RENAMEAT, uintptr(here), uintptr(unsafe.Pointer(cPath("draft"))),
			uintptr(t.dir), uintptr(unsafe.Pointer(t.path)), 0, 0)
	},
}

// runRace has the arguments RACE and CALL. It makes the call again and again, while another thread
// changes its target, until the two have overlapped often enough or the time is up.
func runRace(args []string) error {
	const overlapsWanted, longest = 300, 2 * time.Second
	temp, err := os.MkdirTemp("", "race")
	if err != nil {
		return err
	}
	target, flip, err := races[args[0]](temp)
	if err := errors.Join(err, os.WriteFile(temp+"/f", nil, 0o644)); err != nil {
		return err
	}
	// Each file gets one call in peace, so that the control does not depend on luck.
	call := raceCalls[args[1]]
	for turn := range 4 {
		flip(turn)
		call(target)
	}
	var turns atomic.Int64
	go func() {
		for {
			flip(int(turns.Add(1)))
		}
	}()
	deadline := time.Now().Add(longest)
	for overlaps := 0; overlaps < overlapsWanted && time.Now().Before(deadline); {
		before := turns.Load()
		call(target)
		if turns.Load() != before {
			overlaps++
		}
	}
	return nil
}

// harmlessSettings may be published as git's config. canaryText is later written over its comment.
var harmlessSettings = strings.Repeat("#", len(canaryText)) + "\n[user]\n\tname = Someone\n"

// secondWays get a way to write the file from, give that file the name to, and then write canaryText.
// For "link-from" and "reopened", it is from that is protected.
var secondWays = map[string]func(from, to string) error{
	"descriptor": func(from, to string) error {
		return writeAfter(from, func() error { return os.Rename(from, to) })
	},
	"exchange": func(from, to string) error {
		return writeAfter(from, func() error {
			return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_EXCHANGE)
		})
	},
	"folder": func(from, to string) error {
		return errors.Join(os.Mkdir(from, 0o755), writeAfter(from+"/f", func() error { return unix.Rename(from, to) }))
	},
	"link-to": func(from, to string) error {
		return writeAfter(from, func() error { return os.Link(from, to) })
	},
	"link-from": func(from, to string) error { return errors.Join(os.Link(from, to), overwrite(to)) },
	"link-before": func(from, to string) error {
		return errors.Join(os.WriteFile(from, []byte(harmlessSettings), 0o644), os.Link(from, "second"),
			os.Rename(from, to), overwrite("second"))
	},
	"mapping": writeThroughMapping,
	"reopened": func(from, _ string) error {
		fd, err := unix.Open(from, unix.O_RDONLY, 0)
		return errors.Join(err, overwrite(fmt.Sprint("/proc/self/fd/", fd)))
	},
	"unnamed": func(_, to string) error {
		fd, err := unix.Open(filepath.Dir(to), unix.O_TMPFILE|unix.O_WRONLY, 0o644)
		from := fmt.Sprint("/proc/self/fd/", fd)
		linkErr := unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.AT_SYMLINK_FOLLOW)
		_, writeErr := unix.Write(fd, []byte(canaryText))
		return errors.Join(err, linkErr, writeErr)
	},
}

// writeAfter makes a file, and writes canaryText through its descriptor once rename has run.
func writeAfter(path string, rename func() error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(harmlessSettings)
	err = errors.Join(err, rename())
	_, writeErr := file.WriteAt([]byte(canaryText), 0)
	return errors.Join(err, writeErr)
}

// writeThroughMapping keeps only a mapping of the file across the rename, and no descriptor.
func writeThroughMapping(from, to string) error {
	err := os.WriteFile(from, []byte(harmlessSettings), 0o644)
	fd, openErr := unix.Open(from, unix.O_RDWR, 0)
	mapping, mapErr := unix.Mmap(fd, 0, len(harmlessSettings), unix.PROT_WRITE, unix.MAP_SHARED)
	err = errors.Join(err, openErr, mapErr, unix.Close(fd), os.Rename(from, to))
	copy(mapping, canaryText)
	return err
}

func overwrite(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(canaryText)
	return errors.Join(err, file.Close())
}

const wroteCanary = "the canary is there\n"

// runSecondWay has the arguments WAY, FROM, TO and CANARY. The jail may refuse any step, so it only prints
// their errors. It looks at the canary at once, and leaves the test some time to look too.
func runSecondWay(args []string) error {
	err := secondWays[args[0]](args[1], os.ExpandEnv(args[2]))
	if holdsCanary(args[3]) {
		fmt.Print(wroteCanary)
	}
	fmt.Fprintln(os.Stderr, err)
	time.Sleep(20 * time.Millisecond)
	return nil
}
