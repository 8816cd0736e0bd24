package guard

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
)

// An inspector tells whether what a command wrote to a protected file could make a program run
// outside the jail. If an answer rests on other files, it notes that in [baseline.dependent].
type inspector struct {
	*enforcement
	branches *userBranches
}

// isHarmless reports whether a command may leave f as it is.
func (in *inspector) isHarmless(f *protectedFile) bool {
	if f.role == classify.ProtectedFile || f.role == classify.IncludedConfig {
		return in.isCopyOfUsers(f.path, f.version, in.authors.madeWorkTree)
	}
	if !f.version.isText() {
		return false
	}
	switch text := []byte(f.version.data); f.role {
	case classify.Gitfile:
		in.baseline.dependent[f.path] = true
		target, isPointer := gitfs.Gitfile(text)
		return !isPointer || in.staysGuarded(f.dir.path, target)
	case classify.Commondir:
		return f.dir.removable && in.isOwnCommondir(f.dir.path, gitfs.Pointer(text))
	case classify.BackPointer:
		return f.dir.removable
	case classify.MergeStrategy:
		return namesOwnStrategy(f.path, text)
	default:
		return false
	}
}

// namesOwnStrategy reports whether a file with the role MergeStrategy names none but git's own.
func namesOwnStrategy(name string, text []byte) bool {
	if strings.EqualFold(path.Base(name), "opts") {
		return !gitfs.ForeignOptions(text)
	}
	return !gitfs.ForeignStrategy(text)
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

// staysGuarded reports whether target, seen from dir, leads without any link to a place where a
// repository would be noticed.
func (in *inspector) staysGuarded(dir, target string) bool {
	// After a link, ".." would lead elsewhere than it seems to. At a NUL, git would stop reading.
	if path.Clean(target) != strings.TrimSuffix(target, "/") || strings.Contains(target, "\x00") {
		return false
	}
	resolved, links := in.files.resolve(gitfs.Resolve(dir, target))
	return len(links) == 0 && in.files.writable(resolved)
}

// isCopyOfUsers reports whether a file in a command's clone, copy or linked work tree is the same as the
// protected file in that place of another work tree. isCommands tells a command's work tree by its top.
func (in *inspector) isCopyOfUsers(name string, v version, isCommands func(top string) bool) bool {
	if v.isLink() || v.unread || in.branches.isObeyedByTermjail(name) {
		return false
	}
	top := path.Dir(name)
	for top != "/" && !in.repos.workTrees[top] {
		top = path.Dir(top)
	}
	if !in.isPlainFolder(top) || !isCommands(top) {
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

// filterConfig returns the text of the config name with only the harmless changes from accepted
// to changed, and the keys of the others.
func (in *inspector) filterConfig(d *folder, name, accepted, changed string) (text string, refused []string, _ error) {
	before, beforeErr := gitconfig.Parse([]byte(accepted))
	after, afterErr := gitconfig.Parse([]byte(changed))
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return "", nil, err
	}

	// A new submodule's repository names its work tree, where a link may appear later.
	namesWorkTree := func(e gitconfig.Entry) bool { return e.Key() == "core.worktree" }
	leadsOut := func(e gitconfig.Entry) bool { return namesWorkTree(e) && !in.staysGuarded(d.path, e.Value) }
	if d.removable && !in.baseline.records[name].byUser {
		if slices.ContainsFunc(after.Entries, namesWorkTree) {
			in.baseline.dependent[name] = true
		}
		if slices.ContainsFunc(before.Entries, leadsOut) {
			before = &gitconfig.Config{} // Every entry is then judged anew.
		}
	}

	allowed, refused := gitconfig.Diff(before, after).Filter(func(e gitconfig.Entry) bool {
		isOwnWorkTree := d.removable && namesWorkTree(e) && !leadsOut(e)
		return isOwnWorkTree || gitfs.Harmless(e)
	})
	if len(refused) == 0 {
		return changed, nil, nil
	}
	merged, err := before.Apply(allowed)
	return string(merged), refused, err
}
