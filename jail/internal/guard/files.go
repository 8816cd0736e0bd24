package guard

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// maxLinks is Linux's limit on the links in one path; see path_resolution(7).
const maxLinks = 40

// foldsCase says that file systems here mostly find a name in any letter case.
const foldsCase = runtime.GOOS != "linux"

// rootFiles is the only way in which this package reaches the real files beneath some roots.
// It follows no link in any part of a path, so no command can lead it outside them.
type rootFiles struct {
	roots []Root // The innermost come first.
	skip  []string
}

func newRootFiles(roots []Root, skip []string) *rootFiles {
	roots = slices.Clone(roots)
	slices.SortStableFunc(roots, func(a, b Root) int { return len(b.Path) - len(a.Path) })
	return &rootFiles{roots: roots, skip: skip}
}

// within reports whether name is dir or lies in it.
func within(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	if !found {
		return false
	}
	return rest == "" || rest[0] == '/' || dir == "/"
}

// relative returns name, which lies within dir, as seen from there.
func relative(name, dir string) string { return strings.TrimPrefix(name[len(dir):], "/") }

// rootOf returns the root that owns a path, or nil if there is none or the path is skipped.
// A root that lies within a skipped folder is not skipped itself.
func (f *rootFiles) rootOf(name string) *Root {
	for i := range f.roots {
		root := &f.roots[i]
		if !within(name, root.Path) {
			continue
		}
		if slices.ContainsFunc(f.skip, func(s string) bool { return within(name, s) && len(s) > len(root.Path) }) {
			return nil
		}
		return root
	}
	return nil
}

func (f *rootFiles) writable(name string) bool {
	root := f.rootOf(name)
	return root != nil && root.Writable
}

func (f *rootFiles) open(name string, purpose files.Purpose) (*os.File, error) {
	root := f.rootOf(name)
	if root == nil {
		return nil, fs.ErrNotExist
	}
	return files.Open(root.Back, relative(name, root.Path), purpose)
}

// reader is a [gitfs.Opener].
func (f *rootFiles) reader(name string) (*os.File, error) { return f.open(name, files.Reading) }

// read returns the content of a regular file of at most limit bytes.
func (f *rootFiles) read(name string, limit int64) ([]byte, error) {
	return gitfs.Opener(f.reader).ReadFile(name, limit)
}

// holds reports whether a file has exactly this content.
func (f *rootFiles) holds(name, content string) bool {
	now, err := f.read(name, int64(len(content)))
	return err == nil && string(now) == content
}

// exists reports whether something is at name, or that cannot be ruled out.
func (f *rootFiles) exists(name string) bool {
	_, err := f.stat(name)
	return !files.IsGone(err)
}

// inParent calls do with a handle on the folder that holds name.
func (f *rootFiles) inParent(name string, do func(dir *os.File, base string) error) error {
	dir, err := f.open(path.Dir(name), files.Folder)
	if err != nil {
		return err
	}
	defer closeQuietly(dir)
	return do(dir, path.Base(name))
}

// stat describes the file or link that name finds, in whichever letter case that is stored.
func (f *rootFiles) stat(name string) (info files.Info, err error) {
	switch root := f.rootOf(name); {
	case root == nil:
		return info, fs.ErrNotExist
	case root.Path == name:
		return files.Stat(root.Back, "")
	}
	err = f.inParent(name, func(dir *os.File, base string) error {
		info, err = files.Stat(dir, base)
		return err
	})
	return info, err
}

// lstat is like stat, but a file that has been renamed to another letter case counts as
// gone, so that no file is guarded under two names.
func (f *rootFiles) lstat(name string) (files.Info, error) {
	if f.spelled(name) != name {
		return files.Info{}, fs.ErrNotExist
	}
	return f.stat(name)
}

// spelled returns name with its last part as the file system has stored it.
func (f *rootFiles) spelled(name string) string {
	if foldsCase {
		_ = f.inParent(name, func(dir *os.File, base string) error {
			name = path.Join(path.Dir(name), files.Spelling(dir, base))
			return nil
		})
	}
	return name
}

func (f *rootFiles) readlink(name string) (target string, err error) {
	err = f.inParent(name, func(dir *os.File, base string) error {
		target, err = files.Readlink(dir, base)
		return err
	})
	return target, err
}

// resolve follows the links in name that lie beneath the roots, and lists them.
// What does not exist is taken as it is written.
func (f *rootFiles) resolve(name string) (resolved string, links []string) {
	resolved = "/"
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := f.spelled(f.spelledAsRoot(path.Join(resolved, part)))
		target, err := f.readlink(next)
		if err != nil || len(links) == maxLinks {
			resolved = next
			continue
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		if runtime.GOOS == "windows" {
			// The target may have a drive letter and backslashes, so it is made absolute first.
			target = gitfs.Resolve(resolved, target)
			resolved = "/"
		}
		links = append(links, next)
		rest = target + "/" + rest
	}
	return resolved, links
}

// spelledAsRoot returns a root, or a folder above one, in the root's own letter case. It returns
// any other path as it is.
func (f *rootFiles) spelledAsRoot(name string) string {
	if !foldsCase {
		return name
	}
	for _, root := range f.roots {
		top := root.Path[:min(len(name), len(root.Path))]
		if strings.EqualFold(top, name) && within(root.Path, top) {
			return top
		}
	}
	return name
}

// folded returns what all spellings of a name that does not exist yet have in common.
func folded(name string) string {
	if foldsCase {
		return strings.ToLower(strings.ToUpper(name))
	}
	return name
}

func (f *rootFiles) remove(name string) error { return f.inParent(name, files.Remove) }
func (f *rootFiles) rmdir(name string) error  { return f.inParent(name, files.Rmdir) }

// mkdirAll makes a folder and its parents, after evict has removed whatever
// else has one of their names.
func (f *rootFiles) mkdirAll(name string, evict func(name string) error) error {
	info, err := f.stat(name)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		err = evict(name)
	case files.IsGone(err) && f.rootOf(path.Dir(name)) != nil:
		err = f.mkdirAll(path.Dir(name), evict)
	}
	if err != nil {
		return err
	}
	return f.inParent(name, func(dir *os.File, base string) error { return files.Mkdir(dir, base, 0o777) })
}

// evictNothing makes [rootFiles.mkdirAll] fail at a file that is in the way.
func evictNothing(string) error { return fs.ErrExist }

// closeQuietly closes a file that was not written to, or nil.
func closeQuietly(f *os.File) { _ = f.Close() }
