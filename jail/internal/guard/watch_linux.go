package guard

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const (
	folderEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_CLOSE_WRITE | unix.IN_EXCL_UNLINK
	fileEvents   = unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE
	// maxReads lets one drain empty a full queue of the default size, and
	// keeps a flood of events from holding it for ever.
	maxReads = 80
)

// An event says that the entry name of the folder at path may have changed, or
// without a name, the file at path.
type event struct {
	path, name string
	isDir      bool
	writing    bool // more changes are likely to follow at once
	overflow   bool // events were lost
}

// A watcher turns inotify's events into paths.
type watcher struct {
	fd     int
	file   *os.File // nil if there is no inotify to be had
	err    error
	paths  map[int32][]string
	ids    map[string]int32
	buffer []byte
}

func newWatcher() *watcher {
	w := &watcher{paths: map[int32][]string{}, ids: map[string]int32{}, buffer: make([]byte, 64<<10)}
	if w.fd, w.err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); w.err == nil {
		w.file = os.NewFile(uintptr(w.fd), "inotify")
	}
	return w
}

// add watches the open file f under the given path.
func (w *watcher) add(path string, f *os.File, isDir bool) error {
	if w.file == nil {
		return w.err
	}
	mask := uint32(fileEvents)
	if isDir {
		mask = folderEvents
	}
	wd, err := unix.InotifyAddWatch(w.fd, procPath(f), mask)
	if id := int32(wd); err == nil && w.ids[path] != id { //nolint:gosec // the kernel's int
		w.remove(path)
		w.ids[path], w.paths[id] = id, append(w.paths[id], path)
	}
	return err
}

func (w *watcher) remove(path string) {
	id, watched := w.ids[path]
	if !watched {
		return
	}
	delete(w.ids, path)
	w.paths[id] = slices.DeleteFunc(w.paths[id], func(p string) bool { return p == path })
	if len(w.paths[id]) == 0 {
		delete(w.paths, id)
		_, _ = unix.InotifyRmWatch(w.fd, uint32(id)) //nolint:gosec // fails if the file is gone, and the watch with it
	}
}

// drain returns the events that are waiting, and never blocks.
func (w *watcher) drain() []event {
	var events []event
	for i := 0; w.file != nil && i < maxReads; i++ {
		n, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			break
		}
		events = w.decode(events, w.buffer[:n])
	}
	return events
}

func (w *watcher) decode(events []event, raw []byte) []event {
	for len(raw) >= unix.SizeofInotifyEvent {
		id, mask := int32(binary.NativeEndian.Uint32(raw)), binary.NativeEndian.Uint32(raw[4:]) //nolint:gosec // the kernel's int
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(raw[12:]))
		name := string(bytes.TrimRight(raw[unix.SizeofInotifyEvent:end], "\x00"))
		raw = raw[end:]
		if mask&unix.IN_Q_OVERFLOW != 0 {
			events = append(events, event{overflow: true})
		}
		if mask&unix.IN_IGNORED != 0 {
			continue
		}
		isDir := mask&unix.IN_ISDIR != 0
		for _, path := range w.paths[id] {
			events = append(events, event{path: path, name: name, isDir: isDir, writing: !isDir && mask&(unix.IN_CREATE|unix.IN_MODIFY) != 0})
		}
	}
	return events
}

// wait blocks until there are events, and returns false after close. It leaves
// them unread, so that whoever drains next is sure to have seen them all.
func (w *watcher) wait() bool {
	conn, err := w.file.SyscallConn()
	return err == nil && conn.Read(func(fd uintptr) bool {
		n, err := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		return err == nil && n > 0
	}) == nil
}

func (w *watcher) close() { closeQuietly(w.file) }
