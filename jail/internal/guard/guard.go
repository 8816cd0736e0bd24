package guard

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/gitfs"
)

// pollInterval is the time between scans when watches have run out.
const pollInterval = time.Second

// A Guard keeps the secret files of one jail hidden, and its protected files unchanged. Its methods
// may be called from several goroutines at once.
type Guard struct {
	cfg     Config
	session *session
	// stopped is closed when the goroutine that waits for events has ended.
	stopped chan struct{}

	mu       sync.Mutex
	enforcer *enforcer
	// running counts the commands between Begin and End.
	running int
	closed  bool
	// timer starts the next scan for changes, where watches have run out. It is nil if none is planned.
	timer *time.Timer
	// awaitsOwnWrites says that a pass is planned for the files that commands are writing.
	awaitsOwnWrites bool
}

// Start scans the roots, undoes what the commands of a crashed jail left, and masks what it finds.
// From then on it follows changes in the background.
func Start(cfg Config) (*Guard, error) {
	state, err := openState(cfg)
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", cfg.StatePath, err)
	}
	s, err := newSession(state)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("writing to %s: %w", cfg.StatePath, err), state.Close())
	}
	cfg = cfg.normalized()
	var singleFiles []Root
	if cfg.Roots, singleFiles, err = openRoots(cfg.Roots); err != nil {
		err = errors.Join(err, s.remove())
		return nil, errors.Join(err, state.Close())
	}

	g := &Guard{cfg: cfg, session: s, stopped: make(chan struct{}), enforcer: newEnforcer(cfg, s, newLedger(state))}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.start(singleFiles); err != nil {
		return nil, errors.Join(err, g.release())
	}
	go func() {
		defer close(g.stopped)
		for g.enforcer.watcher.wait() {
			g.catchUpInBackground()
		}
	}()
	return g, nil
}

// start does all that comes before the first command.
func (g *Guard) start(singleFiles []Root) error {
	e := g.enforcer
	if _, err := e.ledger.load(); err != nil {
		return fmt.Errorf("reading the list of hidden files in %s: %w", g.cfg.StatePath, err)
	}
	isFirstStart := !e.branches.areRecorded() && g.session.isAlone()
	// Recovery comes before the first scan, which would take a planted file for the user's.
	recoverFromCrashes(e, g.session.state)
	if err := e.prepareMasks(); err != nil {
		return err
	}
	// On Linux without namespaces, commands can outlive the guard, so its last heartbeat would say
	// nothing about them.
	if g.cfg.Mounts || runtime.GOOS != "linux" {
		g.session.startHeartbeat()
	}

	e.queueRoots()
	// What fails here is tried again, and reported, by Begin.
	isComplete := g.catchUp(finalPass) == nil
	if isFirstStart {
		e.branches.record()
	}
	e.branches.noteDeletedByUser()
	if isComplete && g.cfg.canMask() && g.session.isAlone() {
		isGone := func(name string) bool { return e.files.rootOf(name) != nil && !e.files.exists(name) }
		if err := e.ledger.prune(isGone); err != nil {
			return err
		}
	}
	if g.session.isAlone() {
		e.gaps.noteWrite(e.own.shorten())
	}
	return e.platform.maskSingleFiles(singleFiles)
}

// Begin is called before every command starts: from now on, a change may be a command's. An error
// means that a file could not be guarded. The command must then not run, and End must not be called.
func (g *Guard) Begin() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.catchUp(finalPass); err != nil {
		return err
	}
	if g.running == 0 {
		g.enforcer.branches.confirmDeletions()
		if err := g.renewMasks(); err != nil {
			return err
		}
	}
	g.running++
	if g.running == 1 {
		g.enforcer.busySince = time.Now().Add(-clockSlack)
		g.setBusy(true)
		g.planPoll()
	}
	return nil
}

// renewMasks makes the changes to the masks that are safe only while no command runs.
func (g *Guard) renewMasks() error {
	e := g.enforcer
	outgrown, loose := e.outgrownMasks(), e.platform.loosePaths()
	if len(outgrown)+len(loose) == 0 || len(g.session.busyOthers()) > 0 {
		return nil
	}
	for _, name := range loose {
		e.platform.makeFirm(name)
	}
	for _, name := range outgrown {
		e.unprotect(name)
		e.queue[name] = true // The protected files in it get masks of their own.
	}
	e.saveBaseline()
	return g.catchUp(finalPass)
}

// Sync deals with every change so far, and has called [Config.Notify] by the time it returns.
func (g *Guard) Sync() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.catchUp(finalPass)
}

// End is called once for each successful Begin, when the command's whole process tree is gone.
// It syncs. After the last command, changes are the user's again.
func (g *Guard) End() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.catchUp(finalPass)
	g.running--
	if g.running == 0 && !g.closed {
		g.setBusy(false)
	}
	return err
}

func (g *Guard) setBusy(busy bool) {
	g.session.setBusy(busy && !g.cfg.Gated) // Gated commands leave nothing for another guard to undo.
	g.enforcer.watcher.setBusy(busy)
}

// Status tells how an absolute path without links is guarded, or would be if a file were made there.
func (g *Guard) Status(name string) Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.enforcer.statusOf(gitfs.Slashed(name), asFile)
}

// Gaps lists what keeps the guard from doing all that it should.
func (g *Guard) Gaps() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.enforcer.gaps.sorted()
}

// Env returns variables for every command. They make git run the steps of a rebase that are
// confined to the jail, and pass over hidden files.
func (g *Guard) Env() []string {
	env := []string{gitfs.JailedVariable + "=1"}
	if g.cfg.Shared != "" {
		env = append(env, "GIT_CONFIG_SYSTEM="+gitfs.Native(g.cfg.Shared+"/"+systemConfigName))
	}
	return env
}

// Close syncs and stops the guard. Call it once the commands are gone. The mounts on the user's
// files stay until their namespace ends.
func (g *Guard) Close() error {
	g.mu.Lock()
	if g.closed {
		g.mu.Unlock()
		return nil
	}
	err := g.catchUp(finalPass)
	err = errors.Join(err, g.release())
	g.mu.Unlock()
	<-g.stopped
	return err
}

// release frees all that the guard holds, and ends its session.
func (g *Guard) release() (err error) {
	g.closed = true
	if g.timer != nil {
		g.timer.Stop()
	}
	g.enforcer.close()
	closeRoots(g.cfg.Roots)
	if len(g.enforcer.authors.suspects) > 0 {
		g.session.abandon() // The next start deals with the planted files that could not be removed.
	} else {
		err = g.session.remove()
	}
	return errors.Join(err, g.session.state.Close())
}

func (g *Guard) catchUpInBackground() {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = g.catchUp(backgroundPass) // Failures are kept for the next Begin.
}

// catchUp makes a pass over the changes so far, and returns one of the failures that remain.
// If nothing has changed, it costs one read of the events.
func (g *Guard) catchUp(final bool) error {
	if g.closed {
		return os.ErrClosed
	}
	e := g.enforcer
	defer e.holdTaken(final)
	events := e.watcher.drain(final)
	e.hideReplaced(events, g.running > 0)
	if final && g.running > 0 && !eventsTellAll {
		e.platform.queueUnmasked()
	}
	e.platform.queueVacant()
	e.followOwnFiles()
	g.planOwnWritesCheck()
	if len(events) == 0 && !e.hasWork(final) {
		return nil
	}

	e.pass = pass{now: g.cfg.now(), final: final, commandsRunning: g.running > 0 || len(g.session.busyOthers()) > 0}
	if isFirstPass := e.round == 0; isFirstPass {
		e.authors.learnFrom(g.session.busyOthers())
		defer e.authors.forgetPeriod()
	}
	e.runPass(events)
	e.saveBaseline()
	g.planPoll()
	return e.firstFailure()
}

// planPoll plans a scan for changes, if commands are running and not all can be watched.
func (g *Guard) planPoll() {
	if !g.enforcer.polling || g.running == 0 || g.timer != nil {
		return
	}
	g.timer = time.AfterFunc(pollInterval, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.timer = nil
		g.enforcer.queueRoots()
		_ = g.catchUp(backgroundPass) // Failures are kept for the next Begin.
	})
}

// planOwnWritesCheck plans a pass for as long as commands have files of their own open. An event would not do:
// the kernel sends the one for a close just before the file counts as closed.
func (g *Guard) planOwnWritesCheck() {
	if g.awaitsOwnWrites || len(g.enforcer.ownWrites.open) == 0 {
		return
	}
	g.awaitsOwnWrites = true
	time.AfterFunc(ownWritesInterval, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.awaitsOwnWrites = false
		_ = g.catchUp(backgroundPass) // Failures are kept for the next Begin.
	})
}
