package jail

import (
	"cmp"
	"slices"
	"sync"
)

// maxNotices bounds the notices that wait to be collected.
const maxNotices = 64

// progress is where a backend records what becomes of one command.
type progress struct {
	noticeBoard
	exited, done chan struct{}

	mu        sync.Mutex
	exit      Exit
	err       error
	hasExited bool
}

func newProgress() *progress {
	return &progress{exited: make(chan struct{}), done: make(chan struct{})}
}

// ended records that the first process has ended, and with gone, that the
// whole tree has. Of several calls the first gives the exit code, and only the
// last may set gone.
func (p *progress) ended(exit Exit, gone bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exit.Limit, p.err = exit.Limit, cmp.Or(p.err, err)
	if gone {
		close(p.done)
	}
	if !p.hasExited {
		p.hasExited, p.exit.Code = true, exit.Code
		close(p.exited)
	}
}

func (p *progress) result() (Exit, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.exit, p.err
}

// A noticeBoard holds distinct notices until they are taken.
type noticeBoard struct {
	mu      sync.Mutex
	pending []Notice
}

func (b *noticeBoard) post(n Notice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pending) < maxNotices && !slices.Contains(b.pending, n) {
		b.pending = append(b.pending, n)
	}
}

func (b *noticeBoard) takeNotices() []Notice {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.pending
	b.pending = nil
	return taken
}
