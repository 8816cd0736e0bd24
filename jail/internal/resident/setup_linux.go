package resident

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/child"
	"github.com/termjail/termjail/jail/internal/guard"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/linux/cgroup"
	"github.com/termjail/termjail/jail/internal/linux/shm"
	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/wire"
)

// setUp is the launch sequence: it builds the jail around the resident process. It records in
// ready what the machine turned out not to allow.
func (r *resident) setUp(ready *wire.Readiness) (err error) {
	spec := r.spec

	// Commands share this process's uid, so it first puts itself out of their reach.
	if err := harden(); err != nil {
		return err
	}

	// What the machine may forbid is tried before anything that depends on the user's files.
	var base baseMounts
	if spec.Plan.Namespaces {
		if base, err = prepareNamespaces(spec.Plan, spec.MaxMemory); err != nil {
			ready.NoNamespaces = true
			return err
		}
	}
	if spec.Plan.BrokerCan != (broker.Duties{}) {
		wantsGate := spec.Plan.BrokerCan.Writes
		if spec.Plan.BrokerCan, err = broker.Possible(spec.Plan.Namespaces); err != nil {
			ready.NoBroker = err.Error()
		}
		spec.Plan.BrokerCan.Writes = spec.Plan.BrokerCan.Writes && wantsGate
	}
	ready.Plan = spec.Plan

	// Whatever is needed of the host is opened before the root changes.
	host, err := openHostFiles(spec)
	if err != nil {
		return err
	}
	if spec.Plan.Namespaces {
		home := paths.Real(spec.Home)
		if hasOverlays := r.inherit(&base); !hasOverlays {
			r.overlays.prepare(spec)
		}
		if r.rootFS, err = enterRootFS(base, spec.Layout); err != nil {
			_, ready.NoNamespaces = errors.AsType[pivotError](err)
			return err
		}
		ready.Overlaid = r.overlays.attach(home, spec.Layout)
	}

	// Commands get the jail's own null device, because the host's lies on a writable mount.
	if r.devNull, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
		return err
	}

	// Landlock binds its rules to files, so the mounts must be in place. The guard's masks must
	// not be yet, or they would get the rules of the files beneath them.
	var ruleset *os.File
	if spec.Plan.ABI > 0 {
		if ruleset, err = newRuleset(spec, host.terminals); err != nil {
			return fmt.Errorf("preparing Landlock: %w", err)
		}
		defer ruleset.Close()
	}

	// The supervisor comes before the broker, which asks it whose a process is.
	limits := tree.Limits{Memory: spec.MaxMemory, Tasks: spec.MaxProcesses, Cgroup: host.cgroup}
	if spec.Plan.Namespaces {
		limits.Tmpfs = base.temp.File
	}
	if spec.Plan.Duties().Substitutes {
		if r.substitutes, err = newSubstitutes(spec); err != nil {
			return err
		}
		limits.TrimShared = r.substitutes.Memory.Trim
	}
	if r.supervisor, err = tree.Supervise(spec.Family, limits, r.commandEnded); err != nil {
		return err
	}
	if r.spawner, err = newSpawner(spec.Plan, ruleset, host.cgroup); err != nil {
		return err
	}

	// The guard comes before the broker too, which asks it about each change.
	if r.guard, err = r.startGuard(host.guardState); err != nil {
		return fmt.Errorf("guarding secret and protected files: %w", err)
	}
	if r.spawner.seccompListener >= 0 {
		calls := r.spawner.seccompListener
		r.brokerFailed = broker.Serve(calls, spec.Plan.Duties(), brokerView{r}, r.newGate(), &r.listeners)
	}
	defaults := []string{"HOME=" + spec.Home, "TMPDIR=" + cmp.Or(spec.Temp, "/tmp")}
	r.env = child.MergeEnv(defaults, slices.Concat(spec.Env, r.guard.Env())...)
	return nil
}

func newSubstitutes(spec *wire.Spec) (broker.Substitutes, error) {
	s := broker.Substitutes{
		Memory:      shm.NewStore(spec.MaxMemory),
		Temp:        paths.Real(spec.Temp),
		EmptyFolder: filepath.Join(spec.Shared, "empty"),
	}
	return s, os.MkdirAll(s.EmptyFolder, 0o700)
}

// hostFiles are the handles that the resident process keeps on the host's file system.
type hostFiles struct {
	guardState *os.File
	cgroup     *cgroup.Group // nil if the jail has none
	// terminals are those that commands may open by name.
	terminals []*os.File
}

func openHostFiles(spec *wire.Spec) (host hostFiles, err error) {
	if err := os.MkdirAll(spec.Guard.StateDir, 0o700); err != nil {
		return host, err
	}
	if host.guardState, err = os.Open(spec.Guard.StateDir); err != nil {
		return host, err
	}
	if spec.Cgroup != "" {
		if host.cgroup, err = cgroup.Open(spec.Cgroup); err != nil {
			return host, err
		}
	}
	terminals := spec.Terminals
	for _, g := range spec.Layout.Grants {
		if spec.Plan.Namespaces && g.Writable() && layout.IsHostTerminal(g.Path) {
			terminals = append(terminals, g.Path)
		}
	}
	for _, path := range terminals {
		terminal, err := layout.OpenReal(path)
		if err != nil {
			return host, err
		}
		host.terminals = append(host.terminals, terminal)
	}
	return host, nil
}

// startGuard starts a guard that masks files with mounts, if the jail has a mount namespace.
func (r *resident) startGuard(state *os.File) (*guard.Guard, error) {
	config, err := r.spec.Layout.GuardConfig(r.spec.Guard)
	if err != nil {
		return nil, err
	}
	config.State = state
	config.Shared = r.spec.Shared
	config.Gated = r.spec.Plan.Duties().Writes
	config.Notify = func(e guard.Event) { r.send(&wire.Message{Command: tree.ID(e.Command), GuardEvent: &e}) }
	if r.rootFS != nil {
		config.Mounts = true
		config.Scratch = r.rootFS.guardScratch
		config.Shared = sharedDir
	}
	for i, root := range config.Roots {
		if r.rootFS != nil {
			config.Roots[i].Back = r.rootFS.guardMounts[root.Path]
		} else if config.Roots[i].Back, err = layout.OpenReal(root.Path); err != nil {
			return nil, err
		}
	}
	return guard.Start(config)
}
