package guard

// When git checks out another version of a protected file, the real file stays as it was. Git would
// then take the old content for an edit: the user's next `git commit -a` would revert the checkout, and
// the next pull would stop at the file. So the gate marks the file's entry whenever git writes its index.

import (
	"path"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/jail/internal/change"
)

// publishesIndex reports whether git is putting a new index in place, for a command that has drafts.
func (g *Gate) publishesIndex(cmd *gatedCommand, c *change.Change) bool {
	if len(cmd.drafts) == 0 || c.Kind != change.Rename || c.From != c.Path+gitLockSuffix {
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
	for name, d := range cmd.drafts {
		co, rel := g.repos.trackableIn(name)
		if co == nil || co.repo.Dir != gitDir || d.file != nil {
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

// markCheckedOut looks at the drafts that a new index concerns. It publishes those that may now be, and
// returns the index with the others marked, or nil if none is.
func (g *Gate) markCheckedOut(cmd *gatedCommand, stagedBefore map[string]string) []byte {
	marks := map[string]*files.Info{}
	var marked *checkout
	for name, before := range stagedBefore {
		_ = g.publish(cmd, name) // After a failure, the draft is held.
		d := cmd.drafts[name]
		c, rel := g.repos.trackableIn(name)
		if d == nil || c == nil {
			continue
		}
		d.index, d.tracked = "", ""
		// Git may have converted the content, so the draft is not compared with what is staged.
		staged := g.repos.stagedID(name)
		if staged == "" || staged == before || d.wanted == noFile || g.stagesReal(c, rel, d) {
			continue
		}
		marked = c
		marks[rel] = g.replaceableFile(c, name, d.base)
		d.index, d.tracked = path.Join(c.repo.Dir, gitIndexName), rel
		g.noteUnsaved(cmd)
	}
	if marked == nil {
		return nil
	}
	return marked.repo.Mark(marked.index(), marks)
}

// stagesReal reports whether the index has the real file, as after `git add`, and not the draft.
func (g *Gate) stagesReal(c *checkout, rel string, d *draft) bool {
	isModeChange := d.base.data == d.wanted.data
	return d.base != noFile && c.stages(rel, d.base.data) && !isModeChange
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
