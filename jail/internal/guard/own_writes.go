package guard

import (
	"bytes"
	"io"
	"os"
	"path"
	"time"

	"github.com/termjail/termjail/internal/base/dotenv"
	"github.com/termjail/termjail/internal/base/files"
)

const (
	// ownWritesInterval is the time between looks at whether commands have closed their files.
	ownWritesInterval = 20 * time.Millisecond
	// maxDotenvWrite is how long what is written to a .env file that a command keeps open counts as the command's.
	// Anything later may be the user's real values.
	maxDotenvWrite = 3 * time.Second
)

// ownWrites holds the files with secret names that commands are writing through the gate. Closing a file does
// not pass the gate. So each is entered in the [ownList] once no process has it open for writing.
type ownWrites struct {
	// starting is the path at which the gate is about to make a change, or "".
	starting string
	open     map[files.ID]ownWrite
}

type ownWrite struct {
	path string
	// file is open for reading, and follows the file through renames.
	file   *os.File
	opened time.Time
}

func (w *ownWrites) includes(name string, id files.ID) bool {
	_, isOpen := w.open[id]
	return isOpen || w.starting == name
}

// commandsOwnership is the ownership of what commands write.
func (e *enforcer) commandsOwnership() ownership {
	if e.cfg.commandsMayReadSecrets() {
		return mayBeCopied
	}
	return madeAnew
}

// endOwnWrites lists the files that have been closed as the assistant's, with the content that they have now.
func (e *enforcer) endOwnWrites() {
	for id, w := range e.ownWrites.open {
		isOverdue := dotenv.IsName(path.Base(w.path)) && time.Since(w.opened) > maxDotenvWrite
		if !isOverdue && isOpenForWriting(w.file) {
			continue
		}
		if content, err := io.ReadAll(io.LimitReader(w.file, maxCommitted)); err == nil {
			e.gaps.noteWrite(e.own.add(e.commandsOwnership(), digestOf(content), w.path, inodeKey(id)))
			if bytes.HasPrefix(content, []byte(dotenv.Heading)) {
				e.cfg.Notify(Event{Kind: StandInCopied, Path: w.path})
			}
		}
		closeQuietly(w.file)
		delete(e.ownWrites.open, id)
		e.queue[w.path] = true
	}
}
