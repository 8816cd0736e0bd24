// Package writes records which paths each command has changed through the write gate, so that the
// caller can tell a command's work from the user's. Start with [Recorder].
//
// Recording a change makes no system call. command_linux.go has what is remembered of one command,
// look_linux.go picks the files that the caller sees before they change, and open_linux.go finds
// out, apart from the gate, when a command has closed a file.
package writes

import (
	"io/fs"
	"sync"
	"time"

	"github.com/termjail/termjail/jail/internal/change"
)

// Settings say what is recorded for one command. They are described at jail.WriteLog.
type Settings struct {
	Folders   []string
	Since     time.Time
	LargeSize int64
}

// A Write is what a command has done to one path. It is described at jail.Write.
type Write struct {
	Path, Now string

	IsMove, IsSubtree, IsContinued, IsRemoved, KeepsContent bool

	Existed    bool
	OldMode    fs.FileMode
	OldInode   uint64
	OldSize    int64
	OldChanged int64

	Until time.Time
}

// A Recorder holds the writes of a jail's commands until they are taken. Its methods may be called
// from several goroutines at once, but changes must be made one at a time.
type Recorder struct {
	look func(command uint32, l Look)
	pids func() []int

	mu       sync.Mutex
	commands map[uint32]*command
	// begun is when the change in progress began. After a change that failed, it is out of date.
	begun time.Time
	poll  openPoll
}

// NewRecorder returns a recorder. It calls look, and waits for it, before a command changes a file
// that the caller may not have stored. pids lists the processes of the jail.
func NewRecorder(look func(command uint32, l Look), pids func() []int) *Recorder {
	return &Recorder{look: look, pids: pids, commands: map[uint32]*command{}}
}

// Begin starts to record a command. The changes of other commands are ignored.
func (r *Recorder) Begin(id uint32, s Settings) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands[id] = newCommand(s)
}

// Before is called just before a change is made.
func (r *Recorder) Before(c *change.Change) {
	r.mu.Lock()
	looks := r.looksBefore(c)
	r.begun = time.Now()
	r.mu.Unlock()
	for _, l := range looks {
		r.look(c.Command, l)
	}
}

// After is called once a change has succeeded.
func (r *Recorder) After(c *change.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.begun = time.Time{}
	cmd := r.commands[c.Command]
	if cmd == nil {
		return
	}
	if hasOpened := cmd.add(c, r.commands); hasOpened {
		r.pollSoon()
	}
}

// Take returns a command's writes in the order in which they began, and forgets them. The caller
// has stored all that changed before since.
func (r *Recorder) Take(id uint32, since time.Time) []Write {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waitForChange()
	cmd := r.commands[id]
	if cmd == nil {
		return nil
	}
	records := cmd.list()
	r.commands[id] = cmd.continued(records, since)
	return writesOf(records)
}

// End is like [Recorder.Take] for a command whose processes are gone, and ends its record.
func (r *Recorder) End(id uint32) []Write {
	r.mu.Lock()
	defer r.mu.Unlock()
	cmd := r.commands[id]
	if cmd == nil {
		return nil
	}
	delete(r.commands, id)
	now := time.Now()
	for _, rec := range cmd.opened {
		rec.close(now)
	}
	return writesOf(cmd.list())
}

// waitForChange lets the change in progress be recorded, since the caller may have seen its effect
// already. The wait is short, because nothing tells when a change has failed.
func (r *Recorder) waitForChange() {
	const maxWait = 10 * time.Millisecond
	for begun := r.begun; r.begun.Equal(begun) && time.Since(begun) < maxWait; {
		r.mu.Unlock()
		time.Sleep(time.Millisecond)
		r.mu.Lock()
	}
}

func writesOf(records []*record) []Write {
	writes := make([]Write, len(records))
	for i, rec := range records {
		writes[i] = rec.Write
		if rec.isOpen {
			writes[i].Until = time.Time{}
		}
	}
	return writes
}
