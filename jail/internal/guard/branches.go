package guard

import (
	"encoding/hex"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/gitfs"
)

// These are the modes that git gives to regular files.
const (
	plainMode      = "100644"
	executableMode = "100755"
)

const executableBits = 0o111

// settingsFileName is the file in a workspace from which termjail itself takes settings.
const settingsFileName = ".terminalmcp"

// userBranches knows which versions of protected files are the user's, although a command has
// checked them out. A command may switch between the user's branches, and the files follow.
//
// The user's are the local branches that a work tree had before any command ran there, and the
// staged versions that were in the work tree while none ran. The ledger keeps both.
type userBranches struct {
	*enforcement
	// deletedByUser holds the tracked files that the user has deleted without telling git.
	deletedByUser map[string]bool
	// sawGitAtWork says that deletedByUser was filled before git had written its index. It may then hold
	// files that a switch of branch has removed.
	sawGitAtWork bool
}

// branchKey is the path of the [branchEntry] for a reference, such as refs/heads/main.
func branchKey(top, ref string) string { return top + ":" + ref }

// versionKey is the path of the [versionEntry] for one version of a file. The file's own path is
// its [path.Dir].
func versionKey(name string, f gitfs.File) string {
	return name + "/" + f.Mode + ":" + hex.EncodeToString([]byte(f.ID))
}

// gitMode returns the mode that git would give to a version, if it is one of a regular file.
func gitMode(v version) string {
	switch {
	case !v.mode.IsRegular() || v.unread:
		return "other"
	case v.mode&executableBits != 0:
		return executableMode
	}
	return plainMode
}

// areRecorded reports whether a guard with this state folder has called [userBranches.record].
func (b *userBranches) areRecorded() bool { return b.ledger.has(branchEntry, "") }

// record takes all local branches for the user's. It is for the first start in a state folder.
func (b *userBranches) record() {
	b.gaps.noteWrite(b.ledger.add(ledgerEntry{kind: branchEntry})) // This is what areRecorded looks for.
	for top := range b.repos.workTrees {
		repo := b.repos.open(top)
		if repo == nil || !b.files.writable(top) {
			continue
		}
		for ref, commit := range repo.Branches() {
			b.gaps.noteWrite(b.ledger.add(ledgerEntry{kind: branchEntry, path: branchKey(top, ref), detail: commit}))
		}
	}
}

// noteUsersVersion is called when a file is adopted as the user's. It remembers the version if
// git has staged it, and no command can have written it.
func (b *userBranches) noteUsersVersion(name string) {
	delete(b.deletedByUser, name)
	if b.pass.commandsRunning && !b.cfg.Gated {
		return
	}
	staged := b.repos.stagedID(name)
	if staged == "" {
		return
	}
	if v, err := b.files.currentVersion(name); err == nil && b.repos.stages(name, v.data) {
		b.addVersion(name, gitfs.File{Mode: gitMode(v), ID: staged})
	}
}

func (b *userBranches) addVersion(name string, f gitfs.File) {
	b.gaps.noteWrite(b.ledger.add(ledgerEntry{kind: versionEntry, path: versionKey(name, f)}))
}

func (b *userBranches) hasVersion(name string, f gitfs.File) bool {
	return b.ledger.has(versionEntry, versionKey(name, f))
}

// wasTracked tells a file that another branch has from one that git never knew.
func (b *userBranches) wasTracked(name string) bool {
	for e := range b.ledger.all(versionEntry) {
		if path.Dir(e.path) == name {
			return true
		}
	}
	return false
}

// noteDeletedByUser finds the tracked files that are missing. It is called while no command runs.
func (b *userBranches) noteDeletedByUser() {
	defer b.repos.forgetCheckouts()
	for e := range b.ledger.all(versionEntry) {
		name := path.Dir(e.path)
		b.deletedByUser[name] = !b.files.exists(name) && b.repos.stagedID(name) != ""
	}
}

// noteDeletion is called when one of the user's files has gone while no command runs.
func (b *userBranches) noteDeletion(name string) {
	b.sawGitAtWork = b.sawGitAtWork || b.repos.isGitAtWork(name)
	b.noteDeletedByUser()
}

// confirmDeletions corrects what was noted in the middle of git's work. It is called before a command
// starts, while no other runs.
func (b *userBranches) confirmDeletions() {
	if b.sawGitAtWork {
		b.sawGitAtWork = false
		b.noteDeletedByUser()
	}
}

// stagedFile returns the file that git has staged for name, and whether that is one of the user's.
// The zero File then says that a branch of the user's is checked out which has none.
func (b *userBranches) stagedFile(name string) (_ gitfs.File, isUsers bool) {
	c, rel := b.repos.trackableIn(name)
	if c == nil || b.isObeyedByTermjail(name) {
		return gitfs.File{}, false
	}
	staged := b.repos.stagedID(name)
	if staged == "" {
		commit := b.ledger.detail(branchEntry, branchKey(c.top, c.repo.Branch()))
		f, err := c.repo.FileAt(commit, rel)
		return f, err == nil && f == gitfs.File{} && b.wasTracked(name)
	}
	for _, mode := range []string{plainMode, executableMode} {
		if f := (gitfs.File{Mode: mode, ID: staged}); b.hasVersion(name, f) {
			return f, true
		}
	}
	for branch := range b.ledger.all(branchEntry) {
		if !strings.HasPrefix(branch.path, branchKey(c.top, "refs/")) {
			continue
		}
		f, _ := c.repo.FileAt(branch.detail, rel)
		isRegular := f.Mode == plainMode || f.Mode == executableMode
		if isRegular && f.ID == staged {
			b.addVersion(name, f)
			return f, true
		}
	}
	return gitfs.File{}, false
}

// isObeyedByTermjail reports whether termjail itself takes settings from a file. Such a file never
// follows a branch, since a command could then choose among the user's settings.
func (b *userBranches) isObeyedByTermjail(name string) bool {
	if strings.EqualFold(path.Base(name), settingsFileName) {
		return true
	}
	return slices.ContainsFunc(b.cfg.ProtectedPaths, func(p string) bool { return within(name, p) })
}

// isFollowed reports whether a change from one version to another is git checking out one of the user's
// own branches, over a file that the user has neither edited nor deleted. Either may be [noFile].
func (b *userBranches) isFollowed(name string, from, to version) bool {
	c, _ := b.repos.trackableIn(name)
	if c == nil || b.deletedByUser[name] {
		return false
	}
	isUsersVersion := func(id []byte) bool {
		return b.hasVersion(name, gitfs.File{Mode: gitMode(from), ID: string(id)})
	}
	if from != noFile && !slices.ContainsFunc(c.repo.BlobIDs([]byte(from.data)), isUsersVersion) {
		return false
	}
	staged, isUsers := b.stagedFile(name)
	if to == noFile {
		return isUsers && staged == gitfs.File{}
	}
	lacksExecutableBits := runtime.GOOS == "windows" && gitMode(to) == plainMode
	hasMode := staged.Mode == gitMode(to) || lacksExecutableBits
	return isUsers && hasMode && c.repo.IsBlob(staged.ID, []byte(to.data))
}

// isFollowedFromRecord is [userBranches.isFollowed] for a change that has been made already.
func (b *userBranches) isFollowedFromRecord(name string, to version) bool {
	rec, recorded := b.baseline.records[name]
	if !recorded {
		return b.isFollowed(name, noFile, to)
	}
	data, err := b.baseline.contentOf(rec)
	return err == nil && b.isFollowed(name, version{mode: rec.mode, data: data}, to)
}
