package question

// Each answer is written to the audit log before it is acted on. `termjail approve` does not know a
// server's flags, so the server leaves the name of its log folder in the state folder.

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/record/audit"
)

// A Way is how a question is put to the user.
type Way string

// The ways of asking, as the audit log names them.
const (
	ByForm     Way = "form"
	ByDialog   Way = "dialog"
	ByTerminal Way = "terminal"
)

func logDirFile(stateDir string) string { return filepath.Join(stateDir, "log-dir-v1") }

// RememberLogDir has the answers that are given in a terminal go to the audit log of these settings, or
// to none if they have none.
func RememberLogDir(cfg *config.Config) error {
	file := logDirFile(cfg.StateDir)
	if cfg.LogDir == "" {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return err
	}
	return files.WriteAtomic(file, []byte(cfg.LogDir), files.WriteOptions{})
}

// record writes an answer to a log. A no is acted on even if that fails.
func (q Question) record(log *audit.Log, answer Answer, by Way) error {
	err := log.Answer(
		audit.Field{Name: "id", Value: q.ID},
		audit.Field{Name: "kind", Value: string(q.Kind)},
		audit.Field{Name: "about", Value: q.about},
		audit.Field{Name: "answer", Value: answer.String()},
		audit.Field{Name: "by", Value: string(by)},
	)
	if answer.IsYes() {
		return err
	}
	return nil
}

// RecordInTerminal writes an answer to a new session of the workspace's audit log, if it keeps one.
// After an error, the answer must not be acted on.
func (q Question) RecordInTerminal(answer Answer) error {
	if q.stateDir == "" {
		return nil
	}
	dir, err := os.ReadFile(logDirFile(q.stateDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var log *audit.Log
	if err == nil {
		log, err = audit.Open(string(dir), audit.Field{Name: "command", Value: "approve"})
	}
	if err == nil {
		err = errors.Join(q.record(log, answer, ByTerminal), log.Close())
	}
	if answer.IsYes() {
		return err
	}
	return nil
}

// AnswerInTerminal records an answer to a question from [FindRequest], and acts on it.
func (q Question) AnswerInTerminal(answer Answer) error {
	return q.subject.act(answer, ByTerminal, func() error { return q.RecordInTerminal(answer) })
}
