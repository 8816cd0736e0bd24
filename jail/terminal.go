package jail

import (
	"errors"
	"fmt"
	"sync"

	"github.com/termjail/termjail/jail/internal/tty"
)

// A TerminalSize is in characters.
type TerminalSize struct{ Columns, Rows int }

// A Terminal is the outer end of a command's terminal: a pseudo-terminal, or on
// Windows a pseudo-console. Its methods may be called from several goroutines at once.
type Terminal struct {
	device *tty.Terminal
	// hungUp is closed once the command's end of the terminal has been closed.
	hungUp  chan struct{}
	closing sync.Once
}

// StartTerminal is like Start, and gives the command a new terminal as its standard
// streams, which must be nil, and as the one that controls it. The caller must read
// from the terminal, or the command will block, and must close it.
func (c *Cmd) StartTerminal(size TerminalSize) (*Terminal, error) {
	if c.Stdin != nil || c.Stdout != nil || c.Stderr != nil {
		return nil, errors.New("a command on a terminal has no other standard streams")
	}
	var device *tty.Terminal
	err := c.jail.startInLatest(func(b backend) (done <-chan struct{}, err error) {
		if device, err = b.openTerminal(tty.Size(size)); err != nil {
			return nil, fmt.Errorf("opening a terminal: %w", err)
		}
		if done, err = c.start(b, device); err != nil {
			device.Close()
			device.HangUp()
			device.Release()
		}
		return done, err
	})
	if err != nil {
		return nil, err
	}
	t := &Terminal{device: device, hungUp: make(chan struct{})}
	go func() {
		<-c.Done()
		device.HangUp()
		close(t.hungUp)
	}()
	return t, nil
}

// Read returns what the command prints, with its control sequences. It ends with
// io.EOF once the command's process tree is gone.
func (t *Terminal) Read(p []byte) (int, error) { return t.device.Read(p) }

// Write types on the terminal. It blocks while the command does not read.
func (t *Terminal) Write(p []byte) (int, error) { return t.device.Write(p) }

// Resize changes the size, and tells the command.
func (t *Terminal) Resize(size TerminalSize) error { return t.device.Resize(tty.Size(size)) }

// Close closes this end of the terminal. It does not end the command.
func (t *Terminal) Close() error {
	t.closing.Do(func() {
		t.device.Close()
		go func() {
			<-t.hungUp
			t.device.Release()
		}()
	})
	return nil
}
