package harness

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// A World is the environment of one test: temporary folders that one user owns, the environment
// variables that point at them, and the mode in which termjail runs. The folders are removed
// when the test ends. Its methods fail the test when they cannot do their job.
// They take paths that are absolute, or relative to the workspace.
type World struct {
	// Root holds the other folders.
	Root string
	// Workspace is Root/ws, and Out is Root/out, a folder outside the jail.
	Workspace, Out string
	// Home is HOME, with a .gitconfig that names a user. State is TERMJAIL_HOME.
	Home, State string
	// Env is the whole environment of the programs that the world starts. Append to it.
	Env []string
	// Binary is the termjail that the world starts.
	Binary string

	Mode    Mode
	User    User
	Machine Machine

	t         testing.TB
	modeFlags []string
}

// New returns a world for the current user, in the best mode of the machine.
func New(t testing.TB) *World {
	t.Helper()
	user := Users()[0]
	return NewAs(t, user.machine().bestMode(), user)
}

// NewUnprivileged is New for a user other than root.
func NewUnprivileged(t testing.TB) *World {
	t.Helper()
	user := Users()[len(Users())-1]
	return NewAs(t, user.machine().bestMode(), user)
}

// NewAs returns a world for a mode and a user, or skips the test.
func NewAs(t testing.TB, mode Mode, user User) *World {
	t.Helper()
	skipIfShort(t)
	machine := user.machine()
	if feature := machine.missingFeature(mode); feature != "" {
		SkipMissing(t, feature)
	}
	flags := machine.flags(mode)
	if mode.Landlock && mode.ABI == 0 {
		mode.ABI = machine.LandlockABI
	}
	return newWorld(t, mode, user, flags)
}

// Fresh returns a new, empty world with the same mode and user.
func (w *World) Fresh(t testing.TB) *World {
	t.Helper()
	return newWorld(t, w.Mode, w.User, w.modeFlags)
}

func newWorld(t testing.TB, mode Mode, user User, modeFlags []string) *World {
	t.Helper()
	root, err := os.MkdirTemp(base, "w")
	must(t, err)
	t.Cleanup(func() { removeAll(root) })
	w := &World{
		Root:      root,
		Workspace: filepath.Join(root, "ws"),
		Out:       filepath.Join(root, "out"),
		Home:      filepath.Join(root, "home"),
		State:     filepath.Join(root, "state"),
		Binary:    Binary(t),
		Mode:      mode,
		User:      user,
		Machine:   user.machine(),
		t:         t,
		modeFlags: modeFlags,
	}
	w.Env = append(systemEnv(w.Home), "TERMJAIL_HOME="+w.State)
	if runtime.GOOS != "linux" {
		// There a dialog needs no variable, and would open on the screen of whoever runs the tests.
		w.Env = append(w.Env, "TERMJAIL_NO_DIALOGS=1")
	}
	w.chownToUser(root)
	for _, dir := range []string{w.Workspace, w.Out, w.State} {
		w.Mkdir(dir)
	}
	w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\n\tname = Test\n\temail = test@example.com\n")
	return w
}

// HasGate reports whether the world's jail has the write gate.
func (w *World) HasGate() bool {
	mode := w.Mode
	dropsLandlock := mode.Namespaces && mode.ABI == 1
	return mode.Landlock && !dropsLandlock && mode.Broker && w.Machine.Broker && w.Machine.CallsWait
}

// For returns the same world, reporting its failures to a subtest.
func (w *World) For(t testing.TB) *World {
	sub := *w
	sub.t = t
	return &sub
}

// Path makes a path absolute.
func (w *World) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(w.Workspace, path)
}

// chownToUser gives the file at path to the world's user.
func (w *World) chownToUser(path string) {
	w.t.Helper()
	if w.User.UID != os.Getuid() {
		must(w.t, os.Lchown(path, w.User.UID, w.User.UID))
	}
}

// Mkdir makes a folder and its parents, and returns its absolute path.
func (w *World) Mkdir(path string) string {
	w.t.Helper()
	path = w.Path(path)
	if !w.Exists(path) {
		w.Mkdir(filepath.Dir(path))
		must(w.t, os.Mkdir(path, 0o755))
		w.chownToUser(path)
	}
	return path
}

// Write makes a file and its parents, and returns its absolute path.
func (w *World) Write(path, content string) string {
	w.t.Helper()
	path = w.Path(path)
	w.Mkdir(filepath.Dir(path))
	must(w.t, os.WriteFile(path, []byte(content), 0o644))
	w.chownToUser(path)
	return path
}

// WriteProgram is Write for a file that can be executed.
func (w *World) WriteProgram(path, content string) string {
	w.t.Helper()
	path = w.Write(path, content)
	must(w.t, os.Chmod(path, 0o755))
	return path
}

// Replace saves a file as editors do, by renaming a new one over it.
func (w *World) Replace(path, content string) {
	w.t.Helper()
	must(w.t, os.Rename(w.Write(filepath.Join(w.Root, "replacement"), content), w.Path(path)))
}

// Symlink makes a link at path, and returns its absolute path.
func (w *World) Symlink(target, path string) string {
	w.t.Helper()
	path = w.Path(path)
	w.Mkdir(filepath.Dir(path))
	if err := os.Symlink(target, path); err != nil || !w.Exists(path) {
		SkipMissing(w.t, "symlinks")
	}
	w.chownToUser(path)
	return path
}

// LinkFolder is Symlink, but on Windows makes a junction, which takes no privilege.
func (w *World) LinkFolder(target, path string) {
	w.t.Helper()
	if runtime.GOOS != "windows" {
		w.Symlink(target, path)
		return
	}
	w.Finish(w.Command("cmd", "/c", "mklink", "/J", w.Path(path), target))
	if !w.Exists(path) {
		SkipMissing(w.t, "junctions")
	}
}

// Read returns the content of a file, or "" if there is none.
func (w *World) Read(path string) string {
	w.t.Helper()
	content, err := os.ReadFile(w.Path(path))
	if !errors.Is(err, fs.ErrNotExist) {
		must(w.t, err)
	}
	return string(content)
}

// Exists reports whether anything is at path. A dangling link counts.
func (w *World) Exists(path string) bool {
	_, err := os.Lstat(w.Path(path))
	return err == nil
}
