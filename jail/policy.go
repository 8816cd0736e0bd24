package jail

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// A Policy says what the commands of a jail may reach. Whatever it does not
// name is out of reach. Every path is absolute.
type Policy struct {
	// Workspace lists the folders that commands work in. They must exist.
	// Commands start in the first.
	Workspace []string
	// ReadOnly keeps commands from changing anything in Workspace.
	ReadOnly bool

	// Read and Write list more files and folders of the user's, which must
	// exist. Secret and Protected apply in them as in Workspace.
	Read, Write []string
	// System lists what programs need in order to run: system folders and
	// toolchains. They are readable and never searched for secret files. One
	// that does not exist is passed over.
	System []string
	// Deny lists paths that stay out of reach although another field grants
	// them, such as the credentials of a toolchain. A granted path beneath a
	// denied one stays granted.
	Deny []string

	// Caches lists folders of the user's that commands see in their home folder,
	// where the jail has overlays: see [Jail.Overlays].
	Caches []Cache

	// Secret selects files that can be neither read nor written, unless their
	// content is committed to git, they were installed in a dependency folder,
	// or a command has made them through the [Gate]. Where files are hidden by
	// mounts, one such as .env reads as a stand-in with the same keys.
	Secret Patterns
	// SecretByContent selects files that are secret only if they hold a credential,
	// whether or not Secret selects them. That can be told of *.pem, *.key, .npmrc
	// and templates such as .env.example.
	SecretByContent Patterns
	// UsableSecrets lists globs for secret files that commands read as they are.
	// Git still passes over them, and where there are mounts they are read-only.
	UsableSecrets []string
	// Placeholders lists, as KEY=VALUE, the values that some keys have in every stand-in.
	Placeholders []string
	// Protected selects files and folders that can be read but not changed.
	// The files that make git execute something are always protected, unless
	// Protected.Except names them.
	Protected Patterns
	// ProtectedPaths lists more protected files, whatever their names.
	ProtectedPaths []string
	// GitIgnore holds whole lines for git's core.excludesFile, which a jail that
	// hides secret files sets to a list of its own.
	GitIgnore string

	// Env is the environment of every command, as NAME=VALUE. Nothing is
	// inherited. The jail sets HOME and TMPDIR, and on Windows TEMP, TMP,
	// USERPROFILE and the AppData pair, to private folders unless Env has them.
	// If Env has JAVA_TOOL_OPTIONS, the jail adds those folders and its proxy there.
	Env []string
	// Network is how far IP traffic reaches.
	Network Network
	// Gateway, if set, is the way out while the network is off. Commands get proxy
	// variables that lead to it, unless Env has them. See [Jail.HasGateway].
	Gateway Gateway
	// WantsGateway chooses the gateway over the guarantee [Net], which is then open,
	// on a system that cannot have both.
	WantsGateway bool
	// AllowLoopback lets commands under [PSEC] connect to localhost: to their own servers, to
	// Gateway, and to every other service that listens there. Other jails need no such choice.
	AllowLoopback bool
	// Published lists ports of the jail's loopback that the host's loopback reaches.
	// [New] fails if one is in use.
	Published []uint16

	// MaxMemory, in bytes, and MaxProcesses, which on Linux counts threads too,
	// cap all commands together; on Windows, each command. Zero means no cap.
	MaxMemory    int64
	MaxProcesses int

	// StateDir is where the jail keeps what outlives it: the private home
	// folder, the identities of hidden files, and protected files that were
	// moved aside. It is created if missing, and belongs to one workspace.
	StateDir string
	// SharedDir is for what all of the user's jails must know of each other: on
	// Windows, the journal of labels. By default it is StateDir. See [Clean].
	SharedDir string

	// Exercises lists smoke tests: commands, each a program and its arguments, that exit
	// with status 0 in an empty workspace when the jail suits them. Those that fail are
	// named in [Report.Broken]. Only Windows runs them.
	Exercises [][]string
	// Shells lists the smoke tests of shells, the best shell first. They run in the real
	// workspace, and must change nothing. One passes if it prints something and exits
	// with status 0. See [Mode.OtherShell]. Only Windows runs them.
	Shells [][]string
	// Thorough has Windows rely on no earlier start, and adds the trial that security software
	// can take for an attack: the start of a process through WMI, under [PSEC].
	Thorough bool

	// Require lists the guarantees without which [New] fails.
	Require []Guarantee
	// Without lists mechanisms to leave out, to test or to troubleshoot.
	Without []Mechanism
	// LandlockABI, if not zero, is the newest Landlock ABI to use.
	LandlockABI int

	// ignoreSavedSelection has Windows try its mechanisms anew, whatever an earlier start found.
	ignoreSavedSelection bool
	// isScratch is set for the policy of a scratch jail.
	isScratch bool
}

// Home returns the folder, as the host names it, that commands get as their
// home folder. Commands can write anything there, links included.
func (p *Policy) Home() string { return filepath.Join(p.StateDir, "home") }

func (p *Policy) makeHome() error {
	if !filepath.IsAbs(p.StateDir) {
		return errors.New("the policy names no absolute state folder")
	}
	if err := os.MkdirAll(p.Home(), 0o700); err != nil {
		return fmt.Errorf("making the jail's state folder: %w", err)
	}
	return nil
}

// A Cache is a folder that commands can read, and change only for themselves. Their
// changes are kept in the state folder. It is not searched for secret files. If
// [Policy.System] also grants Source, commands see their changes at that path too.
type Cache struct {
	// Source is the folder's absolute path. Place is where commands see it, relative to [Policy.Home].
	Source, Place string
}

// A Gateway is the way out of a jail whose network is off. Its methods are called from
// several goroutines at once. A connection is closed when the method returns, and ctx
// ends with the jail.
//
// A Gateway may also have the method InspectedPorts() []uint16, which is asked once. On Linux with
// the broker, ServePort is given the connections to those of its ports even without namespaces.
type Gateway interface {
	// ServeProxy is given each connection to the address in commands' proxy variables.
	ServeProxy(ctx context.Context, conn net.Conn)
	// Ports returns the ports of the host's loopback that commands can reach, as localhost.
	// It is asked before each command.
	Ports() []uint16
	// ServePort is given each connection to one of those ports, where the jail has a loopback
	// of its own. Elsewhere, commands connect directly.
	ServePort(ctx context.Context, conn net.Conn, port uint16)
}

// Patterns selects files by glob, in any letter case. A glob without a slash
// matches a name at any depth; one with a slash matches a path from the top of
// a granted folder, where ** stands for any number of folders. A glob that
// ends in a slash matches only folders, and whatever a matching folder holds
// matches too.
type Patterns struct {
	// Match selects files and folders.
	Match []string
	// Except takes some out again.
	Except []string
}

// Network is how far the IP traffic of commands reaches. No value opens the
// unix sockets of the host.
type Network int

const (
	// NetworkOff lets commands reach only each other, on loopback.
	NetworkOff Network = iota
	// NetworkOn lets commands reach whatever the host can.
	NetworkOn
)

// A Mechanism is a feature of the operating system that a jail is built from.
type Mechanism string

// The mechanisms that [Policy.Without] can leave out. One that the platform
// does not have is passed over.
const (
	Namespaces Mechanism = "namespaces"
	Landlock   Mechanism = "landlock"
	Cgroups    Mechanism = "cgroups"
	// PSEC is the process security environment of Windows 11, from 24H2 with update KB5120998 on.
	PSEC Mechanism = "psec"
	// Labels are the integrity labels that confine writes on a Windows without PSEC.
	Labels Mechanism = "labels"
	// UILimits keep commands on Windows from the clipboard, the desktop's settings and its input.
	UILimits Mechanism = "ui-limits"
	// Broker is the seccomp listener that judges the calls Landlock cannot.
	// Without it those calls are refused outright or reported as gaps.
	Broker Mechanism = "broker"
	// Gate is the write gate of Linux: the broker makes every change to the user's folders for the
	// commands, and so knows which changes are theirs. It needs Landlock and the broker.
	Gate Mechanism = "gate"
)

// Mechanisms lists every [Mechanism].
func Mechanisms() []Mechanism {
	return []Mechanism{Namespaces, Landlock, Cgroups, PSEC, Labels, UILimits, Broker, Gate}
}
