package jobs

import (
	"context"
	"io"
	"time"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/jobs/screen"
	"github.com/termjail/termjail/jail"
)

// The size of a job's terminal.
const (
	terminalColumns = 120
	terminalRows    = 40
)

// terminalDrainWait bounds the wait for a terminal's last output. It runs out only if the job has
// handed its terminal to another command.
const terminalDrainWait = 2 * time.Second

// A terminal is the [source] of a job that runs on one. Its screen interprets what the job prints,
// and passes the resulting lines on to stdout's stream.
type terminal struct {
	*screen.Screen
	device *jail.Terminal
	// values are blanked in the picture. They may be nil.
	values *blank.Set
	// ended is closed once the device has no more output.
	ended chan struct{}
}

func (j *Job) startOnTerminal(spec Spec) error {
	j.cmd.Env = append(j.cmd.Env, "TERM=xterm-256color", "GIT_TERMINAL_PROMPT=1")
	device, err := j.cmd.StartTerminal(jail.TerminalSize{Columns: terminalColumns, Rows: terminalRows})
	if err != nil {
		return err
	}
	j.input = &input{to: device}
	t := &terminal{
		Screen: screen.New(terminalColumns, terminalRows, j.stdout.sink(), j.input),
		device: device,
		values: spec.Blank,
		ended:  make(chan struct{}),
	}
	j.terminal = t
	j.stdout.source = t
	go func() {
		_, _ = io.Copy(t, device)
		close(t.ended)
	}()
	_, _ = io.WriteString(j.input, t.Keys(spec.Stdin)) // no request is larger than maxUnreadInput
	return nil
}

// Picture is [screen.Screen.Picture], with the values blanked.
func (t *terminal) Picture() (rows string, showing bool) {
	rows, showing = t.Screen.Picture()
	return t.values.Rows(rows), showing
}

// pump has nothing to do, as the device is copied from the start.
func (t *terminal) pump()  {}
func (t *terminal) flush() { t.Flush() }
func (t *terminal) close() { _ = t.device.Close() }

func (t *terminal) drain() {
	await(context.Background(), t.ended, terminalDrainWait)
	t.Flush()
}
