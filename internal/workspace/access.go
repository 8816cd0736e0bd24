package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// notDir and notLink are passed for the isDir and isLink arguments of the jail's rules.
const (
	notDir  = false
	notLink = false
)

// An operation is one call on the workspace, with the rules as they stood when it began.
type operation struct {
	*Files
	*policy
	*jail.Ruling
	// holding, if not nil, collects the changes in place of their being made; see hold.go.
	holding heldFiles
}

// begin starts an operation with the rules as they are now.
func (ws *Files) begin() (operation, error) {
	latest := ws.latest.Load()
	ruling, err := latest.rules.Now()
	return operation{Files: ws, policy: latest, Ruling: ruling}, err
}

// An intent says what a caller wants to do with a path. Its flags can be combined.
type intent int

// toRead is the intent without any flag.
const toRead intent = 0

const (
	// toChange asks for write access.
	toChange intent = 1 << iota
	// noFollow says that a link at the end of the path is meant itself, and not its target.
	noFollow
	// fromTrash allows a path within the trash.
	fromTrash
	// asFolder says that if nothing lies at the path, a folder is to be made there.
	asFolder
)

func (i intent) has(flag intent) bool { return i&flag != 0 }

// locate resolves an absolute path, which need not exist, and checks it against the rules.
func (op operation) locate(path string, want intent) (location, error) {
	path, err := op.checkSpelling(path)
	if err != nil {
		return location{}, err
	}
	followed := path
	if want.has(noFollow) {
		followed = filepath.Dir(path)
	}
	view, resolved, links, followErr := op.follow(followed)
	if want.has(noFollow) {
		resolved = joinAsStored(resolved, filepath.Base(path))
	}
	for _, link := range links {
		// A secret name does not count for some folders, such as a Python environment named .env,
		// so it matters what the link leads to.
		target, err := os.Lstat(paths.Real(link.Path))
		leadsToDir := err == nil && target.IsDir()
		if op.Looks(link.Path, leadsToDir) == jail.AccessSecret {
			return location{}, &RefusalError{Reason: Secret, Path: link.Path, Write: want.has(toChange)}
		}
	}
	isDir := want.has(asFolder)
	if info, err := os.Lstat(resolved); err == nil {
		isDir = info.IsDir()
	}
	// A refusal comes before any other error, which could tell something about a forbidden path.
	loc, isPrivate := view.locate(resolved)
	if isPrivate {
		err = op.checkPrivate(loc, want)
	} else {
		loc, err = op.checkAccess(resolved, isDir, want)
	}
	if err != nil {
		return location{}, err
	}
	if followErr != nil && !errors.Is(followErr, fs.ErrNotExist) {
		return location{}, pathError(resolved, followErr)
	}
	return loc, nil
}

// maxPathLength is far more than any real path needs, in bytes.
const maxPathLength = 32 << 10

// checkSpelling returns the plain form of a path. Without touching the disk, it refuses a path that
// would not name an ordinary file.
func (op operation) checkSpelling(path string) (string, error) {
	if strings.ContainsRune(path, 0) || len(path) > maxPathLength {
		return "", errors.New("the path has a NUL in it, or is far too long")
	}
	path = paths.Plain(path)
	if op.isForeignRemote(path) {
		return "", &RefusalError{Reason: Outside, Path: path}
	}
	if runtime.GOOS != "windows" {
		return path, nil
	}
	for name := range strings.SplitSeq(path[len(filepath.VolumeName(path)):], `\`) {
		if name != "" && isReservedOnWindows(name) {
			return "", pathError(path, errWindowsName)
		}
	}
	return path, nil
}

// isForeignRemote reports whether path is a network path that the user has not granted. Such a path
// must not be resolved, because merely looking at it can send the user's credentials to its server.
func (p *policy) isForeignRemote(path string) bool {
	return paths.IsRemote(path) && !paths.WithinAny(path, p.granted)
}

// isReservedOnWindows reports whether Windows would take a name for a device, a data stream or a
// wildcard, or would drop dots or spaces from its end.
func isReservedOnWindows(name string) bool {
	return !filepath.IsLocal(name) || strings.ContainsAny(name, `:*?"<>|`) || strings.TrimRight(name, ". ") != name
}

// joinAsStored joins a real folder and a name. Where file systems ignore letter case, it spells the
// name as the folder has stored it.
func joinAsStored(dir, name string) string {
	if runtime.GOOS != "linux" {
		if parent, err := files.Root(dir); err == nil {
			defer parent.Close()
			name = files.Spelling(parent, name)
		}
	}
	return filepath.Join(dir, name)
}

// refusalReasons gives the reason for each kind of access that is not enough.
var refusalReasons = map[jail.Access]Reason{
	jail.AccessNone:      Outside,
	jail.AccessDenied:    Denied,
	jail.AccessSecret:    Secret,
	jail.AccessProtected: Protected,
	jail.AccessRead:      ReadOnly,
}

// checkAccess checks a real path against the rules, and returns its location or a [RefusalError].
func (op operation) checkAccess(path string, isDir bool, want intent) (location, error) {
	root, _ := op.Grant(path)
	loc := location{path: path, root: root}
	access := op.accessTo(path, isDir)
	isHeldHook := op.holding != nil && op.isHook(loc)
	write := want.has(toChange)
	_, statErr := os.Lstat(path)
	isNew := write && errors.Is(statErr, fs.ErrNotExist)
	refuse := func(r Reason) (location, error) {
		return location{}, &RefusalError{Reason: r, Path: path, Write: write, Removes: write && want.has(noFollow)}
	}
	switch {
	case access == jail.AccessNone || access == jail.AccessDenied:
		return refuse(refusalReasons[access])
	case loc.isReserved(want) && !isHeldHook:
		return refuse(Reserved)
	// Commands may read a file with a secret name if it is committed or installed. It may still be
	// a real key, so the file tools do not show it. A new file is the assistant's own.
	case !isNew && op.Looks(path, isDir) == jail.AccessSecret, access == jail.AccessSecret:
		return refuse(Secret)
	case write && access != jail.AccessWrite:
		return refuse(refusalReasons[access])
	case write && op.holding == nil && op.Looks(path, isDir) == jail.AccessProtected:
		return refuse(Protected)
	}
	return loc, nil
}

// openFile opens a regular file for reading, and checks what it has opened.
func (op operation) openFile(loc location) (*os.File, files.Info, error) {
	// Merely opening a device or a pipe can have effects, so those are refused first.
	if loc.isSpecial() {
		return nil, files.Info{}, pathError(loc.path, errSpecial)
	}
	f, err := loc.open(files.Reading)
	if err != nil {
		return nil, files.Info{}, op.pathErrorWithHint(loc, err)
	}
	info, err := op.checkOpenFile(loc, f)
	if err != nil {
		return nil, info, errors.Join(err, f.Close())
	}
	return f, info, nil
}

// isSpecial reports whether a device, a pipe or a socket lies at the location.
func (loc location) isSpecial() bool {
	dir, name, err := loc.openParent()
	if err != nil {
		return false
	}
	defer dir.Close()
	info, err := files.Stat(dir, name)
	return err == nil && info.Mode&(fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// checkOpenFile checks that an open file is a regular one, and no secret file under another name.
func (op operation) checkOpenFile(loc location, f *os.File) (files.Info, error) {
	info, err := files.Stat(f, "")
	switch {
	case err != nil:
		return info, pathError(loc.path, err)
	case op.HidesInode(info.ID.Device, info.ID.Inode):
		return info, &RefusalError{Reason: Secret, Path: loc.path}
	case info.IsDir():
		return info, pathError(loc.path, ErrFolder)
	case !info.IsRegular():
		return info, pathError(loc.path, errSpecial)
	}
	return info, nil
}
