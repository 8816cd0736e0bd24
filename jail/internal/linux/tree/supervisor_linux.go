package tree

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// An Ending says that a command's first process has ended.
type Ending struct {
	ID ID
	// Code is the exit status, or 128+N after signal N.
	Code int
	// Limit is the cap for which the process tree was killed, or zero.
	Limit Limit
	// Gone is set if no process of the command is left. Otherwise a second Ending follows when that is so.
	Gone bool
}

// A command is the supervisor's record of one process tree.
type command struct {
	Ending
	firstPID int
	// exited is set once the first process is reaped, and reported once an Ending has said so.
	exited, reported bool
	// killing is set once the process tree is to be killed. Every poll then kills what is left of it.
	killing bool
	// usage is as of the latest poll.
	usage Usage
}

// A Supervisor starts, caps, kills and reaps the processes of a family. It is their parent or their
// subreaper, and it waits for all children of the calling process, so nothing else there may.
type Supervisor struct {
	family Family
	limits Limits
	ended  func(Ending)
	// untagged is this process's own value of the limit that holds the tag.
	untagged unix.Rlimit
	// starting is the ID of the command that is being forked, or zero.
	starting atomic.Uint32
	// idle frees memory once no command has run for [idleTime].
	idle *time.Timer

	// mu is held while children are started and reaped. So whoever holds it finds every process tree in
	// /proc, at least as a zombie.
	mu sync.Mutex
	// changed is signalled when commands or reporting has changed.
	changed  *sync.Cond
	commands map[ID]*command
	// reporting is set while ended is being called, and polling while a poll is scheduled.
	reporting, polling bool
	attributed         attributedEvents
}

// Supervise starts a Supervisor, which calls ended from one goroutine.
func Supervise(family Family, limits Limits, ended func(Ending)) (*Supervisor, error) {
	s := &Supervisor{family: family, limits: limits, ended: ended, commands: map[ID]*command{}}
	s.changed = sync.NewCond(&s.mu)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("becoming a subreaper: %w", err)
	}
	if err := unix.Getrlimit(TagLimit, &s.untagged); err != nil {
		return nil, fmt.Errorf("reading RLIMIT_LOCKS: %w", err)
	}
	if s.untagged.Max != unix.RLIM_INFINITY {
		return nil, errors.New("processes cannot be tagged, " +
			"because the hard limit on file locks (ulimit -Hx) is not unlimited")
	}
	s.idle = time.AfterFunc(idleTime, s.freeMemory)
	go s.reapForever()
	return s, nil
}

// Start calls fork, which must start one process in a process group of its own, and makes that the
// first process of a command. The child inherits its tag from this process, which carries it meanwhile.
func (s *Supervisor) Start(id ID, fork func() (pid int, err error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := unix.Setrlimit(TagLimit, &unix.Rlimit{Cur: s.family.tag(id), Max: s.untagged.Max}); err != nil {
		return fmt.Errorf("tagging the command, which cannot be done from inside another jail: %w", err)
	}
	if !s.polling {
		s.polling = true
		time.AfterFunc(pollInterval, s.poll)
	}
	s.starting.Store(uint32(id))
	pid, err := withoutGarbageCollection(fork)
	s.starting.Store(0)
	_ = unix.Setrlimit(TagLimit, &s.untagged) // the call above has shown that this works
	if err != nil {
		return err
	}
	s.commands[id] = &command{Ending: Ending{ID: id}, firstPID: pid}
	s.limits.applyTo(pid)
	s.changed.Broadcast()
	return nil
}

// withoutGarbageCollection calls fork. Go cannot pause the thread that forks until the child has called
// exec. If a command stopped the child before then, a collection would wait for that thread with all other
// goroutines paused, and [Supervisor.lockDespiteStuckStart] could not kill the child.
func withoutGarbageCollection(fork func() (pid int, err error)) (pid int, err error) {
	const off = -1
	usual := debug.SetGCPercent(off)
	defer debug.SetGCPercent(usual)
	return fork()
}

// idleTime is how long after the end of the last command this process gives its unused memory back.
const idleTime = 2 * time.Second

// freeMemory collects garbage, which an idle process would otherwise keep for minutes. It holds mu so that no
// command is forked meanwhile; see [withoutGarbageCollection].
func (s *Supervisor) freeMemory() {
	s.lockDespiteStuckStart()
	defer s.mu.Unlock()
	debug.FreeOSMemory()
}

// lockDespiteStuckStart takes mu. Start holds mu until its child has called exec, and any command could
// stop that child with SIGSTOP before then. So while this waits, it kills a starting child that is
// stopped, or that takes too long.
func (s *Supervisor) lockDespiteStuckStart() {
	const retryInterval, startTimeout = 5 * time.Millisecond, 8 * time.Second
	var (
		id    ID
		since time.Time
	)
	for !s.mu.TryLock() {
		time.Sleep(retryInterval)
		if current := ID(s.starting.Load()); current != id || id == 0 {
			id = current
			since = time.Now()
			continue
		}
		for _, m := range s.membersOf(id) {
			if time.Since(since) > startTimeout || isStopped(m.pid) {
				_ = unix.Kill(m.pid, unix.SIGKILL)
			}
		}
	}
}

// membersOf lists the processes of one command.
func (s *Supervisor) membersOf(id ID) []member {
	found, _ := s.family.members()
	return slices.DeleteFunc(found, func(m member) bool { return m.id != id })
}

// Owner returns the command that a process or thread descends from, and whether it belongs to this jail.
func (s *Supervisor) Owner(pid int) (ID, bool) {
	s.mu.Lock() // while a command starts, this process's own threads carry its tag
	defer s.mu.Unlock()
	return s.family.owner(pid)
}

// CommandOf is a quicker [Supervisor.Owner] for a thread that is known to be a command's.
func (s *Supervisor) CommandOf(thread int) ID {
	id, _ := s.family.owner(thread)
	return id
}

// PIDs lists the processes of all commands.
func (s *Supervisor) PIDs() (pids []int) {
	found, _ := s.family.members()
	for _, m := range found {
		pids = append(pids, m.pid)
	}
	return pids
}

// OwnsGroup reports whether a process group belongs to the family.
func (s *Supervisor) OwnsGroup(group int) bool {
	if group == unix.Getpgrp() {
		return false // A command is in this process's group for a moment, as it starts.
	}
	found, _ := s.family.members()
	return slices.ContainsFunc(found, func(m member) bool {
		g, err := unix.Getpgid(m.pid)
		return err == nil && g == group
	})
}

// Signal sends a signal, once, to every process of a command.
func (s *Supervisor) Signal(id ID, sig unix.Signal) {
	for _, m := range s.membersOf(id) {
		_ = unix.Kill(m.pid, sig) // the process may have just ended
	}
}

// Kill kills every process of a command.
func (s *Supervisor) Kill(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.commands[id]; c != nil {
		c.killing = true
		s.killMarked()
	}
}

// Shutdown kills every command, and returns once each Ending has been reported.
func (s *Supervisor) Shutdown() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.commands {
		c.killing = true
	}
	s.killMarked()
	for len(s.commands) > 0 || s.reporting {
		s.changed.Wait()
	}
}

// killMarked kills the commands that have killing set. Each poll calls it too, so a process that
// escapes one attempt does not live long.
func (s *Supervisor) killMarked() {
	isMarked := func(id ID) bool { return s.commands[id] != nil && s.commands[id].killing }
	for id := range s.commands {
		if isMarked(id) {
			s.family.kill(isMarked) // one call covers all that are marked
			return
		}
	}
}
