// Package audit records every call of a session, which is the life of one server or one
// "termjail run". docs/audit.md has the formats.
//
// Each event goes to two files: the session log, for people, and the chain, in which each record
// has the hash of the one before. Each command also gets a [Transcript]. [Verify] checks them all.
package audit

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/blank"
)

// The names of a session's files have one prefix, and these endings.
const (
	sessionSuffix = "_session.log"
	chainSuffix   = "_chain.jsonl"
)

// A Log may be used from several goroutines at once. A nil one records nothing.
type Log struct {
	// Blank, if set before the first call, has the values that are blanked in records and transcripts.
	Blank *blank.Set

	// prefix is the path of the session's files, less their endings.
	prefix string

	mu             sync.Mutex
	session, chain *os.File
	// previous is the hash that the next record must point to.
	previous string
	// calls and transcripts count those that have begun.
	calls, transcripts int
}

// Open creates the files of a new session in dir, and records its start with the fields of about.
// If dir is "", it returns nil.
func Open(dir string, about ...Field) (*Log, error) {
	if dir == "" {
		return nil, nil
	}
	const idBytes = 4
	id := make([]byte, idBytes)
	_, _ = rand.Read(id) // it never fails
	name := fmt.Sprintf("%x_%s", id, time.Now().UTC().Format("20060102T150405"))
	l := &Log{prefix: filepath.Join(dir, name), previous: digest([]byte(name))}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		l.session, err = createPrivate(l.prefix + sessionSuffix)
	}
	if err == nil {
		l.chain, err = createPrivate(l.prefix + chainSuffix)
	}
	if err == nil {
		err = l.write(record{Event: eventStart}, about)
	}
	if err != nil {
		return nil, fmt.Errorf("the audit log cannot be written (%w); give --log-dir a folder that you can write", err)
	}
	return l, nil
}

// A Call is a tool call whose beginning has been recorded. The zero Call records nothing.
type Call struct {
	log    *Log
	number int
	tool   string
}

// Begin records that a call begins. After an error, the call must not run.
func (l *Log) Begin(tool string, arguments []Field) (Call, error) {
	if l == nil {
		return Call{}, nil
	}
	l.mu.Lock()
	l.calls++
	c := Call{log: l, number: l.calls, tool: tool}
	l.mu.Unlock()
	return c, explainRefusal(l.write(record{Event: eventTool, Call: c.number, Tool: tool}, arguments))
}

// End records how a call went: ok, blocked or error.
func (c Call) End(outcome string, result ...Field) error {
	if c.log == nil {
		return nil
	}
	return c.log.write(record{Event: eventResult, Call: c.number, Tool: c.tool, Outcome: outcome}, result)
}

// Connection records the proxy's verdict: ok, blocked or error. After an error, the
// connection must not be made.
func (l *Log) Connection(target, outcome string) error {
	if l == nil {
		return nil
	}
	return explainRefusal(l.write(record{Event: eventConnect}, []Field{{"to", target}, {"outcome", outcome}}))
}

// Credential records a use of one of the user's credentials. After an error, it must not be used.
func (l *Log) Credential(fields ...Field) error {
	if l == nil {
		return nil
	}
	return explainRefusal(l.write(record{Event: eventUse}, fields))
}

// Held records a change to protected files that waits for the user. inDoubt says that it may have
// been the user's own.
func (l *Log) Held(id string, inDoubt bool, paths []string) error {
	if l == nil {
		return nil
	}
	return l.write(record{Event: eventHeld}, []Field{
		{"id", id}, {"in_doubt", strconv.FormatBool(inDoubt)}, {"paths", strings.Join(paths, "\n")},
	})
}

// Answer records the user's answer to a question. After an error, a yes must not be acted on.
func (l *Log) Answer(fields ...Field) error {
	if l == nil {
		return nil
	}
	return explainRefusal(l.write(record{Event: eventAnswer}, fields))
}

// Close records the end of the session. It syncs and closes both files, even if that fails.
func (l *Log) Close() error {
	if l == nil {
		return nil
	}
	writeErr := l.write(record{Event: eventEnd}, nil)
	syncErr := errors.Join(l.chain.Sync(), l.session.Sync())
	closeErr := errors.Join(l.chain.Close(), l.session.Close())
	return errors.Join(writeErr, syncErr, closeErr)
}

// write completes a record, and adds it to both files or to neither.
func (l *Log) write(r record, fields []Field) error {
	r.Version = formatVersion
	r.Time = time.Now().UTC().Format(timeLayout)
	r.Fields = map[string]string{}
	truncated := make([]Field, len(fields))
	for i, f := range fields {
		truncated[i] = Field{f.Name, truncateValue(l.Blank.String(f.Value))}
		r.Fields[f.Name] = truncated[i].Value
	}
	sessionLine := r.sessionLine(truncated)
	r.Line = digest([]byte(sessionLine))

	l.mu.Lock()
	defer l.mu.Unlock()
	r.Previous = l.previous
	chainLine, hash := r.chainLine()
	takeBack, err := appendLine(l.chain, chainLine)
	if err != nil {
		return err
	}
	if _, err := appendLine(l.session, sessionLine); err != nil {
		takeBack()
		return err
	}
	l.previous = hash
	return nil
}

// appendLine adds a whole line to a file, or nothing, and returns a function that removes the line
// again. It fails if the file is no longer under its name, since nobody would find the record.
func appendLine(f *os.File, line string) (takeBack func(), err error) {
	held, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if named, err := os.Stat(f.Name()); err != nil || !os.SameFile(held, named) {
		return nil, fmt.Errorf("%s has been moved or removed", f.Name())
	}
	takeBack = func() { _ = f.Truncate(held.Size()) }
	if _, err := f.WriteAt([]byte(line+"\n"), held.Size()); err != nil {
		takeBack()
		return nil, err
	}
	return takeBack, nil
}

// createPrivate creates a file that only its owner can read. It fails if the name is taken.
func createPrivate(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// explainRefusal words a failure to record something that therefore must not be done. It keeps nil.
func explainRefusal(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("nothing was done, because the audit log cannot be written: %w. "+
		"The user must make room for it, or restart termjail", err)
}
