package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/lease"
)

// Each living guard has a folder in sessionsName. It holds the files below, and copies of protected
// files, which are named by their digests.
const (
	sessionsName = "sessions-v1"
	// leaseName is held while the guard lives. Its one byte is 1 while commands run.
	leaseName = "busy"
	// heartbeatName is touched regularly by a guard whose commands cannot outlive it.
	heartbeatName = "alive"
	// baselineName has a line for each record. A line without a role stands for a mount.
	baselineName = "baseline"
	recordFormat = "%q %d %o %q %t %t\n"
)

const (
	// clockSlack allows for the coarse clock that stamps files.
	clockSlack        = 20 * time.Millisecond
	heartbeatInterval = 10 * time.Second
	// crashGrace allows for a late heartbeat, and for one that a power cut has lost.
	crashGrace = time.Minute
)

var errNoCopy = errors.New("no copy was kept")

// A session is what one guard keeps on disk, for other guards and for its successor after a crash.
type session struct {
	state *os.Root
	// dir is the session's folder within state.
	dir string
	// started is known only for the session of another guard.
	started time.Time
	// lease is nil for the session of another living guard.
	lease *lease.Lease
	// stopHeartbeat is nil if there is no heartbeat.
	stopHeartbeat chan struct{}
}

func newSession(state *os.Root) (*session, error) {
	s := &session{state: state, dir: fmt.Sprintf("%s/%d-%s", sessionsName, time.Now().UnixNano(), randomSuffix())}
	if err := s.create(); err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

func (s *session) create() error {
	if err := s.state.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	// The lease gets its name only once it is held, or another guard would take the session for dead.
	const draftName = "starting"
	if err := s.state.WriteFile(s.path(draftName), []byte{0}, 0o600); err != nil {
		return err
	}
	if err := s.claim(draftName); err != nil {
		return err
	}
	return s.state.Rename(s.path(draftName), s.path(leaseName))
}

// path returns the path of a session's file within the state folder.
func (s *session) path(name string) string { return s.dir + "/" + name }

// claim takes the lease on one of the session's files.
func (s *session) claim(name string) error {
	file, err := s.state.OpenFile(s.path(name), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if s.lease, err = lease.Claim(file, nil); err != nil {
		return errors.New("its lock cannot be taken")
	}
	return nil
}

// listSessions returns all sessions in a state folder, whether their guards live or not.
func listSessions(state *os.Root) (sessions []*session) {
	entries, _ := fs.ReadDir(state.FS(), sessionsName)
	for _, e := range entries {
		var nanoseconds int64
		if _, err := fmt.Sscanf(e.Name(), "%d-", &nanoseconds); err == nil {
			started := time.Unix(0, nanoseconds).Add(-clockSlack)
			sessions = append(sessions, &session{state: state, dir: sessionsName + "/" + e.Name(), started: started})
		}
	}
	return sessions
}

// claimDeadSessions takes over the sessions whose guards have died.
func claimDeadSessions(state *os.Root) (dead []*session) {
	for _, s := range listSessions(state) {
		if s.claim(leaseName) == nil {
			dead = append(dead, s)
		}
	}
	return dead
}

// isAlone reports whether the state folder has no other session, living or dead.
func (s *session) isAlone() bool {
	entries, _ := fs.ReadDir(s.state.FS(), sessionsName)
	return len(entries) == 1
}

// busyOthers returns the sessions of other living guards that have commands running.
func (s *session) busyOthers() (busy []*session) {
	for _, other := range listSessions(s.state) {
		if other.dir == s.dir {
			continue
		}
		held, err := lease.Read(s.state.Open(other.path(leaseName)))
		if err == nil && held.IsHeld && saysBusy(held.Content) {
			busy = append(busy, other)
		}
	}
	return busy
}

// saysBusy interprets the content of a lease, which a power cut can leave empty.
func saysBusy(content []byte) bool { return len(content) > 0 && content[0] != 0 }

// setBusy records whether commands are running.
func (s *session) setBusy(busy bool) {
	content := []byte{0}
	if busy {
		content[0] = 1
	}
	_, _ = s.lease.WriteAt(content, 0) // The byte has its room on the disk already.
}

// wasBusy reports whether commands were running when the guard of a claimed session died.
func (s *session) wasBusy() bool {
	content := make([]byte, 1)
	n, _ := s.lease.ReadAt(content, 0)
	return saysBusy(content[:n])
}

// startHeartbeat touches the heartbeat file regularly, until the session ends.
func (s *session) startHeartbeat() {
	heartbeat := s.path(heartbeatName)
	if s.state.WriteFile(heartbeat, nil, 0o600) != nil {
		return // After a crash, commands then count as having run until the next boot.
	}
	s.stopHeartbeat = make(chan struct{})
	go func() {
		for {
			select {
			case <-s.stopHeartbeat:
				return
			case now := <-time.After(heartbeatInterval):
				_ = s.state.Chtimes(heartbeat, now, now) // The next one may work.
			}
		}
	}()
}

// commandsEnded returns a time by which a dead guard's commands were gone, or zero if they may
// still be running.
func (s *session) commandsEnded() time.Time {
	if info, err := s.state.Stat(s.path(heartbeatName)); err == nil {
		return info.ModTime().Add(crashGrace)
	}
	if booted := bootTime(); booted.After(s.started) {
		return booted
	}
	return time.Time{}
}

func (s *session) write(name, text string) error {
	return files.WriteAtomic(s.path(name), []byte(text), files.WriteOptions{Root: s.state})
}

// storeCopy keeps the content of a protected file under its digest.
func (s *session) storeCopy(digest, data string) error {
	if _, err := s.state.Stat(s.path(digest)); err == nil {
		return nil
	}
	return s.write(digest, data)
}

// readCopy returns stored content, or [errNoCopy] if there is none or a power cut has spoiled it.
func (s *session) readCopy(digest string) (string, error) {
	data, err := s.state.ReadFile(s.path(digest))
	if v := regular(string(data)); err == nil && v.digest() == digest {
		return v.data, nil
	}
	return "", errNoCopy
}

// saveBaseline stores the records of protected files, and the paths that mounts protect.
func (s *session) saveBaseline(records map[string]record, mounted []string) error {
	var text strings.Builder
	add := func(name string, r record) {
		fmt.Fprintf(&text, recordFormat, name, r.role, r.mode, r.digest, r.byUser, r.required)
	}
	for name, r := range records {
		add(name, r)
	}
	for _, name := range mounted {
		add(name, record{role: classify.NoRole, byUser: true, required: true})
	}
	return s.write(baselineName, text.String())
}

// loadBaseline returns what [session.saveBaseline] last stored, if anything.
func (s *session) loadBaseline() (records map[string]record, mounted []string, _ error) {
	text, err := s.state.ReadFile(s.path(baselineName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	records = map[string]record{}
	for line := range strings.Lines(string(text)) {
		var name string
		var r record
		_, err := fmt.Sscanf(line, recordFormat, &name, &r.role, &r.mode, &r.digest, &r.byUser, &r.required)
		if err != nil {
			return nil, nil, fmt.Errorf("reading %s: %w", baselineName, err)
		}
		if r.role == classify.NoRole {
			mounted = append(mounted, name)
		} else {
			records[name] = r
		}
	}
	return records, mounted, nil
}

// remove ends the session, and removes its folder.
func (s *session) remove() error {
	if s.lease != nil {
		s.setBusy(false)
		s.release()
	}
	return s.state.RemoveAll(s.dir)
}

// abandon ends the session as a crash during a command would, so that the next guard recovers it.
func (s *session) abandon() {
	s.setBusy(true)
	s.release()
}

func (s *session) release() {
	if s.stopHeartbeat != nil {
		close(s.stopHeartbeat)
	}
	closeQuietly(s.lease.File)
}
