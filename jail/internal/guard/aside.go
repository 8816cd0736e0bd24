package guard

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// maxAside bounds the size of a file that has to be copied to be moved aside.
const maxAside = 1 << 30

// An asideFolder is the part of the state folder that keeps what the guard takes away, since that
// may have been the user's work after all.
type asideFolder struct {
	state     *os.Root
	statePath string
	now       func() time.Time
	// change is the held change that brings back what was taken last.
	change growingChange
}

// save keeps a version of the file name, and returns where.
func (a *asideFolder) save(name string, v version) (keptAt string, _ error) {
	return a.add(name, func(dir *os.File) error { return create(dir, path.Base(name), v) })
}

// move takes a file or folder out of the roots, and returns where it is now.
func (a *asideFolder) move(roots *rootFiles, name string) (keptAt string, err error) {
	err = roots.inParent(name, func(from *os.File, base string) error {
		keptAt, err = a.add(name, func(to *os.File) error { return moveEntry(from, to, base) })
		return err
	})
	if files.IsGone(err) {
		a.change.noteTaken(name, "") // If the file is now put back, its removal is what is taken.
	}
	return keptAt, err
}

// add calls fill with a new folder for what is taken from a path, and returns where the host has that.
func (a *asideFolder) add(takenFrom string, fill func(dir *os.File) error) (string, error) {
	name := path.Join("aside", a.now().Format("20060102-150405-")+randomSuffix())
	dir, err := a.makeFolder(name)
	if files.IsGone(err) {
		// Wrapped, this error would pass for the news that the file to be moved is gone.
		return "", errors.New("the state folder " + a.statePath + " is damaged: " + err.Error())
	}
	if err != nil {
		return "", err
	}
	defer closeQuietly(dir)
	if err := fill(dir); err != nil {
		_ = a.state.Remove(name) // The folder stays if anything got there.
		return "", err
	}
	a.change.noteTaken(takenFrom, name)
	return filepath.Join(a.statePath, name, path.Base(takenFrom)), nil
}

func (a *asideFolder) makeFolder(name string) (*os.File, error) {
	if err := a.state.MkdirAll(name, 0o700); err != nil {
		return nil, err
	}
	return a.state.Open(name)
}

// randomSuffix tells apart the names of folders that are made at the same time.
func randomSuffix() string {
	const length = 6
	return rand.Text()[:length]
}

// moveEntry moves an entry between two folders, which may be on different volumes.
func moveEntry(from, to *os.File, name string) error {
	if err := files.Replace(from, name, to, name); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	info, err := files.Stat(from, name)
	remove := files.Remove
	switch {
	case err != nil:
	case info.IsDir():
		remove = files.Rmdir
		err = moveEntries(from, to, name)
	case info.IsRegular():
		const ownerCanRead = 0o400
		err = copyFile(from, to, name, info.Mode.Perm()|ownerCanRead)
	default: // The entry is a link, or something like a FIFO, which has no content to keep.
		target, _ := files.Readlink(from, name)
		err = create(to, name, version{mode: info.Mode, data: target})
		if errors.Is(err, errors.ErrUnsupported) {
			err = create(to, name, regular(target))
		}
	}
	if err != nil {
		return err
	}
	return remove(from, name)
}

// moveEntries makes a folder of this name in to, and moves into it all that the one in from holds.
func moveEntries(from, to *os.File, name string) error {
	dir, err := files.Open(from, name, files.Listing)
	if err != nil {
		return err
	}
	defer closeQuietly(dir)
	entries, err := files.List(dir, make([]byte, smallListBuffer))
	if err != nil {
		return err
	}
	if err := files.Mkdir(to, name, 0o700); err != nil {
		return err
	}
	into, err := files.Open(to, name, files.Folder)
	if err != nil {
		return err
	}
	defer closeQuietly(into)
	for _, e := range entries {
		files.Unlock(dir, e.Name) // The folder leaves as a whole, as it would by a rename.
		err = errors.Join(err, moveEntry(dir, into, e.Name))
	}
	return err
}

// copyFile copies a file between two folders. It makes the original readable if need be.
func copyFile(from, to *os.File, name string, perm fs.FileMode) error {
	source, err := files.Open(from, name, files.Reading)
	if errors.Is(err, fs.ErrPermission) && files.Chmod(from, name, perm) == nil {
		source, err = files.Open(from, name, files.Reading)
	}
	if err != nil {
		return err
	}
	defer closeQuietly(source)
	if now, err := source.Stat(); err != nil || now.Size() > maxAside {
		return errors.Join(err, gitfs.ErrTooLarge)
	}
	target, err := files.Open(to, name, files.Creating)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, maxAside))
	err = errors.Join(err, target.Chmod(perm))
	if err = errors.Join(err, target.Close()); err != nil {
		_ = files.Remove(to, name) // The original is still whole.
	}
	return err
}
