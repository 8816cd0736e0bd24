package tree

import (
	"maps"
	"math"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/linux/cgroup"
)

// pollInterval is the time between two checks of the caps. Without a cgroup, commands can exceed a cap
// for this long before one is killed.
const pollInterval = 100 * time.Millisecond

// A Limit is one of the caps. Zero is none.
type Limit int

// The caps.
const (
	MemoryLimit Limit = iota + 1
	TaskLimit
)

// Limits cap all commands together. When they exceed a cap, the one that uses the most is killed.
type Limits struct {
	// Memory is in bytes, and Tasks counts threads. Zero means no cap.
	Memory int64
	Tasks  int
	// Cgroup, if not nil, already enforces both caps.
	Cgroup *cgroup.Group
	// Tmpfs is the jail's own tmpfs, or nil if the jail has no namespaces. If it is set, its content
	// counts as memory, and so do System V shared memory segments.
	Tmpfs *os.File
	// TrimShared, if set, is called at each poll. It brings the shared memory that is kept for the commands
	// within its bound, and returns how many bytes are left.
	TrimShared func() int64
}

// applyTo sets a second line of defence on a process that has just been started. The caps do not depend
// on it, so it does no harm if the process has already forked.
func (l *Limits) applyTo(pid int) {
	if l.Cgroup != nil {
		// The resident process shares the cgroup, so the OOM killer should prefer commands (proc(5)).
		const oomPreference = "500"
		_ = os.WriteFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", []byte(oomPreference), 0)
		return
	}
	if l.Tasks == 0 {
		return
	}
	// RLIMIT_NPROC keeps a fork bomb small between two polls. It lies well above the cap, so that a poll
	// sees the excess and can report it. The kernel may count all the user's threads against it
	// (getrlimit(2)), so the machine's present number of threads is added.
	const headroom = 256
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) != nil {
		return
	}
	limit := uint64(machine.Procs) + uint64(2*l.Tasks+headroom)
	_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: limit, Max: limit}, nil)
}

// poll checks the caps, and schedules itself again for as long as any command lives.
func (s *Supervisor) poll() {
	m := s.limits.takeMeasurement(s.family) // this is slow, so commands may start and end meanwhile
	s.lockDespiteStuckStart()
	defer s.mu.Unlock()
	s.enforce(m)
	s.polling = len(s.commands) > 0
	if s.polling {
		time.AfterFunc(pollInterval, s.poll)
	}
	s.idle.Reset(idleTime)
}

// A measurement is what each command used at one poll, and how much they may use together.
type measurement struct {
	usage     map[ID]Usage
	maxTasks  int
	maxMemory int64
	// forksRefused is the cgroup's count from before usage was measured, so usage includes its cause.
	forksRefused int
}

// exceeded returns the cap that the commands exceed, or zero.
func (m measurement) exceeded() Limit {
	switch sum := total(m.usage); {
	case sum.Tasks > m.maxTasks:
		return TaskLimit
	case sum.Memory > m.maxMemory:
		return MemoryLimit
	}
	return 0
}

// takeMeasurement measures the commands of a family. A maximum stays unlimited if the cgroup enforces it,
// or if memory was only estimated.
func (l *Limits) takeMeasurement(family Family) measurement {
	var shared int64
	if l.TrimShared != nil {
		shared = l.TrimShared()
	}
	m := measurement{maxTasks: math.MaxInt, maxMemory: math.MaxInt64}
	if l.Cgroup != nil {
		m.forksRefused = l.Cgroup.Events().ForksRefused
	}
	found, _ := family.members()
	m.usage = measure(found, residentMemory)
	if l.Cgroup != nil {
		return m
	}
	if l.Tasks > 0 {
		m.maxTasks = l.Tasks
	}
	if l.Memory == 0 || m.exceeded() == TaskLimit {
		return m
	}
	// This cheap estimate is never too low. It counts a shared page once for each process, and adds all
	// of the machine's shared memory.
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) == nil && total(m.usage).Memory+int64(machine.Sharedram)*int64(machine.Unit) <= l.Memory {
		return m
	}
	m.maxMemory = l.Memory - shared
	if l.Tmpfs != nil {
		m.maxMemory -= tmpfsBytes(l.Tmpfs) + detachedSegmentBytes()
	}
	m.usage = measure(found, exactMemory())
	return m
}

// enforce kills a command if a cap is exceeded, and what is left of those that were killed before.
func (s *Supervisor) enforce(m measurement) {
	// A command that has ended since the measurement uses nothing now, so no other may be killed in its place.
	maps.DeleteFunc(m.usage, func(id ID, _ Usage) bool { return s.commands[id] == nil })
	exceeded := m.exceeded()
	// A process that the kernel has killed for its memory is missing from this measurement. So the one
	// before is kept until a command has been blamed.
	keepOldUsage := false
	if s.limits.Cgroup != nil {
		exceeded = s.unattributedEvent(m)
		keepOldUsage = s.attributed.oomPending || exceeded == MemoryLimit
	}
	if !keepOldUsage {
		for id, c := range s.commands {
			c.usage = m.usage[id]
		}
	}
	s.blame(exceeded)
	s.killMarked()
}

// blame marks for killing the command that uses the most of what has run out. It does nothing while
// another command is being killed, since that may free enough.
func (s *Supervisor) blame(exceeded Limit) {
	if exceeded == 0 {
		return
	}
	size := func(c *command) int64 {
		if exceeded == TaskLimit {
			return int64(c.usage.Tasks)
		}
		return c.usage.Memory
	}
	var largest *command
	for _, c := range s.commands {
		if c.killing {
			return
		}
		if largest == nil || size(c) > size(largest) {
			largest = c
		}
	}
	if largest != nil {
		largest.markExceeded(exceeded)
	}
}

// markExceeded marks a command to be killed for exceeding a cap.
func (c *command) markExceeded(limit Limit) {
	c.Limit = limit
	c.killing = true
}

// attributedEvents counts the cgroup's events that have been dealt with. The kernel counts how often it
// has enforced a cap, but does not say which command was the cause.
type attributedEvents struct {
	cgroup.Events
	// oomPending is set when a poll has seen a new OOM kill, and left it for the next poll.
	oomPending bool
}

// attributeEventsTo blames the cgroup's new events on a command whose first process has ended, if that
// process failed or there is no other command. Once a command is gone, no other is blamed for the events
// so far, since it may have caused them even if it succeeded.
func (s *Supervisor) attributeEventsTo(c *command) {
	if s.limits.Cgroup == nil {
		return
	}
	isUncertain := c.Code == 0 && len(s.commands) > 1
	if isUncertain && !c.Gone {
		return
	}
	now := s.limits.Cgroup.Events()
	switch {
	case c.killing: // the reason for its end is already known
	case isUncertain: // the kernel has enforced the cap, and nothing is left to kill
	case now.OOMKills > s.attributed.OOMKills:
		c.markExceeded(MemoryLimit)
	case now.ForksRefused > s.attributed.ForksRefused:
		c.markExceeded(TaskLimit)
	}
	s.attributed = attributedEvents{Events: now}
}

// unattributedEvent returns the cap behind a new event of the cgroup, or zero. It holds an OOM kill back
// for one poll, because the command that was hit usually ends by then, and so shows which one it was.
func (s *Supervisor) unattributedEvent(m measurement) Limit {
	now := s.limits.Cgroup.Events()
	hasNewOOMKill := now.OOMKills > s.attributed.OOMKills
	switch {
	case hasNewOOMKill && !s.attributed.oomPending:
		s.attributed.oomPending = true
	case hasNewOOMKill:
		s.attributed = attributedEvents{Events: now}
		return MemoryLimit
	case m.forksRefused > s.attributed.ForksRefused:
		s.attributed.Events = now
		return TaskLimit
	}
	return 0
}
