package workspace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/termjail/termjail/internal/base/files"
	"github.com/termjail/termjail/internal/workspace/ignore"
)

const (
	// batchSize is how many files of a folder one worker takes at a time.
	batchSize = 48
	// maxAhead bounds the entries that workers have found, and that have not been emitted yet.
	maxAhead = 4096
)

// An Entry is a file, a link or a folder that a walk has found.
type Entry struct {
	// Name is the path from the walk's start, with slashes.
	Name string
	Type fs.FileMode
	// Size is set for a regular file if [Walk.Sizes] is.
	Size int64
}

// A Walk goes through a folder tree in the order of names, and follows no link. It leaves out .git,
// the trash and secret files. Its functions, except for Emit, are called from several goroutines at
// once.
type Walk[R any] struct {
	// Descend says whether to look into a folder, and Pick whether an entry is wanted.
	Descend func(name string) bool
	Pick    func(name string, isDir bool) bool
	// Read, if set, makes a result of each regular file that is picked.
	Read func(r io.Reader, size int64) (R, error)
	// Emit is called in order, and returns false to end the walk.
	Emit func(e Entry, result R, err error) bool

	// Sizes asks for [Entry.Size]. It has no effect together with Read.
	Sizes bool
	// IncludeIgnored asks for the entries that git ignores too.
	IncludeIgnored bool
}

// Omitted counts the entries that a walk left out although they were wanted.
type Omitted struct {
	IgnoredFiles, Secret, Unreadable, Offline int
	// IgnoredFolders has the paths of the ignored folders, from the walk's start.
	IgnoredFolders []string
}

// A WalkResult says where a walk started, and what it left out.
type WalkResult struct {
	// Dir is the real path from which the entries' names start. For a single file it is the file's
	// folder.
	Dir    string
	IsFile bool
	Omitted
}

// Run walks a folder, or a single file.
func (w Walk[R]) Run(ctx context.Context, ws *Files, path string) (WalkResult, error) {
	op, err := ws.begin()
	if err != nil {
		return WalkResult{}, err
	}
	loc, err := op.locate(path, toRead)
	if err != nil {
		return WalkResult{}, err
	}
	top, err := loc.open(files.Folder)
	if err != nil {
		return WalkResult{Dir: filepath.Dir(loc.path), IsFile: true}, w.runOnFile(op, loc)
	}
	defer top.Close()
	run := &walker[R]{Walk: w, operation: op, start: loc, top: top}
	run.wake = sync.NewCond(&run.mu)
	first := &task[R]{done: make(chan struct{})}
	if !w.IncludeIgnored {
		first.ignores, run.prefix = inheritedIgnores(loc)
	}
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(run.work)
	}
	run.emit(ctx, first, make([]byte, listBufferSize))
	run.mu.Lock()
	run.ended = true
	run.mu.Unlock()
	run.wake.Broadcast()
	workers.Wait()
	return WalkResult{Dir: loc.path, Omitted: run.omitted}, errors.Join(pathError(loc.path, first.err), ctx.Err())
}

// runOnFile emits a single file, whatever Pick would say of it.
func (w Walk[R]) runOnFile(op operation, loc location) error {
	f, info, err := op.openFile(loc)
	if err != nil {
		return err
	}
	defer f.Close()
	var result R
	if w.Read != nil {
		result, err = w.Read(op.Blank.Reader(f), info.Size)
	}
	w.Emit(Entry{Name: filepath.Base(loc.path), Size: info.Size}, result, err)
	return nil
}

// A task is a folder to list, or some of its files to read.
type task[R any] struct {
	// dir is the folder's path from the walk's start, with a slash at its end unless it is empty.
	dir     string
	ignores *ignore.List
	// isBatch says that found is given, and only has to be read.
	isBatch bool

	// claimed is set by the goroutine that does the task. It closes done once it has set the rest.
	claimed atomic.Bool
	done    chan struct{}
	found   []walkItem[R]
	omitted Omitted
	err     error
}

// A walkItem is an entry with its result, a task whose entries come next in the order, or both.
type walkItem[R any] struct {
	Entry
	picked bool
	result R
	err    error
	next   *task[R]
}

// A walker is one run of a [Walk]. Workers do tasks ahead of time. One goroutine emits the entries
// in order, and does a task itself if no worker has started it yet.
type walker[R any] struct {
	Walk[R]
	operation
	start location
	top   *os.File
	// prefix is the path from the top of the ignore rules to the start.
	prefix  string
	omitted Omitted

	// mu guards the fields below, and wake tells the workers that one of them has changed.
	mu   sync.Mutex
	wake *sync.Cond
	// stack has the tasks for workers. The one that comes next in the order is last.
	stack []*task[R]
	// ahead counts the entries that have been found and not emitted yet.
	ahead int
	ended bool
}

// work does tasks until the walk ends.
func (w *walker[R]) work() {
	buffer := make([]byte, listBufferSize)
	mustWait := func() bool { return len(w.stack) == 0 || w.ahead > maxAhead }
	for {
		w.mu.Lock()
		for !w.ended && mustWait() {
			w.wake.Wait()
		}
		if w.ended {
			w.mu.Unlock()
			return
		}
		t := w.stack[len(w.stack)-1]
		w.stack = w.stack[:len(w.stack)-1]
		w.mu.Unlock()
		w.do(t, buffer)
	}
}

// do does a task, unless another goroutine has.
func (w *walker[R]) do(t *task[R], buffer []byte) {
	if t.claimed.Swap(true) {
		return
	}
	defer close(t.done)
	dir, err := files.Open(w.top, t.dir, files.Listing)
	t.err = err
	if err == nil {
		if !t.isBatch {
			t.err = w.list(t, dir, buffer)
		}
		w.read(t, dir)
		_ = dir.Close()
	}
	w.mu.Lock()
	w.ahead += len(t.found)
	for _, f := range slices.Backward(t.found) {
		if f.next != nil && !f.next.isBatch {
			w.stack = append(w.stack, f.next)
		}
	}
	w.mu.Unlock()
	w.wake.Broadcast()
}

// list fills in the wanted entries of a task's folder, with a task for each folder to descend into.
func (w *walker[R]) list(t *task[R], dir *os.File, buffer []byte) error {
	entries, err := files.List(dir, buffer)
	slices.SortFunc(entries, func(a, b files.Entry) int { return strings.Compare(a.Name, b.Name) })
	ignores := t.ignores
	if !w.IncludeIgnored {
		ignores = withOwnIgnores(ignores, dir, entries, strings.TrimSuffix(w.prefix+t.dir, "/"))
	}
	hides := w.hiderIn(w.start.child(t.dir))
	for _, e := range entries {
		f := walkItem[R]{Entry: Entry{Name: t.dir + e.Name, Type: e.Type}}
		isDir := e.Type.IsDir()
		descend := isDir && w.Descend(f.Name)
		canEmit := w.Read == nil || e.Type.IsRegular()
		f.picked = w.Pick(f.Name, isDir) && canEmit
		isWanted := f.picked || descend
		switch {
		case !isWanted || isReservedName(e.Name):
		case hides(e.Name, isDir):
			t.omitted.Secret++
		case isDir && ignores.Ignores(w.prefix+f.Name, isDir):
			t.omitted.IgnoredFolders = append(t.omitted.IgnoredFolders, f.Name)
		case !isDir && ignores != nil && ignores.Ignores(w.prefix+f.Name, isDir):
			t.omitted.IgnoredFiles++
		case e.Offline && !isDir && w.Read != nil:
			t.omitted.Offline++
		default:
			if descend {
				f.next = &task[R]{dir: f.Name + "/", ignores: ignores, done: make(chan struct{})}
			}
			t.found = append(t.found, f)
		}
	}
	w.share(t)
	return err
}

// share hands the files of a large folder, beyond the first batch, to other workers.
func (w *walker[R]) share(t *task[R]) {
	if w.Read == nil || len(t.found) <= batchSize {
		return
	}
	rest := t.found[batchSize:]
	t.found = t.found[:batchSize:batchSize]
	var batches []*task[R]
	for chunk := range slices.Chunk(rest, batchSize) {
		batch := &task[R]{dir: t.dir, isBatch: true, found: chunk, done: make(chan struct{})}
		t.found = append(t.found, walkItem[R]{next: batch})
		batches = append(batches, batch)
	}
	slices.Reverse(batches)
	w.mu.Lock()
	w.stack = append(w.stack, batches...)
	w.mu.Unlock()
	w.wake.Broadcast()
}

// read gets the result or the size of each regular file that a task has picked.
func (w *walker[R]) read(t *task[R], dir *os.File) {
	for i := range t.found {
		f := &t.found[i]
		if !f.picked || !f.Type.IsRegular() {
			continue
		}
		if name := f.Name[len(t.dir):]; w.Read != nil {
			w.readFile(t, f, dir, name)
		} else if w.Sizes {
			info, _ := files.Stat(dir, name)
			f.Size = info.Size
		}
	}
}

// readFile calls [Walk.Read] for one file. It omits a file that is unreadable, or is a secret file
// under another name.
func (w *walker[R]) readFile(t *task[R], f *walkItem[R], dir *os.File, name string) {
	file, err := files.OpenRaw(dir, name)
	var info files.Info
	if err == nil {
		defer file.Close()
		info, err = file.Stat()
	}
	switch {
	case err != nil || !info.IsRegular():
		t.omitted.Unreadable++
		f.picked = false
	case w.HidesInode(info.ID.Device, info.ID.Inode):
		t.omitted.Secret++
		f.picked = false
	default:
		f.result, f.err = w.Read(w.Blank.Reader(file), info.Size)
	}
}

// emit emits a task's entries and those of its subtasks, and reports whether the walk goes on.
func (w *walker[R]) emit(ctx context.Context, t *task[R], buffer []byte) bool {
	w.do(t, buffer)
	<-t.done
	w.mu.Lock()
	wasFull := w.ahead > maxAhead
	w.ahead -= len(t.found)
	w.mu.Unlock()
	if wasFull {
		w.wake.Broadcast()
	}
	w.omitted.add(t.omitted)
	if t.err != nil {
		w.omitted.Unreadable++
		return true
	}
	for _, f := range t.found {
		if f.picked && !w.Emit(f.Entry, f.result, f.err) {
			return false
		}
		if f.next != nil && !w.emit(ctx, f.next, buffer) {
			return false
		}
	}
	t.found = nil
	return ctx.Err() == nil
}

func (o *Omitted) add(more Omitted) {
	o.IgnoredFiles += more.IgnoredFiles
	o.Secret += more.Secret
	o.Unreadable += more.Unreadable
	o.Offline += more.Offline
	o.IgnoredFolders = append(o.IgnoredFolders, more.IgnoredFolders...)
}
