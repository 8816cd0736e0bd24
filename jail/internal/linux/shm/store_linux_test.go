package shm

import (
	"errors"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"
)

func exists(id int) bool { return attachments(id) > 0 }

// A thread's shmat runs at some time after it was allowed. The id must not come to mean another segment by then.
func TestASegmentKeepsItsIDWhileAThreadMayAttachIt(t *testing.T) {
	s := NewStore(1 << 20)
	attacher, remover := os.Getpid(), os.Getppid()
	id, err := s.Get(unix.IPC_PRIVATE, 1, 0)
	if err != nil {
		t.Skip("needs System V shared memory:", err)
	}
	if err := errors.Join(s.AllowAttach(attacher, id), s.Remove(remover, id)); err != nil || !exists(id) {
		t.Fatalf("the segment went while a thread may attach it: %v", err)
	}
	if _, err := s.Describe(attacher, id); !errors.Is(err, unix.EINVAL) || exists(id) {
		t.Errorf("the segment stays after that thread's next call: %v", err)
	}
}

func TestTheNumberOfObjectsIsBounded(t *testing.T) {
	s := NewStore(1 << 20)
	s.maxFiles = 2
	for i, want := range []error{nil, nil, unix.ENOSPC} {
		fd, err := s.Open(strconv.Itoa(i), unix.O_RDWR|unix.O_CREAT, 0o600)
		if !errors.Is(err, want) {
			t.Errorf("file %d: got %v, want %v", i, err, want)
		}
		_ = unix.Close(fd)
	}
	if err := s.Link("0", "link"); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("a link beyond the bound: %v", err)
	}
	for range maxSegments {
		if _, err := s.Get(unix.IPC_PRIVATE, 1, 0); err != nil {
			t.Skip("needs System V shared memory:", err)
		}
	}
	if _, err := s.Get(unix.IPC_PRIVATE, 1, 0); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("a segment beyond the bound: %v", err)
	}
}
