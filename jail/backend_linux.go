package jail

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/linux/plan"
	"github.com/termjail/termjail/jail/internal/tty"
	"github.com/termjail/termjail/jail/internal/wire"
)

// A linuxBackend keeps a resident process for one policy, and starts another of
// the same plan if that dies.
type linuxBackend struct {
	policy *Policy
	plan   plan.Plan
	// whyMissing gives the reason for each mechanism that the plan lacks.
	whyMissing map[Mechanism]string
	notices    noticeQueue
	group      *residentGroup

	mu       sync.Mutex
	resident *residentClient
	// workspace has the folders that the workspace's paths led to when the resident process started.
	workspace []fs.FileInfo
	// hasSuccessor is set once the jail has gone on to another policy.
	hasSuccessor bool
	closed       bool
}

var _ overlayBackend = (*linuxBackend)(nil)

// newBackend starts the strongest jail that the machine and the policy allow.
func newBackend(ctx context.Context, p *Policy) (backend, error) {
	if onWSL1() {
		return nil, errors.New("WSL1 has no Linux kernel to enforce a jail; " +
			"convert the distribution with `wsl --set-version NAME 2`")
	}
	b := &linuxBackend{policy: p, whyMissing: map[Mechanism]string{}, group: &residentGroup{}}
	for _, m := range []Mechanism{Namespaces, Landlock, Cgroups, Broker, Gate} {
		if slices.Contains(p.Without, m) {
			b.whyMissing[m] = leftOut
		}
	}
	if i := slices.IndexFunc(p.writable(), ignoresCase); i >= 0 && b.whyMissing[Gate] == "" {
		// The gate goes by names, and there one file has many.
		b.whyMissing[Gate] = fmt.Sprintf("%q is on a file system that ignores the case of letters", p.writable()[i])
	}
	abi := b.usableABI()
	b.plan = strongestPlan(p, abi)
	b.plan.BrokerCan.Writes = b.plan.BrokerCan.IP && b.whyMissing[Gate] == ""

	result, err := b.launch(ctx)
	if result.NoNamespaces {
		b.whyMissing[Namespaces] = err.Error()
		b.plan.Namespaces = false
		b.plan.ABI = abi
		result, err = b.launch(ctx)
	}
	if err != nil {
		return nil, err
	}
	if b.plan.ABI < abi {
		b.whyMissing[Landlock] = "Landlock ABI 1 would keep files from moving between folders"
	}
	if result.NoBroker != "" {
		b.whyMissing[Broker] = result.NoBroker
	}
	if result.cgroupErr != nil {
		b.whyMissing[Cgroups] = result.cgroupErr.Error()
	}
	b.plan = result.Plan
	if !b.plan.Duties().Writes && b.whyMissing[Gate] == "" {
		b.whyMissing[Gate] = whyNoGate(b.plan)
	}
	return b, nil
}

// whyNoGate is for a plan that lacks the write gate although the policy allows it.
func whyNoGate(p plan.Plan) string {
	switch {
	case p.ABI == 0:
		return "it needs Landlock"
	case !p.BrokerCan.IP:
		return "it needs the broker"
	default:
		return "it needs Linux 5.19 or later"
	}
}

func onWSL1() bool {
	var name unix.Utsname
	return unix.Uname(&name) == nil && strings.HasSuffix(unix.ByteSliceToString(name.Release[:]), "-Microsoft")
}

// usableABI returns the Landlock ABI that the kernel and the policy allow. If there is none, it
// records why and returns zero.
func (b *linuxBackend) usableABI() int {
	if b.whyMissing[Landlock] != "" {
		return 0
	}
	abi, err := plan.KernelABI()
	switch {
	case errors.Is(err, unix.EOPNOTSUPP):
		b.whyMissing[Landlock] = "the kernel was started without Landlock"
	case err != nil:
		b.whyMissing[Landlock] = "the kernel does not offer Landlock: " + err.Error()
	case b.policy.LandlockABI > 0:
		return min(abi, b.policy.LandlockABI)
	}
	return abi
}

// strongestPlan returns the plan to try first. Launching it shows what the machine does not allow.
func strongestPlan(p *Policy, abi int) plan.Plan {
	strongest := plan.Plan{
		Namespaces:   !slices.Contains(p.Without, Namespaces),
		ABI:          abi,
		Cgroup:       !slices.Contains(p.Without, Cgroups),
		NetworkOn:    p.Network == NetworkOn,
		WantsGateway: p.WantsGateway,
	}
	if !slices.Contains(p.Without, Broker) {
		strongest.BrokerCan = broker.Duties{Signals: true, Metadata: true, IP: true, Unix: true, Terminals: true}
	}
	// At ABI 1 no file can move between folders. Mounts confine files as well without that drawback.
	if strongest.Namespaces && abi < plan.ABIRefer {
		strongest.ABI = 0
	}
	return strongest
}

// statWorkspace describes each folder of the workspace, with nil for one that is missing.
func (b *linuxBackend) statWorkspace() []fs.FileInfo {
	folders := make([]fs.FileInfo, len(b.policy.Workspace))
	for i, path := range b.policy.Workspace {
		folders[i], _ = os.Stat(path)
	}
	return folders
}

// checkWorkspace ends the resident process if the workspace has been replaced, as by a fresh
// clone, since mounts and Landlock hold on to the old folder. It returns an error if dir lies in
// a folder of the workspace that is gone.
func (b *linuxBackend) checkWorkspace(dir string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, now := range b.statWorkspace() {
		switch path := b.policy.Workspace[i]; {
		case now == nil && paths.Within(dir, path):
			return fmt.Errorf("%w: the workspace %q is gone", ErrDir, path)
		case now != nil && !os.SameFile(now, b.workspace[i]):
			b.group.end(b.resident)
		}
	}
	return nil
}

// liveResident returns the resident process, after starting a new one if it has ended.
func (b *linuxBackend) liveResident() (*residentClient, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, ErrClosed
	}
	if !b.resident.isConnected() {
		<-b.resident.gone
		if err := b.launchExactly(context.Background()); err != nil {
			return nil, fmt.Errorf("the jail died, and a new one cannot start: %w", err)
		}
	}
	return b.resident, nil
}

func (b *linuxBackend) start(spec *commandSpec, progress *progress) (processTree, error) {
	if err := b.checkWorkspace(spec.dir); err != nil {
		return nil, err
	}
	resident, err := b.liveResident()
	if err != nil {
		return nil, err
	}
	return resident.startCommand(spec, progress)
}

func (b *linuxBackend) openTerminal(size tty.Size) (*tty.Terminal, error) {
	resident, err := b.liveResident()
	if err != nil {
		return nil, err
	}
	return resident.terminals.Open(size)
}

func (b *linuxBackend) access(path string) Access {
	resident, err := b.liveResident()
	if err != nil {
		return AccessNone
	}
	path = filepath.Clean(path)
	// These links must not be followed here, where they lead to the caller's own files.
	if paths.Within(path, "/proc") || paths.Within(path, "/dev/fd") || strings.HasPrefix(path, "/dev/std") {
		return AccessSystem
	}
	path, _, _ = paths.Follow(path) // it need not exist
	grant := resident.spec.Layout.Find(path)
	access := grantAccess[grant.Access]
	switch {
	case grant.HoldsUserFiles():
		reply, err := resident.call(&wire.Request{Op: wire.OpStatus, Path: path})
		if err != nil {
			return access
		}
		return access.narrowedBy(reply.Status)
	case access != AccessNone:
		return access
	case filepath.Dir(path) == "/dev" && slices.Contains(layout.Devices, filepath.Base(path)):
		return AccessSystem
	case b.plan.Namespaces && onlyInJailTemp(path):
		return AccessPrivate
	default:
		return AccessNone
	}
}

// onlyInJailTemp reports whether a path without a grant means a file in the jail's own /tmp or
// /dev/shm. It does not if it lies in an entry that the host's /tmp has.
func onlyInJailTemp(path string) bool {
	entry, _ := layout.TempEntry(path)
	if entry == "" {
		return layout.InTemp(path)
	}
	_, err := os.Lstat(entry)
	return err != nil
}

func (b *linuxBackend) hasGateway() bool { return b.policy.Gateway != nil && b.plan.AllowsTCP() }

// proxyAddress first starts the resident process that the next command would, since a new one may have another port.
func (b *linuxBackend) proxyAddress() netip.AddrPort {
	_ = b.checkWorkspace("")
	_, _ = b.liveResident() // starting the command reports the errors of both
	return b.group.currentForwarder().Proxy()
}

func (b *linuxBackend) overlaid() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.resident.overlaid
}

func (b *linuxBackend) takeNotices() []Notice { return b.notices.take() }

func (b *linuxBackend) exposedSecrets() []string { return b.notices.exposedPaths() }

func (b *linuxBackend) missing() map[Mechanism]string { return maps.Clone(b.whyMissing) }

func (b *linuxBackend) claims() map[Guarantee]Verdict {
	facts := linuxFacts{
		plan:          b.plan,
		policy:        b.policy,
		whyMissing:    b.whyMissing,
		namespacesFix: namespacesFix(b.whyMissing[Namespaces]),
	}
	if resident, err := b.liveResident(); err == nil {
		if reply, err := resident.call(&wire.Request{Op: wire.OpStatus}); err == nil {
			facts.guardGaps = reply.Gaps
		}
		facts.deniedInWritable = deniedInWritable(resident.spec.Layout)
	}
	return facts.claims()
}

// deniedInWritable returns the denied paths that exist inside writable folders.
func deniedInWritable(l *layout.Layout) (denied []string) {
	for _, g := range l.NestedDenials() {
		_, inWritable := l.WritableAncestor(g)
		if _, err := os.Lstat(g.Path); err == nil && inWritable {
			denied = append(denied, g.Path)
		}
	}
	return denied
}

func (b *linuxBackend) openScratch(ctx context.Context, p *Policy) (backend, error) {
	scratch := &linuxBackend{policy: p, plan: b.plan, whyMissing: b.whyMissing, group: &residentGroup{}}
	if err := scratch.launchExactly(ctx); err != nil {
		return nil, err
	}
	return scratch, nil
}

func (b *linuxBackend) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var err error
	if b.hasSuccessor && !b.closed && b.resident.hasCrashed() {
		// The crash has ended the last command, so this has come before the resident's onCrash.
		err = b.launchExactly(context.Background())
	}
	b.closed = true
	b.group.end(b.resident)
	if !b.hasSuccessor {
		b.group.currentForwarder().Close()
	}
	return err
}
