package jail

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/tty"
)

// Errors of [Cmd.Start], to be tested with errors.Is.
var (
	ErrNotFound      = child.ErrNotFound      // there is no such program in the jail
	ErrNotExecutable = child.ErrNotExecutable // the program cannot be executed
	ErrDir           = child.ErrDir           // the working folder cannot be entered
)

// A Cmd is a program to run in a jail, together with every process that it
// goes on to start: its process tree. No process can leave its tree.
//
// A Cmd runs once. After Start, its methods may be called from several
// goroutines at once.
type Cmd struct {
	// Args holds the program and its arguments. A program named without a
	// folder is looked up inside the jail, on the command's PATH.
	Args []string
	// CommandLine, on Windows, is given to the program verbatim, in place of the
	// line that Args would make. Args[0] still chooses the program.
	CommandLine string
	// Dir is the working folder; by default the first of the workspace.
	Dir string
	// Env adds to the environment of the policy, and overrides it.
	Env []string

	// Stdin, Stdout and Stderr are as in os/exec: nil is the null device, an
	// *os.File is handed to the program, and anything else is copied through
	// a pipe. The program can do with a file whatever its descriptor allows.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// ExtraFiles become descriptors 3 and up. Not supported on Windows.
	ExtraFiles []*os.File
	// Writes, if set, collects the changes that the command makes to files.
	Writes *WriteLog
	// MoreWrites are further logs, for other folders. Each is filled and taken apart from the others.
	MoreWrites []*WriteLog

	jail        *Jail
	attachments []attachment
	// These three are set by Start.
	backend  backend
	tree     processTree
	progress *progress
	// copying counts the goroutines that copy output.
	copying sync.WaitGroup
}

// An Exit is how a command's first process ended.
type Exit struct {
	// Code is the exit status, or 128+N after signal N.
	Code int
	// Limit is [Memory] or [Processes] if the command was stopped for passing
	// that cap, and otherwise empty.
	Limit Guarantee
}

// Usage is what the living processes of a command use.
type Usage struct {
	Processes int
	Memory    int64 // resident, in bytes
	CPU       time.Duration
}

// Command returns a command that will run the program in the jail.
func (j *Jail) Command(program string, args ...string) *Cmd {
	return &Cmd{Args: append([]string{program}, args...), jail: j}
}

// Attach returns the path of a file that will hold content from Start until the
// tree is gone, and that commands can read but not change. Its name ends in
// suffix. Linux does not support it: use ExtraFiles there.
func (c *Cmd) Attach(suffix string, content []byte) (string, error) {
	b, ok := c.jail.currentBackend().(attachingBackend)
	if !ok {
		return "", errors.ErrUnsupported
	}
	const randomLength = 12
	path := filepath.Join(b.attachmentDir(), rand.Text()[:randomLength]+suffix)
	c.attachments = append(c.attachments, attachment{path, content})
	return path, nil
}

// Start starts the command. Files given to it may be closed once it returns.
func (c *Cmd) Start() error {
	return c.jail.startInLatest(func(b backend) (<-chan struct{}, error) { return c.start(b, nil) })
}

// start starts the command, on a terminal unless that is nil. It returns the channel of [Cmd.Done].
func (c *Cmd) start(b backend, terminal *tty.Terminal) (done <-chan struct{}, _ error) {
	if c.progress != nil {
		return nil, errors.New("the command was already started")
	}
	if len(c.Args) == 0 {
		return nil, ErrNotFound
	}
	s, err := openStreams(c)
	if err != nil {
		return nil, err
	}
	spec := &commandSpec{
		args:        c.Args,
		commandLine: c.CommandLine,
		env:         c.Env,
		dir:         c.Dir,
		files:       s.files,
		attachments: c.attachments,
		terminal:    terminal,
	}
	if spec.dir == "" {
		spec.dir = c.jail.policy.Workspace[0]
	}
	if terminal != nil {
		copy(spec.files, terminal.Streams())
	}
	c.progress = newProgress()
	c.progress.writes = c.writeLogs()
	c.backend = b
	if c.tree, err = b.start(spec, c.progress); err != nil {
		s.closePipes()
		return nil, err
	}
	s.startCopying(&c.copying)
	return c.Done(), nil
}

// Run starts the command and waits for its first process to end, or for ctx.
// Then it kills what is left of the tree, and waits for the last output.
func (c *Cmd) Run(ctx context.Context) (Exit, error) {
	if err := c.Start(); err != nil {
		return Exit{}, err
	}
	var cancelled error
	select {
	case <-c.Exited():
	case <-ctx.Done():
		cancelled = ctx.Err()
	}
	c.Kill()
	exit, err := c.Wait()
	return exit, errors.Join(cancelled, err)
}

// Exited returns a channel that is closed when the first process has ended.
// Others may live on. If none does, Done is closed first.
func (c *Cmd) Exited() <-chan struct{} { return c.progress.exited }

// Done returns a channel that is closed when the whole tree is gone.
func (c *Cmd) Done() <-chan struct{} { return c.progress.done }

// Exit waits for the first process, and returns how it ended. Limit can still
// be set later, until the tree is gone. An error means that the jail itself
// failed and took the tree with it; the next command gets a new one.
func (c *Cmd) Exit() (Exit, error) {
	<-c.Exited()
	return c.progress.result()
}

// Wait is like Exit, but waits for the whole tree and for the copying of its
// output.
func (c *Cmd) Wait() (Exit, error) {
	<-c.Done()
	c.copying.Wait()
	return c.Exit()
}

// Signal sends a signal to every process of the tree. Processes can ignore it,
// or dodge it; Kill is the way to be sure. Windows has only os.Interrupt, which
// is Ctrl-C while the first process lives, and os.Kill.
func (c *Cmd) Signal(sig os.Signal) error { return c.tree.signal(sig) }

// Kill ends every process of the tree. Done tells when they are gone.
func (c *Cmd) Kill() {
	select {
	case <-c.Done():
	default:
		c.tree.kill()
	}
}

// PID returns the id of the first process, as the jail's commands see it.
func (c *Cmd) PID() int { return c.tree.pid() }

// Usage returns what the tree uses now.
func (c *Cmd) Usage() Usage { return c.tree.usage() }

// Notices returns, once each, the notices of this command and those that
// belong to no one command. All that the first process caused are there by
// the time Exited is closed.
func (c *Cmd) Notices() []Notice {
	return append(c.progress.notices.take(), c.backend.takeNotices()...)
}
