package caches

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
)

// maxCopiedSize is the size, in bytes, up to which a copy takes no more room than a link.
const maxCopiedSize = 4096

// A linking has the exceptions of one cache for [linkAll]. Each is a glob for a file's name.
type linking struct {
	// skipped selects files that the tool does without.
	skipped []string
	// rewritten marks a folder beneath which the tool writes over files, which a link would not let it do.
	// All in that folder is copied.
	rewritten []string
}

// linkAll returns a function that gives the jail's cache all that the user's has. Folders are real, so
// that the tool can add to them. Small files, in which tools keep their records, are copied. The rest
// become links, through which commands can only read.
func linkAll(l linking) func(*copier) {
	return func(c *copier) {
		// Making a link takes a privilege on Windows.
		if runtime.GOOS == "windows" || c.home.MkdirAll(c.place, 0o700) != nil {
			return
		}
		if target, err := c.home.OpenRoot(c.place); err == nil {
			l.fillFolder(c, c.source, target, false)
			_ = target.Close()
		}
	}
}

// fillFolder adds to target what it lacks of source. It leaves what commands have put there, unless that
// is a file and the user's is newer.
func (l linking) fillFolder(c *copier, source, target *os.Root, copiesAll bool) {
	entries, _ := fs.ReadDir(source.FS(), ".")
	copiesAll = copiesAll || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return matches(l.rewritten, e) })
	for _, entry := range entries {
		if c.ctx.Err() != nil || matches(l.skipped, entry) {
			continue
		}
		if entry.IsDir() {
			l.fillSubfolder(c, source, target, entry.Name(), copiesAll)
			continue
		}
		original, err := entry.Info()
		if err != nil {
			continue
		}
		isCopied := copiesAll || original.Size() <= maxCopiedSize
		if isCopied && original.Mode().IsRegular() {
			_ = copyIfNewer(source, entry.Name(), target, entry.Name()) // the tool reports what is missing
		} else {
			_ = target.Symlink(filepath.Join(source.Name(), entry.Name()), entry.Name()) // it may be there already
		}
	}
}

func (l linking) fillSubfolder(c *copier, source, target *os.Root, name string, copiesAll bool) {
	_ = target.Mkdir(name, 0o700) // it may be there already
	subSource, err := source.OpenRoot(name)
	if err != nil {
		return
	}
	defer subSource.Close()
	subTarget, err := target.OpenRoot(name)
	if err != nil {
		return
	}
	defer subTarget.Close()
	l.fillFolder(c, subSource, subTarget, copiesAll)
}

func matches(globs []string, entry fs.DirEntry) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, entry.Name()) // the table's globs are well formed
		return matched
	})
}
