package guard

// The functions in this file save what is left of a command's drafts as one held change, for the user
// to approve.

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/jail/internal/change"
)

// saveInterval is how soon the drafts of a command that goes on running are saved.
const saveInterval = time.Second

// noteUnsaved has a command's drafts saved soon. It is called when they change.
func (g *Gate) noteUnsaved(cmd *gatedCommand) {
	cmd.isSaved = false
	g.saveSoon()
}

func (g *Gate) saveSoon() {
	if g.timer != nil {
		return
	}
	g.timer = time.AfterFunc(saveInterval, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.closed {
			return
		}
		g.withGuard(func() {
			for _, cmd := range g.commands {
				g.save(cmd)
			}
		})
		g.timer = nil
		if g.openDrafts > 0 {
			g.saveSoon()
		}
	})
}

// Settle saves a command's drafts, and has called [Config.Notify] by the time it returns. isGone says
// that the command's last process has ended. It does nothing on a nil Gate.
func (g *Gate) Settle(command uint32, isGone bool) {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.settle(command, isGone)
}

func (g *Gate) settle(command uint32, isGone bool) {
	cmd := g.commands[command]
	if cmd == nil {
		return
	}
	cmd.isGone = isGone
	if isGone {
		defer delete(g.commands, command)
		_ = held.ClearOutdatedMarks(g.guard.session.state) // The next command tries again.
	}
	if len(cmd.drafts)+len(cmd.drafted) == 0 && cmd.heldID == "" {
		return
	}
	g.withGuard(func() {
		for name, d := range cmd.drafts {
			if isGone && d.file != nil && g.readOpenDraft(cmd, name) {
				g.detach(d)
			}
		}
		g.save(cmd)
		if isGone {
			g.removeEmptyFolders(cmd)
			g.dropOutdatedCheckouts(cmd)
			g.unmarkDropped(cmd)
			// The command may have made a stash and dropped it. The next command tries again.
			_ = held.ClearOutdatedMarks(g.guard.session.state)
		}
	})
}

// Close saves the drafts of all commands, which must be gone. It does nothing on a nil Gate.
func (g *Gate) Close() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for command := range g.commands {
		g.settle(command, true)
	}
	g.closed = true
}

// save holds a command's drafts, in place of what was held for it before.
func (g *Gate) save(cmd *gatedCommand) {
	g.dropAnsweredDrafts(cmd)
	g.publishClosedDrafts()
	for name, d := range cmd.drafts {
		if d.file != nil {
			g.readOpenDraft(cmd, name)
		} else {
			// Git may have switched branches since, or the rest of a copied repository may have come.
			_ = g.publish(cmd, name) // After a failure, the draft is held.
		}
	}
	if cmd.isSaved {
		return
	}
	cmd.isSaved = true
	var changed []held.File
	for _, name := range sortedKeys(cmd.drafts) {
		if d := cmd.drafts[name]; d.wanted != d.base {
			g.removeStub(cmd, name)
			d.saved = new(d.wanted)
			changed = append(changed, held.File{
				Path: name, Base: d.base.held(), Wanted: d.wanted.held(), Index: d.index, Tracked: d.tracked,
				IsStashed: g.isStashed(name, d),
			})
		}
	}
	state := g.guard.session.state
	id := ""
	if len(changed) > 0 {
		var err error
		id, err = held.Save(state, changed)
		g.gaps.noteWrite(err)
	}
	saveFailed := len(changed) > 0 && id == ""
	if cmd.heldID != "" && !saveFailed {
		g.gaps.noteWrite(held.Remove(state, cmd.heldID))
	}
	cmd.heldID = id
	for _, f := range changed {
		g.tellHeld(cmd, f.Path)
	}
}

// dropAnsweredDrafts forgets the drafts that the user has approved or declined while their command runs.
// One that the command has changed since goes on from the real file as it is now.
func (g *Gate) dropAnsweredDrafts(cmd *gatedCommand) {
	if cmd.heldID == "" {
		return
	}
	if _, err := held.Describe(g.guard.session.state, cmd.heldID); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	cmd.heldID = ""
	for name, d := range cmd.drafts {
		if d.saved == nil {
			continue
		}
		if actual, err := g.realVersion(cmd, name); err == nil && actual == *d.saved {
			d.base = actual
		} else if d.wanted == *d.saved && d.file == nil {
			g.drop(cmd, name)
		}
	}
}

func (g *Gate) tellHeld(cmd *gatedCommand, name string) {
	if cmd.heldID == "" {
		g.cfg.Notify(Event{Kind: Reverted, Path: name, Command: cmd.id})
		return
	}
	g.cfg.Notify(Event{Kind: Held, Path: name, Detail: cmd.heldID, Command: cmd.id})
	if d := cmd.drafts[name]; d.wanted != noFile && g.roleAt(name, asFile) == classify.GitConfig {
		if _, refused, _ := g.splitConfigChange(name, d.base, d.wanted); len(refused) > 0 {
			e := configRefused(name, refused)
			e.Command = cmd.id
			g.cfg.Notify(e)
		}
	}
}

// dropOutdatedCheckouts drops the held changes that came from git alone, if git has since checked out
// every one of their files again. So nothing waits after `git stash` and then `git stash pop`.
func (g *Gate) dropOutdatedCheckouts(cmd *gatedCommand) {
	state := g.guard.session.state
	isCheckedOut := func(name string) bool { return cmd.drafted[name] }
	isCurrent := func(f held.File) bool {
		if f.Index == "" || !isCheckedOut(f.Path) {
			return true
		}
		// The change stays with its mark, unless the command has set that mark anew.
		return !cmd.marked[f.Path] && f.IsMarked()
	}
	for _, summary := range held.List(state) {
		if summary.ID == cmd.heldID || !slices.ContainsFunc(summary.Paths, isCheckedOut) {
			continue
		}
		if earlier, err := held.Load(state, summary.ID); err == nil && !slices.ContainsFunc(earlier.Files, isCurrent) {
			g.gaps.noteWrite(held.Remove(state, summary.ID))
		}
	}
}

// removeEmptyFolders removes the protected folders that a command has made for files that are held.
func (g *Gate) removeEmptyFolders(cmd *gatedCommand) {
	for name := range cmd.drafts {
		dir := path.Dir(name)
		for cmd.madeFolders[dir] && g.roleAt(dir, asFolder) == classify.ProtectedFile {
			if g.record(cmd, change.RemoveFolder, dir, func() error { return g.files.rmdir(dir) }) != nil {
				break
			}
			dir = path.Dir(dir)
		}
	}
}
