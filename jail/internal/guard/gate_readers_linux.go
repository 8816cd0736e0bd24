package guard

// Reading does not pass the gate, and neither does closing. So a program that reads a file straight
// after it was written may find the real file before the draft has been published. This file is for the
// three cases in which that matters.

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
)

// usualCommondir is what `git worktree add` writes to commondir.
const usualCommondir = "../..\n"

// prepareReaders is called when a command has opened a draft.
func (g *Gate) prepareReaders(cmd *gatedCommand, name string, d *draft) {
	switch role := g.roleAt(name, asFile); {
	case g.isNewHook(name, d):
		g.addStub(name, d)
	case role == classify.Commondir && d.base == noFile:
		if usual := (version{mode: d.wanted.mode, data: usualCommondir}); g.isHarmless(name, role, usual) {
			_ = g.write(cmd, name, d, usual) // After a failure, the draft is published as any other.
		}
	case role == classify.RebaseScript && d.base.mode.IsRegular() && d.base != noFile:
		g.holdReaders(name, d)
	}
}

// holdReaders makes programs that open a file wait until its draft has been published. Git reads the
// script of a rebase as soon as the editor has ended. A write lease has that effect; see fcntl(2).
func (g *Gate) holdReaders(name string, d *draft) {
	actual, err := g.files.open(name, files.Writing)
	if err != nil {
		return
	}
	if _, err := unix.FcntlInt(actual.Fd(), unix.F_SETLEASE, unix.F_WRLCK); err == nil {
		d.readers = actual
	} else {
		closeQuietly(actual)
	}
	go func() {
		const interval, timeout = time.Millisecond, 5 * time.Second
		isOpen := true
		for start := time.Now(); isOpen && time.Since(start) < timeout; time.Sleep(interval) {
			g.Enter()
			isOpen = d.file != nil
			g.Leave()
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		closeQuietly(d.readers)
		d.readers = nil
	}()
}

// releaseReaders writes the file that readers are waiting for, and lets them go on.
func releaseReaders(leased *os.File, text string) error {
	defer closeQuietly(leased)
	if _, err := leased.WriteAt([]byte(text), 0); err != nil {
		return err
	}
	return leased.Truncate(int64(len(text)))
}
