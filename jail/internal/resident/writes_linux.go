package resident

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/termjail/termjail/jail/internal/change"
	"github.com/termjail/termjail/jail/internal/linux/tree"
	"github.com/termjail/termjail/jail/internal/linux/writes"
	"github.com/termjail/termjail/jail/internal/wire"
)

// lookTimeout is how long a change waits for the caller to look at a file.
const lookTimeout = 10 * time.Second

// writeTracking is the state with which the caller is told who has changed what.
type writeTracking struct {
	recorder *writes.Recorder
	// sending is held from taking writes until they are sent, so that none is on its way when the
	// caller gets an answer.
	sending sync.Mutex
	// lastLook numbers the looks, and looked gets the number of each that the caller has finished.
	// It is closed when the caller hangs up.
	lastLook atomic.Uint64
	looked   chan uint64
}

// trackWrites prepares the record of writes. It comes before the gate starts.
func (r *resident) trackWrites() {
	const maxLateLooks = 16
	r.writes.looked = make(chan uint64, maxLateLooks)
	r.writes.recorder = writes.NewRecorder(r.awaitLook, func() []int { return r.supervisor.PIDs() })
}

// beforeChange is called just before the gate makes a change for a command.
func (r *resident) beforeChange(c *change.Change) { r.writes.recorder.Before(c) }

// afterChange is called once a change has succeeded.
func (r *resident) afterChange(c *change.Change) { r.writes.recorder.After(c) }

// awaitLook has the caller look at a file that a command is about to change.
func (r *resident) awaitLook(command uint32, file writes.Look) {
	id := r.writes.lastLook.Add(1)
	r.send(&wire.Message{Command: tree.ID(command), Look: &wire.Look{ID: id, File: file}})
	timeout := time.NewTimer(lookTimeout)
	defer timeout.Stop()
	for {
		select {
		case finished, isConnected := <-r.writes.looked:
			if finished == id || !isConnected {
				return
			}
		case <-timeout.C:
			return
		}
	}
}

// finishLook lets the change go on that waits for a look, if it still does.
func (r *resident) finishLook(id uint64) {
	select {
	case r.writes.looked <- id:
	default:
	}
}
