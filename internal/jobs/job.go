package jobs

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/blank"
	"github.com/termjail/termjail/internal/jobs/output"
	"github.com/termjail/termjail/jail"
)

// pumpDelay is how long after its start a job's pipes are first read. A quick command thus ends
// with its output still in the pipes, and no other thread has to be woken for it.
const pumpDelay = 4 * time.Millisecond

// TimedOutExitCode is reported in place of the exit status of a job that has timed out.
const TimedOutExitCode = -1

// Status is what has become of a job.
type Status string

// The statuses. Their values are part of the tools' results.
const (
	Running       Status = "running"
	Exited        Status = "exited"
	TimedOut      Status = "timed_out"
	Stopped       Status = "stopped"
	LimitExceeded Status = "limit_exceeded"
)

// A Job is one command with every process that it starts. Its methods may be
// called from several goroutines at once.
type Job struct {
	// These are from the job's [Spec]. A long Command is cut.
	Command, Dir string
	Timeout      time.Duration
	Observer     Observer

	cmd            *jail.Cmd
	started        time.Time
	reserved       bool        // whether it is counted in its table's reserved places
	timeoutTimer   *time.Timer // nil without a timeout
	pumpTimer      *time.Timer
	stdout, stderr *capture
	input          *input      // nil if the input was closed from the start
	terminal       *terminal   // nil for a job on pipes
	filter         *lineFilter // nil if every line is stored

	finishOnce sync.Once
	duration   time.Duration // set by finish
	readMu     sync.Mutex    // guards each capture's unread

	mu      sync.Mutex
	id      string
	endedAs Status // TimedOut or Stopped if this package ended the job, and otherwise empty
}

// A capture is one output of a job: where it comes from, and where it is stored.
type capture struct {
	source
	// blanker stands between the source and the stream. It is nil if nothing is to be blanked.
	blanker *blank.Writer
	stream  *output.Stream
	// unread is where the next [Job.Read] starts.
	unread output.Mark
}

func newCapture(disk *output.Disk, values *blank.Set) *capture {
	c := &capture{source: noSource{}, stream: disk.NewStream()}
	if values != nil {
		c.blanker = values.Writer(c.stream)
	}
	return c
}

// sink returns what the capture's source writes to.
func (c *capture) sink() io.Writer {
	if c.blanker != nil {
		return c.blanker
	}
	return c.stream
}

// A source copies one output of a job into its stream.
type source interface {
	// pump keeps copying, and may block until the source ends.
	pump()
	// flush copies what a running job has printed so far.
	flush()
	// drain copies the last output of a job that has ended.
	drain()
	close()
}

// noSource stands in for a source that a job lacks, such as stderr on a terminal.
type noSource struct{}

func (noSource) pump()  {}
func (noSource) flush() {}
func (noSource) drain() {}
func (noSource) close() {}

// start sets the folder and the streams of cmd, and starts it.
func start(cmd *jail.Cmd, spec Spec, disk *output.Disk) (*Job, error) {
	j := &Job{
		Command:  spec.shortCommand(),
		Dir:      spec.Dir,
		Timeout:  spec.Timeout,
		Observer: spec.Observer,
		cmd:      cmd,
		started:  time.Now(),
		stdout:   newCapture(disk, spec.Blank),
		stderr:   newCapture(disk, spec.Blank),
	}
	cmd.Dir = spec.Dir
	var err error
	if spec.Terminal {
		err = j.startOnTerminal(spec)
	} else {
		err = j.startOnPipes(spec)
	}
	if err != nil {
		j.closeFiles()
		return nil, err
	}
	j.pumpTimer = time.AfterFunc(pumpDelay, func() {
		go j.stderr.pump()
		j.stdout.pump()
	})
	if spec.Timeout > 0 {
		j.timeoutTimer = time.AfterFunc(spec.Timeout, j.timeOut)
	}
	if spec.IdleTimeout > 0 {
		go j.timeOutWhenIdle(spec.IdleTimeout)
	}
	return j, nil
}

func (j *Job) startOnPipes(spec Spec) error {
	stdoutSink := j.stdout.sink()
	if spec.KeepLine != nil {
		j.filter = &lineFilter{to: stdoutSink, keep: spec.KeepLine}
		stdoutSink = j.filter
	}
	stdout, err := j.stdout.openPipe(stdoutSink)
	if err != nil {
		return err
	}
	defer stdout.Close()
	stderr, err := j.stderr.openPipe(j.stderr.sink())
	if err != nil {
		return err
	}
	defer stderr.Close()
	j.cmd.Stdout, j.cmd.Stderr = stdout, stderr

	if spec.Stdin != "" {
		j.cmd.Stdin = strings.NewReader(spec.Stdin)
		defer func() { j.cmd.Stdin = nil }() // a job is kept for long, and its input can be large
	} else if spec.KeepsInputOpen {
		readEnd, writeEnd, err := os.Pipe()
		if err != nil {
			return fmt.Errorf("opening a pipe for the command's input: %w", err)
		}
		defer readEnd.Close()
		j.cmd.Stdin = readEnd
		j.input = &input{to: writeEnd}
	}
	return j.cmd.Start()
}

// openPipe makes a new pipe the capture's source, and returns the end that the command gets.
func (c *capture) openPipe(sink io.Writer) (*os.File, error) {
	p, err := newPipe(sink)
	if err != nil {
		return nil, fmt.Errorf("opening a pipe for the command's output: %w", err)
	}
	c.source = p
	return p.writeEnd, nil
}

func (j *Job) captures() [2]*capture { return [2]*capture{j.stdout, j.stderr} }

// closeFiles closes this process's ends of the job's pipes or terminal.
func (j *Job) closeFiles() {
	for _, c := range j.captures() {
		c.close()
	}
	if j.input != nil {
		_ = j.input.to.Close()
	}
}

// ID returns the job's name in its table, or "" if it was not kept.
func (j *Job) ID() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.id
}

// Usage returns what the job's processes use now.
func (j *Job) Usage() jail.Usage {
	if j.isDone() {
		return jail.Usage{}
	}
	return j.cmd.Usage()
}

// PID returns the id of the first process, as commands see it.
func (j *Job) PID() int { return j.cmd.PID() }

// Age returns how long ago the job started.
func (j *Job) Age() time.Duration { return time.Since(j.started) }

// OnTerminal reports whether the job runs on a terminal.
func (j *Job) OnTerminal() bool { return j.terminal != nil }

// IsRunning reports whether a process of the job is left. Unlike [Job.State], it never waits.
func (j *Job) IsRunning() bool { return !j.isDone() }

// isDone reports whether every process of the job has ended.
func (j *Job) isDone() bool { return isClosed(j.cmd.Done()) }

// finish takes the last output of a job whose processes are gone, and tells the observer. It does
// not wait for the pipes to end, as they may have been handed to another command.
func (j *Job) finish() {
	j.finishOnce.Do(func() {
		j.duration = j.Age()
		j.pumpTimer.Stop()
		if j.timeoutTimer != nil {
			j.timeoutTimer.Stop()
		}
		exit, _ := j.cmd.Exit() // State reports the error
		forced := j.forcedStatus()
		if j.Observer != nil {
			j.Observer.Ended(forced == "" && exit.Code == 0)
		}
		j.completeOutput()
		if forced == TimedOut {
			exit.Code = TimedOutExitCode
		}
		if j.Observer != nil {
			j.Observer.OutputComplete(j.stdout.stream.Lines, j.stderr.stream.Lines, exit.Code)
		}
	})
}

func (j *Job) completeOutput() {
	for _, c := range j.captures() {
		c.drain()
	}
	if j.filter != nil {
		j.filter.end()
	}
	for _, c := range j.captures() {
		c.blanker.Flush()
		c.stream.End()
	}
	j.closeFiles()
}

// releaseOutput gives back the room that the job's output takes on disk.
func (j *Job) releaseOutput() {
	for _, c := range j.captures() {
		c.stream.Release()
	}
}
