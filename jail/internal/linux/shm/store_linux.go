// Package shm holds the shared memory of a jail that has no namespaces: the files that its commands know
// as /dev/shm/NAME, and its System V segments. The broker serves the commands' calls from a [Store].
//
// A store has names and keys of its own, so nothing in it leads to an object that the jail did not make.
// No object has a name on the machine, so the kernel frees them all when the jail's processes are gone,
// however those end.
package shm

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A Store is the shared memory of one jail. Its methods may be called from several goroutines at once.
type Store struct {
	// maxBytes and maxFiles bound what the store holds.
	maxBytes int64
	maxFiles int

	mu sync.Mutex
	// files has a descriptor on a memfd for each name. Links to one file have a descriptor each.
	files map[string]int
	// segments has the segments by id, and keys the ids of those that have a key.
	segments map[int]*segment
	keys     map[int]int
	// attaching has the id that each thread was last allowed to attach, for as long as that call may be on its way.
	attaching map[int]int
}

// NewStore returns an empty store that holds half of maxMemory, as the /dev/shm of the full jail does.
// If maxMemory is zero, it holds half of the machine's memory.
func NewStore(maxMemory int64) *Store {
	var machine unix.Sysinfo_t
	if maxMemory == 0 && unix.Sysinfo(&machine) == nil {
		maxMemory = int64(machine.Totalram) * int64(machine.Unit)
	}
	// Each file takes one of this process's descriptors, and most of those must stay free.
	const mostFiles, share = 4096, 4
	var descriptors unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &descriptors) // This cannot fail for a valid resource.
	return &Store{
		maxBytes:  maxMemory / 2,
		maxFiles:  int(min(mostFiles, descriptors.Cur/share)),
		files:     map[string]int{},
		segments:  map[int]*segment{},
		keys:      map[int]int{},
		attaching: map[int]int{},
	}
}

// bytes returns how much memory the store holds. A segment counts with its whole size.
func (s *Store) bytes() (total int64) {
	s.releaseSegments()
	for _, seg := range s.segments {
		total += int64(len(seg.mapping))
	}
	for _, f := range s.measureFiles() {
		total += f.size
	}
	return total
}

// Trim removes the largest files until the store is within its bound, and returns the bytes that are left.
// A command can grow a file without asking, and killing the command would not free that memory.
func (s *Store) Trim() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.bytes()
	if total <= s.maxBytes {
		return total
	}
	largestFirst := func(a, b measuredFile) int { return cmp.Compare(b.size, a.size) }
	for _, f := range slices.SortedFunc(maps.Values(s.measureFiles()), largestFirst) {
		for _, name := range f.names {
			s.remove(name)
		}
		total -= f.size
		if total <= s.maxBytes {
			break
		}
	}
	return total
}

type measuredFile struct {
	names []string
	// size is the memory that the file takes, in bytes.
	size int64
}

// measureFiles returns the files by inode.
func (s *Store) measureFiles() map[uint64]measuredFile {
	const blockSize = 512 // the unit of st_blocks, from stat(3type)
	files := map[uint64]measuredFile{}
	for name, fd := range s.files {
		var stat unix.Stat_t
		_ = unix.Fstat(fd, &stat) // This cannot fail on a memfd.
		files[stat.Ino] = measuredFile{names: append(files[stat.Ino].names, name), size: stat.Blocks * blockSize}
	}
	return files
}
