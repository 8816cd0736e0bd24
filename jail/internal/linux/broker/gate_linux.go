package broker

// The write gate makes every change to a writable folder for the commands, one at a time. Their own
// Landlock domain allows them none. Two things follow:
//
//   - No command can change a folder between the gate's look at a path and its call.
//   - A call on any other path can continue. If the command swaps the path meanwhile, Landlock refuses it.
//
// The gate's threads have no Landlock domain, because a thread in one could not read the memory of
// commands in another. They have no capabilities over files, and act only on a [place] that is writable.

import (
	"errors"
	"path"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
)

// A Gate is told of each change that the broker is about to make, and may answer in its place.
type Gate interface {
	// Enter and Leave are called around the handling of every call.
	Enter()
	Leave()
	// Judge is called first. It fills in the command, which is the one that the thread belongs to.
	Judge(thread int, c *change.Change) change.Verdict
	// Before is called just before a change is made, and After once it has been.
	Before(c *change.Change)
	After(c *change.Change)
}

// modeBits are the permissions, with the setuid, setgid and sticky bits.
const modeBits = 0o7777

// errContinue stands for [continueCall] where an error is returned.
var errContinue error = unix.Errno(continueCall)

// pass takes a change at a place through the gate. apply makes the system call.
func (b *broker) pass(c *call, at place, what *change.Change, apply func() error) error {
	verdict := b.judge(c, at, what)
	if verdict.Answered {
		return verdict.Err
	}
	return b.carryOut(what, verdict, apply)
}

func (b *broker) judge(c *call, at place, what *change.Change) change.Verdict {
	if !c.isWaiting() {
		return change.Verdict{Answered: true, Err: unix.ESRCH}
	}
	what.Path = at.path
	what.Old = at.file
	return b.gate.Judge(c.thread(), what)
}

func (b *broker) carryOut(what *change.Change, verdict change.Verdict, apply func() error) error {
	b.gate.Before(what)
	if err := apply(); err != nil {
		return err
	}
	if verdict.Confirm != nil {
		if err := verdict.Confirm(); err != nil {
			return err
		}
	}
	b.gate.After(what)
	return nil
}

// A pathArgument is a path as a system call gives it.
type pathArgument struct {
	dir     int
	address uint64
}

// A pathReader takes a path from the arguments of a call, and says how many it has used.
type pathReader func(c *call, arg int) (_ pathArgument, next int)

// plainPath reads the argument (path).
func plainPath(c *call, arg int) (_ pathArgument, next int) {
	return pathArgument{dir: unix.AT_FDCWD, address: c.Args[arg]}, arg + 1
}

// pathInDir reads the arguments (dir, path).
func pathInDir(c *call, arg int) (_ pathArgument, next int) {
	return pathArgument{dir: c.intArg(arg), address: c.Args[arg+1]}, arg + 2
}

// readPath copies a path. One that is empty or cannot be read is left for the kernel to refuse.
func (c *call) readPath(address uint64) (string, error) {
	name, err := c.readString(address)
	if err != nil || name == "" {
		return "", errContinue
	}
	return name, nil
}

// locateEntry finds an entry that a call makes, renames or removes. It returns [errContinue] unless
// the entry is in a writable folder. A name such as "." also continues, since no such call can succeed.
func (b *broker) locateEntry(c *call, arg pathArgument) (place, error) {
	name, err := c.readPath(arg.address)
	if err != nil {
		return place{}, err
	}
	p, err := c.locate(arg.dir, c.redirect(name), entryItself)
	if errors.Is(err, unix.ENAMETOOLONG) {
		return place{}, errContinue // The kernel may find another error first.
	} else if err != nil {
		// This must not continue. Once the missing folder is there, the kernel would answer EACCES.
		return place{}, err
	}
	if !b.isWritableEntry(p) {
		p.close()
		return place{}, errContinue
	}
	return p, nil
}

func (b *broker) isWritableEntry(p place) bool {
	return p.isEntry() && b.jail.Writable(p.path) && b.jail.Writable(path.Dir(p.path))
}

// spelled returns the name of an entry for a system call. A slash after it makes the kernel insist on
// a folder, and in these calls does not make it follow a link.
func (p place) spelled() string {
	if p.hasSlash {
		return p.name + "/"
	}
	return p.name
}
