package held

// The functions in this file reach the real files. They follow no link in any part of a path.

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/files"
)

var errNotFile = errors.New("it is neither a file nor a link")

// ReadVersion reads an entry of an open folder. It returns nil if there is none.
func ReadVersion(dir *os.File, name string) (*Version, error) {
	info, err := files.Stat(dir, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.IsLink():
		target, err := files.Readlink(dir, name)
		return &Version{Mode: fs.ModeSymlink, Data: []byte(target)}, err
	case !info.IsRegular():
		return nil, errNotFile
	case info.Size > MaxSize:
		return nil, ErrTooLarge
	}
	file, err := files.Open(dir, name, files.Reading)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	return &Version{Mode: info.Mode, Data: data}, err
}

// readPath is [ReadVersion] for an absolute path, whose folder may be missing.
func readPath(path string) (*Version, error) {
	dir, err := files.Root(filepath.Dir(path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return ReadVersion(dir, filepath.Base(path))
}

// openOrMakeFolder opens a folder, and first makes it and its parents if they are missing. It calls
// made for each new one.
func openOrMakeFolder(path string, made func(path string)) (*os.File, error) {
	dir, err := files.Root(path)
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return dir, err
	}
	parent, err := openOrMakeFolder(filepath.Dir(path), made)
	if err != nil {
		return nil, err
	}
	defer func() { _ = parent.Close() }()
	if err := files.Mkdir(parent, filepath.Base(path), 0o777); err != nil {
		return nil, err
	}
	made(path)
	return files.Open(parent, filepath.Base(path), files.Folder)
}

// removeEmptyFolder does nothing to a folder that has entries.
func removeEmptyFolder(path string) {
	if parent, err := files.Root(filepath.Dir(path)); err == nil {
		_ = files.Rmdir(parent, filepath.Base(path))
		_ = parent.Close()
	}
}

// create makes a new file or link, and waits until a file's content is on the disk.
func create(dir *os.File, name string, v *Version) error {
	if v.IsLink() {
		return files.Symlink(string(v.Data), dir, name)
	}
	file, err := files.Open(dir, name, files.Creating)
	if err != nil {
		return err
	}
	_, err = file.Write(v.Data)
	_ = file.Chmod(v.Mode.Perm()) // Some file systems have one mode for all files.
	return errors.Join(err, file.Sync(), file.Close())
}
