package broker

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A status is the text of a thread's file in /proc of that name; see proc_pid_status(5).
type status string

// status returns that of the calling thread, or an empty one if the thread is gone.
func (c *call) status() status {
	fd, err := unix.Open(c.procPath("status"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var buf [4096]byte
	n, _ := unix.Read(fd, buf[:])
	return status(buf[:max(n, 0)])
}

// number returns the value of a field, or zero if there is none.
func (s status) number(field string, base int) uint64 {
	_, rest, _ := strings.Cut(string(s), "\n"+field+":\t")
	text, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseUint(text, base, 64)
	return value
}

// process returns the id of the calling process, or zero if it is gone.
func (c *call) process() int { return int(c.status().number("Tgid", 10)) }

// adoptUmask gives the broker's thread the umask of the calling thread, and returns it.
func (c *call) adoptUmask() uint32 {
	mask := c.cachedStatus().number("Umask", 8)
	unix.Umask(int(mask))
	return uint32(mask)
}

// pendingSignals returns the set of those that wait for the calling thread, or for its process, and
// that the thread has not blocked.
func (c *call) pendingSignals() uint64 {
	s := c.status()
	return (s.number("SigPnd", 16) | s.number("ShdPnd", 16)) &^ s.number("SigBlk", 16)
}
