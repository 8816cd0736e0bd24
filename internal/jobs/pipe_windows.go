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
	to           io.Writer
	ended        chan struct{}
}

func newPipe(to io.Writer) (*pipe, error) {
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return &pipe{ours: ours, theirs: theirs, to: to, ended: make(chan struct{})}, nil
}

// pump carries output until the pipe ends or is closed.
func (p *pipe) pump() {
	_, _ = io.Copy(p.to, p.ours)
	close(p.ended)
	p.close()
}

// flush gives pump time to carry what has been written so far. An anonymous
// pipe cannot be read without blocking.
func (p *pipe) flush() {
	select {
	case <-p.ended:
	case <-time.After(flushWait):
	}
}

func (p *pipe) close() { _ = p.ours.Close() }
