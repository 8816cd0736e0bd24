package guard

import (
	"fmt"
	"os"
	"strings"

	"github.com/termjail/termjail/internal/base/files"
)

const (
	// ownListName is the file of an [ownList] in the state folder. Guards that share it only append.
	ownListName = "own-v1"
	// ownFormat is one line of it: the kind of ownership, the digest, and the path or the inode.
	ownFormat = "%c %s %q\n"
	// maxOwnLines is how many of the newest lines a start keeps.
	maxOwnLines = 20_000
)

// An ownership says how the assistant has made a file that has a secret name.
type ownership rune

const (
	notOwn ownership = 0
	// mayBeCopied is for a file that a command wrote while commands could read the user's secret files.
	mayBeCopied ownership = 'c'
	// madeAnew is for a file that can hold nothing of those.
	madeAnew ownership = 'n'
)

// An ownList remembers the content that the assistant has given to files with secret names. Such a file is not
// hidden for as long as it has that content. It is listed by its path, which outlasts an undo, and by its inode,
// which outlasts a rename.
type ownList struct {
	state *os.Root
	// entries maps a path or an inode to the digests that the file has had.
	entries map[string]map[string]ownership
	// size is that of the list's file when it was last read.
	size int64
}

func newOwnList(state *os.Root) *ownList {
	return &ownList{state: state, entries: map[string]map[string]ownership{}}
}

// folderDigest stands for the content of a folder.
const folderDigest = "folder"

func inodeKey(id files.ID) string { return fmt.Sprint(id.Device, id.Inode, id.Born) }

// reload reads the list if it has changed, and reports whether it had. What cannot be read stays hidden.
func (l *ownList) reload() (hasNews bool) {
	if info, err := l.state.Stat(ownListName); err != nil || info.Size() == l.size {
		return false
	}
	text, _ := l.state.ReadFile(ownListName)
	l.size = int64(len(text))
	for line := range strings.Lines(string(text)) {
		var kind ownership
		var digest, key string
		if _, err := fmt.Sscanf(line, ownFormat, &kind, &digest, &key); err == nil {
			hasNews = l.index(key, digest, kind) || hasNews
		}
	}
	return hasNews
}

func (l *ownList) index(key, digest string, kind ownership) (isNew bool) {
	if l.entries[key][digest] >= kind {
		return false
	}
	if l.entries[key] == nil {
		l.entries[key] = map[string]ownership{}
	}
	l.entries[key][digest] = kind
	return true
}

// add lists a digest under some keys. After an error, it still counts until the next start.
func (l *ownList) add(kind ownership, digest string, keys ...string) error {
	var lines strings.Builder
	for _, key := range keys {
		if l.index(key, digest, kind) {
			fmt.Fprintf(&lines, ownFormat, kind, digest, key)
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	n, err := appendLines(l.state, ownListName, lines.String())
	l.size += int64(n)
	return err
}

// mentions is the quick test of whether a file may be the assistant's.
func (l *ownList) mentions(name string, id files.ID) bool {
	return l.entries[name] != nil || l.entries[inodeKey(id)] != nil
}

// lookUp says how a file with some digest was made. It lists the file under whichever key is missing.
func (l *ownList) lookUp(name string, id files.ID, digest string) ownership {
	kind := max(l.entries[name][digest], l.entries[inodeKey(id)][digest])
	_ = l.add(kind, digest, name, inodeKey(id)) // At worst the file is hidden once it has moved.
	return kind
}

// shorten drops the oldest lines of a long list. No other guard may be using it.
func (l *ownList) shorten() error {
	text, _ := l.state.ReadFile(ownListName)
	lines := strings.SplitAfter(string(text), "\n")
	if len(lines) <= maxOwnLines {
		return nil
	}
	kept := strings.Join(lines[len(lines)-maxOwnLines/2:], "")
	return files.WriteAtomic(ownListName, []byte(kept), files.WriteOptions{Root: l.state})
}
