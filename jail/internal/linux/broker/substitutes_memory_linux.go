package broker

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sharedFile returns the name in the store for a path in /dev/shm, unless the user has made that writable.
func (b *broker) sharedFile(path string) (name string, isShared bool) {
	name, isShared = strings.CutPrefix(path, "/dev/shm/")
	isName := name != "" && len(name) <= unix.NAME_MAX && !isDots(name) && !strings.Contains(name, "/")
	return name, b.duties.Substitutes && isShared && isName && !b.jail.Writable(path)
}

// openSharedFile opens a file as shm_open(3) and sem_open(3) do. Other opens, such as a shell's, are left for
// Landlock to refuse, because a program could not find its file again with stat(2) or a plain open(2).
func (b *broker) openSharedFile(c *call, name string, o opening) error {
	memory := b.substitutes.Memory
	isForMemory := o.flags&unix.O_ACCMODE == unix.O_RDWR || o.has(unix.O_NOFOLLOW)
	// The user may have made the machine's file readable.
	readsOther := o.flags&writingFlags == 0 && !memory.Has(name)
	if !isForMemory || readsOther || o.flags&(unix.O_TMPFILE|unix.O_PATH) != 0 {
		return errContinue
	}
	isNew := !memory.Has(name)
	mode := o.mode &^ c.adoptUmask()
	if !c.isWaiting() {
		return unix.ESRCH
	}
	fd, err := memory.Open(name, o.flags, mode)
	if err != nil {
		return err
	}
	err = c.handOver(fd, o, nothingPinned)
	if isNew && errnoOf(err) != handlerAnswers {
		memory.Unlink(name)
	}
	return err
}

// sharedFileAt is [broker.sharedFile] for an argument.
func (b *broker) sharedFileAt(c *call, arg pathArgument) (name string, isShared bool) {
	if !b.duties.Substitutes {
		return "", false
	}
	path, err := c.readPath(arg.address)
	name, isShared = b.sharedFile(path)
	return name, err == nil && isShared && c.isWaiting()
}

// unlinkSharedFile reports whether the argument named a file of the store, which is then removed.
func (b *broker) unlinkSharedFile(c *call, arg pathArgument) bool {
	name, isShared := b.sharedFileAt(c, arg)
	return isShared && b.substitutes.Memory.Unlink(name)
}

// linkSharedFile links a file of the store. It reports false unless both arguments name one.
func (b *broker) linkSharedFile(c *call, fromArg, toArg pathArgument) (isShared bool, err error) {
	from, isShared := b.sharedFileAt(c, fromArg)
	if !isShared {
		return false, nil
	}
	to, isShared := b.sharedFileAt(c, toArg)
	if !isShared {
		return false, nil
	}
	return true, b.substitutes.Memory.Link(from, to)
}

// segmentRoutes are the calls of System V shared memory. All that decides them is in registers.
var segmentRoutes = []route{
	{call: unix.SYS_SHMGET, handle: (*broker).getSegment},
	{call: unix.SYS_SHMAT, handle: (*broker).attachSegment},
	{call: unix.SYS_SHMCTL, handle: (*broker).controlSegment},
}

// getSegment handles shmget(key, size, flags).
func (b *broker) getSegment(c *call) answer {
	id, err := b.substitutes.Memory.Get(c.intArg(0), c.Args[1], c.intArg(2))
	if err != nil {
		return errnoOf(err)
	}
	c.respond(response{ID: c.ID, Value: int64(id)})
	return handlerAnswers
}

// attachSegment handles shmat(id, address, flags), which only the command itself can make.
func (b *broker) attachSegment(c *call) answer {
	if err := b.substitutes.Memory.AllowAttach(c.thread(), c.intArg(0)); err != nil {
		return errnoOf(err)
	}
	return continueCall
}

// controlSegment handles shmctl(id, operation, description).
func (b *broker) controlSegment(c *call) answer {
	switch c.intArg(1) {
	case unix.IPC_RMID:
		return errnoOf(b.substitutes.Memory.Remove(c.thread(), c.intArg(0)))
	case unix.IPC_STAT:
		description, err := b.substitutes.Memory.Describe(c.thread(), c.intArg(0))
		if err != nil {
			return errnoOf(err)
		}
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&description)), unsafe.Sizeof(description))
		return errnoOf(c.writeMemory(c.Args[2], raw))
	}
	return unix.EPERM // The others give a segment away, lock it in memory, or list those of the machine.
}
