package jail

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/termjail/termjail/jail/internal/layout"
	"github.com/termjail/termjail/jail/internal/linux/broker"
	"github.com/termjail/termjail/jail/internal/portforward"
	"github.com/termjail/termjail/jail/internal/wire"
)

// A residentGroup is the resident processes of one jail: one for each policy that is in use.
//
// Each has its own mounts, process ids, Landlock rules, guard and broker. A new one takes from a living
// member the user, network and IPC namespaces, the temporary folder and the overlays. So one forwarder
// serves them all, and the connections through it outlast a change of policy.
type residentGroup struct {
	// launching is held while a member starts.
	launching sync.Mutex
	ports     portHistory

	mu sync.Mutex
	// members has the resident processes whose jail is built, the oldest first.
	members   []*residentClient
	forwarder *portforward.Forwarder
}

// living returns the members that have not hung up.
func (g *residentGroup) living() []*residentClient {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.members = slices.DeleteFunc(g.members, func(r *residentClient) bool { return !r.isConnected() })
	return slices.Clone(g.members)
}

// newest returns the living member that started last, or nil if there is none.
func (g *residentGroup) newest() *residentClient {
	members := g.living()
	if len(members) == 0 {
		return nil
	}
	return members[len(members)-1]
}

func (g *residentGroup) others(r *residentClient) []*residentClient {
	return slices.DeleteFunc(g.living(), func(member *residentClient) bool { return member == r })
}

func (g *residentGroup) add(r *residentClient) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.members = append(g.members, r)
}

// end closes a member, once no other can be starting from it.
func (g *residentGroup) end(r *residentClient) {
	g.launching.Lock()
	g.mu.Lock()
	g.members = slices.DeleteFunc(g.members, func(member *residentClient) bool { return member == r })
	g.mu.Unlock()
	g.launching.Unlock()
	r.close()
}

func (g *residentGroup) setForwarder(f *portforward.Forwarder) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.forwarder = f
}

func (g *residentGroup) currentForwarder() *portforward.Forwarder {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.forwarder
}

// answerListener tells a member whether a socket is one on which the commands of another listen.
func (g *residentGroup) answerListener(asker *residentClient, socket broker.SocketID) {
	listens := slices.ContainsFunc(g.others(asker), func(other *residentClient) bool {
		answer, err := other.call(&wire.Request{Op: wire.OpListens, Listener: wire.Listener{Socket: socket}})
		return err == nil && answer.Listens
	})
	found := wire.Listener{Socket: socket, InJail: listens}
	_ = wire.Send(asker.conn, &wire.Request{Op: wire.OpListenerFound, Listener: found}) // the asker may have died
}

// shareReachable gives the other members the addresses that one is about to get.
func (g *residentGroup) shareReachable(from *residentClient, reachable []portforward.Opening) {
	for _, other := range g.others(from) {
		request := &wire.Request{Op: wire.OpReachable, Start: wire.Start{Reachable: reachable}}
		_ = wire.Send(other.conn, request) // it fails if that member has died
	}
}

// An inheritance is the handles that a new resident process gets from a living one.
type inheritance struct {
	namespaces []*os.File
	// mounts are sent with the spec, whose field Inherited says what they are.
	mounts []*os.File
}

func (i inheritance) close() {
	for _, file := range slices.Concat(i.namespaces, i.mounts) {
		_ = file.Close()
	}
}

// inherit has a spec share what it can with the jail of r.
func (r *residentClient) inherit(spec *wire.Spec) (inheritance, error) {
	if !spec.Plan.Namespaces {
		return inheritance{}, nil
	}
	answer, err := r.call(&wire.Request{Op: wire.OpInheritance})
	if err != nil {
		return inheritance{}, err
	}
	var files []*os.File
	for _, fd := range answer.descriptors {
		files = append(files, os.NewFile(uintptr(fd), "inherited"))
	}
	spec.Inherited = answer.Inheritance
	// A command can move a folder on which only the other jail has a mount, and so change the paths by
	// which that jail's guard judges.
	spec.Inherited.UseTemp = slices.Equal(tempMountPoints(spec.Layout), tempMountPoints(r.spec.Layout))
	count := answer.Inheritance.Namespaces
	return inheritance{namespaces: files[:count], mounts: files[count:]}, nil
}

// tempMountPoints returns the paths in the jail's own /tmp and /dev/shm that a layout needs, sorted.
func tempMountPoints(l *layout.Layout) (points []string) {
	add := func(path string) {
		if entry, _ := layout.TempEntry(path); entry != "" {
			points = append(points, entry)
		} else if layout.InTemp(path) {
			points = append(points, path)
		}
	}
	for _, g := range l.Grants {
		if g.Access != layout.Denied {
			add(g.Path)
		}
	}
	for _, link := range l.Links {
		add(link.Path)
	}
	slices.Sort(points)
	return slices.Compact(points)
}

func (b *linuxBackend) openSuccessor(ctx context.Context, p *Policy) (backend, error) {
	if b.hasGate() && slices.ContainsFunc(p.writable(), ignoresCase) {
		return nil, errors.New("a folder on a file system that ignores the case of letters " +
			"cannot be added to a jail that is running")
	}
	next := &linuxBackend{policy: p, plan: b.plan, whyMissing: b.whyMissing, group: b.group}
	if err := next.launchExactly(ctx); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hasSuccessor = true
	return next, nil
}

func (b *linuxBackend) publish(ports []uint16) error {
	return b.group.currentForwarder().PublishMore(ports)
}
