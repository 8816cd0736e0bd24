package broker

import "golang.org/x/sys/unix"

// A locator is one of the ways in which the first arguments of a system call name a file.
type locator struct {
	// args is how many arguments name the file.
	args int
	open func(c *call) (place, error)
}

var (
	// byPath is for a call such as chown(path, ...).
	byPath = locator{args: 1, open: func(c *call) (place, error) {
		return c.openAt(unix.AT_FDCWD, c.Args[0], 0)
	}}
	// byLink is for a call such as lchown(path, ...), which acts on a symbolic link itself.
	byLink = locator{args: 1, open: func(c *call) (place, error) {
		return c.openAt(unix.AT_FDCWD, c.Args[0], unix.AT_SYMLINK_NOFOLLOW)
	}}
	// byDescriptor is for a call such as fchown(fd, ...).
	byDescriptor = locator{args: 1, open: func(c *call) (place, error) {
		if c.intArg(0) < 0 {
			return place{}, unix.EBADF
		}
		if c.mayDuplicate {
			return c.duplicateFile(c.intArg(0))
		}
		return c.open(c.intArg(0), "", followLink)
	}}
	// byDirAndPath is for a call such as fchmodat(dir, path, ...), which takes no flags.
	byDirAndPath = locator{args: 2, open: func(c *call) (place, error) {
		return c.openAt(c.intArg(0), c.Args[1], 0)
	}}
)

// duplicateFile returns the place of an open file, with a duplicate of its descriptor for a handle. That
// is quicker than a way through /proc.
func (c *call) duplicateFile(fd int) (place, error) {
	duplicate, err := c.dup(fd)
	if err != nil {
		return place{}, err
	}
	p, err := placeOf(handle(duplicate))
	p.isOpen = true
	return p, err
}

// withFlagsIn is like byDirAndPath, for a call that has AT_ flags in the given argument.
func withFlagsIn(flagsArg int) locator {
	return locator{args: 2, open: func(c *call) (place, error) {
		return c.openAt(c.intArg(0), c.Args[1], c.intArg(flagsArg))
	}}
}

// orDescriptor extends a locator for (dir, path) to calls in which a null path means dir itself.
func (l locator) orDescriptor() locator {
	return locator{args: l.args, open: func(c *call) (place, error) {
		if c.Args[1] == 0 {
			return byDescriptor.open(c)
		}
		return l.open(c)
	}}
}

// openAt is like [call.open], but takes the address of the path, and AT_ flags.
func (c *call) openAt(dir int, pathAddress uint64, flags int) (place, error) {
	path, err := c.readString(pathAddress)
	path = c.redirect(path)
	switch {
	case flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0:
		return place{}, unix.EINVAL
	case err != nil:
		return place{}, err
	case path == "" && flags&unix.AT_EMPTY_PATH == 0:
		return place{}, unix.ENOENT
	case flags&unix.AT_SYMLINK_NOFOLLOW != 0:
		return c.open(dir, path, linkItself)
	}
	return c.open(dir, path, followLink)
}
