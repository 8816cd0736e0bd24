package jail

import (
	"time"

	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/linux/writes"
	"github.com/termjail/termjail/jail/internal/wire"
)

var _ gatedBackend = (*linuxBackend)(nil)

func (b *linuxBackend) hasGate() bool { return b.plan.Duties().Writes }

// followWrites connects logs to a command that is about to start, and returns what the resident
// process is to record. It returns nil if there is no gate.
func (r *residentClient) followWrites(id tree.ID, logs writeLogs) (settings []writes.Settings) {
	if !r.hasGate {
		return nil
	}
	for i, l := range logs {
		settings = append(settings, r.followLog(id, i, l))
	}
	return settings
}

func (r *residentClient) followLog(id tree.ID, index int, l *WriteLog) writes.Settings {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fetch = func(since time.Time) []Write {
		answer, err := r.call(&wire.Request{Op: wire.OpWrites, Command: id, Log: index, Since: since})
		if err != nil {
			l.end(nil, err)
			return nil
		}
		return publicWrites(answer.Writes)
	}
	l.pause = func() { _, _ = r.call(&wire.Request{Op: wire.OpPauseWrites}) } // fetch reports a dead jail
	return writes.Settings{Folders: l.Folders, Since: l.Since, LargeSize: l.LargeSize}
}

// end gives each log the last writes of its command, or the reason why they are lost.
func (logs writeLogs) end(last [][]writes.Write, err error) {
	padded := make([][]writes.Write, len(logs))
	copy(padded, last)
	for i, l := range logs {
		l.end(padded[i], err)
	}
}

func (l *WriteLog) end(last []writes.Write, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fetch != nil {
		l.fetch, l.pause = nil, nil
		l.last = publicWrites(last)
		l.err = err
	}
}

func publicWrites(received []writes.Write) []Write {
	public := make([]Write, len(received))
	for i, w := range received {
		public[i] = Write(w)
	}
	return public
}

// answerLook shows a file to the log of a command, which may be nil, and then lets its change go on.
func (r *residentClient) answerLook(command *progress, look wire.Look) {
	if f := look.File; command != nil && f.Log < len(command.writes) && command.writes[f.Log].LastLook != nil {
		command.writes[f.Log].LastLook(Look{Path: f.Path, IsRecent: f.IsRecent, IsRemoval: f.IsRemoval})
	}
	_ = wire.Send(r.conn, &wire.Request{Op: wire.OpLooked, Look: look.ID}) // it fails if the jail has died
}
