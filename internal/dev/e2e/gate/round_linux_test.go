package gate

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/dev/e2e/harness"
)

func init() { harness.Register("random-calls", randomCalls) }

const (
	callsPerRound = 100
	endOfRound    = "end of the round\n"
	// padding keeps paths with ".." inside the folders of their own round.
	padding = "1/2/3"
)

// The descriptors that calls may name. A call that opens a file puts it in one of the last three.
const (
	folderFD = 100 + iota
	pathFD
	deepFD
	removedFolderFD
	tempFD
	readFD
	writeFD
	removedFileFD
	unnamedFD
	firstOpenedFD
	closedFD = firstOpenedFD + 3
)

// A round is a series of random calls that starts from the same files as every other round. What it
// draws does not depend on the results of its calls.
type round struct {
	*rand.Rand
	// top and temp are its folders in the workspace and in $TMPDIR.
	top, temp string
	// keptBits are the permissions that no call takes away.
	keptBits int
	// expand fills in $WS, $TMP and $OUT, and abbreviate does the reverse, so that two runs print alike.
	expand, abbreviate *strings.Replacer
}

// randomCalls is a child program with the arguments SEED, ROUNDS and KEPT-BITS. It prints a line for
// each call, and the files that each round leaves.
func randomCalls(args []string) error {
	seed, seedErr := strconv.ParseUint(args[0], 10, 64)
	count, countErr := strconv.Atoi(args[1])
	keptBits, bitsErr := strconv.ParseInt(args[2], 0, 0)
	workspace, workspaceErr := os.Getwd()
	stderr, stderrErr := unix.Dup(unix.Stderr)
	if err := errors.Join(seedErr, countErr, bitsErr, workspaceErr, stderrErr); err != nil {
		return err
	}
	defer unix.Dup3(stderr, unix.Stderr, 0) //nolint:errcheck // there is nowhere else to report to
	out := bufio.NewWriter(os.Stdout)
	for i := range count {
		r := newRound(workspace, seed, i)
		r.keptBits = int(keptBits)
		if err := r.prepare(); err != nil {
			return fmt.Errorf("preparing round %d: %w", i, err)
		}
		for range callsPerRound {
			closeUntraceable()
			fmt.Fprintln(out, r.abbreviate.Replace(r.makeCall(pick(r, allCalls...))))
		}
		for _, top := range []string{r.top, r.temp} {
			top = strings.TrimSuffix(top, "/"+padding)
			fmt.Fprint(out, r.abbreviate.Replace(describeTree(unix.AT_FDCWD, top, "")))
			fmt.Fprintln(out, "removed:", describeError(os.RemoveAll(top)))
		}
		fmt.Fprint(out, endOfRound)
	}
	return out.Flush()
}

func newRound(workspace string, seed uint64, number int) *round {
	name := "round" + strconv.Itoa(number)
	temp, pid := filepath.Join(os.TempDir(), "temp"), strconv.Itoa(os.Getpid())
	outside := filepath.Join(workspace, "../out")
	return &round{
		Rand: rand.New(rand.NewPCG(seed, uint64(number))),
		top:  filepath.Join(workspace, name, padding),
		temp: filepath.Join(temp, name, padding),
		expand: strings.NewReplacer("$WS", workspace, "$TMP", temp, "$OUT", outside,
			"$ROUND", name+"/"+padding, "$LONGEST", longestName),
		abbreviate: strings.NewReplacer(workspace, "$WS", temp, "$TMP", outside, "$OUT",
			"/proc/"+pid+"/", "/proc/$PID/", "task/"+pid+"/", "task/$PID/",
			longestName, "$LONGEST", strings.Repeat("./", 100), ""),
	}
}

// prepare makes the files and the descriptors that the calls name, and enters the top folder.
func (r *round) prepare() error {
	unix.Umask(0o022)
	if err := errors.Join(os.MkdirAll(r.top, 0o755), os.MkdirAll(r.temp+"/d", 0o755), os.Chdir(r.top)); err != nil {
		return err
	}
	var errs []error
	for _, name := range []string{"d", "d/d", "empty", "setgid", "unwritable", "unsearchable", "removed"} {
		errs = append(errs, os.Mkdir(name, 0o755))
	}
	for _, name := range []string{"f", "g", "readonly", "d/f", "unwritable/f", "unlinked", r.temp + "/f"} {
		errs = append(errs, os.WriteFile(name, []byte(filepath.Base(name)), 0o644))
	}
	for _, link := range links {
		errs = append(errs, os.Symlink(r.expand.Replace(link.target), r.expand.Replace(link.name)))
	}
	for fd := firstOpenedFD; fd < closedFD; fd++ {
		errs = append(errs, openAs(fd, "f", unix.O_RDONLY))
	}
	return errors.Join(errors.Join(errs...),
		unix.Mkfifo("fifo", 0o644),
		unix.Setxattr("f", "user.a", []byte("old"), 0),
		makeDeepFolder(),
		openAs(folderFD, "d", unix.O_RDONLY),
		openAs(pathFD, ".", unix.O_PATH),
		openAs(removedFolderFD, "removed", unix.O_RDONLY),
		openAs(tempFD, r.temp, unix.O_RDONLY),
		openAs(readFD, "f", unix.O_RDONLY),
		openAs(writeFD, "g", unix.O_RDWR),
		openAs(removedFileFD, "unlinked", unix.O_RDWR),
		openAs(unnamedFD, ".", unix.O_RDWR|unix.O_TMPFILE),
		openAs(unix.Stderr, "log", unix.O_WRONLY|unix.O_CREAT),
		os.Remove("removed"),
		os.Remove("unlinked"),
		unix.Chmod("setgid", 0o2775),
		unix.Chmod("unwritable", 0o555),
		unix.Chmod("unsearchable", uint32(0o600|r.keptBits)),
		unix.Chmod("readonly", 0o444))
}

// makeDeepFolder makes a folder whose path is longer than PATH_MAX, and opens it as deepFD.
func makeDeepFolder() error {
	err := openAs(deepFD, ".", unix.O_RDONLY)
	for depth := 0; err == nil && depth <= unix.PathMax/len(longestName); depth++ {
		next := fdPath(deepFD) + "/" + longestName
		err = errors.Join(unix.Mkdirat(deepFD, longestName, 0o755), openAs(deepFD, next, unix.O_RDONLY))
	}
	return err
}

// openAs opens a file as the descriptor with a given number.
func openAs(number int, path string, flags int) error {
	fd, err := unix.Open(path, flags, 0o644)
	if err != nil {
		return fmt.Errorf("opening %s: %w", path, err)
	}
	defer unix.Close(fd)
	return unix.Dup3(fd, number, 0)
}

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// closeUntraceable closes the descriptors through which the gate refuses changes, because it cannot find
// out their paths. Beyond PATH_MAX, it can do that only for a folder that it may look into.
func closeUntraceable() {
	const openFolder = unix.S_IFDIR | 0o500
	for fd := folderFD; fd < closedFD; fd++ {
		var stat unix.Stat_t
		if unix.Fstat(fd, &stat) != nil || stat.Mode&(unix.S_IFMT|0o500) == openFolder {
			continue
		}
		if _, err := unix.Readlink(fdPath(fd), make([]byte, 1)); errors.Is(err, unix.ENAMETOOLONG) {
			_ = unix.Close(fd)
		}
	}
}

// makeCall draws the arguments of a call, makes it, and describes it with its outcome.
func (r *round) makeCall(c call) string {
	var (
		args      []argument
		texts     []string
		registers [6]uintptr
	)
	for i, draw := range c.arguments {
		arg := draw(r)
		args, texts, registers[i] = append(args, arg), append(texts, arg.text), arg.register()
	}
	keepAs := firstOpenedFD + r.IntN(closedFD-firstOpenedFD)
	line := c.name + "(" + strings.Join(texts, ", ") + ") = "
	files := namedFiles(args)
	// The kernel refuses an O_PATH descriptor for fchmod and the like, and the gate accepts it.
	if c.takesOpenFile() && isOnlyAPath(args[0].value) {
		return line + "skipped"
	}
	if c.opens() && files[0].isFIFO() {
		// With both ends open, no open blocks.
		if bothEnds, err := unix.Openat(files[0].dir, files[0].path, unix.O_RDWR, 0); err == nil {
			defer unix.Close(bothEnds)
		} else {
			return line + "skipped"
		}
	}

	lowestFree, _ := unix.Dup(unix.Stdout)
	_ = unix.Close(lowestFree)
	result, _, errno := unix.Syscall6(c.number,
		registers[0], registers[1], registers[2], registers[3], registers[4], registers[5])
	runtime.KeepAlive(args)
	line += describeErrno(errno)
	if errno == 0 && c.opens() {
		fd := int(result)
		line += fmt.Sprintf(" lowest=%t %s", fd == lowestFree, describeDescriptor(fd))
		_, _ = unix.Write(fd, []byte(c.name)) // the tree shows where it went
		_ = unix.Dup3(fd, keepAs, 0)
		_ = unix.Close(fd)
	}
	for _, file := range files {
		line += "; " + describeFile(file.dir, file.path) + describeTarget(file.dir, file.path)
	}
	return line
}

// A namedFile is a path with the descriptor that it starts from. An empty path means the descriptor.
type namedFile struct {
	dir  int
	path string
}

// namedFiles returns the files that the arguments of a call name.
func namedFiles(args []argument) []namedFile {
	var files []namedFile
	for i, arg := range args {
		followsDescriptor := i > 0 && args[i-1].kind == descriptorArgument
		switch {
		case arg.kind == descriptorArgument:
			files = append(files, namedFile{dir: int(int32(arg.value))})
		case arg.kind == pathArgument && followsDescriptor:
			files[len(files)-1].path = arg.path
		case arg.kind == pathArgument:
			files = append(files, namedFile{dir: unix.AT_FDCWD, path: arg.path})
		}
	}
	return files
}

func (f namedFile) isFIFO() bool {
	var stat unix.Stat_t
	return unix.Fstatat(f.dir, f.path, &stat, unix.AT_EMPTY_PATH) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
}

func isOnlyAPath(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_PATH != 0
}

func pick[T any](r *round, choices ...T) T { return choices[r.IntN(len(choices))] }

// oneIn is true once in n times.
func (r *round) oneIn(n int) bool { return r.IntN(n) == 0 }
