package workspace

// What the assistant writes is not secret from it. So before a file with a secret name gets its content, the
// functions in this file tell the rules whose that content is.

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
)

// maxOwnSize is the size of the largest file that the jail can recognize as the assistant's.
const maxOwnSize = 16 << 20

// noteOwnContent is called before the file at to gets some content, which may come from the file at source.
func (op operation) noteOwnContent(to location, content io.Reader, source string) error {
	if op.holding != nil || to.private != nil || !op.SelectsSecret(to.path, notDir) {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(content, maxOwnSize+1))
	if err != nil {
		return pathError(source, err)
	}
	if len(data) <= maxOwnSize {
		return wrapOwnError(op.NoteOwnFile(to.path, data, source))
	}
	// A larger file is readable only if its content is no secret, as that of a Keynote presentation is not.
	if source != to.path && op.SelectsSecret(source, notDir) && filepath.Ext(source) == filepath.Ext(to.path) {
		return nil
	}
	return refuseChange(Secret, to.path)
}

// noteOwnItem is called before an item that is no secret is moved or copied to a path that looks secret.
func (op operation) noteOwnItem(it *item, to location) error {
	switch {
	case it.info.IsDir():
		return wrapOwnError(op.NoteOwnFolder(to.path))
	case !it.info.IsRegular():
		return refuseChange(Secret, to.path) // A link with a secret name would hide its target.
	}
	f, err := files.Open(it.dir, it.name, files.Reading)
	if err != nil {
		return pathError(it.path, err)
	}
	defer f.Close()
	if _, err := op.checkOpenFile(it.location, f); err != nil {
		return err
	}
	return op.noteOwnContent(to, f, it.path)
}

func wrapOwnError(err error) error {
	if err != nil {
		return fmt.Errorf("recording in the state folder that a file with a secret name is the assistant's: %w", err)
	}
	return nil
}

// StandIn returns the keys of a secret file such as .env, without its values. For any other path it returns nil.
func (ws *Files) StandIn(path string) []byte {
	op, err := ws.begin()
	if err != nil {
		return nil
	}
	return op.Ruling.StandIn(paths.Real(path))
}
