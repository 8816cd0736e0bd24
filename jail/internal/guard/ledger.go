package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
)

const (
	// ledgerName is the ledger's file in the state folder. Guards that share it only append.
	ledgerName = "ledger-v1"
	// ledgerFormat is one line of it: kind, device, inode, time of birth, path and detail.
	ledgerFormat = "%c %d %d %d %q %q\n"
)

// commandsCanRename says that a command may be able to rename a hidden file. On Windows the right
// to do so comes with the folder.
const commandsCanRename = runtime.GOOS == "windows"

// The kinds of ledger entries.
const (
	// A hiddenEntry is for a file that has been hidden. Its detail is the file's secret origin,
	// and it counts only while the patterns still select that.
	hiddenEntry = 'h'
	// A protectedEntry is for a protected file or folder of the user's.
	protectedEntry = 'p'
	// An assumedEntry is for a file whose assume-unchanged flag a guard has set.
	assumedEntry = 'a'
	// A keptEntry is for the version that such a file had then. Its path is an [assumedFlags.keptKey].
	keptEntry = 'k'
	// An editEntry is for a secret file that has that flag. Its path is an [enforcer.editKey], and its detail
	// the blob that the user has edited.
	editEntry = 'e'
	// A workTreeEntry is for a folder that a gated command has given a .git.
	workTreeEntry = 'w'
	// A branchEntry is for a branch of the user's. Its path is a [branchKey], and its detail the commit.
	branchEntry = 'b'
	// A versionEntry is for a version of the user's of a tracked file. Its path is a [versionKey].
	versionEntry = 'v'
)

type ledgerEntry struct {
	kind rune
	// id is set only for a hiddenEntry.
	id           files.ID
	path, detail string
}

func (e ledgerEntry) key() ledgerKey { return ledgerKey{e.kind, e.path} }

func (e ledgerEntry) line() string {
	return fmt.Sprintf(ledgerFormat, e.kind, e.id.Device, e.id.Inode, e.id.Born, e.path, e.detail)
}

func parseLedgerLine(line string) (e ledgerEntry, err error) {
	_, err = fmt.Sscanf(line, ledgerFormat, &e.kind, &e.id.Device, &e.id.Inode, &e.id.Born, &e.path, &e.detail)
	return e, err
}

type ledgerKey struct {
	kind rune
	path string
}

// A ledger remembers guarded files across restarts, so that no command can make one ordinary by
// moving its folder, or by making that look like a dependency folder.
type ledger struct {
	state *os.Root
	// readOnly means that what is added stays in memory.
	readOnly bool
	entries  map[ledgerKey]ledgerEntry
	// These index the hidden files by inode, and by the last name in their paths.
	hiddenByInode map[uint64][]ledgerEntry
	hiddenNames   map[string]bool
	// hiddenByGuard holds the paths of the hidden files in the ledger's file. What an observer adds is not there.
	hiddenByGuard map[string]bool
}

// newLedger returns an empty ledger. [ledger.load] fills it.
func newLedger(state *os.Root) *ledger {
	return &ledger{
		state:         state,
		entries:       map[ledgerKey]ledgerEntry{},
		hiddenByInode: map[uint64][]ledgerEntry{},
		hiddenNames:   map[string]bool{},
		hiddenByGuard: map[string]bool{},
	}
}

// load takes in the stored entries, and reports whether any of them was not known.
func (l *ledger) load() (hasNews bool, _ error) {
	text, err := l.state.ReadFile(ledgerName)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	for line := range strings.Lines(string(text)) {
		e, err := parseLedgerLine(line)
		if err != nil {
			continue // A crash can leave half a line, whose file is found again by its name.
		}
		// Each file that was ever hidden at a path counts, and not only the first.
		isNewSecret := e.kind == hiddenEntry && !slices.Contains(l.hiddenByInode[e.id.Inode], e)
		if isNewSecret || !l.has(e.kind, e.path) {
			hasNews = true
			l.index(e)
		}
		if e.kind == hiddenEntry && !l.hiddenByGuard[e.path] {
			hasNews = true
			l.hiddenByGuard[e.path] = true
		}
	}
	return hasNews, nil
}

func (l *ledger) index(e ledgerEntry) {
	l.entries[e.key()] = e
	if e.kind == hiddenEntry {
		l.hiddenByInode[e.id.Inode] = append(l.hiddenByInode[e.id.Inode], e)
		l.hiddenNames[path.Base(e.path)] = true
	}
}

// add enters e, unless the ledger has it. After an error, e still counts until the next start.
func (l *ledger) add(e ledgerEntry) error {
	if l.entries[e.key()] == e {
		return nil
	}
	l.index(e)
	if l.readOnly {
		return nil
	}
	if e.kind == hiddenEntry {
		l.hiddenByGuard[e.path] = true
	}
	_, err := appendLines(l.state, ledgerName, e.line())
	return err
}

// appendLines adds lines to a file that guards share, and returns the number of bytes written.
func appendLines(state *os.Root, name, lines string) (int, error) {
	f, err := state.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	// The line break before the lines ends any half line that a crash has left.
	n, err := f.WriteString("\n" + lines)
	return n, errors.Join(err, f.Close())
}

func (l *ledger) has(kind rune, name string) bool {
	_, found := l.entries[ledgerKey{kind, name}]
	return found
}

// detail returns the detail of an entry, or "" if there is no such entry.
func (l *ledger) detail(kind rune, name string) string {
	return l.entries[ledgerKey{kind, name}].detail
}

// all yields the entries of one kind.
func (l *ledger) all(kind rune) iter.Seq[ledgerEntry] {
	return func(yield func(ledgerEntry) bool) {
		for _, e := range l.entries {
			if e.kind == kind && !yield(e) {
				return
			}
		}
	}
}

func (l *ledger) hasInode(inode uint64) bool { return len(l.hiddenByInode[inode]) > 0 }

// mayHaveHidden is the quick test of whether an entry of a folder was ever hidden.
func (l *ledger) mayHaveHidden(name string, inode uint64) bool {
	return l.hiddenNames[name] || l.hasInode(inode)
}

// secretOrigins returns the origins under which a file, or another at its path, was hidden.
// Where only the user can rename a hidden file, doing so frees it. Making a hard link does not.
func (l *ledger) secretOrigins(name string, info files.Info) (origins []string) {
	if e, found := l.entries[ledgerKey{hiddenEntry, name}]; found {
		origins = append(origins, e.detail)
	}
	for _, e := range l.hiddenByInode[info.ID.Inode] {
		renamedByUser := !commandsCanRename && info.Links <= 1 && path.Base(e.path) != path.Base(name)
		if e.id.Same(info.ID) && !renamedByUser {
			origins = append(origins, e.detail)
		}
	}
	return origins
}

// prune rewrites the ledger without the hidden and protected files that are gone. A scan must have
// entered the new places of those that only moved, and no other guard may be using the ledger.
func (l *ledger) prune(isGone func(name string) bool) error {
	var text strings.Builder
	for key, e := range l.entries {
		isForFile := e.kind == hiddenEntry || e.kind == protectedEntry || e.kind == workTreeEntry
		if isForFile && isGone(e.path) {
			delete(l.entries, key)
			delete(l.hiddenByGuard, e.path)
		} else {
			text.WriteString(e.line())
		}
	}
	return files.WriteAtomic(ledgerName, []byte(text.String()), files.WriteOptions{Root: l.state})
}
