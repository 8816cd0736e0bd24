package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v3/disk"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/undo/objects"
)

// A file that is too large to store can still come back after a command has removed it, because it
// was given a second name in the store first. Such a file is kept, and its entry has no hash.

const (
	keptFolder = "kept"
	// keptLifetime is how long a removed file is kept.
	keptLifetime = 7 * 24 * time.Hour
)

// keptFile returns the path at which a file is kept, if it is.
func (s *store) keptFile(e entry) string {
	return s.path(keptFolder, fmt.Sprintf("%x-%x-%x", e.inode, e.size, uint64(e.modified)))
}

// isKept reports whether a file is kept, and has not been written since through another name.
func (s *store) isKept(e entry) bool {
	if !e.exists() || !e.mode.IsRegular() {
		return false
	}
	info, err := os.Lstat(s.keptFile(e))
	return err == nil && info.Mode().IsRegular() && info.Size() == e.size && info.ModTime().UnixNano() == e.modified
}

// prepareToKeep makes the folder of kept files, and reports whether one may be added. None may on a
// disk that is nearly full, where removing a file has to free its room.
func (s *store) prepareToKeep() bool {
	err := os.Mkdir(s.path(keptFolder), 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return false
	}
	return shortfall(s.dir) == 0
}

// shortfall returns how many bytes the disk of a folder lacks before files may be kept on it. A tenth of
// the disk stays free, or 1 GiB if that is less.
func shortfall(dir string) int64 {
	const maxReserve = 1 << 30
	usage, err := disk.Usage(dir)
	if err != nil {
		return 0
	}
	return max(min(int64(usage.Total)/10, maxReserve)-int64(usage.Free), 0)
}

// noteKeptFiles returns the paths at which a step needs a file that a look has kept, and has those
// files stay.
func (j *Journal) noteKeptFiles(trees *treeReader, step Step) (paths []string) {
	if j.looks.isEmpty() {
		return nil
	}
	trees.compare(step.Before, step.After, func(c change) bool {
		if !trees.isStored(c.before) && j.store.isKept(c.before) {
			j.needed[j.store.keptFile(c.before)] = true
			paths = append(paths, c.path)
		}
		return c.before.isDir() && !c.before.has(flagDependency)
	})
	return paths
}

// trimKept keeps the journal's kept files within bounds. Those of the latest snapshot may be of any size.
func (j *Journal) trimKept() {
	limit := int64(objects.NoLimit)
	if len(j.needed) > 0 {
		limit = j.settings.TotalSize
	}
	trimKept(j.store.dir, limit, j.needed)
	clear(j.needed)
}

// trimKept removes the files that the store in dir has kept for too long. Then it removes others, the
// oldest first, while they take more than limit or the disk is nearly full. The files that are named in
// spared do not count towards the limit. It returns how many bytes it has freed.
func trimKept(dir string, limit int64, spared map[string]bool) (freed int64) {
	kept := listKept(filepath.Join(dir, keptFolder))
	if len(kept) == 0 {
		return 0
	}
	var used int64
	for _, f := range kept {
		if !spared[f.path] {
			used += f.Allocated
		}
	}
	lacking := shortfall(dir)
	for _, f := range kept {
		isOver := used > limit && !spared[f.path]
		// The change time is that of the removal, as a file's count of names is a part of its state.
		isExpired := time.Since(f.Changed) > keptLifetime
		if !isOver && !isExpired && freed >= lacking {
			continue
		}
		if os.Remove(f.path) == nil {
			used -= f.Allocated
			freed += f.Allocated
		}
	}
	return freed
}

type keptInfo struct {
	path string
	files.Info
}

// listKept describes the files in a folder, the oldest first.
func listKept(folder string) (kept []keptInfo) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1) // what is not listed now is removed later
	for _, name := range names {
		if info, err := files.Stat(dir, name); err == nil {
			kept = append(kept, keptInfo{filepath.Join(folder, name), info})
		}
	}
	slices.SortFunc(kept, func(a, b keptInfo) int { return a.Changed.Compare(b.Changed) })
	return kept
}
