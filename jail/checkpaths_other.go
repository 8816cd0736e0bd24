//go:build !linux

package jail

import "github.com/termjail/termjail/jail/internal/layout"

func checkPaths(granted layout.Paths) error {
	_, err := layout.Resolve(granted)
	return err
}
