package server

import (
	"context"
	"errors"
	"runtime"

	"github.com/termjail/termjail/jail"
)

var errDialogExposed = errors.New("no dialog is shown, because this jail may not keep commands from answering it")

// checkDialogsAreSafe returns an error if commands might reach the socket of the user's display.
func (s *Server) checkDialogsAreSafe(ctx context.Context) error {
	if !s.runsCommands || runtime.GOOS != "linux" {
		return nil
	}
	j, err := s.session.JailOrRefusal(ctx)
	switch {
	case err != nil:
		return err
	case j.Refusal != nil: // no command runs
		return nil
	}
	report, err := j.Report(ctx)
	if err != nil {
		return err
	}
	if report.Guarantees[jail.Sockets].State != jail.Enforced {
		return errDialogExposed
	}
	return nil
}
