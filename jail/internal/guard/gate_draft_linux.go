package guard

import (
	"errors"
	"io"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/internal/base/files"
)

// These bound what one command's drafts keep in memory.
const (
	maxDrafts     = 2000
	maxDraftBytes = 32 << 20
	// Each open draft costs a system call at every change.
	maxOpenDrafts = 64
)

// A draft is what a command wants a protected file to be.
type draft struct {
	// base is the real file as the command found it.
	base, wanted version
	// saved is what was wanted when the draft was last held for the user, if it has been.
	saved *version
	// file is set while the command may have the draft open. It is a read-only descriptor on a file in
	// memory, of which wanted is a copy that may be old.
	file *os.File
	// readers, if set, is a lease on the real file. It keeps programs from opening that until the draft
	// has been published.
	readers *os.File
	// stub identifies an empty file that stands at the path meanwhile, if there is one.
	stub files.ID
	// index and tracked name the entry of a git index that has been marked for the draft, if any.
	index, tracked string
	// movedTo, for the removal of an ordinary file, is the protected path that it was renamed to. The file
	// stays for as long as the draft there does, so that declining that loses nothing.
	movedTo string
}

// open returns a new descriptor for a command on the draft.
func (d *draft) open(flags int) (*os.File, error) {
	const kept = unix.O_ACCMODE | unix.O_APPEND | unix.O_TRUNC
	if d.file != nil {
		return os.OpenFile(procPath(d.file), flags&kept, 0)
	}
	memory, err := unix.MemfdCreate("held", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	first := os.NewFile(uintptr(memory), "held")
	defer closeQuietly(first)
	if _, err := first.WriteString(d.wanted.data); err != nil {
		return nil, err
	}
	commands, err := os.OpenFile(procPath(first), flags&kept, 0)
	if err != nil {
		return nil, err
	}
	if d.file, err = os.Open(procPath(first)); err != nil {
		closeQuietly(commands)
		return nil, err
	}
	return commands, first.Chmod(d.wanted.mode)
}

// isClosed reports whether no process has the draft's file open for writing. Where leases are switched
// off, no draft ever seems closed.
func (d *draft) isClosed() bool { return tryReadLease(d.file) == nil }

var errDraftTooLarge = errors.New("too large to hold")

// refresh brings wanted up to date with the draft's file, and reports whether it has changed.
func (d *draft) refresh(room int) (hasChanged bool, _ error) {
	info, err := d.file.Stat()
	if err != nil {
		return false, err
	}
	if info.Size() > int64(room) {
		return false, errDraftTooLarge
	}
	data, err := io.ReadAll(io.NewSectionReader(d.file, 0, info.Size()))
	if err != nil {
		return false, err
	}
	now := version{mode: info.Mode().Perm(), data: string(data)}
	hasChanged = now != d.wanted
	d.wanted = now
	return hasChanged, nil
}

// room returns how large a command's draft for a path may be.
func (cmd *gatedCommand) room(name string) int {
	room := maxDraftBytes
	for other, d := range cmd.drafts {
		room -= len(d.base.data)
		if other != name {
			room -= len(d.wanted.data)
		}
	}
	return room
}

func (cmd *gatedCommand) countOpenDrafts() (count int) {
	for _, d := range cmd.drafts {
		if d.file != nil {
			count++
		}
	}
	return count
}

// realVersion returns what is at a path, or [noFile]. A stub counts as no file.
func (g *Gate) realVersion(cmd *gatedCommand, name string) (version, error) {
	info, err := g.files.lstat(name)
	if files.IsGone(err) || cmd.hasStub(name, info) {
		return noFile, nil
	} else if err != nil {
		return noFile, err
	}
	if g.files.rootOf(name).Path == name {
		return noFile, unix.EROFS // A file that is granted by itself has no folder to be replaced in.
	}
	return g.files.version(name, info)
}

func (cmd *gatedCommand) hasStub(name string, info files.Info) bool {
	d := cmd.drafts[name]
	return d != nil && d.stub != files.ID{} && d.stub == info.ID && info.Size == 0
}

// viewOf returns what a command has made of a path so far.
func (g *Gate) viewOf(cmd *gatedCommand, name string) (version, error) {
	d := cmd.drafts[name]
	if d == nil {
		return g.realVersion(cmd, name)
	}
	if d.file != nil {
		if _, err := d.refresh(cmd.room(name)); err != nil {
			return noFile, unix.EFBIG
		}
	}
	return d.wanted, nil
}

// draftFor returns the draft for a path, and first makes one that is like the real file if need be.
func (g *Gate) draftFor(cmd *gatedCommand, name string) (*draft, error) {
	g.noteUnsaved(cmd)
	if d := cmd.drafts[name]; d != nil {
		return d, nil
	}
	actual, err := g.realVersion(cmd, name)
	switch {
	case err != nil:
		return nil, err
	case actual.unread:
		return nil, unix.EACCES
	case len(cmd.drafts) >= maxDrafts, 2*len(actual.data) > cmd.room(name):
		return nil, unix.ENOSPC
	}
	cmd.drafts[name] = &draft{base: actual, wanted: actual}
	if c, _ := g.repos.trackableIn(name); c != nil && len(cmd.drafted) < maxDrafts {
		cmd.drafted[name] = false
	}
	return cmd.drafts[name], nil
}

// detach ends the tie between a draft and the descriptors that commands have on it.
func (g *Gate) detach(d *draft) {
	if d.file != nil {
		closeQuietly(d.file)
		d.file = nil
		g.openDrafts--
	}
}

// drop forgets the draft for a path, if there is one.
func (g *Gate) drop(cmd *gatedCommand, name string) {
	d := cmd.drafts[name]
	if d == nil {
		return
	}
	g.detach(d)
	closeQuietly(d.readers)
	g.removeStub(cmd, name)
	delete(cmd.drafts, name)
	g.noteUnsaved(cmd)
}

// addStub puts an empty file where a command has written a new hook. Installers look at the mode
// of a hook before they make it executable, and would stop if it were missing. An empty file runs nothing.
func (g *Gate) addStub(name string, d *draft) {
	err := g.files.inParent(name, func(dir *os.File, base string) error { return create(dir, base, regular("")) })
	if info, statErr := g.files.lstat(name); err == nil && statErr == nil {
		d.stub = info.ID
		g.gitEnv.setPassedOver(name, true)
	}
}

func (g *Gate) removeStub(cmd *gatedCommand, name string) {
	d := cmd.drafts[name]
	if d.stub == (files.ID{}) {
		return
	}
	if info, err := g.files.lstat(name); err == nil && cmd.hasStub(name, info) {
		_ = g.files.remove(name) // An empty file does no harm.
	}
	d.stub = files.ID{}
	g.gitEnv.setPassedOver(name, false)
}

// copyFrom keeps the content of an open file that was meant for a path, and returns where.
func (a *asideFolder) copyFrom(name string, content *os.File) (keptAt string, _ error) {
	return a.add(name, func(dir *os.File) error {
		kept, err := files.Open(dir, path.Base(name), files.Creating)
		if err != nil {
			return err
		}
		_, err = io.Copy(kept, io.NewSectionReader(content, 0, maxAside))
		return errors.Join(err, kept.Close())
	})
}
