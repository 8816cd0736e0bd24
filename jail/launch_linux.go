package jail

// The functions in this file start the resident process of a backend.

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/portforward"
	"github.com/termjail/termjail/jail/internal/wire"
)

// A launchResult is what starting a resident process found out about the machine.
type launchResult struct {
	wire.Readiness
	// cgroupErr says why the jail has no cgroup, although the plan asked for one.
	cgroupErr error
}

// launch starts a resident process for the plan, and makes it the current one.
func (b *linuxBackend) launch(ctx context.Context) (result launchResult, err error) {
	b.group.launching.Lock()
	defer b.group.launching.Unlock()
	peer := b.group.newest()
	spec, err := newSpec(b.policy, b.plan, peer)
	if err != nil {
		return result, err
	}
	workspace := b.statWorkspace()
	var resident *residentClient
	if peer == nil {
		resident, result, err = b.launchFirst(ctx, spec)
	} else {
		resident, result, err = b.launchBeside(ctx, spec, peer)
	}
	if err != nil {
		return result, err
	}
	resident.forwarder = b.group.currentForwarder()
	b.resident = resident
	b.workspace = workspace
	return result, nil
}

// launchFirst is for a jail with no living resident process. It starts the forwarder too.
func (b *linuxBackend) launchFirst(
	ctx context.Context, spec *wire.Spec,
) (resident *residentClient, result launchResult, err error) {
	// The forwarder of the last resident process still holds the published ports.
	b.group.currentForwarder().Close()
	var forwarder *portforward.Forwarder
	defer func() {
		if err != nil {
			forwarder.Close()
		}
	}()

	// On the host's network the proxy starts first, since Landlock must know its port.
	forwarding := b.policy.forwarding()
	if !spec.Plan.HasOwnNetwork() {
		if forwarder, err = portforward.Start(forwarding); err != nil {
			discardSpec(spec)
			return nil, result, err
		}
		spec.Reachable = forwarder.Reachable()
	}
	if resident, result, err = b.buildResident(ctx, spec, inheritance{}); err != nil {
		return nil, result, err
	}

	// Only now does a jail's own loopback exist. On the host's network, it may have turned out that
	// commands get no TCP sockets, and then the proxy is of no use.
	if spec.Plan.HasOwnNetwork() {
		forwarding.JailLoopback = jailLoopback{b.group}
		forwarder, err = portforward.Start(forwarding)
	} else if !result.Plan.AllowsTCP() {
		forwarder.Close()
		forwarding.Gateway = nil
		forwarder, err = portforward.Start(forwarding)
	}
	if err != nil {
		resident.close()
		return nil, result, err
	}
	b.group.setForwarder(forwarder)
	return resident, result, nil
}

// launchBeside is for a jail in which the resident process of another policy lives.
func (b *linuxBackend) launchBeside(
	ctx context.Context, spec *wire.Spec, peer *residentClient,
) (*residentClient, launchResult, error) {
	inherited, err := peer.inherit(spec)
	if err != nil {
		discardSpec(spec)
		return nil, launchResult{}, err
	}
	defer inherited.close()
	if !spec.Plan.HasOwnNetwork() {
		spec.Reachable = b.group.currentForwarder().Reachable()
	}
	return b.buildResident(ctx, spec, inherited)
}

// buildResident starts a resident process, and has it build its jail.
func (b *linuxBackend) buildResident(
	ctx context.Context, spec *wire.Spec, inherited inheritance,
) (resident *residentClient, result launchResult, err error) {
	if resident, err = startResident(spec, inherited.namespaces, &b.notices); err != nil {
		discardSpec(spec)
		if errno, ok := errors.AsType[unix.Errno](err); ok && spec.Plan.Namespaces && forbidsNamespaces(errno) {
			result.NoNamespaces = true
			return nil, result, fmt.Errorf("user namespaces cannot be made: %w", errno)
		}
		return nil, result, fmt.Errorf("starting the jail's resident process: %w", err)
	}
	resident.group = b.group
	// A new jail undoes what the commands of a dead one did to protected files, and that must not
	// wait for the next command.
	resident.onCrash = func() { _, _ = b.liveResident() }

	// The process joins its cgroup before it gets the spec, and so before it can start anything.
	if spec.Plan.Cgroup {
		result.cgroupErr = resident.createCgroup(ctx)
	}
	if result.Readiness, err = resident.buildJail(ctx, inherited.mounts); err == nil {
		b.group.add(resident)
	}
	return resident, result, err
}

// forbidsNamespaces tells a machine's refusal from a passing shortage, which
// must not lead to a weaker jail.
func forbidsNamespaces(errno unix.Errno) bool {
	refusals := []unix.Errno{unix.EPERM, unix.EACCES, unix.ENOSPC, unix.EINVAL, unix.EUSERS, unix.ENOSYS, unix.EROFS}
	return slices.Contains(refusals, errno)
}

// launchExactly is like launch, but fails rather than settle for less than the plan.
func (b *linuxBackend) launchExactly(ctx context.Context) error {
	result, err := b.launch(ctx)
	if err != nil || result.Plan == b.plan {
		return err
	}
	b.group.end(b.resident)
	return errors.Join(fmt.Errorf("the jail can no longer be built as it was. %s", result.NoBroker), result.cgroupErr)
}
