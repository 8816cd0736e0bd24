package writes

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"time"
)

// A write through a descriptor does not pass the gate, and neither does its close. So a file counts
// as the command's from its opening until /proc shows that no process of the jail has it open.

const (
	// minPollInterval is how soon after an opening /proc is read. While nothing is opened or closed,
	// the interval grows to maxPollInterval.
	minPollInterval = 50 * time.Millisecond
	maxPollInterval = time.Second
	// pollRestFactor makes a pause last at least so many times as long as the poll before it, up to
	// maxPollRest.
	pollRestFactor = 30
	maxPollRest    = 250 * time.Millisecond
	// handOverTime is how long the gate may take, on a busy machine, to give a command a file that it
	// has opened for it.
	handOverTime = 150 * time.Millisecond
)

// An openState says whether a command may still write a file without passing the gate.
type openState struct {
	isOpen bool
	// isListed says that the record is in [command.opened].
	isListed bool
	// mayBeMapped says that the file was opened in a way that allows a writable mapping.
	mayBeMapped bool
	// isMissed says that the last poll did not find the file open. One poll can miss a descriptor that
	// is on its way to another process, so it takes two to count the file as closed.
	isMissed bool
}

// An openPoll is the schedule for reading /proc.
type openPoll struct {
	timer *time.Timer
	// interval is the length of the present pause, or zero if no poll is scheduled.
	interval time.Duration
	// shortest is the shortest pause that the cost of the last poll allows.
	shortest  time.Duration
	isRunning bool
}

// open marks the file of a record as open for writing.
func (cmd *command) open(rec *record, mayBeMapped bool) {
	if !rec.isListed {
		cmd.opened = append(cmd.opened, rec)
	}
	rec.openState = openState{isOpen: true, isListed: true, mayBeMapped: rec.mayBeMapped || mayBeMapped}
}

// close marks the file of a record as closed, at the latest by now.
func (rec *record) close(now time.Time) {
	if rec.isOpen {
		rec.isOpen = false
		rec.Until = now
	}
}

// pollSoon schedules a poll, unless one is due soon. The caller holds mu.
func (r *Recorder) pollSoon() {
	soonest := max(minPollInterval, r.poll.shortest)
	switch {
	case r.poll.isRunning:
		r.poll.interval = 0
	case r.poll.timer == nil:
		r.poll.interval = soonest
		r.poll.timer = time.AfterFunc(soonest, r.pollOpenFiles)
	case r.poll.interval == 0, r.poll.interval > soonest:
		r.poll.interval = soonest
		r.poll.timer.Reset(soonest)
	}
}

// pollOpenFiles finds out which files have been closed, and schedules the next poll while any is open.
func (r *Recorder) pollOpenFiles() {
	r.mu.Lock()
	hasAny, readsMaps := false, false
	for _, cmd := range r.commands {
		hasAny = hasAny || len(cmd.opened) > 0
		readsMaps = readsMaps || slices.ContainsFunc(cmd.opened, func(rec *record) bool { return rec.mayBeMapped })
	}
	if !hasAny || r.poll.isRunning {
		r.poll.interval = 0
		r.mu.Unlock()
		return
	}
	r.poll.isRunning = true
	r.mu.Unlock()

	began := time.Now()
	open := writtenFiles(r.pids(), readsMaps)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.poll.isRunning = false
	r.poll.shortest = min(pollRestFactor*time.Since(began), maxPollRest)
	interval := min(2*r.poll.interval, maxPollInterval)
	for _, cmd := range r.commands {
		if hasMissed := cmd.noteOpenFiles(open, began); hasMissed {
			interval = 0
		}
	}
	r.poll.interval = max(interval, minPollInterval, r.poll.shortest)
	r.poll.timer.Reset(r.poll.interval)
}

// noteOpenFiles takes in the result of a poll that began at some time. It reports whether a file
// needs another poll to count as closed.
func (cmd *command) noteOpenFiles(open []string, began time.Time) (hasMissed bool) {
	isFound := map[*record]bool{}
	for _, path := range open {
		isFound[cmd.recordAt(path)] = true
	}
	now := time.Now()
	cmd.opened = slices.DeleteFunc(cmd.opened, func(rec *record) bool {
		switch {
		case !rec.isOpen:
		case isFound[rec]:
			rec.isMissed = false
		case !rec.isMissed, began.Sub(rec.Until) < handOverTime:
			rec.isMissed = rec.Until.Before(began)
			hasMissed = true
		default:
			rec.close(now)
		}
		rec.isListed = rec.isOpen
		return !rec.isOpen
	})
	return hasMissed
}

// writtenFiles returns the paths that some processes have open for writing, and if readsMaps is set,
// those that they have mapped for writing. It leaves out a process that it may not inspect.
func writtenFiles(pids []int, readsMaps bool) (paths []string) {
	const ownerWrite = 0o200
	for _, pid := range pids {
		dir := "/proc/" + strconv.Itoa(pid)
		descriptors, _ := os.ReadDir(dir + "/fd") // the process may have ended
		for _, d := range descriptors {
			path, err := os.Readlink(dir + "/fd/" + d.Name())
			if err != nil || path[0] != '/' {
				continue
			}
			// The link's own permissions say how the file was opened.
			if info, err := d.Info(); err == nil && info.Mode()&ownerWrite != 0 {
				paths = append(paths, path)
			}
		}
		if readsMaps {
			paths = append(paths, mappedFiles(dir)...)
		}
	}
	return paths
}

// mappedFiles returns the files that a process has mapped as shared and writable; see proc_pid_maps(5).
func mappedFiles(procDir string) (paths []string) {
	maps, _ := os.ReadFile(procDir + "/maps") // the process may have ended
	for line := range bytes.Lines(maps) {
		_, rest, _ := bytes.Cut(line, []byte{' '})
		start := bytes.IndexByte(rest, '/')
		if start >= len("rw-s") && rest[1] == 'w' && rest[3] == 's' {
			paths = append(paths, string(bytes.TrimSuffix(rest[start:], []byte{'\n'})))
		}
	}
	return paths
}
