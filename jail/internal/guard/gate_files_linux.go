package guard

// The functions in this file apply a command's calls on protected files to its drafts.
//
// The command reads the real files, and may go by what it finds there. So a call that needs a file to
// exist, or to be absent, succeeds if that is so of either the draft or the real file.

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/jail/internal/change"
)

// changeFile decides a change to anything but a folder.
func (g *Gate) changeFile(cmd *gatedCommand, c *change.Change) change.Verdict {
	toGuarded := g.isGuarded(cmd, c.Path, bringsLink(c) || isLink(c.Old.Mode))
	fromGuarded := c.From != "" && g.isGuarded(cmd, c.From, isLink(c.Source.Mode))
	if marker := removedMarker(c); marker != "" && g.exemptsFiles(marker) {
		toGuarded = toGuarded || marker == c.Path
		fromGuarded = fromGuarded || marker == c.From
	}
	switch {
	case !toGuarded && !fromGuarded:
		return g.changeOrdinaryFile(c)
	case g.isMasked(c.Path, c.Old), g.isMasked(c.From, c.Source):
		return answer(unix.EACCES)
	}
	switch c.Kind {
	case change.Rename:
		return answer(g.renameFile(cmd, c, toGuarded, fromGuarded))
	case change.Link:
		return answer(errMustCopy)
	case change.Exchange:
		return answer(unix.EINVAL) // This says that the file system cannot swap files.
	case change.MakeNode:
		return answer(unix.EPERM)
	case change.Open:
		return g.openFile(cmd, c)
	}
	now, err := g.viewOf(cmd, c.Path)
	if err != nil {
		return answer(err)
	}
	wanted, err := edited(now, c)
	if err != nil || wanted == now {
		return answer(err)
	}
	if wanted == noFile {
		g.followCopy(cmd, c.Path)
	}
	return answer(g.submit(cmd, c.Path, wanted))
}

// edited returns what a change makes of a file, if that takes no descriptor and no other file.
func edited(v version, c *change.Change) (version, error) {
	switch {
	case c.Kind == change.MakeSymlink && v != noFile && c.Old.Exists:
		return v, unix.EEXIST
	case c.Kind == change.MakeSymlink:
		return version{mode: fs.ModeSymlink | fs.ModePerm, data: c.Target}, nil
	case c.Kind == change.Remove && c.Old.Exists:
		return noFile, nil
	case v == noFile:
		return v, unix.ENOENT
	case c.Kind == change.Remove:
		return noFile, nil
	case c.Kind == change.SetAttribute, v.isLink():
		return v, nil // Owners, times and attributes are not kept.
	case c.Kind == change.Chmod:
		v.mode = c.Mode
	case c.Length < 0:
		return v, unix.EINVAL
	case c.Length > maxDraftBytes:
		return v, unix.EFBIG
	default:
		kept := min(len(v.data), int(c.Length))
		v.data = v.data[:kept] + strings.Repeat("\x00", int(c.Length)-kept)
	}
	return v, nil
}

// isGuarded reports whether changes to a file go to a draft.
func (g *Gate) isGuarded(cmd *gatedCommand, name string, isLink bool) bool {
	return cmd.drafts[name] != nil || g.restricts(name, asFile, isLink)
}

// isMasked reports whether a command sees another file at a path than the real one, as it does for a
// secret file. The gate must not give it the real one's content.
func (g *Gate) isMasked(name string, seen change.File) bool {
	if g.files.rootOf(name) == nil {
		return false
	}
	info, err := g.files.lstat(name)
	isOther := seen.Exists && err == nil && !isSameFile(info, seen)
	return isOther || g.hidden[name]
}

// changeOrdinaryFile keeps a command from changing a protected file through another of its names.
func (g *Gate) changeOrdinaryFile(c *change.Change) change.Verdict {
	edits := []change.Kind{change.Open, change.Truncate, change.Chmod, change.SetAttribute}
	if slices.Contains(edits, c.Kind) && g.isAlias(c.Path, c.Old) {
		return answer(unix.EACCES)
	}
	if g.editsSharedPackage(c) && !g.isMasked(c.Path, c.Old) {
		return g.changeCopy(c)
	}
	return passes
}

// openFile gives a command a descriptor on a draft.
func (g *Gate) openFile(cmd *gatedCommand, c *change.Change) change.Verdict {
	now, err := g.viewOf(cmd, c.Path)
	creates := c.Flags&unix.O_CREAT != 0
	isExclusive := creates && c.Flags&unix.O_EXCL != 0
	if err == nil && isExclusive && !c.Old.Exists && now != noFile {
		g.drop(cmd, c.Path)
		now = noFile
	}
	switch {
	case err != nil:
		return answer(err)
	case now == noFile && !creates:
		return answer(unix.ENOENT)
	case now != noFile && isExclusive:
		return answer(unix.EEXIST)
	case now.isLink():
		return answer(unix.ELOOP)
	case cmd.countOpenDrafts() >= maxOpenDrafts:
		return answer(unix.ENFILE)
	}
	d, err := g.draftFor(cmd, c.Path)
	if err != nil {
		return answer(err)
	}
	if now == noFile {
		d.wanted = version{mode: c.Mode}
	}
	wasOpen := d.file != nil
	substitute, err := d.open(c.Flags)
	if !wasOpen && d.file != nil {
		g.openDrafts++
		g.prepareReaders(cmd, c.Path, d)
	}
	if err != nil {
		closeQuietly(substitute)
		return answer(err)
	}
	return change.Verdict{Answered: true, Substitute: substitute}
}

// renameFile moves a file to or from a guarded path. It copies the content, because the command may
// have the file open, or have another name for it.
func (g *Gate) renameFile(cmd *gatedCommand, c *change.Change, toGuarded, fromGuarded bool) error {
	if !g.files.writable(c.From) || !g.files.writable(c.Path) {
		return errMustCopy
	}
	moved, err := g.viewOf(cmd, c.From)
	switch {
	case err != nil:
		return err
	case moved == noFile:
		return unix.ENOENT
	case moved.unread:
		return unix.EACCES
	}
	if c.Flags&unix.RENAME_NOREPLACE != 0 && c.Old.Exists {
		if there, err := g.viewOf(cmd, c.Path); err != nil || there != noFile {
			return unix.EEXIST
		}
	}
	if c.From == c.Path {
		return nil
	}

	if toGuarded {
		err = g.submitReplacement(cmd, c.Path, moved)
	} else {
		err = g.put(cmd, c.Path, moved)
	}
	if err != nil {
		return err
	}
	if fromGuarded {
		return g.submit(cmd, c.From, noFile)
	}
	if isOlder := c.Source.Changed < cmd.began.UnixNano(); isOlder && cmd.drafts[c.Path] != nil {
		source, err := g.draftFor(cmd, c.From)
		if err == nil {
			source.wanted = noFile
			source.movedTo = c.Path
		}
		return err
	}
	return g.put(cmd, c.From, noFile)
}

// submitReplacement is [Gate.submit] for a file that a program has made from the real one. For a git
// config, what the command has asked for earlier is still wanted.
func (g *Gate) submitReplacement(cmd *gatedCommand, name string, v version) error {
	if d := cmd.drafts[name]; d != nil && g.roleAt(name, asFile) == classify.GitConfig {
		if actual, err := g.realVersion(cmd, name); err == nil {
			v = withConfigChange(d.wanted, actual, v)
		}
	}
	return g.submit(cmd, name, v)
}

// submit makes v the draft for a path, and publishes what may be.
func (g *Gate) submit(cmd *gatedCommand, name string, v version) error {
	d, err := g.draftFor(cmd, name)
	if err != nil {
		return err
	}
	if len(v.data) > cmd.room(name) {
		return unix.ENOSPC
	}
	g.detach(d)
	d.wanted = v
	if err := g.publish(cmd, name); err != nil {
		g.drop(cmd, name)
		return err
	}
	switch {
	case cmd.drafts[name] == nil:
	case v == noFile && g.repos.stagedID(name) != "":
		g.gitEnv.setPassedOver(name, true)
	case g.isNewHook(name, d):
		g.addStub(name, d)
	}
	return nil
}

// isNewHook reports whether a draft is for a new file in a folder of hooks, and not one that git is
// checking out.
func (g *Gate) isNewHook(name string, d *draft) bool {
	dir := path.Dir(name)
	isHooksFolder := path.Base(dir) == "hooks" || g.protectedTargets[dir] == classify.ProtectedFile
	c, _ := g.repos.trackableIn(name)
	isCheckout := c != nil && g.files.exists(path.Join(c.repo.Dir, gitIndexName+gitLockSuffix))
	return d.base == noFile && isHooksFolder && !isCheckout
}

// setPassedOver says whether git is to ignore a file that is not hidden.
func (g *gitEnv) setPassedOver(name string, isPassedOver bool) {
	if g == nil || g.passedOver[name] == isPassedOver {
		return
	}
	g.passedOver[name] = isPassedOver
	_ = g.write() // At worst `git add -A` stages the file.
}
