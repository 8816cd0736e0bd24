// Package config turns flags, variables and config.toml into a [Config], and that into a jail's policy.
//
// Start at settings.go, which defines each setting once for all three sources and for the help. To add
// a setting, add it there, and run "go test ./internal/config -update" to update the manual. load.go
// has the order in which the sources are read and the settings are checked. grant.go has what
// "termjail allow" adds to them.
package config

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/termjail/termjail"
	"github.com/termjail/termjail/internal/hostenv"
	"github.com/termjail/termjail/internal/network/credential"
	"github.com/termjail/termjail/internal/network/gateway"
	"github.com/termjail/termjail/internal/permit/approval"
	"github.com/termjail/termjail/internal/permit/whitelist"
	"github.com/termjail/termjail/jail"
)

// A Config is what the user chose, with defaults for the rest. Its paths are absolute. They also have
// their links resolved, except for the programs in Shell and OpenWith.
type Config struct {
	// Workspace lists existing folders. Commands start in the first.
	Workspace []string
	// Projects are the last folders of Workspace, which grants have added.
	Projects []string
	// ReadOnly keeps commands from changing the workspace.
	ReadOnly bool
	// AllowRead and AllowWrite list the other files and folders that commands can reach.
	AllowRead, AllowWrite []string
	// UseSecret has the globs of the secret files that commands read as they are.
	UseSecret []string

	// Network says whether commands have IP traffic of their own.
	Network jail.Network
	// Gateway is what commands may reach while Network is off.
	Gateway gateway.Settings
	// Published lists the ports in the jail that the user's localhost reaches.
	Published []uint16
	// GrantedPorts is like Published, for those of grants and of [LoadForm]. They are not part of the policy.
	GrantedPorts []uint16
	// AsksForNetwork is set if the user may be asked to allow more than Gateway does.
	AsksForNetwork bool
	// Credentials are those of the user's that commands may use, without having them.
	Credentials credential.Settings

	// Timeout is for a call that gives none. Zero means no limit.
	Timeout time.Duration
	// TimeoutGiven is set if Timeout is the user's choice and not the default.
	TimeoutGiven bool
	// MaxTimeout is the most that any call gets. Zero means no limit.
	MaxTimeout time.Duration
	// MaxWait is the longest that a call waits before it answers. Zero means no limit.
	MaxWait time.Duration
	// MaxOutputSize is how many bytes are stored of each stream. Zero means no limit.
	MaxOutputSize int64
	// MaxMemory is the cap on the commands' memory, in bytes. Zero means no limit.
	MaxMemory int64
	// MaxProcesses is the cap on the commands' processes. Zero means no limit.
	MaxProcesses int

	// UndoSize is the cap on this workspace's undo store, in bytes. It is very large if there is no limit.
	UndoSize int64
	// UndoTotalSize is the same for the stores of all workspaces together. It is never zero.
	UndoTotalSize int64
	// UndoOff says why there is no undo. It is empty if there is.
	UndoOff string

	// Tools names the tools or groups to offer; none means all. The server checks the names.
	Tools   []string
	Profile Profile
	// AllowPython offers the tools that run Python.
	AllowPython bool
	// OpenWith, if set, is the program that opens a file for the user: a path, or a name on the PATH.
	OpenWith string
	// Whitelist is nil if any program may run.
	Whitelist *whitelist.List
	// Approvals is where the user's approvals are kept. It is empty if commands could write there.
	Approvals approval.Store
	// NoDialogs keeps termjail from asking in a dialog of its own.
	NoDialogs bool
	// Shell is the user's choice, or else the best that is installed. [Config.ShellIn] has the one to use.
	Shell termjail.Shell
	// Terminal is for the caller of [Load] to set, if commands will run on a person's terminal.
	Terminal bool
	// Thorough is for the caller of [Load] to set. See [jail.Policy].
	Thorough bool

	// StateDir is the state folder of this workspace.
	StateDir string
	// StateRoot is the parent of every workspace's StateDir.
	StateRoot string
	// LogDir is the folder of the audit log. It is empty if there is to be none.
	LogDir   string
	LogLevel slog.Level
	// Notices are sentences about the settings, for the model and for the log.
	Notices []string
	// GrantNotices are those of the Notices that say why a grant is not in force.
	GrantNotices []string

	// policy holds the choices that only the jail needs.
	policy jail.Policy
	// spellings maps a granted path to the path through links by which the user named it, if any.
	spellings     map[string]string
	networkChosen bool
	shellChosen   bool
	grants        grantState
}

// Policy returns the jail's policy. It may wait for the user's login shell.
func (c *Config) Policy(ctx context.Context) (jail.Policy, error) {
	options := termjail.Options{Shell: c.Shell, OrDefaultShell: !c.shellChosen, Terminal: c.Terminal}
	return termjail.Policy(ctx, c.chosenPolicy(), options)
}

// chosenPolicy returns the policy without the defaults.
func (c *Config) chosenPolicy() jail.Policy {
	p := c.policy
	p.Workspace = c.asSpelled(c.Workspace)
	p.Read = c.asSpelled(c.AllowRead)
	p.Write = c.asSpelled(c.AllowWrite)
	p.ReadOnly = c.ReadOnly
	p.UsableSecrets = c.UseSecret
	p.Network = c.Network
	p.Published = c.Published
	p.StateDir = c.StateDir
	p.MaxMemory = c.MaxMemory
	p.MaxProcesses = c.MaxProcesses
	p.Thorough = c.Thorough
	return p
}

// ExpectMode returns the mode that the jail is likely to have. It does not start a jail.
func (c *Config) ExpectMode() jail.Mode {
	p := c.policy
	p.StateDir = c.StateDir
	p.Network = c.Network
	return jail.ExpectMode(p)
}

// ShellIn returns the shell that runs commands in a jail with this mode.
func (c *Config) ShellIn(mode jail.Mode) termjail.Shell {
	if c.shellChosen || mode.OtherShell == "" {
		return c.Shell
	}
	for _, shell := range hostenv.DefaultShells() {
		if shell.Path == mode.OtherShell {
			return termjail.Shell(shell)
		}
	}
	return c.Shell
}

// Variables returns what --env has given, as NAME=VALUE.
func (c *Config) Variables() []string { return slices.Clone(c.policy.Env) }

// IsNetworkChosen reports whether any setting says how far the network is open.
func (c *Config) IsNetworkChosen() bool { return c.networkChosen }

// Spelling returns a granted path as the user wrote it, which may be through links.
func (c *Config) Spelling(path string) string { return cmp.Or(c.spellings[path], path) }

// asSpelled returns granted paths as the user wrote them. The jail then recreates their links, and both
// spellings work in it.
func (c *Config) asSpelled(paths []string) []string {
	paths = slices.Clone(paths)
	for i, path := range paths {
		paths[i] = c.Spelling(path)
	}
	return paths
}
