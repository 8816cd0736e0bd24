// Package writes records which paths each command has changed through the write gate, so that the
// caller can tell a command's work from the user's. Start with [Recorder].
//
// Recording a change makes no system call. command_linux.go has what is remembered of one command,
// in the tree of nodes_linux.go. look_linux.go picks the files that the caller sees before they change,
// and open_linux.go finds out, apart from the gate, when a command has closed a file.
package writes

import (
	"io/fs"
	"iter"
	"sync"
	"time"

	"github.com/termjail/termjail/jail/internal/change"
)

// Settings say what is recorded in one log of a command. They are described at jail.WriteLog.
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

// A logID names one of the logs of a command. Each is recorded and taken apart from the others.
type logID struct {
	command uint32
	index   int
}

// A Recorder holds the writes of a jail's commands until they are taken. Its methods may be called
// from several goroutines at once, but changes must be made one at a time.
type Recorder struct {
	look func(command uint32, l Look)
	pids func() []int

	mu       sync.Mutex
	commands map[logID]*command
	// begun is when the change in progress began, or zero.
	begun time.Time
	// resumed is set during a pause, and closed at its end.
	resumed chan struct{}
	poll    openPoll
}

// NewRecorder returns a recorder. It calls look, and waits for it, before a command changes a file
// that the caller may not have stored. pids lists the processes of the jail.
func NewRecorder(look func(command uint32, l Look), pids func() []int) *Recorder {
	return &Recorder{look: look, pids: pids, commands: map[logID]*command{}}
}

// Begin starts to record a command. The changes of other commands are ignored.
func (r *Recorder) Begin(id uint32, logs ...Settings) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, s := range logs {
		r.commands[logID{id, i}] = newCommand(s)
	}
}

// logsOf returns the logs of a command, in order. The caller holds mu.
func (r *Recorder) logsOf(commandID uint32) iter.Seq2[logID, *command] {
	return func(yield func(logID, *command) bool) {
		id := logID{command: commandID}
		for r.commands[id] != nil && yield(id, r.commands[id]) {
			id.index++
		}
	}
}

// Before is called just before a change is made.
func (r *Recorder) Before(c *change.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.looksBefore(c) {
		r.mu.Unlock()
		r.look(c.Command, l)
		r.mu.Lock()
	}
	for r.resumed != nil {
		resumed := r.resumed
		r.mu.Unlock()
		<-resumed
		r.mu.Lock()
	}
	r.begun = time.Now()
}

// Leave is called when a system call has been dealt with, whether or not it has made a change.
func (r *Recorder) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.begun = time.Time{}
}

// After is called once a change has succeeded.
func (r *Recorder) After(c *change.Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.begun = time.Time{}
	for _, cmd := range r.logsOf(c.Command) {
		if hasOpened := cmd.add(c, r.commands); hasOpened {
			r.pollSoon()
		}
	}
}

// maxPause bounds a pause.
const maxPause = 2 * time.Second

// Pause makes all changes wait until the next [Recorder.Take], or for [maxPause].
func (r *Recorder) Pause() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.resumed != nil {
		return
	}
	resumed := make(chan struct{})
	r.resumed = resumed
	time.AfterFunc(maxPause, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.resumed == resumed {
			r.resume()
		}
	})
	r.waitForChange()
}

func (r *Recorder) resume() {
	if r.resumed != nil {
		close(r.resumed)
		r.resumed = nil
	}
}

// Take returns the writes in one log of a command, in the order in which they began, and forgets them.
// The caller has stored all that changed before since.
func (r *Recorder) Take(commandID uint32, log int, since time.Time) []Write {
	id := logID{commandID, log}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waitForChange()
	r.resume()
	cmd := r.commands[id]
	if cmd == nil {
		return nil
	}
	records := cmd.list()
	r.commands[id] = cmd.continued(records, since)
	return writesOf(records)
}

// End is like [Recorder.Take] for each log of a command whose processes are gone, and ends its record.
func (r *Recorder) End(commandID uint32) (logs [][]Write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for id, cmd := range r.logsOf(commandID) {
		delete(r.commands, id)
		for _, rec := range cmd.opened {
			rec.close(now)
		}
		logs = append(logs, writesOf(cmd.list()))
	}
	return logs
}

// waitForChange lets the change in progress be recorded, since the caller may have seen its effect
// already. The wait is bounded, because a change on a network file system can hang.
func (r *Recorder) waitForChange() {
	const maxWait = time.Second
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
