package shm

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// Open is open(2) for a file of the store. The kernel checks the file's mode against the calling thread.
func (s *Store) Open(name string, flags int, mode uint32) (fd int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, exists := s.files[name]
	creates := flags&unix.O_CREAT != 0
	switch {
	case exists && creates && flags&unix.O_EXCL != 0:
		return -1, unix.EEXIST
	case exists:
		return reopen(file, flags)
	case !creates:
		return -1, unix.ENOENT
	case len(s.files) >= s.maxFiles, s.bytes() >= s.maxBytes:
		return -1, unix.ENOSPC
	}
	if file, err = unix.MemfdCreate("shm", unix.MFD_CLOEXEC); err != nil {
		return -1, err
	}
	// The mode is set last, because it does not bind the call that makes the file.
	if fd, err = reopen(file, flags); err != nil {
		_ = unix.Close(file)
		return -1, err
	}
	_ = unix.Fchmod(file, mode) // This cannot fail for the owner of a memfd.
	s.files[name] = file
	return fd, nil
}

// reopen returns a descriptor with an offset and locks of its own.
func reopen(file, flags int) (int, error) {
	const heeded = unix.O_ACCMODE | unix.O_TRUNC | unix.O_APPEND | unix.O_NONBLOCK
	return unix.Open("/proc/self/fd/"+strconv.Itoa(file), flags&heeded|unix.O_CLOEXEC, 0)
}

// Has reports whether the store has a file.
func (s *Store) Has(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, exists := s.files[name]
	return exists
}

// Link gives a file another name, which is how sem_open(3) publishes a semaphore.
func (s *Store) Link(from, to string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, exists := s.files[from]
	_, isTaken := s.files[to]
	switch {
	case !exists:
		return unix.ENOENT
	case isTaken:
		return unix.EEXIST
	case len(s.files) >= s.maxFiles:
		return unix.ENOSPC
	}
	duplicate, err := unix.FcntlInt(uintptr(file), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		s.files[to] = duplicate
	}
	return err
}

// Unlink removes a name, and reports whether the store had it.
func (s *Store) Unlink(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.remove(name)
}

func (s *Store) remove(name string) bool {
	file, exists := s.files[name]
	if exists {
		_ = unix.Close(file)
		delete(s.files, name)
	}
	return exists
}
