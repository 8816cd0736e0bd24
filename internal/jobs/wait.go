package jobs

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/jobs/output"
	"github.com/termjail/termjail/internal/jobs/screen"
)

const (
	// stragglerWait is how long a child that is about to end too, as in
	// `make > >(tee log)`, may keep a command from counting as finished.
	stragglerWait = 20 * time.Millisecond
	// screenSearchInterval is how often a terminal's screen is searched for a pattern.
	screenSearchInterval = 50 * time.Millisecond
	// heldBackWait is how long a search lets output be held back that may be the start of a secret value.
	heldBackWait = 500 * time.Millisecond
)

// Wait waits until every process has ended, for at most limit.
func (j *Job) Wait(ctx context.Context, limit time.Duration) { await(ctx, j.cmd.Done(), limit) }

// WaitForShell waits until the first process has ended, for at most limit. It then gives the
// other processes a moment to follow.
func (j *Job) WaitForShell(ctx context.Context, limit time.Duration) {
	if !await(ctx, j.cmd.Exited(), limit) {
		return
	}
	exit, _ := j.cmd.Exit() // State reports the error
	isBeingKilled := exit.Limit != "" || j.forcedStatus() != ""
	if isBeingKilled {
		j.Wait(ctx, killWait)
	} else {
		j.Wait(ctx, stragglerWait)
	}
}

// WaitForMatch is like Wait, and also returns once a line of output matches the pattern. It
// searches from the line with the number fromLine, or if that is zero, the unread output.
func (j *Job) WaitForMatch(ctx context.Context, limit time.Duration, pattern *regexp.Regexp, fromLine int64) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	j.readMu.Lock()
	inStdout := j.stdout.search(pattern, fromLine)
	inStderr := j.stderr.search(pattern, fromLine)
	j.readMu.Unlock()
	var releaseHeldBack <-chan time.Time
	if j.stdout.blanker != nil {
		releaseHeldBack = time.Tick(heldBackWait)
	}
	var seen screen.Activity
	for ctx.Err() == nil && !j.isDone() {
		// A terminal's last lines reach the stream only when they are asked for.
		var searchScreenAgain <-chan time.Time
		if j.OnTerminal() {
			searchScreenAgain = time.After(screenSearchInterval)
			j.terminal.Flush()
			if j.screenMatches(pattern) {
				return
			}
		}
		// Taken before the search, so that what is printed during it ends the wait below.
		stdoutChanged, stderrChanged := j.stdout.stream.Changed(), j.stderr.stream.Changed()
		foundInStdout, moreStdout := inStdout.Step()
		foundInStderr, moreStderr := inStderr.Step()
		if foundInStdout || foundInStderr {
			return
		}
		if moreStdout || moreStderr {
			continue
		}
		select {
		case <-stdoutChanged:
		case <-stderrChanged:
		case <-searchScreenAgain:
		case <-releaseHeldBack:
			seen = j.releaseIfQuiet(seen)
		case <-j.cmd.Done():
		case <-ctx.Done():
		}
	}
}

// releaseIfQuiet stores the output that is held back, if the job has printed nothing since its activity
// was as before. It returns the activity.
func (j *Job) releaseIfQuiet(before screen.Activity) screen.Activity {
	now := j.activity()
	if now == before {
		for _, c := range j.captures() {
			c.blanker.Flush()
		}
	}
	return now
}

func (c *capture) search(pattern *regexp.Regexp, fromLine int64) *output.Search {
	if fromLine > 0 {
		return c.stream.Search(pattern, c.stream.Line(fromLine))
	}
	return c.stream.Search(pattern, c.unread)
}

// screenMatches reports whether a row of a full-screen program matches.
func (j *Job) screenMatches(pattern *regexp.Regexp) bool {
	picture, isFullScreen := j.terminal.Picture()
	return isFullScreen && slices.ContainsFunc(strings.Split(picture, "\n"), pattern.MatchString)
}

// await reports whether done was closed before limit had passed or ctx was done.
func await(ctx context.Context, done <-chan struct{}, limit time.Duration) bool {
	if isClosed(done) {
		return true
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
