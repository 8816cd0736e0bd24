package jail

import (
	"io/fs"
	"slices"
	"sync"
	"time"
)

// TracksWrites reports whether a [WriteLog] can tell what a command has changed. That takes Linux
// with the write gate.
func (j *Jail) TracksWrites() bool {
	b, ok := j.currentBackend().(gatedBackend)
	return ok && b.hasGate()
}

// A WriteLog collects the changes that one command makes to files, for a caller that keeps snapshots
// and has to tell the command's work from anybody else's. Set its fields, and give it to [Cmd.Writes].
// It stays empty unless the jail [Jail.TracksWrites].
type WriteLog struct {
	// Folders are the real paths of the writable folders whose changes are wanted.
	Folders []string
	// Since is the time before which the caller knows every change.
	Since time.Time
	// LastLook, if set, is called before the command first changes a file that has changed after
	// Since, and before it removes or replaces one of at least LargeSize bytes. All changes in the jail
	// wait for it, for up to ten seconds. A LargeSize of zero makes no file large.
	LastLook  func(Look)
	LargeSize int64

	mu sync.Mutex
	// fetch gets the writes of a command that is running. It is nil before and after.
	fetch func(since time.Time) []Write
	// pause is set together with fetch.
	pause func()
	// last has the writes that came with the command's end, and err says why there were none.
	last []Write
	err  error
}

// writeLogs are the logs of one command. None is nil.
type writeLogs []*WriteLog

func (c *Cmd) writeLogs() writeLogs {
	return slices.DeleteFunc(append(writeLogs{c.Writes}, c.MoreWrites...), func(l *WriteLog) bool { return l == nil })
}

// A Look is a file or a link that a command is about to change.
type Look struct {
	Path string
	// IsRecent says that somebody else has changed the file after [WriteLog.Since]. IsRemoval says
	// that its content stays as it is, and that it is about to lose this name.
	IsRecent, IsRemoval bool
}

// A Write sums up what a command has done to one path. Taking back all writes, the last one first,
// leads to the files as they would be without the command.
type Write struct {
	// Path is the real path at the time of the first change. Now is the same place after the folders
	// around it have been renamed, or empty if one of them has been replaced.
	Path, Now string

	// IsMove says that a folder was renamed from Path to Now. One of them may lie outside
	// [WriteLog.Folders].
	IsMove bool
	// IsSubtree says that the details are not known, and that anything at or beneath Path may have been
	// changed. A command that changes more than 100,000 paths gets such writes.
	IsSubtree bool
	// IsContinued says that the file was still open when the writes were last taken.
	IsContinued bool
	// IsRemoved says that the command has left nothing at the path.
	IsRemoved bool
	// KeepsContent says that only the mode, the owner, the times or the attributes were set.
	KeepsContent bool

	// These describe what lay at Path before, unless IsSubtree or IsContinued is set. OldChanged is the
	// change time in Unix nanoseconds. If somebody outside the jail has changed the path between two
	// changes of the command, they describe that version. For a move, Existed is false if the command has
	// made the folder.
	Existed    bool
	OldMode    fs.FileMode
	OldInode   uint64
	OldSize    int64
	OldChanged int64

	// Until is a time after which the command has not changed the path, or zero while it has the
	// file open. For a file that the command has closed, it is usually some 200 ms after that.
	Until time.Time
}

// Pause makes the changes of all commands wait until the next [WriteLog.Take] of a running command, so
// that the caller can see the files at rest. A pause ends by itself after two seconds. It does not stop
// writes to files that are open, and does nothing unless the log's own command is running.
func (l *WriteLog) Pause() {
	l.mu.Lock()
	pause := l.pause
	l.mu.Unlock()
	if pause != nil {
		pause()
	}
}

// Take returns the writes since the last call, in the order in which they began, and moves
// [WriteLog.Since] on. It may be called at any time, from one goroutine at a time. An error means that
// the jail has died, and that writes are missing.
func (l *WriteLog) Take(since time.Time) (writes []Write, err error) {
	l.mu.Lock()
	fetch := l.fetch
	l.mu.Unlock()
	if fetch != nil {
		writes = fetch(since)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	writes = append(writes, l.last...)
	l.last = nil
	return writes, l.err
}
