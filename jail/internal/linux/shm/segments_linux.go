package shm

// The store attaches each segment itself, and at once marks it for removal. Linux lets a process attach
// such a segment by its id (shmctl(2)), and frees it when the last one detaches. For as long as the store
// has it attached, no other segment can get its id.

import (
	"errors"
	"maps"

	"golang.org/x/sys/unix"
)

// maxSegments leaves most of the machine's segments to other programs. There are 4096 by default (shmget(2)).
const maxSegments = 256

// segmentMode is the mode of every segment. It keeps other users from the jail's memory.
const segmentMode = 0o600

type segment struct {
	key int
	// mapping is the store's own attachment. It is never read.
	mapping []byte
	// isRemoved says that a command has asked for the removal.
	isRemoved bool
}

// Get is shmget(2).
func (s *Store) Get(key int, size uint64, flags int) (id int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, exists := s.keys[key]
	creates := flags&unix.IPC_CREAT != 0
	switch {
	case exists && creates && flags&unix.IPC_EXCL != 0:
		return -1, unix.EEXIST
	case exists && size > uint64(len(s.segments[id].mapping)):
		return -1, unix.EINVAL
	case exists:
		return id, nil
	case !creates && key != unix.IPC_PRIVATE:
		return -1, unix.ENOENT
	}
	return s.create(key, size)
}

func (s *Store) create(key int, size uint64) (id int, err error) {
	free := max(s.maxBytes-s.bytes(), 0)
	if size > uint64(free) || len(s.segments) >= maxSegments {
		return -1, unix.ENOSPC
	}
	if id, err = unix.SysvShmGet(unix.IPC_PRIVATE, int(size), segmentMode); err != nil {
		return -1, err
	}
	mapping, err := unix.SysvShmAttach(id, 0, unix.SHM_RDONLY)
	_, _ = unix.SysvShmCtl(id, unix.IPC_RMID, nil) // This cannot fail for the owner.
	if err != nil {
		return -1, err
	}
	s.segments[id] = &segment{key: key, mapping: mapping}
	if key != unix.IPC_PRIVATE {
		s.keys[key] = id
	}
	return id, nil
}

// find returns the segment that a thread's call names. A segment of another program is as if it did not exist.
func (s *Store) find(thread, id int) (*segment, error) {
	delete(s.attaching, thread) // Its earlier call is over, since it has made this one.
	s.releaseSegments()
	if s.segments[id] == nil {
		return nil, unix.EINVAL
	}
	return s.segments[id], nil
}

// AllowAttach returns nil if a thread may go on with its own call of shmat(2). The id then stays that
// of the same segment until the thread has ended, or has asked about a segment again.
func (s *Store) AllowAttach(thread, id int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.find(thread, id)
	if err == nil {
		s.attaching[thread] = id
	}
	return err
}

// Describe is IPC_STAT of shmctl(2), for a thread.
func (s *Store) Describe(thread, id int) (description unix.SysvShmDesc, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seg, err := s.find(thread, id)
	if err != nil {
		return description, err
	}
	_, err = unix.SysvShmCtl(id, unix.IPC_STAT, &description)
	description.Nattch-- // the store's own
	if !seg.isRemoved {
		description.Perm.Key = int32(seg.key)
		description.Perm.Mode = segmentMode
	}
	return description, err
}

// Remove is IPC_RMID of shmctl(2), for a thread.
func (s *Store) Remove(thread, id int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	seg, err := s.find(thread, id)
	if err != nil || seg.isRemoved {
		return err
	}
	seg.isRemoved = true
	delete(s.keys, seg.key)
	s.releaseSegments()
	return nil
}

// releaseSegments frees the removed segments that no command has attached, or may be about to.
func (s *Store) releaseSegments() {
	maps.DeleteFunc(s.attaching, func(thread, _ int) bool { return errors.Is(unix.Kill(thread, 0), unix.ESRCH) })
	awaited := map[int]bool{}
	for _, id := range s.attaching {
		awaited[id] = true
	}
	for id, seg := range s.segments {
		if seg.isRemoved && !awaited[id] && attachments(id) == 1 {
			_ = unix.SysvShmDetach(seg.mapping) // This cannot fail on a whole attachment.
			delete(s.segments, id)
		}
	}
}

func attachments(id int) uint64 {
	var description unix.SysvShmDesc
	_, _ = unix.SysvShmCtl(id, unix.IPC_STAT, &description) // After a failure the segment is kept.
	return description.Nattch
}
