package guard

import (
	"path"

	"github.com/termjail/termjail/internal/base/gitfs"
)

// assumedFlags sets git's assume-unchanged flag for the tracked files that the guard keeps from
// being what git has staged. The next commit would otherwise delete or revert them. It clears the
// flag when the user puts another file there. See git-update-index(1).
type assumedFlags struct {
	*enforcement
	// pending says for each file whether its flag is to be set or cleared.
	pending map[string]bool
}

func (a *assumedFlags) setLater(name string) { a.pending[name] = true }

// keptKey is the path of the [keptEntry] for what is now at name.
func (a *assumedFlags) keptKey(name string) string {
	v, _ := a.files.currentVersion(name) // The zero version stands for no file.
	return name + "/" + v.mode.String() + v.digest()
}

// clearLater has the flag of a file cleared, if a guard has set it for another version.
func (a *assumedFlags) clearLater(name string) {
	if a.ledger.has(assumedEntry, name) && !a.ledger.has(keptEntry, a.keptKey(name)) {
		a.pending[name] = false
	}
}

// write puts the pending flags into the indexes. It is only for a final pass, since the guard's
// lock on an index could make the next git of a script fail.
func (a *assumedFlags) write() {
	a.repos.forgetCheckouts()
	byCheckout := map[*checkout]map[string]bool{}
	for name, set := range a.pending {
		c, rel := a.repos.checkoutOf(name)
		if c == nil {
			continue
		}
		if byCheckout[c] == nil {
			byCheckout[c] = map[string]bool{}
		}
		byCheckout[c][rel] = set
	}
	clear(a.pending)

	for c, flags := range byCheckout {
		for rel, set := range flags {
			if set && c.tracks(rel) {
				name := path.Join(c.top, rel)
				a.gaps.noteWrite(a.ledger.add(ledgerEntry{kind: assumedEntry, path: name}))
				a.gaps.noteWrite(a.ledger.add(ledgerEntry{kind: keptEntry, path: a.keptKey(name)}))
			}
		}
		// A trial in memory spares taking git's lock where nothing would change.
		wouldChange := c.repo.AssumeUnchanged(c.index(), flags) != nil
		if wouldChange && a.files.writable(c.repo.Dir) {
			_ = a.rewriteIndex(c.repo, flags) // If this fails, git shows the difference.
		}
	}
}

func (a *assumedFlags) rewriteIndex(repo *gitfs.Repository, flags map[string]bool) error {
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
		if raw := repo.AssumeUnchanged(index, flags); raw != nil {
			return a.files.replace(name, regular(string(raw)))
		}
		return nil
	})
}
