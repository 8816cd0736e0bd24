// Package config turns flags, variables and config.toml into settings, and
// those into a jail's policy.
package config

import (
	"context"
	"log/slog"
	"time"

	"github.com/termjail/termjail"
	"github.com/termjail/termjail/jail"
)

// A Config is what the user chose, with defaults for the rest. Every path in
// it is absolute, and has its links resolved.
type Config struct {
	// Workspace lists existing folders. Commands start in the first.
	Workspace []string
	// Notices are sentences that the model and the log must be told.
	Notices []string

	ReadOnly              bool
	Network               jail.Network
	AllowRead, AllowWrite []string

	// Timeout is for a call that gives none, and MaxTimeout is the ceiling for
	// every call. Zero means no limit, here and in the three below.
	Timeout, MaxTimeout time.Duration
	// MaxOutputSize is the bytes stored of each stream.
	MaxOutputSize int64
	// MaxMemory is in bytes.
	MaxMemory    int64
	MaxProcesses int

	// Tools names the tools or groups to keep; none means all. The server
	// checks the names.
	Tools    []string
	Shell    termjail.Shell
	LogLevel slog.Level
	// StateDir is the private state of this workspace.
	StateDir string
}

// Policy returns the jail's policy. It may wait for the user's login shell.
func (c *Config) Policy(ctx context.Context) (jail.Policy, error) {
	return jail.Policy{
		Workspace: c.Workspace, ReadOnly: c.ReadOnly, Read: c.AllowRead, Write: c.AllowWrite,
		Network: c.Network, MaxMemory: c.MaxMemory, MaxProcesses: c.MaxProcesses, StateDir: c.StateDir,
	}, ctx.Err()
}
