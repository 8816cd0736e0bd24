package tree

import "golang.org/x/sys/unix"

// Kill kills every process of the family. It is for when the family's [Supervisor] has died.
func (f Family) Kill() { f.kill(func(ID) bool { return true }) }

// kill kills the process trees of the chosen commands. It stops them first, because under a cap on
// processes, each one that is killed makes room for a fork bomb to start another.
func (f Family) kill(chosen func(ID) bool) {
	f.signalAll(chosen, unix.SIGSTOP)
	f.signalAll(chosen, unix.SIGKILL)
}

// maxPasses bounds signalAll, for a process tree that keeps resuming itself.
const maxPasses = 200

// signalAll signals the chosen process trees, and repeats until a pass finds no new process.
func (f Family) signalAll(chosen func(ID) bool, sig unix.Signal) {
	seen := map[int]bool{}
	for range maxPasses {
		before := len(seen)
		found, _ := f.members() // the supervisor tries again for as long as the process tree lives
		for _, m := range found {
			if chosen(m.id) && !seen[m.pid] {
				seen[m.pid] = true
				f.signalWithGroup(m, sig)
			}
		}
		if len(seen) == before {
			return
		}
	}
}

// signalWithGroup signals a process and its process group. A signal to a group is atomic, so it catches
// a process that forks and exits faster than /proc can be read. Each command starts its own group, and
// can join none but another command's.
func (f Family) signalWithGroup(m member, sig unix.Signal) {
	group, err := unix.Getpgid(m.pid)
	// To kill(2), 0 and -1 do not name the groups 0 and 1, but our own group and every process.
	if err != nil || group <= 1 || !f.stillHas(m) {
		return
	}
	_ = unix.Kill(-group, sig)
	_ = unix.Kill(m.pid, sig)
}
