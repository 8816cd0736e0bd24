package guard

// A pull gives up if it has to change a file that has a mask. By then git has written other files, but
// neither the index nor the branch. Those files look like the user's edits, and make every later pull
// fail. So the guard takes them back. That loses nothing, since the fetched commit has their content.

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/base/gitfs"
)

const (
	// fetchHeadName is the file in a git folder whose first line names the commit that a pull brings.
	fetchHeadName = "FETCH_HEAD"
	// maxPullTime is how long after a fetch a file can have been written by the same pull.
	maxPullTime = time.Minute
	// takeBackTimeout bounds the search for those files, since no command can start or end meanwhile.
	takeBackTimeout = 10 * time.Second
)

// A pullWatch is what is known of the time since the guard last looked for stopped pulls.
type pullWatch struct {
	since time.Time
	// changedAtTop holds the entries at the tops of work trees that have had an event. Nothing else lists
	// those that git has removed.
	changedAtTop map[string]bool
}

func newPullWatch() pullWatch {
	return pullWatch{since: time.Now().Add(-clockSlack), changedAtTop: map[string]bool{}}
}

// A stoppedPull is a pull that could not change a masked file.
type stoppedPull struct {
	*enforcer
	work *checkout
	// head is the commit that is checked out, and fetched the one that the pull was to bring.
	head, fetched       string
	fetchedAt, deadline time.Time
	// missing holds the files of HEAD that are gone, and that the fetched commit lacks.
	missing  map[string]gitfs.File
	tookBack bool
}

// takeBackStoppedPulls is called after a final pass while commands run. It reports whether it has
// changed a file.
func (e *enforcer) takeBackStoppedPulls() (tookBack bool) {
	defer e.repos.forgetCheckouts()
	next := newPullWatch()
	done := map[*checkout]bool{}
	for _, masked := range sortedKeys(e.staged) {
		info, err := e.files.lstat(e.staged[masked].fetchHead)
		if err != nil || info.Changed.Before(e.pulls.since) {
			continue
		}
		if e.repos.isGitAtWork(masked) {
			next = e.pulls
			continue
		}
		if p := e.pullStoppedAt(masked, info.Changed); p != nil && !done[p.work] {
			done[p.work] = true
			p.takeBackIn(p.work.top)
			p.restoreMissing()
			if p.tookBack {
				tookBack = true
				e.cfg.Notify(Event{Kind: Diverged, Path: masked, Detail: "the pull stopped there, and the jail " +
					"took back the files that it had written, so ask the user to pull outside the jail"})
			}
		}
	}
	e.pulls = next
	return tookBack
}

// pullStoppedAt returns nil unless the fetched commit differs from HEAD at a masked path.
func (e *enforcer) pullStoppedAt(masked string, fetchedAt time.Time) *stoppedPull {
	c, _ := e.repos.trackableIn(masked)
	if c == nil || !e.hasProtectingMask(masked) {
		return nil
	}
	text, _ := e.files.read(e.staged[masked].fetchHead, gitfs.MaxText)
	// The second field is empty only for a commit that is to be merged.
	fetched, _, _ := strings.Cut(string(text), "\t\t")
	head := cmp.Or(c.repo.Branches()[c.repo.Branch()], c.repo.Branch())
	p := &stoppedPull{enforcer: e, work: c, head: head, fetched: fetched, fetchedAt: fetchedAt}
	p.deadline = time.Now().Add(takeBackTimeout)
	p.missing = map[string]gitfs.File{}
	if ours, theirs := p.filesAt(masked); ours == theirs {
		return nil
	}
	return p
}

// filesAt returns what HEAD and the fetched commit have at a path, or nothing if either cannot be read.
func (p *stoppedPull) filesAt(name string) (ours, theirs gitfs.File) {
	ours, oursErr := p.work.repo.FileAt(p.head, relative(name, p.work.top))
	theirs, theirsErr := p.work.repo.FileAt(p.fetched, relative(name, p.work.top))
	if oursErr != nil || theirsErr != nil {
		return gitfs.File{}, gitfs.File{}
	}
	return ours, theirs
}

// takeBackIn takes back what the pull has done beneath a folder. A failure leaves a file as git left it.
func (p *stoppedPull) takeBackIn(dir string) {
	for _, entry := range p.entriesIn(dir) {
		name := path.Join(dir, entry)
		// A command can forge the index and the commits, with any names in them.
		isPlainName := filepath.IsLocal(entry) && filepath.Base(entry) == entry && p.files.spelled(name) == name
		if !isPlainName || name == dir || p.repos.workTrees[name] || time.Now().After(p.deadline) {
			continue
		}
		info, err := p.files.lstat(name)
		isFromPull := !info.Changed.Before(p.fetchedAt) && info.Changed.Sub(p.fetchedAt) < maxPullTime
		if !isFromPull && !info.IsDir() && !files.IsGone(err) {
			continue
		}
		ours, theirs := p.filesAt(name)
		if ours == theirs {
			continue
		}
		if ours.Mode == folderMode || theirs.Mode == folderMode {
			p.takeBackIn(name)
		}
		if ours.Mode == folderMode {
			ours = gitfs.File{}
		} else if theirs.Mode == folderMode && p.tookBack && p.isOrdinary(name, ours) {
			_ = p.files.rmdir(name) // It stays if it holds anything else.
		}
		switch {
		case p.repos.stagedID(name) != ours.ID, !p.isOrdinary(name, ours):
		case p.files.exists(name):
			p.tookBack = p.takeBackFile(name, info, ours, theirs) || p.tookBack
		case theirs.ID == "", theirs.Mode == folderMode:
			parent, err := p.files.lstat(dir)
			if wasGoneBefore := err == nil && parent.Changed.Before(p.fetchedAt); !wasGoneBefore {
				p.missing[name] = ours
			}
		}
	}
}

// entriesIn lists the names that are in a folder, and those that git may have removed from it.
func (p *stoppedPull) entriesIn(dir string) []string {
	names := map[string]bool{}
	if listing, err := p.files.open(dir, files.Listing); err == nil {
		entries, _ := files.List(listing, p.buffer)
		closeQuietly(listing)
		for _, e := range entries {
			names[e.Name] = true
		}
	}
	rel := relative(dir, p.work.top)
	for file := range p.work.index().Within(rel) {
		entry, _, _ := strings.Cut(relative(file, rel), "/")
		names[entry] = true
	}
	for name := range p.pulls.changedAtTop {
		if path.Dir(name) == dir {
			names[path.Base(name)] = true
		}
	}
	return sortedKeys(names)
}

// takeBackFile gives a file the version of HEAD again, if it is as the fetched commit has it.
func (p *stoppedPull) takeBackFile(name string, info files.Info, ours, theirs gitfs.File) (changed bool) {
	found, err := p.files.version(name, info)
	if err != nil || found.unread || !p.work.isBlob(theirs.ID, []byte(found.data)) {
		return false
	}
	if ours.ID == "" {
		return p.files.remove(name) == nil
	}
	before, err := versionIn(p.work, ours)
	if err != nil || before == noFile {
		return false
	}
	if ours.Mode == theirs.Mode {
		before.mode = found.mode
	}
	// The first name is that of the content as it is, and another that of the content without CRs.
	if hasConvertedLines := string(p.work.repo.BlobIDs([]byte(found.data))[0]) != theirs.ID; hasConvertedLines {
		before.data = strings.ReplaceAll(before.data, "\n", "\r\n")
	}
	return p.files.replaceIfUnchanged(name, before, info.ID) == nil
}

// restoreMissing makes the removed files again. Nothing says when a file went, so long after the fetch
// it takes a file that git has written to show that the removals are not the user's.
func (p *stoppedPull) restoreMissing() {
	if !p.tookBack && time.Since(p.fetchedAt) > maxPullTime {
		return
	}
	for name, ours := range p.missing {
		v, err := versionIn(p.work, ours)
		if err != nil || v == noFile || p.files.mkdirAll(path.Dir(name), evictNothing) != nil {
			continue
		}
		err = p.files.inParent(name, func(dir *os.File, base string) error { return create(dir, base, v) })
		p.tookBack = p.tookBack || err == nil
	}
}

// isOrdinary reports whether a command could itself have put a file at a path.
func (p *stoppedPull) isOrdinary(name string, f gitfs.File) bool {
	d := p.parentAt(name)
	if d == nil || !d.root.Writable || p.isSecret(name) || p.mounts.protects(name) || p.platform.isMasked(name) {
		return false
	}
	return !forbids(p.fileRole(d, path.Base(name)), f.Mode == linkMode)
}
