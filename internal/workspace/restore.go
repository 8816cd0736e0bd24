package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/jail"
)

// Survey returns the part of the rules that goes by names, and needs no scan of the workspace.
func (ws *Files) Survey() *jail.Survey { return ws.latest.Load().rules.Survey() }

// A Restorer lets undo put earlier versions back. It takes real paths, follows no link, and stays
// within the writable folders. Unlike the file tools, it can change .git and secret and protected
// files, so its caller must decide what may be written to those.
type Restorer struct{ op operation }

// Restore calls do while no other call changes a file.
func (ws *Files) Restore(ctx context.Context, do func(Restorer) error) error {
	return ws.withChangeLock(ctx, func(op operation) error { return do(Restorer{op}) })
}

// Writable reports whether a path lies in a writable folder.
func (r Restorer) Writable(path string) bool {
	_, access := r.op.Grant(path)
	return access == jail.AccessWrite
}

// Protected reports whether a file is protected, or has a name that would be.
func (r Restorer) Protected(path string) bool {
	return r.op.Looks(path, notDir) == jail.AccessProtected || r.op.Ruling.Access(path, notDir) == jail.AccessProtected
}

// Secret reports whether a file is hidden now, and whether a new one there would be.
func (r Restorer) Secret(path string) (now, byName bool) {
	return r.op.Ruling.Access(path, notDir) == jail.AccessSecret, r.op.SelectsSecret(path, notDir)
}

// inParent calls do with the open folder and the name of a path that lies in a writable folder.
func (r Restorer) inParent(path string, do func(dir *os.File, name string) error) error {
	root, _ := r.op.Grant(path)
	if !r.Writable(path) {
		return refuseChange(Outside, path)
	}
	dir, name, err := location{path: path, root: root}.openParent()
	if err != nil {
		return err
	}
	defer dir.Close()
	return do(dir, name)
}

// An Expectation is given the result of describing a path just before it is changed. It returns an
// error, which stops the change, if the path is no longer as the caller last saw it.
type Expectation func(info files.Info, err error) error

// RemoveFolder removes an empty folder.
func (r Restorer) RemoveFolder(path string) error { return r.inParent(path, files.Rmdir) }

// RemoveFile removes a file or a link.
func (r Restorer) RemoveFile(path string, expect Expectation) error {
	return r.inParent(path, func(dir *os.File, name string) error {
		if err := expect(files.Stat(dir, name)); err != nil {
			return err
		}
		return files.Remove(dir, name)
	})
}

// Mkdir makes a folder that only its owner can use.
func (r Restorer) Mkdir(path string) error {
	return r.inParent(path, func(dir *os.File, name string) error { return files.Mkdir(dir, name, 0o700) })
}

// UnlockIf clears the locks of a file or a folder, if it has any and mayClear agrees. A lock that stays
// makes the next change fail.
func (r Restorer) UnlockIf(path string, mayClear func(files.Info) bool) {
	if !files.HasLocks {
		return
	}
	_ = r.inParent(path, func(dir *os.File, name string) error {
		info, err := files.Stat(dir, name)
		if err == nil && info.Locks != 0 && mayClear(info) {
			files.Unlock(dir, name)
		}
		return err
	})
}

// Chmod sets the permissions of a folder.
func (r Restorer) Chmod(path string, mode fs.FileMode) error {
	return r.inParent(path, func(dir *os.File, name string) error {
		if err := files.Chmod(dir, name, mode); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		return nil
	})
}

// ownerWrite is the permission that lets the owner change a folder.
const ownerWrite = 0o200

// Rename moves a file or a folder to a path that is free.
func (r Restorer) Rename(path, newPath string) error {
	return r.inParent(path, func(from *os.File, name string) error {
		return r.inParent(newPath, func(to *os.File, newName string) error {
			// A folder that changes its parent has to be writable, as do both parents.
			defer makeWritable(from)()
			defer makeWritable(to)()
			if info, err := files.Stat(from, name); err == nil && info.IsDir() && info.Mode&ownerWrite == 0 {
				_ = files.Chmod(from, name, info.Mode|ownerWrite) // the rename reports a failure
				if err := files.Rename(from, name, to, newName); err != nil {
					return errors.Join(err, files.Chmod(from, name, info.Mode))
				}
				return files.Chmod(to, newName, info.Mode)
			}
			return retryWhileBusy(files.Rename)(from, name, to, newName)
		})
	})
}

// makeWritable lets the owner change an open folder, and returns a function that takes that back.
func makeWritable(dir *os.File) (restore func()) {
	info, err := files.Stat(dir, "")
	if err != nil || info.Mode&ownerWrite != 0 || files.Chmod(dir, "", info.Mode|ownerWrite) != nil {
		return func() {}
	}
	return func() { _ = files.Chmod(dir, "", info.Mode) }
}

// A Version is what [Restorer.Put] makes: a file, or a link.
type Version struct {
	Mode fs.FileMode
	// Sparse asks for holes in place of blocks of zeros.
	Sparse bool
	// Write gives the content, or the link's target.
	Write func(io.Writer) error
}

// Put makes a file or a link, and replaces any file or link that lies at the path.
func (r Restorer) Put(path string, version Version, expect Expectation) error {
	return r.inParent(path, func(dir *os.File, name string) error {
		return r.op.writeViaDraft(dir, path, files.Replace, func(draft string) error {
			if err := version.create(dir, draft); err != nil {
				return err
			}
			return expect(files.Stat(dir, name))
		})
	})
}

// Adopt moves a file of termjail's own to a path, and replaces any file or link that lies there.
func (r Restorer) Adopt(source, path string, expect Expectation) error {
	from, err := os.Open(filepath.Dir(source))
	if err != nil {
		return err
	}
	defer from.Close()
	return r.inParent(path, func(dir *os.File, name string) error {
		if err := expect(files.Stat(dir, name)); err != nil {
			return err
		}
		return files.Replace(from, filepath.Base(source), dir, name)
	})
}

// create makes the file or link. It does not wait for the disk, because an undo may restore
// thousands of files, and the store keeps a copy of each.
func (v Version) create(dir *os.File, name string) error {
	if v.Mode.Type() == fs.ModeSymlink {
		var target strings.Builder
		if err := v.Write(&target); err != nil {
			return err
		}
		return files.Symlink(target.String(), dir, name)
	}
	f, err := files.Open(dir, name, files.Publishing)
	if err != nil {
		return err
	}
	// The mode is set before the content is written, so that others cannot read a private file. It
	// gets no setuid bit, because the file may now have another owner.
	_ = f.Chmod(v.Mode.Perm()) // some file systems have no modes
	if !v.Sparse {
		err = v.Write(f)
		return errors.Join(err, f.Close())
	}
	w := &sparseWriter{file: f}
	err = v.Write(w)
	err = errors.Join(err, f.Truncate(w.size)) // the file may end in a hole
	return errors.Join(err, f.Close())
}

// A sparseWriter skips the blocks that have only zeros.
type sparseWriter struct {
	file *os.File
	size int64
}

func (w *sparseWriter) Write(data []byte) (int, error) {
	const blockSize = 4096
	var zeros [blockSize]byte
	for block := range slices.Chunk(data, len(zeros)) {
		if !bytes.Equal(block, zeros[:len(block)]) {
			if _, err := w.file.WriteAt(block, w.size); err != nil {
				return 0, err
			}
		}
		w.size += int64(len(block))
	}
	return len(data), nil
}
