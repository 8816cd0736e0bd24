//go:build !linux

package undo

import (
	"errors"
	"os"
)

// linkEntry is needed only with the write gate.
func linkEntry(*os.File, string, string) error { return errors.ErrUnsupported }
