package guard

import (
	"maps"
	"path"
	"time"

	"github.com/termjail/termjail/internal/base/classify"
	"github.com/termjail/termjail/internal/base/files"
)

// saveGrace is how long after the user removed a mounted file a new one in its place is the
// user's too. Many editors save in those two steps.
const saveGrace = 2 * time.Second

// authorship keeps what tells the user's changes from a command's while commands run. It supplies
// the facts for [isByUser].
type authorship struct {
	*enforcement
	mounts   *mountMasks
	platform *platformMasks

	// commands is when the commands of another guard ran, if this pass is about those.
	commands period
	// trustedUntil holds paths at and beneath which changes are the user's.
	trustedUntil map[string]time.Time
	// trustedNow holds paths that are the user's for this batch of events. What is beneath them
	// need not be.
	trustedNow map[string]bool
	// suspects holds a command's files that could not be dealt with yet. They must not pass for
	// the user's once the command has ended.
	suspects map[string]bool
	// parentFolders holds the folders above the user's recorded files, by their identity. It takes
	// the place of the pins where there are no mounts.
	parentFolders map[files.ID]string
}

func newAuthorship(shared *enforcement, mounts *mountMasks, platform *platformMasks) *authorship {
	return &authorship{
		enforcement:  shared,
		mounts:       mounts,
		platform:     platform,
		trustedUntil: map[string]time.Time{},
		trustedNow:   map[string]bool{},
		suspects:     map[string]bool{},
	}
}

// byUser reports whether the last change to a path can be taken for the user's.
func (a *authorship) byUser(name string) bool {
	if a.cfg.Gated && !a.suspects[name] {
		return true
	}
	facts := authorFacts{suspect: a.suspects[name], commandsRunning: a.pass.commandsRunning}
	if facts.commandsRunning {
		facts.commands = a.commands
		facts.prevented = a.isPrevented(name)
		facts.trusted = a.isTrusted(name)
		_, facts.recorded = a.baseline.records[name]
		if info, err := a.files.lstat(name); err == nil {
			facts.changed = info.Changed
		}
	}
	return isByUser(facts)
}

// isPrevented reports whether a mask has kept all running commands from changing a path.
func (a *authorship) isPrevented(name string) bool {
	rec, recorded := a.baseline.records[name]
	if a.mounts.protects(name) {
		return !recorded // Beneath a mount, only a file with another hard link has a record.
	}
	return !rec.hardLinked && a.platform.isFirm(name)
}

// wentWithRepository reports whether a git config is gone along with a git folder that no command can
// have moved. With mounts each such folder is pinned. Elsewhere the mask on its hooks may hold it.
func (a *authorship) wentWithRepository(name string) bool {
	dir := path.Dir(name)
	if a.baseline.records[name].role != classify.GitConfig || a.files.exists(dir) {
		return false
	}
	return a.mounts.available() || a.isPrevented(dir+"/hooks")
}

func (a *authorship) isTrusted(name string) bool {
	if a.trustedNow[name] {
		return true
	}
	for ; name != "/"; name = path.Dir(name) {
		if !a.trustedUntil[name].Before(a.pass.now) {
			return true
		}
	}
	return false
}

// madeWorkTree reports whether a command made the work tree, or the bare repository, at top.
func (a *authorship) madeWorkTree(top string) bool {
	if git := a.repos.gitFolders[top]; git != nil && git.removable {
		return true
	}
	if !a.repos.workTrees[top] {
		return false
	}
	dotGit := top + "/.git"
	if git := a.repos.gitFolders[dotGit]; git != nil {
		return git.removable
	}
	if rec, recorded := a.baseline.records[dotGit]; recorded {
		return !rec.byUser
	}
	return !a.byUser(dotGit) && !a.toProtect[dotGit]
}

// trustFor takes changes at and beneath a path for the user's, in this pass and for a while after.
func (a *authorship) trustFor(name string, d time.Duration) { a.trustedUntil[name] = a.pass.now.Add(d) }

// trustWithParents takes a path for the user's in this pass, and so the folders that lead there.
func (a *authorship) trustWithParents(name string) {
	a.trustFor(name, 0)
	for ; name != "/"; name = path.Dir(name) {
		a.trustedNow[name] = true
	}
}

// expireTrust drops the trust that has run out. It is called after each batch of events.
func (a *authorship) expireTrust() {
	maps.DeleteFunc(a.trustedUntil, func(_ string, until time.Time) bool { return until.Before(a.pass.now) })
	clear(a.trustedNow)
}

// noteOutcome keeps suspects up to date, after a path has been checked.
func (a *authorship) noteOutcome(name string) {
	if a.failures[name] == nil {
		delete(a.suspects, name)
	} else if a.pass.commandsRunning {
		a.suspects[name] = true
	}
}

// learnFrom prepares the first pass while other guards have commands running. What those guards
// hold to be the user's is so, and so is what is older than they are.
func (a *authorship) learnFrom(busy []*session) {
	for _, other := range busy {
		records, mounted, err := other.loadBaseline()
		if err != nil {
			a.commands.from = a.pass.now // The other guard still deals with its own commands.
			return
		}
		if a.commands.from.IsZero() || other.started.Before(a.commands.from) {
			a.commands.from = other.started
		}
		for _, name := range mounted {
			a.trustWithParents(name)
		}
		for name, rec := range records {
			if a.files.writable(name) {
				a.learnRecord(other, name, rec)
			}
		}
	}
}

// learnRecord takes over another guard's record, unless the file is the user's and unchanged.
// Such a file is left to be adopted like any other, so that it can get a mount.
func (a *authorship) learnRecord(other *session, name string, rec record) {
	if rec.required {
		a.trustWithParents(name)
		if v, err := a.files.currentVersion(name); err == nil && rec.describes(v) {
			return
		}
	}
	if data, err := other.readCopy(rec.digest); err == nil {
		a.baseline.storeCopy(rec, data)
	}
	a.baseline.put(name, rec)
	a.queue[name] = true
}

// forgetPeriod is called after the first pass. From then on, this guard sees each change itself.
func (a *authorship) forgetPeriod() { a.commands = period{} }

// followMove keeps the user's files as they are in a new folder that is a known one under
// another name.
func (a *authorship) followMove(d *folder) {
	if !a.pass.commandsRunning || len(a.mounts.pins)+len(a.parentFolders) == 0 {
		return
	}
	info, err := a.files.lstat(d.path)
	if err != nil {
		return
	}
	if from, known := a.parentFolders[info.ID]; known && from != d.path && d.isPlain() {
		a.copyRecords(from, d.path)
	}
	for from, p := range a.mounts.pins {
		if p.id != info.ID {
			continue
		}
		// No command can have moved a pinned folder.
		for _, name := range append(sortedKeys(a.mounts.masks), sortedKeys(a.baseline.records)...) {
			isUsers := a.mounts.masks[name] != nil || a.baseline.records[name].required
			if isUsers && within(name, from) {
				a.trustWithParents(path.Join(d.path, relative(name, from)))
			}
		}
		a.copyRecords(from, d.path)
	}
}

// copyRecords has the user's files in a folder accepted at its new place too. A command may have
// moved the folder, so nothing else there is trusted.
func (a *authorship) copyRecords(from, to string) {
	for name, rec := range maps.Clone(a.baseline.records) {
		if !rec.required || !within(name, from) {
			continue
		}
		moved := path.Join(to, relative(name, from))
		if _, recorded := a.baseline.records[moved]; !recorded && a.files.exists(moved) {
			a.baseline.put(moved, rec)
			a.setSettings(moved, a.settings[name])
			a.queue[moved] = true
		}
	}
}

// noteParentFolders brings parentFolders up to date with the records.
func (a *authorship) noteParentFolders() {
	a.parentFolders = map[files.ID]string{}
	seen := map[*folder]bool{}
	for name, rec := range a.baseline.records {
		if !rec.required {
			continue
		}
		for d := a.folders[path.Dir(name)]; d != nil && !seen[d]; d = d.parent {
			seen[d] = true
			if info, err := a.files.lstat(d.path); err == nil && d.isPlain() {
				a.parentFolders[info.ID] = d.path
			}
		}
	}
}
