package guard

// Git cannot write a file that has a mask. A switch of branch goes on all the same, and leaves the
// file as it was while the index has another version. The functions in this file put that right.

import (
	"io/fs"
	"maps"
	"path"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// A stagedState is what git had for a masked file or folder when the guard last looked.
type stagedState struct {
	branch string
	// blobs holds the names of the staged blobs, by absolute path.
	blobs map[string]string
}

// stagedStateOf looks up what git has for a file, or for the files in a folder.
func (e *enforcer) stagedStateOf(name string) stagedState {
	c, rel := e.repos.trackableIn(name)
	if c == nil {
		return stagedState{}
	}
	state := stagedState{branch: c.repo.Branch(), blobs: map[string]string{}}
	for file, id := range c.index().Within(rel) {
		// A command can forge an index, with names such as .vscode/../other.
		if fs.ValidPath(file) && e.files.rootOf(path.Join(c.top, file)) != nil {
			state.blobs[path.Join(c.top, file)] = id
		}
	}
	return state
}

// followIndexes finishes the switches of branch that masks have kept git from finishing. It leaves
// other changes to an index alone: after `git reset`, the files are meant to stay as they are.
func (e *enforcer) followIndexes() {
	e.repos.forgetCheckouts()
	for top, before := range e.staged {
		if !e.hasProtectingMask(top) {
			delete(e.staged, top)
			continue
		}
		now := e.stagedStateOf(top)
		e.staged[top] = now
		if !e.pass.commandsRunning || now.branch == before.branch {
			continue
		}
		names := map[string]string{}
		maps.Copy(names, before.blobs)
		maps.Copy(names, now.blobs)
		for _, name := range sortedKeys(names) {
			if before.blobs[name] != now.blobs[name] && !e.repos.holdsBlob(name, now.blobs[name]) {
				e.finishSwitch(name, before.blobs[name])
			}
		}
	}
}

// finishSwitch deals with a masked file that is not what git has staged. A file that differs from
// stagedBefore has been edited, and stays.
func (e *enforcer) finishSwitch(name, stagedBefore string) {
	if e.repos.holdsBlob(name, stagedBefore) && e.followBranch(name) {
		e.cfg.Notify(Event{Kind: Switched, Path: name})
		return
	}
	// No change is held, so the user needs `git restore` to get git's version.
	e.assumed.pending[name] = gitfs.Mark{PassOver: true, StaysRestorable: true}
	e.cfg.Notify(Event{Kind: Diverged, Path: name, Detail: "commands still see the old version"})
}

// followBranch gives a masked file the version that git has staged, if that is one of the user's.
func (e *enforcer) followBranch(name string) (followed bool) {
	staged, isUsers := e.branches.stagedFile(name)
	if !isUsers {
		return false
	}
	var v version
	if staged.ID != "" {
		c, _ := e.repos.checkoutOf(name)
		content, err := c.repo.Content(staged)
		if err != nil {
			return false
		}
		v = regular(string(content))
		if staged.Mode == executableMode {
			v.mode |= executableBits
		}
	}

	if e.mounts.masks[name] != nil {
		e.mounts.unprotect(name)
	}
	e.queue[name] = true
	if err := e.setVersion(name, v); err != nil {
		e.toProtect[name] = true
		return false
	}
	if v == noFile || e.mounts.protects(name) {
		e.forget(name)
	} else {
		e.accept(name, v, record{role: classify.ProtectedFile, byUser: true, required: true})
	}
	return true
}

// setVersion writes a file and the folders above it, or with the zero version removes it.
func (e *enforcer) setVersion(name string, v version) error {
	if v == noFile {
		return e.files.remove(name)
	}
	if err := e.files.mkdirAll(path.Dir(name), evictNothing); err != nil {
		return err
	}
	return e.files.replace(name, v)
}
