package jail

import (
	"cmp"
	"sync"
)

// progress is where a backend records what becomes of one command.
type progress struct {
	notices noticeQueue
	// writes is empty unless the command's changes are wanted.
	writes writeLogs
	// exited is closed when the first process has ended, and done when the whole process tree has.
	exited, done chan struct{}

	mu        sync.Mutex
	exit      Exit
	err       error
	hasExited bool
}

func newProgress() *progress {
	return &progress{exited: make(chan struct{}), done: make(chan struct{})}
}

// An ending says that a command's first process has ended.
type ending struct {
	exit Exit
	// treeGone is set if no process of the command is left. Otherwise another ending follows.
	treeGone bool
	// err is a failure of the jail itself.
	err error
}

// ended records an ending. Of several, the first gives the exit code and the last the limit.
func (p *progress) ended(e ending) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exit.Limit = e.exit.Limit
	p.err = cmp.Or(p.err, e.err)
	if e.treeGone {
		close(p.done)
	}
	if !p.hasExited {
		p.hasExited = true
		p.exit.Code = e.exit.Code
		close(p.exited)
	}
}

func (p *progress) result() (Exit, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.exit, p.err
}
