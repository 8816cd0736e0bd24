package tree

import (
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
	hasCgroup := s.limits.Cgroup != nil
	var shared int64
	if s.limits.TrimShared != nil {
		shared = s.limits.TrimShared()
	}
	found, _ := s.family.members()
	usage := measure(found, residentMemory)
	var exceeded Limit
	if !hasCgroup {
		usage, exceeded = s.limits.check(found, usage, shared)
	}

	s.lockDespiteStuckStart()
	defer s.mu.Unlock()
	// A process that the kernel has killed for its memory is missing from this measurement. So the one
	// before is kept until a command has been blamed.
	keepOldUsage := false
	if hasCgroup {
		exceeded = s.unattributedEvent()
		keepOldUsage = s.attributed.oomPending || exceeded == MemoryLimit
	}
	if !keepOldUsage {
		for id, c := range s.commands {
			c.usage = usage[id]
		}
	}
	s.blame(exceeded)
	s.killMarked()
	s.polling = len(s.commands) > 0
	if s.polling {
		time.AfterFunc(pollInterval, s.poll)
	}
}

// check returns the cap that the processes exceed, or zero. It takes a measurement by [residentMemory],
// and returns the measurement that it went by, which may be a more exact one. shared is from TrimShared.
func (l *Limits) check(found []member, usage map[ID]Usage, shared int64) (map[ID]Usage, Limit) {
	if l.Tasks > 0 && total(usage).Tasks > l.Tasks {
		return usage, TaskLimit
	}
	if l.Memory == 0 {
		return usage, 0
	}
	// This cheap estimate is never too low. It counts a shared page once for each process, and adds all
	// of the machine's shared memory.
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) == nil && total(usage).Memory+int64(machine.Sharedram)*int64(machine.Unit) <= l.Memory {
		return usage, 0
	}
	available := l.Memory - shared
	if l.Tmpfs != nil {
		available -= tmpfsBytes(l.Tmpfs) + detachedSegmentBytes()
	}
	usage = measure(found, exactMemory())
	if total(usage).Memory <= available {
		return usage, 0
	}
	return usage, MemoryLimit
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
// process failed or there is no other command.
func (s *Supervisor) attributeEventsTo(c *command) {
	if s.limits.Cgroup == nil {
		return
	}
	if c.Code == 0 && len(s.commands) > 1 {
		return
	}
	now := s.limits.Cgroup.Events()
	switch {
	case c.killing: // the reason for its end is already known
	case now.OOMKills > s.attributed.OOMKills:
		c.markExceeded(MemoryLimit)
	case now.ForksRefused > s.attributed.ForksRefused:
		c.markExceeded(TaskLimit)
	}
	s.attributed = attributedEvents{Events: now}
}

// unattributedEvent returns the cap behind a new event of the cgroup, or zero. It holds an OOM kill back
// for one poll, because the command that was hit usually ends by then, and so shows which one it was.
func (s *Supervisor) unattributedEvent() Limit {
	now := s.limits.Cgroup.Events()
	hasNewOOMKill := now.OOMKills > s.attributed.OOMKills
	switch {
	case hasNewOOMKill && !s.attributed.oomPending:
		s.attributed.oomPending = true
	case hasNewOOMKill:
		s.attributed = attributedEvents{Events: now}
		return MemoryLimit
	case now.ForksRefused > s.attributed.ForksRefused:
		s.attributed.Events = now
		return TaskLimit
	}
	return 0
}
