package broker

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// maxThreads bounds a [threadCache].
const maxThreads = 32

// A threadCache keeps descriptors on the threads that have made calls lately, by thread id. Looking a
// thread up in /proc takes longer than most calls on files do.
//
// A descriptor stays with its thread. Once that has ended it gives errors, even if another thread has
// been given the id.
type threadCache map[int]*threadFiles

// threadFiles are descriptors on one thread. Each is zero until it is needed.
type threadFiles struct {
	folder, status, pidfd int
}

func (t threadCache) of(thread int) *threadFiles {
	if t[thread] == nil {
		if len(t) == maxThreads {
			for other := range t {
				t.forget(other)
			}
		}
		t[thread] = &threadFiles{}
	}
	return t[thread]
}

func (t threadCache) forget(thread int) {
	for _, fd := range []int{t[thread].folder, t[thread].status, t[thread].pidfd} {
		if fd > 0 {
			_ = unix.Close(fd)
		}
	}
	delete(t, thread)
}

// withCached calls use with a cached descriptor, which it first gets from open if need be. If use fails,
// it tries once more with a new descriptor.
func withCached(fd *int, open func() (int, error), use func(fd int) error) (err error) {
	if *fd > 0 {
		if use(*fd) == nil {
			return nil
		}
		_ = unix.Close(*fd)
	}
	if *fd, err = open(); err != nil {
		return err
	}
	return use(*fd)
}

// cachedStatus is a quicker [call.status] for a handler, with only the first lines.
func (c *call) cachedStatus() status {
	var buf [256]byte
	n := 0
	open := func() (int, error) { return unix.Open(c.procPath("status"), unix.O_RDONLY|unix.O_CLOEXEC, 0) }
	_ = withCached(&c.threads.of(c.thread()).status, open, func(fd int) (err error) {
		n, err = unix.Pread(fd, buf[:], 0)
		return err
	}) // After a failure the thread is gone, and the status is empty.
	return status(buf[:max(n, 0)])
}

// readDescriptorLink returns the text of the link at [call.descriptorPath].
func (c *call) readDescriptorLink(fd int) (text string, err error) {
	name := "cwd"
	if fd != unix.AT_FDCWD {
		name = "fd/" + strconv.Itoa(fd)
	}
	open := func() (int, error) { return unix.Open(c.procPath(""), handleFlags, 0) }
	err = withCached(&c.threads.of(c.thread()).folder, open, func(folder int) (err error) {
		text, err = readlink(handle(folder), name)
		return err
	})
	return text, err
}

// dup returns a duplicate, in this process, of a descriptor of the calling process.
func (c *call) dup(fd int) (duplicate int, err error) {
	take := func(pidfd int) (err error) {
		duplicate, err = unix.PidfdGetfd(pidfd, fd, 0)
		return err
	}
	// Only the first thread of a process has a pidfd.
	if pidfd := c.threads.of(c.thread()).pidfd; pidfd > 0 && take(pidfd) == nil {
		return duplicate, nil
	}
	process := int(c.cachedStatus().number("Tgid", 10))
	err = withCached(&c.threads.of(process).pidfd, func() (int, error) { return unix.PidfdOpen(process, 0) }, take)
	return duplicate, err
}
