package guard

// When git checks out another version of a protected file, the real file stays as it was. Git would
// then take the old content for an edit: the user's next `git commit -a` would revert the checkout, and
// the next pull would stop at the file. So the gate marks the file's entry whenever git writes its index.

import (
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

// publishIndex does git's rename in steps, and marks the index while git's lock is still there.
func (g *Gate) publishIndex(cmd *gatedCommand, c *change.Change) change.Verdict {
	raw, err := g.files.read(c.From, gitfs.BudgetSize)
	if err != nil || g.isMasked(c.From, c.Source) || g.isGuarded(cmd, c.Path, false) {
		return g.changeFile(cmd, c)
	}
	gitDir := path.Dir(c.Path)
	stagedBefore := map[string]string{}
	for name := range cmd.drafted {
		co, rel := g.repos.trackableIn(name)
		if co == nil || co.repo.Dir != gitDir {
			continue
		}
		// An entry that is marked already was not checked out either.
		stagedBefore[name] = ""
		if !co.index().IsMarked(rel) {
			stagedBefore[name] = g.repos.stagedID(name)
		}
	}
	if len(stagedBefore) == 0 {
		return passes
	}
	writeIndex := func(raw []byte) error {
		defer g.repos.forgetCheckouts()
		v := version{mode: c.Source.Mode, data: string(raw)}
		return g.record(cmd, change.Rename, c.Path, func() error { return g.files.replace(c.Path, v) })
	}
	if err := writeIndex(raw); err != nil {
		return answer(err)
	}
	if marked := g.markCheckedOut(cmd, stagedBefore); marked != nil {
		err = writeIndex(marked)
	}
	if removeErr := g.record(cmd, change.Remove, c.From, func() error { return g.files.remove(c.From) }); err == nil {
		err = removeErr
	}
	return answer(err)
}

// markCheckedOut looks at the paths of a new index that have had drafts. It publishes the drafts that
// may now be, and returns the index with its marks, or nil if it needs none.
func (g *Gate) markCheckedOut(cmd *gatedCommand, stagedBefore map[string]string) []byte {
	marks := map[string]gitfs.Mark{}
	var concerned *checkout
	for name, before := range stagedBefore {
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
		if d != nil {
			d.index, d.tracked = "", ""
		}
		// Git may have converted the content, so the draft is not compared with what is staged.
		staged := g.repos.stagedID(name)
		isCheckedOut := d != nil && d.wanted != noFile && staged != "" && staged != before
		isModeChange := isCheckedOut && d.wanted.data == actual.data
		if d == nil {
			delete(g.conflicts, name)
		}
		switch {
		case d != nil && c.index().IsUnmerged(rel):
			g.conflicts[name] = true
		case actual != noFile && c.stages(rel, actual.data) && !isModeChange:
			// The index has the real file's content, but git took the stat data from the draft.
			if info, err := g.files.lstat(name); err == nil {
				marks[rel] = gitfs.Mark{File: &info}
			}
		case isCheckedOut:
			marks[rel] = gitfs.Mark{AssumeUnchanged: true, File: g.replaceableFile(c, name, actual)}
			d.index, d.tracked = path.Join(c.repo.Dir, gitIndexName), rel
			g.noteUnsaved(cmd)
		case d != nil && d.wanted != noFile && c.stages(rel, d.wanted.data):
			// Git has discarded an edit of the user's. If it has stashed that, it will want to put it back.
			if info := g.replaceableFile(c, name, actual); info != nil {
				marks[rel] = gitfs.Mark{File: info}
				d.index, d.tracked = path.Join(c.repo.Dir, gitIndexName), rel
				g.noteUnsaved(cmd)
			}
		}
	}
	if len(marks) == 0 {
		return nil
	}
	return concerned.repo.Mark(concerned.index(), marks)
}

// concludesConflict is the quick test of whether git is about to commit while a conflict may be held.
func (g *Gate) concludesConflict(c *change.Change) bool {
	return len(g.conflicts) > 0 && c.Kind == change.Open && path.Base(c.Path) == "COMMIT_EDITMSG"
}

// awaitsResolution reports whether a conflict in a repository is still held, and if so tells the command.
// The real file has only one side of the conflict, so a commit would drop the other.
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
