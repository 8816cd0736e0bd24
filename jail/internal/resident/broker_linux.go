package resident

import (
	"net/netip"
	"slices"

	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/wire"
)

// A brokerView answers the broker's questions about the jail. It implements [broker.Jail].
type brokerView struct{ r *resident }

func (v brokerView) Writable(path string) bool {
	g := v.r.spec.Layout.Find(path)
	if v.r.spec.Plan.Namespaces && g.Access == layout.None {
		return layout.InTemp(path)
	}
	// A grant lets commands use a device, but not change its mode.
	return g.Writable() && !layout.IsDevice(path)
}

func (v brokerView) LeadsToGrant(path string) bool {
	isBeneath := func(g layout.Grant) bool { return g.Access != layout.Denied && paths.Within(g.Path, path) }
	return v.r.spec.Layout.Find(path).Access == layout.None && slices.ContainsFunc(v.r.spec.Layout.Grants, isBeneath)
}

func (v brokerView) Substitutes() broker.Substitutes { return v.r.substitutes }

func (v brokerView) PIDs() []int { return v.r.supervisor.PIDs() }

func (v brokerView) Owns(pid int) bool {
	_, inJail := v.r.supervisor.Owner(pid)
	return inJail
}

func (v brokerView) OwnsGroup(group int) bool { return v.r.supervisor.OwnsGroup(group) }

func (v brokerView) Opens(to netip.AddrPort) (port uint16, isOpen bool) {
	for _, opening := range *v.r.reachable.Load() {
		if opening.Address == to {
			return opening.Port, true
		}
	}
	return 0, false
}

func (v brokerView) Binds(port uint16) {
	if v.r.spec.Plan.HasOwnNetwork() {
		v.r.send(&wire.Message{BoundPort: port})
	}
}

func (v brokerView) Refused(thread int, kind broker.Refusal, subject string) {
	command, _ := v.r.supervisor.Owner(thread)
	v.r.send(&wire.Message{Command: command, Refusal: &wire.Refusal{Kind: kind, Subject: subject}})
}
