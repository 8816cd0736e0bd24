//go:build !linux

package guard

import (
	"errors"
	"os"
	"time"
)

func openState(cfg Config) (*os.Root, error) { return os.OpenRoot(cfg.StatePath) }

// bootTime is not needed here, as every session has a heartbeat.
func bootTime() time.Time { return time.Time{} }

func newMounter(*os.File, *rootFiles) (mounter, error) { return nil, errors.ErrUnsupported }

// isBeingWritten cannot be found out here.
func (*rootFiles) isBeingWritten(string) bool { return false }

func isOpenForWriting(*os.File) bool { return false }
