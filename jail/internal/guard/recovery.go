package guard

import (
	"maps"
	"os"
)

// recoverFromCrashes undoes what commands did under guards that died while they ran. What cannot
// be undone is handed to successor, the enforcer of the guard that is starting.
func recoverFromCrashes(successor *enforcer, state *os.Root) {
	for _, dead := range claimDeadSessions(state) {
		if dead.wasBusy() {
			finishSession(dead, successor)
		}
		_ = dead.remove() // What stays is claimed again by the next start.
	}
}

// finishSession makes the last pass that a dead guard would have made. It gives a new enforcer
// the dead guard's baseline, and the time in which its commands ran.
func finishSession(dead *session, successor *enforcer) {
	records, mounted, err := dead.loadBaseline()
	if err != nil {
		successor.gaps.add("what commands did before a crash could not be checked: " + err.Error())
		return
	}
	// This pass only puts files right. The successor masks them afterwards.
	cfg := successor.cfg
	cfg.Mounts = false
	cfg.Mask = nil
	cfg.Gated = false
	e := newEnforcer(cfg, dead, successor.ledger)
	defer e.watcher.close()

	e.authors.commands = period{from: dead.started, until: dead.commandsEnded()}
	for _, name := range mounted {
		// No command could change what lay behind a mount, so any change there is the user's.
		e.mounts.masks[name] = &mountMask{}
	}
	for name, rec := range records {
		if e.files.writable(name) {
			e.baseline.put(name, rec)
			e.queue[name] = true
		}
	}
	e.queueRoots()
	e.pass = pass{now: cfg.now(), final: true, commandsRunning: true}
	e.runPass(nil)
	e.holdTaken(finalPass)
	maps.Copy(successor.authors.suspects, e.authors.suspects)
}
