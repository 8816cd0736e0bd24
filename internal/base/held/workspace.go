package held

import (
	"os"
	"path/filepath"
)

// GuardFolder returns the guard's state folder within the state folder of a workspace.
func GuardFolder(stateDir string) string { return filepath.Join(stateDir, "guard") }

// Open opens the [GuardFolder] of a workspace's state folder.
func Open(stateDir string) (*os.Root, error) { return os.OpenRoot(GuardFolder(stateDir)) }

// Waiting is [List] for the state folder of a workspace, which may be missing.
func Waiting(stateDir string) []Summary {
	state, err := Open(stateDir)
	if err != nil {
		return nil
	}
	defer func() { _ = state.Close() }()
	return List(state)
}
