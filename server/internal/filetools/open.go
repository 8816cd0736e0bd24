package filetools

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/internal/base/quote"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/session"
	"github.com/termjail/termjail/server/internal/opener"
	"github.com/termjail/termjail/server/internal/tool"
)

// OpenPathTool returns the tool that --open-with adds to any profile.
func (s *Set) OpenPathTool() tool.Tool {
	return tool.Tool{
		Name:  "open_path",
		Group: tool.DesktopGroup,
		Title: "Open on the desktop",
		Description: "Open a file or folder of the workspace on the user's desktop, with " +
			quote.Display(filepath.Base(s.Config.OpenWith)) + ". Commands cannot start desktop programs.",
		Bind: s.BindPath(s.openPath),
	}
}

// openPath starts the user's program outside the jail. So the program must be one that commands
// cannot have changed, and it is given only what [opener.Check] allows.
func (s *Set) openPath(f Request, path string) (string, error) {
	path, mode, err := f.Files.Stat(f.Absolute(path))
	if err != nil {
		return "", err
	}
	if !paths.WithinAny(path, s.Session.Config().Workspace) {
		return "", session.BlockedError(f.Show(path) + " is outside the workspace, so it cannot be opened.")
	}
	program := s.Config.OpenWith
	if !filepath.IsAbs(program) {
		program = hostenv.TrustedProgram(&f.Policy, program)
	}
	if program == "" {
		return "", errors.New(quote.Display(s.Config.OpenWith) +
			" is not on the PATH; the user must give --open-with its full path")
	}
	if err := opener.Check(program, path, mode); err != nil {
		return "", session.BlockedError(fmt.Sprintf("%s was not opened: %v.", f.Show(path), err))
	}
	return "Opened " + f.Show(path) + ".", opener.Open(program, path)
}
