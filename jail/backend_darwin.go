package jail

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/darwin/seatbelt"
	"github.com/termjail/termjail/jail/internal/darwin/track"
)

const (
	// watcherFlag makes the executable the process that kills commands after a crash.
	watcherFlag = "--termjail-watcher"
	// runParent holds the run folders. It is short, since a socket's path must fit in 104 bytes.
	runParent = "/private/tmp"
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == watcherFlag {
		track.Watch(track.System{}, os.Stdin)
		os.Exit(0)
	}
}

// A macBackend starts each command under a Seatbelt profile of its own.
type macBackend struct {
	*inProcessBackend
	tracker *track.Tracker
	// foreignPorts are the ports that were listened on at the last start with no command running.
	// They are guarded by mu.
	foreignPorts []int
	// omitted are the optional rules that this macOS does not know.
	omitted []seatbelt.OptionalRule
}

func newBackend(_ context.Context, p *Policy) (backend, error) {
	if _, err := os.Stat(sandboxExec); err != nil {
		return nil, fmt.Errorf("this macOS has no sandbox-exec to enforce a jail: %w", err)
	}
	if err := child.WithholdDescriptors("/dev/fd"); err != nil {
		return nil, err
	}
	b := &macBackend{omitted: unknownRules()}
	if err := b.open(p, nil); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *macBackend) openSuccessor(_ context.Context, p *Policy) (backend, error) {
	b.mu.Lock()
	next := &macBackend{omitted: b.omitted, foreignPorts: b.foreignPorts}
	b.mu.Unlock()
	if err := next.open(p, b.inProcessBackend); err != nil {
		return nil, err
	}
	b.handOverTo(next.inProcessBackend)
	return next, nil
}

// open starts the backend. previous is that of the jail's last policy, or nil.
func (b *macBackend) open(p *Policy, previous *inProcessBackend) (err error) {
	if b.inProcessBackend, err = newInProcessBackend(p, runParent, previous); err != nil {
		return err
	}
	if err := b.setUp(); err != nil {
		return errors.Join(err, b.close())
	}
	return nil
}

// setUp starts the tracker of processes, the guard and the forwarder.
func (b *macBackend) setUp() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	caps := track.Usage{Memory: b.policy.MaxMemory, Processes: b.policy.MaxProcesses}
	if b.tracker, err = track.New(track.System{}, caps, exec.Command(self, watcherFlag)); err != nil {
		return err
	}
	b.canMask = true
	if err := b.startGuard(); err != nil {
		return err
	}
	return b.startForwarder(b.policy.forwarding())
}

var limitGuarantees = map[track.Limit]Guarantee{track.MemoryLimit: Memory, track.ProcessLimit: Processes}

func (b *macBackend) start(spec *commandSpec, progress *progress) (processTree, error) {
	return b.startGuarded(spec, progress, func() (processTree, error) {
		command, err := b.spawn(spec)
		if err != nil {
			return nil, err
		}
		go command.Follow(func(e track.Ending) {
			exit := Exit{Code: e.Code, Limit: limitGuarantees[e.Limit]}
			b.commandEnded(progress, ending{exit: exit, treeGone: e.Gone})
		})
		return macTree{command}, nil
	})
}

func (b *macBackend) spawn(spec *commandSpec) (*track.Command, error) {
	// Apple's programs append names to TMPDIR without a slash, or look in other variables.
	env := b.commandEnv(spec,
		"TMPDIR="+b.tempDir+"/",
		"TMPPREFIX="+b.tempDir+"/zsh",
		"xcrun_db="+b.tempDir+"/xcrun_db",
		"CLANG_MODULE_CACHE_PATH="+filepath.Join(b.policy.Home(), ".cache/clang"))
	program, err := lookPath(spec.args[0], spec.dir, child.LookupEnv(env, "PATH"))
	if err != nil {
		return nil, err
	}
	profile := b.profile()
	if spec.terminal != nil {
		profile.Terminal = spec.terminal.Path()
	}
	return b.startInSandbox(profile, program, spec, env)
}

// profile returns the Seatbelt profile for a command that starts now.
func (b *macBackend) profile() seatbelt.Plan {
	profile := seatbelt.Plan{Rules: b.pathRules(), Network: b.policy.Network == NetworkOn, Omitted: b.omitted}
	for _, link := range b.layout.Links {
		profile.Links = append(profile.Links, link.Path)
	}
	// While no command runs, every listener is somebody else's.
	b.earlier = slices.DeleteFunc(b.earlier, (*inProcessBackend).isIdle)
	if !profile.Network && len(b.running)+len(b.earlier) == 0 {
		b.foreignPorts = listeningPorts()
	}
	profile.BarredPorts = b.foreignPorts
	for _, to := range b.forwarder.Reachable() {
		profile.OpenPorts = append(profile.OpenPorts, int(to.Port))
	}
	profile.Trust = b.policy.WantsGateway
	return profile
}

// listeningPorts returns the TCP ports that are listened on, or nil if that cannot be known. Some
// systems hide listeners from netstat, which shows in that it misses one that is made here.
func listeningPorts() []int {
	canary, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil
	}
	defer canary.Close()
	out, err := exec.Command("/usr/sbin/netstat", "-an", "-p", "tcp").Output()
	if err != nil {
		return nil
	}
	ports := seatbelt.ListeningPorts(string(out))
	isCanary := func(port int) bool { return canary.Addr().String() == "127.0.0.1:"+strconv.Itoa(port) }
	i := slices.IndexFunc(ports, isCanary)
	if i < 0 {
		return nil
	}
	return slices.Delete(ports, i, i+1)
}

// A macTree is the [processTree] of macOS.
type macTree struct{ *track.Command }

func (t macTree) pid() int     { return t.PID() }
func (t macTree) kill()        { t.Kill() }
func (t macTree) usage() Usage { return Usage(t.Usage()) }

func (t macTree) signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if !ok {
		return errors.ErrUnsupported
	}
	t.Signal(number)
	return nil
}

func (b *macBackend) claims() map[Guarantee]Verdict {
	const (
		socketsGap  = "a socket that a program outside has made inside a writable folder can be reached"
		treeKillGap = "a process that leaves its session and its parent within a tenth of a second, " +
			"and shows no mark, is lost; it stays confined"
	)
	enforced := Verdict{State: Enforced, By: "Seatbelt"}
	tracked := Verdict{State: Watched, By: "sessions, ancestry, a mark in the environment"}
	guardGaps := b.currentGuard().Gaps()
	writeGaps := b.writeGaps()
	movedAside := Verdict{State: Watched, By: "Seatbelt; new ones are moved aside"}
	return map[Guarantee]Verdict{
		Writes:    enforced.withGaps(writeGaps...),
		Reads:     enforced,
		Secrets:   enforced.withGaps(lateSecretsGap).withGaps(guardGaps...),
		Protected: movedAside.withGaps(guardGaps...).withGaps(writeGaps...),
		Net:       b.claimNetwork(),
		Sockets:   enforced.withGaps(socketsGap),
		TreeKill:  tracked.withGaps(treeKillGap),
		Memory:    claimPolledCap(b.policy.MaxMemory, "--max-memory"),
		Processes: claimPolledCap(int64(b.policy.MaxProcesses), "--max-processes"),
	}
}

// writeGaps returns the ways to change a file that the omitted rules leave open.
func (b *macBackend) writeGaps() (gaps []string) {
	for _, rule := range b.omitted {
		if rule.GuardsWrites {
			gaps = append(gaps, "this macOS rejects the rule for "+rule.Name+", so "+rule.Loss)
		}
	}
	return gaps
}

func (b *macBackend) claimNetwork() Verdict {
	if b.policy.Network == NetworkOn {
		return networkLeftOn
	}
	v := Verdict{State: Enforced, By: "Seatbelt"}.withGaps(
		"a loopback port that a program outside starts to listen on while a command runs can be reached",
		"a server that a command starts on all addresses can be reached from the network")
	if b.policy.WantsGateway {
		v = v.withGaps("the service that checks certificates may fetch an address that a command names")
	}
	if listeningPorts() == nil {
		v.By += "; netstat shows no ports here, so commands cannot reach each other's servers"
	}
	return v
}

// claimPolledCap is for the cap on memory or on processes. flag is the one that sets it.
func claimPolledCap(limit int64, flag string) Verdict {
	if limit == 0 {
		return uncapped(flag)
	}
	return Verdict{State: Watched, By: "polling"}
}

func (b *macBackend) missing() map[Mechanism]string {
	missing := map[Mechanism]string{}
	for _, rule := range b.omitted {
		missing[Mechanism(rule.Name)] = "this macOS rejects the rule, so " + rule.Loss
	}
	return missing
}

func (*macBackend) openScratch(ctx context.Context, p *Policy) (backend, error) {
	return newBackend(ctx, p)
}

func (b *macBackend) close() error {
	defer b.freeShared()
	return b.shutDown(func() {
		if b.tracker != nil {
			b.tracker.Close()
		}
	})
}
