package jail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/windows"

	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/windows/labels"
	"github.com/termjail/termjail/jail/internal/windows/psec"
	"github.com/termjail/termjail/jail/internal/windows/win"
)

// A confinement is what limits a command's access to files and the network, while its job object
// limits its processes. There is one for [PSEC], one for [Labels], and [jobOnly] for neither.
type confinement interface {
	// apply gives a command its token or its security environment, which is good until release is called.
	apply(c *win.Command) (release func(), err error)
	// claims returns the verdicts for writes, reads, secrets, network and sockets.
	claims(Mode) map[Guarantee]Verdict
	close() error
}

// A windowsBackend starts each command in a job object of its own.
type windowsBackend struct {
	*inProcessBackend
	// selected changes only while the jail is being started.
	selected    savedSelection
	confinement confinement
	// keptLimits has those of the policy's limits that this system's job objects accept.
	keptLimits win.Limits
	// whyNoUILimits is set once a command has had to start without UI limits.
	whyNoUILimits atomic.Pointer[string]
	// uiLimitsWork is set once a command has started with them.
	uiLimitsWork atomic.Bool
}

var _ selectedBackend = (*windowsBackend)(nil)

func newBackend(ctx context.Context, p *Policy) (backend, error) {
	if err := p.makeHome(); err != nil {
		return nil, err
	}
	selected, err := selectMechanism(ctx, p)
	if err != nil {
		return nil, err
	}
	if selected.Mechanism != Labels {
		// Labels can be left from a jail that ran when the machine was shut down. Those that cannot
		// be taken off stay in the journal, and are no reason to keep this jail from starting.
		_ = labels.Sweep(p.sharedDir(), labels.NTFS{})
	}
	return newWindowsBackend(p, selected)
}

func (b *windowsBackend) openSuccessor(_ context.Context, p *Policy) (backend, error) {
	// Labels hold for every jail, so those of the old policy go first if no command needs them.
	if b.isIdle() {
		_ = b.stop() // a label that stays is in the journal, and the next start takes it off
	}
	next, err := openWindowsBackend(p, b.selected, b.inProcessBackend)
	if err != nil {
		return nil, err
	}
	b.handOverTo(next.inProcessBackend)
	return next, nil
}

// newWindowsBackend starts a jail with the selected mechanism.
func newWindowsBackend(p *Policy, selected savedSelection) (backend, error) {
	b, err := openWindowsBackend(p, selected, nil)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// openWindowsBackend starts the backend for one policy. previous is that of the jail's last, or nil.
func openWindowsBackend(p *Policy, selected savedSelection, previous *inProcessBackend) (_ *windowsBackend, err error) {
	b := &windowsBackend{selected: selected}
	wanted := win.Limits{Memory: p.MaxMemory, Processes: p.MaxProcesses, UI: !slices.Contains(p.Without, UILimits)}
	if b.keptLimits, err = win.Kept(wanted); err != nil {
		return nil, fmt.Errorf("making a job object: %w", err)
	}
	if b.inProcessBackend, err = newInProcessBackend(p, p.StateDir, previous); err != nil {
		return nil, err
	}
	makeProfileFolders(p.Home())
	if err := b.setUp(); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

// setUp starts the confinement, the guard and the forwarder.
func (b *windowsBackend) setUp() (err error) {
	switch b.selected.Mechanism {
	case PSEC:
		b.confinement, err = newPSECConfinement(b.inProcessBackend)
	case Labels:
		b.confinement, err = newLabelConfinement(b.inProcessBackend)
	default:
		b.confinement, err = newJobOnly(b.selected.PassedOver)
	}
	if err != nil {
		return err
	}
	b.canMask = b.selected.Mechanism != ""
	if err := b.startGuard(); err != nil {
		return err
	}
	forwarding := b.policy.forwarding()
	if b.mode().NoLoopback {
		forwarding.Gateway = nil
	}
	return b.startForwarder(forwarding)
}

// The folders that programs expect in a user's profile.
const (
	localAppData   = `AppData\Local`
	roamingAppData = `AppData\Roaming`
)

// makeProfileFolders makes the AppData folders in home. It ignores failure: a command that has put something
// else there spoils only its own home.
func makeProfileFolders(home string) {
	root, err := os.OpenRoot(home)
	if err != nil {
		return
	}
	defer root.Close()
	_ = root.MkdirAll(localAppData, 0o700)
	_ = root.MkdirAll(roamingAppData, 0o700)
}

const standardStreams = 3

var limitGuarantees = map[win.Limit]Guarantee{win.MemoryLimit: Memory, win.ProcessLimit: Processes}

func (b *windowsBackend) start(spec *commandSpec, progress *progress) (processTree, error) {
	if len(spec.files) > standardStreams {
		return nil, fmt.Errorf("extra files: %w", errors.ErrUnsupported)
	}
	return b.startGuarded(spec, progress, func() (processTree, error) {
		command, err := b.newCommand(spec)
		if err != nil {
			return nil, err
		}
		release, err := b.confinement.apply(command)
		if err != nil {
			return nil, err
		}
		tree, err := b.spawn(command)
		if err != nil {
			release()
			return nil, startError(err)
		}
		go tree.Follow(func(e win.Ending) {
			if e.Gone {
				release()
			}
			exit := Exit{Code: int(e.Code), Limit: limitGuarantees[e.Limit]}
			b.commandEnded(progress, ending{exit: exit, treeGone: e.Gone})
		})
		return windowsTree{tree}, nil
	})
}

// newCommand returns the command for a spec, as yet without its confinement.
func (b *windowsBackend) newCommand(spec *commandSpec) (*win.Command, error) {
	env := b.commandEnv(spec, b.defaultEnv()...)
	program, err := win.LookPath(spec.args[0], spec.dir, child.LookupEnv(env, "PATH"), child.LookupEnv(env, "PATHEXT"))
	if err != nil {
		return nil, ErrNotFound
	}
	command := &win.Command{
		Program: program,
		Args:    spec.args,
		Line:    spec.commandLine,
		Dir:     spec.dir,
		Env:     env,
		Stdio:   [standardStreams]*os.File(spec.files),
		Limits: win.Limits{
			Memory:    b.policy.MaxMemory,
			Processes: b.policy.MaxProcesses,
			UI:        b.keptLimits.UI && b.whyNoUILimits.Load() == nil,
		},
	}
	if spec.terminal != nil {
		command.Console = spec.terminal.Console()
	}
	return command, nil
}

// defaultEnv leads programs to the jail's own home and temporary folders.
func (b *windowsBackend) defaultEnv() []string {
	home := b.policy.Home()
	drive := filepath.VolumeName(home)
	systemRoot, _ := windows.GetSystemWindowsDirectory()
	return []string{
		"TEMP=" + b.tempDir,
		"TMP=" + b.tempDir,
		"USERPROFILE=" + home,
		"HOMEDRIVE=" + drive,
		"HOMEPATH=" + home[len(drive):],
		"APPDATA=" + filepath.Join(home, roamingAppData),
		"LOCALAPPDATA=" + filepath.Join(home, localAppData),
		"SystemRoot=" + systemRoot, // a program without it can make no socket
	}
}

// spawn starts a command. It does without the UI limits where the job object that this process
// itself runs in rules them out.
func (b *windowsBackend) spawn(command *win.Command) (*win.Tree, error) {
	tree, firstErr := win.Start(command)
	if !command.Limits.UI {
		return tree, firstErr
	}
	if firstErr == nil {
		b.uiLimitsWork.Store(true)
	}
	// Once they have worked they are never dropped, or a command could be rid of them by making a
	// later start fail.
	if b.uiLimitsWork.Load() {
		return tree, firstErr
	}
	command.Limits.UI = false
	tree, err := win.Start(command)
	if err == nil {
		b.whyNoUILimits.Store(new("no process can be started with them: " + firstErr.Error()))
	}
	return tree, err
}

// startError adds [ErrNotExecutable] or [ErrDir] to the system's error, where one of them fits.
func startError(err error) error {
	errno, _ := errors.AsType[windows.Errno](err)
	switch errno {
	case windows.ERROR_BAD_EXE_FORMAT, windows.ERROR_EXE_MACHINE_TYPE_MISMATCH,
		windows.ERROR_ELEVATION_REQUIRED, windows.ERROR_ACCESS_DENIED:
		return fmt.Errorf("%w (%w)", ErrNotExecutable, err)
	case windows.ERROR_DIRECTORY:
		return fmt.Errorf("%w (%w)", ErrDir, err)
	}
	return err
}

// A windowsTree is the [processTree] of Windows.
type windowsTree struct{ *win.Tree }

func (t windowsTree) pid() int     { return t.PID }
func (t windowsTree) kill()        { t.Kill() }
func (t windowsTree) usage() Usage { return Usage(t.Usage()) }

func (t windowsTree) signal(sig os.Signal) error {
	switch sig {
	case os.Interrupt:
		return t.Interrupt()
	case os.Kill:
		t.Kill()
		return nil
	}
	return errors.ErrUnsupported
}

func (b *windowsBackend) selection() selection { return b.selected.selection }

func (b *windowsBackend) mode() Mode {
	support, _ := psec.Query()
	return modeOf(b.selection(), &b.policy, support)
}

func (b *windowsBackend) recordWorkspace(results workspaceResults) {
	b.selected.Workspace = &results
	b.selected.save(&b.policy)
}

func (b *windowsBackend) openScratch(ctx context.Context, p *Policy) (backend, error) {
	open := scratchOpener(b.selected.Mechanism, &b.policy)
	return open(ctx, p)
}

func (b *windowsBackend) close() error {
	defer b.freeShared()
	return b.stop()
}

// stop frees all but what a successor would share.
func (b *windowsBackend) stop() error {
	var confinementErr error
	err := b.shutDown(func() {
		if b.confinement != nil {
			confinementErr = b.confinement.close()
		}
	})
	return errors.Join(err, confinementErr)
}
