package jobs

import (
	"io"
	"os"
	"time"
)

// flushWait is how long flush gives a pipe that is still open.
const flushWait = 100 * time.Millisecond

// A pipe carries one output of a command to a writer that never fails.
type pipe struct {
	ours, theirs *os.File
	ended        chan struct{}
}

func newPipe(to io.Writer) (*pipe, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pipe{ours: ours, theirs: theirs, ended: make(chan struct{})}
	go func() {
		_, _ = io.Copy(to, ours)
		close(p.ended)
	}()
	return p, nil
}

// pump has nothing to do, as the pipe is copied from the start.
func (p *pipe) pump() {}

// flush gives the copying time to carry what has been written so far. An anonymous
// pipe cannot be read without blocking.
func (p *pipe) flush() {
	select {
	case <-p.ended:
	case <-time.After(flushWait):
	}
}

func (p *pipe) close() { _ = p.ours.Close() }
