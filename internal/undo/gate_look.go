package undo

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/jail"
)

// The jail lets the journal have a last look at a file before a command changes it, if the last
// snapshot may lack it: because the user has just saved it, or because it is large. The file is copied
// or linked into the store's folder of kept files. The next snapshot stores it, leaves it there, or
// finds that no step needs it.

const (
	// maxCopied bounds the size of a file that a look copies. The command waits meanwhile.
	maxCopied = 64 << 20
	// maxLooks and maxCopiedTotal bound the looks that wait for a snapshot.
	maxLooks       = 100_000
	maxCopiedTotal = 512 << 20
)

// A look is a version of a file that a command was about to change.
type look struct {
	// entry describes the file as it was. It has a hash once it is stored.
	entry
	// path is where it lay, and file is its copy or its new name.
	path, file string
	time       time.Time
	isCopy     bool
}

// A lookList has the looks that wait for a snapshot. It needs none of the journal's locks, because
// commands must not wait for a snapshot.
type lookList struct {
	mu  sync.Mutex
	all []*look
	// copied adds up the sizes of the copies.
	copied int64
}

func (ll *lookList) list() []*look {
	ll.mu.Lock()
	defer ll.mu.Unlock()
	return slices.Clone(ll.all)
}

func (ll *lookList) isEmpty() bool {
	ll.mu.Lock()
	defer ll.mu.Unlock()
	return len(ll.all) == 0
}

// isRecorded reports whether snapshots have entries of this type.
func isRecorded(mode fs.FileMode) bool { return mode.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0 }

// lastLook keeps a file that a command is about to change. If it cannot, the change goes ahead.
func (j *Journal) lastLook(wanted jail.Look) {
	dir, err := files.Root(filepath.Dir(wanted.Path))
	if err != nil {
		return
	}
	defer dir.Close()
	name := filepath.Base(wanted.Path)
	info, err := files.Stat(dir, name)
	if err != nil || info.IsDir() || !isRecorded(info.Mode) {
		return
	}
	l := &look{entry: entry{name: name, mode: info.Mode, stamp: stampOf(info)}, path: wanted.Path, time: time.Now()}
	l.file = j.store.keptFile(l.entry)

	ll := &j.looks
	ll.mu.Lock()
	defer ll.mu.Unlock()
	if len(ll.all) >= maxLooks || !j.store.prepareToKeep() {
		return
	}
	isLinked := wanted.IsRemoval && l.size >= largeFile && linkEntry(dir, name, l.file) == nil
	if !isLinked {
		fits := l.size <= maxCopied && ll.copied+l.size <= maxCopiedTotal
		if !wanted.IsRecent || !fits || l.copyFrom(dir) != nil {
			return
		}
		l.isCopy = true
		ll.copied += l.size
	}
	ll.all = append(ll.all, l)
}

// copyFrom copies the file, or the target of the link, from its folder.
func (l *look) copyFrom(dir *os.File) error {
	var source io.Reader
	if l.mode.IsRegular() {
		f, err := files.Open(dir, l.name, files.Reading)
		if err != nil {
			return err
		}
		defer f.Close()
		source = f
	} else {
		target, err := files.Readlink(dir, l.name)
		if err != nil {
			return err
		}
		source = strings.NewReader(target)
	}
	err := files.FillAtomic(l.file, files.WriteOptions{}, func(draft *os.File) error {
		_, err := io.CopyN(draft, source, l.size)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chtimes(l.file, time.Time{}, time.Unix(0, l.modified))
}

// settleLooks follows a snapshot. It removes the files of the looks that no step needs, apart from those
// whose changes a running command may not have made yet. calls are those of the snapshot.
func (j *Journal) settleLooks(calls []callStatus) {
	const slowestChange = time.Second
	isRunning := slices.ContainsFunc(calls, func(c callStatus) bool { return !c.hasEnded })
	ll := &j.looks
	ll.mu.Lock()
	defer ll.mu.Unlock()
	isPending := func(l *look) bool { return isRunning && l.time.After(j.polled.Add(-slowestChange)) }
	stays := map[string]bool{}
	for _, l := range ll.all {
		stays[l.file] = stays[l.file] || isPending(l)
	}
	ll.all = slices.DeleteFunc(ll.all, func(l *look) bool {
		if isPending(l) && !j.needed[l.file] {
			return false
		}
		if l.isCopy {
			ll.copied -= l.size
		}
		if !stays[l.file] && !j.needed[l.file] {
			_ = os.Remove(l.file) // a file that stays expires
		}
		return true
	})
}
