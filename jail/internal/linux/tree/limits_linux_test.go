package tree

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestOnlyLivingCommandsCountAgainstACap(t *testing.T) {
	const small, large, next = 1, 2, 3
	endings := make(chan Ending, 8)
	s, err := Supervise(NewFamily(), Limits{Tasks: 3}, func(e Ending) { endings <- e })
	if err != nil {
		t.Skip("this machine lacks process tags:", err)
	}
	s.polling = true // the test takes the place of the polls
	defer s.Shutdown()
	start := func(id ID, script string) {
		t.Helper()
		attributes := &syscall.ProcAttr{Env: os.Environ(), Sys: &syscall.SysProcAttr{Setpgid: true}}
		fork := func() (int, error) { return syscall.ForkExec("/bin/sh", []string{"sh", "-c", script}, attributes) }
		if err := s.Start(id, fork); err != nil {
			t.Fatal(err)
		}
	}
	enforce := func(m measurement) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.enforce(m)
	}
	expectEnd := func(id ID, limit Limit) {
		t.Helper()
		for gone := false; !gone; {
			select {
			case e := <-endings:
				if e.ID != id || e.Limit != limit {
					t.Fatalf("want command %d to end with limit %d: %+v", id, limit, e)
				}
				gone = e.Gone
			case <-time.After(time.Minute):
				t.Fatalf("command %d has not ended", id)
			}
		}
	}

	start(small, "exec sleep 600")
	start(large, "sleep 600 & sleep 600 & sleep 600 & wait")
	deadline := time.Now().Add(time.Minute)
	m := s.limits.takeMeasurement(s.family)
	for ; m.exceeded() != TaskLimit; m = s.limits.takeMeasurement(s.family) {
		if time.Now().After(deadline) {
			t.Fatalf("the cap is not exceeded: %+v", m)
		}
	}
	enforce(m)
	expectEnd(large, TaskLimit)

	start(next, "exec sleep 600")
	enforce(m)
	for _, id := range []ID{small, next} {
		s.Kill(id)
		expectEnd(id, 0)
	}
}
