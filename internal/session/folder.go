package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/jail"
)

// Cwd returns the current folder, in which commands start.
func (s *Session) Cwd() string { return *s.cwd.Load() }

// ChangeDirectory sets the current folder, and returns its real path.
func (s *Session) ChangeDirectory(ctx context.Context, path string) (string, error) {
	j, err := s.Jail(ctx)
	if err != nil {
		return "", err
	}
	dir, err := s.resolveFolder(j, path)
	if err != nil {
		return "", err
	}
	s.cwd.Store(&dir)
	return dir, nil
}

// resolveFolder returns the real path of a folder in which commands may start. It is there to give
// a clear error, and is no guard: wherever a command starts, the jail decides what it reaches.
func (s *Session) resolveFolder(j *Jail, path string) (string, error) {
	cwd := s.Cwd()
	path = AbsolutePath(cwd, path)
	unchanged := "The current folder is still " + quote.Display(cwd) + "."
	// Access comes first, so that a folder outside is refused as such, whether or not it exists.
	switch j.Access(path) {
	case jail.AccessWrite, jail.AccessRead, jail.AccessProtected, jail.AccessPinned:
	case jail.AccessSystem, jail.AccessPrivate:
		return "", BlockedError(j.Explainer().CannotStartIn(path) + " " + unchanged)
	default:
		return "", BlockedError(j.Explainer().CannotEnter(path) + " " + unchanged)
	}
	dir, _, err := paths.Follow(path)
	if err == nil {
		// Looking up "." in the folder needs the permission to enter it.
		_, err = os.Stat(dir + string(filepath.Separator) + ".")
	}
	if err == nil && IsFolder(dir) {
		return dir, nil
	}
	return "", fmt.Errorf("%s %s. %s", quote.Display(path), folderProblem(err), unchanged)
}

// folderProblem words why a path cannot be entered. A nil error means that it exists, and is no folder.
func folderProblem(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "does not exist; check the name, or make it with mkdir"
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return "cannot be entered: " + pathErr.Err.Error()
	}
	return "is not a folder"
}

// IsFolder reports whether a path leads to a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// AbsolutePath resolves a path as cd does. By ~ the model means the user's own home.
func AbsolutePath(cwd, path string) string {
	rest, hasTilde := strings.CutPrefix(path, "~")
	tildeStandsAlone := rest == "" || os.IsPathSeparator(rest[0])
	if hasTilde && tildeStandsAlone {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return paths.From(cwd, path)
}

// hasLostFolder reports whether a command is to start in the current folder, whose grant has been taken back.
func (s *Session) hasLostFolder(j *Jail, l *Launch) bool {
	if s.forUser || l.command.Cwd != "" || paths.WithinAny(l.dir, j.Policy.Workspace) {
		return false
	}
	return j.Access(l.dir) == jail.AccessNone
}

// leaveFolder replaces a current folder that can no longer be entered with its nearest parent that
// can, or else a workspace, and returns the error that says so. The command is not run there, where
// it might do harm.
func (s *Session) leaveFolder(j *Jail, gone string) error {
	var parents []string
	for dir := gone; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		parents = append(parents, dir)
	}
	problem := "nothing ran, because the current folder " + quote.Display(gone) + " was deleted or cannot be entered"
	for _, candidate := range append(parents, s.Config().Workspace...) {
		if dir, err := s.resolveFolder(j, candidate); err == nil && dir != gone {
			s.cwd.Store(&dir)
			return fmt.Errorf("%s. It is now %s; send the command again if it should run there",
				problem, quote.Display(dir))
		}
	}
	return errors.New(problem + ". Commands run again once the user has restored the workspace")
}
