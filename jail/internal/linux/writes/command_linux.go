package writes

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
)

// maxEntries bounds the names and the records that are kept for one command between two takes.
// Beyond it, a new path is recorded as a change of all that the nearest known folder holds.
const maxEntries = 100_000

// A command holds the writes of one command for one of its logs.
type command struct {
	Settings
	// root is the top of a tree with a node for each path that was changed. A node moves with its
	// folder, so it is always found by the path that it has now.
	root *node
	// detached has the records that belong to no node: moves, and paths that a move has replaced.
	detached []*record
	// opened has the records of the files that may be open for writing.
	opened []*record
	// entries counts the nodes and the detached records, and records counts all that were ever made.
	entries, records int
	// lastMove is the order of the latest move's record.
	lastMove int
}

// A record is a [Write] that may still be added to.
type record struct {
	Write
	order int
	// isInherited says that the content is that of a file which the command has only renamed.
	isInherited bool
	// isMade says that the command has made the folder that lies at the path now.
	isMade bool
	openState
}

func newCommand(s Settings) *command { return &command{Settings: s, root: &node{}} }

// covers reports whether a path is one whose changes are recorded.
func (cmd *command) covers(path string) bool {
	return slices.ContainsFunc(cmd.Folders, func(folder string) bool {
		rest, hasPrefix := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
		if !hasPrefix {
			return false
		}
		return rest == "" || rest[0] == '/'
	})
}

func (cmd *command) newRecord(path string, old change.File) *record {
	cmd.records++
	return &record{order: cmd.records, Write: Write{
		Path: path, Until: time.Now(),
		Existed: old.Exists, OldMode: old.Mode, OldInode: old.Inode, OldSize: old.Size, OldChanged: old.Changed,
	}}
}

// add records a change that has been made, and reports whether it may have left a file open.
// all has every command of the jail.
func (cmd *command) add(c *change.Change, all map[logID]*command) (hasOpened bool) {
	switch {
	case isSpecial(c.Old) && c.Kind == change.Open:
		return false
	case c.Kind == change.Exchange && slices.ContainsFunc([]change.File{c.Old, c.Source}, isFolder):
		cmd.addSubtree(c.From)
		cmd.addSubtree(c.Path)
		return false
	case c.Kind == change.Rename && isFolder(c.Source):
		cmd.moveFolder(c, all)
		return false
	case c.Kind == change.Remove, c.Kind == change.RemoveFolder:
		cmd.remove(c.Path, c.Old, all)
		return false
	}
	// A link is often followed by the removal of the other name, which sets the change time once more.
	// So a linked file counts as open for a moment.
	isOpen := c.Kind == change.Open || c.Kind == change.Link
	isInherited := false
	if c.From != "" {
		source := cmd.recordAt(c.From)
		// git closes a lock file before it renames it. So the user's next commit, however soon it comes,
		// is told from the command's.
		if source != nil && source.isOpen && !strings.HasSuffix(c.From, ".lock") {
			isOpen = true
		}
		isInherited = source == nil || source.isInherited
		cmd.addSource(c, all)
	}
	rec := cmd.touch(c.Path, c.Old, all)
	if rec == nil {
		return false
	}
	rec.isMade = rec.isMade || c.Kind == change.MakeFolder
	if c.Kind != change.Chmod && c.Kind != change.SetAttribute {
		rec.KeepsContent = false
	}
	if c.From != "" || c.Flags&unix.O_TRUNC != 0 {
		rec.isInherited = isInherited
	}
	if c.Kind == change.Rename {
		rec.isOpen = false
	}
	if isOpen {
		cmd.open(rec, c.Kind == change.Open && c.Flags&unix.O_ACCMODE == unix.O_RDWR)
	}
	return isOpen
}

// addSource records what a link, a rename or an exchange of files has done at the path From.
func (cmd *command) addSource(c *change.Change, all map[logID]*command) {
	// A rename between two names of one file does nothing.
	isSameFile := c.Old.Exists && c.Old.Inode == c.Source.Inode && c.Old.Device == c.Source.Device
	if c.Kind == change.Rename && !isSameFile {
		cmd.remove(c.From, c.Source, all)
		return
	}
	rec := cmd.touch(c.From, c.Source, all)
	switch {
	case rec == nil:
	case c.Kind == change.Exchange:
		rec.KeepsContent = false
	case c.Kind == change.Link:
		cmd.open(rec, false)
	}
}

func isFolder(f change.File) bool { return f.Mode.IsDir() }

// isSpecial reports whether f is a FIFO, a socket or a device.
func isSpecial(f change.File) bool { return f.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// touch records a change of the entry at a path, and returns its record. It returns nil for a path
// that gets no record of its own.
func (cmd *command) touch(path string, old change.File, all map[logID]*command) *record {
	if !cmd.covers(path) || cmd.collapse(path) {
		return nil
	}
	n := cmd.ensure(path)
	if !n.record.continuesWith(path, old, all) {
		if n.record != nil {
			n.record.isOpen = false
		}
		n.record = cmd.newRecord(path, old)
		n.record.isInherited = old.Exists
		n.record.KeepsContent = true
	}
	n.record.IsRemoved = false
	n.record.Until = time.Now()
	return n.record
}

// continuesWith reports whether another change of a path adds to rec, which may be nil. It does not
// if the user has changed the path meanwhile, because their version is then the one to go back to.
func (rec *record) continuesWith(path string, old change.File, all map[logID]*command) bool {
	if rec == nil {
		return false
	}
	for _, cmd := range all {
		if cmd.recordAt(path).hasLeft(old) {
			return true
		}
	}
	return false
}

// hasLeft reports whether a file is as the change that rec records has left it. rec may be nil.
func (rec *record) hasLeft(f change.File) bool {
	switch {
	case rec == nil:
		return false
	case rec.IsRemoved || !f.Exists:
		return rec.IsRemoved != f.Exists
	default:
		return rec.isOpen || isFolder(f) || f.Changed <= rec.Until.UnixNano()
	}
}

// remove records that nothing lies at a path any longer. It forgets a path at which nothing lay
// before either, so that temporary files take no memory.
func (cmd *command) remove(path string, old change.File, all map[logID]*command) {
	rec := cmd.touch(path, old, all)
	if rec == nil {
		return
	}
	rec.IsRemoved = true
	rec.KeepsContent = false
	rec.isOpen = false
	n := cmd.ensure(path)
	// Taking back a move may need a temporary folder, and its record then removes it again.
	mayHoldMove := rec.isMade && rec.order < cmd.lastMove
	isTemporary := !rec.Existed && !rec.IsContinued && rec.Path == path && !mayHoldMove
	if isTemporary && len(n.children) == 0 && n.subtree == nil {
		cmd.removeNode(path)
		cmd.entries--
	}
}

// collapse reports whether there is no room for the node of a path. The change is then recorded for
// the nearest folder that has a node.
func (cmd *command) collapse(path string) bool {
	if cmd.entries < maxEntries {
		return false
	}
	_, rest, isInSubtree := cmd.nearest(path)
	if rest == "" {
		return false
	}
	if !isInSubtree {
		folder := strings.TrimSuffix(path, rest)
		for _, top := range cmd.Folders {
			if !cmd.covers(folder) && strings.HasPrefix(path+"/", top+"/") {
				folder = top
			}
		}
		cmd.addSubtree(folder)
	}
	return true
}

// addSubtree records that anything at or beneath a path may have changed.
func (cmd *command) addSubtree(path string) {
	if !cmd.covers(path) || cmd.isInSubtree(path) {
		return
	}
	n := cmd.ensure(path)
	n.subtree = cmd.newRecord(path, change.File{})
	n.subtree.IsSubtree = true
}

func (cmd *command) isInSubtree(path string) bool {
	_, _, isInSubtree := cmd.nearest(path)
	return isInSubtree
}

// moveFolder records the rename of a folder.
func (cmd *command) moveFolder(c *change.Change, all map[logID]*command) {
	isCovered := cmd.covers(c.From) || cmd.covers(c.Path)
	if !isCovered || c.From == c.Path {
		return
	}
	if cmd.entries >= maxEntries {
		cmd.addSubtree(c.From[:strings.LastIndexByte(c.From, '/')])
		cmd.addSubtree(c.Path[:strings.LastIndexByte(c.Path, '/')])
		return
	}
	if c.Old.Exists {
		cmd.remove(c.Path, c.Old, all)
	}
	cmd.removeNode(c.Path).each(c.Path, func(rec *record) {
		rec.Now = ""
		cmd.detached = append(cmd.detached, rec)
	})
	moved := cmd.removeNode(c.From)
	*cmd.ensure(c.Path) = *moved
	move := cmd.newRecord(c.From, c.Source)
	move.IsMove = true
	move.Existed = moved.record == nil || !moved.record.isMade
	move.Now = c.Path
	cmd.lastMove = move.order
	cmd.detached = append(cmd.detached, move)
	cmd.entries++
}

// list returns all records, in the order in which they were made.
func (cmd *command) list() []*record {
	records := slices.Clone(cmd.detached)
	now := time.Now()
	cmd.root.each("", func(rec *record) {
		if rec.IsSubtree {
			rec.Until = now
		}
		records = append(records, rec)
	})
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(a.order, b.order) })
	return records
}

// continued returns what is left of a command once its records are taken: the files that it still
// has open, and can write without passing the gate again.
func (cmd *command) continued(records []*record, since time.Time) *command {
	next := newCommand(cmd.Settings)
	if since.After(next.Since) {
		next.Since = since
	}
	for _, rec := range records {
		if !rec.isOpen || !next.covers(rec.Now) {
			continue
		}
		kept := next.newRecord(rec.Now, change.File{})
		kept.IsContinued = true
		kept.isInherited = true
		kept.Until = rec.Until
		kept.openState = rec.openState
		next.ensure(rec.Now).record = kept
		next.opened = append(next.opened, kept)
	}
	return next
}
