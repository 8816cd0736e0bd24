package guard

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// An inspector tells whether what a command wrote to a protected file could make a program run
// outside the jail.
type inspector struct {
	*enforcement
	branches *userBranches
}

// isHarmless reports whether a command may leave f as it is, where there is no gate.
func (in *inspector) isHarmless(f *protectedFile) bool {
	switch f.role {
	case classify.Gitfile:
		target, isPointer := gitfs.Gitfile([]byte(f.version.data))
		leadsOut := isPointer && !in.staysGuarded(f.dir.path, target)
		return f.version.isText() && !leadsOut
	case classify.Commondir, classify.BackPointer:
		if !f.dir.removable {
			return false
		}
	}
	return in.runsNothing(f.path, f.role, f.version, in.authors.madeWorkTree)
}

// runsNothing reports whether a new file is harmless, if it is neither a git config nor a .git file.
// madeByCommand reports whether a command has made the work tree at top.
func (in *inspector) runsNothing(name string, role classify.Role, v version, madeByCommand func(top string) bool) bool {
	switch text := []byte(v.data); {
	case role == classify.ProtectedFile, role == classify.IncludedConfig:
		return in.isCopyOfUsers(name, v, madeByCommand)
	case !v.isText():
		return false
	case role == classify.Commondir:
		return in.isOwnCommondir(path.Dir(name), gitfs.Pointer(text))
	case role == classify.MergeStrategy && strings.EqualFold(path.Base(name), "opts"):
		return !gitfs.ForeignOptions(text)
	case role == classify.MergeStrategy:
		return !gitfs.ForeignStrategy(text)
	}
	return role == classify.BackPointer
}

// isOwnCommondir reports whether target is what `git worktree add` writes to the commondir file
// in dir: nothing yet, or the git folder REPO, where dir is REPO/worktrees/NAME.
func (in *inspector) isOwnCommondir(dir, target string) bool {
	if target == "" {
		return true
	}
	worktrees := path.Dir(dir)
	common := path.Dir(worktrees)
	if path.Base(worktrees) != "worktrees" || in.repos.gitFolders[common] == nil {
		return false
	}
	isPlainAbsolute := filepath.IsAbs(target) && path.Clean(target) == target
	namesCommon := isPlainAbsolute && gitfs.Resolve(dir, target) == common
	return target == "../.." || namesCommon
}

// staysGuarded is [inspector.leadsInside], and also keeps commands from making a link on the way later.
func (in *inspector) staysGuarded(dir, target string) bool {
	if !in.leadsInside(dir, target) {
		return false
	}
	in.protectTarget(gitfs.Resolve(dir, target), classify.NeverLink)
	return true
}

// leadsInside reports whether target, seen from dir, leads without any link to a place where a
// repository would be noticed.
func (in *inspector) leadsInside(dir, target string) bool {
	// After a link, ".." would lead elsewhere than it seems to. At a NUL, git would stop reading.
	if path.Clean(target) != strings.TrimSuffix(target, "/") || strings.Contains(target, "\x00") {
		return false
	}
	resolved, links := in.files.resolve(gitfs.Resolve(dir, target))
	return len(links) == 0 && in.files.writable(resolved)
}

// isCopyOfUsers reports whether a file in a command's clone, copy or linked work tree is the same as the
// protected file in that place of another work tree.
func (in *inspector) isCopyOfUsers(name string, v version, madeByCommand func(top string) bool) bool {
	if v.isLink() || v.unread || in.branches.isObeyedByTermjail(name) {
		return false
	}
	top := path.Dir(name)
	for top != "/" && !in.repos.workTrees[top] {
		top = path.Dir(top)
	}
	if !in.isPlainFolder(top) || !madeByCommand(top) {
		return false
	}
	for other := range in.repos.workTrees {
		original := path.Join(other, relative(name, top))
		if other == top || !in.isPlainFolder(other) {
			continue
		}
		found, isUsers := in.usersVersion(original)
		if isUsers && !found.isLink() && found.data == v.data && v.mode&^found.mode&executableBits == 0 {
			return true
		}
	}
	return false
}

// usersVersion reads a file, if it can only be one that the user has written or approved.
func (in *inspector) usersVersion(name string) (_ version, isUsers bool) {
	// A command can plant a file in a dependency folder, which is protected once git tracks it.
	// Comparing with a secret file would let a command test guesses at its content.
	d := in.parentAt(name)
	if d == nil || d.dependency != nil || !forbids(in.fileRole(d, path.Base(name)), false) || in.isSecret(name) {
		return noFile, false
	}
	v, err := in.files.currentVersion(name)
	rec := in.baseline.records[name]
	isRecorded := rec.byUser && rec.describes(v)
	isUsers = in.cfg.Gated || isRecorded || in.authors.isPrevented(name)
	return v, err == nil && isUsers
}

// splitConfigChange returns the harmless part of a change to a config, and the keys of the rest.
// mayMove says that the repository may name its work tree, as that of a new submodule does.
func (in *inspector) splitConfigChange(
	name string, before, after version, mayMove bool,
) (_ gitconfig.Change, refused []string, _ error) {
	diff, err := diffConfigs(before, after)
	allowed, refused := diff.Filter(func(e gitconfig.Entry) bool {
		if e.Key() == "core.worktree" {
			return mayMove && in.staysGuarded(path.Dir(name), e.Value)
		}
		return gitfs.Harmless(e)
	})
	return allowed, refused, err
}
