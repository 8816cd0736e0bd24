package guard

// What the guard takes away also becomes a held change, which the user can bring back. All that is
// taken between two final passes makes one change. What cannot be held, such as a folder or a very
// large file, is only kept aside.

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/held"
)

// maxGrowingChange and maxGrowingFiles bound a change that is saved anew when more is taken. Beyond
// either, a new change begins.
const (
	maxGrowingChange = 4 << 20
	maxGrowingFiles  = 1000
)

// A growingChange is the held change to which the guard adds what it takes.
type growingChange struct {
	// id and files are what has been saved so far.
	id    string
	files map[string]held.File
	// keptIn has the folder, within the state folder, in which the latest version of each path is
	// kept. It is "" for a file that was removed.
	keptIn map[string]string
	// isNew marks the paths that were taken since the change was last saved.
	isNew map[string]bool
}

func (c *growingChange) noteTaken(name, keptIn string) {
	if c.keptIn == nil {
		c.keptIn = map[string]string{}
		c.isNew = map[string]bool{}
	}
	c.keptIn[name] = keptIn
	c.isNew[name] = true
}

// holdTaken saves what has been taken as a held change. It is called after each pass.
func (e *enforcer) holdTaken(final bool) {
	c := &e.aside.change
	// A final pass reads the kept files again, since a program may have had one open as it was moved.
	isDue := final || len(c.isNew) > 0
	if len(c.keptIn) == 0 || !isDue {
		return
	}
	defer e.repos.forgetCheckouts()
	e.aside.dropIfAnswered()
	var taken []held.File
	size := 0
	for _, name := range sortedKeys(c.keptIn) {
		f, ok := e.takenFile(name)
		if ok && size+sizeOf(f) <= held.MaxSize/2 {
			taken = append(taken, f)
			size += sizeOf(f)
		}
	}
	e.saveTaken(taken)
	clear(c.isNew)
	if final || size > maxGrowingChange || len(c.keptIn) > maxGrowingFiles {
		*c = growingChange{}
	}
}

// dropIfAnswered keeps files that the user has approved or declined from being held again.
func (a *asideFolder) dropIfAnswered() {
	c := &a.change
	if _, err := held.Describe(a.state, c.id); err == nil {
		return
	}
	for name := range c.files {
		if !c.isNew[name] {
			delete(c.keptIn, name)
		}
	}
	c.id = ""
	c.files = nil
}

// takenFile returns the change that would bring back what was taken from a path, if there is one.
func (e *enforcer) takenFile(name string) (f held.File, ok bool) {
	c := &e.aside.change
	f.Path = gitfs.Native(name)
	err := e.files.inParent(name, func(dir *os.File, base string) (err error) {
		f.Base, err = held.ReadVersion(dir, base)
		return err
	})
	if err != nil && !files.IsGone(err) {
		return f, false
	}
	if keptIn := c.keptIn[name]; keptIn != "" {
		if f.Wanted, err = e.aside.read(keptIn, path.Base(name)); f.Wanted == nil || err != nil {
			return f, false
		}
	}
	if earlier, found := c.files[name]; found && e.baseline.records[name].role.IsConfig() {
		if !c.isNew[name] {
			f.Wanted = f.Base
		}
		f.Wanted = withEarlierSettings(f, earlier)
	}
	// Such a file is marked by [assumedFlags].
	if f.Wanted != nil && e.repos.stages(name, string(f.Wanted.Data)) {
		work, rel := e.repos.checkoutOf(name)
		f.Index = gitfs.Native(path.Join(work.repo.Dir, gitIndexName))
		f.Tracked = rel
	}
	return f, !f.Base.Equal(f.Wanted)
}

func (a *asideFolder) read(keptIn, base string) (*held.Version, error) {
	dir, err := a.state.Open(keptIn)
	if err != nil {
		return nil, err
	}
	defer closeQuietly(dir)
	return held.ReadVersion(dir, base)
}

// withEarlierSettings returns the wanted version of a git config, with the settings that were kept
// out of it before. Without them, only the last of several `git config` would be held.
func withEarlierSettings(latest, earlier held.File) *held.Version {
	isUnchanged := latest.Base.Equal(latest.Wanted)
	if earlier.Wanted == nil && !isUnchanged {
		return latest.Wanted // A removal has no settings to keep.
	}
	base := versionOf(latest.Base)
	wanted := versionOf(earlier.Wanted)
	if !latest.Base.Equal(earlier.Base) {
		wanted = withConfigChange(base, versionOf(earlier.Base), wanted)
	}
	if !isUnchanged {
		wanted = withConfigChange(wanted, base, versionOf(latest.Wanted))
	}
	return wanted.held()
}

func sizeOf(f held.File) (size int) {
	for _, v := range []*held.Version{f.Base, f.Wanted} {
		if v != nil {
			size += len(v.Data)
		}
	}
	return size + len(f.Path)
}

// saveTaken replaces the saved change by one with these files, unless it has just those.
func (e *enforcer) saveTaken(taken []held.File) {
	c := &e.aside.change
	differs := func(f held.File) bool {
		saved, found := c.files[gitfs.Slashed(f.Path)]
		return !found || !saved.Base.Equal(f.Base) || !saved.Wanted.Equal(f.Wanted)
	}
	isSaved := len(taken) == len(c.files) && !slices.ContainsFunc(taken, differs)
	if len(taken) == 0 || isSaved {
		return
	}
	save := held.SaveInDoubt
	if e.cfg.Gated {
		save = held.Save
	}
	id, err := save(e.aside.state, taken)
	if err != nil {
		return // The files are still kept aside, and their events say where.
	}
	_ = held.Remove(e.aside.state, c.id) // If it stays, the user sees two changes.
	c.id = id
	c.files = map[string]held.File{}
	for _, f := range taken {
		name := gitfs.Slashed(f.Path)
		c.files[name] = f
		e.cfg.Notify(Event{Kind: Held, Path: name, Detail: id})
	}
}

// isApproved reports whether the user has put a file there by approving a held change. If so it sets
// f.version, which is the one to accept: a command may have changed the file again since.
func (e *enforcer) isApproved(f *protectedFile) bool {
	return held.IsApproved(e.aside.state, gitfs.Native(f.path), f.info.Changed, func() (_ *held.Version, err error) {
		f.version, err = e.files.version(f.path, f.info)
		return f.version.held(), err
	})
}

// isApprovedRemoval reports whether the user has removed a file by approving a held change.
func (e *enforcer) isApprovedRemoval(name string) bool {
	return held.IsApproved(e.aside.state, gitfs.Native(name), time.Now(), func() (*held.Version, error) {
		return nil, nil
	})
}

// isApprovalDraft reports whether a file is about to be renamed into place by `termjail approve`.
func (e *enforcer) isApprovalDraft(name string) bool {
	return strings.HasPrefix(path.Base(name), files.DraftPrefix) && held.IsDraft(e.aside.state, gitfs.Native(name))
}
