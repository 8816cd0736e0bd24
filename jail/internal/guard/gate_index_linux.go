package guard

// When git checks out another version of a protected file, the real file stays as it was. Git would
// then take the old content for an edit: the user's next `git commit -a` would revert the checkout, and
// the next pull would stop at the file. So the gate marks the file's entry whenever git writes its index.

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/held"
	"github.com/termjail/termjail/jail/internal/change"
)

// publishesIndex reports whether git is putting a new index in place, for a command that has had drafts.
func (g *Gate) publishesIndex(cmd *gatedCommand, c *change.Change) bool {
	if len(cmd.drafted) == 0 || c.Kind != change.Rename || c.From != c.Path+gitLockSuffix {
		return false
	}
	d := g.parentAt(c.Path)
	return d != nil && d.git != nil && path.Base(c.Path) == gitIndexName && c.Source.Mode.IsRegular()
}

// indexed is what an index had for a file before git replaced it.
type indexed struct {
	id                   string
	isMarked, isUnmerged bool
}

// publishIndex does git's rename in steps, and marks the index while git's lock is still there.
func (g *Gate) publishIndex(cmd *gatedCommand, c *change.Change) change.Verdict {
	raw, err := g.files.read(c.From, gitfs.BudgetSize)
	if err != nil || g.isMasked(c.From, c.Source) || g.isGuarded(cmd, c.Path, false) {
		return g.changeFile(cmd, c)
	}
	before := map[string]indexed{}
	for name := range cmd.drafted {
		if co, rel := g.repos.trackableIn(name); co != nil && co.repo.Dir == path.Dir(c.Path) {
			index := co.index()
			before[name] = indexed{string(index.ID(rel)), index.IsMarked(rel), index.IsUnmerged(rel)}
		}
	}
	if len(before) == 0 {
		return passes
	}
	writeIndex := func(raw []byte) error {
		defer g.repos.forgetCheckouts()
		return g.put(cmd, c.Path, version{mode: c.Source.Mode, data: string(raw)})
	}
	if err := writeIndex(raw); err != nil {
		return answer(err)
	}
	if marked := g.markCheckedOut(cmd, before); marked != nil {
		err = writeIndex(marked)
	}
	return answer(cmp.Or(err, g.put(cmd, c.From, noFile)))
}

// markCheckedOut looks at the paths of a new index that have had drafts. It publishes the drafts that
// may now be, and returns the index with its marks, or nil if it needs none.
func (g *Gate) markCheckedOut(cmd *gatedCommand, before map[string]indexed) []byte {
	marks := map[string]gitfs.Mark{}
	var concerned *checkout
	for name, old := range before {
		if d := cmd.drafts[name]; d != nil && d.file == nil {
			_ = g.publish(cmd, name) // After a failure, the draft is held.
		}
		c, rel := g.repos.trackableIn(name)
		actual, err := g.realVersion(cmd, name)
		if c == nil || err != nil || g.isSecret(name) {
			continue
		}
		concerned = c
		cmd.drafted[name] = true
		d := cmd.drafts[name]
		if d == nil && !c.index().IsParked(rel) {
			delete(g.conflicts, name)
		} else if d != nil && c.index().IsUnmerged(rel) {
			g.conflicts[name] = true
		}
		mark, isForDraft := g.markFor(cmd, name, actual, old)
		indexPath := path.Join(c.repo.Dir, gitIndexName)
		if isForDraft {
			d.index, d.tracked = indexPath, rel
			g.noteUnsaved(cmd)
		} else if d != nil {
			d.index, d.tracked = "", ""
		}
		if mark.PassOver {
			cmd.marked[name] = true
		} else if c.index().IsSkipped(rel) && !c.index().IsMarked(rel) {
			// Git has kept half of an earlier mark, unless the flag is the user's own.
			mark.Reveal = cmd.marked[name] || held.HasMark(g.guard.session.state, indexPath, rel)
		}
		marks[rel] = mark
	}
	if concerned == nil {
		return nil
	}
	return concerned.repo.Mark(concerned.index(), marks)
}

// markFor returns the mark that a new index needs for a file, and whether that is to last until the user
// answers the file's draft.
func (g *Gate) markFor(cmd *gatedCommand, name string, actual version, old indexed) (_ gitfs.Mark, isForDraft bool) {
	d := cmd.drafts[name]
	c, rel := g.repos.trackableIn(name)
	isWritten := d != nil && d.wanted != noFile
	// Git may have converted the content, so the draft is not compared with what is staged. An entry that
	// was marked already was not checked out either.
	isNew := old.isMarked || g.repos.stagedID(name) != old.id
	isCheckedOut := isWritten && c.tracks(rel) && isNew
	isModeChange := isCheckedOut && d.wanted.data == actual.data
	switch {
	case c.index().IsUnmerged(rel):
		// The real file has the markers of a conflict that was there before.
		if !isWritten || old.isUnmerged {
			break
		}
		if markers := g.storeBlob(cmd, c.repo, []byte(d.wanted.data)); markers != nil {
			mark := gitfs.Mark{PassOver: true, Conflict: markers, File: g.replaceableFile(c, name, actual)}
			mark.IsExecutable = d.wanted.mode&executableBits != 0
			return mark, true
		}
	case actual != noFile && c.stages(rel, actual.data) && !isModeChange:
		// The index has the real file's content, but git took the stat data from the draft.
		if info, err := g.files.lstat(name); err == nil {
			return gitfs.Mark{File: &info}, false
		}
	case isCheckedOut:
		return gitfs.Mark{PassOver: true, File: g.replaceableFile(c, name, actual)}, true
	case isWritten && c.stages(rel, d.wanted.data) && c.repo.HasStashed(rel, []byte(actual.data)):
		// Git has stashed an edit of the user's, and will want to put it back.
		info := g.replaceableFile(c, name, actual)
		return gitfs.Mark{File: info}, info != nil
	}
	return gitfs.Mark{}, false
}

// isStashed reports whether a draft is what `git stash` leaves of an edited or untracked file.
func (g *Gate) isStashed(name string, d *draft) bool {
	c, rel := g.repos.trackableIn(name)
	if c == nil || d.base == noFile {
		return false
	}
	isRemoved := d.wanted == noFile && !c.tracks(rel)
	isReset := d.index != "" && c.stages(rel, d.wanted.data) && !c.index().IsMarked(rel)
	if !isRemoved && !isReset {
		return false
	}
	return c.repo.HasStashed(rel, []byte(d.base.data))
}

// storeBlob returns the name of a blob, or nil if it cannot be stored. A merge has stored its conflict
// markers already, but `git apply --3way` has not.
func (g *Gate) storeBlob(cmd *gatedCommand, repo *gitfs.Repository, content []byte) []byte {
	if id := repo.FindBlob(content); id != nil {
		return id
	}
	id, name, file := repo.LooseBlob(content)
	if !g.files.writable(name) || g.isGuarded(cmd, name, false) {
		return nil
	}
	if g.files.mkdirAll(path.Dir(name), evictNothing) != nil || g.put(cmd, name, regular(string(file))) != nil {
		return nil
	}
	return id
}

// unmarkDropped makes git look again at the files that were marked for a command's drafts, if the
// command has since written the real file's content there.
func (g *Gate) unmarkDropped(cmd *gatedCommand) {
	for name := range cmd.marked {
		if c, rel := g.repos.trackableIn(name); c != nil && c.index().IsMarked(rel) {
			// This fails while git has locked the index, and the mark then stays.
			_ = held.UnmarkUnheld(g.guard.session.state, path.Join(c.repo.Dir, gitIndexName), rel)
		}
	}
}

// concludesConflict is the quick test of whether git is about to commit while a conflict may be held.
func (g *Gate) concludesConflict(c *change.Change) bool {
	return len(g.conflicts) > 0 && c.Kind == change.Open && path.Base(c.Path) == "COMMIT_EDITMSG"
}

// awaitsResolution reports whether a conflict in a repository is still held, and if so tells the command.
// The command cannot see the conflict markers, and would commit them.
func (g *Gate) awaitsResolution(cmd *gatedCommand, gitDir string) (awaits bool) {
	waiting := held.List(g.guard.session.state)
	for name := range g.conflicts {
		if c, _ := g.repos.trackableIn(name); c == nil || c.repo.Dir != gitDir {
			continue
		}
		i := slices.IndexFunc(waiting, func(s held.Summary) bool { return slices.Contains(s.Paths, name) })
		switch {
		case cmd.drafts[name] != nil:
		case i >= 0:
			g.cfg.Notify(Event{Kind: Held, Path: name, Detail: waiting[i].ID, Command: cmd.id})
		default:
			delete(g.conflicts, name)
			continue
		}
		awaits = true
	}
	return awaits
}

// replaceableFile describes the real file at a path if a later checkout may overwrite it, which is so if
// git has its content. Otherwise it returns nil.
func (g *Gate) replaceableFile(c *checkout, name string, content version) *files.Info {
	info, err := g.files.lstat(name)
	if err != nil || !c.repo.HasBlob([]byte(content.data)) {
		return nil
	}
	// Git trusts stat data only of a file that is at least one second older than the index, by whole
	// seconds; see "Racy Git" in its documentation.
	const clockLag = 20 * time.Millisecond
	if wait := time.Until(info.Modified.Truncate(time.Second).Add(time.Second + clockLag)); wait < 2*time.Second {
		time.Sleep(wait)
	}
	return &info
}
