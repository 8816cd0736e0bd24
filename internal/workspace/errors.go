package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/privacy"
	"github.com/termjail/termjail/internal/config"
)

// These are causes of a [PathError]. The text of each follows the path in a sentence.
var (
	ErrFolder   = errors.New("is a folder")
	ErrExists   = errors.New("exists already")
	ErrMissing  = errors.New("does not exist")
	errSpecial  = errors.New("is a pipe, a socket or a device, and no ordinary file")
	errReadOnly = errors.New("is marked read-only; if it should change, make it writable first")
	errRaced    = errors.New("was changed by another program meanwhile; nothing was written, so try again")
	errOverlap  = errors.New("is the source itself, lies in it or holds it; give the full new path")
	errInUse    = errors.New("is in use by another program, or Windows denies the change; " +
		"close what has it open, and try again")
	errWindowsName = errors.New("has a name that Windows reserves: " +
		`a device, one with any of :*?"<>| or one that ends in a dot or a space`)
)

// A PathError is an error about one path.
type PathError struct {
	Path string
	Err  error
	// Near is a path that exists and may have been meant.
	Near string
}

func (f *PathError) Error() string { return f.Path + " " + f.Err.Error() }
func (f *PathError) Unwrap() error { return f.Err }

// pathError turns an error of the system into a [PathError] in plain words. It returns nil and this
// package's own errors unchanged.
func pathError(path string, err error) error {
	var errno syscall.Errno
	switch {
	case err == nil || errors.As(err, new(*PathError)) || errors.As(err, new(*RefusalError)):
		return err
	case errors.Is(err, fs.ErrNotExist):
		err = ErrMissing
	case errors.Is(err, syscall.ENOTDIR):
		err = errors.New("is no folder, or lies beneath a file")
	case errors.Is(err, syscall.ELOOP):
		err = errors.New("was swapped for a link meanwhile; try again")
	case errors.Is(err, syscall.EEXIST), errors.Is(err, fs.ErrExist) && !errors.Is(err, syscall.ENOTEMPTY):
		err = ErrExists
	case files.IsBusy(err):
		err = errors.New("is in use by another program; close that, and try again")
	case errors.As(err, &errno):
		err = errors.New("cannot be used: " + strings.TrimSuffix(ExplainEPERM(path, errno).Error(), "."))
	}
	return &PathError{Path: path, Err: err}
}

// ExplainEPERM says why macOS has refused a path with EPERM, and what the user can do. It returns any
// other error unchanged.
func ExplainEPERM(path string, err error) error {
	if !files.HasLocks || !errors.Is(err, syscall.EPERM) {
		return err
	}
	if closed := privacy.Check(path); closed != nil {
		return closed
	}
	return fmt.Errorf("%w; if it or its folder is locked, the user can unlock that in the Finder, "+
		"or with chflags nouchg,nouappnd", err)
}

// pathErrorWithHint is like [pathError], but for a missing path it suggests a similar one that
// exists.
func (op operation) pathErrorWithHint(loc location, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return pathError(loc.path, err)
	}
	f := &PathError{Path: loc.path, Err: ErrMissing}
	near := loc.at(loc.root)
	for name := range strings.SplitSeq(loc.rel(), "/") {
		if name = op.nearestName(near, name); name == "" {
			return f
		}
		near = near.child(name)
	}
	if near != loc {
		f.Near = near.path
	}
	return f
}

// nearestName returns name if the folder has it, or else the most similar name there, or else "".
// It never suggests a hidden or reserved name.
func (op operation) nearestName(loc location, name string) string {
	dir, err := loc.open(files.Listing)
	if err != nil {
		return ""
	}
	defer dir.Close()
	entries, _ := files.List(dir, make([]byte, listBufferSize))
	hides := op.hiderIn(loc)
	byFolded := map[string]string{}
	var folded []string
	for _, e := range entries {
		if e.Name == name {
			return name
		}
		if !hides(e.Name, e.Type.IsDir()) && !isReservedName(e.Name) {
			folded = append(folded, foldName(e.Name))
			byFolded[foldName(e.Name)] = e.Name
		}
	}
	const maxCompared = 5000
	if same, found := byFolded[foldName(name)]; found || len(folded) > maxCompared {
		return same
	}
	return byFolded[config.Nearest(foldName(name), folded)]
}

// foldName returns a form of a name that is equal for names which look alike: in letter case, in
// Unicode composition, or in the kind of space or apostrophe.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case r == '’' || r == '‘':
			return '\''
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(filepath.ToSlash(name)))
}

// A Reason is why the rules refuse a path.
type Reason int

const (
	// Outside is for a path in no granted folder.
	Outside Reason = iota
	// Denied is for a path that the policy denies.
	Denied
	// Secret is for a secret file, or one whose name looks secret.
	Secret
	// Protected is for a change to a protected file.
	Protected
	// ReadOnly is for a change to a path that is granted only for reading.
	ReadOnly
	// Reserved is for .git and .trash.
	Reserved
	// Granted is for a granted folder itself, which cannot be moved or deleted.
	Granted
	// ChangesRules is for a change that would alter which files count as secret or protected.
	ChangesRules
)

// A RefusalError says that the rules forbid an operation, as opposed to its having failed.
type RefusalError struct {
	Reason Reason
	// Path is a real path. It may lie within the folder that the caller named.
	Path string
	// Write says that a change was asked for.
	Write bool
	// Removes says that the change would make or remove the path itself, and so change its folder.
	Removes bool
	// HeldID is set if a change to a protected file waits for the user. NotHeld is why one does not.
	HeldID  string
	NotHeld error
}

func (r *RefusalError) Error() string {
	return fmt.Sprintf("the rules refuse %q (reason %d)", r.Path, r.Reason)
}

// refuseChange returns the error for a change that the rules forbid.
func refuseChange(reason Reason, path string) error {
	return &RefusalError{Reason: reason, Path: path, Write: true}
}
