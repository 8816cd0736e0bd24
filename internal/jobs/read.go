package jobs

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/termjail/termjail/internal/jobs/output"
	"github.com/termjail/termjail/jail"
)

// MaxChars bounds stdout and stderr together in one [Reading].
const MaxChars = 20_000

// A State is how a job stands at one moment.
type State struct {
	// Status is Running for as long as any process is.
	Status Status
	// Exit is nil until the first process has ended, and while the job is being stopped.
	Exit     *jail.Exit
	Duration time.Duration
	// Err is set if the jail itself failed, and took the job with it.
	Err error
}

// State returns how the job stands.
func (j *Job) State() State {
	done := j.isDone()
	state := State{Status: Running, Duration: j.Age()}
	exitedByItself := isClosed(j.cmd.Exited()) && j.forcedStatus() == ""
	if done || exitedByItself {
		// Exited can be closed a moment after Done, and Exit waits for that.
		exit, err := j.cmd.Exit()
		state.Exit, state.Err = &exit, err
	}
	if !done {
		return state
	}
	j.finish()
	state.Duration = j.duration
	switch forced := j.forcedStatus(); {
	case forced != "":
		state.Status = forced
	case state.Exit.Limit != "":
		state.Status = LimitExceeded
	default:
		state.Status = Exited
	}
	return state
}

// A Reading is a job's state with some of its output.
type Reading struct {
	State
	Stdout, Stderr Output
	// FullScreen says that Stdout ends with the picture of a full-screen program.
	FullScreen bool
	// Notices are those that no earlier reading had.
	Notices []jail.Notice
}

// Output is a part of what a job printed on one stream.
type Output struct {
	output.Excerpt
	// Stored is how many bytes from the start of the stream are kept.
	Stored int64
	// Whole says that nothing of the stream has been dropped.
	Whole bool
}

// Read returns the output that no call of Read has returned yet, as at most maxLines
// lines of each stream; zero means no limit.
func (j *Job) Read(maxLines int) Reading {
	j.readMu.Lock()
	defer j.readMu.Unlock()
	var picture string
	var isFullScreen bool
	r := j.read(func(c *capture, chars int) output.Excerpt {
		if j.OnTerminal() && c == j.stdout {
			picture, isFullScreen = j.terminal.Picture()
			chars -= utf8.RuneCountInString(picture) + len("\n")
		}
		return c.stream.Since(c.unread, output.Limits{Lines: maxLines, Chars: chars})
	})
	r.FullScreen = isFullScreen
	if isFullScreen && r.Stdout.Text != "" {
		r.Stdout.Text = strings.TrimSuffix(r.Stdout.Text, "\n") + "\n"
	}
	r.Stdout.Text += picture
	j.stdout.unread, j.stderr.unread = r.Stdout.End, r.Stderr.End
	return r
}

// Page returns the stored output of each stream from a line on, without the first skip bytes of
// that line. Lines count from 1.
func (j *Job) Page(line, skip int64, maxLines int) Reading {
	return j.read(func(c *capture, chars int) output.Excerpt {
		return c.stream.Page(line, skip, output.Limits{Lines: maxLines, Chars: chars})
	})
}

// Last returns the last lines of each stream, with no marker for what comes before them.
func (j *Job) Last(maxLines int) Reading {
	return j.read(func(c *capture, chars int) output.Excerpt {
		return c.stream.Last(output.Limits{Lines: maxLines, Chars: chars})
	})
}

// read makes a reading from an excerpt of each stream. It shares MaxChars between them: each is
// sure of half, and gets what the other leaves.
func (j *Job) read(excerpt func(c *capture, chars int) output.Excerpt) Reading {
	take := func(c *capture, chars int) Output {
		out := Output{Excerpt: excerpt(c, chars)}
		out.Stored, out.Whole = c.stream.Stored()
		return out
	}
	r := Reading{State: j.State(), Notices: j.cmd.Notices()}
	if r.Status == Running {
		// What led to this state may still be in a pipe.
		for _, c := range j.captures() {
			c.flush()
			c.blanker.Flush()
		}
	}
	r.Stderr = take(j.stderr, MaxChars/2)
	r.Stdout = take(j.stdout, MaxChars-utf8.RuneCountInString(r.Stderr.Text))
	if r.Stderr.Truncated {
		r.Stderr = take(j.stderr, MaxChars-utf8.RuneCountInString(r.Stdout.Text))
	}
	return r
}
