//go:build unix

package jobs

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// readSize suits the processor's cache.
	readSize = 256 << 10
	// maxPipeSize is the most that a user may have a pipe hold, by default.
	maxPipeSize = 1 << 20
)

// buffers are held only during a read, so that a quiet job holds none.
var buffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// A pipe carries one output of a command to a writer that never fails.
type pipe struct {
	ours, theirs *os.File
	raw          syscall.RawConn
	to           io.Writer

	mu      sync.Mutex // keeps what is read in order
	carried int64
}

func newPipe(to io.Writer) (*pipe, error) {
	ours, theirs, err := openPipe()
	if err != nil {
		return nil, err
	}
	raw, err := ours.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, ours.Close(), theirs.Close())
	}
	return &pipe{ours: ours, theirs: theirs, raw: raw, to: to}, nil
}

// pump carries output until the pipe ends or is closed.
func (p *pipe) pump() {
	defer p.close()
	var n int
	read := func(fd uintptr) (done bool) {
		var err error
		n, err = p.carry(fd)
		return !errors.Is(err, unix.EAGAIN)
	}
	for {
		if err := p.raw.Read(read); err != nil || n == 0 {
			return
		}
	}
}

// flush carries all that has been written so far. It returns however fast more
// is written, as a pipe holds no more than maxPipeSize.
func (p *pipe) flush() {
	_ = p.raw.Control(func(fd uintptr) { // fails once pump has carried everything
		for left := maxPipeSize; left > 0; {
			n, _ := p.carry(fd)
			if n <= 0 {
				return
			}
			left -= n
		}
	})
}

// carry makes one read, which does not block.
func (p *pipe) carry(fd uintptr) (int, error) {
	buffer, _ := buffers.Get().(*[readSize]byte)
	defer buffers.Put(buffer)
	p.mu.Lock()
	defer p.mu.Unlock()
	n, err := unix.Read(int(fd), buffer[:])
	if n <= 0 {
		return 0, err
	}
	_, _ = p.to.Write(buffer[:n])
	// Large pipes come out of a quota that the user's other programs share.
	if p.carried < maxPipeSize && p.carried+int64(n) >= maxPipeSize {
		growPipe(fd)
	}
	p.carried += int64(n)
	return n, nil
}

func (p *pipe) close() { _ = p.ours.Close() }
