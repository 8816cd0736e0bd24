package jobs

// A program does not say when it waits for input. This file guesses it: a job counts as waiting
// once it has printed nothing for a while, and has used little CPU meanwhile.

import (
	"context"
	"io"
	"runtime"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/jobs/screen"
)

// pollInterval is how often a job is checked for new output.
const pollInterval = 10 * time.Millisecond

// How long a job must be quiet to count as waiting.
const (
	// quietAfterPrompt is for a reply that ends in a prompt.
	quietAfterPrompt = 60 * time.Millisecond
	// quietAfterLine is for any other reply, and for a new job's first prompt.
	quietAfterLine = 400 * time.Millisecond
	// quietWithoutPrompt is for a new job that shows no prompt.
	quietWithoutPrompt = 2 * time.Second
)

const (
	// maxRedrawWait ends the wait for a full-screen program that keeps redrawing.
	maxRedrawWait = 2 * time.Second
	// A quiet job is still busy if it uses 1/busyCPUDivisor of a core or more.
	busyCPUDivisor = 4
)

// The keys that end the input of a terminal.
const (
	ctrlD = "\x04"
	ctrlZ = "\x1a"
	enter = "\r"
)

// Type gives the job input, and with thenClose ends its input after that. It then waits until the
// job has replied and gone quiet, or has ended, for at most limit.
func (j *Job) Type(ctx context.Context, text string, thenClose bool, limit time.Duration) error {
	// A terminal echoes what is typed, and those lines are no reply.
	var echoedLines int64
	if j.OnTerminal() {
		echoedLines = int64(strings.Count(j.terminal.Keys(text), enter))
	}
	before := j.activity()
	if err := j.send(text, thenClose); err != nil {
		return err
	}
	j.awaitQuiet(ctx, limit, func(now screen.Activity) time.Duration {
		newLines := now.Lines - before.Lines
		showsPrompt := now.MidLine && newLines >= min(echoedLines, 1) && !thenClose
		switch {
		case now.Bytes == before.Bytes:
			return limit
		case now.FullScreen, showsPrompt:
			return quietAfterPrompt
		case newLines > echoedLines, now.MidLine && thenClose:
			return quietAfterLine
		default:
			return limit
		}
	})
	return nil
}

// send gives the job input, and with thenClose ends its input after that. It does not block.
func (j *Job) send(text string, thenClose bool) error {
	if j.input == nil {
		return ErrInputClosed
	}
	if j.OnTerminal() {
		text = j.terminal.Keys(text)
		if thenClose {
			text += endOfFileKeys(text)
		}
	}
	if _, err := io.WriteString(j.input, text); err != nil {
		return err
	}
	if thenClose && !j.OnTerminal() {
		j.input.end()
	}
	return nil
}

// endOfFileKeys returns the keys that end a terminal's input after typed. An unfinished line has
// to be sent off first, since the end of input counts only at the start of a line.
func endOfFileKeys(typed string) string {
	midLine := typed != "" && !strings.HasSuffix(typed, enter)
	switch {
	case runtime.GOOS == "windows" && midLine:
		return enter + ctrlZ + enter
	case runtime.GOOS == "windows":
		return ctrlZ + enter
	case midLine:
		return ctrlD + ctrlD
	default:
		return ctrlD
	}
}

// WaitForPrompt is like WaitForShell, and also returns once the job seems to wait
// for input on its terminal.
func (j *Job) WaitForPrompt(ctx context.Context, limit time.Duration) {
	j.awaitQuiet(ctx, limit, func(now screen.Activity) time.Duration {
		if now.MidLine || now.FullScreen {
			return quietAfterLine
		}
		return quietWithoutPrompt
	})
}

// awaitQuiet waits until the job has been quiet for long enough or has ended, for at most limit.
// quietNeeded says how long that is, given the output so far. It returns limit if no silence will do.
func (j *Job) awaitQuiet(ctx context.Context, limit time.Duration, quietNeeded func(screen.Activity) time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// If the shell is gone already, it is the shell's children that are being waited for.
	ended := j.cmd.Exited()
	if isClosed(ended) {
		ended = j.cmd.Done()
	}
	var (
		began      = time.Now()
		seen       screen.Activity
		quietSince time.Time     // zero while no silence is being timed
		cpuBefore  time.Duration // the job's CPU time at quietSince
	)
	for !await(ctx, ended, pollInterval) {
		now := j.activity()
		keepsRedrawing := now.FullScreen && now != seen && time.Since(began) >= maxRedrawWait
		switch {
		case ctx.Err() != nil, keepsRedrawing:
			return
		case now != seen, quietNeeded(now) >= limit:
			seen = now
			quietSince = time.Time{}
		case quietSince.IsZero():
			quietSince = time.Now()
			cpuBefore = j.Usage().CPU
		case time.Since(quietSince) >= quietNeeded(now):
			if j.Usage().CPU-cpuBefore < time.Since(quietSince)/busyCPUDivisor {
				return
			}
			quietSince = time.Time{}
		}
	}
	j.WaitForShell(ctx, 0)
}

// activity sums up what the job has printed. It changes whenever the job prints.
func (j *Job) activity() screen.Activity {
	if j.OnTerminal() {
		return j.terminal.Activity()
	}
	var sum screen.Activity
	for _, c := range j.captures() {
		bytes, lines, midLine := c.stream.Extent()
		held := c.blanker.Held()
		sum.Bytes += bytes + int64(held)
		sum.Lines += lines
		sum.MidLine = sum.MidLine || midLine || held > 0
	}
	return sum
}
