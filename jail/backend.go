package jail

import (
	"context"
	"net/netip"
	"os"

	"github.com/termjail/termjail/jail/internal/tty"
)

// A backend is one system's way to hold a jail. Each system's newBackend makes one.
type backend interface {
	// start starts a command, and records in its progress what becomes of it, until its last
	// process is gone.
	start(spec *commandSpec, progress *progress) (processTree, error)
	openTerminal(size tty.Size) (*tty.Terminal, error)
	hasGateway() bool
	proxyAddress() netip.AddrPort
	// access returns what commands may do with an absolute path.
	access(path string) Access
	// takeNotices returns, once each, the notices that belong to no one command.
	takeNotices() []Notice
	// exposedSecrets is [Jail.ExposedSecrets].
	exposedSecrets() []string
	// claims returns the verdict that each guarantee earns if the self-test finds no fault with it.
	claims() map[Guarantee]Verdict
	// missing returns, for each mechanism that is not in use, the reason.
	missing() map[Mechanism]string
	// openScratch starts a second backend from the very same mechanisms, for the self-test.
	openScratch(ctx context.Context, p *Policy) (backend, error)
	// openSuccessor starts the backend for the jail's next policy, from the same mechanisms. What the
	// two share is then the successor's to free. No command starts meanwhile.
	openSuccessor(ctx context.Context, p *Policy) (backend, error)
	publish(ports []uint16) error
	tempFolder() (PrivateFolder, error)
	close() error
}

// A selectedBackend was chosen by [chooseMechanism], which has already run some of its trials.
type selectedBackend interface {
	selection() selection
	mode() Mode
	// recordWorkspace adds to the selection, and saves it for later starts.
	recordWorkspace(workspaceResults)
}

// An overlayBackend can mount [Policy.Caches].
type overlayBackend interface {
	// overlaid returns the sources of the caches that are mounted.
	overlaid() []string
}

// A gatedBackend may make the changes to files for its commands, and so fill a [WriteLog].
type gatedBackend interface {
	hasGate() bool
}

// A loopbackBackend may give commands a loopback of their own.
type loopbackBackend interface {
	// unpublished is [Jail.Unpublished].
	unpublished(isKnown func(port uint16) bool) []Listener
}

// An attachingBackend supports [Cmd.Attach].
type attachingBackend interface {
	// attachmentDir returns a folder that commands can read but not change.
	attachmentDir() string
}

// A commandSpec is a [Cmd] as a backend takes it.
type commandSpec struct {
	args        []string
	commandLine string
	env         []string
	dir         string
	// files are the command's descriptors, from 0. A nil file stands for the null device.
	files       []*os.File
	attachments []attachment
	// terminal, if set, is the command's controlling terminal.
	terminal *tty.Terminal
}

// An attachment is a file that exists while a command's process tree does.
type attachment struct {
	path    string
	content []byte
}

// A processTree is a backend's handle on a running command and all that it has started.
type processTree interface {
	signal(sig os.Signal) error
	kill()
	usage() Usage
	// pid returns the id of the first process.
	pid() int
}
