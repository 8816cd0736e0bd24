//go:build !linux

package jail

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/guard"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/portforward"
	"github.com/termjail/termjail/jail/internal/reach"
	"github.com/termjail/termjail/jail/internal/tempdir"
	"github.com/termjail/termjail/jail/internal/tty"
)

// runDirs are the folders that last as long as a jail.
var runDirs = tempdir.Kind{Prefix: "termjail-run-"}

// readOnlyName names the folder, within a run folder, that commands can only read.
const readOnlyName = "ro"

// An inProcessBackend is the part that the backends of macOS and Windows share, and embed. They
// have no resident process, so the jail's folders, its guard and its running commands are kept
// in the caller.
type inProcessBackend struct {
	policy        Policy
	layout        *layout.Layout
	guardSettings layout.GuardSettings
	// runDir holds sharedDir, which commands can only read. firstRunDir is that of the jail's first
	// policy. It holds tempDir, which commands can write, and the attachments.
	runDir, firstRunDir *tempdir.Dir
	tempDir, sharedDir  string
	notices             noticeQueue

	forwarder *portforward.Forwarder
	// earlier has the backends of earlier policies that had commands running when this one started.
	earlier []*inProcessBackend
	// freesShared says that firstRunDir and forwarder end with this backend, and not with another.
	freesShared atomic.Bool

	// These two are for the embedding backend to set.
	// canMask says that the jail can keep commands from single files. Otherwise the guard does not
	// look for secret files.
	canMask bool
	// masker is nil if the masks are to be part of pathRules.
	masker fileMasker

	// guardMu is held for writing while the guard is replaced. It is taken before mu.
	guardMu sync.RWMutex
	guard   *guard.Guard
	// guardedIDs identifies the folders that the guard watches.
	guardedIDs []files.ID

	masksMu sync.Mutex
	masks   map[string]reach.Level

	mu      sync.Mutex
	running map[*progress]runningCommand
	closed  bool
}

var _ attachingBackend = (*inProcessBackend)(nil)

// A runningCommand is one that has started, and still has a process.
type runningCommand struct {
	tree processTree
	spec *commandSpec
	// guard is the one that was told of the command's start.
	guard *guard.Guard
}

// newInProcessBackend makes the jail's folders, with the run folder in runParent. previous is the backend
// of the jail's last policy, or nil.
func newInProcessBackend(p *Policy, runParent string, previous *inProcessBackend) (*inProcessBackend, error) {
	if err := p.makeHome(); err != nil {
		return nil, err
	}
	runDir, err := runDirs.Create(runParent)
	if err != nil {
		return nil, fmt.Errorf("making the jail's temporary folder: %w", err)
	}
	b := &inProcessBackend{
		policy:        *p,
		guardSettings: p.guardSettings(),
		runDir:        runDir,
		firstRunDir:   runDir,
		sharedDir:     filepath.Join(runDir.Path, readOnlyName),
		running:       map[*progress]runningCommand{},
	}
	b.freesShared.Store(previous == nil)
	if previous != nil {
		b.firstRunDir = previous.firstRunDir
		b.forwarder = previous.forwarder
		b.earlier = slices.DeleteFunc(append(slices.Clone(previous.earlier), previous), (*inProcessBackend).isIdle)
	}
	b.tempDir = filepath.Join(b.firstRunDir.Path, "tmp")
	if err := b.resolveLayout(); err != nil {
		runDir.Remove()
		return nil, err
	}
	return b, nil
}

// resolveLayout makes the jail's own folders, and grants them along with the policy's.
func (b *inProcessBackend) resolveLayout() (err error) {
	for _, dir := range []string{b.policy.guardDir(), b.tempDir, b.sharedDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	granted := b.policy.layoutPaths(b.policy.Home(), b.tempDir)
	granted.System = append([]string{b.sharedDir, b.attachmentDir()}, granted.System...)
	b.layout, err = layout.Resolve(granted)
	return err
}

// commandEnv returns a command's variables. The policy's override the defaults. It is for the
// spawn function of [inProcessBackend.startGuarded], during which the guard stays the same.
func (b *inProcessBackend) commandEnv(spec *commandSpec, defaults ...string) []string {
	defaults = append([]string{"HOME=" + b.policy.Home(), "TMPDIR=" + b.tempDir}, defaults...)
	env := child.MergeEnv(defaults, slices.Concat(b.policy.Env, b.forwarder.ProxyEnv(), b.guard.Env(), spec.env)...)
	return child.WithJavaOptions(env)
}

// startGuarded calls spawn, with mu held, once the guard has masked every file. The command that
// spawn starts must report to [inProcessBackend.commandEnded].
func (b *inProcessBackend) startGuarded(
	spec *commandSpec, progress *progress, spawn func() (processTree, error),
) (tree processTree, err error) {
	if err := b.restartGuardIfReplaced(); err != nil {
		return nil, err
	}
	b.guardMu.RLock()
	defer b.guardMu.RUnlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, ErrClosed
	}
	if info, err := os.Stat(spec.dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%w: %q is gone, or is no folder", ErrDir, spec.dir)
	}
	if err := b.guard.Begin(); err != nil {
		return nil, layout.GuardFailure(err)
	}
	err = spec.writeAttachments()
	if err == nil {
		tree, err = spawn()
	}
	if err != nil {
		spec.removeAttachments()
		return nil, errors.Join(err, b.guard.End())
	}
	b.running[progress] = runningCommand{tree: tree, spec: spec, guard: b.guard}
	return tree, nil
}

func (spec *commandSpec) writeAttachments() (err error) {
	for _, a := range spec.attachments {
		err = errors.Join(err, os.WriteFile(a.path, a.content, 0o600))
	}
	return err
}

func (spec *commandSpec) removeAttachments() {
	for _, a := range spec.attachments {
		_ = os.Remove(a.path) // one that stays is removed with the run folder
	}
}

// commandEnded lets the guard catch up, and only then records an ending.
func (b *inProcessBackend) commandEnded(progress *progress, e ending) {
	b.mu.Lock()
	command := b.running[progress]
	b.mu.Unlock()
	catchUp := command.guard.Sync
	if e.treeGone {
		catchUp = command.guard.End
	}
	if err := catchUp(); err != nil {
		e.err = errors.Join(e.err, layout.GuardFailure(err))
		command.tree.kill()
	}
	if e.treeGone {
		command.spec.removeAttachments()
		b.mu.Lock()
		delete(b.running, progress)
		b.mu.Unlock()
	}
	progress.ended(e)
}

func (b *inProcessBackend) access(path string) Access {
	path = filepath.Clean(path)
	// Following the links of such a path could contact another machine.
	if paths.IsRemote(path) && b.layout.Find(path).Access == layout.None {
		return AccessNone
	}
	path = paths.Real(path)
	grant := b.layout.Find(path)
	access := grantAccess[grant.Access]
	if grant.HoldsUserFiles() {
		return access.narrowedBy(b.currentGuard().Status(path))
	}
	return access
}

func (*inProcessBackend) openTerminal(size tty.Size) (*tty.Terminal, error) { return tty.Open(size) }

func (b *inProcessBackend) hasGateway() bool { return b.forwarder.HasProxy() }

func (b *inProcessBackend) proxyAddress() netip.AddrPort { return b.forwarder.Proxy() }

func (b *inProcessBackend) takeNotices() []Notice { return b.notices.take() }

func (b *inProcessBackend) exposedSecrets() []string { return b.notices.exposedPaths() }

func (b *inProcessBackend) attachmentDir() string {
	return filepath.Join(b.firstRunDir.Path, readOnlyName)
}

// killAll returns once every command is gone.
func (b *inProcessBackend) killAll() {
	b.mu.Lock()
	var allDone []<-chan struct{}
	for progress, command := range b.running {
		command.tree.kill()
		allDone = append(allDone, progress.done)
	}
	b.mu.Unlock()
	for _, done := range allDone {
		<-done
	}
}

// shutDown kills every command. The first time, it then stops the guard, calls release to free
// what the embedding backend holds, and removes the run folder, unless that is the first.
func (b *inProcessBackend) shutDown(release func()) (err error) {
	b.guardMu.Lock()
	defer b.guardMu.Unlock()
	b.mu.Lock()
	wasClosed := b.closed
	b.closed = true
	b.mu.Unlock()
	b.killAll()
	if wasClosed {
		return nil
	}
	if b.guard != nil {
		err = b.guard.Close()
	}
	release()
	if b.runDir != b.firstRunDir {
		b.runDir.Remove()
	}
	return err
}
