package session

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// maxPrivateWait bounds how long a file tool waits for the jail, to learn of its private folders.
const maxPrivateWait = 10 * time.Second

// privateFolders returns the commands' home and their temporary folder, or nil if there is no jail. It
// starts none.
func (s *Session) privateFolders() []jail.PrivateFolder {
	if s.starter.latest() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), maxPrivateWait)
	defer cancel()
	j, err := s.Jail(ctx)
	if err != nil {
		return nil
	}
	home, temp, err := j.PrivateFolders()
	if err != nil {
		return nil
	}
	return []jail.PrivateFolder{home, temp}
}

// Resolve is [AbsolutePath] for a file tool, which also takes $HOME and $TMPDIR as commands do. ~ means
// the commands' home too, for a file that is there while the user's own is out of reach.
func (w *Workspace) Resolve(cwd, path string) string {
	absolute := AbsolutePath(cwd, path)
	first, rest, _ := strings.Cut(filepath.ToSlash(path), "/")
	switch first {
	case "$HOME", "${HOME}":
		return filepath.Join(w.Policy.Home(), rest)
	case "$TMPDIR", "${TMPDIR}":
		if temp := w.tempFolder(); temp != "" {
			return filepath.Join(temp, rest)
		}
	case "~":
		private := filepath.Join(w.Policy.Home(), rest)
		isEntry := filepath.IsLocal(rest) && private != w.Policy.Home()
		if isEntry && paths.Taken(private) && w.Files.Access(absolute) == jail.AccessNone {
			return private
		}
	}
	return absolute
}

// tempFolder returns the commands' TMPDIR, or "" if there is no jail.
func (w *Workspace) tempFolder() (folder string) {
	if private := w.Files.Private(); private != nil {
		folder = private[len(private)-1].Path
	}
	for _, variable := range w.Policy.Env {
		if chosen, found := strings.CutPrefix(variable, "TMPDIR="); found && filepath.IsAbs(chosen) {
			folder = chosen
		}
	}
	return folder
}
