package question

// Each answer is written to the audit log before it is acted on. `termjail approve` does not know a
// server's flags, so a request names its log folder. For held changes, the server leaves that name in the
// state folder.

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/config"
	"github.com/termjail/termjail/internal/record/audit"
	"github.com/termjail/termjail/internal/statedir"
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

// RememberLogDir has the answers that are given in a terminal go to the audit log of a server that is starting.
// If it keeps none, they go to none, unless another server of the workspace is running.
func RememberLogDir(cfg *config.Config) error {
	file := logDirFile(cfg.StateDir)
	if cfg.LogDir == "" {
		if !paths.Taken(file) || countRunning(cfg.StateDir) > 1 {
			return nil
		}
		return os.Remove(file)
	}
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return err
	}
	return files.WriteAtomic(file, []byte(cfg.LogDir), files.WriteOptions{})
}

func countRunning(stateDir string) int {
	return len(slices.DeleteFunc(statedir.Records(stateDir), func(r statedir.Record) bool { return !r.InUse }))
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
	dir, err := q.findLogDir()
	var log *audit.Log
	if err == nil {
		log, err = audit.Open(dir, audit.Field{Name: "command", Value: "approve"})
	}
	if err == nil {
		err = errors.Join(q.record(log, answer, ByTerminal), log.Close())
	}
	if answer.IsYes() {
		return err
	}
	return nil
}

// findLogDir returns "" if no audit log is kept.
func (q Question) findLogDir() (string, error) {
	if q.Kind != Held {
		return q.logDir, nil
	}
	file := logDirFile(q.stateDir)
	stored, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	dir := strings.TrimRight(string(stored), "\r\n")
	if err == nil && !filepath.IsAbs(dir) {
		err = fmt.Errorf("%s does not name the folder of the audit log; start the server again, which writes it anew",
			quote.VisibleName(file))
	}
	return dir, err
}

// AnswerInTerminal records an answer to a question from [FindRequest], and acts on it.
func (q Question) AnswerInTerminal(answer Answer) error {
	return q.subject.act(answer, ByTerminal, func() error { return q.RecordInTerminal(answer) })
}
