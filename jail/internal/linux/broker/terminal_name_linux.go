package broker

import (
	"io/fs"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

// The device number of /dev/ptmx, which every master end has; see pts(4).
const masterMajor, masterMinor = 5, 2

// openTerminal opens a pseudo-terminal by its name, if one of the jail's processes holds its master end. It
// opens it through that end, so the name cannot have come to mean another terminal.
func (b *broker) openTerminal(c *call, p place, o opening) error {
	number, err := strconv.ParseUint(path.Base(p.path), 10, 32)
	isTerminal := path.Dir(p.path) == "/dev/pts" && p.file.Mode&fs.ModeDevice != 0
	if !b.duties.Terminals || err != nil || !isTerminal || o.has(unix.O_CREAT|unix.O_EXCL) {
		return errContinue
	}
	master, found := b.findMaster(c.process(), uint32(number))
	if !found {
		master, found = b.findMasterInJail(uint32(number))
	}
	if !found {
		return errContinue
	}
	peer, err := peerOf(master, o.flags)
	_ = unix.Close(master)
	if err != nil {
		return err
	}
	return c.handOver(peer, o, nothingPinned)
}

func (b *broker) findMasterInJail(number uint32) (master int, found bool) {
	for _, pid := range b.jail.PIDs() {
		if master, found = b.findMaster(pid, number); found {
			break
		}
	}
	return master, found
}

// findMaster returns a duplicate of a process's descriptor on the master end of a terminal.
func (b *broker) findMaster(pid int, number uint32) (master int, found bool) {
	// The pidfd is opened before the check, so no descriptor can come from a later process with the same id.
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, false
	}
	defer unix.Close(pidfd)
	if !b.jail.Owns(pid) {
		return -1, false
	}
	folder := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, _ := os.ReadDir(folder) // A process that has ended has none.
	for _, entry := range entries {
		if target, _ := os.Readlink(folder + entry.Name()); path.Base(target) != "ptmx" {
			continue
		}
		fd, _ := strconv.Atoi(entry.Name())
		if master, err = unix.PidfdGetfd(pidfd, fd, 0); err != nil {
			continue
		}
		if isMasterOf(master, number) {
			return master, true
		}
		_ = unix.Close(master)
	}
	return -1, false
}

func isMasterOf(fd int, number uint32) bool {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Rdev != unix.Mkdev(masterMajor, masterMinor) {
		return false
	}
	got, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	return err == nil && got == number
}
