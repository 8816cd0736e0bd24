package guard

import "github.com/termjail/termjail/internal/base/gitfs"

// assumedFlags makes git pass over the tracked files that the guard keeps from being what git has
// staged; see [gitfs.Mark]. The next commit would otherwise delete or revert them. It clears the
// flags when the user puts another file there.
type assumedFlags struct {
	*enforcement
	// pending has the marks that are yet to be written, by file.
	pending map[string]gitfs.Mark
	// ended holds those of the files in pending whose flags are known to be the guard's.
	ended map[string]bool
}

// setLater has a file marked whose change is held. The user's answer ends that mark.
func (a *assumedFlags) setLater(name string) { a.pending[name] = gitfs.Mark{PassOver: true} }

// endLater has the flags cleared that this guard has set for a file.
func (a *assumedFlags) endLater(name string) {
	a.pending[name] = gitfs.Mark{Reveal: true}
	a.ended[name] = true
}

// keptKey is the path of the [keptEntry] for what is now at name.
func (a *assumedFlags) keptKey(name string) string {
	v, _ := a.files.currentVersion(name) // The zero version stands for no file.
	return name + "/" + v.mode.String() + v.digest()
}

// clearLater has the flag of a file cleared, if a guard has set it for another version.
func (a *assumedFlags) clearLater(name string) {
	if a.ledger.has(assumedEntry, name) && !a.ledger.has(keptEntry, a.keptKey(name)) {
		a.pending[name] = gitfs.Mark{Reveal: true}
	}
}

// write puts the pending flags into the indexes. It is only for a final pass, since the guard's
// lock on an index could make the next git of a script fail.
func (a *assumedFlags) write() {
	a.repos.forgetCheckouts()
	byCheckout := map[*checkout]map[string]gitfs.Mark{}
	for name, mark := range a.pending {
		c, rel := a.repos.checkoutOf(name)
		if c == nil || !c.tracks(rel) {
			continue
		}
		if byCheckout[c] == nil {
			byCheckout[c] = map[string]gitfs.Mark{}
		}
		// A checkout leaves half of the mark. On a file with edits, that half is taken for the user's own.
		isGuardsMark := a.ended[name] || c.index().IsMarked(rel) || a.repos.holdsBlob(name, a.repos.stagedID(name))
		mark.Reveal = mark.Reveal && isGuardsMark
		byCheckout[c][rel] = mark
		if mark.PassOver {
			a.gaps.noteWrite(a.ledger.add(ledgerEntry{kind: assumedEntry, path: name}))
			a.gaps.noteWrite(a.ledger.add(ledgerEntry{kind: keptEntry, path: a.keptKey(name)}))
		}
	}
	clear(a.pending)
	clear(a.ended)

	for c, marks := range byCheckout {
		// A trial in memory spares taking git's lock where nothing would change.
		wouldChange := c.repo.Mark(c.index(), marks) != nil
		if wouldChange && a.files.writable(c.repo.Dir) {
			_ = a.rewriteIndex(c.repo, marks) // If this fails, git shows the difference.
		}
	}
}

func (a *assumedFlags) rewriteIndex(repo *gitfs.Repository, marks map[string]gitfs.Mark) error {
	name := repo.Dir + "/" + gitIndexName
	return a.files.withGitLock(name, func() error {
		// Git may have written the index since it was read.
		budget := a.repos.budget
		budget.ForgetIndexes()
		defer budget.ForgetIndexes()
		index, err := budget.Index(repo)
		if err != nil {
			return err
		}
		if raw := repo.Mark(index, marks); raw != nil {
			return a.files.replace(name, regular(string(raw)))
		}
		return nil
	})
}
