package jobs

import (
	"iter"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/blank"
)

// maxCommandBytes is how much of its command line a job remembers.
const maxCommandBytes = 16 << 10

// A Spec says how a command is to run.
type Spec struct {
	// Command is the command line, for people to read.
	Command string
	Dir     string
	// Stdin is all of the input. On a terminal it is only the first input, and more can be typed.
	Stdin string
	// KeepsInputOpen leaves the input open for [Job.Type], if Stdin is empty.
	KeepsInputOpen bool
	// Terminal runs the command on a terminal instead of pipes.
	Terminal bool
	// Timeout covers the whole process tree. Zero means no limit.
	Timeout time.Duration
	// IdleTimeout is how long the job may print nothing. Zero means no limit.
	IdleTimeout time.Duration
	// KeepLine, if set, chooses the lines of stdout that are stored.
	KeepLine func(line string) bool
	// Blank, if set, has the values that are blanked in the output before it is stored.
	Blank *blank.Set
	// Observer may be nil.
	Observer Observer
}

// An Observer is told what becomes of a job. Each method is called at most once, and none may
// read the job.
type Observer interface {
	// StartedLate is called when a command starts that has waited in the queue under an id.
	StartedLate()
	// Ended is called after the last process has ended, and before any reading says so. A job has
	// succeeded if it exited with status 0, and neither was stopped nor timed out.
	Ended(succeeded bool)
	// OutputComplete is called after Ended, with the stored lines of both streams.
	OutputComplete(stdout, stderr iter.Seq[string], exitCode int)
}

// shortCommand returns a copy of the start of the command line, so that a kept job does not keep
// a long script in memory.
func (s Spec) shortCommand() string {
	return strings.Clone(s.Command[:min(len(s.Command), maxCommandBytes)])
}

// takesInput reports whether the job's input stays open for [Job.Type].
func (s Spec) takesInput() bool {
	if s.Terminal {
		return true
	}
	return s.KeepsInputOpen && s.Stdin == ""
}
