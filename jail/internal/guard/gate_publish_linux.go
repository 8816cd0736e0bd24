package guard

// The functions in this file decide how much of a draft reaches the real file without the user's approval.

import (
	"path"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/jail/internal/change"
)

func (g *Gate) hasClosedDraft() bool {
	for _, cmd := range g.commands {
		for _, d := range cmd.drafts {
			if d.file != nil && d.isClosed() {
				return true
			}
		}
	}
	return false
}

func (g *Gate) publishClosedDrafts() {
	for _, cmd := range g.commands {
		for name, d := range cmd.drafts {
			if d.file != nil && d.isClosed() && g.readOpenDraft(cmd, name) {
				g.detach(d)
				_ = g.publish(cmd, name) // After a failure, the draft is held.
			}
		}
	}
}

// readOpenDraft reads a draft that is open, and reports whether it could. One that is too large to hold is put
// aside in the state folder once it is complete.
func (g *Gate) readOpenDraft(cmd *gatedCommand, name string) bool {
	d := cmd.drafts[name]
	hasChanged, err := d.refresh(cmd.room(name))
	if hasChanged {
		g.noteUnsaved(cmd)
	}
	isComplete := cmd.isGone || d.isClosed()
	if err != nil && isComplete {
		keptAt, err := g.aside.copyFrom(name, d.file)
		g.gaps.noteWrite(err)
		g.drop(cmd, name)
		g.cfg.Notify(Event{Kind: Reverted, Path: name, Detail: keptAt, Command: cmd.id})
	}
	return err == nil
}

// publish writes what is harmless of a draft to the real file, and drops the draft if nothing else is left.
func (g *Gate) publish(cmd *gatedCommand, name string) error {
	d := cmd.drafts[name]
	if d.readers != nil {
		script := confined(d.wanted, d.base)
		leased := d.readers
		d.readers = nil
		defer g.drop(cmd, name)
		return g.record(cmd, change.Open, name, func() error { return releaseReaders(leased, script.data) })
	}
	actual, err := g.realVersion(cmd, name)
	if err != nil {
		return err
	}
	switch role := g.roleAt(name, asFile); {
	case d.wanted == actual, d.wanted == d.base:
		d.base = d.wanted
	case role == classify.GitConfig && d.wanted != noFile:
		err = g.publishConfig(cmd, name, d, actual)
	case role == classify.RebaseScript && d.wanted.isText():
		d.wanted = confined(d.wanted, actual)
		err = g.write(cmd, name, d, d.wanted)
	case role == classify.Gitfile && d.wanted != noFile:
		err = g.publishGitfile(cmd, name, d, actual)
	case actual != d.base:
		// The user has changed the file meanwhile.
	case d.wanted == noFile && cmd.drafts[d.movedTo] != nil:
		// The file is held at its new path.
	case role == classify.BackPointer && g.repointsWorkTree(name, d.wanted):
		err = g.write(cmd, name, d, d.wanted)
	case d.wanted == noFile && g.exemptsFiles(name):
		// The files that it keeps from being protected must go first.
	case g.mayReplace(name, role, actual) && g.isHarmless(name, role, d.wanted):
		err = g.write(cmd, name, d, d.wanted)
	case g.branches.isFollowed(name, actual, d.wanted):
		if err = g.write(cmd, name, d, d.wanted); err == nil {
			info, _ := g.files.lstat(name)
			delete(g.own, info.ID)
		}
	}
	if d.wanted == d.base {
		g.drop(cmd, name)
	}
	return err
}

// confined returns a rebase script in which a command's steps run only in the jail.
func confined(script, trusted version) version {
	if script != noFile {
		script.data = string(gitfs.ConfineExec([]byte(script.data), []byte(trusted.data)))
	}
	return script
}

// write puts a version in the place of the real file, and makes that the draft's base.
func (g *Gate) write(cmd *gatedCommand, name string, d *draft, v version) error {
	g.removeStub(cmd, name)
	old, err := g.files.lstat(name)
	isOwn := err != nil || g.isOwn(name)
	if err := g.put(cmd, name, v); err != nil {
		return err
	}
	d.base = v
	delete(g.own, old.ID)
	if info, err := g.files.lstat(name); err == nil && isOwn {
		g.own[info.ID] = v.digest()
	}
	return nil
}

// put replaces or removes a real file for a command.
func (g *Gate) put(cmd *gatedCommand, name string, v version) error {
	if v == noFile {
		return g.record(cmd, change.Remove, name, func() error { return g.files.remove(name) })
	}
	return g.record(cmd, change.Rename, name, func() error { return g.files.replace(name, v) })
}

// isOwn reports whether a git folder was made by a command, or a file is still as it was published for one.
func (g *Gate) isOwn(name string) bool {
	info, err := g.files.lstat(name)
	digest, known := g.own[info.ID]
	if err != nil || !known || info.IsDir() {
		return err == nil && known
	}
	v, err := g.files.version(name, info)
	return err == nil && v.digest() == digest
}

// mayReplace reports whether the real file is nothing that the user would miss.
func (g *Gate) mayReplace(name string, role classify.Role, actual version) bool {
	return actual == noFile || role.IsTransient() || !forbids(role, actual.isLink()) || g.isOwn(name)
}

// isHarmless reports whether a version makes no program run outside the jail.
func (g *Gate) isHarmless(name string, role classify.Role, v version) bool {
	if v == noFile || !forbids(role, v.isLink()) {
		return true
	}
	if role == classify.GitConfig {
		_, refused, err := g.splitConfigChange(name, noFile, v)
		return err == nil && len(refused) == 0
	}
	return g.inspector.runsNothing(name, role, v, func(top string) bool { return g.isOwn(top + "/.git") })
}

// repointsWorkTree reports whether a new gitdir file follows a work tree that has moved within the roots.
func (g *Gate) repointsWorkTree(name string, v version) bool {
	target := gitfs.Pointer([]byte(v.data))
	isPointer := v != noFile && v.isText()
	return isPointer && !g.servesOutsideWorkTree(name) && g.inspector.leadsInside(path.Dir(name), target)
}

// isSubmoduleFolder reports whether a folder is the git folder of a submodule.
func (g *Gate) isSubmoduleFolder(dir string) bool {
	d := g.folders[dir]
	return d != nil && d.git != nil && strings.HasPrefix(d.gitPath, "modules/")
}

// publishGitfile publishes a .git file that points into the writable folders.
func (g *Gate) publishGitfile(cmd *gatedCommand, name string, d *draft, actual version) error {
	target, isPointer := gitfs.Gitfile([]byte(d.wanted.data))
	leadsOut := isPointer && !g.inspector.staysGuarded(path.Dir(name), target)
	// Git rewrites the pointer of a submodule that it has moved.
	isSubmodule := isPointer && g.isSubmoduleFolder(gitfs.Resolve(path.Dir(name), target)) && !g.isFixed(name)
	mayReplace := isSubmodule || g.mayReplace(name, classify.Gitfile, actual)
	if !d.wanted.isText() || leadsOut || !mayReplace {
		return nil
	}
	named := g.namedBySettings()
	if err := g.write(cmd, name, d, d.wanted); err != nil {
		return err
	}
	g.rescan(path.Dir(name))
	if g.activatesFiles(named, "", "") {
		return g.write(cmd, name, d, actual)
	}
	return nil
}
