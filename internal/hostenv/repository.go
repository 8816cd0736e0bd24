package hostenv

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/gitconfig"
	"github.com/termjail/termjail/internal/base/gitfs"
	"github.com/termjail/termjail/internal/base/paths"
	"github.com/termjail/termjail/jail"
)

// A Repository is where the user's git would find its files. A command may have written what points
// there, so it serves to word notes and to choose settings, and is never a reason to grant anything.
type Repository struct {
	// Top is the top of the work tree, and CommonDir holds the objects, the hooks and the config. Both
	// are empty if there is no repository.
	Top, CommonDir string
	// gitDir holds the index. It differs from CommonDir in a linked work tree.
	gitDir string
}

// RepositoryAround returns the innermost repository whose work tree holds dir, a real path.
func RepositoryAround(dir string) Repository {
	for top := dir; !isRoot(top); top = filepath.Dir(top) {
		gitDir := followPointer(top, ".git", filepath.Join(top, ".git"), gitfs.Gitfile)
		commonDir := followPointer(gitDir, "commondir", gitDir, func(text []byte) (string, bool) {
			return gitfs.Pointer(text), true
		})
		if paths.Exists(filepath.Join(gitDir, "HEAD")) && paths.Exists(filepath.Join(commonDir, "objects")) {
			return Repository{Top: top, CommonDir: paths.Real(commonDir), gitDir: paths.Real(gitDir)}
		}
	}
	return Repository{gitDir: filepath.Join(dir, ".git")}
}

// followPointer returns the folder that the file of this name in dir points to, or else fallback.
func followPointer(dir, name, fallback string, parse func(text []byte) (target string, isPointer bool)) string {
	content, err := readSmall(filepath.Join(dir, name))
	target, isPointer := parse([]byte(content))
	if err != nil || !isPointer || paths.IsRemote(paths.From(dir, target)) {
		return fallback
	}
	return paths.From(dir, target)
}

// values returns the settings that the user has in the repository, as far as they carry over into the
// jail of p. The includes of the repository's own config are not followed.
func (r Repository) values(p *jail.Policy) gitValues {
	reader := gitConfigReader{account: &account{writable: writableFolders(p)}}
	values := gitValuesFor(reader.read(defaultPath(p, gitConfigName)), r.gitDir)
	values.override(r.ownEntries())
	return values
}

// ownEntries returns the entries of the repository's own config files.
func (r Repository) ownEntries() (entries []gitconfig.Entry) {
	if r.Top == "" {
		return nil
	}
	for _, file := range []string{filepath.Join(r.CommonDir, "config"), filepath.Join(r.gitDir, "config.worktree")} {
		// Through a link, a command could have any other file's settings read.
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
			entries = append(entries, gitEntriesIn(file)...)
		}
	}
	return entries
}

// AsksToSign reports whether the user's git would sign commits or tags in the repository. Git in the
// jail of p does not.
func (r Repository) AsksToSign(p *jail.Policy) bool {
	values := r.values(p)
	return values.isTrue("commit.gpgsign") || values.isTrue("tag.gpgsign") || values.isTrue("tag.forcesignannotated")
}

// LacksLFSHook reports whether Git LFS has stored files in the repository, and has no hook to upload them.
func (r Repository) LacksLFSHook(p *jail.Policy) bool {
	if r.Top == "" || paths.Exists(filepath.Join(r.CommonDir, "hooks", "pre-push")) {
		return false
	}
	return len(globIn(r.CommonDir, "lfs/objects/??")) > 0 && r.values(p)["core.hookspath"] == ""
}

// Addresses returns the addresses of the remotes and submodules in the repository's own config, as they are written.
func (r Repository) Addresses() (addresses []string) {
	for _, entry := range r.ownEntries() {
		key := entry.Key()
		kind, _, _ := strings.Cut(key, ".")
		isAddress := strings.HasSuffix(key, ".url") || strings.HasSuffix(key, ".pushurl")
		if isAddress && slices.Contains([]string{"remote", "submodule"}, kind) {
			addresses = append(addresses, entry.Value)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// AddressOf returns the address that the user's git would use for an operand, which is a remote's name, an
// address, or empty.
func (r Repository) AddressOf(p *jail.Policy, operand string, isPush bool) string {
	values, rewrites := r.values(p), LatestGitCopy(p).Rewrites
	branch := "branch." + r.Branch()
	if isPush {
		operand = cmp.Or(operand, values[branch+".pushremote"], values["remote.pushdefault"])
	}
	operand = cmp.Or(operand, values[branch+".remote"], "origin")
	if forPush := values["remote."+operand+".pushurl"]; isPush && forPush != "" {
		return rewrites.Apply(forPush, false)
	}
	return rewrites.Apply(cmp.Or(values["remote."+operand+".url"], operand), isPush)
}

// Branch returns the name of the branch that is checked out, or "".
func (r Repository) Branch() string {
	head, _ := readSmall(filepath.Join(r.gitDir, "HEAD"))
	if branch, isBranch := strings.CutPrefix(head, "ref: refs/heads/"); isBranch && r.Top != "" {
		return strings.TrimSpace(branch)
	}
	return ""
}
