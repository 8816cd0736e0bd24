package resident

import (
	"github.com/termjail/termjail/jail/internal/change"
	"github.com/termjail/termjail/jail/internal/guard"
	"github.com/termjail/termjail/jail/internal/linux/broker"
)

// A brokerGate joins the parts of the write gate: the broker makes each change, the guard judges it,
// and the resident process records whose it is. It implements [broker.Gate].
type brokerGate struct {
	*guard.Gate
	r *resident
}

// newGate returns nil if the jail has no write gate.
func (r *resident) newGate() broker.Gate {
	if !r.spec.Plan.Duties().Writes {
		return nil
	}
	r.gate = r.guard.NewGate(r.beforeChange, r.afterChange)
	return brokerGate{Gate: r.gate, r: r}
}

func (g brokerGate) Judge(thread int, c *change.Change) change.Verdict {
	c.Command = uint32(g.r.supervisor.CommandOf(thread))
	return g.Gate.Judge(c)
}

func (g brokerGate) Before(c *change.Change) { g.r.beforeChange(c) }
func (g brokerGate) After(c *change.Change)  { g.r.afterChange(c) }

func (g brokerGate) Leave() {
	g.r.writes.recorder.Leave()
	g.Gate.Leave()
}
