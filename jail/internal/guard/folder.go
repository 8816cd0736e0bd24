package guard

import (
	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
)

// A folder is what is known of one folder on disk.
type folder struct {
	path string
	// rel is the path from the top of the root.
	rel      string
	root     *Root
	parent   *folder
	children map[string]*folder
	// round is the [scanner.round] in which the folder was read.
	round int
	// guarded holds the entries that must be checked again if the folder moves or is read again.
	guarded map[string]bool

	// secret and protected are what the patterns make of the folder.
	secret, protected classify.State
	// secretOrigin is set within the target of a secret-named link; see [classifier.secretOrigin].
	secretOrigin string
	role         classify.Role
	// These mean that something within is an exception, so that one mask cannot do for the folder.
	partlySecret, partlyProtected bool

	// dependency is the nearest dependency folder, this one included, or nil.
	dependency *folder
	// git is set if this is a git folder.
	git *gitFolder
	// gitPath is the path from the nearest git folder above, in lower case, or "" if there is none.
	gitPath string
	// removable means that this is, or lies in, a git folder that is [gitFolder.removable].
	removable bool
}

// A gitFolder is a folder that git could take for a repository.
type gitFolder struct {
	id files.ID
	// removable means that a command or an installer made the folder. Nothing in it gets a mask,
	// so that a command can remove it again.
	removable bool
}

// noteUnprotectedEntry records that d, and each protected folder around it, holds an exception.
func (d *folder) noteUnprotectedEntry() {
	for ; d != nil && d.role != classify.NoRole; d = d.parent {
		d.partlyProtected = true
	}
}

// noteReadableEntry records that d, and each secret folder around it, holds an exception.
func (d *folder) noteReadableEntry() {
	for ; d != nil && d.secret == classify.Matched; d = d.parent {
		d.partlySecret = true
	}
}

// isPlain reports whether neither d nor a folder around it is protected or a git folder.
func (d *folder) isPlain() bool {
	for ; d != nil; d = d.parent {
		if d.role != classify.NoRole || d.git != nil {
			return false
		}
	}
	return true
}

// roleByPlace returns the role that an entry has from lying in d, without regard to the patterns.
func (d *folder) roleByPlace(name string) classify.Role {
	switch {
	case d.role == classify.HooksFolder && classify.IsSampleHook(name):
		return classify.NoRole
	case d.role != classify.NoRole:
		return classify.ProtectedFile
	case classify.IsDotGit(name):
		return classify.Gitfile
	case d.git != nil:
		return classify.GitRole("", name)
	case d.gitPath != "":
		return classify.GitRole(d.gitPath, name)
	}
	return classify.NoRole
}
