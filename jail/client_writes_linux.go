package jail

import (
	"time"

	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/linux/writes"
	"github.com/termjail/termjail/jail/internal/wire"
)

var _ gatedBackend = (*linuxBackend)(nil)

func (b *linuxBackend) hasGate() bool { return b.plan.Duties().Writes }

// followWrites connects a log to a command that is about to start, and returns what the resident
// process is to record. It returns nil if there is no log, or no gate.
func (r *residentClient) followWrites(id tree.ID, l *WriteLog) *writes.Settings {
	if l == nil || !r.hasGate {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fetch = func(since time.Time) []Write {
		answer, err := r.call(&wire.Request{Op: wire.OpWrites, Command: id, Since: since})
		if err != nil {
			l.end(nil, err)
			return nil
		}
		return publicWrites(answer.Writes)
	}
	l.pause = func() { _, _ = r.call(&wire.Request{Op: wire.OpPauseWrites}) } // fetch reports a dead jail
	return &writes.Settings{Folders: l.Folders, Since: l.Since, LargeSize: l.LargeSize}
}

// end gives a log the last writes of its command, or the reason why they are lost. l may be nil.
func (l *WriteLog) end(last []writes.Write, err error) {
	if l == nil {
		return
	}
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
	if command != nil && command.writes != nil && command.writes.LastLook != nil {
		command.writes.LastLook(Look(look.File))
	}
	_ = wire.Send(r.conn, &wire.Request{Op: wire.OpLooked, Look: look.ID}) // it fails if the jail has died
}
