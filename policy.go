// Package termjail knows what a jail for everyday development holds on each
// platform: the system folders, the user's toolchains, the shell, the
// environment, and which files are secret or protected.
//
// Package [jail] is the mechanism that enforces it.
package termjail

import (
	"context"
	"os"
	"slices"

	"github.com/termjail/termjail/jail"
)

// Options says how the commands of a jail will be run.
type Options struct {
	// Shell is made reachable, wherever it is installed.
	Shell Shell
	// Terminal is set when a person can answer a pager, an editor or a prompt.
	Terminal bool
}

// Policy returns what the user chose, p, with the platform's defaults added.
// Where they differ, p wins.
//
// It may wait up to two seconds for the user's login shell, and writes a few
// small files in p.StateDir.
func Policy(ctx context.Context, p jail.Policy, opts Options) (jail.Policy, error) {
	self, err := os.Executable()
	if err != nil {
		return jail.Policy{}, err
	}
	p.ProtectedPaths = append(slices.Clip(p.ProtectedPaths), self)
	p.Secret = secretFiles(p.Secret)
	p.Protected = protectedFiles(p.Protected)
	if err := addPlatform(ctx, &p, opts); err != nil {
		return jail.Policy{}, err
	}
	return p, nil
}
