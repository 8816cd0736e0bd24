package broker

import (
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/termjail/termjail/jail/internal/change"
)

// A place is what a command's path leads to. It is either an entry of a folder, which need not exist,
// or else a file that the path names as a whole, as "." and /proc/self/fd/3 do.
//
// It does no harm if a place differs from the one that the kernel would have found, because it is the
// place that gets checked.
type place struct {
	// handle is on the folder that holds the entry, or without a name on the file itself.
	handle handle
	name   string
	// path is the real path, or "" if that is not known.
	path string
	file change.File
	// hasSlash says that the command's path ends in a slash.
	hasSlash bool
	// isOpen says that handle is a duplicate of the command's own descriptor.
	isOpen bool
}

func (p place) close() { p.handle.close() }

func (p place) isEntry() bool { return p.name != "" }

// A linkMode says what a path means if its last name is a symbolic link.
type linkMode int

const (
	followLink linkMode = iota
	// linkItself follows the link only if a slash comes after it.
	linkItself
	// entryItself never follows the link. It is for the calls that make, rename and remove entries.
	entryItself
)

// maxLinks is Linux's limit on the links in one path; see path_resolution(7).
const maxLinks = 40

// deletedSuffix is what /proc adds to the path of a file that has lost its name.
const deletedSuffix = " (deleted)"

// locate finds the place that a path means to the calling thread. A relative path starts from dir,
// which is one of that thread's descriptors or AT_FDCWD, and an empty path means dir itself.
func (c *call) locate(dir int, name string, links linkMode) (place, error) {
	if p, found := c.locateDirectly(dir, name, links); found {
		return p, nil
	}
	start := noHandle
	if !path.IsAbs(name) {
		var err error
		if start, err = c.openDescriptor(dir); err != nil {
			return place{}, err
		}
	}
	return (&walk{call: c}).from(start, name, links)
}

// locateDirectly is the quick way, for a path without links and without "..". The real path then
// follows from the text, and a single lookup confirms it.
func (c *call) locateDirectly(dir int, name string, links linkMode) (_ place, found bool) {
	if _, last := path.Split(name); isDots(last) || last == "" || strings.Contains(name, "../") {
		return place{}, false
	}
	if !path.IsAbs(name) {
		start, err := c.readDescriptorLink(dir)
		if err != nil || !path.IsAbs(start) || strings.HasSuffix(start, deletedSuffix) {
			return place{}, false
		}
		name = start + "/" + name
	}
	name = path.Clean(name)
	parent, last := path.Split(name)
	folder, err := noHandle.openFolder(parent)
	if err != nil {
		return place{}, false
	}
	file, err := folder.stat(last)
	mustFollow := isLink(file) && links == followLink
	if err != nil || mustFollow {
		folder.close()
		return place{}, false
	}
	return place{handle: folder, name: last, path: name, file: file}, true
}

func isDots(name string) bool { return name == "." || name == ".." }

func isLink(f change.File) bool { return f.Mode&fs.ModeSymlink != 0 }

// A walk resolves a path name by name, as the kernel would for the calling thread. The kernel cannot
// be left to follow links, because /proc/self would then lead to the broker and its descriptors.
type walk struct {
	call *call
	// links counts those that have been followed.
	links int
}

// from resolves a path from a handle, which it closes or else returns in the place.
func (w *walk) from(start handle, name string, links linkMode) (place, error) {
	trimmed := strings.TrimRight(name, "/")
	hasSlash := trimmed != name
	parent, last := path.Split(trimmed)
	if last == "" || isDots(last) {
		whole, err := w.folder(start, name)
		if err != nil {
			return place{}, err
		}
		p, err := placeOf(whole)
		p.hasSlash = hasSlash
		return p, err
	}
	folder, err := w.folder(start, parent)
	if err != nil {
		return place{}, err
	}
	file, err := folder.stat(last)
	if err != nil {
		folder.close()
		return place{}, err
	}
	slashFollows := hasSlash && links == linkItself
	follows := links == followLink || slashFollows
	if follows && isLink(file) {
		p, err := w.follow(folder, last)
		p.hasSlash = p.hasSlash || hasSlash
		return p, err
	}
	p := place{handle: folder, name: last, file: file, hasSlash: hasSlash}
	self, _ := folder.stat("")
	if above := folder.pathInJail(self); self.Exists && above != "" {
		p.path = path.Join(above, last)
	}
	return p, nil
}

// placeOf returns the place of a whole file, which takes over the handle.
func placeOf(h handle) (place, error) {
	file, err := h.stat("")
	if err != nil {
		h.close()
		return place{}, err
	}
	return place{handle: h, path: h.pathInJail(file), file: file}, nil
}

// folder resolves all of a path from a handle, which it closes or else returns.
func (w *walk) folder(start handle, name string) (handle, error) {
	if name == "" {
		return start, nil
	}
	found, err := start.openFolder(name)
	if !errors.Is(err, unix.ELOOP) {
		start.close()
		return found, err
	}
	here := start
	if path.IsAbs(name) {
		start.close()
		if here, err = noHandle.openFolder("/"); err != nil {
			return noHandle, err
		}
	}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		if here, err = w.step(here, part); err != nil {
			return noHandle, err
		}
	}
	return here, nil
}

// step goes from a folder, whose handle it closes, to the folder that one of its entries leads to.
func (w *walk) step(here handle, name string) (handle, error) {
	next, err := here.openFolder(name)
	if !errors.Is(err, unix.ELOOP) {
		here.close()
		return next, err
	}
	target, err := w.follow(here, name)
	if err != nil {
		return noHandle, err
	}
	if !target.isEntry() {
		return target.handle, nil
	}
	defer target.close()
	return target.handle.openFolder(target.name)
}

// follow returns the place that a link leads to. It takes over the handle on the link's folder.
func (w *walk) follow(folder handle, name string) (place, error) {
	w.links++
	if w.links > maxLinks {
		folder.close()
		return place{}, unix.ELOOP
	}
	if folder.isInProc() {
		return w.followInProc(folder, name)
	}
	return w.followText(folder, name)
}

func (w *walk) followText(folder handle, name string) (place, error) {
	target, err := readlink(folder, name)
	if err != nil {
		folder.close()
		return place{}, err
	}
	return w.from(folder, target, followLink)
}

// followInProc follows a link in /proc. Those in a process's folder lead to a file whatever their text
// says, and are followed only for the jail's own processes. See "Magic links" in symlink(7).
func (w *walk) followInProc(folder handle, name string) (place, error) {
	within := strings.TrimPrefix(folder.realPath(), "/proc")
	switch {
	case within == "" && name == "self":
		return w.from(folder, strconv.Itoa(w.call.process()), followLink)
	case within == "" && name == "thread-self":
		return w.from(folder, strconv.Itoa(w.call.process())+"/task/"+strconv.Itoa(w.call.thread()), followLink)
	case within == "":
		return w.followText(folder, name)
	}
	defer folder.close()
	number, _, _ := strings.Cut(within[1:], "/")
	pid, err := strconv.Atoi(number)
	isCaller := pid == w.call.thread() || pid == w.call.process()
	if isJails := isCaller || w.call.jail.Owns(pid); err != nil || !isJails {
		return place{}, unix.EACCES
	}
	fd, err := unix.Openat(int(folder), name, handleFlags, 0)
	if err != nil {
		return place{}, err
	}
	return placeOf(handle(fd))
}

// open is like [call.locate] for a file that must exist. The place is that of the whole file.
// If only the file is missing, the place that comes with the error has its path, and needs no closing.
func (c *call) open(dir int, name string, links linkMode) (place, error) {
	p, err := c.locate(dir, name, links)
	if err != nil {
		return place{}, err
	}
	if p.hasSlash && p.file.Exists && !p.file.Mode.IsDir() {
		p.close()
		return place{}, unix.ENOTDIR
	}
	if !p.isEntry() {
		return p, nil
	}
	defer p.close()
	return p.whole()
}

// whole returns the place of the whole file, with a handle of its own.
func (p place) whole() (_ place, err error) {
	if p.isEntry() {
		p.handle, err = p.handle.openEntry(p.name)
	} else {
		var fd int
		fd, err = unix.FcntlInt(uintptr(p.handle), unix.F_DUPFD_CLOEXEC, 0)
		p.handle = handle(fd)
	}
	p.name = ""
	return p, err
}
